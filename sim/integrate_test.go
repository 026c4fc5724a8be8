package sim_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// On x' = u - x, a method of order k reproduces exp(-dt) up to its kth power.
func TestIntegratorsHaveTheirOrder(t *testing.T) {
	const h = 0.1
	decay := func(rate, x, u sim.Batch) { vec.Sub(rate[0], u[0], x[0]) }
	for factor, step := range map[float64]sim.Step{
		1 - h:                                sim.Euler(decay, h),
		1 - h + h*h/2 - h*h*h/6 + h*h*h*h/24: sim.RK4(decay, h, 1, 1),
	} {
		for n := 1; n <= 4; n++ {
			next := sim.NewBatch(1, 1)
			sim.Repeat(step, n, 1, 1)(next, sim.Batch{{3}}, sim.Batch{{2}})
			if want := 2 + math.Pow(factor, float64(n)); math.Abs(next[0][0]-want) > 1e-14 {
				t.Errorf("%d steps give %v, want %v", n, next[0][0], want)
			}
		}
	}
}

func ExamplePlain() {
	spec := sim.Spec{States: []string{"x"}, Actions: []string{"push"}, Low: []float64{-1}, High: []float64{1}, Start: []float64{0}, Dt: 1}
	system := sim.Plain(spec, func(next, x, u []float64) { next[0] = x[0] + u[0] })

	next := sim.NewBatch(1, 3)
	system.Stepper(3)(next, sim.Batch{{0, 10, 20}}, sim.Batch{{1, 0, -1}})
	fmt.Println(next)
	// Output: [[1 10 19]]
}
