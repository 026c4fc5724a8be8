package report

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/caliber/caliber/infer/spread"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/traj"
)

// Beads in a gel relax within a frame, so their motion could be noise.
func TestAnElasticPlateauIsNotDroppedSilently(t *testing.T) {
	const deviation, radius, temperature = 0.05, 0.5, 293 // µm, µm, K
	random := rand.New(rand.NewPCG(1, 2))
	gel := traj.Recording{LengthUnit: "µm", TimeUnit: "s"}
	for range 30 {
		gel.Paths = append(gel.Paths, traj.Even(0.04, sampled(500, func(float64) float64 { return deviation * random.NormFloat64() })))
	}
	warns := func(d spread.Diffusion) bool { return strings.Contains(strings.Join(msdRemarks(d), " "), "plateau") }
	s := spread.Settings{Radius: radius, Temperature: temperature}
	if !warns(must.Get(spread.MSD(t.Context(), gel, s))) {
		t.Error("no remark")
	}
	s.LocalisationError = new(0.0)
	d := must.Get(spread.MSD(t.Context(), gel, s))
	want := 1.380649e-23 * temperature / (math.Pi * radius * 1e-6 * 6 * deviation * deviation * 1e-12)
	if g := d.Moduli.Storage; warns(d) || len(g) == 0 || math.Abs(g[len(g)/2]/want-1) > 0.05 {
		t.Errorf("with no noise, G' is %v, want %v; the remarks are %q", g, want, msdRemarks(d))
	}
}
