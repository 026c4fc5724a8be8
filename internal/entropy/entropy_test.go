package entropy

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/rng"
)

type point = [][]float64

func TestFlatPaths(t *testing.T) {
	const ridge = 1e-6
	path := make([]point, 10)
	for k := range path {
		s := float64(k)
		path[k] = point{{s, s + 1e6, 7, math.NaN()}, {2 * s, 2*s + 1e6, 7, 0}}
	}
	m := NewMeter[point]([]int{0, 1}, 4)
	m.Ridge = ridge
	got := make([]float64, 4)
	m.Measure(got, path, []int{9, 9, 9, 9}, []float64{1, 1})
	line := math.Log(ridge*(275.0/6+ridge)) / 2
	for i, want := range []float64{line, line, math.Log(ridge)} {
		if !(math.Abs(got[i]-want) < 1e-7) {
			t.Errorf("path %d: %v, want %v", i, got[i], want)
		}
	}
	if !math.IsNaN(got[3]) {
		t.Errorf("a path of NaN has entropy %v", got[3])
	}
}

func randomPaths(points, coordinates, samples int) []point {
	path := make([]point, points)
	for k := range path {
		for c := range coordinates {
			row := make([]float64, samples)
			rng.Seed(1).At(k).At(c).Normals(row)
			path[k] = append(path[k], row)
		}
	}
	return path
}

func TestWindowsAgreeWithGonum(t *testing.T) {
	const samples, ridge = 19, 1e-3
	path, chosen, weights := randomPaths(14, 5, samples), []int{4, 0, 2}, []float64{1, 0.5, 3}
	last := make([]int, samples)
	for i := range last {
		last[i] = 13
	}
	for _, c := range []struct{ window, points, windows int }{{0, 14, 1}, {99, 14, 1}, {6, 6, 3}} {
		m := NewMeter[point](chosen, samples)
		m.Window, m.Stride, m.Ridge = c.window, 3, ridge
		got := make([]float64, samples)
		m.Measure(got, path, last, weights)
		for i := range got {
			want := 0.0
			for w := range c.windows {
				x := mat.NewDense(c.points, 3, nil)
				x.Apply(func(k, j int, _ float64) float64 { return weights[j] * path[3*w+k][chosen[j]][i] }, x)
				var cov mat.SymDense
				stat.CovarianceMatrix(&cov, x, nil)
				for j := range 3 {
					cov.SetSym(j, j, cov.At(j, j)+ridge)
				}
				want += math.Log(mat.Det(&cov)) / 2 / float64(c.windows)
			}
			if !(math.Abs(got[i]-want) < 1e-10) {
				t.Fatalf("window %d, sample %d: %v, want %v", c.window, i, got[i], want)
			}
		}
	}
}

func TestEndingEarlyNeverGains(t *testing.T) {
	const samples, points = 32, 12
	for _, window := range []int{0, 5} {
		path := randomPaths(points, 3, samples)
		m := NewMeter[point]([]int{0, 1, 2}, samples)
		m.Window, m.Stride, m.Ridge = window, 2, 1e-4
		longer, got, last := make([]float64, samples), make([]float64, samples), make([]int, samples)
		for end := points - 1; end >= 0; end-- {
			for i := range last {
				last[i] = end
			}
			m.Measure(got, path, last, []float64{1, 1, 1})
			for i := range got {
				if end < points-1 && !(got[i] <= longer[i]+1e-9) {
					t.Fatalf("window %d: ending at %d gives %v, one later %v", window, end, got[i], longer[i])
				}
				path[end][0][i] = math.NaN() // what follows the end is never read
			}
			copy(longer, got)
		}
	}
}

func TestOneCovariance(t *testing.T) {
	m := NewMatrices(3, 1)
	full := []float64{4, 2, 0, 2, 3, 1, 0, 1, 2}
	if got, want := m.Of(full, 0), math.Log(12)/2; math.Abs(got-want) > 1e-12 {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := m.Of([]float64{1, 1, 0, 1, 1, 0, 0, 0, 1}, 0); !math.IsInf(got, -1) {
		t.Errorf("a singular matrix gives %v", got)
	}
	if n := testing.AllocsPerRun(5, func() { m.Of(full, 0) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
