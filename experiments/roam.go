package main

import (
	"context"
	"slices"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/traj"
)

// A journey is a finished run of trajectory synthesis.
type journey struct {
	*synthesis.Run
	paths []traj.Path // x and y of each agent, over seconds
}

// roam runs a built-in system under its own recipe, changed by adjust.
func roam(ctx context.Context, system string, seed, steps int, adjust func(*synthesis.Settings)) (j journey, err error) {
	recipe, err := synthesis.Find(system)
	if err != nil {
		return j, err
	}
	recipe.Settings.Seed, recipe.Settings.Planner.Threads = uint64(seed), 1
	adjust(&recipe.Settings)
	plant, err := recipe.Plant()
	if err != nil {
		return j, err
	}
	if j.Run, err = synthesis.New(plant, recipe.Settings); err != nil {
		return j, err
	}
	for range j.Agents {
		j.paths = append(j.paths, traj.Even(plant.System.Spec().Dt, make([]float64, steps+1), make([]float64, steps+1)))
	}
	states := plant.System.Spec().States
	x, y := slices.Index(states, "x"), slices.Index(states, "y")
	for {
		for i, a := range j.Agents {
			j.paths[i].Values[0][j.Steps], j.paths[i].Values[1][j.Steps] = a.State[x], a.State[y]
		}
		if j.Steps == steps {
			return j, nil
		}
		if err := j.Step(ctx); err != nil {
			return j, err
		}
	}
}
