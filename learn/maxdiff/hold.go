package maxdiff

import (
	"fmt"
	"os"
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

// Persistence is temporary.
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

func (p *probe) hold() int {
	if os.Getenv("PROBE") != "" {
		for l := 1; l < 7; l++ {
			fmt.Printf("%d age %.0f %.2f\n", l, stat.Mean(p.age, nil), p.persistence(l))
		}
	}
	hold := 1
	for hold < longestHold && float64(hold+1) <= stat.Mean(p.age, nil)/2 {
		r := p.persistence(hold + 1)
		if len(r) == 0 || r[len(r)/4] < 0.3 {
			break
		}
		hold++
	}
	return hold
}
