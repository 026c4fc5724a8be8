package learn_test

import (
	"fmt"
	"log"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/sac"
)

func ExampleLoop() {
	task, err := env.PointMass{Beta: 1}.Env()
	if err != nil {
		log.Fatal(err)
	}
	s := sac.Defaults()
	s.Hidden, s.Updates, s.Hold = []int{32}, 1, 4
	agent, err := sac.New(task.Spec(), s, 1)
	if err != nil {
		log.Fatal(err)
	}
	loop, err := learn.NewLoop(task, agent, learn.Settings{Seed: 1, SingleShot: true})
	if err != nil {
		log.Fatal(err)
	}
	for loop.Steps() < 2000 {
		episode, err := loop.Step()
		if err != nil {
			log.Fatal(err)
		}
		if episode != nil {
			fmt.Println("return", episode.Number, "is known at step", episode.Step)
		}
	}
	// Output:
	// return 1 is known at step 1000
	// return 2 is known at step 2000
}
