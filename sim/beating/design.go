package beating

import (
	"errors"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/rng"
)

// A Design gives each particle the parameter U of the diffusive model (thesis
// section 4.2.2). A lower U stands for a larger patch and stronger bursts.
type Design []float64

// Leader returns n particles of which the first has U = offset and the rest 0.
func Leader(n int, offset float64) Design {
	u := make(Design, n)
	u[0] = offset
	return u
}

// RandomDesign draws n values of U from a normal distribution of mean zero.
func RandomDesign(n int, variance float64, seed uint64) Design {
	u := make(Design, n)
	rng.Seed(seed).For("design").Normals(u)
	floats.Scale(math.Sqrt(variance), u)
	return u
}

func (u Design) logStrengths() []float64 {
	logs := floats.ScaleTo(make([]float64, len(u)), -1, u)
	floats.AddConst(-floats.LogSumExp(logs), logs)
	return logs
}

// Strengths returns each particle's share of the bursts, exp(-U)/Z (Eq. 4.4).
func (u Design) Strengths() []float64 {
	a := u.logStrengths()
	for i := range a {
		a[i] = math.Exp(a[i])
	}
	return a
}

// Covariance returns the covariance per second of the particles' radii (Eq. 4.6).
func (u Design) Covariance() *mat.SymDense {
	kicks := mat.NewDense(len(u), len(u), slices.Repeat(u.Strengths(), len(u)))
	for i := range u {
		kicks.Set(i, i, 0)
	}
	var c mat.SymDense
	c.SymOuterK(1, kicks)
	return &c
}

// Rattling returns half the log-determinant of Covariance (Eq. 4.7).
func (u Design) Rattling() float64 {
	return math.Log(float64(len(u)-1)) + floats.Sum(u.logStrengths())
}

// FentonWilkinson approximates MeanRattling by taking Z to be log-normal. It is
// Eq. 4.9 corrected, and is good up to a variance of about 1.
func FentonWilkinson(n int, variance float64) float64 {
	size := float64(n)
	// variance - log(1 + (exp(variance) - 1)/n), in a form that cannot overflow
	spread := -math.Log(1/size + (1-1/size)*math.Exp(-variance))
	return math.Log(size-1) - size*math.Log(size) - size*spread/2
}

// MeanRattling returns the exact mean of Rattling over designs of n particles
// whose U are independent and normal. The mean of U has no effect.
func MeanRattling(n int, variance float64) float64 {
	// E log Z is the integral over s of exp(-t) - L(t)^n, where t = exp(s) and
	// L(t) = E exp(-t exp(-U)). The trapezoid rule converges geometrically here.
	const tail, step = 8.5, 0.25
	size, sd := float64(n), math.Sqrt(variance)
	dz := step / max(0.5, sd)
	logZ := 0.0
	for s := -30 - math.Log(size) - tail*sd; s < 5+tail*sd; s += step {
		complement := 0.0 // 1 - L, which keeps its digits where L is near 1
		for z := -tail; z < tail; z += dz {
			complement -= math.Expm1(-math.Exp(s+sd*z)) * math.Exp(-z*z/2) * dz / math.Sqrt(2*math.Pi)
		}
		logZ += (math.Exp(-math.Exp(s)) - math.Exp(size*math.Log1p(-min(1, complement)))) * step
	}
	return math.Log(size-1) - size*logZ
}

// Radii is one run of the diffusive model (Eq. 4.5), in which the bursts of
// each particle give the radii of all the others one and the same random kick.
type Radii struct {
	strengths, radii, kicks []float64
	key                     rng.Key
	time                    float64
	steps                   int
}

// NewRadii starts the diffusive model with every radius at zero.
func NewRadii(u Design, seed uint64) (*Radii, error) {
	if sum := floats.Sum(u); len(u) < 2 || math.IsNaN(sum) || math.IsInf(sum, 0) {
		return nil, errors.New("a design needs a finite U for each of two or more particles")
	}
	return &Radii{
		strengths: u.Strengths(), radii: make([]float64, len(u)), kicks: make([]float64, len(u)),
		key: rng.Seed(seed).For("radii"),
	}, nil
}

// AdvanceTo draws the radii at time t, exactly and in one step.
func (r *Radii) AdvanceTo(t float64) {
	if t <= r.time {
		return
	}
	r.key.At(r.steps).Normals(r.kicks)
	floats.Mul(r.kicks, r.strengths)
	all, scale := floats.Sum(r.kicks), math.Sqrt(t-r.time)
	for i, own := range r.kicks {
		r.radii[i] += scale * (all - own)
	}
	r.time, r.steps = t, r.steps+1
}

// Columns names the entries of State: r1, r2, ...
func (r *Radii) Columns() (names []string) {
	for i := range r.radii {
		names = append(names, "r"+strconv.Itoa(i+1))
	}
	return names
}

// State appends the present radii to dst.
func (r *Radii) State(dst []float64) []float64 { return append(dst, r.radii...) }
