package synthesis

import (
	"math"
	"slices"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// walls is what the planner knows of the map. Coming near a wall costs a little. A
// rollout that meets one stays there and pays in full at every step, so that it
// gains neither entropy nor ground by passing through.
func (c *controller) walls(samples int) func(*mppi.Block) {
	plan, radius, price := c.floor, c.settings.Radius, c.settings.WallCost
	near, slope := 2*radius, price/(4*radius)
	room := make([]float64, samples) // a lower bound on the clearance, or -1 after meeting a wall
	return func(b *mppi.Block) {
		vec.Fill(room, plan.Clearance(b.States[0][c.x][0], b.States[0][c.y][0]))
		for t := range b.Actions {
			fromX, fromY, x, y := b.States[t][c.x], b.States[t][c.y], b.States[t+1][c.x], b.States[t+1][c.y]
			for i, before := range room {
				if t >= b.Steps[i] {
					continue
				}
				if before >= 0 {
					dx, dy := x[i]-fromX[i], y[i]-fromY[i]
					room[i] = before - math.Abs(dx) - math.Abs(dy)
					if room[i] >= near {
						continue // no need to look
					}
					after := plan.Clearance(x[i], y[i])
					if after >= radius && (plan.Passage(dx, dy, before, after) >= 0 || plan.Passage(dx, dy, plan.Clearance(fromX[i], fromY[i]), after) >= 0) {
						room[i] = after
						b.Cost[i] += slope * max(0, near-after)
						continue
					}
				}
				x[i], y[i], room[i] = fromX[i], fromY[i], -1
				b.Cost[i] += price
			}
		}
	}
}

// violationCost charges for the states that are unsafe, unless the task has a term of its own
// for those, and for failures. It is nil if there are neither.
func (c *controller) violationCost() task.Func {
	var walls task.Cost
	if c.task.Safe != nil && !slices.ContainsFunc(c.task.Cost, func(term task.Term) bool { return term.Name == task.Unsafe }) {
		scaled := c.refines() || !c.cheap && c.settings.Planner.Alpha == 0 && c.floor == nil
		walls = append(walls, task.Term{Func: c.wall(c.task.Safe, scaled)})
	}
	if c.task.Viable != nil {
		walls = append(walls, task.Term{Func: c.wall(c.task.Viable, true)})
	}
	return walls.Sum()
}

// wall charges wall_cost wherever a margin is below 0. If it is scaled, that price grows with a
// large cost, and a parabola that begins just inside the margin gives it a slope.
func (c *controller) wall(margin task.Func, scaled bool) task.Func {
	price := c.settings.WallCost
	var edge, curvature float64
	if scaled {
		single := margin.Single(c.spec)
		edge = straying(c.scales().rollouts, func(x []float64) float64 { return single(x, nil) }) / 100
		if edge > 0 {
			curvature = price / usualWallCost * c.scales().cost / (edge * edge)
		}
		price *= max(1, c.scales().cost)
	}
	return func(samples int) func([]float64, sim.Batch, sim.Batch) {
		evaluate, row, near := margin.Batch(samples), make([]float64, samples), make([]float64, samples)
		return func(dst []float64, x, u sim.Batch) {
			evaluate(row, x, u)
			if curvature > 0 {
				vec.Clamp(near, row, -math.MaxFloat32, edge)
				vec.AddSquare(dst, dst, curvature, near, edge)
			}
			vec.Scale(row, -0x1p200, row)
			vec.Clamp(row, row, 0, price)
			vec.Add(dst, dst, row)
		}
	}
}

// planned returns the task as plans see it, in which a rollout goes on through a failure and pays
// for it at every step. Otherwise one that cannot avoid it would gain by failing sooner.
func (c *controller) planned() task.Task {
	t := c.task
	if t.Viable == nil {
		return t
	}
	t.Done = func(samples int) func([]float64, sim.Batch, sim.Batch) {
		done, viable, rows := c.task.Done.Batch(samples), c.task.Viable.Batch(samples), sim.NewBatch(2, samples)
		return func(dst []float64, x, u sim.Batch) {
			done(rows[0], x, u)
			viable(rows[1], x, u)
			for i, margin := range rows[1] {
				if margin > 0 {
					dst[i] += rows[0][i]
				}
			}
		}
	}
	return t
}
