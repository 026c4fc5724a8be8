package robot

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/sim"
)

func TestAcrobotEquations(t *testing.T) {
	spong := DefaultAcrobot()
	spong.Length2, spong.Centre2, spong.Inertia1, spong.Inertia2, spong.Gravity = 2, 1, 0.083, 0.33, 9.81
	for a, want := range map[Acrobot][]float64{
		spong:            {1, -2, -13.48837767, 16.27193966, 2.853551144},
		DefaultAcrobot(): {1, -2, -6.695022221, 6.195105352, 4.681876036},
	} {
		x, rate := []float64{0.3, -0.5, 1, -2}, make([]float64, 4)
		a.field(1)(sim.View(rate, 4), sim.View(x, 4), sim.Batch{{1}})
		if rate = append(rate, a.Energy(x)); !floats.EqualApprox(rate, want, 1e-8) {
			t.Errorf("derivatives and energy are %v, want %v", rate, want)
		}

		// A constant torque does the work torque × Δangle2.
		a.Dt = 0.001
		step, before := sim.Single(a), a.Energy(x)-3*x[1]
		for range 1000 {
			step(x, x, []float64{3})
		}
		if after := a.Energy(x) - 3*x[1]; math.Abs(after-before) > 1e-5 {
			t.Errorf("energy less work went from %v to %v", before, after)
		}
	}
}
