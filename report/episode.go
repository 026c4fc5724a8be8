package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/run"
)

// With more observations or actions than these, they share a heat map.
const mostObservationPlots, mostActionLines = 8, 4

// addModel shows how well the agent's model predicts its last episode.
func addModel(page *Page, in run.Inspection) {
	var moving []int // the coordinates, from the worst predicted
	for c, err := range in.ModelErrors {
		if !math.IsNaN(err) {
			moving = append(moving, c)
		}
	}
	if len(moving) == 0 {
		return
	}
	slices.SortStableFunc(moving, func(a, b int) int { return cmp.Compare(in.ModelErrors[b], in.ModelErrors[a]) })
	bars := Plot{
		Title: "Model error by coordinate", Y: "error / change", Series: []Series{{Style: Bars}},
		Caption: "One decision ahead, over the last episode, worst first. At 1 the model does no better than predicting no change. " +
			"A large error points to noise, a hidden state, an unstated angle or too few steps.",
	}
	for _, c := range moving[:min(len(moving), 12)] {
		bars.Categories, bars.Series[0].Y = append(bars.Categories, observationName(in.Config, c)), append(bars.Series[0].Y, in.ModelErrors[c])
	}
	page.Add(Heading("The learned model"), bars)
	for _, c := range moving[:min(len(moving), 3)] {
		page.Add(forecastPlot(in, c))
	}
}

func forecastPlot(in run.Inspection, c int) Plot {
	repeat, name := in.Summary.Repeat, observationName(in.Config, c)
	actual := Series{Name: "real", Y: coordinate(in.Observations[:1+repeat*len(in.Forecast)], c)}
	predicted := Series{Name: "predicted", Style: Markers, Y: append([]float64{actual.Y[0]}, coordinate(in.Forecast, c)...)}
	for i := range predicted.Y {
		predicted.X = append(predicted.X, float64(i*repeat))
	}
	if slices.Contains(in.Config.Spec.Angles, c) { // the model adds up its changes, so the real angle must not wrap either
		for i := 1; i < len(actual.Y); i++ {
			actual.Y[i] = actual.Y[i-1] + math.Remainder(actual.Y[i]-actual.Y[i-1], 2*math.Pi)
		}
	}
	return Plot{
		Title: "Rollout of " + name, X: "step", Y: name, Series: []Series{actual, predicted},
		Caption: "Predicted from the first observation and the actions alone. Where the motion is unstable, as in balancing, even a good model drifts away.",
	}
}

// addTrace shows the observations and actions of the last episode.
func addTrace(page *Page, in run.Inspection) {
	if len(in.Observations) < 2 {
		return
	}
	spec := in.Config.Spec
	if len(spec.Low) > mostActionLines {
		page.Add(traceMap("Actions", "action", "place between the bounds", len(spec.Low), func(i int) []float64 {
			places := coordinate(in.Actions, i)
			for step, u := range places {
				places[step] = spec.Env().PlaceOf(i, u)
			}
			return places
		}))
	} else {
		actions := Plot{Title: "Actions", X: "step", Y: "action", Caption: "As applied, exploration included."}
		for i := range spec.Low {
			name := fmt.Sprint("action ", i)
			if i < len(spec.ActionNames) {
				name = spec.ActionNames[i]
			}
			actions.Series = append(actions.Series, Series{Name: name, Y: coordinate(in.Actions, i)})
		}
		page.Add(actions)
	}
	if spec.Observations > mostObservationPlots {
		page.Add(traceMap("Observations", "observation", "standard deviations from its mean", spec.Observations, func(c int) []float64 {
			values := coordinate(in.Observations, c)
			mean, sd := stat.MeanStdDev(values, nil)
			for step, x := range values {
				values[step] = min(max((x-mean)/cmp.Or(sd, 1), -3), 3)
			}
			return values
		}))
		return
	}
	for c := range spec.Observations {
		name := observationName(in.Config, c)
		page.Add(Plot{Title: "Observed " + name, X: "step", Y: name, Series: []Series{{Y: coordinate(in.Observations, c)}}})
	}
}

func traceMap(title, y, scale string, rows int, row func(int) []float64) HeatMap {
	m := HeatMap{Title: title, X: "step", Y: y, Scale: scale, Down: true}
	for i := range rows {
		m.Grid.Values = append(m.Grid.Values, row(i)...)
	}
	m.Grid.Cols = len(m.Grid.Values) / rows
	return m
}

func observationName(c run.Config, i int) string {
	if c.Spec.Names != nil {
		return c.Spec.Names[i]
	}
	return fmt.Sprint("coordinate ", i)
}

func coordinate(rows [][]float64, c int) []float64 {
	values := make([]float64, len(rows))
	for i, row := range rows {
		values[i] = row[c]
	}
	return values
}
