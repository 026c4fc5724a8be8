package maxdiff

import (
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// shortValue is the thesis's critic. A rollout is worth the sum along it of
//
//	Q(x, u) = r + discount (1 - terminated) Q(x', u'),
//
// where u' is the action that was taken next.
type shortValue struct {
	*world
	q     *nn.Net
	qAdam *nn.Adam
}

func newShortValue(w *world, key rng.Key) *shortValue {
	q := nn.New(w.inputs(), w.s.criticHidden(), 1, lastLayer, key)
	return &shortValue{w, q, newAdam(q, w.s)}
}

func (c *shortValue) Roller(samples int) func(*mppi.Block) {
	r := c.newRollout(samples)
	q := c.rolloutPass(c.q, r.input)
	return func(b *mppi.Block) {
		vec.Fill(r.alive, 1)
		for t, u := range b.Actions {
			r.setState(b.States[t])
			r.setAction(u)
			r.step(b.States[t+1], b.States[t])
			q.Forward()
			r.earn(b, 1, q.Output.Row(0), 0)
			r.thin(b, t)
		}
	}
}

func (c *shortValue) trainer(s *shard) func() {
	after, next := c.newEncoder(len(s.picks)), sim.NewBatch(c.states, len(s.picks))
	q, qNext := c.qAdam.Shard(s.input, s.first), c.q.NewPass(after.input)
	return func() {
		for i, x := range s.state() {
			vec.Add(next[i], x, s.columns[c.change+i])
		}
		after.setState(next)
		after.setAction(s.columns[c.nextAction:c.ending])
		qNext.Forward()
		q.Forward()
		for k, value := range q.Output.Row(0) {
			future := c.s.Discount * lasts(s.columns[c.ending][k]) * float64(qNext.Output.Row(0)[k])
			target := s.columns[c.reward][k]*c.units[c.reward].scale + future
			q.OutputGradient.Row(0)[k] = (value - float32(target)) / float32(c.s.Batch)
		}
		q.Backward()
	}
}

func (*shortValue) reach() float64              { return 1 }
func (*shortValue) steer(_, _ []float64)        {}
func (c *shortValue) round()                    { c.q.Round() }
func (c *shortValue) outputs() int              { return c.states }
func (c *shortValue) optimisers() nn.Group      { return nn.Group{c.qAdam} }
func (*shortValue) conclude()                   {}
func (c *shortValue) save(state map[string]any) { c.qAdam.State(state, "value") }
