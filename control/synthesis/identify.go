package synthesis

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// longestDelay is the most steps of delay that a Live controller looks for.
const longestDelay = 10

// An identifier compares a plant's steps with its model's, to find the plant's delay and
// how strongly it responds to each action.
type identifier struct {
	steps int
	// squares[d] sums the squared errors of each state's prediction, had the delay been d.
	// The errors are in units of the states' spans. deviations does the same for the delay in use.
	squares    [][]float64
	deviations []float64
	fits       []fit // for each state

	// Scratch memory.
	errors, slopes sim.Batch
	action         []float64
	normal         *mat.SymDense
	side           *mat.VecDense
	cholesky       mat.Cholesky
}

// A fit holds the normal equations of error = Σ (gain[i] - 1) u[i] ∂f/∂u[i].
type fit struct {
	normal, side   []float64 // a square matrix by rows, and a vector
	squares, steps float64
}

func newIdentifier(states, actions int) *identifier {
	id := &identifier{
		squares: sim.NewBatch(longestDelay+1, states), deviations: make([]float64, states), fits: make([]fit, states),
		errors: sim.NewBatch(2, states), slopes: sim.NewBatch(states, actions), action: make([]float64, actions),
		normal: mat.NewSymDense(actions, nil), side: mat.NewVecDense(actions, nil),
	}
	id.forgetGains(actions)
	return id
}

func (id *identifier) forgetGains(actions int) {
	for k := range id.fits {
		id.fits[k] = fit{normal: make([]float64, actions*actions), side: make([]float64, actions)}
	}
}

// add takes a step from x to next, under the action u. sent has the latest actions, newest first.
func (id *identifier) add(c *controller, next, x, u []float64, sent [][]float64) {
	errorOf := func(e, u []float64) []float64 {
		c.step(e, x, u)
		for k, span := range c.scales().spans {
			e[k] = (next[k] - e[k]) / span
		}
		return e
	}
	e, other := errorOf(id.errors[0], u), id.errors[1]
	if !finite(e) {
		return
	}
	id.steps++
	vec.AddSquare(id.deviations, id.deviations, 1, e, 0)
	for d := 0; c.settings.FindDelay && d <= longestDelay; d++ {
		vec.AddSquare(id.squares[d], id.squares[d], 1, errorOf(other, sent[d]), 0)
	}
	if !c.settings.FindGains {
		return
	}
	const share = 0.1
	for i := range u {
		copy(id.action, u)
		id.action[i] *= 1 - share
		vec.Combine(other, 1/share, errorOf(other, id.action), -1/share, e)
		if !finite(other) {
			return
		}
		id.slopes.Set(i, other)
	}
	for k, slopes := range id.slopes {
		f := &id.fits[k]
		for i, slope := range slopes {
			row := f.normal[i*len(u):][:len(u)]
			vec.AddScaled(row, row, slope, slopes)
		}
		vec.AddScaled(f.side, f.side, e[k], slopes)
		f.squares, f.steps = f.squares+e[k]*e[k], f.steps+1
	}
}

// delay returns the delay that explains the steps so far with half the error of the present
// one, on the geometric mean over the states where they differ, or else the present one.
func (id *identifier) delay(present int) int {
	if id.steps <= longestDelay {
		return present
	}
	const tiny = 1e-18
	best, least := present, math.Log(0.25)
	for d, sums := range id.squares {
		logRatio, differing := 0.0, 0.0
		for k, sum := range sums {
			if now := id.squares[present][k]; math.Abs(sum-now) > tiny+0.01*now {
				logRatio, differing = logRatio+math.Log((sum+tiny)/(now+tiny)), differing+1
			}
		}
		if logRatio < least*differing {
			best, least = d, logRatio/differing
		}
	}
	return best
}

// gains sets the factor on each action that best explains the errors, by least squares with
// each state weighed by its own mean squared error, and a prior of 1 ± 0.2.
func (id *identifier) gains(dst []float64) {
	normal, side := id.normal.RawSymmetric().Data, id.side.RawVector().Data
	clear(normal)
	clear(side)
	for i := range dst {
		id.normal.SetSym(i, i, 1/(0.2*0.2))
	}
	for _, f := range id.fits {
		if f.squares > 1e-18 {
			vec.AddScaled(normal, normal, f.steps/f.squares, f.normal)
			vec.AddScaled(side, side, f.steps/f.squares, f.side)
		}
	}
	if id.cholesky.Factorize(id.normal) && id.cholesky.SolveVecTo(id.side, id.side) == nil {
		for i := range dst {
			dst[i] = min(max(1+side[i], 0.5), 1.5)
		}
	}
}

// withGains returns the system whose actions are first multiplied by gains, which may change
// between steps. With none, it is the system itself.
func withGains(system sim.System, gains []float64) sim.System {
	if gains == nil {
		return system
	} else if remote, ok := system.(sim.Remote); ok {
		return scaledRemote{remote, scaled{system, gains}}
	}
	return scaled{system, gains}
}

type scaled struct {
	sim.System
	gains []float64
}

func (s scaled) Stepper(samples int) sim.Step {
	step, effective := s.System.Stepper(samples), sim.NewBatch(len(s.gains), samples)
	return func(next, x, u sim.Batch) { step(next, x, s.scale(effective, u)) }
}

func (s scaled) scale(dst, u sim.Batch) sim.Batch {
	for i, gain := range s.gains {
		vec.Scale(dst[i], gain, u[i])
	}
	return dst
}

type scaledRemote struct {
	sim.Remote
	scaled scaled
}

func (s scaledRemote) Stepper(samples int) sim.Step { return s.scaled.Stepper(samples) }

func (s scaledRemote) Rollout(states, actions []sim.Batch) {
	effective := make([]sim.Batch, len(actions))
	for t, u := range actions {
		effective[t] = s.scaled.scale(sim.NewBatch(len(u), len(u[0])), u)
	}
	s.Remote.Rollout(states, effective)
}
