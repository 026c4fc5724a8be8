package synthesis

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/caliber/caliber/internal/rng"
)

// replan improves an agent's plan, and stops in time for the context's deadline.
func (c *controller) replan(ctx context.Context, m *memory, x []float64, step int, key rng.Key) error {
	copy(c.habits, m.habits)
	if !m.begun && c.refiner != nil {
		c.search(ctx, m, x, step, key.For("first"))
	}
	m.begun = true
	if m.untried == 0 {
		return c.improve(ctx, m, x, step, key)
	}
	challenger := c.starts(m, key.At(step))[startCount-m.untried]
	if err := c.improve(ctx, m, x, step, key); err != nil || !c.hasTime(ctx) {
		return err
	}
	c.grow(&challenger, x)
	c.refiner.Improve(&challenger.policy, challenger.plan, c.lookAhead(c.plannedStep, m, x), 4)
	if challenger.cost() < m.cost() {
		m.plan, m.policy = challenger.plan, challenger.policy
	}
	m.untried--
	return nil
}

// reconsider has each start challenge a plan that events may have overtaken. They take a step
// each, since a machine cannot wait for a whole search.
func (c *controller) reconsider(m *memory) {
	if c.refiner != nil {
		m.untried = startCount
	}
}

// search takes the best of several local searches, since rest is often a local optimum, as it is
// for a car that must move sideways. All get a few rounds, and the two that lead get more.
func (c *controller) search(ctx context.Context, m *memory, x []float64, step int, key rng.Key) {
	const progress = 1e-3 // of the cost, below which a search has settled
	trials := c.starts(m, key)
	polish := func(trial *memory, rounds int) {
		for cost := math.Inf(1); rounds > 0 && c.hasTime(ctx); rounds-- {
			key = key.At(0)
			if c.improve(ctx, trial, x, step, key) != nil || cost-trial.cost() < progress*math.Abs(cost) {
				return
			}
			cost = trial.cost()
		}
	}
	for i := range trials {
		if c.hasTime(ctx) {
			c.grow(&trials[i], x)
		}
		polish(&trials[i].memory, 3)
	}
	byCost := func(a, b start) int { return cmp.Compare(a.cost(), b.cost()) }
	slices.SortStableFunc(trials, byCost)
	for i := range trials[:2] {
		polish(&trials[i].memory, 5)
	}
	if best := slices.MinFunc(trials[:2], byCost); !math.IsInf(best.cost(), 1) {
		*m = best.memory
	}
}

// hasTime reports whether a search can take another round.
func (c *controller) hasTime(ctx context.Context) bool { return timeLeft(ctx) > 8*c.refining }

// cost is that of the refined plan, or +Inf if there is none.
func (m *memory) cost() float64 {
	if m.policy.Steps() == 0 || math.IsNaN(m.policy.Cost()) {
		return math.Inf(1)
	}
	return m.policy.Cost()
}

// A start is where a search begins. Its plan may first be grown; see Refiner.Grow.
type start struct {
	memory
	grown bool
}

func (c *controller) grow(s *start, x []float64) {
	if s.grown {
		c.refiner.Grow(&s.policy, s.plan, c.lookAhead(c.plannedStep, &s.memory, x))
	}
}

const startCount = 7

// starts returns the agent's plan without its feedback; plans that are grown from it, and from a
// short push toward either of two opposite corners of the bounds; and random actions that are
// each held for a quarter of the horizon.
func (c *controller) starts(m *memory, key rng.Key) []start {
	n := len(c.spec.Low)
	// changed sets the plan's first steps to shares of the way between the bounds.
	changed := func(steps int, share func(step, action int) float64) memory {
		plan := slices.Clone(m.plan)
		for i := range plan[:steps*n] {
			if low, high := c.spec.Low[i%n], c.spec.High[i%n]; !math.IsInf(high-low, 0) {
				plan[i] = low + share(i/n, i%n)*(high-low)
			}
		}
		return memory{inFlight: m.inFlight, plan: plan, habits: m.habits}
	}
	horizon := len(m.plan) / n
	corner := func(_, action int) float64 { return math.Round(key.For("corner").At(action).Uniform()) }
	opposite := func(_, action int) float64 { return 1 - corner(0, action) }
	push := (horizon + 5) / 6
	starts := []start{{changed(0, nil), false}, {changed(0, nil), true}, {changed(push, corner), true}, {changed(push, opposite), true}}
	for i := range startCount - len(starts) {
		random := func(step, action int) float64 { return key.At(1 + i).At(4 * step / horizon).At(action).Uniform() }
		starts = append(starts, start{changed(horizon, random), false})
	}
	return starts
}

// improve is one round: the plan's feedback, then sampling, and then derivatives. Short of time,
// it first gives up samples, and then all but the feedback, though never twice in a row.
func (c *controller) improve(ctx context.Context, m *memory, x []float64, step int, key rng.Key) error {
	if c.refiner == nil {
		return c.sample(ctx, timeLeft(ctx)/2, m, x, step, key)
	}
	ahead := c.lookAhead(c.plannedStep, m, x)
	c.refiner.Follow(&m.policy, m.plan, ahead)
	spare := timeLeft(ctx) - 2*c.refining
	c.hurried = spare < 0 && !c.hurried && m.policy.Steps() > 0
	if c.hurried {
		return nil
	}
	if err := c.sample(ctx, spare/2, m, x, step, key); err != nil {
		return err
	}
	began := time.Now()
	c.refiner.Improve(&m.policy, m.plan, ahead, c.settings.Refine)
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
