package synthesis

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

// nominal returns the action at which a plan rests: the task's own, or else the trim
// action, which holds the start without acceleration, as hovering does. Where that
// removes less than half of the acceleration, it is the action nearest to zero.
func (c *controller) nominal() []float64 {
	spec, n, m := c.spec, len(c.spec.Start), len(c.spec.Low)
	clip := func(u []float64) []float64 {
		for i := range u {
			u[i] = min(max(u[i], spec.Low[i]), spec.High[i])
		}
		return u
	}
	zero := clip(make([]float64, m))
	if c.task.Nominal != nil {
		return clip(slices.Clone(c.task.Nominal))
	} else if c.settings.Planner.Alpha > 0 {
		return zero
	}
	step := sim.Single(c.task.System)
	acceleration := func(dst, u []float64) { // the second difference of the state
		first := make([]float64, n)
		step(first, spec.Start, u)
		step(dst, first, u)
		floats.AddScaled(dst, -2, first)
		floats.Add(dst, spec.Start)
	}
	u, residual, jacobian := slices.Clone(zero), make([]float64, n), mat.NewDense(n, m, nil)
	acceleration(residual, u)
	before := floats.Norm(residual, 2)
	if !(before > 1e-9) {
		return zero
	}
	for i := range u { // away from the bounds, where a thrust of u² has no slope
		if middle := (spec.Low[i] + spec.High[i]) / 2; middle-middle == 0 {
			u[i] = middle
		}
	}
	for range 10 { // Gauss-Newton, with the shortest steps
		acceleration(residual, u)
		fd.Jacobian(jacobian, acceleration, u, &fd.JacobianSettings{Formula: fd.Central, Step: 1e-4})
		var svd mat.SVD
		var change mat.VecDense
		if sum := mat.Sum(jacobian); sum-sum != 0 || !svd.Factorize(jacobian, mat.SVDThin) || mat.Norm(jacobian, 2) < 1e-10 {
			return zero
		}
		svd.SolveVecTo(&change, mat.NewVecDense(n, residual), svd.Rank(1e-6))
		floats.Sub(u, change.RawVector().Data)
		clip(u)
	}
	acceleration(residual, u)
	if floats.Norm(residual, 2) < before/2 {
		return u
	}
	return zero
}

// usualHorizon serves where none is given and there are no trials to find one.
const usualHorizon = 30

// chooseHorizon makes the planner with the horizon of the settings or, if that is 0, one
// that suits the task. It controls the model from a start with up to four, of which the first
// spans at least 0.4 s and each other is twice the one before. It takes the shortest whose cost
// is within 2 % of the least, or the next if that is nearly as good and half would be far worse.
func (c *controller) chooseHorizon(start []float64) error {
	if given := c.settings.Planner.Horizon; given > 0 || !c.refines() {
		return c.setHorizon(cmp.Or(given, usualHorizon))
	}
	shortest := int(min(max(usualHorizon, math.Round(0.4/c.spec.Dt)), 4*usualHorizon))
	c.scales() // for the trials to share
	costs, prompt := slices.Repeat([]float64{math.Inf(1)}, 4), make([]bool, 4)
	try := func(i int) { costs[i], prompt[i] = c.trial(start, shortest<<i, 12*shortest) }
	within := func(share, cost, other float64) bool { return cost <= other+share*math.Abs(other) }
	parallel.For(2, try)
	for i := 2; i < len(costs); i++ {
		if prompt[i-1] && within(0.02, costs[i-2], costs[i-1]) && within(0.02, costs[i-1], costs[i-2]) {
			break // there is nothing further ahead to see
		}
		try(i)
	}
	least := slices.Min(costs)
	best := max(0, slices.IndexFunc(costs, func(cost float64) bool { return within(0.02, cost, least) }))
	if best > 0 && best+1 < len(costs) && !within(0.5, costs[best-1], least) && within(0.1, costs[best+1], least) {
		best++
	}
	return c.stretch(shortest << best)
}

// stretch sets a horizon that was not given. The noise stays correlated over the same share
// of it, since only a slow change of action tries anything new in a long plan.
func (c *controller) stretch(horizon int) error {
	p := &c.settings.Planner
	p.Correlation = math.Pow(p.Correlation, usualHorizon/float64(horizon))
	return c.setHorizon(horizon)
}

// trial returns the cost of controlling the model with a horizon, or +Inf if that fails. It
// stops once the cost has died away and no clock can renew it, which is prompt within two horizons.
// To be quick, it plans only 10 times in a horizon, with fewer samples and no filter.
func (c *controller) trial(start []float64, horizon, steps int) (total float64, prompt bool) {
	quick := *c
	quick.bind()
	s, p := &quick.settings, &quick.settings.Planner
	s.Agents, p.Delay, p.Samples, p.Block, p.Threads = 1, 0, 32, 32, 1
	if quick.stretch(horizon) != nil {
		return math.Inf(1), false
	}
	m, x, u := quick.newMemory(), slices.Clone(start), make([]float64, len(c.spec.Low))
	quiet := 0 // steps in a row at whose cost a whole trial would add under 1 %
	for step := range steps {
		if step%(horizon/10) == 0 && quick.replan(context.Background(), &m, x, step, rng.Seed(s.Seed).For("trial")) != nil {
			return math.Inf(1), false
		}
		quick.take(u, &m)
		quick.step(x, x, u)
		cost := quick.cost(x, u) + quick.field(x, u) + quick.violation(x, u)
		total, quiet = total+cost, quiet+1
		if !(math.Abs(cost)*float64(steps) < 0.01*total) {
			quiet = 0
		}
		if quick.done(x, u) != 0 {
			if c.task.Viable != nil && c.task.Viable.Single(c.spec)(x, u) <= 0 {
				return math.Inf(1), false
			}
			break
		}
		if quiet >= steps/24 && !slices.Contains(c.spec.States, sim.Clock) {
			prompt = step-quiet < 2*horizon
			break
		}
	}
	total += quick.final(x, u)
	if math.IsNaN(total) {
		return math.Inf(1), false
	}
	return total, prompt
}
