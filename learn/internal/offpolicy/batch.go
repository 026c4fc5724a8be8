package offpolicy

import (
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

// A Batch is the decisions of a graph's samples. Its methods return constants of
// that graph.
type Batch struct {
	Indices []int   // in the replay
	Key     rng.Key // for noise that goes with them

	m   *Memory
	g   *nn.Graph
	raw fields[[]float64]
}

// Sample draws the graph's part of this update's batch, which is the same for
// every loss. It leaves out the newest decision, whose next action is not known,
// and those with an outlying reading.
func (m *Memory) Sample(g *nn.Graph) Batch {
	first, _ := g.Samples()
	indices, n := g.Indices(), max(m.Len()-1, 1)
	for k := range indices {
		age := math.Pow(1-m.key.At(first+k).Uniform(), 1+m.recency)
		indices[k] = min(int(float64(n)*(1-age)), n-1)
		for try := 0; m.unusable(indices[k]) && try < 64; try++ {
			indices[k] = m.key.At(first + k).At(try).IntN(n)
		}
	}
	return m.Gather(g, indices)
}

// Gather returns the batch of those decisions, one for each of the graph's samples.
func (m *Memory) Gather(g *nn.Graph, indices []int) Batch {
	columns := g.Zeros(m.width()).Value()
	for k, index := range indices {
		for i, x := range m.replay.Row(index) {
			columns[i][k] = float64(x)
		}
	}
	for c, origin := range m.origin {
		if origin != 0 {
			vec.Affine(columns[c], 1, columns[c], origin)
		}
	}
	return Batch{indices, m.key.For("noise"), m, g, split(m.layout, columns)}
}

// RawState returns the states in the task's units, indexed [coordinate][sample].
func (b *Batch) RawState() [][]float64 { return b.raw.state }

// RawNext is RawState after the decisions.
func (b *Batch) RawNext() [][]float64 {
	next := b.g.Zeros(b.m.States).Value()
	for c, change := range b.raw.change {
		vec.Add(next[c], b.raw.state[c], change)
	}
	b.m.Advance(next, b.raw.state, b.raw.action)
	return next
}

// State returns the features of the states.
func (b *Batch) State() *nn.Var { return b.m.Encode(b.g, b.raw.state) }

// Next returns the features of the states that followed.
func (b *Batch) Next() *nn.Var { return b.m.Encode(b.g, b.RawNext()) }

// Encode returns the features of states, indexed [coordinate][sample].
func (m *Memory) Encode(g *nn.Graph, states [][]float64) *nn.Var {
	features := g.Zeros(m.Features())
	m.EncodeState(features, states)
	return features
}

// Action returns the actions that were applied.
func (b *Batch) Action() *nn.Var { return b.actions(b.raw.action) }

// NextAction returns the actions of the decisions that followed.
func (b *Batch) NextAction() *nn.Var { return b.actions(b.raw.nextAction) }

func (b *Batch) actions(rows [][]float64) *nn.Var {
	actions := b.g.Zeros(len(rows))
	for i, u := range rows {
		vec.Clamp(actions.Row(i), u, -1, 1)
	}
	return actions
}

// Change returns the changes of the observations, as Follow takes them.
func (b *Batch) Change() *nn.Var {
	change := b.g.Zeros(len(b.raw.change))
	for c, u := range b.m.ChangeUnits {
		row, slope := change.Row(c), b.m.reversion[c]*u.Scale
		vec.Affine(row, u.Scale, b.raw.change[c], u.Shift-slope*b.m.StateUnits[c].Mean)
		vec.AddScaled(row, row, slope, b.raw.state[c])
	}
	return change
}

// Reward returns the rewards, in the task's units, with outliers limited.
func (b *Batch) Reward() *nn.Var {
	reward := b.g.Zeros(1)
	for k, i := range b.Indices {
		reward.Row(0)[k] = b.m.Reward(i)
	}
	return reward
}

// Terminated is 1 for a decision that terminated its episode, and otherwise 0.
func (b *Batch) Terminated() *nn.Var { return b.equals(*b.raw.ending, terminated) }

// Stopped is 1 for a decision that was truncated before the task's step limit, and otherwise 0.
func (b *Batch) Stopped() *nn.Var { return b.equals(*b.raw.ending, stopped) }

// Complete is 1 for a decision that lasted the whole repeat, and otherwise 0.
func (b *Batch) Complete() *nn.Var { return b.equals(*b.raw.brief, 0) }

func (b *Batch) equals(column []float64, value float64) *nn.Var {
	indicator := b.g.Zeros(1)
	for k, x := range column {
		if x == value {
			indicator.Row(0)[k] = 1
		}
	}
	return indicator
}

// Return follows each decision for n decisions of its episode, or as many as are
// known. The n-step target of a value V is then
//
//	reward + discount × V(last.Next())
//
// where reward is Σ γ^i r[i], with each r = scale × (the task's reward) + shift,
// and discount is γ to the number of decisions summed, or 0 after a termination.
//
// In the older half of the replay n is 1, since what the agent did next there is
// no longer what it would do.
func (b *Batch) Return(n int, gamma, scale, shift float64) (reward, discount *nn.Var, last Batch) {
	reward, discount = b.g.Zeros(1), b.g.Zeros(1)
	indices := b.g.Indices()
	for k, i := range b.Indices {
		sum, weight, steps := 0.0, 1.0, n
		if i < b.m.Len()/2 {
			steps = 1
		}
		for step, ok := 0, true; step < steps && ok; step++ {
			indices[k] = i
			sum += weight * (scale*b.m.Reward(i) + shift)
			weight *= gamma
			i, ok = b.m.Successor(i)
		}
		reward.Row(0)[k], discount.Row(0)[k] = sum, weight
	}
	last = *b
	if n > 1 {
		last = b.m.Gather(b.g, indices)
	}
	return reward, discount.Mul(last.Terminated().Affine(-1, 1)), last
}
