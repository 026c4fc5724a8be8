//go:build unix

package process_test

import (
	"fmt"
	"log"

	"github.com/caliber/caliber/env/process"
)

// A task can be any program. This one is a few lines of shell.
func ExampleOpen() {
	task, err := process.Open(`exec:
		read open;  echo '{"protocol": 1, "observations": 1, "low": [-1], "high": [1]}'
		read reset; echo '{"observation": [20]}'
		read step;  echo '{"observation": [20.5], "reward": -1}'`, process.Defaults())
	if err != nil {
		log.Fatal(err)
	}
	defer task.Close()
	observation := make([]float64, task.Spec().Observations)
	fmt.Println(task.Reset(observation, 1), observation)
	outcome, err := task.Step(observation, []float64{0.5})
	fmt.Println(err, observation, outcome.Reward)
	// Output:
	// <nil> [20]
	// <nil> [20.5] -1
}
