package spread

import "math"

// A Motion is a kind of motion, told apart by how its MSD grows.
type Motion string

// The kinds of motion.
const (
	Brownian     Motion = "brownian"
	Anomalous    Motion = "anomalous"
	Confined     Motion = "confined"
	Directed     Motion = "directed"
	Undetermined Motion = "undetermined"
)

// A law is a family of MSD curves, scale × growth(τ, shape) + noise, with τ in frames.
type law struct {
	growth func(tau, shape float64) float64
	// derivative is ∂growth/∂shape. For a law without a shape it is a further
	// linear term, or nil.
	derivative func(tau, shape float64) float64
	low, high  float64 // bounds of the shape; equal if there is none
	passive    float64 // of persistentLaw
}

func (l *law) hasShape() bool { return l.low < l.high }

func linear(tau, _ float64) float64 { return tau }

// brownianLaw is free diffusion.
var brownianLaw = &law{growth: linear}

// ballisticLaw adds v²τ², for tracks that each keep a velocity of their own.
var ballisticLaw = &law{growth: linear, derivative: func(tau, _ float64) float64 { return tau * tau }}

// powerLaw is fractional Brownian motion, τ^α. Its derivative keeps the scale fixed
// in the recording's unit of time, of which a frame is step, so that the error of
// the scale is that of the coefficient in that unit.
func powerLaw(step float64) *law {
	return &law{
		growth:     math.Pow,
		derivative: func(tau, alpha float64) float64 { return math.Pow(tau, alpha) * math.Log(tau*step) },
		low:        0.01, high: 1.99,
	}
}

// minRelaxation is the shortest relaxation time, in frames, that the samples can show.
const minRelaxation = 0.3

// trapLaw is the Ornstein-Uhlenbeck process, T (1 - exp(-τ/T)), with the shape log T.
func trapLaw(longestLag float64) *law {
	return &law{growth: relaxation, derivative: relaxationByLogTime, low: math.Log(minRelaxation), high: math.Log(100 * longestLag)}
}

// boxLaw is free diffusion between reflecting walls L apart, with the shape log T, where
// T = L²/π²D is the relaxation time of the slowest mode.
func boxLaw(longestLag float64) *law {
	byLogTime := func(tau, logT float64) float64 {
		const h = 1e-3
		return (boxGrowth(tau, logT+h) - boxGrowth(tau, logT-h)) / (2 * h)
	}
	return &law{growth: boxGrowth, derivative: byLogTime, low: math.Log(minRelaxation), high: math.Log(100 * longestLag)}
}

// boxGrowth sums the box's odd modes or, before the walls feel each other, takes the
// effect of each alone. The two agree to rounding where they meet.
func boxGrowth(tau, logT float64) float64 {
	t := math.Exp(logT)
	if tau < t/10 {
		return tau * (1 - 8/(3*math.Pi)*math.Sqrt(tau/(math.Pi*t)))
	}
	sum := math.Pi * math.Pi / 12
	for n := 1.0; n*n*tau < 30*t; n += 2 {
		sum -= 8 / (math.Pi * math.Pi * n * n * n * n) * math.Exp(-n*n*tau/t)
	}
	return t * sum
}

// persistentLaw is Fürth's τ - T (1 - exp(-τ/T)), for a velocity that lasts a
// time T, with the shape log T. With a passive share p of translational diffusion it is
// τ - (1 - p) T (1 - exp(-τ/T)), the law of active Brownian and run-and-tumble particles.
func persistentLaw(longestLag, passive float64) *law {
	return &law{
		growth:     func(tau, logT float64) float64 { return tau - (1-passive)*relaxation(tau, logT) },
		derivative: func(tau, logT float64) float64 { return -(1 - passive) * relaxationByLogTime(tau, logT) },
		low:        math.Log(minRelaxation), high: math.Log(longestLag), passive: passive,
	}
}

func relaxation(tau, logT float64) float64 {
	t := math.Exp(logT)
	return -t * math.Expm1(-tau/t)
}

func relaxationByLogTime(tau, logT float64) float64 {
	return relaxation(tau, logT) - tau*math.Exp(-tau*math.Exp(-logT))
}

// A model is one curve of a law.
type model struct {
	law   *law
	shape float64
	scale float64
	// offset is the constant at τ > 0. Localisation error raises it, and blur lowers it.
	offset    float64
	quadratic float64 // the coefficient of τ²
}

func (m model) growth(tau float64) float64 { return m.law.growth(tau, m.shape) }

// msd is the model's value at a lag, which may be 0.
func (m model) msd(tau float64) float64 {
	if tau == 0 {
		return 0
	}
	return m.scale*m.growth(tau) + m.quadratic*tau*tau + m.offset
}

// realisable returns the nearest model that a process sampled every step can have.
// The offset is bounded below by the spectrum at the Nyquist frequency, which is
// 2 Σ (-1)^(h+1) msd(h), summed here by Euler's transform.
func (m model) realisable(step float64) model {
	f1, f2, f3, f4 := m.growth(step), m.growth(2*step), m.growth(3*step), m.growth(4*step)
	nyquist := m.scale * (15*f1 - 11*f2 + 5*f3 - f4) / 8
	floor := 1e-6 * (m.scale*f1 + m.quadratic*step*step)
	m.offset = max(m.offset, floor-0.85*max(nyquist, 0))
	return m
}

// blurred averages f(τ) over two exposures, and also returns the constant that the
// averaging takes from it. The times of two exposures differ by τ + u, where u has
// a triangular distribution.
func blurred(f func(tau float64) float64, exposure float64) (mean func(float64) float64, lost float64) {
	if exposure == 0 {
		return f, 0
	}
	const nodes = 32
	for i := range nodes {
		root := (float64(i) + 0.5) / nodes // u = root², which tames τ^α near 0
		lost += 4 * root * (1 - root*root) * f(exposure*root*root) / nodes
	}
	spread := exposure / math.Sqrt(6)
	return func(tau float64) float64 {
		half := min(spread, tau/2)
		return (f(tau-half)+f(tau+half))/2 - lost
	}, lost
}
