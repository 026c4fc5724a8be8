package maxdiff

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/sim"
)

const (
	probeSteps  = 240 // of random actions, from which the hold is measured
	longestHold = 4
)

// A probe records how the state moves under random actions.
type probe struct {
	trace []float64 // [coordinate][step]
	age   []float64 // of each step, within its episode
	steps int
}

func newProbe(states int) probe {
	return probe{trace: make([]float64, states*probeSteps), age: make([]float64, probeSteps)}
}

func (p *probe) add(state []float64, age int) {
	for c, x := range state {
		p.trace[c*probeSteps+p.steps] = x
	}
	p.age[p.steps] = float64(age)
	p.steps++
}

// persistence returns the sorted autocorrelations of the coordinates that move.
func (p *probe) persistence(lag int) (r []float64) {
	for _, x := range sim.View(p.trace, len(p.trace)/probeSteps) {
		var before, after []float64
		for t := lag; t < probeSteps; t++ {
			if p.age[t] >= float64(lag) {
				before, after = append(before, x[t-lag]), append(after, x[t])
			}
		}
		if c := stat.Correlation(before, after, nil); c >= -1 {
			r = append(r, c)
		}
	}
	slices.Sort(r)
	return r
}

// hold returns the longest time over which three quarters of the coordinates
// still remember their past, and which leaves a random episode four decisions.
func (p *probe) hold() int {
	hold := 1
	for hold < longestHold && float64(hold+1) <= stat.Mean(p.age, nil)/2 {
		if r := p.persistence(hold + 1); len(r) == 0 || r[len(r)/4] < 0.2 {
			break
		}
		hold++
	}
	return hold
}
