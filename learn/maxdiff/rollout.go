package maxdiff

import (
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A rollout carries a block of the planner's samples through the model.
type rollout struct {
	model *model
	input *nn.Input // the state's features and then the action; other networks read it too
	pass  *nn.Pass
	alive []float64 // the chance of having come this far
	doubt *nn.Var   // of the last step, in an offline agent, until it has been charged
}

// newRollout returns a rollout through the model's network, or an average of it.
func (m *model) newRollout(net *nn.Net, samples int) *rollout {
	input := nn.NewInput(m.memory.Features()+m.memory.Actions, samples)
	return &rollout{m, input, m.rolloutPass(net, input), make([]float64, samples), nil}
}

// rolloutPass makes the passes of a rollout, in int8 if the settings allow.
func (m *model) rolloutPass(net *nn.Net, input *nn.Input) *nn.Pass {
	if m.s.Int8 {
		return net.NewFastPass(input)
	}
	return net.NewPass(input)
}

func (r *rollout) setState(x sim.Batch) { r.model.memory.EncodeState(r.input, x) }

// step writes next = x + Δ(x, u). It follows setState(x), moves u within any
// narrowed bounds, and replaces the scores of discrete actions by their choices.
func (r *rollout) step(g *nn.Graph, next, x, u sim.Batch) prediction {
	m := r.model.memory
	m.Choose(u)
	m.EncodeAction(r.input, u)
	predicted := prediction{r.model, g.Run(r.pass)}
	m.Follow(next, x, u, predicted.change())
	if m.Offline() {
		action := g.Zeros(len(u))
		for i := range u {
			vec.Clamp(action.Row(i), u[i], -1, 1)
		}
		r.doubt = m.Doubt(m.Encode(g, next), action)
	}
	return predicted
}

// chargeDoubt charges the last step, once, for leaving the data of an offline agent.
func (r *rollout) chargeDoubt(b *mppi.Block, cost float64) {
	if r.doubt != nil {
		vec.AddProduct(b.Cost, b.Cost, cost, r.alive, r.doubt.Row(0))
		r.doubt = nil
	}
}

// earn adds weight × alive × reward to each sample's return.
func (r *rollout) earn(b *mppi.Block, weight float64, reward *nn.Var) {
	vec.AddProduct(b.Cost, b.Cost, -weight, r.alive, reward.Row(0))
}

// survive ends step t. It charges any doubt at the reward's rate, and applies the chance
// of terminating. A path's entropy stops where it has more likely ended than not.
func (r *rollout) survive(b *mppi.Block, t int, predicted prediction) {
	r.chargeDoubt(b, r.model.memory.DoubtCost()*r.model.memory.RewardUnit.Scale)
	vec.Mul(r.alive, r.alive, predicted.survival().Row(0))
	for k, alive := range r.alive {
		if alive < 0.5 {
			b.Steps[k] = min(b.Steps[k], t+1)
		}
	}
}
