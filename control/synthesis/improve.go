package synthesis

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/caliber/caliber/internal/rng"
)

// replan improves an agent's plan, and stops in time for the context's deadline.
func (c *controller) replan(ctx context.Context, m *memory, x []float64, step int, key rng.Key) error {
	if !m.begun && c.refiner != nil {
		c.search(ctx, m, x, step, key.For("first"))
	}
	m.begun = true
	return c.improve(ctx, m, x, step, key)
}

// search takes the best of a few local searches, since rest is often a local optimum, as it is
// for a car that must move sideways. They begin at the agent's feedback if it has any, at its
// plan, and at random actions that are each held for a quarter of the horizon.
func (c *controller) search(ctx context.Context, m *memory, x []float64, step int, key rng.Key) {
	const randomStarts, rounds, progress = 3, 8, 1e-3
	starts := []memory{{inFlight: m.inFlight, plan: slices.Clone(m.plan)}}
	if m.policy.Steps() > 0 {
		starts = slices.Insert(starts, 0, m.clone())
	}
	n := len(c.spec.Low)
	for start := range randomStarts {
		plan := slices.Clone(m.plan)
		for i := range plan {
			if low, high := c.spec.Low[i%n], c.spec.High[i%n]; !math.IsInf(high-low, 0) {
				plan[i] = low + (high-low)*key.At(1+start).At(4*i/len(plan)).At(i%n).Uniform()
			}
		}
		starts = append(starts, memory{inFlight: m.inFlight, plan: plan})
	}
	least := math.Inf(1)
	for i, trial := range starts {
		cost := math.Inf(1)
		for round := 0; round < rounds && timeLeft(ctx) > 4*c.refining; round++ {
			if c.improve(ctx, &trial, x, step, key.At(i).At(round)) != nil {
				break
			}
			before := cost
			cost = trial.policy.Cost()
			if before-cost < progress*math.Abs(cost) {
				break
			}
		}
		if cost < least {
			*m, least = trial, cost
		}
	}
}

// improve is one round: the plan's feedback, then sampling, and then derivatives. Short of
// time, it gives up samples first, and then the derivatives.
func (c *controller) improve(ctx context.Context, m *memory, x []float64, step int, key rng.Key) error {
	if c.refiner == nil {
		return c.sample(ctx, timeLeft(ctx)/2, m, x, step, key)
	}
	ahead := c.lookAhead(m, x)
	c.refiner.Follow(&m.policy, m.plan, ahead)
	if spare := timeLeft(ctx) - 2*c.refining; spare > 0 {
		if err := c.sample(ctx, spare/2, m, x, step, key); err != nil {
			return err
		}
	}
	iterations, began := c.settings.Refine, time.Now()
	if timeLeft(ctx) < c.refining {
		iterations = 0 // which lowers the estimate, so that it is soon tried again
	}
	c.refiner.Improve(&m.policy, m.plan, ahead, iterations)
	c.refining += (time.Since(began) - c.refining) / 4
	return nil
}

// sample runs the planner, for at most that long if the context has a deadline.
func (c *controller) sample(ctx context.Context, limit time.Duration, m *memory, x []float64, step int, key rng.Key) error {
	if _, timed := ctx.Deadline(); timed {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	plan := c.load(m)
	c.planner.Seed = uint64(key)
	if err := c.planner.Improve(ctx, x, step); err != nil {
		return err
	}
	copy(m.plan, plan)
	return nil
}

// timeLeft returns the time until the context's deadline, or the longest there is.
func timeLeft(ctx context.Context) time.Duration {
	if deadline, timed := ctx.Deadline(); timed {
		return time.Until(deadline)
	}
	return math.MaxInt64
}
