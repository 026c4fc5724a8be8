// Package pathint is path-integral control in Kappen's form. For
//
//	dx = f dt + g (u dt + dξ),   dξ ~ N(0, ν dt)
//	cost = E[φ(x(T)) + ∫ (V + u'Ru/2) dt],   R = λ ν⁻¹
//
// the optimal cost-to-go and control are averages over sampled paths:
//
//	S = φ + Σ [(V + û'Rû/2) dt + û'R dξ]
//	J = -λ log mean exp(-S/λ),   u = û + Σ w dξ/dt,   w ∝ exp(-S/λ)
//
// û is any controller to sample under. With û = 0 this is the Feynman-Kac formula;
// otherwise û'R dξ is Girsanov's term, and a better û only lowers the variance.
package pathint

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// A Problem is a stochastic control problem. Its functions are called from several
// threads at once.
type Problem struct {
	// System must be affine in its action. The noise enters with the action, as
	// u + dξ/dt, so the action's bounds do not apply.
	System sim.System
	// Noise is ν and Lambda is λ, which together fix the price of control.
	Noise  mat.Symmetric
	Lambda float64
	// Cost is V, per second, at a time counted from the start. Final is φ. Either
	// may be nil, and +Inf forbids a state.
	Cost  func(x []float64, time float64) float64
	Final func(x []float64) float64
	// Steps is the horizon, in steps of the system.
	Steps int

	task *task.Task // from FromTask
}

// Settings configure the sampling.
type Settings struct {
	Samples int    `yaml:"samples" help:"paths per estimate" min:"2" max:"1e8"`
	Seed    uint64 `yaml:"seed"    help:"seed of the noise"`
}

// Defaults returns 10,000 samples.
func Defaults() Settings { return Settings{Samples: 10_000} }

// An Estimate is the optimal cost-to-go and first control at a state, each with its
// standard error. Both are consistent, but biased by about 1/ESS; the errors are
// to be trusted only when ESS is well above 1.
type Estimate struct {
	CostToGo, CostToGoError float64
	Control, ControlError   []float64
	ESS                     float64 // the effective sample size, 1/Σw²
}

// ErrNoFinitePath means that every sampled path had an infinite or undefined cost.
var ErrNoFinitePath = errors.New("no sampled path has a finite cost")

// estimate turns costs into weights, and averages the first actions applied.
func estimate(costs []float64, applied sim.Batch, lambda float64) (Estimate, error) {
	costToGo, ess := logspace.Reweight(costs, lambda)
	if ess == 0 {
		return Estimate{}, ErrNoFinitePath
	}
	w, deviation := costs, make([]float64, len(costs))
	e := Estimate{CostToGo: costToGo, CostToGoError: lambda * math.Sqrt(max(0, 1/ess-1/float64(len(w)))), ESS: ess}
	for _, u := range applied {
		mean := vec.Dot(w, u[:len(w)])
		vec.Affine(deviation, 1, u[:len(w)], -mean)
		vec.Mul(deviation, deviation, w)
		e.Control, e.ControlError = append(e.Control, mean), append(e.ControlError, math.Sqrt(vec.Dot(deviation, deviation)))
	}
	return e, nil
}

// maxNumbers limits what an estimate keeps to 4 GB.
const maxNumbers = 5e8

// noise is the law of dξ/dt over one step.
type noise struct {
	root  mat.TriDense // L, with L L' = ν/dt
	price mat.SymDense // R dt
}

// newNoise checks what sampling and babbling have in common.
func newNoise(nu mat.Symmetric, lambda, dt float64, steps int, s Settings) (*noise, error) {
	if err := limits.Check(s); err != nil {
		return nil, err
	}
	if !(lambda > 0 && dt > 0 && steps > 0) || math.IsInf(lambda+dt, 0) {
		return nil, fmt.Errorf("lambda, dt and steps are %g, %g and %d; each must be positive and finite", lambda, dt, steps)
	}
	if nu == nil {
		return nil, errors.New("the problem has no noise")
	}
	var covariance mat.SymDense
	var cholesky mat.Cholesky
	n := new(noise)
	covariance.ScaleSym(1/dt, nu)
	if !cholesky.Factorize(&covariance) || cholesky.InverseTo(&n.price) != nil {
		return nil, errors.New("the noise's covariance must be positive definite")
	}
	cholesky.LTo(&n.root)
	n.price.ScaleSym(lambda, &n.price)
	return n, nil
}

// addGirsanov adds û'R(applied - û/2) dt, which is û'Rû dt/2 + û'R dξ if the paths follow û.
func (n *noise) addGirsanov(dst []float64, u, applied sim.Batch) {
	for i := range u {
		for j := range u {
			vec.AddProduct(dst, dst, n.price.At(i, j), u[i], applied[j])
			vec.AddProduct(dst, dst, -n.price.At(i, j)/2, u[i], u[j])
		}
	}
}

// colour turns rows of standard normal numbers into samples of dξ/dt.
func (n *noise) colour(rows sim.Batch) {
	for i := len(rows) - 1; i >= 0; i-- {
		vec.Scale(rows[i], n.root.At(i, i), rows[i])
		for j := range i {
			vec.AddScaled(rows[i], rows[i], n.root.At(i, j), rows[j])
		}
	}
}
