package maxdiff

import (
	"slices"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// forFormula returns the planner's settings for a formula. With no value to
// end in and no policy to start from, it needs a longer search, with noise that
// is both wide enough to find a swing and fine enough to hold a goal.
func forFormula(s mppi.Settings) mppi.Settings {
	p := mppi.Defaults()
	p.Samples, p.Horizon, p.Block, p.Passes = max(s.Samples, 256), max(s.Horizon, 16), 32, max(s.Passes, 2)
	p.Noise, p.NoiseRange, p.Correlation, p.Tail = []float64{0.8}, 10, 0.7, "repeat"
	p.Threads = s.Threads
	return p
}

// A formula is the objective of a cost that the user states, of a decision's action and
// the observation after it. It is plain MPPI on the learned model.
type formula struct {
	model *model
	cost  task.Func
}

func (formula) bound() float64          { return 1 }
func (formula) act(*offpolicy.Decision) {}

func (formula) prepare(*offpolicy.Decision) float64 { return 0 }

// Roller implements mppi.Model. A rollout costs
//
//	Σ alive c(x[t+1], u[t]) + (1 - alive) max c
//
// with the greatest c among the block's samples, so that terminating saves nothing.
func (f formula) Roller(samples int) func(*mppi.Block) {
	m := f.model.memory
	r, g, evaluate := f.model.newRollout(f.model.adam.Net, samples), nn.NewGraph(samples), f.cost.Batch(samples)
	action, cost := sim.NewBatch(m.TaskActions(), samples), make([]float64, samples)
	return func(b *mppi.Block) {
		g.Reset()
		vec.Fill(r.alive, 1)
		b.Steered = true // step narrows the actions, and chooses the discrete ones
		for t, u := range b.Actions {
			r.setState(b.States[t])
			predicted := r.step(g, b.States[t+1], b.States[t], u)
			m.ToTask(action, u)
			evaluate(cost, b.States[t+1], action)
			worst := slices.Max(cost)
			if worst-worst != 0 { // such samples get no weight anyway
				worst = 0
			}
			r.chargeDoubt(b, max(0, worst-slices.Min(cost)))
			r.survive(b, t, predicted)
			for k, alive := range r.alive {
				b.Cost[k] += cost[k] + (1-alive)*max(0, worst-cost[k])
			}
		}
	}
}
