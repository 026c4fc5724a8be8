package offpolicy

import (
	"errors"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// Relabel replaces each reward of the replay by minus the cost of its steps, which is a
// function of a step's action and the observation after it. Observations within a
// decision are interpolated, and a cost that is not finite counts as the greatest. If the
// task terminates, all rewards are raised by that, so that ending an episode saves nothing.
// It returns the greatest cost, per step.
func (m *Memory) Relabel(formula task.Func) (worstStep float64, err error) {
	if m.Len() < 2 {
		return 0, errors.New("the agent has no steps to learn a cost from")
	}
	costs, worst := make([]float64, m.Len()), math.Inf(-1)
	next, action := make([]float64, m.Observations), make([]float64, m.TaskActions())
	cost := formula.Single(sim.Spec{Start: next, Low: action})
	for i := range costs {
		d := split(m.layout, m.exact(i))
		m.confine(d.action)
		m.toTask(action, d.action)
		for step := range m.repeat {
			vec.AddScaled(next, d.state[:m.Observations], float64(step+1)/float64(m.repeat), d.change)
			costs[i] += cost(next, action)
		}
		if !(math.Abs(costs[i]) < math.MaxFloat32/2) || m.unusable(i) {
			costs[i] = math.Inf(1)
		} else {
			worst = max(worst, costs[i])
		}
	}
	if math.IsInf(worst, -1) {
		return 0, errors.New("the cost is not finite at any state that the agent has visited")
	}
	for i, c := range costs {
		if c = min(c, worst); m.terminates {
			c -= worst
		}
		*split(m.layout, m.replay.Edit(i)).reward = float32(-c)
	}
	m.rewardFence().open()
	m.outliers = slices.DeleteFunc(m.outliers, func(o outlier) bool { return !o.reading })
	m.recount()
	m.refresh()
	return worst / float64(m.repeat), nil
}

// Starts returns the first states of the replay's last n episodes, or of as many as it has.
func (m *Memory) Starts(n int) (states [][]float64) {
	continues := make([]bool, m.Len())
	for i := range continues {
		if next := m.follows(i); next > i {
			continues[next] = true
		}
	}
	for i := m.Len() - 1; i >= 0 && len(states) < n; i-- {
		if !continues[i] && *m.row(i).brief == 0 && !m.unusable(i) {
			states = append(states, split(m.layout, m.exact(i)).state)
		}
	}
	return states
}

// Rehearse takes updates on the replay as it is, numbered from 1. Old decisions are drawn
// as often as new ones from then on.
func (m *Memory) Rehearse(updates int, update func(t int)) {
	key := rng.Seed(0).For("rehearsal")
	m.recency = 0
	for t := 1; t <= updates; t++ {
		m.key = key.At(t)
		update(t)
	}
}
