package kernel

import (
	"math"
	"slices"
)

// RMSNorm divides each column of x by its root mean square, in place, and
// writes the factors 1/√(mean x² + 1e-8) to scale, which covers whole strips.
func RMSNorm(x Matrix, scale []float32) {
	cols, perRow := RoundUp(x.Cols), 1/float32(x.Rows)
	x.require(x.Rows, cols)
	scale = scale[:cols]
	if active != pathPortable {
		rmsNorm(&x.Data[0], 4*x.Stride, x.Rows, cols, &scale[0], perRow)
		return
	}
	for j := range scale {
		scale[j] = 1 / float32(math.Sqrt(float64(columnDot(x, x, j)*perRow+1e-8)))
		for i := range x.Rows {
			x.Data[i*x.Stride+j] *= scale[j]
		}
	}
}

// RMSNormBackward turns g, a gradient by the output y of RMSNorm, into the
// gradient by its input, scale (g - y mean(g y)).
func RMSNormBackward(g, y Matrix, scale []float32) {
	cols, perRow := RoundUp(g.Cols), 1/float32(g.Rows)
	g.require(g.Rows, cols)
	y.require(g.Rows, cols)
	scale = scale[:cols]
	if active != pathPortable {
		rmsNormBackward(&g.Data[0], &y.Data[0], 4*g.Stride, 4*y.Stride, g.Rows, cols, &scale[0], perRow)
		return
	}
	for j := range scale {
		along := columnDot(g, y, j) * perRow
		for i := range g.Rows {
			k := i*g.Stride + j
			g.Data[k] = (g.Data[k] - along*y.Data[i*y.Stride+j]) * scale[j]
		}
	}
}

// SubtractMinima takes from each row of x, padding included, its least entry, and
// writes those to the start of minima, which has two whole strips more as scratch.
// x must have no NaN.
func SubtractMinima(x Matrix, minima []float32) {
	cols := RoundUp(x.Cols)
	x.require(x.Rows, cols)
	minima = minima[:RoundUp(x.Rows)+2*Strip]
	if active != pathPortable {
		subtractMinima(&x.Data[0], 4*x.Stride, x.Rows, cols, &minima[0], &minima[RoundUp(x.Rows)+Strip])
		return
	}
	for i := range x.Rows {
		row := x.Data[i*x.Stride:][:cols]
		minima[i] = slices.Min(row)
		for j := range row {
			row[j] -= minima[i]
		}
	}
}

func columnDot(a, b Matrix, j int) (sum float32) {
	for i := range a.Rows {
		sum += a.Data[i*a.Stride+j] * b.Data[i*b.Stride+j]
	}
	return sum
}
