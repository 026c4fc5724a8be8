// Package vec is elementwise arithmetic on slices, in the processor's vector
// instructions. It is what a batch model is written in: one call handles one
// coordinate of every sample.
//
// The result goes to the first argument, which may be one of the inputs but
// must not otherwise overlap them. A function panics if an input is shorter
// than the result. NaN and infinities propagate as in package math, and the
// elementary functions are within a few units in the last place of it.
// Nothing allocates. A call costs a few nanoseconds, so rows of 32 or more pay.
package vec

import (
	"math"

	"github.com/caliber/caliber/internal/kernel"
)

// fit returns x at the length of dst.
func fit(x, dst []float64) []float64 { return x[:len(dst):len(x)] }

// Fill sets dst = a.
func Fill(dst []float64, a float64) {
	for i := kernel.Fill(dst, a); i < len(dst); i++ {
		dst[i] = a
	}
}

// Add sets dst = x + y.
func Add(dst, x, y []float64) {
	for i := kernel.Add(dst, fit(x, dst), fit(y, dst)); i < len(dst); i++ {
		dst[i] = x[i] + y[i]
	}
}

// Sub sets dst = x - y.
func Sub(dst, x, y []float64) {
	for i := kernel.Sub(dst, fit(x, dst), fit(y, dst)); i < len(dst); i++ {
		dst[i] = x[i] - y[i]
	}
}

// Mul sets dst = x y.
func Mul(dst, x, y []float64) {
	for i := kernel.Mul(dst, fit(x, dst), fit(y, dst)); i < len(dst); i++ {
		dst[i] = x[i] * y[i]
	}
}

// Div sets dst = x / y.
func Div(dst, x, y []float64) {
	for i := kernel.Div(dst, fit(x, dst), fit(y, dst)); i < len(dst); i++ {
		dst[i] = x[i] / y[i]
	}
}

// Min sets dst = min(x, y).
func Min(dst, x, y []float64) {
	for i := kernel.Min(dst, fit(x, dst), fit(y, dst)); i < len(dst); i++ {
		dst[i] = min(x[i], y[i])
	}
}

// Max sets dst = max(x, y).
func Max(dst, x, y []float64) {
	for i := kernel.Max(dst, fit(x, dst), fit(y, dst)); i < len(dst); i++ {
		dst[i] = max(x[i], y[i])
	}
}

// Affine sets dst = a x + b.
func Affine(dst []float64, a float64, x []float64, b float64) {
	for i := kernel.Affine(dst, fit(x, dst), a, b); i < len(dst); i++ {
		dst[i] = a*x[i] + b
	}
}

// Scale sets dst = a x.
func Scale(dst []float64, a float64, x []float64) { Affine(dst, a, x, 0) }

// AddScaled sets dst = x + a y.
func AddScaled(dst, x []float64, a float64, y []float64) {
	for i := kernel.AddScaled(dst, fit(x, dst), fit(y, dst), a); i < len(dst); i++ {
		dst[i] = x[i] + a*y[i]
	}
}

// Combine sets dst = a x + b y.
func Combine(dst []float64, a float64, x []float64, b float64, y []float64) {
	for i := kernel.Combine(dst, fit(x, dst), fit(y, dst), a, b); i < len(dst); i++ {
		dst[i] = a*x[i] + b*y[i]
	}
}

// AddProduct sets dst = x + a y z.
func AddProduct(dst, x []float64, a float64, y, z []float64) {
	for i := kernel.AddProduct(dst, fit(x, dst), fit(y, dst), fit(z, dst), a); i < len(dst); i++ {
		dst[i] = x[i] + a*y[i]*z[i]
	}
}

// AddSquare sets dst = x + a (y - b)².
func AddSquare(dst, x []float64, a float64, y []float64, b float64) {
	for i := kernel.AddSquare(dst, fit(x, dst), fit(y, dst), a, b); i < len(dst); i++ {
		dst[i] = x[i] + a*(y[i]-b)*(y[i]-b)
	}
}

// Clamp sets dst = x, limited to [low, high].
func Clamp(dst, x []float64, low, high float64) {
	for i := kernel.Clamp(dst, fit(x, dst), low, high); i < len(dst); i++ {
		dst[i] = min(max(x[i], low), high)
	}
}

// Abs sets dst = |x|.
func Abs(dst, x []float64) {
	for i := kernel.Abs(dst, fit(x, dst)); i < len(dst); i++ {
		dst[i] = math.Abs(x[i])
	}
}

// Sqrt sets dst = √x.
func Sqrt(dst, x []float64) {
	for i := kernel.Sqrt(dst, fit(x, dst)); i < len(dst); i++ {
		dst[i] = math.Sqrt(x[i])
	}
}

// Exp sets dst = exp(x).
func Exp(dst, x []float64) {
	for i := kernel.Exp(dst, fit(x, dst)); i < len(dst); i++ {
		dst[i] = math.Exp(x[i])
	}
}

// Log sets dst = log(x).
func Log(dst, x []float64) {
	for i := kernel.Log(dst, fit(x, dst)); i < len(dst); i++ {
		dst[i] = math.Log(x[i])
	}
}

// SinCos sets sin = sin(x) and cos = cos(x).
func SinCos(sin, cos, x []float64) {
	for i := kernel.SinCos(fit(sin, x), fit(cos, x), x); i < len(x); i++ {
		sin[i], cos[i] = math.Sincos(x[i])
	}
}

// AddRows adds a weighted sum of a matrix's rows to dst, which must not overlap
// it: dst[j] += Σ weights[k] rows[k stride + j].
func AddRows(dst, weights, rows []float64, stride int) {
	if len(weights) == 0 || len(dst) == 0 {
		return
	}
	_ = fit(rows[(len(weights)-1)*stride:], dst)
	if done := kernel.AddRows(dst, weights, rows, stride); done < len(dst) {
		for k, weight := range weights {
			for j, x := range rows[k*stride+done : k*stride+len(dst)] {
				dst[done+j] += weight * x
			}
		}
	}
}

// Dot returns the sum of x y.
func Dot(x, y []float64) float64 {
	sum, done := kernel.Dot(x, fit(y, x))
	for i := done; i < len(x); i++ {
		sum += x[i] * y[i]
	}
	return sum
}

// Sum returns the sum of x.
func Sum(x []float64) float64 {
	sum, done := kernel.Sum(x)
	for _, v := range x[done:] {
		sum += v
	}
	return sum
}
