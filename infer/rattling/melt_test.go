package rattling

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
)

func TestDisorders(t *testing.T) {
	must.Near(t, "entropy of a fixed drive", DriveEntropy(0), 0, 0)
	must.Near(t, "entropy of a random drive", DriveEntropy(1), math.Ln2, 1e-15)
	must.Near(t, "entropy when a tenth is wrong", DriveEntropy(0.2), 0.3250829734, 1e-10)
	must.Near(t, "variance of such a target", RandomnessDisorder(0.2), stat.PopVariance([]float64{1, -1}, []float64{0.9, 0.1}), 1e-15)
	must.Near(t, "no inertia", InertiaDisorder(0, 0.5), 0, 0)
	must.Near(t, "coasting for one move", InertiaDisorder(0.5, 0.5), 0.3995764009, 1e-10)
}

// Under Itô diffusion p ∝ 1/D exactly, so γ is 2/d, and noise that is added to D melts it.
func TestMeltPredictsADiffusion(t *testing.T) {
	const disorder, disordered = 0.3, 4e-3
	melted := func(rng.Key) func(float64, int) float64 {
		return func(q float64, _ int) float64 { return (1-disorder)*ito(0)(q, 0) + disorder*disordered }
	}
	m := Melt{Dimensions: 1, Disordered: math.Log(2*disordered) / 2}
	// share is the predicted share of the time in the third where D is least.
	share := func(disorder float64) float64 {
		var part, whole float64
		for q := 0.005; q < 1; q += 0.01 {
			p := math.Exp(-2 * m.Rattling(math.Log(2*ito(0)(q, 0))/2, disorder))
			whole += p
			if q > 2.0/3 {
				part += p
			}
		}
		return part / whole
	}
	const runs = 60
	observed := 0.0
	for _, p := range walks(2, runs, 2000, 1, melted) {
		observed += float64(floats.Count(func(q float64) bool { return q > 2.0/3 }, p.Values[0])) / float64(runs*p.Len())
	}
	must.Near(t, "share of the time", share(disorder), observed, 0.04)
	if share(0)-observed < 0.15 {
		t.Errorf("the share only fell from %.2f to %.2f", share(0), observed)
	}
	must.Near(t, "p ∝ 1/D", m.LogDensity(-math.Log(1e-3), -math.Log(disordered), disorder, 2), -math.Log((1-disorder)*1e-3+disorder*disordered), 1e-12)
	must.Near(t, "floor", m.Rattling(math.Inf(-1), disorder), math.Log(2*disorder*disordered)/2, 1e-12)
}
