package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/caliber/caliber/sim/beating"
	"github.com/caliber/caliber/sim/smarticle"
)

// collectives times one run on one core, as a multiple of real time. MuJoCo
// gets the same smarticles from the same start. The particles have no peer.
func collectives(cases []string) error {
	if len(cases) == 0 || slices.Contains(cases, "smarticles") {
		fmt.Println("smarticles   Caliber  µs per robot-step    MuJoCo   ratio")
		for _, robots := range []int{3, 15, 50, 150} {
			if err := timeSmarticles(robots); err != nil {
				return err
			}
		}
	}
	if len(cases) == 0 || slices.Contains(cases, "particles") {
		fmt.Println(" particles   Caliber")
		for _, particles := range []int{2, 8, 50} {
			s := beating.Defaults()
			s.Particles = particles
			drop, err := beating.New(s, 1)
			if err != nil {
				return err
			}
			fmt.Printf("%10d %8.0fx\n", particles, 1e3*collectivePeriod/millisecondsPerPeriod(drop.AdvanceTo))
		}
	}
	return nil
}

// collectivePeriod is the simulated time of one timed call, in seconds.
const collectivePeriod = 2

func millisecondsPerPeriod(advanceTo func(t float64)) float64 {
	t := 0.0
	return measure(time.Second, func() {
		t += collectivePeriod
		advanceTo(t)
	}).median()
}

func timeSmarticles(robots int) error {
	s := smarticle.Defaults()
	s.Robots = robots
	ring, err := smarticle.New(s, 1)
	if err != nil {
		return err
	}
	args := []string{fmt.Sprint(s.Radius())}
	for _, x := range ring.State(nil)[:3*robots] {
		args = append(args, fmt.Sprint(x))
	}
	ours := millisecondsPerPeriod(ring.AdvanceTo)
	theirs, err := peer("smarticles", args...)
	if err != nil {
		return err
	}
	fmt.Printf("%10d %8.0fx %18.2f %8.1fx %7.1f\n", robots, 1e3*collectivePeriod/ours,
		1e3*ours*s.Dt/collectivePeriod/float64(robots), 1e3*collectivePeriod/theirs["ms"], theirs["ms"]/ours)
	return nil
}
