package vec_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/caliber/caliber/vec"
)

func Example() {
	// One Euler step of x' = v cos(heading) for three samples.
	x, v, heading := []float64{0, 0, 0}, []float64{1, 2, 3}, []float64{0, math.Pi / 3, math.Pi}
	sin, cos := make([]float64, 3), make([]float64, 3)
	vec.SinCos(sin, cos, heading)
	vec.AddProduct(x, x, 0.1, v, cos)
	fmt.Printf("%.2f\n", x)
	// Output: [0.10 0.10 -0.30]
}

var operations = map[string]struct {
	vector func(dst, x, y []float64)
	scalar func(x, y float64) float64
}{
	"Fill":       {func(d, _, _ []float64) { vec.Fill(d, 3) }, func(_, _ float64) float64 { return 3 }},
	"Add":        {vec.Add, func(x, y float64) float64 { return x + y }},
	"Sub":        {vec.Sub, func(x, y float64) float64 { return x - y }},
	"Mul":        {vec.Mul, func(x, y float64) float64 { return x * y }},
	"Div":        {vec.Div, func(x, y float64) float64 { return x / y }},
	"Min":        {vec.Min, func(x, y float64) float64 { return min(x, y) }},
	"Max":        {vec.Max, func(x, y float64) float64 { return max(x, y) }},
	"Scale":      {func(d, x, _ []float64) { vec.Scale(d, 3, x) }, func(x, _ float64) float64 { return 3 * x }},
	"Affine":     {func(d, x, _ []float64) { vec.Affine(d, 2, x, 5) }, func(x, _ float64) float64 { return 2*x + 5 }},
	"AddScaled":  {func(d, x, y []float64) { vec.AddScaled(d, x, 2, y) }, func(x, y float64) float64 { return x + 2*y }},
	"Combine":    {func(d, x, y []float64) { vec.Combine(d, 2, x, 4, y) }, func(x, y float64) float64 { return 2*x + 4*y }},
	"AddProduct": {func(d, x, y []float64) { vec.AddProduct(d, x, 2, x, y) }, func(x, y float64) float64 { return x + 2*x*y }},
	"AddSquare":  {func(d, x, y []float64) { vec.AddSquare(d, x, 2, y, 1) }, func(x, y float64) float64 { return x + 2*(y-1)*(y-1) }},
	"Clamp":      {func(d, x, _ []float64) { vec.Clamp(d, x, -1, 2) }, func(x, _ float64) float64 { return min(max(x, -1), 2) }},
	"Abs":        {func(d, x, _ []float64) { vec.Abs(d, x) }, func(x, _ float64) float64 { return math.Abs(x) }},
	"Sqrt":       {func(d, x, _ []float64) { vec.Sqrt(d, x) }, func(x, _ float64) float64 { return math.Sqrt(x) }},
	"Exp":        {func(d, x, _ []float64) { vec.Exp(d, x) }, func(x, _ float64) float64 { return math.Exp(x) }},
	"Log":        {func(d, x, _ []float64) { vec.Log(d, x) }, func(x, _ float64) float64 { return math.Log(x) }},
	"Sin":        {func(d, x, _ []float64) { vec.SinCos(d, slices.Clone(x), x) }, func(x, _ float64) float64 { return math.Sin(x) }},
	"Cos":        {func(d, x, _ []float64) { vec.SinCos(slices.Clone(x), d, x) }, func(x, _ float64) float64 { return math.Cos(x) }},
}

func TestOperationsMatchPackageMathInPlaceAndStayInBounds(t *testing.T) {
	source := rand.NewPCG(1, 2)
	r := rand.New(source)
	special := []float64{0, 1, -1, math.NaN(), math.Inf(1), math.Inf(-1), 709, 711, -740, -800, 1e-300, 1e12, -3e5}
	draws := []func() float64{
		r.NormFloat64,
		func() float64 { return 200 * r.NormFloat64() },
		func() float64 { return math.Exp(5 * r.NormFloat64()) },
		func() float64 { return special[r.IntN(len(special))] },
	}
	for name, op := range operations {
		source.Seed(1, 2) // or the map's order would change the draws
		for n := range 300 {
			x, y := make([]float64, n/4), make([]float64, n/4)
			for i := range x {
				x[i], y[i] = draws[n%4](), draws[n%4]()
			}
			got := append(slices.Clone(x), 77)
			op.vector(got[:len(x)], got[:len(x)], y)
			if got[len(x)] != 77 {
				t.Fatalf("%s wrote past %d elements", name, len(x))
			}
			for i := range x {
				want := op.scalar(x[i], y[i])
				slack := 1e-15*math.Abs(want) + 1e-323
				if name == "Sin" || name == "Cos" || name == "AddProduct" || name == "AddSquare" {
					slack += 3e-16 * max(1, math.Abs(x[i])) // cancellation
				}
				if got[i] != want && !(math.Abs(got[i]-want) <= slack && !math.IsInf(want, 0)) && (!math.IsNaN(want) || !math.IsNaN(got[i])) {
					t.Fatalf("%s(%v, %v) = %v, want %v", name, x[i], y[i], got[i], want)
				}
			}
		}
	}
}

func TestSumsOfIntegersAreExact(t *testing.T) {
	var x []float64
	for n := 0.0; n < 100; n++ {
		if sum, dot := vec.Sum(x), vec.Dot(x, x); sum != n*(n+1)/2 || dot != n*(n+1)*(2*n+1)/6 {
			t.Fatalf("1..%v: sum %v, sum of squares %v", n, sum, dot)
		}
		x = append(x, n+1)
	}
}

func TestAddRowsIsAMatrixProduct(t *testing.T) {
	const stride = 120
	rows := make([]float64, 3*stride)
	for i := range rows {
		rows[i] = float64(i)
	}
	for n := range stride {
		dst := slices.Repeat([]float64{1}, n)
		vec.AddRows(dst, []float64{1, 2, 3}, rows, stride)
		for j, got := range dst {
			if want := float64(1 + 6*j + 8*stride); got != want {
				t.Fatalf("element %d of %d is %v, want %v", j, n, got, want)
			}
		}
	}
}

func TestAShortInputPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("no panic")
		}
	}()
	vec.Add(make([]float64, 16), make([]float64, 16), make([]float64, 8, 16))
}
