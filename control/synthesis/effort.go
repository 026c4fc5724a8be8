package synthesis

import (
	"math"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// A habit fits the effort of one action to what an agent has lately done.
type habit struct {
	rest     float64 // the action that is free
	boost    float64 // multiplies the price
	planned  float64 // the action that the last plan had for this step
	surprise float64 // how far the last action was from its own, in half-ranges
}

// adapt takes the action that is about to be sent, and the next that is planned. The rest moves
// most of the way to the recent actions, so that holding a load leaves no offset. The boost rises
// while most actions jitter about their plans, as they do when feedback amplifies a sensor's noise
// or the cost has a kink at the goal.
func (c *controller) adapt(habits []habit, action, next []float64) {
	const following, jitter, rate, mostBoost = 0.9, 0.03, 1.05, 1000
	s := &c.settings.Planner
	for i, u := range action {
		h := &habits[i]
		h.rest += (s.Nominal[i] + following*(u-s.Nominal[i]) - h.rest) / float64(max(usualHorizon, s.Horizon))
		surprise := 2 * (u - h.planned) / (c.spec.High[i] - c.spec.Low[i])
		if math.Abs(surprise-h.surprise) > jitter && c.refiner != nil {
			h.boost = min(h.boost*rate, mostBoost)
		} else {
			h.boost = max(h.boost/rate, 1)
		}
		h.planned, h.surprise = next[i], surprise
	}
}

// effort returns a small cost of acting and of moving, which plans pay besides the task's:
//
//	weight [Σ boost ((u - rest)/half-range)² + Σ √(1 + (Δx/stride)²)/2]
//
// Without the first sum, a cost that leaves actions free is least where they ring between
// their bounds. Without the second, a robot at its goal may go on spinning. The weight is the
// setting times the scale of the cost, and where that is 0 the result is nil. It reads the
// boosts and rests from c.habits.
func (c *controller) effort() task.Transition {
	if c.settings.Effort == 0 || c.settings.Planner.Alpha > 0 || c.floor != nil || c.scales().cost == 0 {
		return nil
	}
	weight, habits := c.settings.Effort*c.scales().cost, c.habits
	prices, curvatures := make([]float64, len(habits)), make([]float64, len(c.spec.Start))
	for i, low := range c.spec.Low {
		if half := (c.spec.High[i] - low) / 2; half > 0 {
			prices[i] = weight / (half * half)
		}
	}
	for k, stride := range c.scales().strides {
		if stride > 0 {
			curvatures[k] = 1 / (stride * stride)
		}
	}
	one := func(dst []float64, next, x, u sim.Batch) {
		for i, price := range prices {
			dst[0] += price * habits[i].boost * (u[i][0] - habits[i].rest) * (u[i][0] - habits[i].rest)
		}
		for k, curvature := range curvatures {
			if change := next[k][0] - x[k][0]; curvature > 0 {
				dst[0] += weight / 2 * math.Sqrt(1+curvature*change*change)
			}
		}
	}
	return func(samples int) func(dst []float64, next, x, u sim.Batch) {
		if samples == 1 {
			return one
		}
		z, ones := make([]float64, samples), make([]float64, samples)
		vec.Fill(ones, 1)
		return func(dst []float64, next, x, u sim.Batch) {
			for i, price := range prices {
				vec.AddSquare(dst, dst, price*habits[i].boost, u[i], habits[i].rest)
			}
			for k, curvature := range curvatures {
				if curvature > 0 {
					vec.Sub(z, next[k], x[k])
					vec.AddSquare(z, ones, curvature, z, 0)
					vec.Sqrt(z, z)
					vec.AddScaled(dst, dst, weight/2, z)
				}
			}
		}
	}
}
