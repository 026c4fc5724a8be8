package synthesis

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/control/mppi"
)

// scales say what random actions do to a task. Every threshold of the controller is a share of
// one of them, so that no unit matters.
type scales struct {
	cost    float64   // the interquartile range of the rollouts' cost per step; it may be 0
	strides []float64 // the deviation of each state's change in a step; 0 if actions do not move it
	spans   []float64 // how far each state typically strays from the start; 1 if it stays there

	rollouts []mppi.Rollout // that they come from
}

// scales measures them at the first call.
func (c *controller) scales() *scales {
	if c.measured != nil {
		return c.measured
	}
	n := len(c.spec.Start)
	c.measured = &scales{strides: make([]float64, n), spans: slices.Repeat([]float64{1}, n)}
	ranked := c.randomRollouts()
	if len(ranked) < 2 {
		return c.measured
	}
	c.measured.cost = (ranked[len(ranked)*3/4].Cost - ranked[len(ranked)/4].Cost) / usualHorizon
	c.measured.rollouts = ranked
	changes := make([]float64, len(ranked))
	for k, start := range c.spec.Start {
		for i, r := range ranked {
			last := len(r.States) - 1
			changes[i] = r.States[last][k] - r.States[last-1][k]
		}
		span, stride := straying(ranked, func(x []float64) float64 { return x[k] }), stat.StdDev(changes, nil)
		if rounding := 1e-10 * (span + math.Abs(start)); span > rounding {
			c.measured.spans[k] = span
			if stride > rounding {
				c.measured.strides[k] = min(stride, span) // some rollouts may have run away
			}
		}
	}
	return c.measured
}

// straying returns the median over rollouts of how far f gets from its first value, or 0 if
// that is not finite or there are none.
func straying(rollouts []mppi.Rollout, f func(x []float64) float64) float64 {
	if len(rollouts) == 0 {
		return 0
	}
	farthest := make([]float64, len(rollouts))
	for i, r := range rollouts {
		first := f(r.States[0])
		for _, x := range r.States {
			farthest[i] = max(farthest[i], math.Abs(f(x)-first))
		}
	}
	slices.Sort(farthest)
	if median := farthest[len(farthest)/2]; median-median == 0 {
		return median
	}
	return 0
}

// randomRollouts returns the finite ones of 64, cheapest first.
func (c *controller) randomRollouts() []mppi.Rollout {
	s := mppi.Defaults()
	s.Samples, s.Horizon, s.Block, s.Threads = 64, usualHorizon, 64, 1
	s.Nominal, s.Correlation, s.Inspect = c.settings.Planner.Nominal, 0.7, true
	var more []mppi.Model
	if potential := c.potential(); potential != nil {
		more = append(more, mppi.StepCost(potential))
	}
	t := c.planned()
	if t.Viable != nil && t.Cost != nil {
		t.Final = nil // the price of a failure says nothing of the cost of a step
	}
	planner, err := mppi.New(mppi.FromTask(t, more...), len(c.spec.Start), c.spec.Low, c.spec.High, s)
	if err != nil || planner.Improve(context.Background(), c.spec.Start, 0) != nil {
		return nil // the real planner meets the same fault, and reports it
	}
	return planner.Best(s.Samples)
}
