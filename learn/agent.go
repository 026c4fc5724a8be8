// Package learn defines a learning agent and has the one training loop.
package learn

// An Agent chooses actions and learns from what follows. Observations and
// actions are in the task's own units. The slices that it is given are valid
// only during the call.
type Agent interface {
	// Begin starts an episode, whose randomness the seed determines. Outside
	// training the agent does its best, and Observe and Update are not called.
	Begin(seed uint64, training bool)
	// Act writes a finite action within the bounds. It is called at every
	// step; an agent that holds an action for several steps counts them itself.
	Act(action, observation []float64) error
	// Observe records the step that followed Act, which may make updates due.
	// It costs no more than Act does.
	Observe(t Transition) error
	// Update does one update that is due, or reports false if none is. The
	// caller may put updates off, as for a machine that cannot wait.
	Update() bool
	// State is all that changes in the agent, apart from its replay.
	State() State
	// Replay is the agent's memory of past steps, which only training needs.
	Replay() *Replay
}

// A Transition is one step of a task. Next is the true last observation when
// the episode ends, never the first of the following one.
type Transition struct {
	Observation, Action, Next []float64
	Reward                    float64
	Terminated, Truncated     bool
}

// State names the live memory of an agent: each value is a []float32 or a
// []float64 whose length the settings fix, or a *float64, *int, *uint64 or
// *bool. Saving reads through it. Loading writes through it, into a new agent
// of the same settings that has not yet been used.
type State map[string]any

// A Measure is a named figure that shows how learning goes.
type Measure struct {
	Name  string
	Value float64
}

// A Measurer is an Agent that reports on itself.
type Measurer interface {
	Measures() []Measure
}
