package main

import (
	"context"
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/report"
)

// chapter5 lists the experiments of chapter 5 of the thesis. Each runs files of
// sweeps/full, with the thesis's agents, or of sweeps/small, with the default ones.
// A return is the mean over the last tenth of training, and ± its deviation between seeds.
var chapter5 = []experiment{
	{
		name: "controllability", source: "Fig. 5.1",
		claim: "As a point mass gets harder to steer, NN-MPPI and SAC fail and MaxDiff does not",
		small: "default preset, 3 seeds of 20,000 steps", full: "thesis preset, 5 seeds of 100,000 steps",
		run: inLab(controllability),
	},
	{
		name: "swimmers", source: "Fig. 5.3",
		claim: "Returns rise with alpha and then collapse; MaxDiff beats the others and hardly varies between seeds",
		small: "default preset, 3 seeds of 12,000 steps per alpha and 20,000 per agent", full: "thesis preset, 50,000 steps, 3 seeds per alpha and 5 per agent",
		run: inLab(swimmers),
	},
	{
		name: "transfer", source: "Fig. 5.4",
		claim: "Deployed in the other swimmer, MaxDiff gains and the others lose",
		small: "default preset, 3 seeds of 20,000 steps, 2 episodes per deployment",
		full:  "thesis preset, 5 seeds of 50,000 steps, 3 episodes per deployment",
		run:   inLab(transfer),
	},
	{
		name: "single-shot", source: "Fig. 5.5",
		claim: "MaxDiff learns in one unbroken attempt, where the others do not",
		small: "default preset, light swimmer, 3 seeds of 20,000 steps", full: "thesis preset, light swimmer, 5 seeds of 50,000 steps",
		run: inLab(singleShot),
	},
}

// agents are the three that the thesis compares, by our names and by its own.
var agents = [3]struct{ key, name string }{{"maxdiff", "MaxDiff"}, {"mppi", "NN-MPPI"}, {"sac", "SAC"}}

var agentNames = []string{agents[0].name, agents[1].name, agents[2].name}

func controllability(ctx context.Context, l lab) (r result, err error) {
	c, err := l.sweep(ctx, "pointmass")
	if err != nil {
		return r, err
	}
	var measured, published []scores
	for i, beta := range publishedBetas {
		condition := fmt.Sprint(beta)
		measured, published = append(measured, c.finals(condition)), append(published, publishedByBeta[i].at(l.size))
		r.add("Returns of MaxDiff, NN-MPPI and SAC at β = "+condition, measured[i], published[i])
		if l.full {
			r.draw("β = "+condition+overPublished, asCosts(learningCurves(c.rivals(condition), agentNames, publishedByBeta[i].curves)))
		}
	}
	for _, condition := range []string{"0.01", "0.001"} {
		r.add("Welch's p at β = "+condition+", MaxDiff against each of the others", c.pValues(condition), "under 0.001")
	}
	if !l.full {
		r.draw(l.title(), asCosts(byBeta(measured)))
		r.draw("Published", asCosts(byBeta(published)))
	}
	return r, nil
}

// byBeta draws the agents' final returns at each of publishedBetas.
func byBeta(returns []scores) report.Plot {
	plot := report.Plot{X: "β", LogX: true}
	for a, agent := range agents {
		line := report.Series{Name: agent.name, X: publishedBetas, Style: report.Markers}
		for _, s := range returns {
			line.Y = append(line.Y, s[a].mean)
		}
		plot.Series = append(plot.Series, line)
	}
	return plot
}

// asCosts negates a plot's returns, in place, so that they fit a logarithmic axis.
func asCosts(plot report.Plot) report.Plot {
	plot.Y, plot.LogY = "cost (minus the return)", true
	for _, line := range plot.Series {
		floats.Scale(-1, line.Y)
	}
	return plot
}

func swimmers(ctx context.Context, l lab) (r result, err error) {
	scan, err := l.sweep(ctx, "alpha")
	if err != nil {
		return r, err
	}
	measured, published := report.Series{Style: report.Markers}, report.Series{Style: report.Markers}
	var returns scores
	var names []string
	for _, g := range scan.Groups {
		alpha, err := strconv.ParseFloat(g.Labels[0].Value, 64)
		if err != nil {
			return r, err
		}
		returns, names = append(returns, finalReturn(g)), append(names, g.Name)
		finalReturn(g).plot(&measured, alpha)
	}
	for i, alpha := range pick(l.size, publishedAlphas, measured.X) {
		publishedByAlpha.at(l.size)[i].plot(&published, alpha)
	}
	r.add("Values of alpha", listed("%g", measured.X), listed("%g", published.X))
	r.add("Returns of the heavy swimmer at each", returns, publishedByAlpha.at(l.size))
	if l.full {
		r.draw("Heavy swimmer by alpha"+overPublished, learningCurves(scan.Groups, names, publishedByAlpha.curves))
	} else {
		r.draw(l.title(), report.Plot{X: "alpha, relative to the spread of returns", Y: "heavy swimmer's final return", LogX: true, Series: []report.Series{measured}})
		r.draw("Published", report.Plot{X: "alpha", Y: "heavy swimmer's final return", LogX: true, Series: []report.Series{published}})
	}

	c, err := l.sweep(ctx, "swimmers")
	if err != nil {
		return r, err
	}
	c.compare(&r, l.size, "Light swimmer", publishedLight, "swimmer-light")
	if l.full {
		c.compare(&r, l.size, "Heavy swimmer", publishedHeavy, "swimmer")
	}
	return r, nil
}

func transfer(ctx context.Context, l lab) (r result, err error) {
	c, err := l.sweep(ctx, "swimmers")
	if err != nil {
		return r, err
	}
	tasks := map[string]string{"light": "swimmer-light", "heavy": "swimmer"}
	var names []string
	var measured, published []scores
	for _, move := range []struct {
		from, to  string
		published scores
	}{
		{"heavy", "heavy", publishedHeavy.final}, {"heavy", "light", means(172, 27, 26)},
		{"light", "heavy", means(228, 191, 44)}, {"light", "light", publishedLight.final},
	} {
		returns := make(scores, len(agents))
		for a, agent := range agents {
			if returns[a], err = l.deploy(ctx, c.group(tasks[move.from], agent.key), tasks[move.to]); err != nil {
				return r, err
			}
		}
		r.add("Returns of MaxDiff, NN-MPPI and SAC, "+move.from+" to "+move.to, returns, move.published)
		names, measured, published = append(names, move.from+"→"+move.to), append(measured, returns), append(published, move.published)
	}
	r.draw(l.title(), agentBars("trained in → deployed in", names, measured))
	r.draw("Published", agentBars("trained in → deployed in", names, published))
	return r, nil
}

func singleShot(ctx context.Context, l lab) (r result, err error) {
	c, err := l.sweep(ctx, "single-shot")
	if err != nil {
		return r, err
	}
	c.compare(&r, l.size, "Single-shot light swimmer", publishedSingleShot)
	resets, err := l.sweep(ctx, "swimmers")
	if err != nil {
		return r, err
	}
	r.add("The same agents with resets", resets.finals("swimmer-light"), publishedLight.at(l.size))
	return r, nil
}
