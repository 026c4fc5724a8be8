package maxdiff

import (
	"math"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/task"
)

// constrained is an objective that ranks every rollout which leaves the safe set
// below all that stay in it.
type constrained struct {
	objective
	safe         task.Func // the margin h of an observation
	observations int       // the rows of a state that come before its history
}

// Roller implements mppi.Model. A rollout whose violation v = Σ max(0, -h(x[t])) is
// positive costs, whatever the units of the objective and of h,
//
//	most + (most - least) v / max v
//
// where the extremes are those of the block's costs and violations.
func (c constrained) Roller(samples int) func(*mppi.Block) {
	roll, measure := c.objective.Roller(samples), c.safe.Batch(samples)
	margin, violation := make([]float64, samples), make([]float64, samples)
	return func(b *mppi.Block) {
		roll(b)
		clear(violation)
		for t, x := range b.States[1:] {
			measure(margin, x[:c.observations], nil)
			for k, h := range margin {
				if h < 0 && t < b.Steps[k] {
					violation[k] -= h
				}
			}
		}
		least, most, worst := math.Inf(1), math.Inf(-1), 0.0
		for k, cost := range b.Cost {
			if cost-cost == 0 {
				least, most, worst = min(least, cost), max(most, cost), max(worst, violation[k])
			}
		}
		for k, v := range violation {
			if v > 0 && v <= worst {
				b.Cost[k] = most + (most-least)*v/worst
			}
		}
	}
}
