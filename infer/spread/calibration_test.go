package spread

import (
	"cmp"
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/must"
)

var (
	sets      = flag.Int("sets", 30, "synthetic sets of each kind in TestCalibration")
	firstSeed = flag.Int("first", 0, "seed of the first of them")
)

func geometric(mean float64) func(*rand.Rand, int) int {
	return func(r *rand.Rand, _ int) int { return 2 + int(mean*r.ExpFloat64()) }
}

func shortAndOneLong(_ *rand.Rand, track int) int {
	if track == 0 {
		return 1000
	}
	return 6
}

func twoPopulations(r *rand.Rand, _ int) float64 { return []float64{0.1, 0.9}[r.IntN(2)] }

var kinds = []struct {
	name string
	synthetic
	motion Motion
}{
	{"clean", synthetic{tracks: 20, samples: 100}, Brownian},
	{"gaps", synthetic{tracks: 20, samples: 100, missing: 0.3}, Brownian},
	{"noise", synthetic{tracks: 20, samples: 100, noise: 1}, Brownian},
	{"blur", synthetic{tracks: 20, samples: 100, blur: true}, Brownian},
	{"drift", synthetic{tracks: 20, samples: 100, drift: func(t float64) float64 { return 0.3 * t }}, Directed},
	{"varying drift", synthetic{tracks: 20, samples: 100, missing: 0.1, drift: func(t float64) float64 { return 5 * math.Sin(2*math.Pi*t/33) }}, Brownian},
	{"mixed lengths", synthetic{tracks: 100, lengths: geometric(15), noise: 0.3}, Brownian},
	{"short and one long", synthetic{tracks: 300, lengths: shortAndOneLong}, Brownian},
	{"one track", synthetic{tracks: 1, samples: 200}, Brownian},
	{"two tracks", synthetic{tracks: 2, samples: 200, noise: 0.5}, Brownian},
	{"three tracks", synthetic{tracks: 3, samples: 100}, Brownian},
	{"subdiffusion with noise", synthetic{tracks: 20, samples: 200, exponent: 0.6, noise: 0.5}, Anomalous},
	{"superdiffusion with noise", synthetic{tracks: 20, samples: 200, exponent: 1.4, noise: 0.5}, Anomalous},
	{"uneven times", synthetic{tracks: 5, samples: 200, uneven: true, noise: 0.3, dimensions: 3}, Brownian},
	{"heavy tails", synthetic{tracks: 3, samples: 500, heavyTails: true}, Brownian},
	{"two populations", synthetic{tracks: 100, samples: 30, coefficient: twoPopulations, noise: 0.2}, Brownian},
	{"trap", synthetic{tracks: 10, samples: 300, relaxation: 10, noise: 0.3}, Confined},
	{"box", synthetic{tracks: 10, samples: 300, box: 8, noise: 0.3}, Confined},
	{"swimmers", synthetic{tracks: 20, samples: 100, speed: 0.5, noise: 0.3}, Directed},
	{"persistent", synthetic{tracks: 10, samples: 400, persistence: 3, noise: 0.1}, Directed},
	{"active", synthetic{tracks: 20, samples: 500, persistence: 10, passive: 0.1, noise: 0.1}, Directed},
}

// TestCalibration checks how often estimate ± 1.96 errors, and the intervals, hold
// the truth. With -v -sets 200 it prints the table in docs/benchmarks.md.
func TestCalibration(t *testing.T) {
	var covered, all float64
	for _, kind := range kinds {
		t.Run(kind.name, func(t *testing.T) {
			n, exponent := float64(*sets), cmp.Or(kind.exponent, 1)
			var coefficients, exponents, noises []float64
			var hits [5]float64
			motions, populations := map[Motion]int{}, map[int]int{}
			for seed := range *sets {
				d := must.Get(MSD(t.Context(), kind.record(*firstSeed+seed), Settings{MaxLag: 5}))
				coefficients, exponents, noises = append(coefficients, d.Coefficient), append(exponents, d.Exponent), append(noises, d.LocalisationError)
				motions[d.Motion]++
				populations[len(d.Populations)]++
				for i, hit := range []bool{
					math.Abs(d.Coefficient-0.5) <= 1.96*d.CoefficientError, holds(d.CoefficientInterval, 0.5),
					math.Abs(d.Exponent-exponent) <= 1.96*d.ExponentError, holds(d.ExponentInterval, exponent),
					holds(d.LocalisationInterval, kind.noise),
				} {
					if hit {
						hits[i] += 1 / n
					}
				}
			}
			t.Logf("D %.3f ± %.3f, exponent %.3f ± %.3f, noise %.2f, covered %.2f, %v, populations %v", stat.Mean(coefficients, nil), stat.StdDev(coefficients, nil),
				stat.Mean(exponents, nil), stat.StdDev(exponents, nil), stat.Mean(noises, nil), hits, motions, populations)
			checked := hits[:4]
			if kind.relaxation+kind.box+kind.speed+kind.persistence > 0 { // these have no exponent
				checked = hits[:2]
			}
			for _, share := range checked {
				covered, all = covered+share, all+1
				if share < 0.93-3*math.Sqrt(0.07*0.93/n) {
					t.Errorf("an interval held the truth %.0f%% of the time", 100*share)
				}
			}
			if float64(motions[kind.motion]) < 0.8*n {
				t.Errorf("the motions are %v, want %s", motions, kind.motion)
			}
		})
	}
	if all > 40 {
		must.Near(t, "coverage over all kinds", covered/all, 0.95, 0.025)
	}
}

// TestShortConfinedTracks checks tracks that are too short to show their confinement reliably.
// With -v -sets 200 it prints the table in docs/benchmarks.md.
func TestShortConfinedTracks(t *testing.T) {
	for _, s := range []synthetic{
		{tracks: 1, samples: 100, relaxation: 3},
		{tracks: 5, samples: 20, relaxation: 3, blur: true},
		{tracks: 10, samples: 30, relaxation: 3},
		{tracks: 10, samples: 30, box: 6},
		{tracks: 200, samples: 6, relaxation: 3},
		{tracks: 200, samples: 6, box: 6},
	} {
		s.noise = 0.2
		motions, covered := map[Motion]int{}, 0
		for seed := range *sets {
			d := must.Get(MSD(t.Context(), s.record(*firstSeed+seed), Settings{MaxLag: 5}))
			motions[d.Motion]++
			if holds(d.CoefficientInterval, 0.5) {
				covered++
			}
		}
		t.Logf("%d × %d, trap %g, box %g: %v, covered %d", s.tracks, s.samples, s.relaxation, s.box, motions, covered)
		if motions[Brownian] > *sets/3 || covered < *sets*4/5 {
			t.Error("too many are Brownian, or too few intervals hold D")
		}
	}
}

func holds(interval [2]float64, x float64) bool { return interval[0] <= x && x <= interval[1] }
