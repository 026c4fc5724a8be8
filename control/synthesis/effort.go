package synthesis

import (
	"math"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// effort returns a small cost of acting and of moving, which plans pay besides the task's:
//
//	weight [Σ ((u - nominal)/half-range)² + Σ √(1 + (Δx/stride)²)/2]
//
// Without the first sum, a cost that leaves actions free is least where they ring between
// their bounds. Without the second, a robot at its goal may go on spinning. The weight is the
// setting times the scale of the cost, and where that is 0 the result is nil.
func (c *controller) effort() task.Transition {
	if c.settings.Effort == 0 || c.settings.Planner.Alpha > 0 || c.floor != nil || c.scales().cost == 0 {
		return nil
	}
	weight, nominal := c.settings.Effort*c.scales().cost, c.settings.Planner.Nominal
	prices, curvatures := make([]float64, len(nominal)), make([]float64, len(c.spec.Start))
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
			dst[0] += price * (u[i][0] - nominal[i]) * (u[i][0] - nominal[i])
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
				vec.AddSquare(dst, dst, price, u[i], nominal[i])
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
