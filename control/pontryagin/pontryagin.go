// Package pontryagin finds a locally optimal trajectory of a deterministic system,
// with its co-states. It minimises φ(x(T)) + ∫ l dt, by the trapezoid rule with
// each action held for a step, until Pontryagin's conditions hold in discrete time:
//
//	H = l dt + p[t+1]' f(x, u)
//	x[t+1] = f(x, u),   p[t] = ∂H/∂x,   p[T] = ∇φ
//	∂H/∂u = 0, or it presses the action against its bound
//
// The method is differential dynamic programming with bounded actions. Derivatives
// are central differences, so the system and the costs must be smooth, and defined
// just outside the bounds.
package pontryagin

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// A Problem is an optimal control problem. Its functions are called from several
// threads at once.
type Problem struct {
	System sim.System
	// Cost is l, per second, at a time counted from the start. Final is φ. Either
	// may be nil.
	Cost  func(x, u []float64, time float64) float64
	Final func(x []float64) float64
	// Steps is the horizon, in steps of the system.
	Steps int
	// Start is the first state; nil means the system's usual one.
	Start []float64
	// Guess, if not nil, has an action per step to start from in place of zero. A
	// start that is already stationary, as hanging at rest is, needs one.
	Guess [][]float64
}

// Settings say when to stop.
type Settings struct {
	MaxIterations int     `yaml:"max_iterations" help:"most iterations" min:"1"`
	Tolerance     float64 `yaml:"tolerance"  help:"residual that counts as converged" above:"0"`
}

// Defaults returns settings near the accuracy of the differences.
func Defaults() Settings { return Settings{MaxIterations: 1000, Tolerance: 1e-7} }

// A Solution has an action and a gain for each step, and a state and a co-state for
// each step and the end.
type Solution struct {
	States, Actions [][]float64
	// Costates are the gradient of the cost-to-go.
	Costates [][]float64
	// Gains give the optimal change of action for a small change of state.
	Gains []*mat.Dense
	Cost  float64
	// Residual is the largest |∂H/∂u| that no bound excuses, summed as if it lasted
	// the whole horizon, as a share of 1 + |Cost|.
	Residual   float64
	Iterations int
	Converged  bool
}

// maxNumbers limits the differences that are kept to 4 GB.
const maxNumbers = 5e8

// Optimize improves the guess until it converges, the iterations run out or no step
// lowers the cost. Only the first sets Converged, and none is an error.
func Optimize(ctx context.Context, p Problem, s Settings) (Solution, error) {
	if err := settings.Check(s); err != nil {
		return Solution{}, err
	}
	o, err := newOptimizer(p)
	if err != nil {
		return Solution{}, err
	}
	const least, most = 1e-9, 1e12 // of the damping
	damping := 0.0
	for o.expand(); damping < most; {
		if err := ctx.Err(); err != nil {
			return o.Solution, err
		}
		if !o.backward(damping, true) && !o.backward(damping, false) {
			damping = max(least, 10*damping)
			continue
		}
		if o.Converged = o.Residual <= s.Tolerance; o.Converged || o.Iterations == s.MaxIterations {
			break
		}
		o.Iterations++
		if !o.forward() {
			damping = max(least, 100*damping)
			continue
		}
		if damping /= 10; damping < least {
			damping = 0
		}
		o.expand()
	}
	return o.Solution, nil
}

// An optimizer holds the best trajectory so far and the local model around it.
type optimizer struct {
	Problem
	Solution
	spec     sim.Spec
	step     func(next, x, u []float64)
	team     *parallel.Team
	probes   []*probe    // one per worker
	stencils []stencil   // one per step, and one for the end
	changes  [][]float64 // of the actions, from the last backward pass
}

func newOptimizer(p Problem) (*optimizer, error) {
	if p.System == nil || p.Steps < 1 {
		return nil, errors.New("a problem needs a system and at least one step")
	}
	o := &optimizer{Problem: p, spec: p.System.Spec(), step: sim.Single(p.System), team: parallel.NewTeam(0)}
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
	o.Costates, o.changes = sim.NewBatch(p.Steps+1, n), sim.NewBatch(p.Steps, m)
	for range p.Steps {
		o.Gains = append(o.Gains, mat.NewDense(m, n, nil))
	}
	for range p.Steps + 1 {
		o.stencils = append(o.stencils, newStencil(n, m))
	}
	for range o.team.Size() {
		o.probes = append(o.probes, newProbe(p.System, n, m))
	}
	o.States, o.Actions, o.Solution.Cost = o.rollOut(func(u, _ []float64, t int) {
		if p.Guess != nil {
			copy(u, p.Guess[t])
		}
	})
	if o.Residual = math.Inf(1); o.Solution.Cost-o.Solution.Cost != 0 {
		return nil, fmt.Errorf("the first guess costs %g; it must be finite", o.Solution.Cost)
	}
	return o, nil
}

// stage is the cost of step t, or at t = Steps the final cost.
func (o *optimizer) stage(next, x, u []float64, t int) float64 {
	switch l, dt := o.Problem.Cost, o.spec.Dt; {
	case t < o.Steps && l != nil:
		return dt / 2 * (l(x, u, float64(t)*dt) + l(next, u, float64(t+1)*dt))
	case t == o.Steps && o.Final != nil:
		return o.Final(x)
	}
	return 0
}

// rollOut follows a policy, clipped to the bounds, from the start.
func (o *optimizer) rollOut(policy func(u, x []float64, t int)) (x, u [][]float64, cost float64) {
	x, u = sim.NewBatch(o.Steps+1, len(o.Start)), sim.NewBatch(o.Steps, len(o.spec.Actions))
	copy(x[0], o.Start)
	for t := range u {
		policy(u[t], x[t], t)
		for i := range u[t] {
			u[t][i] = min(max(u[t][i], o.spec.Low[i]), o.spec.High[i])
		}
		o.step(x[t+1], x[t], u[t])
		cost += o.stage(x[t+1], x[t], u[t], t)
	}
	return x, u, cost + o.stage(nil, x[o.Steps], nil, o.Steps)
}

// forward takes the longest share of the changes that lowers the cost.
func (o *optimizer) forward() bool {
	for share := 1.0; share > 1e-3; share /= 2 {
		x, u, cost := o.rollOut(func(u, x []float64, t int) {
			for i := range u {
				u[i] = o.Actions[t][i] + share*o.changes[t][i]
				for j, gain := range o.Gains[t].RawRowView(i) {
					u[i] += gain * (x[j] - o.States[t][j])
				}
			}
		})
		// The last full steps gain less than the rounding of the cost.
		if best := o.Solution.Cost; cost-cost == 0 && (cost < best || share == 1 && cost <= best+1e-14*math.Abs(best)) {
			o.States, o.Actions, o.Solution.Cost = x, u, cost
			return true
		}
	}
	return false
}
