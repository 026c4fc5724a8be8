package pontryagin_test

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/control/pontryagin"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/robot"
)

func optimize(t *testing.T, p pontryagin.Problem) pontryagin.Solution {
	t.Helper()
	s, err := pontryagin.Optimize(t.Context(), p, pontryagin.Defaults())
	if err != nil || !s.Converged {
		t.Fatalf("cost %v and residual %v after %d iterations; %v", s.Cost, s.Residual, s.Iterations, err)
	}
	t.Logf("cost %v after %d iterations", s.Cost, s.Iterations)
	return s
}

// The expected values solve the continuous Riccati equation.
func TestLinearQuadratic(t *testing.T) {
	s := optimize(t, pontryagin.Problem{
		System: robot.DoubleIntegrator{MaxAcceleration: math.Inf(1), Dt: 0.002}, Steps: 1000, Start: []float64{1, 0, 0, 0},
		Cost: func(x, u []float64, _ float64) float64 { return (floats.Dot(x, x) + 0.5*floats.Dot(u, u)) / 2 },
	})
	first := 1.5*s.Actions[0][0] - 0.5*s.Actions[1][0] // an action stands for the middle of its step
	got := []float64{s.Costates[0][0], s.Costates[0][2], first, s.Cost, s.States[1000][0], s.States[1000][2]}
	if want := []float64{1.429412390, 0.6207746117, -1.241549223, 0.7147061952, 0.4091223774, -0.2487903602}; !floats.EqualApprox(got, want, 1e-5) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Minimising -x(T) + ∫ u² with |u| <= 1/2 gives p = -(1, T - t), u = min((T - t)/2, 1/2).
func TestBoundedActions(t *testing.T) {
	s := optimize(t, pontryagin.Problem{
		System: robot.DoubleIntegrator{MaxAcceleration: 0.5, Dt: 0.1}, Steps: 20,
		Cost:  func(_, u []float64, _ float64) float64 { return floats.Dot(u, u) },
		Final: func(x []float64) float64 { return -x[0] },
	})
	for k, u := range s.Actions {
		left := 2 - 0.1*float64(k)
		if got, want := append(slices.Clone(u), s.Costates[k]...), []float64{min((left-0.05)/2, 0.5), 0, -1, 0, -left, 0}; !floats.EqualApprox(got, want, 1e-6) {
			t.Errorf("step %d: action and co-state are %v, want %v", k, got, want)
		}
	}
}

// The conditions are checked with gonum's differences, apart from the optimiser's.
func TestNonlinearSolutionsMeetTheConditions(t *testing.T) {
	for name, p := range map[string]pontryagin.Problem{
		"acrobot": {
			System: robot.DefaultAcrobot(), Steps: 100, Guess: slices.Repeat([][]float64{{1}}, 100),
			Cost: func(x, u []float64, _ float64) float64 { return 0.01*u[0]*u[0] + 0.01*(x[2]*x[2]+x[3]*x[3]) },
			Final: func(x []float64) float64 {
				return 100 * math.Pow(floats.Distance(x, []float64{math.Pi / 2, 0, 0, 0}, 2), 2)
			},
		},
		"unicycle": {
			System: robot.DefaultUnicycle(), Steps: 50,
			Cost: func(x, u []float64, time float64) float64 {
				return (x[0]-time/2)*(x[0]-time/2) + (x[1]-2)*(x[1]-2) + 0.1*(floats.Dot(u, u)+u[0]*u[1]) + 0.01*x[0]
			},
			Final: func(x []float64) float64 { return x[2] * x[2] },
		},
	} {
		s, spec, step := optimize(t, p), p.System.Spec(), sim.Single(p.System)
		n, central := len(spec.States), &fd.Settings{Formula: fd.Central}
		if !floats.EqualApprox(fd.Gradient(nil, p.Final, s.States[p.Steps], central), s.Costates[p.Steps], 1e-6) || p.Final(s.States[p.Steps]) > 0.1 {
			t.Errorf("%s ends at %v with the co-state %v", name, s.States[p.Steps], s.Costates[p.Steps])
		}
		for k, u := range s.Actions {
			slope := fd.Gradient(nil, func(z []float64) float64 {
				next, time := make([]float64, n), float64(k)*spec.Dt
				step(next, z[:n], z[n:])
				return spec.Dt/2*(p.Cost(z[:n], z[n:], time)+p.Cost(next, z[n:], time+spec.Dt)) + floats.Dot(s.Costates[k+1], next)
			}, slices.Concat(s.States[k], u), central)
			if !floats.EqualApprox(slope[:n], s.Costates[k], 1e-5) {
				t.Fatalf("%s, step %d: the co-state is %v, but ∂H/∂x is %v", name, k, s.Costates[k], slope[:n])
			}
			for i := range u {
				if moved := min(max(u[i]-slope[n+i], spec.Low[i]), spec.High[i]); math.Abs(moved-u[i]) > 1e-6 {
					t.Fatalf("%s, step %d: ∂H/∂u is %v at %v", name, k, slope[n:], u)
				}
			}
		}
	}
}

func ExampleOptimize() {
	// Move one metre in a second and stop, with the least effort.
	solution, err := pontryagin.Optimize(context.Background(), pontryagin.Problem{
		System: robot.DoubleIntegrator{MaxAcceleration: 10, Dt: 0.01},
		Steps:  100,
		Cost:   func(_, u []float64, _ float64) float64 { return (u[0]*u[0] + u[1]*u[1]) / 2 },
		Final:  func(x []float64) float64 { return 1e5 * ((x[0]-1)*(x[0]-1) + x[2]*x[2]) },
	}, pontryagin.Defaults())
	if err != nil {
		panic(err)
	}
	p := solution.Costates[0]
	fmt.Printf("%v, cost %.2f, co-states of x and vx %.1f and %.1f\n", solution.Converged, solution.Cost, p[0], p[2])
	// Output: true, cost 6.00, co-states of x and vx -12.0 and -6.0
}
