package maxdiff_test

import (
	"fmt"
	"log"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
)

// The caller owns the loop: an agent, a task, and one episode after another.
func Example() {
	task, err := env.PointMass{Beta: 1}.Env()
	if err != nil {
		log.Fatal(err)
	}
	agent, err := maxdiff.New(task.Spec(), maxdiff.Defaults(task.Spec()), 1)
	if err != nil {
		log.Fatal(err)
	}
	loop, err := learn.NewLoop(task, agent, learn.Settings{Seed: 1})
	if err != nil {
		log.Fatal(err)
	}
	episode, err := loop.Episode()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("finished episode", episode.Number)
	// Output: finished episode 1
}
