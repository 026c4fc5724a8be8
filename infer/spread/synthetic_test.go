package spread

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/caliber/caliber/traj"
)

// A synthetic describes tracks whose D, or K, is 1/2, one frame a unit of time. Its
// zero values are clean Brownian motion in the plane.
type synthetic struct {
	tracks, samples int
	dimensions      int
	lengths         func(r *rand.Rand, track int) int     // replaces samples
	coefficient     func(r *rand.Rand, track int) float64 // of each track
	exponent        float64
	relaxation      float64 // time in a harmonic trap
	box             float64 // distance between reflecting walls
	persistence     float64 // time for which the velocity lasts
	passive         float64 // share of D that is translational, beside that velocity
	speed           float64 // in a direction of each track's own
	drift           func(t float64) float64
	noise           float64
	blur            bool // over the whole frame
	missing         float64
	uneven          bool // exponential times between samples
	heavyTails      bool // Student's t with 5 degrees of freedom
}

func (s synthetic) record(seed int) (recording traj.Recording) {
	r := rand.New(rand.NewPCG(uint64(seed), 77))
	for track := range s.tracks {
		n, size := s.samples, 1.0
		if s.lengths != nil {
			n = s.lengths(r, track)
		}
		if s.coefficient != nil {
			size = math.Sqrt(2 * s.coefficient(r, track))
		}
		p := traj.Even(1, make([]float64, n))
		for k := 1; s.uneven && k < n; k++ {
			p.Times[k] = p.Times[k-1] + r.ExpFloat64()
		}
		p.Values = nil
		heading := 2 * math.Pi * r.Float64()
		for c := range cmp.Or(s.dimensions, 2) {
			x := s.walk(r, p.Times)
			for k, t := range p.Times {
				x[k] = size*x[k] + s.noise*r.NormFloat64() + s.speed*t*math.Cos(heading+float64(c)*math.Pi/2)
				if s.drift != nil {
					x[k] += s.drift(t)
				}
				if c == 0 && r.Float64() < s.missing {
					x[k] = math.NaN()
				}
			}
			p.Values = append(p.Values, x)
		}
		recording.Paths = append(recording.Paths, p)
	}
	return recording
}

func (s synthetic) walk(r *rand.Rand, times []float64) []float64 {
	x := make([]float64, len(times))
	if s.exponent != 0 {
		for k, step := range fractionalSteps(r, len(x)-1, s.exponent) {
			x[k+1] = x[k] + step
		}
		return x
	}
	substeps := 1
	if s.blur || s.persistence > 0 {
		substeps = 16
	}
	position, velocity := math.Sqrt(s.relaxation/2)*r.NormFloat64(), r.NormFloat64()
	if s.box > 0 {
		position = s.box * r.Float64()
	}
	for k := range x {
		dt := 1 / float64(substeps)
		if k > 0 {
			dt *= times[k] - times[k-1]
		}
		for range substeps {
			z := r.NormFloat64()
			if s.heavyTails {
				z *= math.Sqrt(3 / (2*r.ExpFloat64() + 2*r.ExpFloat64() + math.Pow(r.NormFloat64(), 2)))
			}
			switch {
			case s.relaxation > 0:
				keep := math.Exp(-dt / s.relaxation)
				position = keep*position + math.Sqrt(s.relaxation/2*(1-keep*keep))*z
			case s.persistence > 0:
				keep := math.Exp(-dt / s.persistence)
				velocity = keep*velocity + math.Sqrt(1-keep*keep)*z
				position += dt * velocity * math.Sqrt((1-s.passive)/(2*s.persistence))
				if s.passive > 0 {
					position += math.Sqrt(s.passive*dt) * r.NormFloat64()
				}
			case s.box > 0:
				position = math.Abs(math.Remainder(position+math.Sqrt(dt)*z, 2*s.box))
			default:
				position += math.Sqrt(dt) * z
			}
			x[k] += position / float64(substeps)
		}
		if !s.blur {
			x[k] = position
		}
	}
	return x
}

// fractionalSteps draws fractional Gaussian noise exactly, by circulant embedding.
func fractionalSteps(r *rand.Rand, n int, exponent float64) []float64 {
	size := 2
	for size < 2*n {
		size *= 2
	}
	z := make([]complex128, size)
	for i := range z {
		h := float64(min(i, size-i))
		z[i] = complex((math.Pow(h+1, exponent)+math.Pow(math.Abs(h-1), exponent))/2-math.Pow(h, exponent), 0)
	}
	fourier.CoefficientsRadix2(z)
	for i := range z {
		z[i] = cmplx.Sqrt(z[i]/complex(float64(size), 0)) * complex(r.NormFloat64(), r.NormFloat64())
	}
	steps := make([]float64, n)
	for i, value := range fourier.CoefficientsRadix2(z)[:n] {
		steps[i] = real(value)
	}
	return steps
}
