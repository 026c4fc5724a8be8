package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/traj"
)

// Rattling lays out a test of low-rattling selection.
func Rattling(f rattling.Findings) Analysis {
	r, unit, s := f.Result, f.Recording.TimeUnit, f.Settings
	a := newAnalysis("rattling", f.Recording, traj.Choice{What: "observables", How: fmt.Sprintf("%s, %d of them", cmp.Or(r.Observables.Kind, "given"), len(r.Names))})
	switch {
	case f.Study.Rollouts:
		a.choose("windows", "one for each start, up to %.4g %s long", s.Window, unit)
	case s.Starts != nil:
		a.choose("windows", "window %.4g at the given starts, step %.4g, max_gap %.4g %s", s.Window, s.Step, s.MaxGap, unit)
	default:
		a.choose("windows", "window %.4g, stride %.4g, step %.4g, max_gap %.4g %s", s.Window, s.Stride, s.Step, s.MaxGap, unit)
	}
	if r.Dropped > 0 {
		a.choose("left out", "%s with too many gaps", Count(r.Dropped, "window"))
	}
	source := "other runs or distant parts of a lone one"
	if f.Study.Rollouts {
		source = "the recordings of the steady state"
	}
	if r.LogP != nil {
		a.choose("density", "%d neighbours, from %s", s.Neighbours, source)
	}
	a.Summary = Summary{
		{Label: "selection", Value: r.Selection},
		{Label: "gamma", Value: r.Gamma},
		{Label: "correlation", Value: r.Correlation},
		{Label: "gamma in the test", Value: r.TestGamma},
		{Label: "test correlation", Value: r.TestCorrelation, Note: fmt.Sprintf("(of single steps: %s)", Cell(r.StepCorrelation))},
		{Label: "mean rattling", Value: r.MeanRattling},
		{Label: "windows", Value: r.Len()},
	}
	if !math.IsNaN(r.Interval[0]) {
		a.Summary[1].Note = fmt.Sprintf("(95%%: %.2f to %.2f)", r.Interval[0], r.Interval[1])
	}
	a.Verdict = sentence(r.Reason)
	if len(f.Configurations) > 0 {
		shown := min(len(r.Names), 9)
		lowest := Table{Title: "Configurations of lowest rattling", Header: slices.Concat([]string{"run", "time", "rattling"}, r.Names[:shown])}
		for _, c := range f.Configurations {
			lowest.Add(numberCells(c.Observables[:shown], c.Run, c.Time, c.Rattling)...)
		}
		a.Details = []Table{lowest}
	}
	if f.Mix != nil {
		a.addMix(f.Mix, f.Study.Lowest)
	}
	a.Figures = func() []Block {
		return append(rattlingFigures(r, f.Recording, f.Configurations, unit), mixFigures(f.Mix)...)
	}
	a.Tables = func() map[string]Table {
		tables := map[string]Table{"windows.csv": windowsTable(r, f.Recording)}
		if f.Mix != nil {
			tables["mix.csv"] = mixTable(f.Mix.Mixture)
		}
		return tables
	}
	return a
}

// addMix adds the prediction of Eq. 3.4, with so many of its likeliest configurations.
func (a *Analysis) addMix(m *rattling.MixFindings, shown int) {
	a.Summary = append(a.Summary, Stat{Label: "overlap of the drives", Value: m.Overlap, Note: "(0 is none, 1 is full)"})
	if m.Predicted != nil {
		a.Summary = append(a.Summary, Stat{Label: "prediction against observation", Value: m.Correlation, Note: fmt.Sprintf("(correlation; slope %.2f)", m.Slope)})
	}
	likeliest := mixTable(m.Mixture)
	slices.SortStableFunc(likeliest.Rows, func(x, y []any) int { return cmp.Compare(y[1].(float64), x[1].(float64)) })
	likeliest.Title, likeliest.Rows = "Likeliest configurations under the mixed drive", likeliest.Rows[:min(shown, len(likeliest.Rows))]
	a.Details = append(a.Details, likeliest)
}

func windowsTable(r rattling.Result, recording traj.Recording) Table {
	t := Table{Header: append([]string{"t", "run", "rattling", "log_p"}, r.Observables.Names...)}
	for i := range r.R {
		logP := math.NaN()
		if r.LogP != nil {
			logP = r.LogP[i]
		}
		t.Add(r.Time[i], recording.Paths[r.Run[i]].Name(), r.R[i], logP, entries(r.Q, i))
	}
	return t
}

func rattlingFigures(r rattling.Result, recording traj.Recording, lowest []rattling.Configuration, unit string) (figures []Block) {
	if r.LogP != nil {
		ends := []float64{slices.Min(r.R), slices.Max(r.R)}
		level := stat.Mean(r.LogP, nil) + r.Gamma*stat.Mean(r.R, nil)
		figures = append(figures, Plot{
			Title: "Steady state against rattling", X: "rattling", Y: "log p",
			Caption: "Each point is a window, and its density comes from independent data. Low-rattling selection predicts a line of slope -γ.",
			Series: []Series{
				{X: r.R, Y: r.LogP, Style: Scatter},
				{Name: fmt.Sprintf("γ = %.2f", r.Gamma), X: ends, Y: []float64{level - r.Gamma*ends[0], level - r.Gamma*ends[1]}, Style: Dashed},
			},
		})
	}
	if relaxation := relaxationPlot(r.Windows, unit); len(relaxation.Series) > 1 {
		figures = append(figures, relaxation)
	}
	figures = append(figures,
		Plot{Title: "Distribution of rattling", X: "rattling", Y: "windows", Series: []Series{Histogram("", r.R, 0)}},
		landscapePlot(r.Windows))
	for i, c := range lowest[:min(len(lowest), 2)] {
		if recording.Body.Members > 1 {
			figures = append(figures, configurationPlot(fmt.Sprintf("Low-rattling configuration %d", i+1), c, recording.Body, recording.LengthUnit))
		}
	}
	return figures
}

// relaxationPlot draws each run's rattling since its start, and their mean.
func relaxationPlot(w rattling.Windows, unit string) Plot {
	const bins = 60
	plot := Plot{Title: "Rattling over time", Caption: "Pale lines are single runs.", X: withUnit("time in the run", unit), Y: "rattling"}
	elapsed := make([]float64, w.Len())
	for from, to := 0, 1; to <= w.Len(); to++ {
		elapsed[to-1] = w.Time[to-1] - w.Time[from]
		if to < w.Len() && w.Run[to] == w.Run[from] {
			continue
		}
		if to > from+1 && len(plot.Series) < maxCurves/4 {
			plot.Series = append(plot.Series, Series{X: elapsed[from:to], Y: w.R[from:to], Style: Faint, Colour: Grey})
		}
		from = to
	}
	width := slices.Max(elapsed)/bins*(1+1e-9) + math.SmallestNonzeroFloat64
	var times, sums, counts [bins]float64
	for i, t := range elapsed {
		bin := min(int(t/width), bins-1)
		times[bin], sums[bin], counts[bin] = times[bin]+t, sums[bin]+w.R[i], counts[bin]+1
	}
	mean := Series{Name: "mean"}
	for bin, n := range counts {
		if n > 0 {
			mean.X, mean.Y = append(mean.X, times[bin]/n), append(mean.Y, sums[bin]/n)
		}
	}
	plot.Series = append(plot.Series, mean)
	return plot
}

// landscapePlot shows where the calmest windows lie among the rest.
func landscapePlot(w rattling.Windows) Plot {
	plot, y := Plot{Title: "Where rattling is low", X: w.Observables.Names[0], Y: "rattling"}, w.R
	if len(w.Q) > 1 {
		plot.Y, y = w.Observables.Names[1], w.Q[1]
	}
	calm, limit := Series{Name: "lowest tenth", Style: Scatter}, slices.Sorted(slices.Values(w.R))[w.Len()/10]
	for i, r := range w.R {
		if r <= limit {
			calm.X, calm.Y = append(calm.X, w.Q[0][i]), append(calm.Y, y[i])
		}
	}
	plot.Series = []Series{{Name: "all windows", X: w.Q[0], Y: y, Style: Scatter, Colour: Grey}, calm}
	return plot
}

// configurationPlot draws each member, with a line along its heading.
func configurationPlot(title string, c rattling.Configuration, body traj.Body, unit string) Plot {
	plot := Plot{Title: title, Caption: fmt.Sprintf("Rattling %.4g, at time %.4g.", c.Rattling, c.Time), X: withUnit("x", unit), Y: withUnit("y", unit), Equal: true}
	members, nearest := slices.Collect(slices.Chunk(c.Coordinates, body.Size())), math.Inf(1)
	for _, m := range members[1:] {
		nearest = min(nearest, math.Hypot(m[0]-members[0][0], m[1]-members[0][1]))
	}
	for i, m := range members {
		plot.Series = append(plot.Series, Series{X: m[:1], Y: m[1:2], Style: Scatter, Colour: i + 1})
		if body.Heading {
			sin, cos := math.Sincos(m[2])
			plot.Series = append(plot.Series, Series{X: []float64{m[0], m[0] + cos*nearest/2}, Y: []float64{m[1], m[1] + sin*nearest/2}, Colour: i + 1})
		}
	}
	if body.Heading {
		plot.Caption += " Lines point along the headings."
	}
	return plot
}

func mixTable(m rattling.Mixture) Table {
	t := Table{Header: append([]string{"drive", "log_p_mixed", "log_p_a", "log_p_b"}, m.A.Observables.Names...)}
	for i, logP := range m.LogMixed {
		drive, w, window := "A", m.A, i
		if i >= m.A.Len() {
			drive, w, window = "B", m.B, i-m.A.Len()
		}
		t.Add(numberCells(entries(w.Q, window), drive, logP, m.LogA[i], m.LogB[i])...)
	}
	return t
}

func mixFigures(m *rattling.MixFindings) []Block {
	if m == nil {
		return nil
	}
	n := m.A.Len()
	figures := []Block{Plot{
		Title: "Steady states of the two drives", Caption: "The mix keeps what is likely under both drives, at the upper right.", X: "log p under A", Y: "log p under B",
		Series: []Series{
			{Name: "visited under A", X: m.LogA[:n], Y: m.LogB[:n], Style: Scatter},
			{Name: "visited under B", X: m.LogA[n:], Y: m.LogB[n:], Style: Scatter},
		},
	}}
	if m.Predicted == nil {
		return figures
	}
	ends := []float64{slices.Min(m.Predicted), slices.Max(m.Predicted)}
	return append(figures, Plot{Title: "The mixed drive against its prediction", X: "predicted log p", Y: "observed log p", Series: []Series{
		{X: m.Predicted, Y: m.Observed, Style: Scatter},
		{Name: "Eq. 3.4", X: ends, Y: ends, Style: Dashed},
	}})
}
