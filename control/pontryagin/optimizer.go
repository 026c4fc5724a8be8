package pontryagin

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/sim"
)

const (
	maxNumbers                = 5e8 // limits the differences that are kept to 4 GB
	leastDamping, mostDamping = 1e-9, 1e12
)

// A trajectory has room for the whole horizon, of which it may use fewer steps.
type trajectory struct {
	x, u  [][]float64
	steps int
	cost  float64
}

// A solution is the best trajectory so far, with the gains of the last backward pass.
type solution struct {
	best    trajectory
	gains   [][]float64 // [step][action*states + state]
	damping float64
}

func newTrajectory(steps, states, actions int) trajectory {
	return trajectory{x: sim.NewBatch(steps+1, states), u: sim.NewBatch(steps, actions)}
}

func newSolution(steps, states, actions int) solution {
	return solution{best: newTrajectory(steps, states, actions), gains: sim.NewBatch(steps, actions*states)}
}

// An optimizer holds a solution and the local model around it.
type optimizer struct {
	Problem
	solution
	spec      sim.Spec
	trial     trajectory
	low, high [][]float64 // of each step's action

	// The last backward pass.
	costates, changes [][]float64 // the changes are of the actions
	residual          float64
	expected          float64 // fall of the cost
	quadratic         quadratic

	deltas       []float64 // the least length of a difference, in each state and action
	dampingUnits []float64 // cost over the square of each action
	negligible   float64   // an expected fall of the cost that is not worth a rollout

	stencils []stencil // one per step, and one for the end
	team     *parallel.Team
	probes   []*probe // one per worker

	// For one sample.
	step       sim.Step
	cost       stageCost
	done       func(x, u []float64) float64
	next, x, u sim.Batch
	deviation  []float64
}

func newOptimizer(p Problem, threads int) (*optimizer, error) {
	if p.System == nil || p.Steps < 1 {
		return nil, errors.New("a problem needs a system and at least one step")
	}
	o := &optimizer{Problem: p, spec: p.System.Spec(), step: p.System.Stepper(1), cost: p.stageCost(1), team: parallel.NewTeam(threads), residual: math.Inf(1)}
	n, m := len(o.spec.States), len(o.spec.Actions)
	if o.Start == nil {
		o.Start = o.spec.Start
	}
	if len(o.Start) != n {
		return nil, fmt.Errorf("the start has %d numbers for %d states", len(o.Start), n)
	}
	if p.Guess != nil && (len(p.Guess) != p.Steps || slices.ContainsFunc(p.Guess, func(u []float64) bool { return len(u) != m })) {
		return nil, fmt.Errorf("the guess must have %d steps of %d actions", p.Steps, m)
	}
	if numbers := float64(p.Steps) * float64(n+1) * float64(stencilSize(n+m)); numbers > maxNumbers {
		return nil, fmt.Errorf("%d steps of this system hold %.2g numbers; the limit is %.0g", p.Steps, numbers, maxNumbers)
	}
	if p.task != nil && p.task.Done != nil {
		o.done = p.task.Done.Single(o.spec)
	}
	o.low, o.high = slices.Repeat([][]float64{o.spec.Low}, p.Steps), slices.Repeat([][]float64{o.spec.High}, p.Steps)
	o.deviation, o.quadratic = make([]float64, n), newQuadratic(n, m)
	o.deltas, o.dampingUnits = slices.Repeat([]float64{1e-4}, n+m), slices.Repeat([]float64{1}, m)
	o.next, o.x, o.u = sim.NewBatch(n, 1), sim.NewBatch(n, 1), sim.NewBatch(m, 1)
	o.solution, o.trial = newSolution(p.Steps, n, m), newTrajectory(p.Steps, n, m)
	o.costates, o.changes = sim.NewBatch(p.Steps+1, n), sim.NewBatch(p.Steps, m)
	for range p.Steps + 1 {
		o.stencils = append(o.stencils, newStencil(n, m))
	}
	for range o.team.Size() {
		o.probes = append(o.probes, newProbe(p, n, m))
	}
	return o, nil
}

// rollOut sets a trajectory to what a policy, clipped to the bounds, does from the start.
func (o *optimizer) rollOut(to *trajectory, policy func(u, x []float64, t int)) {
	var cost [1]float64
	to.steps, to.cost = 0, 0
	copy(to.x[0], o.Start)
	o.x.Set(0, o.Start)
	for t, u := range to.u[:o.Steps] {
		policy(u, to.x[t], t)
		for i := range u {
			u[i] = min(max(u[i], o.low[t][i]), o.high[t][i])
		}
		o.u.Set(0, u)
		o.step(o.next, o.x, o.u)
		o.cost(cost[:], o.next, o.x, o.u, t)
		o.x, o.next = o.next, o.x
		o.x.Get(to.x[t+1], 0)
		to.steps, to.cost = t+1, to.cost+cost[0]
		if o.done != nil && o.done(to.x[t+1], u) != 0 {
			break
		}
	}
	o.cost(cost[:], nil, o.x, o.u, final)
	to.cost += cost[0]
}

// follow sets the trial to the best trajectory's feedback policy, with a share of the changes.
func (o *optimizer) follow(share float64) {
	o.rollOut(&o.trial, func(u, x []float64, t int) {
		t = min(t, o.best.steps-1)
		for j, planned := range o.best.x[t] {
			o.deviation[j] = x[j] - planned
		}
		for i := range u {
			u[i] = o.best.u[t][i]
			if share > 0 {
				u[i] += share * o.changes[t][i]
			}
			for j, gain := range o.gains[t][i*len(x):][:len(x)] {
				u[i] += gain * o.deviation[j]
			}
		}
	})
}

// solve runs the backward pass with the least damping that gives it a minimum, and
// reports whether there is one.
func (o *optimizer) solve() bool {
	for o.damping < mostDamping {
		if o.backward(true) || o.backward(false) {
			return true
		}
		o.damping = max(leastDamping, 10*o.damping)
	}
	return false
}

// forward takes the longest share of the changes that lowers the cost, reports whether
// there is one, and adapts the damping.
func (o *optimizer) forward() bool {
	for share := 1.0; share > 1e-3; share /= 2 {
		o.follow(share)
		// The last full steps gain less than the rounding of the cost.
		if cost, best := o.trial.cost, o.best.cost; cost-cost == 0 && (cost < best || share == 1 && cost <= best+1e-14*math.Abs(best)) {
			o.best, o.trial = o.trial, o.best
			o.damping /= 10
			if o.damping < leastDamping {
				o.damping = 0
			}
			return true
		}
	}
	o.damping = max(leastDamping, 100*o.damping)
	return false
}
