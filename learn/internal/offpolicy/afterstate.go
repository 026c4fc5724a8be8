package offpolicy

import (
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/vec"
)

// Follow writes the states that follow x when the actions u bring a standardised
// change of the observation, beyond its reversion to the mean:
//
//	next = x - κ (x - mean) + change
//
// States are indexed [coordinate][sample].
func (m *Memory) Follow(next, x, u [][]float64, change *nn.Var) {
	for c := range m.ChangeUnits {
		unit, kappa := &m.ChangeUnits[c], m.reversion[c]
		vec.Affine(next[c], unit.SD, change.Row(c), unit.Mean+kappa*m.StateUnits[c].Mean)
		vec.AddScaled(next[c], next[c], 1-kappa, x[c])
	}
	m.Advance(next, x, u)
}

// Afterstate returns the features of the states that Follow writes. They are
// differentiable by the action and the change.
func (m *Memory) Afterstate(x [][]float64, action, change *nn.Var) *nn.Var {
	g := change.Graph()
	next := g.Zeros(m.States).Value()
	m.Follow(next, x, action.Value(), change)

	features := m.Encode(g, next).FunctionOf(action, change)
	newestChange, newestAction := m.Observations, m.Observations*(1+m.changes)
	for row, c := range m.Plain {
		switch scale := m.StateUnits[c].Scale; {
		case c < newestAction && c < newestChange+m.Observations:
			c %= m.Observations
			features.Derivative(row, change, c, scale*m.ChangeUnits[c].SD, nil)
		case c >= newestAction && c < newestAction+m.Actions && m.actions > 0:
			features.Derivative(row, action, c-newestAction, scale, nil)
		}
	}
	for i, c := range m.Angles {
		sin := len(m.Plain) + 2*i
		cos := sin + 1
		features.Derivative(sin, change, c, m.ChangeUnits[c].SD, features.Row(cos))
		features.Derivative(cos, change, c, -m.ChangeUnits[c].SD, features.Row(sin))
	}
	for k, c := range m.achieved { // the desired goal stays as it is
		row, scale := m.offset(k)
		features.Derivative(row, change, c, -scale*m.ChangeUnits[c].SD, nil)
	}
	return features
}

// Centre is Mode with each discrete action's probabilities in place of its
// likeliest choice, so that a small change to it can choose another.
func (p Policy) Centre() *nn.Var {
	action := p.space.narrow(p.mean.Tanh())
	for _, d := range p.discrete {
		action = action.Append(p.logProbabilities(d).Exp())
	}
	return action
}

// Replay and Refresh serve a Migrator that trains on the rows that it loads.
func (m *Memory) Replay() *learn.Replay { return m.replay }

// Refresh brings the units up to date.
func (m *Memory) Refresh() { m.refresh() }
