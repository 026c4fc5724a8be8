package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/internal/report"
	"github.com/caliber/caliber/traj"
)

// twoWells releases each system between two Gaussian wells. It doubles α from the
// default until the system changes wells at least once in 1000 steps.
func twoWells(ctx context.Context, s size) (r result, err error) {
	const apart, mostAlpha = 2.0, 320
	steps := pick(s, 10_000, 100_000)
	wells := []synthesis.Well{{At: []float64{-apart, 0}, Depth: 1, Width: 1}, {At: []float64{apart, 0}, Depth: 1, Width: 1}}
	histograms := report.Plot{X: "x (m)", Y: "share of the time"}
	for i, system := range []string{"single-integrator", "double-integrator", "unicycle"} {
		var j journey
		alpha := 10.0
		for ; ; alpha *= 2 {
			j, err = roam(ctx, system, 1, steps, func(c *synthesis.Settings) { c.Wells, c.Planner.Alpha = wells, alpha })
			if err != nil {
				return r, err
			}
			if crossings(j.paths[0].Values[0], 0.75*apart) >= steps/1000 || alpha == mostAlpha {
				break
			}
		}
		p := j.paths[0]
		x := p.Values[0]
		left := floats.Count(func(x float64) bool { return x < 0 }, x)
		r.add(fmt.Sprintf("%s, α = %g: changes of well", system, alpha), crossings(x, 0.75*apart), "some")
		r.add("Its time on the left (%)", math.Round(100*float64(left)/float64(len(x))), "50, by symmetry")
		r.add("Correlation of its log occupancy with −V", j.followsPotential(), "positive")

		r.draw(fmt.Sprintf("%s, α = %g", system, alpha), j.onPotential(p.Slice(0, 2500), 6, 3.6))
		bars := report.Histogram(system, x, 40)
		floats.Scale(1/float64(len(x)), bars.Y)
		bars.Style, bars.Colour = report.Line, i+1
		histograms.Series = append(histograms.Series, bars)
	}
	r.draw("Where each spends its time", histograms)
	return r, nil
}

// crossings counts the passages from beyond one of ±edge to beyond the other.
func crossings(x []float64, edge float64) (count int) {
	side := 0.0
	for _, at := range x {
		if math.Abs(at) > edge {
			if at*side < 0 {
				count++
			}
			side = at
		}
	}
	return count
}

// potential returns the cost per step of a place, for a system whose state starts x, y.
func (j journey) potential(x, y float64) float64 {
	state := make([]float64, len(j.Agents[0].State))
	state[0], state[1] = x, y
	return j.Potential(state)
}

// followsPotential correlates the log of the time in each visited 0.5 m square with
// minus the potential at its centre.
func (j journey) followsPotential() float64 {
	const side = 0.5
	p, squares := j.paths[0], map[[2]float64]int{}
	var visits, depths []float64
	for i := range p.Len() {
		centre := [2]float64{side * math.Round(p.Values[0][i]/side), side * math.Round(p.Values[1][i]/side)}
		if _, seen := squares[centre]; !seen {
			squares[centre], visits, depths = len(visits), append(visits, 0), append(depths, -j.potential(centre[0], centre[1]))
		}
		visits[squares[centre]]++
	}
	for i, n := range visits {
		visits[i] = math.Log(n)
	}
	return stat.Correlation(visits, depths, nil)
}

// onPotential draws a path over the potential, which is darker where it is deeper.
func (j journey) onPotential(p traj.Path, halfWidth, halfHeight float64) report.HeatMap {
	const side = 100
	grid := report.Grid{Cols: side, X: [2]float64{-halfWidth, halfWidth}, Y: [2]float64{-halfHeight, halfHeight}, Mono: true}
	across := func(i int) float64 { return (2*float64(i)+1)/side - 1 }
	for i := range side * side {
		grid.Values = append(grid.Values, -j.potential(halfWidth*across(i%side), halfHeight*across(i/side)))
	}
	return report.HeatMap{X: "x (m)", Y: "y (m)", Grid: grid, Equal: true, Series: []report.Series{trail(p, orange)}}
}

// temperature sends the unicycle from (-4, -2) into the well |x|², at several α.
func temperature(ctx context.Context, s size) (r result, err error) {
	const settled = 200 // steps
	alphas := []float64{0, 1, 10, 100, 300, 1000}
	published := []string{"0: it drives to the origin", "very slight", "growing", "violent", "growing", "growing"}
	journeys, err := repeat(len(alphas), func(i int) (journey, error) {
		return roam(ctx, "unicycle", 1, pick(s, 3000, 30_000), func(c *synthesis.Settings) {
			c.Start, c.Quadratic, c.Planner.Alpha = map[string]float64{"x": -4, "y": -2}, 1, alphas[i]
		})
	})
	if err != nil {
		return r, err
	}
	for i, j := range journeys {
		p := j.paths[0].Slice(settled, j.paths[0].Len())
		radius := math.Hypot(floats.Norm(p.Values[0], 2), floats.Norm(p.Values[1], 2)) / math.Sqrt(float64(p.Len()))
		r.add(fmt.Sprintf("Root mean square radius at α = %g (m)", alphas[i]), radius, published[i])
		if i < 4 {
			path := trail(j.paths[0].Slice(0, 1500), blue)
			r.draw(fmt.Sprint("α = ", alphas[i]), report.Plot{X: "x (m)", Y: "y (m)", Equal: true, Series: []report.Series{frame(4.4, 2.4), path}})
		}
	}
	return r, nil
}
