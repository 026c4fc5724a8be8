// Package learn defines a learning agent and has the one training loop.
//
// An Agent is a learner: it holds what is learned, such as networks and a
// replay. Its Actors each hold the state of one episode. Parallel environments,
// evaluation during training and learning from logs are all further actors.
package learn

import "context"

// An Agent learns from what its actors observe. An agent and all its actors
// serve one goroutine at a time.
//
// It may also be a Replayer, a Measurer, a Loader, a Forecaster or an Exporter. An agent that remembers
// nothing within an episode can be its own Actor.
type Agent interface {
	// NewActor returns an actor that follows the agent as it learns.
	NewActor() Actor
	// Update does one update that is due, or reports false if none is. The
	// caller may put updates off, as for a machine that cannot wait.
	Update() bool
	// State is all that changes in the agent, apart from its replay.
	State() State
}

// An Actor chooses an agent's actions, one episode at a time. Observations and
// actions are in the task's own units. The slices that it is given are valid
// only during the call.
type Actor interface {
	// Begin starts an episode, whose randomness the seed determines. Outside
	// training the actor does its best and leaves its agent unchanged.
	Begin(seed uint64, training bool)
	// Act writes a finite action within the bounds. It is called at every step;
	// an actor that repeats actions counts the steps itself. At the context's
	// deadline it makes do with the best action so far.
	Act(ctx context.Context, action, observation []float64) error
	// Observe passes the next step of a training episode to the agent, which may
	// make updates due. It follows Act, except for logged steps, and costs no
	// more than Act does.
	Observe(t Transition) error
	// State is what the actor remembers of its episode. It may be nil.
	State() State
}

// An Overridable is an Actor that remembers its actions. Outside training, where
// Observe is not called, it is told the action that was applied, which bounds or
// a safety filter may have changed.
type Overridable interface {
	Override(applied []float64)
}

// A Transition is one step of a task. Next is the true last observation when
// the episode ends, never the first of the following one.
type Transition struct {
	Observation, Action, Next []float64
	Reward                    float64
	Terminated, Truncated     bool
	// Filtered means that a safety filter put Action in the place of the one requested.
	Filtered bool
}

// A Replayer is an Agent with a memory of past steps, which only training needs.
type Replayer interface {
	Replay() *Replay
}

// A Forecaster is an Agent that can say what its model of the task expects.
type Forecaster interface {
	// Forecast takes an episode from its start, where actions[i] followed
	// observations[i]. From the observation of step from alone, and those before it,
	// it predicts the observation after every repeat further actions, as far as they
	// go. It returns none if the agent has no model.
	Forecast(observations, actions [][]float64, from int) (predicted [][]float64, repeat int)
}

// A Measure is a named figure that shows how learning goes.
type Measure struct {
	Name  string
	Value float64
}

// A Measurer is an Agent that reports on itself.
type Measurer interface {
	Measures() []Measure
}
