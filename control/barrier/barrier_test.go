package barrier_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/floor"
	"github.com/caliber/caliber/sim/robot"
)

func oneStep(t *testing.T, system sim.System, set barrier.Set, rate float64, order int) barrier.Filter {
	t.Helper()
	f, err := barrier.NewOneStep(system, set, barrier.Settings{Rate: rate, Order: order})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestNearestSafeAction(t *testing.T) {
	outside := func(x []float64) float64 { return x[0]*x[0] + x[1]*x[1] - 1 }
	tangent := func(x []float64) float64 { return 0.69 + 2.4*(x[0]-1.2) + (x[1] - 0.5) } // of outside
	inside := func(x []float64) float64 { return -outside(x) }
	radius := math.Sqrt(1 - 0.8*0.0199)
	shrink := radius / math.Hypot(0.99, 0.3)
	for name, c := range map[string]struct {
		h          func([]float64) float64
		limit      float64
		x, u, want []float64
	}{
		"linearised": {tangent, 10, []float64{1.2, 0.5}, []float64{-3, 0}, []float64{-0.9337278107, 0.8609467456}},
		"convex":     {outside, 10, []float64{1.2, 0.5}, []float64{-3, 0}, []float64{-1.109810543, 1.050105254}},
		"concave":    {inside, 10, []float64{0.99, 0}, []float64{0, 3}, []float64{9.9 * (shrink - 1), 3 * shrink}},
		"bounded":    {tangent, 3, []float64{1.2, 0.5}, []float64{-3, 2.9}, []float64{-1.825, 3}},
		"safe":       {outside, 10, []float64{1.2, 0.5}, []float64{1, 2}, []float64{1, 2}},
	} {
		f := oneStep(t, robot.SingleIntegrator{MaxSpeed: c.limit, Dt: 0.1}, barrier.Set{Margin: c.h}, 0.2, 1)
		if err := f.Filter(c.u, c.x); err != nil || !floats.EqualApprox(c.u, c.want, 1e-7) {
			t.Errorf("%s: %v, want %v; %v", name, c.u, c.want, err)
		}
	}
}

func TestSecondOrderStopsAPointMass(t *testing.T) {
	system, set := robot.PointMass{Beta: 1}, barrier.Set{Margin: func(x []float64) float64 { return -x[0] }}
	for order, fails := range map[int]bool{1: true, 2: false} {
		f, x := oneStep(t, system, set, 0.1, order), system.Spec().Start
		var err error
		for step := 0; step < 200 && err == nil; step++ {
			u := []float64{1, 0}
			err = f.Filter(u, x)
			sim.Single(system)(x, x, u)
		}
		if errors.Is(err, barrier.ErrNoSafeAction) != fails || !fails && !(-0.01 < x[0] && x[0] <= 0) {
			t.Errorf("order %d ends at %v with %v", order, x, err)
		}
	}
}

func braking(t *testing.T, d robot.DoubleIntegrator, set barrier.Set) barrier.Filter {
	t.Helper()
	f, err := barrier.NewBackup(d, set, barrier.Escape{
		Policy:  func(u, x []float64) { u[0], u[1] = -x[2]/d.Dt, -x[3]/d.Dt },
		Steps:   30,
		Settled: func(x []float64) bool { return math.Hypot(x[2], x[3]) < 1e-9 },
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// The walls are 15 cm thick, and the fastest unfiltered step is longer than that.
func TestRecklessDriversStayInTheRoom(t *testing.T) {
	plan, err := floor.Read("house", 0.15)
	if err != nil {
		t.Fatal(err)
	}
	set := barrier.Inside(plan, 0, 1, 0.05)
	fast, car, mass := robot.SingleIntegrator{MaxSpeed: 10, Dt: 0.1}, robot.DefaultUnicycle(), robot.DefaultDoubleIntegrator()
	for system, f := range map[sim.System]barrier.Filter{
		fast: oneStep(t, fast, set, 1, 1), car: oneStep(t, car, set, 0.5, 1), mass: braking(t, mass, set),
	} {
		x, step, u, wish := system.Spec().Start, sim.Single(system), make([]float64, 2), make([]float64, 2)
		x[0], x[1] = plan.Starts[0].X, plan.Starts[0].Y
		travelled := 0.0
		for k := range 3000 {
			rng.Seed(1).At(k / 20).Normals(wish)
			floats.ScaleTo(u, 20, wish)
			if err := f.Filter(u, x); err != nil {
				t.Fatalf("%T, step %d at %v: %v", system, k, x, err)
			}
			fromX, fromY := x[0], x[1]
			step(x, x, u)
			travelled += math.Hypot(x[0]-fromX, x[1]-fromY)
			for s := 0.0; s <= 1; s += 0.05 {
				if plan.InWall(fromX+s*(x[0]-fromX), fromY+s*(x[1]-fromY)) {
					t.Fatalf("%T met a wall in step %d", system, k)
				}
			}
		}
		if travelled < 20 {
			t.Errorf("%T moved only %v m", system, travelled)
		}
		if n := testing.AllocsPerRun(3, func() { u[0] = 9; _ = f.Filter(u, x) }); n > 0 {
			t.Errorf("%T: %v allocations", system, n)
		}
	}
}

func TestBackupSaysWhenItIsTooLate(t *testing.T) {
	f := braking(t, robot.DefaultDoubleIntegrator(), barrier.Set{Margin: func(x []float64) float64 { return 1 - x[0] }})
	// From 2 m/s it stops in exactly 1 m.
	for start, want := range map[float64]error{-0.01: nil, 0.01: barrier.ErrNoSafeAction} {
		u := []float64{2, 0}
		if err := f.Filter(u, []float64{start, 0, 2, 0}); !errors.Is(err, want) || u[0] != -2 {
			t.Errorf("from %v: action %v, error %v", start, u, err)
		}
	}
}

func ExampleOneStep() {
	wall := barrier.Set{Margin: func(x []float64) float64 { return 1 - x[0] }}
	filter, err := barrier.NewOneStep(robot.DefaultSingleIntegrator(), wall, barrier.Defaults())
	if err != nil {
		panic(err)
	}
	u := []float64{1, 0.7}
	err = filter.Filter(u, []float64{0.9, 0})
	fmt.Printf("%.2f %v\n", u, err)
	// Output: [0.50 0.70] <nil>
}
