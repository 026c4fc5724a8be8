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
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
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

	task  *task.Task      // from FromTask
	extra task.Transition // from NewRefiner
}

// Settings say when to stop.
type Settings struct {
	MaxIterations int     `yaml:"max_iterations" help:"most iterations" min:"1"`
	Tolerance     float64 `yaml:"tolerance"  help:"residual that counts as converged" above:"0"`
}

// Defaults returns settings near the accuracy of the differences.
func Defaults() Settings { return Settings{MaxIterations: 1000, Tolerance: 1e-7} }

// A Solution has an action and a gain for each step, and a state and a co-state for
// each step and the end, which comes early if a task is done.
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

// ErrNotConverged means that the iterations ran out, or that no step lowered the cost,
// before the residual met the tolerance.
var ErrNotConverged = errors.New("the trajectory did not converge")

// Optimize improves the guess until it converges. With ErrNotConverged, it still
// returns the best trajectory that it found.
func Optimize(ctx context.Context, p Problem, s Settings) (Solution, error) {
	if err := limits.Check(s); err != nil {
		return Solution{}, err
	}
	o, err := newOptimizer(p, 0)
	if err != nil {
		return Solution{}, err
	}
	o.rollOut(&o.best, func(u, _ []float64, t int) {
		if p.Guess != nil {
			copy(u, p.Guess[t])
		}
	})
	if o.best.cost-o.best.cost != 0 {
		return Solution{}, fmt.Errorf("the first guess costs %g; it must be finite", o.best.cost)
	}
	iterations, converged := 0, false
	o.expand()
	for o.damping < mostDamping && ctx.Err() == nil && o.solve() {
		converged = o.residual <= s.Tolerance
		if converged || iterations == s.MaxIterations {
			break
		}
		iterations++
		if o.forward() {
			o.expand()
		}
	}
	steps := o.best.steps
	solution := Solution{
		States: o.best.x[:steps+1], Actions: o.best.u[:steps], Costates: o.costates[:steps+1],
		Cost: o.best.cost, Residual: o.residual, Iterations: iterations, Converged: converged,
	}
	for _, gain := range o.gains[:steps] {
		solution.Gains = append(solution.Gains, mat.NewDense(len(o.spec.Low), len(o.Start), gain))
	}
	if !converged {
		return solution, cmp.Or(ctx.Err(), fmt.Errorf("%w: the residual is %.2g after %d iterations", ErrNotConverged, o.residual, iterations))
	}
	return solution, p.checkSafe(solution.States)
}

func (p Problem) checkSafe(states [][]float64) error {
	if p.task == nil {
		return nil
	}
	margin := p.task.Safe.Single(p.System.Spec())
	if t := slices.IndexFunc(states, func(x []float64) bool { return margin(x, nil) < 0 }); t >= 0 {
		return fmt.Errorf("the optimal trajectory is unsafe after %d steps; Pontryagin's method needs a cost that keeps it in the safe set", t)
	}
	return nil
}
