package report

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/sim"
)

// ControlSummary gives the results of a run of control that apply to it.
func ControlSummary(l *synthesis.Log) Summary {
	all := Summary{
		{Label: "steps", Value: l.Steps, Note: fmt.Sprintf("(%.6g s)", l.Times[len(l.Times)-1])},
		{Label: "map covered", Value: 100 * l.Coverage, Note: "%"},
		{Label: "distance to goal", Value: l.GoalDistance, Note: "at the end"},
		{Label: "tracking error", Value: l.TrackingError, Note: "root mean square"},
	}
	if l.Settings.Planner.Alpha > 0 || l.Settings.Policy == "random" {
		all = append(all, Stat{Label: "spread", Value: l.Spread, Note: "root mean square"})
	}
	if l.Cost != 0 {
		all = append(all, Stat{Label: "cost", Value: l.Cost})
		if l.Agents > 1 {
			all[len(all)-1].Note = "per agent"
		}
	}
	if l.Ended > 0 {
		all = append(all, Stat{Label: "ended early", Value: l.Ended})
	}
	if l.Margins != nil {
		all = append(all, Stat{Label: "filtered", Value: 100 * l.Filtered, Note: "% of actions"}, Stat{Label: "unsafe steps", Value: l.Unsafe})
	}
	if p := l.Plant; p != nil {
		all = append(all, Stat{Label: "delay", Value: p.Delay, Note: "steps"}, Stat{Label: "bad readings", Value: p.BadReadings}, Stat{Label: "jumps", Value: p.Jumps})
		var gains []string
		for _, gain := range p.Gains {
			gains = append(gains, fmt.Sprintf("%.2f", gain))
		}
		all = append(all, Stat{Label: "actions' gains", Value: strings.Join(gains, " "), Note: "next to the model"})
		if p.Period > 0 {
			all = append(all, Stat{Label: "missed deadlines", Value: p.Missed, Note: fmt.Sprintf("at a period of %g ms", 1e3*p.Period)})
		}
	}
	if l.Settings.Policy == "planner" {
		all = append(all, Stat{Label: "horizon", Value: l.Horizon, Note: "steps"})
	}
	all = append(all, Stat{Label: "time per step", Value: l.StepMs, Note: "ms"})
	return slices.DeleteFunc(all, func(s Stat) bool {
		x, isNumber := s.Value.(float64)
		return isNumber && math.IsNaN(x)
	})
}

// ModelErrors lists how far a plant strayed from its model in a step, beside how far it moved.
func ModelErrors(l *synthesis.Log) Table {
	table := Table{Title: "Error of the model over one step, root mean square", Header: []string{"state", "model's error", "state's change"}}
	for k, name := range l.States {
		if miss, ok := l.Plant.ModelError[name]; ok {
			path, squares := l.Paths[0][k], 0.0
			for t := 1; t < len(path); t++ {
				change := path[t] - path[t-1]
				if slices.Contains(l.Task.Angles, k) {
					change = math.Remainder(change, 2*math.Pi)
				}
				squares += change * change
			}
			table.Add(name, miss, math.Sqrt(squares/float64(len(path)-1))/float64(l.Stride))
		}
	}
	return table
}

// Coverage returns the share of the map that was covered by each time.
func Coverage(l *synthesis.Log) Table {
	table := Table{Header: []string{"t", "coverage"}}
	for i, share := range l.Coverages {
		table.Add(math.Round(1e9*l.Times[i])/1e9, share)
	}
	return table
}

// Control returns the page of a run of the named system. stopped is the error that ended
// the run early, or nil.
func Control(system string, l *synthesis.Log, stopped error) *Page {
	s := &l.Settings
	page := &Page{Title: "Control of " + filepath.Base(system), Subtitle: fmt.Sprintf("alpha %g, seed %d", s.Planner.Alpha, s.Seed)}
	if s.Policy == "random" {
		page.Subtitle = fmt.Sprintf("random actions, seed %d", s.Seed)
	}
	if l.Agents > 1 {
		page.Subtitle += fmt.Sprintf(", %d agents; plots over time are of the first", l.Agents)
	}
	if stopped != nil {
		page.Add(Warning("The run stopped early, at " + stopped.Error()))
	}
	page.Add(ControlSummary(l), controlMotion(l))
	if l.Plane != nil {
		page.Add(controlPaths(l))
	}
	overTime := func(title, y string, values []float64) Plot {
		return Plot{Title: title, X: "time (s)", Y: y, Series: []Series{{X: l.Times[:len(values)], Y: values}}}
	}
	level := func(value float64) Series {
		return Series{X: []float64{0, l.Times[len(l.Times)-1]}, Y: []float64{value, value}, Style: Dashed, Colour: Grey}
	}
	if l.Coverages != nil {
		plot := overTime("Coverage", "share of the map", l.Coverages)
		plot.Caption = fmt.Sprintf("Reachable squares of %g m that some agent has visited.", s.Tile)
		page.Add(plot)
	}
	if l.TermNames != nil {
		plot := Plot{Title: "Cost terms", X: "time (s)", Y: "cost per step"}
		for k, name := range l.TermNames {
			plot.Series = append(plot.Series, Series{Name: fmt.Sprintf("%.40s", name), X: l.Times[1:], Y: l.TermValues[k][1:]})
			plot.Caption += fmt.Sprintf("%.40s adds up to %s. ", name, Cell(l.Terms[name]))
		}
		page.Add(plot)
	}
	if l.Margins != nil {
		plot := overTime("Safety margin", "margin", l.Margins)
		plot.Series, plot.Caption = append(plot.Series, level(0)), "Below 0 is unsafe. The least was "+Cell(l.Margin)+"."
		page.Add(plot)
	}
	if l.Plant != nil {
		page.Add(ModelErrors(l))
	}

	const most = 24 // plots of each kind; trajectory.csv has all
	spec := l.Task.System.Spec()
	page.Add(Heading("States"))
	for k, name := range spec.States[:min(most, len(spec.States))] {
		plot := overTime(name, name, l.Paths[0][k])
		if reference := l.Reference[k]; reference != nil {
			plot.Series = append(plot.Series, Series{Name: "reference", X: l.Times, Y: reference, Style: Dashed, Colour: Grey})
		}
		if name != sim.Clock {
			page.Add(plot)
		}
	}
	page.Add(Heading("Actions"))
	for i, name := range spec.Actions[:min(most, len(spec.Actions))] {
		plot := overTime(name, name, l.Actions[0][i])
		plot.Series = append(plot.Series, level(spec.Low[i]), level(spec.High[i]))
		page.Add(plot)
	}
	if l.Sampling.ESS != nil { // whichever of the sample size and the temperature is free
		plot := overTime("Effective sample size", "rollouts", l.Sampling.ESS)
		plot.Caption = "Near 1, a single rollout decides each plan."
		if s.Planner.Lambda == 0 {
			plot = overTime("Temperature", "lambda", l.Sampling.Lambda)
			plot.Caption = fmt.Sprintf("It holds the effective sample size at %.3g.", l.ESS)
		}
		plot.LogY = true
		plot.Caption += fmt.Sprintf(" Of the sampled actions, %.0f %% were at a bound.", 100*l.Clipped)
		page.Add(plot)
	}
	return page
}

// controlWalls returns the map as a picture, or nil.
func controlWalls(l *synthesis.Log) *Grid {
	if l.Floor == nil {
		return nil
	}
	cells, columns := l.Floor.Cells()
	width, height := l.Floor.Size()
	grid := &Grid{Values: make([]float64, len(cells)), Cols: columns, X: [2]float64{0, width}, Y: [2]float64{height, 0}, Mono: true}
	for i, wall := range cells {
		if wall {
			grid.Values[i] = math.NaN()
		}
	}
	return grid
}

// controlField returns the potential over a box around the paths, with the other states as
// at the start. Unsafe cells are NaN. plain says that all cells are alike.
func controlField(l *synthesis.Log) (grid Grid, varies, plain bool) {
	const side = 160
	span := [2][2]float64{{math.Inf(1), math.Inf(-1)}, {math.Inf(1), math.Inf(-1)}}
	for axis, k := range l.Plane {
		for _, states := range l.Paths {
			values := slices.Concat(states[k], l.Reference[k])
			span[axis] = [2]float64{min(span[axis][0], slices.Min(values)), max(span[axis][1], slices.Max(values))}
		}
	}
	spare := cmp.Or(max(span[0][1]-span[0][0], span[1][1]-span[1][0])/4, 1)
	grid = Grid{Cols: side, X: [2]float64{span[0][0] - spare, span[0][1] + spare}, Y: [2]float64{span[1][0] - spare, span[1][1] + spare}}
	state := l.Paths[0].Sample(0)
	first, _ := l.Field(state)
	plain = true
	for i := range side * side {
		state[l.Plane[0]] = grid.X[0] + (grid.X[1]-grid.X[0])*(float64(i%side)+0.5)/side
		state[l.Plane[1]] = grid.Y[0] + (grid.Y[1]-grid.Y[0])*(float64(i/side)+0.5)/side
		potential, margin := l.Field(state)
		varies = varies || potential != first
		if margin < 0 {
			potential = math.NaN()
		}
		grid.Values, plain = append(grid.Values, potential), plain && potential == first
	}
	grid.Mono = !varies
	return grid, varies, plain
}

// controlPaths draws where the agents went, with the reference, over the map or else the
// potential and the unsafe region.
func controlPaths(l *synthesis.Log) Block {
	x, y := l.Plane[0], l.Plane[1]
	picture := HeatMap{Title: "Paths", X: l.States[x], Y: l.States[y], Equal: true}
	for _, track := range l.Tracks {
		picture.Series = append(picture.Series, Series{X: track[0], Y: track[1]})
	}
	if l.Reference[x] != nil && l.Reference[y] != nil {
		picture.Series = append(picture.Series, Series{Name: "reference", X: l.Reference[x], Y: l.Reference[y], Style: Dashed, Colour: Grey})
	}
	if walls := controlWalls(l); walls != nil {
		picture.Grid = *walls
		return picture
	}
	grid, varies, plain := controlField(l)
	if plain {
		return Plot{Title: picture.Title, X: picture.X, Y: picture.Y, Equal: true, Series: picture.Series}
	}
	if varies {
		picture.Scale = "potential"
	}
	if slices.ContainsFunc(grid.Values, math.IsNaN) {
		picture.Caption = "Grey is unsafe, with the other states as at the start."
	}
	picture.Grid = grid
	return picture
}

func controlMotion(l *synthesis.Log) Animation {
	a := Animation{Title: "Motion", Frames: len(l.Times), Dt: float64(l.Stride) * l.Task.System.Spec().Dt, Background: controlWalls(l)}
	if a.Frames > 1 && l.Steps%l.Stride != 0 {
		a.Frames-- // the last is not evenly spaced
	}
	for _, goal := range l.Goals {
		a.Scenery = append(a.Scenery, sim.Shape{Form: sim.Ring, Points: []sim.Point{goal}, Radius: 2 * l.Settings.Radius})
	}
	x, y := 0, min(1, len(l.States)-1)
	if l.Plane != nil {
		x, y = l.Plane[0], l.Plane[1]
	}
	draw := func(state []float64) []sim.Shape {
		return []sim.Shape{{Form: sim.Disc, Points: []sim.Point{{X: state[x], Y: state[y]}}, Radius: l.Settings.Radius, Colour: 1, Trail: true}}
	}
	if drawer, ok := l.Task.System.(sim.Drawer); ok {
		draw = drawer.Draw
	} else {
		a.Caption = fmt.Sprintf("%s across and %s up.", l.States[x], l.States[y])
	}
	if l.Plane != nil && a.Background == nil { // a frame holds the camera still
		g, _, _ := controlField(l)
		corners := []sim.Point{{X: g.X[0], Y: g.Y[0]}, {X: g.X[1], Y: g.Y[0]}, {X: g.X[1], Y: g.Y[1]}, {X: g.X[0], Y: g.Y[1]}}
		a.Scenery = append(a.Scenery, sim.Shape{Form: sim.Line, Points: append(corners, corners[0])})
		if slices.ContainsFunc(g.Values, math.IsNaN) {
			a.Background = &g
		}
	}
	a.Draw = func(frame int) (shapes []sim.Shape) {
		for agent, states := range l.Paths {
			for _, shape := range draw(states.Sample(frame)) {
				if shape.Colour > 0 && len(l.Paths) > 1 {
					shape.Colour = agent + 1
				}
				shapes = append(shapes, shape)
			}
		}
		return shapes
	}
	return a
}
