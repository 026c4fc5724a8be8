package maxdiff

import (
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/vec"
)

// A critic says what the world's rollouts are worth, and learns to.
type critic interface {
	mppi.Model
	// reach is the bound on the planner's actions.
	reach() float64
	// steer turns the planner's action at a state into the action to take.
	steer(action, state []float64)
	// round prepares the networks for narrow rollouts.
	round()
	// outputs is the number of the world's Gaussian outputs that it uses.
	outputs() int
	// trainer returns the function that takes its gradients on a drawn shard.
	trainer(*shard) func()
	optimisers() nn.Group
	// conclude follows the trainers, before the optimisers step.
	conclude()
	save(state map[string]any)
}

// rolloutPass makes the passes of a rollout, narrow if the settings allow.
func (w *world) rolloutPass(net *nn.Net, input nn.Matrix) *nn.Pass {
	if w.s.Narrow {
		return net.NewNarrowPass(input)
	}
	return net.NewPass(input)
}

// A rollout carries a block through the world.
type rollout struct {
	*prediction
	alive, gain []float64 // the chance of having come this far; scratch
}

func (w *world) newRollout(samples int) *rollout {
	return &rollout{w.newPrediction(samples, w.rolloutPass), make([]float64, samples), make([]float64, samples)}
}

// earn credits the samples that are alive with scale y + shift.
func (r *rollout) earn(b *mppi.Block, scale float64, y []float32, shift float64) {
	clear(r.gain)
	kernel.AddSingle(r.gain, r.gain, scale, y, shift)
	vec.AddProduct(b.Cost, b.Cost, -1, r.alive, r.gain)
}

// thin applies the chance of terminating in step t. A path's entropy stops
// where it has more likely ended than not.
func (r *rollout) thin(b *mppi.Block, t int) {
	if !r.canEnd {
		return
	}
	vec.Mul(r.alive, r.alive, r.survival)
	for k, alive := range r.alive {
		if alive < 0.5 {
			b.Steps[k] = min(b.Steps[k], t+1)
		}
	}
}
