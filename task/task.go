// Package task describes a control problem once, for every method that solves it: a
// system with its costs, ending, start and safe set. Training takes it through
// env.FromTask, the planner through mppi.FromTask, and the optimal-control solvers
// through pathint.FromTask and pontryagin.FromTask.
//
// The package also has the built-in robots. Package task/model reads a task from YAML.
package task

import (
	"math/rand/v2"

	"github.com/caliber/caliber/sim"
)

// A Task is a system and what is wanted of it. All but the System are optional. Its
// plain functions may hold scratch memory, so a Task serves one run at a time.
type Task struct {
	System sim.System

	// Cost is charged once per step, on the action and the state after it. Final is
	// charged once, on the state where a rollout ends or an episode terminates.
	Cost, Final Cost
	// Done is not 0 at a state that ends a rollout or an episode.
	Done Func
	// Viable is a margin that is below 0 at the endings that are failures, such as a fall. It lets
	// a controller steer clear of them, where what they cost gives no slope to follow.
	Viable Func

	// Safe is the barrier function h of a state, which is at least 0 where it is safe.
	Safe Func
	// Backup writes the action of a policy that stays safe, such as braking, and
	// Settled says whether that policy has nothing left to fear from a state.
	Backup  func(u, x []float64)
	Settled func(x []float64) bool
	// Feet are pairs of coordinates of points that must stay on a map's floor, besides
	// the states named x and y.
	Feet [][2]int

	// Nominal is the action at which the system rests, such as the thrust of hovering.
	// Without it, a controller looks for one.
	Nominal []float64
	// Reference gives, for some coordinates of the state, the value that each should
	// have. It is for reports: only the cost makes the system follow it.
	Reference map[int]Func

	// Angles, Diffuse and Ignore list coordinates of the state: those in radians with
	// period 2π, those whose path entropy counts, and those that nothing depends on.
	Angles, Diffuse, Ignore []int

	Episode Episode
}

// Episode holds what only a learner needs.
type Episode struct {
	// Steps is the time limit, or 0 for none.
	Steps int
	// InitialState changes the system's usual start into that of one episode.
	InitialState func(state []float64, random *rand.Rand)
	// Observe appends the observation of a state to dst, and Names name its numbers.
	// Without it the learner sees the state.
	Observe func(dst, state []float64) []float64
	Names   []string
	// Reward replaces minus the cost, where a benchmark defines its own.
	Reward func(next, state, action []float64) float64
	// Truncated says whether an episode is cut short at a state.
	Truncated func(state []float64) bool
}

// A Definition is a task before it is made, whose parameters can still be changed.
type Definition struct {
	// Parameters points to a struct of settings, such as a *robot.Hopper.
	Parameters any `yaml:",inline"`
	// Task checks the present parameters and makes a new task of them.
	Task func() (Task, error) `yaml:"-"`
	// SetDt, if not nil, changes the seconds per step of the tasks made afterwards.
	SetDt func(dt float64) `yaml:"-"`
	// CheckEnding, if not nil, returns an error if it is unclear whether to seek or avoid an ending.
	CheckEnding func() error `yaml:"-"`
	// Source, if not nil, returns the text of a model's file, fit to be kept in another folder.
	Source func() ([]byte, error) `yaml:"-"`
}

// Uniform returns the InitialState that moves each coordinate by up to its limit,
// to either side.
func Uniform(limits ...float64) func(state []float64, random *rand.Rand) {
	return func(state []float64, random *rand.Rand) {
		for i, limit := range limits {
			state[i] += limit * (2*random.Float64() - 1)
		}
	}
}
