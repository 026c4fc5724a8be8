package kernel

import (
	"math"
	"unsafe"
)

// Strip is the number of columns that the products handle together: one cache
// line of float32.
const Strip = 16

// RoundUp returns the least multiple of Strip that is at least n.
func RoundUp(n int) int { return (n + Strip - 1) / Strip * Strip }

// A Matrix is row-major. Its storage is padded to whole strips both ways, and
// the products and Transpose read and write the padding columns too.
type Matrix struct {
	Data               []float32
	Rows, Cols, Stride int
}

// NewMatrix returns a zeroed matrix.
func NewMatrix(rows, cols int) Matrix {
	stride := Stride(cols)
	return Matrix{Aligned[float32](RoundUp(rows) * stride), rows, cols, stride}
}

// Stride is the distance between the rows of a matrix: an odd number of cache
// lines, so that a column spreads over every set of the cache.
func Stride(cols int) int { return RoundUp(cols) | Strip }

// Aligned returns n zeros that start a cache line.
func Aligned[T float32 | int32](n int) []T {
	data := make([]T, n+Strip)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) % (4 * Strip) / 4)
	return data[skip : skip+n : skip+n]
}

// Row returns row i without its padding.
func (m Matrix) Row(i int) []float32 { return m.Data[i*m.Stride:][:m.Cols] }

// SliceRows returns the view of rows [from, to).
func (m Matrix) SliceRows(from, to int) Matrix {
	return Matrix{m.Data[from*m.Stride:], to - from, m.Cols, m.Stride}
}

// SliceCols returns the view of columns [from, to); from starts a strip.
func (m Matrix) SliceCols(from, to int) Matrix {
	return Matrix{m.Data[from:], m.Rows, to - from, m.Stride}
}

// require panics unless m's storage holds that many rows and columns.
func (m Matrix) require(rows, cols int) { _ = m.Data[(rows-1)*m.Stride+cols-1] }

// Layer sets c = a b + bias, with one bias per row or none if it is nil, and
// then keeps only positive parts if rectify is set.
func Layer(c, a, b Matrix, bias []float32, rectify bool) {
	floor, biasStride := float32(math.Inf(-1)), 1
	if rectify {
		floor = 0
	}
	var zero [1]float32
	if bias == nil {
		bias, biasStride = zero[:], 0
	}
	_ = bias[(c.Rows-1)*biasStride]
	a.require(c.Rows, a.Cols)
	b.require(a.Cols, RoundUp(c.Cols))
	c.require(c.Rows, RoundUp(c.Cols))
	for j := 0; j < c.Cols; j += Strip {
		if active != pathPortable {
			affineStrip(&c.Data[j], 4*c.Stride, c.Rows, a.Cols, &a.Data[0], 4*a.Stride, 4, &b.Data[j], 4*b.Stride, &bias[0], 4*biasStride, floor)
			continue
		}
		for i := range c.Rows {
			for n, sum := range combineRows(a.Data[i*a.Stride:], 1, a.Cols, b.Data[j:], b.Stride) {
				c.Data[i*c.Stride+j+n] = max(floor, sum+bias[i*biasStride])
			}
		}
	}
}

// Backward sets c = aᵀ b where gate is positive and 0 where it is 0: the
// gradient through a rectifier whose output was gate. An empty gate is wide open.
func Backward(c, a, b, gate Matrix) {
	a.require(a.Rows, c.Rows)
	b.require(a.Rows, RoundUp(c.Cols))
	c.require(c.Rows, RoundUp(c.Cols))
	if gate.Data != nil {
		gate.require(c.Rows, RoundUp(c.Cols))
	}
	var zero float32
	for j := 0; j < c.Cols; j += Strip {
		switch {
		case active == pathPortable:
			for i := range c.Rows {
				for n, sum := range combineRows(a.Data[i:], a.Stride, a.Rows, b.Data[j:], b.Stride) {
					if gate.Data != nil && gate.Data[i*gate.Stride+j+n] == 0 {
						sum = 0
					}
					c.Data[i*c.Stride+j+n] = sum
				}
			}
		case gate.Data == nil:
			affineStrip(&c.Data[j], 4*c.Stride, c.Rows, a.Rows, &a.Data[0], 4, 4*a.Stride, &b.Data[j], 4*b.Stride, &zero, 0, float32(math.Inf(-1)))
		default:
			gatedStrip(&c.Data[j], 4*c.Stride, c.Rows, a.Rows, &a.Data[0], 4, 4*a.Stride, &b.Data[j], 4*b.Stride, &gate.Data[j], 4*gate.Stride)
		}
	}
}

// combineRows returns the sum over k of a[k] times the strip b[k].
func combineRows(a []float32, aStride, depth int, b []float32, bStride int) (sums [Strip]float32) {
	for j := 0; j < Strip; j += 8 {
		var s0, s1, s2, s3, s4, s5, s6, s7 float32 // kept in registers
		for k := range depth {
			w, x := a[k*aStride], b[k*bStride+j:][:8]
			s0, s1, s2, s3 = s0+w*x[0], s1+w*x[1], s2+w*x[2], s3+w*x[3]
			s4, s5, s6, s7 = s4+w*x[4], s5+w*x[5], s6+w*x[6], s7+w*x[7]
		}
		copy(sums[j:], []float32{s0, s1, s2, s3, s4, s5, s6, s7})
	}
	return sums
}

// Transpose sets dst = srcᵀ, padding included.
func Transpose(dst, src Matrix) {
	rows, cols := RoundUp(src.Rows), RoundUp(src.Cols)
	src.require(rows, cols)
	dst.require(cols, rows)
	for i := 0; i < rows; i += Strip {
		if active != pathPortable {
			transpose(&dst.Data[i], 4*dst.Stride, &src.Data[i*src.Stride], 4*src.Stride, cols)
			continue
		}
		for j := range cols {
			for n := i; n < i+Strip; n++ {
				dst.Data[j*dst.Stride+n] = src.Data[n*src.Stride+j]
			}
		}
	}
}
