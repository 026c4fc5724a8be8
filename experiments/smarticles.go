package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/internal/report"
	"github.com/caliber/caliber/sim"
)

// calming adds the lower two rows of Fig. 3.1 for smarticles.
func (r *result) calming(record ringRecord, gamma string) {
	curve, test := relaxation(record.all), record.all.Test()
	fall := curve.Y[0] - stat.Mean(record.steady.R, nil)
	r.add("Mean R at the start, and in the second half", listed("%.1f", []float64{curve.Y[0], curve.Y[0] - fall}), "falling")
	r.add("Largest rise on the way (% of the fall)", math.Round(100*largestRise(curve.Y)/fall), 0)
	r.add("Eq. 3.3", fitted(test), gamma)
	r.draw("Relaxation from random starts", report.Plot{X: "time (s)", Y: "mean R", Series: []report.Series{curve}})
	r.draw("Density against rattling", selection(dots("", test.R, test.LogP, 600, blue), fitLine(test)))
}

func fifteen(ctx context.Context, s size) (r result, err error) {
	study := newRingStudy("square", pick(s, 48, 400), 160)
	study.Robots = 15
	record, err := study.observe(ctx)
	if err != nil {
		return r, err
	}
	r.calming(record, "γ = 1")
	return r, nil
}

// dances also asks how small a part of the accessible configurations, those of random
// starts, holds the steady state. That part is where the density is highest.
func dances(ctx context.Context, s size) (r result, err error) {
	study := newRingStudy("square", pick(s, 400, 4000), 80)
	record, err := study.observe(ctx)
	if err != nil {
		return r, err
	}
	accessible, err := randomStarts(ctx, record.all, pick(s, 10_000, 100_000))
	if err != nil {
		return r, err
	}
	own, err := record.steady.Density(math.Inf(1))
	if err != nil {
		return r, err
	}
	elsewhere, err := record.steady.DensityAt(accessible)
	if err != nil {
		return r, err
	}
	r.add("Time spent dancing (%)", math.Round(record.dancing()), "most")
	for _, mass := range []struct {
		percent   float64
		published any
	}{{50, nil}, {90, nil}, {99, 0.1}} {
		level := quantile(1-mass.percent/100, own.LogP)
		denser := floats.Count(func(logP float64) bool { return logP >= level }, elsewhere.LogP)
		r.add(fmt.Sprintf("Configurations that hold %g %% of the probability (%%)", mass.percent), 100*float64(denser)/float64(accessible.Len()), mass.published)
	}

	dance, err := overlay(study, record.steady)
	if err != nil {
		return r, err
	}
	r.draw("Three periods of a dance, overlaid", dance)
	r.draw("Configurations", configurations(
		shapes("random starts", accessible, 700, orange), shapes("steady state", record.steady, 700, blue)))
	r.calming(record, "γ of order 1")
	return r, nil
}

// randomStarts returns n configurations of three robots scattered at random, described
// as those of like are. They have no rattling.
func randomStarts(ctx context.Context, like rattling.Windows, n int) (rattling.Windows, error) {
	paths, err := newRingStudy("square", n, 0).record(ctx)
	if err != nil {
		return like, err
	}
	poses := sim.NewBatch(len(paths[0].Values), n)
	for i, p := range paths {
		poses.Set(i, slices.Concat(p.Values...))
	}
	starts := rattling.Windows{Observables: like.Observables, Q: sim.NewBatch(len(like.Q), n), R: make([]float64, n)}
	like.Observables.Map(starts.Q, poses)
	return starts, nil
}

// overlay replays the run whose last window has the median rattling, and draws the
// robots after each move of three periods.
func overlay(study ringStudy, w rattling.Windows) (report.Plot, error) {
	last := windowsWhere(w, func(i int) bool { return w.Time[i] == w.Time[w.Len()-1] })
	ring, err := study.start(last.Run[slices.Index(last.R, quantile(0.5, last.R))])
	if err != nil {
		return report.Plot{}, err
	}
	wall := ellipse(study.Radius(), study.Radius())
	wall.Colour = report.Grey
	picture := report.Plot{X: "x (body lengths)", Y: "y", Equal: true, Series: []report.Series{wall}}
	for move := range 12 {
		ring.AdvanceTo(last.Time[0] + float64(move)*study.Move)
		robots := report.Series{Colour: 1 + move%4}
		if move < 4 {
			robots.Name = fmt.Sprint("phase ", move+1)
		}
		for _, links := range ring.Draw(ring.State(nil))[1:] {
			for _, joint := range append(links.Points, sim.Point{X: math.NaN()}) {
				robots.X, robots.Y = append(robots.X, joint.X), append(robots.Y, joint.Y)
			}
		}
		picture.Series = append(picture.Series, robots)
	}
	return picture, nil
}

// shapes returns configurations of three robots in two of their seven observables.
func shapes(name string, w rattling.Windows, n, colour int) report.Series {
	ahead := make([]float64, w.Len())
	for _, a := range w.Q[:3] {
		floats.AddScaled(ahead, 1.0/3, a)
	}
	return dots(name, ahead, w.Q[len(w.Q)-1], n, colour)
}

func configurations(series ...report.Series) report.Plot {
	return report.Plot{X: "mean distance of the centroid ahead", Y: "alignment", Series: series}
}

func robustness(ctx context.Context, s size) (r result, err error) {
	for _, sweep := range []struct {
		title, label string
		values       []float64
		set          func(*ringStudy, float64)
	}{
		{"Number of robots", "%g robots", []float64{3, 5, 8}, func(c *ringStudy, n float64) { c.Robots = int(n) }},
		{"Length of arm, with three robots", "arms of %g", []float64{0.5, 0.7, 1.1, 1.3}, func(c *ringStudy, arm float64) { c.Arm = arm }},
	} {
		plot := report.Plot{X: "R less its mean", Y: "log p less its mean"}
		for i, value := range sweep.values {
			study := newRingStudy("square", pick(s, 64, 640), 80)
			sweep.set(&study, value)
			record, err := study.observe(ctx)
			if err != nil {
				return r, err
			}
			test, label := record.all.Test(), fmt.Sprintf(sweep.label, value)
			r.add("Eq. 3.3 for "+label, fitted(test), "correlated")
			points := dots(label, test.R, test.LogP, 150, i+1)
			floats.AddConst(-stat.Mean(test.R, nil), points.X)
			floats.AddConst(-stat.Mean(test.LogP, nil), points.Y)
			plot.Series = append(plot.Series, points)
		}
		r.draw(sweep.title, plot)
	}
	return r, nil
}
