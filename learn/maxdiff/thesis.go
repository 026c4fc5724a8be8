package maxdiff

import (
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/vec"
)

// sarsa is the thesis's method: an action value Q with a short discount, learned
// by SARSA (Rummery and Niranjan, 1994), which stands in for the reward.
type sarsa struct {
	model   *model
	q       *nn.Adam
	trainer *nn.Trainer
}

func newSARSA(m *model, team *parallel.Team, key rng.Key) *sarsa {
	q := nn.New(m.memory.Features()+m.memory.Actions, m.s.criticHidden(), 1, lastLayer, key)
	c := &sarsa{model: m, q: newAdam(q, m.s)}
	// Both losses draw the same batch.
	c.trainer = nn.NewTrainer(team, m.s.Batch, []*nn.Adam{c.q, m.adam}, c.loss, c.modelLoss)
	return c
}

func (c *sarsa) update(t int) { c.trainer.Step(c.model.s.rate(t)) }

func (c *sarsa) modelLoss(g *nn.Graph) *nn.Var {
	b := c.model.memory.Sample(g)
	return c.model.loss(&b, c.model.train(&b))
}

// loss is the squared temporal difference, with no target network:
//
//	L = (Q(x, u) - y)²/2,  y = r + γ (1 - done) Q(x', u')
//
// where u' is the action that was taken next. An episode is done at any end before the
// task's step limit, even a truncation: Q is never fitted past the bounds of an arena.
func (c *sarsa) loss(g *nn.Graph) *nn.Var {
	m := c.model.memory
	b := m.Sample(g)
	reward, discount, _ := b.Return(1, c.model.s.Discount, m.RewardUnit.Scale, 0)
	discount = discount.Mul(b.Stopped().Affine(-1, 1))
	y := reward.Add(discount.Mul(g.Apply(c.q.Net, b.Next(), b.NextAction())))
	return nn.SquaredError(g.Train(c.q, b.State(), b.Action()), y)
}

// Roller implements mppi.Model. A rollout returns
//
//	Σ P(alive at t) Q(x[t], u[t]).
func (c *sarsa) Roller(samples int) func(*mppi.Block) {
	r, g := c.model.newRollout(c.model.adam.Net, samples), nn.NewGraph(samples)
	q := c.model.rolloutPass(c.q.Net, r.input)
	return func(b *mppi.Block) {
		vec.Fill(r.alive, 1)
		for t, u := range b.Actions {
			g.Reset()
			r.setState(b.States[t])
			predicted := r.step(g, b.States[t+1], b.States[t], u)
			r.earn(b, 1, g.Run(q))
			r.survive(b, t, predicted)
		}
	}
}

func (*sarsa) bound() float64           { return 1 }
func (*sarsa) act(*offpolicy.Decision)  {}
func (c *sarsa) save(state learn.State) { c.q.State(state, "value") }

func (*sarsa) prepare(*offpolicy.Decision) float64 { return 0 }
