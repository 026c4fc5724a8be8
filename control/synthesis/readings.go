package synthesis

import (
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/sim"
)

// A gauge is what a Live controller knows of the readings of one state.
type gauge struct {
	turn  float64 // the period of an angle, or 0
	least float64 // the error of a prediction that is ordinary however exact the others were
	span  float64 // of the state, from scales

	usual   float64 // the largest recent error
	reach   float64 // the state's largest size since the last jump
	jumping bool    // the last reading was a jump
	warned  bool    // of an angle that the model does not declare
	smoother
}

// gauges returns those of a model's first n states.
func (c *controller) gauges(n int) []gauge {
	gauges, scales := make([]gauge, n), c.scales()
	for k := range gauges {
		gauges[k] = gauge{turn: c.turn(k), least: max(scales.strides[k], scales.spans[k]/100), span: scales.spans[k], smoother: smoother{gain: 1}}
	}
	return gauges
}

// turns are the periods of angles in radians and in degrees.
var turns = []float64{2 * math.Pi, 360}

// turn returns the period of a state that is an angle, and otherwise 0. It is one if the task
// says so, or if a whole turn changes nothing in the dynamics while part of one does. Where
// the dynamics do not depend on the state, the cost decides in the same way.
func (c *controller) turn(k int) float64 {
	if slices.Contains(c.task.Angles, k) {
		return 2 * math.Pi
	} else if _, remote := c.task.System.(sim.Remote); remote {
		return 0
	}
	const share = 0.37 // gives a point with no symmetry of its own
	spans, u := c.scales().spans, slices.Clone(c.settings.Planner.Nominal)
	for i, high := range c.spec.High {
		u[i] += share * min(high-u[i], math.MaxFloat32)
	}
	outcome := func(shift float64) ([]float64, float64) {
		x := slices.Clone(c.spec.Start)
		for j := range x {
			x[j] += share * spans[j] / float64(1+j)
		}
		x[k] += shift
		c.step(x, x, u)
		cost := c.cost(x, u) + c.final(x, u)
		x[k] -= shift
		return x, cost
	}
	next, cost := outcome(0)
	unchanged := func(shift float64) (dynamics, price bool) {
		other, otherCost := outcome(shift)
		dynamics = true
		for j := range next {
			dynamics = dynamics && math.Abs(other[j]-next[j]) <= 1e-8*spans[j]+1e-14*shift
		}
		return dynamics, math.Abs(otherCost-cost) <= 1e-9*math.Abs(cost)
	}
	for _, turn := range turns {
		periodic, periodicCost := unchanged(turn)
		if free, freeCost := unchanged(share * turn); periodic && (!free || periodicCost && !freeCost) {
			return turn
		}
	}
	return 0
}

// miss returns how far a reading is from its prediction, the short way round for an angle.
func (g *gauge) miss(reading, predicted float64) float64 {
	if g.turn > 0 {
		return math.Remainder(reading-predicted, g.turn)
	}
	return reading - predicted
}

// bound is the largest miss that the model's error or the sensor's noise explains.
func (g *gauge) bound() float64 { return 8 * max(g.least, g.usual) }

func (g *gauge) jumps(reading, predicted float64) bool {
	return math.Abs(g.miss(reading, predicted)) > g.bound()
}

// absurd reports whether a reading jumps to over ten times the state's size.
func (g *gauge) absurd(reading, predicted float64) bool {
	return g.jumps(reading, predicted) && math.Abs(reading-predicted) > 10*(g.reach+min(1, 10*g.span))
}

// accept returns the state of a reading. Unless it jumps, an angle goes on from its prediction,
// as it does in the model.
func (g *gauge) accept(reading, predicted float64) float64 {
	const memory = 0.99
	miss, again := g.miss(reading, predicted), g.jumping
	g.jumping = g.jumps(reading, predicted)
	if g.jumping {
		if again { // it may be noise
			g.usual = g.bound() / 2
		}
		g.reach = math.Abs(reading)
		return reading
	}
	if g.turn > 0 {
		reading = predicted + miss
	}
	g.usual, g.reach = max(memory*g.usual, math.Abs(miss)), max(g.reach, math.Abs(reading))
	return reading
}

// A smoother estimates one state as prediction + gain (reading - prediction). It moves the
// gain toward the one that leaves successive innovations uncorrelated, as a Kalman filter's
// are: down to 0.1 for a noisy sensor, and up to 1 where the model is what errs.
type smoother struct{ gain, last, power float64 }

// believed returns the share of an innovation that is believed. The innovation is in units of
// the state's span.
func (s *smoother) believed(innovation float64) float64 {
	const rate = 0.05
	square := innovation * innovation
	s.power += rate * (square - s.power)
	if scale := max(s.power, (square+s.last*s.last)/2); scale > 1e-24 {
		s.gain = min(max(s.gain+rate*innovation*s.last/scale, 0.1), 1)
	}
	s.last = innovation
	return s.gain
}

// A rival is the course that a jump has interrupted, kept for one step in case it was a glitch.
type rival struct {
	state  []float64
	memory memory
	jump   error // describes it
}

// take turns the reading in the run's next state into the estimate of that state. If the reading
// cannot be believed, it returns an error and changes no estimate.
func (l *Live) take() error {
	r := l.run
	if k := slices.IndexFunc(r.next, func(x float64) bool { return x-x != 0 }); k >= 0 {
		return l.unexpected(k)
	}
	if !l.begun {
		for k := range l.gauges {
			l.gauges[k].reach = math.Abs(r.next[k])
		}
		copy(l.reading, r.next)
		return nil
	}
	l.resume()
	// An absurd reading is believed only if the next agrees with it.
	if k := l.first((*gauge).absurd, l.predicted); k >= 0 && (l.doubted == nil || math.Abs(r.next[k]-l.doubted[k]) > math.Abs(r.next[k]-l.predicted[k])/10) {
		l.doubted = slices.Clone(r.next)
		return l.unexpected(k)
	}
	if k := l.first((*gauge).jumps, l.predicted); k >= 0 {
		l.jump(k)
	}
	for k := range l.gauges {
		r.next[k] = l.gauges[k].accept(r.next[k], l.predicted[k])
	}
	if remote, ok := r.task.System.(sim.Remote); ok && len(r.task.Angles) > 0 {
		remote.Derive(r.next) // a sensor may read an angle that has been unwrapped
	}
	var err error
	if l.trusted {
		err = l.compare()
	}
	copy(l.reading, r.next)
	for k := 0; l.trusted && r.settings.SmoothReadings && k < len(l.gauges); k++ {
		g, innovation := &l.gauges[k], r.next[k]-l.predicted[k]
		r.next[k] -= (1 - g.believed(innovation/g.span)) * innovation
	}
	return err
}

// first returns the first state whose reading passes a test against a prediction, or -1.
func (l *Live) first(test func(g *gauge, reading, predicted float64) bool, predicted []float64) int {
	for k := range l.gauges {
		if test(&l.gauges[k], l.run.next[k], predicted[k]) {
			return k
		}
	}
	return -1
}

func (l *Live) unexpected(k int) error {
	return fmt.Errorf("%s reads %g, where %.4g was expected", l.run.spec.States[k], l.run.next[k], l.predicted[k])
}

// jump deals with a reading that no step of the model explains, as after a reset or a blow.
// It says nothing of the plant's gains, delay or noise, and the plan is reconsidered.
func (l *Live) jump(k int) {
	r, a, g := l.run, &l.run.Agents[0], &l.gauges[k]
	l.rival = &rival{slices.Clone(l.predicted), a.clone(), l.unexpected(k)}
	r.take(make([]float64, len(r.action)), &l.rival.memory)
	l.Jumps++
	l.trusted = false
	r.reconsider(&a.memory)
	if size := math.Abs(r.next[k] - l.predicted[k]); g.turn == 0 && !g.warned && math.Abs(size-2*math.Pi) < g.bound()/8 {
		g.warned = true
		l.Notify(fmt.Errorf("step %d: %s jumped by 2π; if it is an angle, list it in the model's angles", r.Steps+1, r.spec.States[k]))
	}
}

// resume returns to the course before the last reading, if that jumped and this one jumps back.
func (l *Live) resume() {
	r, a, rival := l.run, &l.run.Agents[0], l.rival
	l.rival = nil
	if rival == nil || l.first((*gauge).jumps, l.predicted) < 0 {
		return
	}
	r.plannedStep(rival.state, rival.state, r.action)
	if l.first((*gauge).jumps, rival.state) >= 0 {
		return
	}
	l.Notify(fmt.Errorf("step %d was a glitch: %w", r.Steps, rival.jump))
	copy(l.predicted, rival.state)
	rival.memory.inFlight = a.inFlight
	a.memory, l.trusted = rival.memory, false
	l.Jumps--
	l.BadReadings++
}
