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
	// state after Actions[t]. The planner itself reads only the coordinates
	// whose entropy it measures.
	States []sim.Batch
	// Cost starts at zero. The model adds each sample's costs, the terminal
	// one included. A sample whose cost is not finite gets no weight.
	Cost []float64
	// Steps starts at the horizon. For a sample that terminates, the model
	// lowers it to the number of steps taken and charges nothing after them.
	Steps []int
	// Steered starts false. A model that overwrites some Actions, as a policy
	// that proposes samples does, keeps them within their bounds and sets it.
	// The plan then moves toward what the model wrote.
	Steered bool

	// Now is the step number given to the planner, so States[t] is the state
	// at step Now + t. It serves a goal that moves.
	Now int
	// First is the number of this block's first sample among all samples. Those
	// with less noise, or none, come last.
	First int
	// Pass counts the passes of one plan, from 0.
	Pass int
	// Seed is for a model that draws random numbers. It differs between blocks,
	// passes and plans, and not with the number of threads.
	Seed uint64
}

// RollerFunc makes a Model of its one method.
type RollerFunc func(samples int) func(*Block)

// Roller implements Model.
func (f RollerFunc) Roller(samples int) func(*Block) { return f(samples) }

// BlockFunc is a Model that needs no scratch memory. It is called concurrently.
type BlockFunc func(*Block)

// Roller implements Model.
func (f BlockFunc) Roller(int) func(*Block) { return f }

// Simulate returns the model that moves a system through each block and then
// hands the block to the costs in turn. A cost is a Model that reads States and
// Actions and adds to Cost.
func Simulate(system sim.System, costs ...Model) Model {
	return RollerFunc(func(samples int) func(*Block) {
		roll := rollout(system, samples)
		prices := make([]func(*Block), len(costs))
		for i, cost := range costs {
			prices[i] = cost.Roller(samples)
		}
		return func(b *Block) {
			roll(b.States, b.Actions)
			for _, price := range prices {
				price(b)
			}
		}
	})
}

func rollout(system sim.System, samples int) func(states, actions []sim.Batch) {
	if remote, ok := system.(sim.Remote); ok {
		return remote.Rollout
	}
	step := system.Stepper(samples)
	return func(states, actions []sim.Batch) {
		for t, u := range actions {
			step(states[t+1], states[t], u)
		}
	}
}

// Funcs is a Model made of plain functions of one sample. They are called from
// several threads at once, and must neither change nor keep x and u.
type Funcs struct {
	// Step writes to next the state that follows x under the action u.
	Step func(next, x, u []float64)
	// Cost prices the state x, reached at that step number, and the action u
	// that led to it. It may be nil.
	Cost func(x, u []float64, step int) float64
	// Final, if not nil, prices the last state of a rollout, once.
	Final func(x []float64) float64
	// Done, if not nil, says whether a rollout terminates at x.
	Done func(x []float64) bool
}

// Roller implements Model.
func (f Funcs) Roller(int) func(*Block) { return f.roller(true) }

// roller takes each sample through the whole horizon in turn: a state is much like the one
// before it, so the processor foresees the functions' branches, which nearly halves the time of
// math.Sin and its like. Unless it is told to keep the states, it does not write them.
func (f Funcs) roller(keepStates bool) func(*Block) {
	const group = 8 // samples, which share a cache line
	var x, next, sequences []float64
	return func(b *Block) {
		m := len(b.Actions[0])
		length := len(b.Actions) * m
		if len(sequences) != group*length {
			x, next, sequences = private(len(b.States[0])), private(len(b.States[0])), private(group*length)
		}
		for i := range b.Cost {
			for t := 0; i%group == 0 && t < len(b.Actions); t++ {
				for a, row := range b.Actions[t] {
					for k, u := range row[i:min(i+group, len(row))] {
						sequences[k*length+t*m+a] = u
					}
				}
			}
			b.States[0].Get(x, i)
			f.roll(b, i, x, next, sequences[i%group*length:][:length], keepStates)
		}
	}
}

// roll takes sample i from the state x through its actions. next is scratch.
func (f *Funcs) roll(b *Block, i int, x, next, actions []float64, keepStates bool) {
	m, cost := len(b.Actions[0]), 0.0
	for t := 1; len(actions) > 0; t++ {
		u := actions[:m:m]
		f.Step(next, x, u)
		x, next, actions = next, x, actions[m:]
		if keepStates {
			b.States[t].Set(i, x)
		}
		if f.Cost != nil {
			cost += f.Cost(x, u, b.Now+t)
		}
		if f.Done != nil && f.Done(x) {
			b.Steps[i] = t
			break
		}
	}
	if f.Final != nil {
		cost += f.Final(x)
	}
	b.Cost[i] += cost
}

// private returns a short vector that shares no cache line with another thread's.
func private(n int) []float64 { return make([]float64, n+32)[16 : 16+n : 16+n] }
