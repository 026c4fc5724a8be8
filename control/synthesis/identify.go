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

// A fit holds the normal equations of error = Σ (gain[i] - 1) u[i] ∂f/∂u[i] + a constant, which
// keeps a steady load from passing for a gain. They are sums about the running means.
type fit struct {
	normal, side         []float64 // a square matrix by rows, and a vector
	slopes, recentSlopes []float64 // their mean, and their smoothed value
	error, recentError   float64   // likewise
	squares, steps       float64
}

// smoothing is the rate of the low-pass filter on both sides of a fit. A sensor's noise is in a
// step's error, and through feedback in its action too, so raw steps would bias the gains.
const smoothing = 0.1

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
		id.fits[k] = fit{normal: make([]float64, actions*actions), side: make([]float64, actions), slopes: make([]float64, actions), recentSlopes: make([]float64, actions)}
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
		vec.Mul(id.action, c.gains, sent[d])
		vec.AddSquare(id.squares[d], id.squares[d], 1, errorOf(other, id.action), 0)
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
		f.steps++
		f.recentError += smoothing * (e[k] - f.recentError)
		vec.Combine(f.recentSlopes, 1-smoothing, f.recentSlopes, smoothing, slopes)
		vec.Sub(slopes, f.recentSlopes, f.slopes)
		miss, weight := f.recentError-f.error, 1-1/f.steps // Welford's update
		for i, slope := range slopes {
			row := f.normal[i*len(u):][:len(u)]
			vec.AddScaled(row, row, weight*slope, slopes)
		}
		vec.AddScaled(f.side, f.side, weight*miss, slopes)
		vec.AddScaled(f.slopes, f.slopes, 1/f.steps, slopes)
		f.squares, f.error = f.squares+f.recentError*f.recentError, f.error+miss/f.steps
	}
}

// delay returns the delay that explains the steps so far best, if that halves the product of the
// states' root mean square errors, and otherwise the present one.
func (id *identifier) delay(present int) int {
	if id.steps <= longestDelay {
		return present
	}
	const tiny = 1e-18
	best, least := present, math.Log(0.25)
	for d, sums := range id.squares {
		logRatio := 0.0
		for k, sum := range sums {
			logRatio += math.Log((sum + tiny) / (id.squares[present][k] + tiny))
		}
		if logRatio < least {
			best, least = d, logRatio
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
