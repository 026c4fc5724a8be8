package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/sim"
)

// calming adds the lower two rows of Fig. 3.1 for smarticles.
func (r *result) calming(record ringRecord, gamma string) {
	curve, test := relaxation(record.all), record.evidence
	fall := curve.Y[0] - stat.Mean(record.steady.R, nil)
	r.add("Mean R at the start, and in the second half", listed("%.1f", []float64{curve.Y[0], curve.Y[0] - fall}), "falling")
	r.add("Largest rise on the way (% of the fall)", math.Round(100*largestRise(curve.Y)/fall), 0)
	r.add("γ", test, gamma)
	r.draw("Relaxation from random starts", report.Plot{X: "time (s)", Y: "mean R", Series: []report.Series{curve}})
	r.draw("Density against rattling", selection(dots("pooled", test.R, test.pooled.LogP, 250, orange), dots("from other runs", test.R, test.LogP, 250, blue)))
}

func fifteen(ctx context.Context, s size) (r result, err error) {
	study := newRingStudy("square", pick(s, 48, 400), 160)
	study.Robots = 15
	record, err := study.observe(ctx)
	if err != nil {
		return r, err
	}
	r.calming(record, "1")
	return r, nil
}

// dances also asks how small a part of the accessible configurations, those of random
// starts, holds the steady state.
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
	r.add("Time spent dancing (%)", math.Round(record.dancing()), "most")
	for _, radius := range []float64{0.1, 0.3} {
		centres := cover(record.steady, radius, 0.99)
		inside := 0.0
		for i := range accessible.Len() {
			if ballOf(configuration(accessible, i), centres, radius) >= 0 {
				inside++
			}
		}
		r.add(fmt.Sprintf("Balls of radius %g that hold 99 %% of the steady state", radius), len(centres), "several")
		r.add("Random starts inside them (%)", 100*inside/float64(accessible.Len()), 0.1)
	}

	dance, err := overlay(study, record.steady)
	if err != nil {
		return r, err
	}
	r.draw("The four moves of a dance, three periods overlaid", dance)
	r.draw("Configurations", configurations(
		shapes("random starts", accessible, 400, orange), shapes("steady state", record.steady, 400, blue)))
	r.calming(record, "of order 1")

	labelled, err := rattling.Invariant(study.body())
	if err != nil {
		return r, err
	}
	windows, err := rattling.Measure(record.paths, labelled, rattling.Defaults())
	if err != nil {
		return r, err
	}
	plain, err := weigh(windows)
	r.add("γ with the defaults of analyze rattling", plain, "of order 1")
	return r, err
}

func configuration(w rattling.Windows, i int) []float64 { return sim.Batch(w.Q).Sample(i) }

// ballOf returns the first of the centres within a radius of q, or -1.
func ballOf(q []float64, centres [][]float64, radius float64) int {
	return slices.IndexFunc(centres, func(centre []float64) bool { return floats.Distance(q, centre, 2) < radius })
}

// cover puts a ball on each window that lies in none so far, and returns the centres of
// the fullest that together hold a share of the windows.
func cover(w rattling.Windows, radius, share float64) (fullest [][]float64) {
	var centres [][]float64
	var counts []float64
	for i := range w.Len() {
		q := configuration(w, i)
		if ball := ballOf(q, centres, radius); ball >= 0 {
			counts[ball]++
		} else {
			centres, counts = append(centres, q), append(counts, 1)
		}
	}
	for held := 0.0; held < share*float64(w.Len()); {
		ball := floats.MaxIdx(counts)
		fullest, held, counts[ball] = append(fullest, centres[ball]), held+counts[ball], 0
	}
	return fullest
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
// robots after each of the four moves, from left to right, for three periods. A dance
// may turn in the ring as a whole, so each period is turned back by as much as robot 1 has.
func overlay(study ringStudy, w rattling.Windows) (report.Plot, error) {
	last := w.Select(func(i int) bool { return w.Time[i] == w.Time[w.Len()-1] })
	ring, err := study.start(last.Run[slices.Index(last.R, quantile(0.5, last.R))])
	if err != nil {
		return report.Plot{}, err
	}
	picture := report.Plot{X: "body lengths", Equal: true}
	robots := make([]report.Series, study.Robots)
	var headings []float64 // of robot 1, as each period starts
	for move := range 12 {
		centre := sim.Point{X: 2.6 * float64(move%4), Y: 2.9 * float64(1-move%2)}
		if move < 4 {
			wall := ellipse(centre, study.Radius(), study.Radius())
			wall.Colour = report.Grey
			picture.Series = append(picture.Series, wall)
		}
		ring.AdvanceTo(last.Time[0] + float64(move)*study.Move)
		state := ring.State(nil)
		if move%4 == 0 {
			headings = append(headings, state[2])
		}
		back := r2.NewRotation(headings[0]-headings[move/4], r2.Vec{})
		for _, links := range ring.Draw(state)[1:] {
			i := links.Colour - 1
			for _, joint := range append(links.Points, sim.Point{X: math.NaN()}) {
				p := back.Rotate(r2.Vec(joint))
				robots[i].X, robots[i].Y = append(robots[i].X, centre.X+p.X), append(robots[i].Y, centre.Y+p.Y)
			}
		}
	}
	picture.Series = append(picture.Series, robots...)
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
		title, axis, label string
		values             []float64
		set                func(*ringStudy, float64)
	}{
		{"Number of robots", "robots", "%g robots", []float64{3, 5, 8}, func(c *ringStudy, n float64) { c.Robots = int(n) }},
		{"Length of arm, with three robots", "body lengths", "arms of %g", []float64{0.5, 0.7, 1.1, 1.3}, func(c *ringStudy, arm float64) { c.Arm = arm }},
	} {
		apart := report.Series{Name: "from other runs, with 95 % interval", X: sweep.values, Style: report.Scatter}
		pooled := report.Series{Name: "pooled", X: sweep.values, Style: report.Scatter}
		for _, value := range sweep.values {
			study := newRingStudy("square", pick(s, 64, 640), 80)
			sweep.set(&study, value)
			record, err := study.observe(ctx)
			if err != nil {
				return r, err
			}
			e := record.evidence
			r.add("γ for "+fmt.Sprintf(sweep.label, value), e, "of order 1")
			apart.Y, apart.Low, apart.High = append(apart.Y, e.Gamma), append(apart.Low, e.Interval[0]), append(apart.High, e.Interval[1])
			pooled.Y = append(pooled.Y, e.pooledGamma)
		}
		one := report.Series{X: sweep.values, Y: slices.Repeat([]float64{1}, len(sweep.values)), Style: report.Dashed, Colour: report.Grey}
		r.draw(sweep.title, report.Plot{X: sweep.axis, Y: "γ", Series: []report.Series{one, apart, pooled}})
	}
	return r, nil
}
