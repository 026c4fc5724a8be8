package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/chain"
	"github.com/caliber/caliber/control/bridge"
	"github.com/caliber/caliber/control/kl"
	"github.com/caliber/caliber/internal/rng"
)

// solvers times first exit on six maps beside SciPy, and a bridge between
// clouds beside POT. Each peer gets the same problem and checks Caliber's answer.
func solvers(cases []string) error {
	for _, c := range []struct {
		name string
		run  func() error
	}{
		// The peers' costs are small enough that exp(-J) does not underflow.
		{"corridors", func() error { return timeExit(corridors(1000, 1, 0), 1e-6) }},
		{"braided", func() error { return timeExit(corridors(1000, 1, 0.1), 1e-3) }},
		{"wide", func() error { return timeExit(corridors(1000, 4, 0), 1e-5) }},
		{"small", func() error { return timeExit(corridors(100, 2, 0.05), 1e-3) }},
		{"rubble", func() error { return timeExit(rubble(1000, 0.25), 0.01) }},
		{"open", func() error { return timeExit(rubble(1000, 0), 0.01) }},
		{"sinkhorn", func() error { return timeBridge("sinkhorn") }},
		{"sinkhorn_log", func() error { return timeBridge("sinkhorn_log") }},
		{"unbalanced", func() error { return timeBridge("unbalanced") }},
	} {
		if len(cases) == 0 || slices.Contains(cases, c.name) {
			fmt.Printf("%-13s", c.name)
			if err := c.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

// A floorPlan is a square map, row by row.
type floorPlan struct {
	side int
	free []bool
}

// corridors carves a maze of corridors so many cells wide by depth-first search, which
// leaves one way between any two places. It then opens a share of the walls.
func corridors(side, width int, opened float64) floorPlan {
	n := side / width
	free, r := make([]bool, n*n), rng.Seed(1).Rand()
	free[0] = true
	for trail := []int{0}; len(trail) > 0; {
		cell := trail[len(trail)-1]
		var options []int
		for _, step := range [][2]int{{0, 2}, {0, -2}, {2, 0}, {-2, 0}} {
			row, column := cell/n+step[0], cell%n+step[1]
			if min(row, column) >= 0 && max(row, column) < n && !free[row*n+column] {
				options = append(options, row*n+column)
			}
		}
		if len(options) == 0 {
			trail = trail[:len(trail)-1]
			continue
		}
		next := options[r.IntN(len(options))]
		free[next], free[(cell+next)/2], trail = true, true, append(trail, next)
	}
	maze := floorPlan{side, make([]bool, side*side)}
	for cell := range maze.free {
		row, column := cell/side/width, cell%side/width
		maze.free[cell] = free[row*n+column] || (row+column)%2 == 1 && rng.Seed(2).At(row*n+column).Uniform() < opened
	}
	return maze
}

// rubble walls off a share of the cells at random, but not the top row.
func rubble(side int, share float64) floorPlan {
	free := make([]bool, side*side)
	for cell := range free {
		free[cell] = cell < side || rng.Seed(1).At(cell).Uniform() >= share
	}
	return floorPlan{side, free}
}

// timeExit solves for an exit at the top left, with the same cost for every step.
func timeExit(s floorPlan, cost float64) error {
	walk, err := chain.NewGrid(s.side, s.side, func(row, column int) bool { return s.free[row*s.side+column] })
	if err != nil {
		return err
	}
	start := time.Now()
	best, err := kl.FirstExit(context.Background(), walk.Chain, slices.Repeat([]float64{cost}, walk.Len()), nil, []int{0})
	if err != nil {
		return err
	}
	ours, m := time.Since(start).Seconds(), walk.Sparse()
	theirs, err := solveInPeer("exit", map[string]any{"start.i4": m.Start, "to.i4": m.To, "weight": m.Weight, "cost": []float64{cost}, "answer": best.CostToGo})
	if err != nil {
		return err
	}
	fmt.Printf("Caliber %.3g s, SciPy %.3g s (splu %.3g), ratio %.1f; %d states, J up to %.0f, differing by %.1g\n",
		ours, theirs["seconds"], theirs["splu"], theirs["seconds"]/ours, walk.Len(), theirs["largest"], theirs["difference"])
	return nil
}

// timeBridge joins a round Gaussian cloud to a shifted, stretched one.
func timeBridge(method string) error {
	const points, noise = 2000, 0.05
	r, x, y := rng.Seed(1).Rand(), mat.NewDense(points, 2, nil), mat.NewDense(points, 2, nil)
	for i := range points {
		x.SetRow(i, []float64{r.NormFloat64(), r.NormFloat64()})
		y.SetRow(i, []float64{1 + 1.2*r.NormFloat64(), 0.7 * r.NormFloat64()})
	}
	penalty, s := 0.0, bridge.Defaults()
	if method == "unbalanced" {
		penalty = 1
	}
	s.Tolerance = 1e-8
	var b *bridge.Brownian
	var err error
	ours := measure(time.Second, func() {
		b, err = bridge.BetweenClouds(bridge.Cloud{Points: x, Penalty: penalty}, bridge.Cloud{Points: y, Penalty: penalty}, noise, s)
	}).median() / 1e3
	if err != nil {
		return err
	}
	theirs, err := solveInPeer(method, map[string]any{"x": x.RawMatrix().Data, "y": y.RawMatrix().Data, "f": b.LogF, "g": b.LogG, "settings": []float64{noise, s.Tolerance, penalty}})
	if err != nil {
		return err
	}
	fmt.Printf("Caliber %.3f s (%d passes), POT %.2f s (%.0f iterations, error %.1g), ratio %.1f; couplings differ by %.1g in all\n",
		ours, b.Iterations, theirs["seconds"], theirs["iterations"], theirs["error"], theirs["seconds"]/ours, theirs["difference"])
	return nil
}

// solveInPeer hands the peer each array, of float64s unless its name ends in .i4, as a raw file.
func solveInPeer(method string, arrays map[string]any) (figures map[string]float64, err error) {
	dir, err := os.MkdirTemp("", "caliber-bench")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for name, array := range arrays {
		raw, err := binary.Append(nil, binary.LittleEndian, array)
		if err := cmp.Or(err, os.WriteFile(filepath.Join(dir, name), raw, 0o600)); err != nil {
			return nil, err
		}
	}
	return peer("solvers", method, dir)
}
