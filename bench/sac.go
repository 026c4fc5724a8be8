package main

import (
	"fmt"
	"runtime"
	"time"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/sac"
	"github.com/caliber/caliber/sim/robot"
)

// sacSpeed times a whole step of SAC on the pendulum (act, step, one update of
// batch 100 on two layers of 64) beside Stable-Baselines3's.
func sacSpeed([]string) error {
	theirs, err := peer("sac")
	if err != nil {
		return err
	}
	fmt.Printf("%-24s %8.1f microseconds a step\n", "Stable-Baselines3", theirs["step"])
	cores := runtime.GOMAXPROCS(0)
	defer runtime.GOMAXPROCS(cores)
	for _, threads := range []int{1, cores} {
		runtime.GOMAXPROCS(threads)
		ours, err := sacMicroseconds()
		if err != nil {
			return err
		}
		fmt.Printf("%-24s %8.1f, %.0f times as fast\n", fmt.Sprint("Caliber, threads: ", threads), ours, theirs["step"]/ours)
	}
	return nil
}

// sacMicroseconds is the mean over the first 10,000 steps that have an update.
func sacMicroseconds() (float64, error) {
	const steps = 10_000
	task, err := env.Pendulum(robot.DefaultPendulum()).Env()
	if err != nil {
		return 0, err
	}
	s := sac.Defaults()
	s.Hidden, s.Batch, s.Updates, s.Warmup = []int{64, 64}, 100, 1, 1
	agent, err := sac.New(task.Spec(), s, 0)
	if err != nil {
		return 0, err
	}
	loop, failure := learn.NewLoop(task, agent, learn.Settings{})
	start := time.Now()
	for failure == nil && loop.Steps() < steps {
		_, failure = loop.Step()
	}
	return 1e6 * time.Since(start).Seconds() / steps, failure
}
