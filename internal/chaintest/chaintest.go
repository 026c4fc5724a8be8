// Package chaintest holds the small chains and brute-force sums that the tests
// of the exact solvers share.
package chaintest

import (
	"iter"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/chain"
	"github.com/caliber/caliber/internal/must"
)

// Rows returns the chain with the given rows.
func Rows(rows ...[]float64) *chain.Chain {
	m := mat.NewDense(len(rows), len(rows), nil)
	for x, row := range rows {
		m.SetRow(x, row)
	}
	return must.Get(chain.FromMatrix(m))
}

// Three is the lazy walk on three states in a line.
func Three() *chain.Chain {
	return Rows([]float64{0.5, 0.5, 0}, []float64{0.25, 0.5, 0.25}, []float64{0, 0.5, 0.5})
}

// Line is the walk on n states that steps right with the given probability and
// left otherwise. A blocked step stays put.
func Line(n int, right float64) *chain.Chain {
	var edges []chain.Edge
	for x := range n {
		edges = append(edges, chain.Edge{From: x, To: min(x+1, n-1), Probability: right}, chain.Edge{From: x, To: max(x-1, 0), Probability: 1 - right})
	}
	return must.Get(chain.FromEdges(n, edges))
}

// Random returns an irreducible chain: a ring, and extra random edges from each state.
func Random(r *rand.Rand, n, extra int) *chain.Chain {
	var edges []chain.Edge
	for x := range n {
		edges = append(edges, chain.Edge{From: x, To: (x + 1) % n, Probability: 0.1 + r.Float64()})
		for range extra {
			edges = append(edges, chain.Edge{From: x, To: r.IntN(n), Probability: 0.1 + r.Float64()})
		}
	}
	return must.Get(chain.Walk(n, edges))
}

// Uniform returns n numbers between low and high.
func Uniform(r *rand.Rand, n int, low, high float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = low + (high-low)*r.Float64()
	}
	return x
}

// Paths yields every possible path of so many steps from start, and its probability.
func Paths(c *chain.Chain, start, steps int) iter.Seq2[[]int, float64] {
	return func(yield func([]int, float64) bool) {
		var extend func(path []int, p float64) bool
		extend = func(path []int, p float64) bool {
			if len(path) > steps {
				return yield(path, p)
			}
			for y := range c.Len() {
				if q := c.At(path[len(path)-1], y); q > 0 && !extend(append(path, y), p*q) {
					return false
				}
			}
			return true
		}
		extend([]int{start}, 1)
	}
}

// Near fails the test unless each number is within tolerance of the one wanted,
// relative to the larger of that one and 1.
func Near(t testing.TB, what string, tolerance float64, got []float64, want ...float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d entries, want %d", what, len(got), len(want))
	}
	for i, w := range want {
		if got[i] != w && !(math.Abs(got[i]-w)/max(1, math.Abs(w)) <= tolerance) {
			t.Fatalf("%s[%d] = %.12g, want %.12g", what, i, got[i], w)
		}
	}
}

// Of gathers numbers for Near.
func Of(x ...float64) []float64 { return x }
