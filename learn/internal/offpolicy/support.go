package offpolicy

import (
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

const (
	supportWidth, supportBatch, supportRate = 64, 64, 2e-3
	// Doubt begins where the log odds fall below -doubtSlack, and each unit of it costs
	// doubtWeight times the range of the rewards.
	doubtSlack, doubtWeight = 1, 0.25
)

// A support tells where logged steps have been, for an agent that has nothing else and so
// cannot find out that it is wrong elsewhere. It is a classifier of logged pairs of a state
// and an action against the same pairs with noise (Gutmann and Hyvärinen, 2010). Its log
// odds are about 0 or more among the data, however sparse, and fall away from them.
//
// For a Model, a pair has the state that the action led to, so that the step which leaves
// the data is the one in doubt. Otherwise it has the state in which the action was taken.
type support struct {
	adam    *nn.Adam
	trainer *nn.Trainer
}

func newSupport(m *Memory, arrivals bool, key rng.Key) *support {
	s := &support{adam: nn.NewAdam(nn.New(m.Features()+m.Actions, []int{supportWidth, supportWidth}, 1, 3e-3, key), supportBatch)}
	s.trainer = nn.NewTrainer(parallel.NewTeam(1), supportBatch, []*nn.Adam{s.adam}, func(g *nn.Graph) *nn.Var {
		b := m.Sample(g)
		x, u := b.RawState(), b.Action()
		if arrivals {
			x = b.RawNext()
		}
		logged := m.perturb(x, u, b.Key.For("support"))
		return nn.CrossEntropy(g.Train(s.adam, m.Encode(g, x), u), logged, 1)
	})
	return s
}

// perturb adds noise to half of the samples, and returns 1 for those that it leaves alone. The
// noise is of up to one standard deviation on states, and up to the half-range on actions.
func (m *Memory) perturb(x [][]float64, u *nn.Var, key rng.Key) (unchanged *nn.Var) {
	g := u.Graph()
	first, _ := g.Samples()
	unchanged, onState, onAction := g.Zeros(1), g.Zeros(1).Row(0), g.Zeros(1).Row(0)
	for k := range onState {
		if key := key.At(first + k); (first+k)%2 == 0 {
			unchanged.Row(0)[k] = 1
		} else {
			onState[k], onAction[k] = max(0, 1.5*key.At(0).Uniform()-0.5), key.At(1).Uniform()
		}
	}
	noise := g.Normal(len(x)+u.Len(), key)
	for c, row := range x {
		vec.AddProduct(row, row, m.StateUnits[c].SD, onState, noise.Row(c))
	}
	for i, row := range u.Value() {
		vec.AddProduct(row, row, 1, onAction, noise.Row(len(x)+i))
		vec.Clamp(row, row, -1, 1)
	}
	m.Choose(u.Value())
	return unchanged
}

// Offline reports whether the agent has learned from logged steps alone.
func (m *Memory) Offline() bool { return m.support != nil }

// Doubt is 0 for the features x and the action u of a pair like the logged ones, and grows
// with their distance from those. The agent must be Offline.
func (m *Memory) Doubt(x, u *nn.Var) *nn.Var {
	g := x.Graph()
	return g.Apply(m.support.adam.Net, x, u).Affine(1, doubtSlack).Min(g.Constant(0)).Scale(-1)
}

// DoubtCost is the reward, in the task's units, that a unit of Doubt costs.
func (m *Memory) DoubtCost() float64 {
	least, most := m.RewardRange()
	return doubtWeight * max(most-least, 1/m.RewardUnit.Scale)
}

// Pessimistic returns a value less the cost of a pair's Doubt, as in MOPO (Yu and others,
// 2020), or the value itself unless the agent is Offline. unit is the reward that the
// value counts as 1.
func (m *Memory) Pessimistic(value *nn.Var, unit float64, x, u *nn.Var) *nn.Var {
	if !m.Offline() {
		return value
	}
	return value.Sub(m.Doubt(x, u).Scale(m.DoubtCost() / unit))
}

// refresh derives the units. Offline, features go one standard deviation beyond the range
// that has been seen, so that the support can tell its edge from what lies beyond.
func (m *Memory) refresh() {
	m.normaliser.refresh()
	for c := range m.StateUnits {
		if u := &m.StateUnits[c]; m.Offline() {
			u.Low, u.High = u.Low-1, u.High+1
		}
	}
}

// setOffline gives the agent a new support, or takes it away.
func (a *Agent) setOffline(offline bool) {
	if a.memory.support = nil; offline {
		_, arrivals := a.method.(Model)
		a.memory.support = newSupport(a.memory, arrivals, rng.Seed(a.config.Seed).For("support"))
	}
}
