package robot

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/sim"
)

func TestHopperAcceleration(t *testing.T) {
	h := DefaultHopper()
	h.Dt, h.Substeps = 1e-8, 1
	x, next := []float64{0, 1, 0, 0.5, 0.9, -1, 0.1, -0.05}, make([]float64, 8)
	sim.Single(h)(next, x, []float64{0, 5, 5})
	floats.Scale(1/h.Dt, floats.SubTo(next, next, x))
	if want := []float64{1, -2.052713857, 0.5, 1.026356928, -1, 8.664424711, 0, 0}; !floats.EqualApprox(next, want, 1e-5) {
		t.Errorf("the derivative is %v, want %v", next, want)
	}
}

// The expected values locate touchdown and lift-off exactly.
func TestHopperFromApexToApex(t *testing.T) {
	h := DefaultHopper()
	h.Dt, h.Substeps = 5e-6, 1
	step := sim.Single(h)
	hop := func(x []float64) (time, lowest float64) {
		lowest = x[HopperZ]
		for rose := false; !rose || x[HopperVZ] > 0; time += h.Dt {
			step(x, x, []float64{0, 0, 0})
			rose, lowest = rose || x[HopperVZ] > 0, math.Min(lowest, x[HopperZ])
		}
		return time, lowest
	}
	if time, lowest := hop([]float64{0, 0, 0, 0, 1.2, 0, 0, 0}); !floats.EqualApprox([]float64{time, lowest}, []float64{0.6736346692, 0.8025387386}, 4e-5) {
		t.Errorf("a drop takes %v s and reaches down to %v", time, lowest)
	}
	x := []float64{0, 1, 0, 0, 1.2, 0, 0.1, 0}
	time, _ := hop(x)
	got := []float64{time, x[HopperX], x[HopperVX], x[HopperZ]}
	if want := []float64{0.6644036769, 0.7098568026, 1.207536287, 1.176649139}; !floats.EqualApprox(got, want, 1e-4) {
		t.Errorf("the next apex is %v, want %v", got, want)
	}
}

func TestHopperBrakes(t *testing.T) {
	h := DefaultHopper()
	x, u := []float64{0, 1.5, 0, -1, 1.4, 0, 0, 0}, make([]float64, 3)
	step, brake := sim.Single(h), h.Brake(1)
	for range 100 {
		brake(sim.View(u, 3), sim.View(x, 8))
		if step(x, x, u); x[HopperZ] < 0.6 {
			t.Fatalf("it fell: %v", x)
		}
	}
	h.Surplus(1)(u[:1], sim.View(x, 8))
	if math.Hypot(x[HopperVX], x[HopperVY]) > 0.01 || math.Abs(u[0]) > 0.2 {
		t.Errorf("it ends at %v with %v J/kg to spare", x, u[0])
	}
}
