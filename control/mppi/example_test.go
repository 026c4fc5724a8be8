package mppi_test

import (
	"context"
	"fmt"
	"math"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/vec"
)

// Two plain functions drive a car to (3, 2).
func Example() {
	drive := func(next, x, u []float64) {
		next[0], next[1], next[2] = x[0]+0.1*u[0]*math.Cos(x[2]), x[1]+0.1*u[0]*math.Sin(x[2]), x[2]+0.1*u[1]
	}
	cost := func(x, _ []float64, _ int) float64 { return math.Hypot(x[0]-3, x[1]-2) }
	planner, err := mppi.New(mppi.Funcs{Step: drive, Cost: cost}, 3, []float64{-1, -1}, []float64{1, 1}, mppi.Defaults())
	if err != nil {
		panic(err)
	}
	x, u := make([]float64, 3), make([]float64, 2)
	for step := range 80 {
		if err := planner.Act(context.Background(), u, x, step); err != nil {
			panic(err)
		}
		drive(x, x, u)
	}
	fmt.Printf("%.0f %.0f\n", x[0], x[1])
	// Output: 3 2
}

// The same in batch form, where one call handles a row of samples.
func ExampleSimulate() {
	car := robot.DefaultUnicycle()
	cost := mppi.BlockFunc(func(b *mppi.Block) {
		for _, x := range b.States[1:] {
			vec.AddSquare(b.Cost, b.Cost, 1, x[0], 3)
			vec.AddSquare(b.Cost, b.Cost, 1, x[1], 2)
		}
	})
	s, spec := mppi.Defaults(), car.Spec()
	s.Horizon, s.Passes, s.Noise, s.Windup, s.Inspect = 50, 100, []float64{0.1}, 1, true
	planner, err := mppi.New(mppi.Simulate(car, cost), len(spec.States), spec.Low, spec.High, s)
	if err != nil {
		panic(err)
	}
	if err := planner.Improve(context.Background(), spec.Start, 0); err != nil {
		panic(err)
	}
	end := planner.Best(1)[0].States[s.Horizon]
	fmt.Printf("%.0f %.0f\n", end[0], end[1])
	// Output: 3 2
}
