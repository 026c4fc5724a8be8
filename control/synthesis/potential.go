package synthesis

import (
	"math"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// squaredDistance sets dst = |x - point|² in the chosen coordinates. An empty point
// is the origin.
func (c *controller) squaredDistance(dst []float64, x sim.Batch, point []float64) {
	clear(dst)
	for i, k := range c.settings.Planner.Coordinates {
		at := 0.0
		if len(point) > 0 {
			at = point[i]
		}
		vec.AddSquare(dst, dst, 1, x[k], at)
	}
}

// goalDistance sets dst to the distance from the goal, which must exist.
func (c *controller) goalDistance(dst []float64, x sim.Batch) {
	if c.routes == nil {
		c.squaredDistance(dst, x, c.settings.Goal)
		vec.Sqrt(dst, dst)
		return
	}
	for i := range dst {
		dst[i] = c.routes.From(x[c.x][i], x[c.y][i])
	}
}

func (c *controller) hasGoal() bool { return c.routes != nil || len(c.settings.Goal) > 0 }

// potential is the cost that directs exploration, or nil if there is none.
func (c *controller) potential() task.Func {
	s := &c.settings
	if !c.hasGoal() && s.Quadratic == 0 && len(s.Wells) == 0 {
		return nil
	}
	sensed := s.GoalRange
	if sensed == 0 {
		sensed = math.MaxFloat32
	}
	return func(samples int) func([]float64, sim.Batch, sim.Batch) {
		row := make([]float64, samples)
		return func(dst []float64, x, _ sim.Batch) {
			if c.hasGoal() {
				c.goalDistance(row, x)
				vec.Clamp(row, row, 0, sensed)
				vec.AddScaled(dst, dst, s.GoalWeight, row)
			}
			if s.Quadratic > 0 {
				c.squaredDistance(row, x, s.Centre)
				vec.AddScaled(dst, dst, s.Quadratic, row)
			}
			for _, well := range s.Wells {
				c.squaredDistance(row, x, well.At)
				vec.Scale(row, -0.5/(well.Width*well.Width), row)
				vec.Exp(row, row)
				vec.AddScaled(dst, dst, -well.Depth, row)
			}
		}
	}
}

// distanceToGoal returns how far a state is from the goal, or NaN if there is none.
func (c *controller) distanceToGoal(state []float64) float64 {
	distance := []float64{math.NaN()}
	if c.hasGoal() {
		c.goalDistance(distance, sim.View(state, len(state)))
	}
	return distance[0]
}
