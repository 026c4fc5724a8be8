package rattling

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/traj"
)

func plain(d int) Observables { return Columns(numbered("q", d), nil) }

// A law gives the diffusion coefficient of one run from its first coordinate.
type law func(key rng.Key) func(q float64, step int) float64

func uniform(rng.Key) func(float64, int) float64 { return func(float64, int) float64 { return 1e-3 } }

// ito has the steady state p ∝ 1/D.
func ito(rng.Key) func(float64, int) float64 {
	return func(q float64, _ int) float64 { return 1e-3 * math.Exp(1.5*math.Cos(math.Pi*q)) }
}

// spells turns calm and back every 100 s on average, wherever the system is.
func spells(key rng.Key) func(float64, int) float64 {
	calm := key.IntN(2) == 0
	return func(_ float64, step int) float64 {
		calm = calm != (key.At(step).Uniform() < 1e-3)
		if calm {
			return 1e-4
		}
		return 1e-3
	}
}

// walks returns runs in the reflecting unit cube, sampled every 0.1 s.
func walks(seed, runs, windows, d int, diffusion law) (paths []traj.Path) {
	for run := range runs {
		key := rng.Seed(uint64(seed)).At(run)
		q, coefficient := grid(d, 14*(windows-1)+57), diffusion(key.For("law"))
		for c := range q {
			key.At(c).Normals(q[c])
			q[c][0] = key.For("start").At(c).Uniform()
		}
		for k := 1; k < len(q[0]); k++ {
			sd := math.Sqrt(0.2 * coefficient(q[0][k-1], k))
			for c := range q {
				q[c][k] = 1 - math.Abs(1-math.Abs(q[c][k-1]+sd*q[c][k]))
			}
		}
		paths = append(paths, traj.Even(0.1, q...))
	}
	return paths
}

func TestOf(t *testing.T) {
	q := grid(2, 57)
	for k := range 57 {
		q[0][k], q[1][k] = math.Sin(float64(k)), math.Cos(2*float64(k))
	}
	must.Near(t, "R", Of(0.1, 1e-9, q), -0.620402479884, 1e-11)
	s := Defaults()
	s.Normalise = false
	must.Near(t, "R of a window", must.Get(Measure([]traj.Path{traj.Even(0.1, q...)}, plain(2), s)).R[0], -0.620402479884, 1e-11)
}

func TestOwnRunDensityMistakesCalmSpellsForSelection(t *testing.T) {
	w := must.Get(Measure(walks(1, 5, 420, 7, spells), plain(7), Defaults()))
	_, correlation := Fit(w.R, must.Get(w.Density(0)).LogP)
	must.Near(t, "correlation", correlation, 0.9, 0.05)
}

func TestRunsThatWarmUpAreNotSelection(t *testing.T) {
	var paths []traj.Path
	for run := range 20 {
		q := grid(3, 3000)
		for c := range q {
			rng.Seed(1).At(run).At(c).Normals(q[c][1:])
			for k := 1; k < len(q[c]); k++ {
				q[c][k] = q[c][k-1] + math.Exp(float64(k)/2000)*q[c][k]
			}
		}
		paths = append(paths, traj.Even(1, q...))
	}
	if r := must.Get(Analyze(paths, plain(3), Defaults())); r.Selection == Supported || r.Correlation < 0.5 || !strings.Contains(r.Reason, "means and trends") {
		t.Error(r.Correlation, r.Reason)
	}
}

func TestThinEvidenceIsUndetermined(t *testing.T) {
	apart := walks(1, 4, 850, 2, uniform)
	for run, p := range apart {
		for k := range p.Times {
			p.Values[0][k] += 5 * float64(run)
			p.Values[1][k] += 5 * float64(run)
		}
	}
	still := []traj.Path{traj.Even(1, grid(2, 3000)...), traj.Even(1, grid(2, 3000)...)}
	for want, paths := range map[string][]traj.Path{
		"1 windows are too few": walks(1, 1, 1, 2, ito), "420 windows are too few": walks(1, 1, 420, 2, ito),
		"different regions": apart, "does not vary": still,
	} {
		if r := must.Get(Analyze(paths, plain(2), Defaults())); r.Selection != Undetermined || !strings.Contains(r.Reason, want) {
			t.Errorf("%s: %s, want %q", r.Selection, r.Reason, want)
		}
	}
}

func TestUnitsDoNotChangeTheEvidence(t *testing.T) {
	paths := walks(2, 3, 200, 2, ito)
	before := must.Get(Analyze(paths, plain(2), Defaults()))
	for _, p := range paths {
		for k := range p.Times {
			p.Values[1][k] *= 1e-7
		}
	}
	after := must.Get(Analyze(paths, plain(2), Defaults()))
	must.Near(t, "gamma", after.Gamma, before.Gamma, 1e-9)
	must.Near(t, "R", after.R[5], before.R[5]+math.Log(1e-7), 1e-9)
	if calmest := before.Q[0][before.Lowest(3)[0]]; calmest < 0.7 {
		t.Errorf("the calmest configuration is at %g, but D is least at 1", calmest)
	}
}

func TestMissingFramesArePairedByTime(t *testing.T) {
	p := walks(3, 1, 1, 1, uniform)[0]
	var v []float64
	for k := 1; k < p.Len(); k++ {
		if k%9 < 2 {
			p.Values[0][k] = math.NaN()
		} else {
			v = append(v, (p.Values[0][k]-p.Values[0][0])/math.Sqrt(p.Times[k]))
		}
	}
	must.Near(t, "R", must.Get(Measure([]traj.Path{p}, plain(1), Defaults())).R[0], math.Log(stat.Variance(v, nil)+1e-9)/2, 1e-9)
	s := Defaults()
	s.Coverage = 1
	if _, err := Measure([]traj.Path{p}, plain(1), s); err == nil || !strings.Contains(err.Error(), "gaps") {
		t.Error(err)
	}
}

func TestObservablesIgnoreWhatTheyClaimTo(t *testing.T) {
	for _, body := range []traj.Body{{Members: 3, Axes: 2, Heading: true}, {Members: 4, Axes: 2}, {Members: 2, Axes: 2}} {
		size := body.Size()
		x, moved := grid(body.Members*size, 5), grid(body.Members*size, 5)
		for c := range x {
			rng.Seed(4).At(c).Normals(x[c])
		}
		sin, cos := math.Sincos(0.7)
		for c := 0; c < len(x); c += size {
			for k := range 5 {
				moved[c][k], moved[c+1][k] = 3+cos*x[c][k]-sin*x[c+1][k], sin*x[c][k]+cos*x[c+1][k]-8
				if body.Heading {
					moved[c+2][k] = x[c+2][k] + 0.7
				}
			}
		}
		swapped := slices.Concat(moved[size:], moved[:size])
		invariant, unlabelled := must.Get(Invariant(body)), must.Get(Unlabelled(body))
		for c, name := range invariant.Names {
			must.Near(t, name, invariant.of(moved)[c][2], invariant.of(x)[c][2], 1e-12)
			must.Near(t, unlabelled.Names[c], unlabelled.of(swapped)[c][2], unlabelled.of(x)[c][2], 1e-12)
		}
	}
}

func TestTreeAgreesWithBruteForce(t *testing.T) {
	points, numbers := grid(500, 3), make([]int, 500)
	for i, point := range points {
		for c := range point {
			point[c], numbers[i] = float64(rng.Seed(5).At(i).At(c).IntN(6)), i // many ties
		}
	}
	for _, k := range []int{1, 10, 200, 450} { // the last is more than most points have
		s := search{tree: newTree(points, numbers), k: k}
		for i, point := range points {
			var all []neighbour
			for j, other := range points {
				if j < i-40 || j >= i+90 {
					all = append(all, neighbour{math.Round(math.Pow(floats.Distance(point, other, 2), 2)), j})
				}
			}
			slices.SortStableFunc(all, func(a, b neighbour) int { return int(a.square - b.square) })
			found, want := s.nearest(point, max(i-40, 0), i+90), all[:min(k, len(all))]
			slices.SortFunc(found, func(a, b neighbour) int { return closer(b, a) - closer(a, b) })
			if !slices.Equal(found, want) {
				t.Fatalf("point %d: %v, want %v", i, found, want)
			}
		}
	}
}

// samples returns windows at independent draws, in two runs.
func samples(seed uint64, o Observables, draw func(z float64) float64) Windows {
	const n = 4000
	w := Windows{Settings: Defaults(), Observables: o, Q: grid(1, n), R: make([]float64, n), Time: make([]float64, n)}
	w.Settings.Neighbours = 100
	rng.Seed(seed).Normals(w.Q[0])
	for i, z := range w.Q[0] {
		w.Q[0][i], w.Run = draw(z), append(w.Run, 2*i/n)
	}
	return w
}

func TestDensityOnACircle(t *testing.T) {
	w := samples(1, Columns([]string{"angle"}, []bool{true}), func(z float64) float64 { return 100 * z })
	must.Near(t, "log p", stat.Mean(must.Get(w.Density(math.Inf(1))).LogP, nil), -math.Log(2*math.Pi), 0.03)
}

func TestMixOfTwoGaussians(t *testing.T) {
	a := samples(1, plain(1), func(z float64) float64 { return z - 1 })
	b := samples(2, plain(1), func(z float64) float64 { return z + 1 })
	exact := func(q float64) float64 { return math.Exp(-(q*q+1)/2) / (2 * math.Cosh(q) * math.Sqrt(2*math.Pi)) }
	mass := 0.0
	for q := -8.0; q < 8; q += 0.01 {
		mass += 0.01 * exact(q)
	}
	m := must.Get(Mix(a, b))
	must.Near(t, "overlap", m.Overlap, 2*mass, 0.04)
	mixed := samples(3, plain(1), func(z float64) float64 { return z / 2 })
	predicted, _, err := m.Compare(mixed)
	if err != nil {
		t.Fatal(err)
	}
	for i, q := range mixed.Q[0] {
		predicted[i] -= math.Log(exact(q) / mass)
	}
	must.Near(t, "error of log p", stat.Mean(predicted, nil), 0, 0.06)
}

func TestRolloutsGiveTheLocalDiffusion(t *testing.T) {
	var rollouts []traj.Path
	for start := range 40 {
		at := (float64(start) + 0.5) / 40
		for repeat := range 200 {
			q := grid(1, 4)
			rng.Seed(6).At(start).At(repeat).Normals(q[0])
			q[0][0] = at
			for k := 1; k < 4; k++ {
				q[0][k] = q[0][k-1] + math.Sqrt(0.2*ito(0)(at, 0))*q[0][k]
			}
			rollouts = append(rollouts, traj.Even(0.1, q...))
		}
	}
	w := must.Get(MeasureRollouts(rollouts, plain(1), Defaults()))
	for i, at := range w.Q[0] {
		must.Near(t, "R", w.R[i], math.Log(2*ito(0)(at, 0))/2, 0.16)
	}
	r := must.Get(w.TestAgainst(must.Get(Measure(walks(7, 10, 3000, 1, ito), plain(1), Defaults()))))
	must.Near(t, "gamma", r.Gamma, 2, 0.4)
	if r.Selection != Supported || w.Len() != 40 {
		t.Error(r.Reason)
	}
}

// Particles diffuse faster on the left of a box, and so gather on the right.
func ExampleAnalyze() {
	paths := walks(1, 5, 850, 2, ito)
	result, err := Analyze(paths, Columns([]string{"x", "y"}, nil), Defaults())
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Len(), "windows:", result.Selection)
	// Output: 4250 windows: supported
}
