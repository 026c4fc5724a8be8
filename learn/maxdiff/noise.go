package maxdiff

import (
	"math"

	"github.com/caliber/caliber/control/mppi"
)

// A noiseSchedule lowers the planner's noise while the noise itself ends many rollouts.
// Otherwise, in a task that falls easily, a plan is the mean of a few samples that fall last.
//
//	log factor ← log factor + rate (target - the share of rollouts that were shortened)
type noiseSchedule struct {
	logFactor float64
}

const (
	shortenedTarget = 0.02
	noiseRate       = 0.02
	leastNoise      = 0.1 // of the factor, which is at most 1
)

func (n *noiseSchedule) factor() float64 { return math.Exp(n.logFactor) }

func (n *noiseSchedule) measure(plan mppi.Stats) {
	n.logFactor = min(max(n.logFactor+noiseRate*(shortenedTarget-plan.Shortened), math.Log(leastNoise)), 0)
}
