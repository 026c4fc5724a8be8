package main

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/internal/must"
)

func TestAPairBeatsFasterOnMoreFuel(t *testing.T) {
	found := findings(t, beatingPair)
	must.Near(t, "a lone particle's bursts", found("lone")[0], 0, 0)
	must.Near(t, "the period", found("period")[0], 3.2, 0.1)
	if f := found("Frequency"); !slices.IsSorted(f) || f[4] < 3*f[0] {
		t.Errorf("the frequencies are %v", f)
	}
}

func TestGapDensityIntegratesToOne(t *testing.T) {
	line := gapDensity("", []float64{0.1, 0.6, 0.7, 3})
	must.Near(t, "the integral", floats.Sum(line.Y)*(line.X[1]-line.X[0]), 1, 1e-12)
	must.Near(t, "the mode", line.X[floats.MaxIdx(line.Y)], 0.625, 1e-12)
}

func TestAnyLeaderLowersRattling(t *testing.T) {
	found := findings(t, designByRattling)
	must.Near(t, "the gap from Eq. 4.7", found("Largest gap")[0], 0, 0.1)
	must.Near(t, "the sampled drop at variance 4", found("sampled")[0], -25.8407+14.6896, 0.3)
	if highest := found("any leader")[0]; highest >= 0 {
		t.Errorf("a leader changes R by %g", highest)
	}
}

func TestDensityAcrossDesigns(t *testing.T) {
	found := findings(t, designAndDensity)
	must.Near(t, "γ of Gaussian clouds", found("13 leaders")[0], 1, 0.15)
	if r := found("mean R"); r[1] > r[0]-10 {
		t.Errorf("R is %g without a leader and %g with one", r[0], r[1])
	}
}

func TestTheActuatorNeedsASecondParticle(t *testing.T) {
	if swings := findings(t, microgenerator)("Swing"); swings[0] < 0.5 || swings[1] > 0.01 {
		t.Errorf("the stroke swings by %g in a pair and %g alone", swings[0], swings[1])
	}
}
