package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caliber/caliber/control/solve"
	"github.com/caliber/caliber/infer/maxcal"
)

// FreeEnergy lays out Jarzynski's estimate.
func FreeEnergy(r *solve.FreeEnergy) Analysis {
	a := newSolution("Jarzynski's equality", r.Choices...)
	a.choose("kT", "%g, in the unit of the work", r.KT)
	a.Summary = Summary{
		{Label: "free energy", Value: r.FreeEnergy, Note: strings.TrimSpace(r.Unit + " " + plusMinus(r.Error))},
		{Label: "expected bias", Value: r.Bias, Note: r.Unit},
		{Label: "effective samples", Value: r.ESS, Note: fmt.Sprint("of ", r.Samples)},
		{Label: "mean work", Value: r.MeanWork, Note: r.Unit},
		{Label: "dissipation", Value: r.Dissipation, Note: r.Unit},
		{Label: "if work is Gaussian", Value: r.Gaussian, Note: r.Unit},
	}
	if !r.Reliable {
		a.Verdict = "A few repeats carry the average, so the estimate is probably too high by more than its error and bias say. Repeat more often, or drive more slowly."
	}
	a.Figures = func() []Block {
		histogram := Histogram("", r.Work, 0)
		top := slices.Max(append(histogram.Y, 0))
		mark := func(name string, x float64) Series {
			return Series{Name: name, X: []float64{x, x}, Y: []float64{0, top}, Style: Dashed}
		}
		return []Block{
			Plot{Title: "Work", X: withUnit("work", r.Unit), Y: "repeats", Series: []Series{histogram, mark("free energy", r.FreeEnergy), mark("mean work", r.MeanWork)}},
			Plot{
				Title: "Convergence", X: "repeats", Y: withUnit("free energy", r.Unit), LogX: true, Series: []Series{runningFreeEnergy(r)},
				Caption: "The estimate from the first repeats, with its standard error. Sudden drops mean that rare repeats still matter.",
			},
		}
	}
	a.Tables = func() map[string]Table {
		t, running := Table{Header: []string{"repeats", "free_energy", "free_energy_error"}}, runningFreeEnergy(r)
		for k, n := range running.X {
			t.Add(int(n), running.Y[k], running.High[k]-running.Y[k])
		}
		return map[string]Table{"convergence.csv": t}
	}
	return a
}

func runningFreeEnergy(r *solve.FreeEnergy) (s Series) {
	for n := len(r.Work); n >= 2; n = min(n-1, n*9/10) {
		if e, err := maxcal.FreeEnergy(r.Work[:n], r.KT); err == nil {
			s.X, s.Y, s.Low, s.High = append(s.X, float64(n)), append(s.Y, e.Value), append(s.Low, e.Value-e.Error), append(s.High, e.Value+e.Error)
		}
	}
	for _, values := range [][]float64{s.X, s.Y, s.Low, s.High} {
		slices.Reverse(values)
	}
	return s
}

// PathEstimate lays out a path-integral estimate.
func PathEstimate(r *solve.PathEstimate) Analysis {
	a := newSolution("Path-integral control")
	a.choose("cost", "the model's at zero action, plus λ u'ν⁻¹u/2 per second; the actions' bounds do not apply")
	var variances []string
	for k, row := range r.Noise {
		variances = append(variances, r.ActionNames[k]+" "+Cell(row[k]))
	}
	a.choose("noise", "λ = %g; ν is %s", r.Lambda, strings.Join(variances, ", "))
	a.Summary = Summary{
		{Label: "cost-to-go", Value: r.CostToGo, Note: plusMinus(r.CostToGoError)},
		{Label: "effective samples", Value: r.ESS, Note: fmt.Sprint("of ", r.Samples)},
		{Label: "rounds of adaptation", Value: len(r.Rounds)},
	}
	control := Table{Title: "Control at the start", Header: []string{"action", "value", "standard error"}}
	for k, u := range r.Control {
		control.Add(r.ActionNames[k], u, r.ControlError[k])
		if u < r.Spec.Low[k] || u > r.Spec.High[k] {
			a.Verdict = fmt.Sprintf("The control of %s lies outside its bounds. A higher lambda or a lower noise makes control dearer.", r.ActionNames[k])
		}
	}
	if !r.Converged {
		a.Verdict = "Sampling has not converged, so neither the estimate nor its errors can be trusted."
	}
	a.Details = []Table{control}
	a.Figures = func() []Block {
		if len(r.Rounds) == 0 {
			return nil
		}
		ess, lambda := Series{Style: Markers}, Series{Style: Markers}
		for _, round := range r.Rounds {
			ess.Y, lambda.Y = append(ess.Y, round.ESS), append(lambda.Y, round.Lambda)
		}
		return append(trajectoryFigures(r.Trajectory, "The likeliest path that was found."),
			Plot{Title: "Effective sample size", X: "round", Y: "paths", LogY: true, Series: []Series{ess}},
			Plot{Title: "Tempering", X: "round", Y: "λ", LogY: true, Series: []Series{lambda}})
	}
	a.Tables = func() map[string]Table { return map[string]Table{"trajectory.csv": trajectoryTable(r.Trajectory, nil)} }
	return a
}

// Extremal lays out an optimal trajectory with its co-states.
func Extremal(r *solve.Extremal) Analysis {
	a := newIterated("Pontryagin's principle", r.Cost, r.Convergence)
	var costs []string
	for _, cost := range r.Costs[:min(len(r.Costs), 12)] {
		costs = append(costs, Cell(cost))
	}
	a.choose("guesses", "the best of %d, which led to the costs %s", len(r.Costs), strings.Join(costs, ", "))
	ends := Table{Title: "States", Header: []string{"state", "start", "end", "co-state at the start"}}
	for c, name := range r.StateNames {
		ends.Add(name, r.States[0][c], r.States[len(r.States)-1][c], r.Costates[0][c])
	}
	a.Details = []Table{ends}
	a.Figures = func() []Block {
		return append(trajectoryFigures(r.Trajectory, ""), timePlot("Co-states", "∂(cost-to-go)/∂state", "", r.Times, r.StateNames, r.Costates))
	}
	a.Tables = func() map[string]Table {
		return map[string]Table{"trajectory.csv": trajectoryTable(r.Trajectory, r.Costates)}
	}
	return a
}

func timePlot(title, quantity, caption string, times []float64, names []string, rows [][]float64) Plot {
	plot := Plot{Title: title, Caption: caption, X: "time (s)", Y: quantity}
	for c, name := range names[:min(len(names), maxCurves)] {
		plot.Series = append(plot.Series, Series{Name: name, X: times[:len(rows)], Y: entries(rows, c)})
	}
	return plot
}

func trajectoryFigures(t solve.Trajectory, caption string) []Block {
	return []Block{timePlot("States", "state", caption, t.Times, t.StateNames, t.States), timePlot("Actions", "action", caption, t.Times, t.ActionNames, t.Actions)}
}

// trajectoryTable has a row for each time. The co-states may be nil.
func trajectoryTable(t solve.Trajectory, costates [][]float64) Table {
	table := Table{Header: slices.Concat([]string{"t"}, t.StateNames, t.ActionNames)}
	for c := 0; costates != nil && c < len(t.StateNames); c++ {
		table.Header = append(table.Header, "costate_"+t.StateNames[c])
	}
	actions := append(slices.Clip(t.Actions), slices.Repeat([]float64{math.NaN()}, len(t.ActionNames)))
	table.Stream = func(w *CSV) {
		for k, time := range t.Times {
			w.Cells(time, t.States[k], actions[k])
			if costates != nil {
				w.Cells(costates[k])
			}
			w.Row()
		}
	}
	return table
}
