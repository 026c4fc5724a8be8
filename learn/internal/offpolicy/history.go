package offpolicy

import (
	"math"

	"github.com/caliber/caliber/vec"
)

// A window is what a state holds after the present observation, in this order.
// Before an episode's start all of it is zero.
type window struct {
	changes int // of the observation, over each of that many past decisions, newest first
	actions int // of that many past decisions, newest first
	// ramp is the slope of the action applied within the decision, which a log or
	// a safety filter may have changed from step to step. A method thus learns
	// from what really happened, and decides for a slope of 0.
	ramp bool
}

// rampUntil is the number of decisions after which a ramp no longer joins the
// state, since the networks would have too much to learn again.
const rampUntil = 2048

// window returns the one that the settings state.
func (c *Config) window(repeat int) window {
	past := max(c.History-1, 0)
	if repeat == 0 {
		return window{changes: past, actions: past}
	}
	return window{changes: past, actions: max(past, (c.Delay+repeat-1)/repeat)}
}

// longestWindow is the most past decisions that a state can come to hold.
func (c *Config) longestWindow() int {
	if c.History == 0 {
		return max(longestLag, c.Delay)
	}
	return max(c.History-1, c.Delay)
}

// stateFields name the coordinates of a state.
type stateFields[T any] struct{ observation, changes, actions, ramp []T }

func splitState[T any](l layout, state []T) stateFields[T] {
	actions := l.Observations * (1 + l.changes)
	ramp := actions + l.Actions*l.actions
	return stateFields[T]{state[:l.Observations], state[l.Observations:actions], state[actions:ramp], state[ramp:l.States]}
}

// Advance completes the states that follow x under the actions u, once their
// observations are written. All are indexed [coordinate][sample].
func (m *Memory) Advance(next, x, u [][]float64) {
	from, to := splitState(m.layout, x), splitState(m.layout, next)
	for i, change := range to.changes {
		if i < m.Observations {
			vec.Sub(change, next[i], x[i])
		} else {
			copy(change, from.changes[i-m.Observations])
		}
	}
	for i, action := range to.actions {
		if i < m.Actions {
			vec.Clamp(action, u[i], -1, 1)
		} else {
			copy(action, from.actions[i-m.Actions])
		}
	}
	for _, slope := range to.ramp {
		clear(slope)
	}
}

// addChange adds to dst the change from one observation to another, which for an
// angle is the shorter way round.
func (m *Memory) addChange(dst, from, to []float64) {
	for c, x := range from {
		change := to[c] - x
		if m.periodic[c] {
			change = math.Remainder(change, 2*math.Pi)
		}
		dst[c] += change
	}
}

// A history is an episode's latest decisions, newest first. The first is the one
// under way.
type history struct {
	observation      []float64 // the latest
	changes, actions []float64
}

func newHistory(l layout, past int) history {
	return history{make([]float64, l.Observations), make([]float64, (1+past)*l.Observations), make([]float64, (1+past)*l.Actions)}
}

// see notes each observation of an episode in turn.
func (h *history) see(m *Memory, observation []float64, first bool) {
	if first {
		clear(h.changes)
		clear(h.actions)
	} else {
		m.addChange(h.changes, h.observation, observation)
	}
	copy(h.observation, observation)
}

// push begins a decision.
func (h *history) push(l layout) {
	copy(h.changes[l.Observations:], h.changes)
	copy(h.actions[l.Actions:], h.actions)
	clear(h.changes[:l.Observations])
}

// write makes the state in which the decision under way was taken, from its observation.
func (h *history) write(l layout, state, observation []float64) {
	s := splitState(l, state)
	copy(s.observation, observation)
	copy(s.changes, h.changes[l.Observations:])
	copy(s.actions, h.actions[l.Actions:])
	clear(s.ramp)
}

// predecessors returns the decision before each one in its episode, or -1.
func (m *Memory) predecessors() []int {
	before := make([]int, m.Len())
	for i := range before {
		before[i] = -1
	}
	for i := range before {
		if next := m.follows(i); next > i {
			before[next] = i
		}
	}
	return before
}

// adopt fills a new memory with the decisions of one whose window is smaller.
func (m *Memory) adopt(old *Memory) {
	m.repeat, m.decisions, m.distinct = old.repeat, old.decisions, old.distinct
	m.terminates, m.terminations = old.terminates, old.terminations
	copy(m.origin, old.origin)
	before := old.predecessors()
	for i := range before {
		row := m.replay.Add()
		copy(row[m.States:], old.replay.Row(i)[old.States:])
		from, to := splitState(old.layout, old.replay.Row(i)), splitState(m.layout, row)
		copy(to.observation, from.observation)
		copy(to.ramp, from.ramp)
		for lag, j := 0, before[i]; lag < m.actions && j >= 0; lag, j = lag+1, before[j] {
			copy(to.actions[lag*m.Actions:], old.row(j).action)
			if lag < m.changes {
				copy(to.changes[lag*m.Observations:], old.row(j).change)
			}
		}
	}
	m.fitFences()
	m.findOutliers()
	m.recount()
}
