package sparse

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

// lattice is a walk on a torus with some edges missing and some long ones added.
func lattice(side int, key rng.Key) Matrix {
	r, n := key.Rand(), side*side
	var entries []Entry
	for x := range n {
		for _, step := range []int{1, n - 1, side, n - side, 0} {
			if r.IntN(200) == 0 {
				step = r.IntN(n)
			}
			if r.IntN(8) > 0 {
				entries = append(entries, Entry{int32(x), int32((x + step) % n), 0.2 * r.Float64()})
			}
		}
	}
	return Collect(n, slices.Values(entries))
}

// Both solutions satisfy their equations entry by entry, whether or not the
// weights fit a float64 and whichever way the pivots are found.
func TestSolutionsSatisfyTheirEquations(t *testing.T) {
	for trial, side := range []int{1, 2, 3, 7, 20, 45, 70} {
		m := lattice(side, rng.Seed(uint64(trial)))
		n, plan, r := m.Len(), NewPlan(m, m.Transpose()), rng.Seed(9).Rand()
		for _, cost := range []float64{0.01, 20, 2000} {
			s := System{Scale: make([]float64, n), Reward: logspace.Zeros(n), Source: logspace.Zeros(n)}
			s.Reward[r.IntN(n)], s.Source[r.IntN(n)] = -cost, cost
			leak := make([]float64, n)
			for x := range n {
				_, row := m.Row(x)
				s.Scale[x] = -cost * r.Float64()
				leak[x] = math.Log1p(-math.Exp(s.Scale[x]) * vec.Sum(row))
			}
			for _, s.Leak = range [][]float64{nil, leak} {
				z, l, err := plan.Solve(t.Context(), s)
				if err != nil {
					t.Fatal(err)
				}
				right, left, scaled := make([]float64, n), make([]float64, n), make([]float64, n)
				m.LogApply(right, z)
				vec.Add(scaled, l, s.Scale)
				m.Transpose().LogApply(left, scaled)
				for x := range n {
					right[x], left[x] = logspace.Add(right[x]+s.Scale[x], s.Reward[x]), logspace.Add(left[x], s.Source[x])
				}
				if d, at := logspace.Distance(append(z, l...), append(right, left...)); d > 1e-12 {
					t.Fatalf("side %d, cost %g: residual %g at %d", side, cost, d, at)
				}
			}
		}
	}
}

func TestThreadsDoNotChangeTheBytes(t *testing.T) {
	m := lattice(110, 1)
	plan, s := NewPlan(m, m.Transpose()), System{Reward: make([]float64, m.Len())}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	one, _, _ := plan.Solve(t.Context(), s)
	runtime.GOMAXPROCS(3)
	three, _, _ := plan.Solve(t.Context(), s)
	if len(one) == 0 || !slices.Equal(one, three) {
		t.Error("results differ")
	}
}

func TestDivergenceNamesAState(t *testing.T) {
	m := Collect(3, slices.Values([]Entry{{0, 1, 0.5}, {1, 1, 1.5}, {1, 2, 0.5}}))
	_, _, err := NewPlan(m, m.Transpose()).Solve(t.Context(), System{Reward: make([]float64, 3)})
	if diverged, ok := errors.AsType[*DivergenceError](err); !ok || diverged.State != 1 {
		t.Errorf("error is %v", err)
	}
}

// A positive vector that meets its equation in every row is the Perron vector.
// Costs confine it to a few cheap places, which nearly tie, so that plain
// iteration would take thousands of products.
func TestPerronMeetsItsEquationInEveryRow(t *testing.T) {
	const n = 3000
	r := rng.Seed(5).Rand()
	for _, c := range []struct {
		cost  float64
		steps []int // around a ring, besides one odd step at random
	}{{0, []int{0, 1}}, {1, []int{0, 1, n - 1}}, {1, []int{1, n - 1}}, {50, []int{0, 1, n - 1}}} {
		var entries []Entry
		scale := make([]float64, n)
		for x := range n {
			scale[x] = -c.cost * r.Float64()
			for _, step := range append(c.steps, 1+2*r.IntN(n/2)) { // odd steps alone give a period of 2
				entries = append(entries, Entry{int32(x), int32((x + step) % n), 0.1 + r.Float64()})
			}
		}
		if len(c.steps) == 3 {
			scale[7] = logspace.Zero
		}
		m := Collect(n, slices.Values(entries))
		z, converged := Perron(t.Context(), m, scale, scale, 900, 1e-13)
		if !converged {
			t.Fatalf("%v: no convergence", c)
		}
		var roots []float64
		for x := range n {
			if (z[x] == logspace.Zero) != (scale[x] == logspace.Zero) {
				t.Fatalf("%v: z is exp(%g) where the scale is exp(%g)", c, z[x], scale[x])
			} else if z[x] != logspace.Zero {
				roots = append(roots, scale[x]+m.logRow(x, z)-z[x])
			}
		}
		if low, high := slices.Min(roots), slices.Max(roots); !(high-low < 1e-9) {
			t.Errorf("%v: the rows give roots from exp(%g) to exp(%g)", c, low, high)
		}
	}
}

// Trees with long branches, a few loops and one-way edges, some of which are stored
// with a weight of 0, as in a controlled chain.
func TestCorridorsAgreeWithFronts(t *testing.T) {
	for trial := range 1000 {
		r := rng.Seed(5).At(trial).Rand()
		n, size := int32(2+r.IntN(60)), []float64{1e-9, 1, 100, 700, 2000}[trial%5]
		var entries []Entry
		for x := range n {
			y := r.Int32N(max(1, x))
			if r.IntN(2) == 0 {
				y = max(x-1, 0)
			}
			entries = append(entries, Entry{x, y, 1}, Entry{y, x, float64(r.IntN(5))}, Entry{x, x, r.Float64()})
			if r.IntN(8) == 0 {
				entries = append(entries, Entry{x, r.Int32N(n), 1})
			}
		}
		m, s := Collect(int(n), slices.Values(entries)), System{Reward: logspace.Zeros(int(n))}
		for x := range int(n) {
			_, weights := m.Row(x)
			if len(weights) > 1 && r.IntN(10) == 0 {
				weights[r.IntN(len(weights))] = 0
			}
			cost := size * r.Float64()
			s.Scale, s.Leak = append(s.Scale, -cost-math.Log(vec.Sum(weights))), append(s.Leak, math.Log(-math.Expm1(-cost)))
		}
		s.Reward[r.Int32N(n)], s.Reward[r.Int32N(n)] = 0, -3
		clean := Collect(int(n), m.Entries)
		want, _, _ := NewPlan(clean, clean.Transpose()).Solve(t.Context(), s)
		got, err := SumPaths(t.Context(), m, m.Transpose(), s)
		if worst, at := logspace.Distance(want, got); err != nil || worst > 1e-12 {
			t.Fatalf("trial %d: off by %g at state %d, error %v", trial, worst, at, err)
		}
	}
}
