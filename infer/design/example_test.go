package design_test

import (
	"context"
	"fmt"
	"log"

	"github.com/caliber/caliber/infer/design"
	"github.com/caliber/caliber/infer/simulate"
)

// A very short search for a drive that turns two robots the same way.
func Example() {
	study := design.Defaults()
	study.Robots, study.Cost, study.Within = 2, "1 - alignment", 0.1
	study.Rounds, study.Candidates, study.Runs, study.Duration, study.Baselines = 1, 8, 2, 18, 1
	result, err := study.Run(context.Background(), simulate.Output{})
	if err != nil {
		log.Fatal(err)
	}
	moves := result.Drive[0]
	fmt.Println(len(moves), "moves of", len(moves[0]), "angles")
	// Output: 3 moves of 4 angles
}
