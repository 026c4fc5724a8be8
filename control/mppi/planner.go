// Package mppi is model predictive path-integral control, with the optional
// path-entropy term that makes it maximum diffusion control.
//
// Each pass draws action sequences around a stored plan, rolls them out through
// a Model, and replaces the plan by their weighted mean:
//
//	score  = cost - alpha ½ log det(W C W + ridge I)
//	weight ∝ exp(-score / lambda)
//
// C is the covariance of the chosen coordinates over the states of one rollout,
// the present one included. The planner uses all cores, allocates nothing once
// it runs, and gives the same bytes with any number of threads.
package mppi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

// ErrNoFiniteRollout means that a pass had no rollout to learn from.
var ErrNoFiniteRollout = errors.New("no rollout has a finite cost")

// A Planner holds a plan and improves it. It serves one goroutine at a time. A
// panic in its model is raised again in that goroutine.
type Planner struct {
	// Tuning may be changed between plans.
	Tuning

	settings Settings
	axes     []axis
	plan     []float64 // [step][action]
	spare    []float64 // as long as plan
	sorted   []float64 // EliteSD's costs
	ones     []float64 // the default entropy weights

	team         *parallel.Team
	workers      []*worker
	blocks       []*block
	roll, reduce func(worker, block int)

	// The pass under way, then the last one. The slices have a number per sample.
	ctx                          context.Context
	state                        []float64
	now, pass                    int
	lambda, ess                  float64
	late                         bool
	cost, entropy, score, weight []float64
}

// An axis holds the limits of one action.
type axis struct {
	low, high      float64 // of an action
	floor, ceiling float64 // of the stored plan
	halfRange      float64
	rest           float64 // the nominal action
}

func newAxis(low, high, windup float64) axis {
	halfRange := (high - low) / 2
	if math.IsInf(halfRange, 0) {
		halfRange = 1
	}
	beyond := max(0, windup-1) * halfRange
	return axis{low, high, low - beyond, high + beyond, halfRange, min(max(0, low), high)}
}

func (a axis) clip(u float64) float64 { return min(max(u, a.low), a.high) }

// New returns a planner for a model whose state has that many coordinates and
// whose actions lie between low and high, which may be infinite.
func New(model Model, states int, low, high []float64, s Settings) (*Planner, error) {
	if err := s.check(states, low, high); err != nil {
		return nil, err
	}
	p := &Planner{Tuning: s.Tuning, settings: s, state: make([]float64, states)}
	p.Noise, p.Weights = slices.Clone(s.Noise), slices.Clone(s.Weights)
	p.ones = slices.Repeat([]float64{1}, len(s.Coordinates))
	for a := range low {
		p.axes = append(p.axes, newAxis(low[a], high[a], s.Windup))
		if s.Nominal != nil {
			p.axes[a].rest = p.axes[a].clip(s.Nominal[a])
		}
	}
	p.plan = make([]float64, (s.Delay+s.Horizon)*len(low))
	p.spare = make([]float64, len(p.plan))
	p.allocate(model)
	p.roll, p.reduce = p.rollBlock, p.reduceBlock
	p.Reset()
	return p, nil
}

// Plan returns the stored plan itself, indexed [step*actions + action]. It is
// all the planner remembers: save it to resume, or write it to suggest a start.
// With a Delay, that many steps of actions in flight come first, oldest first.
func (p *Planner) Plan() []float64 { return p.plan }

// Reset sets the plan to the nominal action, within its bounds.
func (p *Planner) Reset() {
	for i := range p.plan {
		p.plan[i] = p.axes[i%len(p.axes)].rest
	}
}

// Act is one step of control: Improve, Action and Shift. After an error it has
// neither written the action nor shifted the plan.
func (p *Planner) Act(ctx context.Context, action, state []float64, step int) error {
	if err := p.Improve(ctx, state, step); err != nil {
		return err
	}
	p.Action(action, 0)
	p.Shift()
	return nil
}

// Improve runs the passes of one plan from a state. The step number selects the
// noise and reaches the model as Block.Now, so each plan needs its own; any
// random key will do in its place.
//
// At the context's deadline Improve makes do with the rollouts it has, which are
// at least one block, and sets Stats.Late. A cancelled context is an error.
func (p *Planner) Improve(ctx context.Context, state []float64, step int) error {
	if len(state) != len(p.state) {
		panic(fmt.Sprintf("mppi: a state of %d coordinates for a planner of %d", len(state), len(p.state)))
	}
	if err := p.check(len(p.axes), len(p.ones)); err != nil {
		return err
	}
	copy(p.state, state)
	p.ctx, p.now, p.late = ctx, step, false
	for pass := range p.Passes {
		if pass > 0 && p.outOfTime() {
			p.late = true
			break
		}
		p.pass, p.lambda = pass, p.Lambda
		p.team.For(len(p.blocks), p.roll)
		if err := ctx.Err(); errors.Is(err, context.Canceled) {
			return err
		}
		if p.Lambda == 0 { // the weights had to wait for every score
			p.lambda = max(temperature(p.score, p.ESS, p.weight), p.MinLambda)
			p.team.For(len(p.blocks), p.reduce)
		}
		if err := p.update(); err != nil {
			return err
		}
	}
	if p.settings.Smooth {
		p.smooth()
	}
	return nil
}

// outOfTime reads the clock itself: while every thread is busy, the timer that
// would end the context may not run.
func (p *Planner) outOfTime() bool {
	deadline, ok := p.ctx.Deadline()
	return ok && time.Until(deadline) <= 0 || p.ctx.Err() != nil
}

// key names the random stream of a block in the pass under way.
func (p *Planner) key(block int) rng.Key {
	return rng.Seed(p.Seed).At(p.now).At(p.pass).At(block)
}

// update replaces the plan by the weighted mean of the samples. Each block has
// weighed its own against its own best, so one factor brings it into line.
func (p *Planner) update() error {
	best := math.Inf(1)
	for _, b := range p.blocks {
		best = min(best, b.best)
		p.late = p.late || b.skipped
	}
	if math.IsInf(best, 1) {
		p.ess = 0
		return ErrNoFiniteRollout
	}
	var total, squares float64
	sum := p.spare
	clear(sum)
	for _, b := range p.blocks {
		if factor := math.Exp((best - b.best) / p.lambda); factor > 0 {
			total += factor * b.total
			squares += factor * factor * b.squares
			vec.AddScaled(sum, sum, factor, b.sum)
		}
	}
	p.ess = total * total / squares
	for a, axis := range p.axes {
		if p.sigma(a) == 0 {
			continue // it keeps its planned values exactly
		}
		for i := p.inFlight() + a; i < len(sum); i += len(p.axes) {
			p.plan[i] = min(max(sum[i]/total, axis.floor), axis.ceiling)
		}
	}
	return nil
}

// sigma is the standard deviation of the noise e on an action, in its units.
func (p *Planner) sigma(action int) float64 {
	return p.Noise[min(action, len(p.Noise)-1)] * p.axes[action].halfRange
}

// inFlight is the number of entries at the head of the plan that are already sent.
func (p *Planner) inFlight() int { return p.settings.Delay * len(p.axes) }

// smooth fits a parabola to every five steps, repeating the steps at each end.
func (p *Planner) smooth() {
	n := len(p.axes)
	plan, rough := p.plan[p.inFlight():], p.spare
	copy(rough, plan)
	for i := range plan {
		sum := 0.0
		for k, weight := range [...]float64{-3, 12, 17, 12, -3} {
			t := min(max(i/n+k-2, 0), p.settings.Horizon-1)
			sum += weight * (rough[t*n+i%n] - rough[i])
		}
		plan[i] = min(max(rough[i]+sum/35, p.axes[i%n].floor), p.axes[i%n].ceiling)
	}
}

// Action writes the action to send that many steps from now, within its bounds.
// Past the horizon it is the last one planned.
func (p *Planner) Action(dst []float64, ahead int) {
	planned := p.plan[p.inFlight()+min(ahead, p.settings.Horizon-1)*len(p.axes):]
	for a, axis := range p.axes {
		dst[a] = axis.clip(planned[a])
	}
}

// Shift takes the first action as sent and moves the plan one step on.
func (p *Planner) Shift() {
	n := len(p.axes)
	p.Action(p.plan[p.inFlight():], 0)
	copy(p.plan, p.plan[n:])
	for a, axis := range p.axes {
		switch last := len(p.plan) - n + a; p.settings.Tail {
		case "zero":
			p.plan[last] = axis.rest
		case "mean":
			sum := 0.0
			for i := p.inFlight() + a; i <= last; i += n {
				sum += p.plan[i]
			}
			p.plan[last] = sum / float64(p.settings.Horizon)
		}
		if p.settings.Forget > 0 {
			for i := p.inFlight() + a; i < len(p.plan); i += n {
				p.plan[i] += p.settings.Forget * (axis.rest - p.plan[i])
			}
		}
	}
}
