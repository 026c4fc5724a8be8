package sac_test

import (
	"fmt"
	"log"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/sac"
	"github.com/caliber/caliber/sim/robot"
)

func Example() {
	task, err := env.Pendulum(robot.DefaultPendulum()).Env()
	if err != nil {
		log.Fatal(err)
	}
	s := sac.Defaults()
	s.Hidden, s.Batch, s.Updates = []int{64, 64}, 64, 1
	agent, err := sac.New(task.Spec(), s, 1)
	if err != nil {
		log.Fatal(err)
	}
	loop, err := learn.NewLoop(task, agent, learn.Settings{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	var late float64 // the mean return of the last five episodes
	for i := range 40 {
		episode, err := loop.Episode()
		if err != nil {
			log.Fatal(err)
		}
		if i >= 35 {
			late += episode.Return / 5
		}
	}
	fmt.Println("swings up:", late > -400)
	// Output: swings up: true
}
