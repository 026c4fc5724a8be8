package rattling

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// DriveEntropy is the entropy, in nats per arm and move, of a drive whose two-valued
// targets are each replaced by a coin toss with the chance randomness.
func DriveEntropy(randomness float64) float64 {
	return stat.Entropy([]float64{randomness / 2, 1 - randomness/2})
}

// RandomnessDisorder is the disorder of such a drive, for a [Melt]. A target is wrong
// with the chance w = randomness/2, and so has 4w(1-w) of a coin toss's variance.
func RandomnessDisorder(randomness float64) float64 { return randomness * (2 - randomness) }

// InertiaDisorder is the disorder, for a [Melt], of bodies that coast for a time tau
// under a drive with a move every so often. In one move a body coasts the share
// (tau/move)(1 - exp(-move/tau)) of a push's displacement; this is its square.
func InertiaDisorder(tau, move float64) float64 {
	share := -tau / move * math.Expm1(-move/tau)
	return share * share
}

// A Melt predicts how order dissolves as disorder is added to a system (the thesis's
// Figs. 3.5D and 3.6A), from measurements of the ordered system and of a fully
// disordered one.
//
// A disorder of v, from 0 to 1, replaces that share of the covariance C(q) of Eq. 3.2
// by the covariance of the disordered system, which is the same everywhere. By
// Minkowski's inequality det^(1/d) is concave, so in d dimensions
//
//	exp(2R/d) ≥ (1 - v) exp(2R₀/d) + v exp(2R₁/d),
//
// with equality if the two covariances have one shape. The prediction is that bound, and
// Eq. 3.3 turns it into a steady state, up to γ and the normalisation.
type Melt struct {
	Dimensions int
	// Disordered is R₁, the mean rattling under full disorder, such as a random drive.
	Disordered float64
}

// Rattling returns that of a configuration whose rattling without disorder is ordered.
// With ordered at -Inf it is the floor that no configuration can go below.
func (m Melt) Rattling(ordered, disorder float64) float64 {
	half := float64(m.Dimensions) / 2
	return half * floats.LogSumExp([]float64{math.Log1p(-disorder) + ordered/half, math.Log(disorder) + m.Disordered/half})
}

// LogDensity returns log p at a configuration, from its log p in the ordered and in the fully
// disordered system. Eq. 3.3 turns the bound into the power mean
//
//	p^(-κ) = (1 - v) p₀^(-κ) + v p₁^(-κ),  κ = 2/(γd),
//
// up to the normalisation. At the γ = 2/d of diffusion this is Eq. 3.4 with weights.
func (m Melt) LogDensity(ordered, disordered, disorder, gamma float64) float64 {
	m.Disordered = -disordered / gamma
	return -gamma * m.Rattling(-ordered/gamma, disorder)
}
