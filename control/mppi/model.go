// Package mppi is model predictive path-integral control, with the optional
// path-entropy term that makes it maximum diffusion control.
package mppi

import "github.com/caliber/caliber/sim"

// A Model predicts and prices what sequences of actions lead to.
type Model interface {
	// Roller returns a function that rolls out blocks of exactly that many
	// samples, which is a multiple of 16. The function owns its scratch memory:
	// the planner asks for one per thread and calls them concurrently.
	Roller(samples int) func(*Block)
}

// A Block is a set of rollouts from one state over the whole horizon. It stays
// in one thread and, at its usual size, in that thread's cache.
type Block struct {
	// Actions[t] holds the actions of step t, within their bounds.
	Actions []sim.Batch
	// States[0] holds the present state. The model writes States[t+1], the
	// state after Actions[t].
	States []sim.Batch
	// Cost starts at zero. The model adds each sample's costs, the terminal
	// one included. A sample whose cost is not finite gets no weight.
	Cost []float64
	// Steps starts at the horizon. For a sample that terminates, the model
	// lowers it to the number of steps taken and charges nothing after them.
	Steps []int
}
