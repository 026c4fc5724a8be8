// Package env defines a task that an agent acts in, and has the built-in ones.
package env

import (
	"time"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
)

// An Env is a task with continuous observations and actions. It never resets
// itself, and it is used by one goroutine at a time. Single-shot training goes
// on stepping past the end of an episode, so Step must keep working there.
//
// It may also be a Saver, a Pictured or an io.Closer.
type Env interface {
	Spec() Spec
	// Reset starts the episode that the seed determines and writes its first
	// observation.
	Reset(observation []float64, seed uint64) error
	// Step applies an action within the bounds and writes the observation that
	// follows it, also when that ends the episode.
	Step(observation, action []float64) (Outcome, error)
}

// Spec is what an agent and the training loop know of a task beforehand.
type Spec struct {
	Observations int       // numbers in an observation
	Low, High    []float64 // finite bounds of each action
	// Discrete lists the actions that are choices among the whole numbers from
	// Low to High, with no order among them.
	Discrete []int
	// Achieved and Desired list the coordinates of the observation that hold the
	// goal reached and the goal to reach, in a task that is a GoalRewarder.
	Achieved, Desired []int
	// Names has one for each number of an observation, or is nil. They record
	// the order in which a structured observation was flattened.
	Names []string
	// ActionNames has one for each action, or is nil.
	ActionNames []string
	// Shapes lists the arrays that an observation and an action were flattened
	// from, as in "observation.height[]" or "action[2,3]". It is nil for plain
	// vectors, and only clients read it.
	Shapes []string
	// EpisodeSteps is the step at which the task truncates an episode, or 0 if
	// it does not say.
	EpisodeSteps int
	// Period is the wall time between the actions of a real machine, or 0 if
	// the task waits for the agent.
	Period time.Duration
	// NoReset marks a task that cannot be put back at a start. Reset then only
	// reports the present observation.
	NoReset bool
	Facts
	Limits Limits `json:"-"`
}

// Limits are what an agent should plan within. Others enforce them, so an agent may
// ignore them.
type Limits struct {
	// Low and High are bounds within the Spec's, or nil. The Spec's own give a trained
	// agent's networks their units, so they cannot be narrowed.
	Low, High []float64
	// Slewed means that an action's rate of change is limited, so it takes effect gradually.
	Slewed bool
	// Safe is at least 0 for a safe observation. It is nil if all are.
	Safe task.Func
}

// Facts are optional statements about a task that help an agent to learn it.
// Coordinates of the observation are numbered from 0.
type Facts struct {
	Dt      float64 `yaml:"dt"      help:"seconds per step; 0 if unknown" min:"0"`
	Angles  []int   `yaml:"angles"  help:"coordinates that are angles in radians, with period 2 pi" min:"0"`
	Diffuse []int   `yaml:"diffuse" help:"coordinates whose path entropy is maximised" min:"0"`
	Ignore  []int   `yaml:"ignore"  help:"coordinates that neither the dynamics nor the reward depend on" min:"0"`
}

// Outcome is the result of one step.
type Outcome struct {
	Reward float64
	// Terminated means that nothing follows this state. Truncated means that
	// the episode was cut short, and its future still counts. Both may be set.
	Terminated, Truncated bool
	// Success means that the task's goal is met in this state.
	Success bool
	// Forfeit is added to the reported return of an episode that ends here. It
	// is not a reward, and agents do not see it.
	Forfeit float64
	// Applied is the action really taken, or nil if it is the one requested.
	// It is valid until the next step.
	Applied []float64
	// Filtered means that a safety filter changed the action, and Unsafe that the
	// step ended outside the task's safe set.
	Filtered, Unsafe bool
}

// A Saver can be stopped mid-episode and continued exactly.
type Saver interface {
	// Save returns a copy of the whole state, always of the same length.
	Save() []float64
	Restore(state []float64) error
}

// A GoalRewarder can say what a step would have earned with another goal.
type GoalRewarder interface {
	// GoalRewards writes one reward for each pair of goals. achieved and desired
	// hold len(rewards) goals each, one after the other.
	GoalRewards(rewards, achieved, desired []float64) error
}

// A Pictured task can draw its present state.
type Pictured interface {
	Picture() []sim.Shape
}
