package offpolicy

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/env"
)

const (
	probeSteps    = 240 // of random actions, from which the repeat is measured
	longestRepeat = 4
	manyActions   = 5
	briefStep     = 0.045 // seconds
)

// A probe records how the state moves under random actions.
type probe struct {
	trace   []float64 // [coordinate][step]
	episode []float64 // of each step, named by its seed
	age     []float64 // of each step, within its episode
	steps   int
	longest int     // repeat
	dt      float64 // seconds per step, or 0
}

// newProbe allows a body with many joints a repeat of 2 at most. It falls smoothly
// under random actions, but its gait needs quick ones.
func newProbe(spec env.Spec) probe {
	longest := longestRepeat
	if len(spec.Low) >= manyActions {
		longest = 2
	}
	return probe{
		dt: spec.Dt, longest: longest,
		trace: make([]float64, spec.Observations*probeSteps), episode: make([]float64, probeSteps), age: make([]float64, probeSteps),
	}
}

// add records a step. It returns the repeat once that is known, and until then 0.
func (p *probe) add(state []float64, episode uint64, age int) (repeat int) {
	for c, x := range state {
		p.trace[c*probeSteps+p.steps] = x
	}
	p.episode[p.steps], p.age[p.steps] = float64(episode), float64(age)
	p.steps++
	if p.steps < probeSteps {
		return 0
	}
	return p.repeat()
}

// autocorrelations returns those of the coordinates that move, sorted.
func (p *probe) autocorrelations(lag int) (r []float64) {
	var pairs [][2]int
	for t := range probeSteps {
		for s := t - lag; s >= 0 && p.age[t] >= float64(lag); s-- {
			if p.episode[s] == p.episode[t] && p.age[s] == p.age[t]-float64(lag) {
				pairs = append(pairs, [2]int{s, t})
				break
			}
		}
	}
	before, after := make([]float64, len(pairs)), make([]float64, len(pairs))
	for x := range slices.Chunk(p.trace, probeSteps) {
		for i, pair := range pairs {
			before[i], after[i] = x[pair[0]], x[pair[1]]
		}
		if c := stat.Correlation(before, after, nil); c >= -1 {
			r = append(r, c)
		}
	}
	slices.Sort(r)
	return r
}

// repeat returns the longest lag at which three quarters of the coordinates keep
// an autocorrelation of 0.2, and which leaves a random episode ten decisions. Steps
// that are known to be brief are always repeated: contacts make a state jump
// however little one such action can do.
func (p *probe) repeat() int {
	repeat := 1
	if p.dt > 0 && p.dt < briefStep {
		repeat = 2
	}
	for repeat < p.longest && float64(repeat+1) <= stat.Mean(p.age, nil)/5 {
		if r := p.autocorrelations(repeat + 1); len(r) == 0 || r[len(r)/4] < 0.2 {
			break
		}
		repeat++
	}
	return repeat
}
