package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/env/process"
)

// tasks times a step of Gymnasium's environments: called directly in Python,
// through Gymnasium's own worker process, through our bridge, and built in.
func tasks(cases []string) error {
	positions := map[string]any{"exclude_current_positions_from_observation": false}
	fmt.Printf("%-10s %8s %8s %8s %9s   (microseconds a step)\n", "task", "direct", "worker", "bridge", "built in")
	for _, c := range []struct {
		name, id  string
		arguments map[string]any
	}{
		{"pendulum", "Pendulum-v1", map[string]any{}},
		{"swimmer", "Swimmer-v5", positions},
		{"cheetah", "HalfCheetah-v5", positions},
		{"ant", "Ant-v5", map[string]any{"include_cfrc_ext_in_observation": false, "terminate_when_unhealthy": false}},
		{"humanoid", "Humanoid-v5", map[string]any{"terminate_when_unhealthy": false}},
	} {
		if len(cases) > 0 && !slices.Contains(cases, c.name) {
			continue
		}
		arguments, _ := json.Marshal(c.arguments)
		python, err := peer("tasks", c.id, string(arguments))
		if err != nil {
			return err
		}
		s := process.Defaults()
		s.Arguments = c.arguments
		outside, err := process.Open("gym:"+c.id, s)
		if err != nil {
			return err
		}
		bridge, err := stepMicroseconds(outside)
		if err := cmp.Or(err, outside.Close()); err != nil {
			return err
		}
		fmt.Printf("%-10s %8.1f %8.1f %8.1f", c.name, python["direct"], python["worker"], bridge)
		if parameters, ok := env.Builtin(c.name); ok {
			task, err := parameters.Env()
			if err != nil {
				return err
			}
			builtin, err := stepMicroseconds(task)
			if err != nil {
				return err
			}
			fmt.Printf(" %9.2f", builtin)
		}
		fmt.Println()
	}
	return nil
}

// stepMicroseconds is the median over one second of short episodes, resets
// included. The peer plays the same episode.
func stepMicroseconds(task env.Env) (float64, error) {
	const steps = 150
	observation, width := make([]float64, task.Spec().Observations), len(task.Spec().Low)
	actions := make([]float64, steps*width)
	for i := range actions {
		actions[i] = float64(i*i%13-6) / 16
	}
	var failure error
	ms := measure(time.Second, func() {
		failure = cmp.Or(failure, task.Reset(observation, 0))
		for action := range slices.Chunk(actions, width) {
			_, err := task.Step(observation, action)
			failure = cmp.Or(failure, err)
		}
	})
	return 1e3 * ms.median() / steps, failure
}
