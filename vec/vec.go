// Package vec is elementwise arithmetic on slices.
package vec

import "math"

// Fill sets dst = a.
func Fill(dst []float64, a float64) {
	for i := range dst {
		dst[i] = a
	}
}

// Add sets dst = x + y.
func Add(dst, x, y []float64) {
	for i := range dst {
		dst[i] = x[i] + y[i]
	}
}

// Sub sets dst = x - y.
func Sub(dst, x, y []float64) {
	for i := range dst {
		dst[i] = x[i] - y[i]
	}
}

// Mul sets dst = x y.
func Mul(dst, x, y []float64) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}

// Div sets dst = x / y.
func Div(dst, x, y []float64) {
	for i := range dst {
		dst[i] = x[i] / y[i]
	}
}

// Min sets dst = min(x, y).
func Min(dst, x, y []float64) {
	for i := range dst {
		dst[i] = min(x[i], y[i])
	}
}

// Max sets dst = max(x, y).
func Max(dst, x, y []float64) {
	for i := range dst {
		dst[i] = max(x[i], y[i])
	}
}

// Scale sets dst = a x.
func Scale(dst []float64, a float64, x []float64) {
	for i := range dst {
		dst[i] = a * x[i]
	}
}

// Affine sets dst = a x + b.
func Affine(dst []float64, a float64, x []float64, b float64) {
	for i := range dst {
		dst[i] = a*x[i] + b
	}
}

// AddScaled sets dst = x + a y.
func AddScaled(dst, x []float64, a float64, y []float64) {
	for i := range dst {
		dst[i] = x[i] + a*y[i]
	}
}

// Combine sets dst = a x + b y.
func Combine(dst []float64, a float64, x []float64, b float64, y []float64) {
	for i := range dst {
		dst[i] = a*x[i] + b*y[i]
	}
}

// AddProduct sets dst = x + a y z.
func AddProduct(dst, x []float64, a float64, y, z []float64) {
	for i := range dst {
		dst[i] = x[i] + a*y[i]*z[i]
	}
}

// AddSquare sets dst = x + a (y - b)².
func AddSquare(dst, x []float64, a float64, y []float64, b float64) {
	for i := range dst {
		dst[i] = x[i] + a*(y[i]-b)*(y[i]-b)
	}
}

// Clamp sets dst = x, limited to [low, high].
func Clamp(dst, x []float64, low, high float64) {
	for i := range dst {
		dst[i] = min(max(x[i], low), high)
	}
}

// Abs sets dst = |x|.
func Abs(dst, x []float64) {
	for i := range dst {
		dst[i] = math.Abs(x[i])
	}
}

// Sqrt sets dst = √x.
func Sqrt(dst, x []float64) {
	for i := range dst {
		dst[i] = math.Sqrt(x[i])
	}
}

// Exp sets dst = exp(x).
func Exp(dst, x []float64) {
	for i := range dst {
		dst[i] = math.Exp(x[i])
	}
}

// Log sets dst = log(x).
func Log(dst, x []float64) {
	for i := range dst {
		dst[i] = math.Log(x[i])
	}
}

// SinCos sets sin = sin(x) and cos = cos(x).
func SinCos(sin, cos, x []float64) {
	for i := range x {
		sin[i], cos[i] = math.Sincos(x[i])
	}
}

// Dot returns the sum of x y.
func Dot(x, y []float64) (sum float64) {
	for i := range x {
		sum += x[i] * y[i]
	}
	return sum
}

// Sum returns the sum of x.
func Sum(x []float64) (sum float64) {
	for i := range x {
		sum += x[i]
	}
	return sum
}
