package pathint

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/sim"
)

// DelayedChoice is the problem dx = u dt + dξ with no running cost, whose paths
// must end at -1 or +1. With more than 1/Noise left to go it is best to steer for
// the middle and choose later. tau is the time to go throughout.
type DelayedChoice struct {
	Noise float64 // ν
	Price float64 // R
	// Slit is the half-width of each target, below 1. At 0 they are points, which
	// no sampled path hits.
	Slit float64
}

// Solve returns the cost-to-go and the control in closed form.
func (d DelayedChoice) Solve(x, tau float64) (costToGo, control float64) {
	lambda, variance := d.Price*d.Noise, d.Noise*tau
	if d.Slit == 0 {
		z := math.Abs(x) / variance
		logTwoCosh := z + math.Log1p(math.Exp(-2*z))
		return d.Price*(x*x+1)/(2*tau) - lambda*logTwoCosh + lambda/2*math.Log(2*math.Pi*variance), (math.Tanh(x/variance) - x) / tau
	}
	// ψ is the chance that free diffusion ends in a slit.
	var psi, slope float64
	width := math.Sqrt(2 * variance)
	for _, target := range [...]float64{-1, 1} {
		near, far := (math.Abs(target-x)-d.Slit)/width, (math.Abs(target-x)+d.Slit)/width
		psi += (math.Erfc(near) - math.Erfc(far)) / 2
		slope += math.Copysign((math.Exp(-near*near)-math.Exp(-far*far))/(math.SqrtPi*width), target-x)
	}
	return -lambda * math.Log(psi), d.Noise * slope / psi
}

// Aim returns the |x| at which the cost-to-go of point targets is least: 0 until
// the symmetry breaks at tau = 1/Noise, and then the root of x = tanh(x/(ν tau)).
func (d DelayedChoice) Aim(tau float64) float64 {
	if d.Noise*tau >= 1 {
		return 0
	}
	x := 0.0
	for stride := 0.5; stride > 1e-16; stride /= 2 {
		if math.Tanh((x+stride)/(d.Noise*tau)) > x+stride {
			x += stride
		}
	}
	return x
}

// Problem returns the problem to sample, in that many steps. It needs a Slit.
func (d DelayedChoice) Problem(tau float64, steps int) Problem {
	dt := tau / float64(steps)
	spec := sim.Spec{
		States: []string{"x"}, Actions: []string{"u"},
		Low: []float64{math.Inf(-1)}, High: []float64{math.Inf(1)}, Start: []float64{0}, Dt: dt,
	}
	return Problem{
		System: sim.Plain(spec, func(next, x, u []float64) { next[0] = x[0] + dt*u[0] }),
		Noise:  mat.NewSymDense(1, []float64{d.Noise}),
		Lambda: d.Price * d.Noise,
		Steps:  steps,
		Final: func(x []float64) float64 {
			if math.Abs(math.Abs(x[0])-1) <= d.Slit {
				return 0
			}
			return math.Inf(1)
		},
	}
}
