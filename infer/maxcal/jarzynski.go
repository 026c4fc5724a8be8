package maxcal

import (
	"errors"
	"fmt"
	"math"

	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/vec"
)

// An Estimate is the logarithm of a sampled mean, scaled. Its Error and Bias are
// the leading terms for many samples: trust them only if ESS is in the
// dozens, since what is missed is the rare sample with a large weight.
type Estimate struct {
	Value float64
	Error float64 // the standard error
	Bias  float64 // how far Value is expected to lie above the truth
	ESS   float64 // the effective number of samples, (Σ w)²/Σ w²
}

// FreeEnergy estimates a free-energy difference by Jarzynski's equality,
//
//	ΔF = -kT log E exp(-W/kT),
//
// from the work done in independent repeats of a protocol that starts in equilibrium.
func FreeEnergy(work []float64, kT float64) (Estimate, error) {
	if len(work) < 2 || !(kT > 0) || math.IsInf(kT, 1) {
		return Estimate{}, fmt.Errorf("there are %d values of the work and kT is %g; there must be at least 2, and kT positive", len(work), kT)
	}
	weights := make([]float64, len(work))
	for i, w := range work {
		if weights[i] = -w / kT; !(weights[i] < math.Inf(1)) {
			return Estimate{}, fmt.Errorf("value %d of the work is %g", i, w)
		}
	}
	n, logSum := float64(len(work)), logspace.Normalize(weights, weights)
	if logSum == logspace.Zero {
		return Estimate{}, errors.New("every value of the work is infinite")
	}
	effective := 1 / vec.Dot(weights, weights)
	variance := max(0, n/effective-1) / (n - 1) // of the mean weight, relative
	return Estimate{-kT * (logSum - math.Log(n)), kT * math.Sqrt(variance), kT * variance / 2, effective}, nil
}
