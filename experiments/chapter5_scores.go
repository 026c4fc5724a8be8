package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
	"github.com/caliber/caliber/sweep/compare"
)

// A score is a mean return and its deviation between seeds, or 0 where that is not known.
type score struct{ mean, sd float64 }

func finalReturn(g compare.Group) score {
	stats := g.Stats["final_return"]
	return score{stats.Mean, stats.SD}
}

// plot adds the score to a series, with its error bar.
func (s score) plot(to *report.Series, x float64) {
	to.X, to.Y = append(to.X, x), append(to.Y, s.mean)
	sd := cmp.Or(s.sd, math.NaN())
	to.Low, to.High = append(to.Low, s.mean-sd), append(to.High, s.mean+sd)
}

// scores share a cell of a table. Most often there is one for each of the agents.
type scores []score

func means(returns ...float64) (s scores) {
	for _, mean := range returns {
		s = append(s, score{mean: mean})
	}
	return s
}

func (s scores) String() string {
	words := make([]string, len(s))
	for i, one := range s {
		words[i] = fmt.Sprintf("%.0f", one.mean)
		if one.sd > 0 {
			words[i] += fmt.Sprintf(" ± %.0f", one.sd)
		}
	}
	return strings.Join(words, ", ")
}

// A contest is a finished sweep. In one between agents, the agent is the last thing
// varied, and a condition is the values of what is varied before it.
type contest struct{ *compare.Comparison }

// group returns the runs with the given values of all that the sweep varies. It
// panics if the sweep's file has no such runs.
func (c contest) group(values ...string) compare.Group {
	for _, g := range c.Groups {
		if slices.EqualFunc(g.Labels, values, func(l sweep.Label, value string) bool { return l.Value == value }) {
			return g
		}
	}
	panic(fmt.Sprintf("the sweep has no runs of %v", values))
}

// rivals returns the runs of each of the agents under a condition.
func (c contest) rivals(condition ...string) (groups []compare.Group) {
	for _, agent := range agents {
		groups = append(groups, c.group(append(condition, agent.key)...))
	}
	return groups
}

func (c contest) finals(condition ...string) (s scores) {
	for _, g := range c.rivals(condition...) {
		s = append(s, finalReturn(g))
	}
	return s
}

// pValues tests MaxDiff's final returns against those of each other agent.
func (c contest) pValues(condition ...string) string {
	var p []float64
	groups := c.rivals(condition...)
	for _, other := range groups[1:] {
		for _, t := range c.Tests {
			if t.A == groups[0].Name && t.B == other.Name || t.B == groups[0].Name && t.A == other.Name {
				p = append(p, t.P)
			}
		}
	}
	return listed("%.2g", p)
}

// overPublished ends the title of a plot that has the thesis's curves under ours.
const overPublished = "; dashed: published"

// compare reports the agents under a condition: their final returns beside the
// published ones, and each seed's learning curve.
func (c contest) compare(r *result, s size, title string, published publishedContest, condition ...string) {
	measured := c.finals(condition...)
	r.add(title+": returns of MaxDiff, NN-MPPI and SAC", measured, published.at(s))
	r.add(title+": Welch's p, MaxDiff against each of the others", c.pValues(condition...), "under 0.001")
	r.draw(title+pick(s, ", each seed", overPublished), learningCurves(c.rivals(condition...), agentNames, pick(s, nil, published.curves)))
	if !s.full {
		r.draw("At the end of training", agentBars("", []string{"Caliber", "published"}, []scores{measured, published.final}))
	}
}

// learningCurves draws each seed of some groups, over any published means and then
// averaged as they are.
func learningCurves(groups []compare.Group, names []string, published []publishedCurve) report.Plot {
	plot := report.Plot{X: "thousands of steps", Y: "return per 1000 steps"}
	var style report.Style
	window := 1
	if len(published) > 0 {
		style, window = report.Faint, publishedWindow
	}
	for i, curve := range published {
		plot.Series = append(plot.Series, curve.series(i+1))
	}
	for i, g := range groups {
		for seed, r := range g.Runs {
			line := report.Series{Style: style, Colour: i + 1}
			line.X, line.Y = windowMeans(r.Curve, window)
			if seed == 0 {
				line.Name = names[i]
			}
			plot.Series = append(plot.Series, line)
		}
	}
	return plot
}

// windowMeans returns the end, in thousands of steps, of each window in which
// episodes end, and their mean return.
func windowMeans(episodes []run.Episode, window int) (ends, returns []float64) {
	for len(episodes) > 0 {
		end := (episodes[0].Step + window - 1) / window * window
		sum, n := 0.0, 0
		for ; n < len(episodes) && episodes[n].Step <= end; n++ {
			sum += episodes[n].Return
		}
		ends, returns = append(ends, float64(end)/1000), append(returns, sum/float64(n))
		episodes = episodes[n:]
	}
	return ends, returns
}

// agentBars draws the agents side by side in each of some categories.
func agentBars(label string, categories []string, returns []scores) report.Plot {
	const width = 0.26
	plot := report.Plot{X: label, Y: "return", Categories: categories}
	for a, agent := range agents {
		bars := report.Series{Name: agent.name, Style: report.Bars}
		for k := range categories {
			x := float64(k) + width*float64(a-1)
			returns[k][a].plot(&bars, x)
			score{mean: math.NaN()}.plot(&bars, x+width) // bars are as wide as the nearest two are apart
		}
		plot.Series = append(plot.Series, bars)
	}
	return plot
}
