package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/sim/smarticle"
)

func driveRandomness(ctx context.Context, s size) (result, error) {
	return melting{
		setting: "randomness", values: []float64{0, 0.03, 0.1, 0.3, 1}, publishedGamma: "the same at all",
		set:      func(c *ringStudy, chance float64) { c.Randomness = chance },
		disorder: rattling.RandomnessDisorder,
		axis:     "drive entropy (nats an arm and move)", place: rattling.DriveEntropy,
	}.run(ctx, s)
}

func inertia(ctx context.Context, s size) (result, error) {
	return melting{
		setting: "τ (s)", values: []float64{0, 0.1, 0.3, 1, 3}, publishedGamma: "3.1, fitted",
		set:      func(c *ringStudy, tau float64) { c.Tau = tau },
		disorder: func(tau float64) float64 { return rattling.InertiaDisorder(tau, smarticle.Defaults().Move) },
		axis:     "τ (s)", place: func(tau float64) float64 { return tau },
	}.run(ctx, s)
}

// A melting follows the order under drive A as a setting grows from 0.
type melting struct {
	setting, publishedGamma string
	values                  []float64
	set                     func(*ringStudy, float64)
	disorder                func(float64) float64 // of a [rattling.Melt]
	axis                    string
	place                   func(float64) float64 // of a value on that axis
}

func (m melting) run(ctx context.Context, s size) (r result, err error) {
	var (
		dancing, density, lowest, highest []float64
		fits                              []row
		clouds                            []report.Series
		steady                            []rattling.Windows
		atOrdered                         []rattling.Density // at the configurations of the first steady state
	)
	for i, value := range m.values {
		study := newRingStudy("A", pick(s, 100, 1000), 80)
		m.set(&study, value)
		record, err := study.observe(ctx)
		if err != nil {
			return r, err
		}
		e := record.evidence
		fits, steady = append(fits, row{fmt.Sprint("γ at ", value), e, m.publishedGamma}), append(steady, record.steady)
		dancing, density = append(dancing, record.dancing()), append(density, stat.Mean(e.LogP, nil))
		lowest, highest = append(lowest, quantile(0.05, e.R)), append(highest, quantile(0.95, e.R))
		if i%2 == 0 {
			clouds = append(clouds, dots(fmt.Sprint(value), e.R, e.LogP, 250, 1+i/2))
		}
		var at rattling.Density
		if i == 0 {
			at, err = record.steady.Density(math.Inf(1))
		} else {
			at, err = record.steady.DensityAt(steady[0])
		}
		if err != nil {
			return r, err
		}
		atOrdered = append(atOrdered, at)
	}
	r.add("At "+m.setting, listed("%g", m.values), nil)
	r.add("Time spent dancing (%)", listed("%.0f", dancing), "falling")
	r.add("Mean log p", listed("%.1f", density), "falling")
	r.add("5th percentile of R", listed("%.1f", lowest), "rising")
	r.add("95th percentile of R", listed("%.1f", highest), nil)
	r.rows = append(r.rows, fits...)
	r.draw("Density against rattling, by "+m.setting, selection(clouds...))
	m.predict(&r, steady, atOrdered)
	return r, nil
}

// predict compares a [rattling.Melt] with what was observed at the configurations of the
// ordered steady state. It is given the first and the last value. As in the thesis γ is
// fitted, but at the middle value alone, so that the others test the prediction.
func (m melting) predict(r *result, steady []rattling.Windows, observed []rattling.Density) {
	last, middle := len(m.values)-1, len(m.values)/2
	melt := rattling.Melt{Dimensions: len(steady[0].Q), Disordered: stat.Mean(steady[last].R, nil)}
	disorder := func(value float64) float64 { return min(1, m.disorder(value)/m.disorder(m.values[last])) }
	rattlingAt := func(value float64) (predicted []float64) {
		for _, ordered := range observed[0].NearR { // less noisy than a window's own R
			predicted = append(predicted, melt.Rattling(ordered, disorder(value)))
		}
		return predicted
	}
	densityAt := func(value, gamma float64) (predicted []float64) {
		for i, ordered := range observed[0].LogP {
			predicted = append(predicted, melt.LogDensity(ordered, observed[last].LogP[i], disorder(value), gamma))
		}
		return predicted
	}
	misfit := func(gamma float64) float64 {
		return rmsError(densityAt(m.values[middle], gamma), observed[middle].LogP)
	}
	gamma := slices.MinFunc(floats.LogSpan(make([]float64, 100), 0.1, 10), func(a, b float64) int { return cmp.Compare(misfit(a), misfit(b)) })

	var predictedR, measuredR, predictedLogP, measuredLogP, aboveFloor, errs, plainErrs, correlations, fromRattling []float64
	for i, value := range m.values {
		seen, floor, logP := observed[i], melt.Rattling(math.Inf(-1), disorder(value)), densityAt(value, gamma)
		predictedR, measuredR = append(predictedR, stat.Mean(rattlingAt(value), nil)), append(measuredR, stat.Mean(seen.NearR, nil))
		above := floats.Count(func(near float64) bool { return near >= floor }, seen.NearR)
		aboveFloor = append(aboveFloor, 100*float64(above)/float64(len(seen.NearR)))
		if i == 0 || i == last {
			continue
		}
		plain := floats.ScaleTo(make([]float64, len(logP)), 1-disorder(value), observed[0].LogP)
		floats.AddScaled(plain, disorder(value), observed[last].LogP)
		predictedLogP, measuredLogP = append(predictedLogP, stat.Mean(logP, nil)), append(measuredLogP, stat.Mean(seen.LogP, nil))
		errs, plainErrs = append(errs, rmsError(logP, seen.LogP)), append(plainErrs, rmsError(plain, seen.LogP))
		correlations = append(correlations, stat.Correlation(logP, seen.LogP, nil))
		fromRattling = append(fromRattling, -stat.Correlation(rattlingAt(value), seen.LogP, nil))
	}
	r.add("Mean R of the ordered configurations, predicted", listed("%.1f", predictedR), nil)
	r.add("The same, measured", listed("%.1f", measuredR), "rising")
	r.add("Those above the predicted floor of R (%)", listed("%.0f", aboveFloor), "all")
	r.add(fmt.Sprint("γ of the prediction, fitted at ", m.values[middle]), fmt.Sprintf("%.2f", gamma), m.publishedGamma)
	r.add("Their mean log p at "+listed("%g", m.values[1:last])+", predicted", listed("%.1f", predictedLogP), nil)
	r.add("The same, measured", listed("%.1f", measuredLogP), "it follows the prediction")
	r.add("Root mean square error in one configuration's log p", listed("%.1f", errs), nil)
	r.add("The same if log p is interpolated linearly in the disorder", listed("%.1f", plainErrs), nil)
	r.add("Correlation of predicted with measured log p", listed("%.2f", correlations), "positive")
	r.add("The same if it is predicted from R at 0 alone", listed("%.2f", fromRattling), "positive")
	r.draw("Ordered configurations; dashes are predicted", m.densityPlot(observed, func(value float64) []float64 { return densityAt(value, gamma) }))
}

func rmsError(a, b []float64) float64 { return floats.Distance(a, b, 2) / math.Sqrt(float64(len(a))) }

// densityPlot follows some configurations, and the mean of each third by its first density with its prediction.
func (m melting) densityPlot(observed []rattling.Density, predicted func(value float64) []float64) report.Plot {
	plot, n := report.Plot{X: m.axis, Y: "log p"}, len(observed[0].NearR)
	order := make([]int, n)
	floats.ArgsortStable(slices.Clone(observed[0].LogP), order)
	follow := func(s report.Series, values []float64, logP func(i int) []float64, windows []int) {
		for i, value := range values {
			all, mean := logP(i), 0.0
			for _, w := range windows {
				mean += all[w] / float64(len(windows))
			}
			s.X, s.Y = append(s.X, m.place(value)), append(s.Y, mean)
		}
		plot.Series = append(plot.Series, s)
	}
	measured := func(i int) []float64 { return observed[i].LogP }
	for k := n / 60; k < n; k += n/30 + 1 {
		follow(report.Series{Style: report.Faint, Colour: report.Grey}, m.values, measured, order[k:k+1])
	}
	fine := append([]float64{0}, floats.LogSpan(make([]float64, 30), m.values[1]/10, m.values[len(m.values)-1])...)
	for third, name := range []string{"rarest third at 0", "middle", "commonest"} {
		windows := order[third*n/3 : (third+1)*n/3]
		follow(report.Series{Name: name, Style: report.Scatter, Colour: third + 1}, m.values, measured, windows)
		follow(report.Series{Style: report.Dashed, Colour: third + 1}, fine, func(i int) []float64 { return predicted(fine[i]) }, windows)
	}
	return plot
}
