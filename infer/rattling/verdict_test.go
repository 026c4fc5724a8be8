package rattling

import (
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/traj"
)

// A potential writes the force -∇U/kT at q.
type potential func(force, q []float64)

// harmonic relaxes in so many frames.
func harmonic(frames float64) potential {
	return func(force, q []float64) {
		for c, x := range q {
			force[c] = -(x - 0.5) / (frames * equilibriumD)
		}
	}
}

// well is a Gaussian dip of so many kT in the middle of the first two coordinates.
func well(depth, width float64) potential {
	return func(force, q []float64) {
		clear(force)
		square := 0.0
		for _, x := range q[:min(2, len(q))] {
			square += (x - 0.5) * (x - 0.5) / (width * width)
		}
		for c, x := range q[:min(2, len(q))] {
			force[c] = -depth * math.Exp(-square/2) * (x - 0.5) / (width * width)
		}
	}
}

// eggBox has two wells of so many kT along every coordinate.
func eggBox(depth float64) potential {
	return func(force, q []float64) {
		for c, x := range q {
			force[c] = 2 * math.Pi * depth * math.Sin(4*math.Pi*x)
		}
	}
}

const equilibriumD = 5e-4 // per frame

// equilibrium returns runs of overdamped motion with uniform noise in the reflecting unit cube.
func equilibrium(seed, runs, frames, d int, u potential) (paths []traj.Path) {
	const substeps, warmUp = 3, 300
	for run := range runs {
		r, x := rng.Seed(uint64(seed)).At(run).Rand(), grid(d, frames)
		q, force := make([]float64, d), make([]float64, d)
		for c := range q {
			q[c] = r.Float64()
		}
		for k := -warmUp * substeps; k < frames*substeps; k++ {
			u(force, q)
			for c := range q {
				q[c] += equilibriumD/substeps*force[c] + math.Sqrt(2*equilibriumD/substeps)*r.NormFloat64()
				q[c] = 1 - math.Abs(1-math.Abs(q[c]))
				x[c][max(k/substeps, 0)] = q[c]
			}
		}
		paths = append(paths, traj.Even(1, x...))
	}
	return paths
}

var seeds = flag.Int("seeds", 2, "seeds of each case in TestVerdicts")

// With -v -seeds 40 this prints the table in docs/benchmarks.md.
func TestVerdicts(t *testing.T) {
	walking := func(runs, windows, d int, diffusion law) func(int) []traj.Path {
		return func(seed int) []traj.Path { return walks(seed, runs, windows, d, diffusion) }
	}
	trapped := func(d int, u potential) func(int) []traj.Path {
		return func(seed int) []traj.Path { return equilibrium(seed, 5, 6000, d, u) }
	}
	for _, c := range []struct {
		name         string
		paths        func(seed int) []traj.Path
		usual, wrong Verdict // usual may be ""
	}{
		{"uniform", walking(5, 850, 2, uniform), NotSupported, Supported},
		{"spells", walking(5, 420, 7, spells), "", Supported},
		{"spells in one run", walking(1, 850, 7, spells), "", Supported},
		{"stiff trap", trapped(2, harmonic(2)), "", Supported},
		{"stiff trap in 7", trapped(7, harmonic(2)), "", Supported},
		{"well", trapped(2, well(5, 0.06)), NotSupported, Supported},
		{"egg box", trapped(3, eggBox(6)), "", Supported},
		{"selection", walking(5, 850, 2, ito), Supported, NotSupported},
		{"selection in short runs", walking(5, 420, 2, ito), "", NotSupported},
		{"selection in one run", walking(1, 2000, 2, ito), "", NotSupported},
		{"selection in 7", walking(5, 1200, 7, ito), "", NotSupported},
		{"selection in 30", walking(5, 200, 30, ito), "", NotSupported},
	} {
		t.Run(c.name, func(t *testing.T) {
			verdicts := map[Verdict]int{}
			for seed := range *seeds {
				paths := c.paths(seed)
				d := len(paths[0].Values)
				r := must.Get(Analyze(paths, plain(d), Defaults()))
				verdicts[r.Selection]++
				if r.Selection == Supported && r.Interval[0] <= 0 || r.Selection == NotSupported && r.Interval[0] > 0.2/float64(d) {
					t.Errorf("%s with gamma in %.2f", r.Selection, r.Interval)
				}
			}
			t.Log(verdicts)
			if 20*verdicts[c.wrong] > *seeds || c.usual != "" && 2*verdicts[c.usual] < *seeds {
				t.Error("too many wrong verdicts")
			}
		})
	}
}

func TestAWindowThatOutlastsRelaxation(t *testing.T) {
	paths, s := equilibrium(1, 5, 6000, 2, well(5, 0.06)), Defaults()
	if r := must.Get(Analyze(paths, plain(2), s)); r.Selection != NotSupported || r.Window != 6 || !strings.Contains(r.Reason, "outlasts relaxation") {
		t.Error(r.Window, r.Reason)
	}
	s.Window = 56
	if r := must.Get(Analyze(paths, plain(2), s)); r.Selection != Undetermined || r.Window != 56 || r.TestCorrelation < 0.3 {
		t.Error(r.Window, r.Reason)
	}
}

func TestNoisyStepsCannotRuleSelectionOut(t *testing.T) {
	paths := walks(1, 5, 850, 2, ito)
	for run, p := range paths {
		r := rng.Seed(9).At(run).Rand()
		for _, x := range p.Values {
			for k := range x {
				x[k] += 0.08 * r.NormFloat64()
			}
		}
	}
	if r := must.Get(Analyze(paths, plain(2), Defaults())); r.Selection == NotSupported || !noiseDominates(paths, 0.1) {
		t.Error(r.Reason)
	}
}
