package robot

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/sim"
)

func TestPlanarRobotsUnderAHeldAction(t *testing.T) {
	const steps = 1000
	for _, c := range []struct {
		system  sim.System
		u, want []float64
	}{
		{SingleIntegrator{Dt: 2.0 / steps}, []float64{1, -0.5}, []float64{2, -1}},
		{DoubleIntegrator{Dt: 3.0 / steps}, []float64{1, -2}, []float64{4.5, -9, 3, -6}},
		// Half of a regular polygon with sides of π/steps.
		{Unicycle{Dt: math.Pi / steps}, []float64{1, 1}, []float64{math.Pi / steps, math.Pi / steps / math.Tan(math.Pi/steps/2), math.Pi}},
	} {
		x, step := c.system.Spec().Start, sim.Single(c.system)
		for range steps {
			step(x, x, c.u)
		}
		if !floats.EqualApprox(x, c.want, 1e-9) {
			t.Errorf("%T ends at %v, want %v", c.system, x, c.want)
		}
	}
}
