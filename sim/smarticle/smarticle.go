// Package smarticle simulates three-link robots in a ring (thesis chapter 3).
//
// Only a robot's middle link touches the floor, so it moves only when its arms
// meet another robot or the ring. Under a regular drive, a few of them settle
// into repeating dances.
package smarticle

import (
	"math"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/rng"
)

// A Collective is a ring of smarticles at one moment of one run.
type Collective struct {
	settings  Settings
	radius    float64
	maxTravel float64 // the furthest that a vertex may move in one step
	retention float64 // share of a body's velocity that survives a step
	key       rng.Key

	drive       drive
	robots      []robot
	leftToRight []*robot
	contacts    []contact
	active      []*contact // those that may bear a force

	steps, moves int
	lost         float64 // steps of one robot that were given up to keep links apart
}

// New places the robots at time zero. The seed fixes the whole run.
func New(s Settings, seed uint64) (*Collective, error) {
	if err := limits.Check(s); err != nil {
		return nil, err
	}
	if err := s.checkRing(); err != nil {
		return nil, err
	}
	drive, err := newDrive(s)
	if err != nil {
		return nil, err
	}
	c := &Collective{
		settings:  s,
		radius:    s.Radius(),
		maxTravel: 2.5 * s.ArmSpeed * s.Dt * max(1, s.Arm),
		retention: math.Exp(-s.Dt / math.Abs(s.Tau)),
		key:       rng.Seed(seed).For("drive"),
		drive:     drive,
		robots:    make([]robot, s.Robots),
	}
	for i := range c.robots {
		c.leftToRight = append(c.leftToRight, &c.robots[i])
	}
	if len(s.Start) > 0 {
		err = c.placeAt(s.Start)
	} else {
		err = c.scatter(rng.Seed(seed).For("start"))
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// AdvanceTo runs to the step nearest to time t, in seconds since the start.
func (c *Collective) AdvanceTo(t float64) {
	for last := int(math.Round(t / c.settings.Dt)); c.steps < last; c.steps++ {
		if (float64(c.steps)+0.5)*c.settings.Dt > float64(c.moves)*c.settings.Move {
			c.drive.next(c.robots, &c.settings, c.key.At(c.moves))
			c.moves++
		}
		c.findContacts()
		c.solve()
		c.advance()
	}
}
