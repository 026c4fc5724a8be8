package robot_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/robot"
)

// The tests of package env compare single steps with MuJoCo's.

// The samples of a batch can take different actions.
func ExamplePointMass() {
	step := robot.PointMass{Beta: 0.5}.Stepper(2)
	x, next := sim.NewBatch(4, 2), sim.NewBatch(4, 2)
	u := sim.Batch{{1, -1}, {1, 0}}
	for range 10 {
		step(next, x, u)
		x, next = next, x
	}
	fmt.Printf("x %.3f, y %.3f\n", x[0], x[1])
	// Output: x [0.225 -0.225], y [0.450 0.000]
}

// Reflection in the x axis negates every coordinate but x and vx, and both
// motors. The two swimmers share a batch, and meet their joint limits.
func TestSwimmerMirrorsItself(t *testing.T) {
	step := robot.Swimmer{TailMass: 0.1}.Stepper(2)
	x, next := sim.NewBatch(10, 2), sim.NewBatch(10, 2)
	var widest float64
	for i := range 400 {
		key := rng.Seed(1).At(i / 50)
		a, b := math.Copysign(1, key.At(0).Uniform()-0.5), 2*key.At(1).Uniform()-1
		step(next, x, sim.Batch{{a, -a}, {b, -b}})
		x, next = next, x
		widest = max(widest, math.Abs(x[3][0]))
	}
	if degrees := widest * 180 / math.Pi; degrees < 100 || degrees > 105 {
		t.Errorf("the first joint bent %g degrees, want a little past its limit of 100", degrees)
	}
	for i, sign := range []float64{1, -1, -1, -1, -1, 1, -1, -1, -1, -1} {
		if !(math.Abs(x[i][0]-sign*x[i][1]) < 1e-9) {
			t.Errorf("coordinate %d is %v", i, x[i])
		}
	}
}

func TestSwimmerIsDrawnWhereItIs(t *testing.T) {
	shapes := robot.Swimmer{}.Draw([]float64{1, 2, math.Pi / 2, math.Pi / 2, -math.Pi / 2, 0, 0, 0, 0, 0})
	got := fmt.Sprintf("%.1f %.1f", shapes[1].Points, shapes[0].Points)
	if want := "[{1.0 3.5} {1.0 2.5} {2.0 2.5}] [{2.0 2.5} {2.0 1.5}]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
