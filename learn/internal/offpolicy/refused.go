package offpolicy

import (
	"math"
	"slices"
)

// addRefused stores the action that was requested in a decision which a safety filter
// changed, beside the decision itself, which has the action that was applied.
//
// The request leads where the filter took it, and its reward is less by 1/2 to 3/2 of the
// rewards' standard deviation, as it was changed more. Braking unasked is then always better
// than leaving it to the filter, so the reward, the value and the policy all learn where
// the filter acts, as in SAILR (Wagener and others, 2021). The row is marked brief, so that
// the dynamics are not fitted to it.
func (m *Memory) addRefused(decision, requested []float64) {
	if m.decisions < minJudged { // the rewards have no scale yet
		return
	}
	refused := slices.Clone(decision)
	d, changed := split(m.layout, refused), 0.0
	for i, u := range requested {
		changed = max(changed, math.Abs(u-d.action[i]))
	}
	m.refresh()
	*d.reward -= (1 + changed) / 2 / m.RewardUnit.Scale
	*d.brief = 1
	copy(d.action, requested)
	clear(splitState(m.layout, d.state).ramp)
	m.add(refused, 0)
}
