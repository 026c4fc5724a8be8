package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// onEveryPath runs a test on each path that the processor has.
func onEveryPath(t *testing.T, test func(t *testing.T, r *rand.Rand)) {
	defer func(p path) { active = p }(active)
	for _, name := range Available() {
		active, _ = choose(name)
		t.Run(name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
	}
}

const sentinel = 12345

func random(r *rand.Rand, rows, cols int) Matrix {
	m := NewMatrix(rows, cols)
	for i := range rows {
		for j := range cols {
			m.Row(i)[j] = float32(r.NormFloat64())
		}
	}
	return m
}

func rectified(m Matrix) Matrix {
	for i, x := range m.Data {
		m.Data[i] = max(x, 0)
	}
	return m
}

// expect runs a kernel into a guarded matrix and compares it with want.
func expect(t *testing.T, rows, cols int, tolerance float64, run func(c Matrix), want func(i, j int) float64) {
	t.Helper()
	c := NewMatrix(rows+Strip, cols)
	for i := range c.Data {
		c.Data[i] = sentinel
	}
	run(c.SliceRows(0, rows))
	for n, got := range c.Data {
		i, j := n/c.Stride, n%c.Stride
		if (i >= rows || j >= RoundUp(cols)) && got != sentinel {
			t.Fatalf("%d x %d: wrote outside, at %d, %d", rows, cols, i, j)
		}
		if i < rows && j < cols && !(math.Abs(float64(got)-want(i, j)) <= tolerance) {
			t.Fatalf("%d x %d: entry %d, %d is %v, want %v", rows, cols, i, j, got, want(i, j))
		}
	}
}

func product(a, b Matrix, i, j int) (sum float64) {
	for k, w := range a.Row(i) {
		sum += float64(w) * float64(b.Row(k)[j])
	}
	return sum
}

func transposed(m Matrix) Matrix {
	out := NewMatrix(m.Cols, m.Rows)
	Transpose(out, m)
	return out
}

func TestProductsMatchTheDefinition(t *testing.T) {
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		for rows := 1; rows < 30; rows++ {
			depth, cols := 1+r.IntN(40), 1+r.IntN(50)
			a, b, bias := random(r, rows, depth), random(r, depth, cols), random(r, 1, rows).Row(0)
			gate := rectified(random(r, rows, cols))
			plain := func(i, j int) float64 { return product(a, b, i, j) }
			expect(t, rows, cols, 1e-4, func(c Matrix) { Layer(c, a, b, nil, false) }, plain)
			expect(t, rows, cols, 1e-4, func(c Matrix) { Layer(c, a, b, bias, true) },
				func(i, j int) float64 { return max(0, plain(i, j)+float64(bias[i])) })
			expect(t, rows, cols, 1e-4, func(c Matrix) { Backward(c, transposed(a), b, Matrix{}) }, plain)
			expect(t, rows, cols, 1e-4, func(c Matrix) { Backward(c, transposed(a), b, gate) },
				func(i, j int) float64 { return plain(i, j) * math.Ceil(math.Tanh(float64(gate.Row(i)[j]))) })
		}
	})
}

func narrowed(a, b Matrix) (weights, activations *Narrow) {
	weights, activations = NewNarrow(a.Cols, a.Rows), NewNarrow(b.Rows, b.Cols)
	weights.SetWeights(transposed(a))
	activations.SetActivations(b)
	return weights, activations
}

func TestNarrowLayerIsExactInIntegersAndCloseInFloats(t *testing.T) {
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		for rows := 1; rows < 30; rows++ {
			depth, cols := 1+r.IntN(250), 1+r.IntN(40)
			a, b, bias := random(r, rows, depth), rectified(random(r, depth, cols)), random(r, 1, rows).Row(0)
			w, x := narrowed(a, b)
			run := func(c Matrix) { NarrowLayer(c, w, x, bias) }
			expect(t, rows, cols, 1e-4, run, func(i, j int) float64 {
				return max(0, float64(dotBytes(w, i, x, j))*float64(w.step[i]*x.step[j])+float64(bias[i]))
			})
			expect(t, rows, cols, 0.08*math.Sqrt(float64(depth)), run,
				func(i, j int) float64 { return max(0, product(a, b, i, j)+float64(bias[i])) })
		}
	})
}

func TestNarrowLayerCannotOverflow(t *testing.T) {
	onEveryPath(t, func(t *testing.T, _ *rand.Rand) {
		for _, depth := range []int{1, 2, 3, 8, 50, 200, 512, MaxNarrowDepth} {
			// Parallel vectors attain the Cauchy-Schwarz bound.
			a, b := NewMatrix(2, depth), NewMatrix(depth, 1)
			for k := range depth {
				a.Row(0)[k], a.Row(1)[k], b.Row(k)[0] = 1, -1, 1
			}
			w, x := narrowed(a, b)
			size := float64(depth)
			expect(t, 2, 1, 0.2*size, func(c Matrix) { NarrowLayer(c, w, x, []float32{0, 2 * float32(depth)}) },
				func(int, int) float64 { return size })
		}
	})
}

func TestLayersKeepNaN(t *testing.T) {
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		for k := range 8 {
			a, b, c := random(r, 3, 8), rectified(random(r, 8, 16)), NewMatrix(3, 16)
			b.Row(k)[5] = float32(math.NaN())
			w, x := narrowed(a, b)
			for _, run := range []func(){func() { Layer(c, a, b, nil, true) }, func() { NarrowLayer(c, w, x, make([]float32, 3)) }} {
				run()
				if !math.IsNaN(float64(c.Row(1)[5])) || math.IsNaN(float64(c.Row(1)[4])) {
					t.Fatalf("NaN in row %d gives %v", k, c.Row(1))
				}
			}
		}
	})
}

func TestSinglePrecisionKernels(t *testing.T) {
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		for n := 1; n < 100; n += 7 {
			m := random(r, 2, n)
			x, y, wide, sum := m.Row(0), m.Row(1), make([]float64, n), 0.0
			for i := range wide {
				wide[i] = float64(x[i])
				sum += wide[i]
			}
			if got := SumSingle(x); math.Abs(float64(got)-sum) > 1e-4 {
				t.Fatalf("sum %v, want %v", got, sum)
			}
			expect(t, 1, n, 1e-6, func(c Matrix) { ToSingle(c.Row(0), 2, wide, 1, -1.5, 1.5) },
				func(_, j int) float64 { return min(max(2*wide[j]+1, -1.5), 1.5) })
			expect(t, 1, n, 1e-6, func(c Matrix) { copy(c.Row(0), x); Accumulate(c.Row(0), y, -3) },
				func(_, j int) float64 { return float64(x[j]) - 3*float64(y[j]) })
			expect(t, 1, n, 1e-6, func(c Matrix) { copy(c.Row(0), x); Blend(c.Row(0), y, 0.25) },
				func(_, j int) float64 { return 0.75*wide[j] + 0.25*float64(y[j]) })
			AddSingle(wide, wide, 2, y, 3)
			for j := range wide {
				if want := float64(x[j]) + 2*float64(y[j]) + 3; math.Abs(wide[j]-want) > 1e-14 {
					t.Fatalf("AddSingle gives %v, want %v", wide[j], want)
				}
			}
		}
	})
}

func TestAdamFollowsItsEquationsAndAvoidsSubnormals(t *testing.T) {
	step := AdamStep{Rate: 0.01, Beta1: 0.9, Beta2: 0.99, Epsilon: 1e-8, Decay: 0.1}
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		m := random(r, 3, 37)
		w, g, mean, square := slices.Clone(m.Row(0)), m.Row(1), slices.Clone(m.Row(2)), slices.Repeat([]float32{2}, 37)
		step.Apply(w, g, mean, square)
		for i := range w {
			total := float64(g[i] + 0.1*m.Row(0)[i])
			want := float64(m.Row(0)[i]) - 0.01*(0.9*float64(m.Row(2)[i])+0.1*total)/math.Sqrt(0.99*2+0.01*total*total)
			if math.Abs(float64(w[i])-want) > 1e-6 {
				t.Fatalf("weight %d is %v, want %v", i, w[i], want)
			}
		}
		clear(g)
		for range 20000 {
			step.Apply(w, g, mean, square)
		}
		for _, x := range slices.Concat(w, mean, square) {
			if x != 0 && math.Abs(float64(x)) < 0x1p-126 {
				t.Fatalf("subnormal %v", x)
			}
		}
	})
}

func TestNormalsAreNormalIndependentAndAlikeOnEveryPath(t *testing.T) {
	const n = 100_001
	var portable []float64
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		x, y := make([]float64, n), make([]float64, n)
		key := r.Uint64()
		Normals(x, key)
		Normals(y, key^1<<40)
		if portable == nil {
			portable = x
		}
		for i, v := range slices.Sorted(slices.Values(x)) {
			if math.Abs(x[i]-portable[i]) > 2e-5 {
				t.Fatalf("number %d is %v; portably %v", i, x[i], portable[i])
			}
			if gap := math.Abs(distuv.UnitNormal.CDF(v) - float64(i)/n); gap > 1.95/math.Sqrt(n) {
				t.Fatalf("Kolmogorov distance %v at %v", gap, v)
			}
		}
		for lag := range 65 {
			for _, other := range [][]float64{x[lag+1:], y[lag : n-1]} {
				if c := stat.Correlation(x[:len(other)], other, nil); math.Abs(c) > 4.5/math.Sqrt(n) {
					t.Fatalf("correlation %v near lag %d", c, lag)
				}
			}
		}
	})
}

func TestAnUnknownKernelIsNamed(t *testing.T) {
	if _, err := choose("sse"); err == nil || !strings.Contains(err.Error(), `"sse"; this processor has portable`) {
		t.Errorf("error %v", err)
	}
}

func BenchmarkLayer(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	for name, size := range map[string]int{"64": 64, "200": 200, "512": 512} {
		a, x, c, bias := random(r, size, size), rectified(random(r, size, 32)), NewMatrix(size, 32), make([]float32, size)
		w, q := narrowed(a, x)
		for kind, run := range map[string]func(){
			"single":   func() { Layer(c, a, x, bias, true) },
			"backward": func() { Backward(c, a, x, x) },
			"narrow":   func() { q.SetActivations(x); NarrowLayer(c, w, q, bias) },
		} {
			b.Run(kind+name, func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(float64(2*size*size*32*b.N)/float64(b.Elapsed()), "Gop/s")
			})
		}
	}
}

func TestRMSNormAndItsGradientMatchTheDefinition(t *testing.T) {
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		for _, shape := range [][2]int{{1, 1}, {7, 21}, {64, 32}} {
			rows, cols := shape[0], shape[1]
			x, g, scale := random(r, rows, cols), random(r, rows, cols), make([]float32, RoundUp(cols))
			mean := func(a, b Matrix, j int) float64 { return product(transposed(a), b, j, j) / float64(rows) }
			rms := func(j int) float64 { return math.Sqrt(mean(x, x, j) + 1e-8) }
			load := func(c, from Matrix) {
				for i := range rows {
					copy(c.Row(i), from.Row(i))
				}
			}
			y := NewMatrix(rows, cols+2*Strip).SliceCols(0, cols) // with another stride
			expect(t, rows, cols, 1e-5, func(c Matrix) { load(c, x); RMSNorm(c, scale); load(y, c) },
				func(i, j int) float64 { return float64(x.Row(i)[j]) / rms(j) })
			expect(t, rows, cols, 1e-4, func(c Matrix) { load(c, g); RMSNormBackward(c, y, scale) },
				func(i, j int) float64 {
					return float64(g.Row(i)[j])/rms(j) - float64(x.Row(i)[j])*mean(g, x, j)/math.Pow(rms(j), 3)
				})
		}
	})
}

func TestSubtractMinimaMatchesTheDefinition(t *testing.T) {
	onEveryPath(t, func(t *testing.T, r *rand.Rand) {
		for _, shape := range [][2]int{{1, 16}, {200, 32}, {7, 80}} {
			rows, cols := shape[0], shape[1]
			x, minima := random(r, rows, cols), make([]float32, RoundUp(rows)+2*Strip)
			expect(t, rows, cols, 0, func(c Matrix) {
				for i := range rows {
					copy(c.Row(i), x.Row(i))
				}
				SubtractMinima(c, minima)
			}, func(i, j int) float64 { return float64(x.Row(i)[j] - slices.Min(x.Row(i))) })
			expect(t, 1, rows, 0, func(c Matrix) { copy(c.Row(0), minima) },
				func(_, i int) float64 { return float64(slices.Min(x.Row(i))) })
		}
	})
}
