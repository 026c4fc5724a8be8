package kernel

import "math"

// MaxNarrowDepth is the longest column that a Narrow can hold.
const MaxNarrowDepth = 4096

// A Narrow is a matrix rounded to bytes, each column in multiples of its own
// step. A word holds four successive rows of a column.
//
// AVX2 is four times as fast as in float32 only if it can sum the first two
// bytes of all words, and the last two, in 16 bits. The steps guarantee that:
// each such half of a column of activations has a norm of at most 255, and the
// positive and the negative entries of a half of weights at most 128 each, so
// by Cauchy-Schwarz no sum passes 255 x 128. Every path gives the same integers.
type Narrow struct {
	words         []int32
	step          []float32
	depth, stride int // in words
}

// NewNarrow returns room for a matrix of that shape.
func NewNarrow(rows, cols int) *Narrow {
	depth, stride := (rows+7)/8*2, Stride(cols)
	return &Narrow{Aligned[int32](depth * stride), Aligned[float32](RoundUp(cols)), depth, stride}
}

// SetActivations rounds m, which has no negative entry and zero padding rows.
func (q *Narrow) SetActivations(m Matrix) { q.set(m, 255, false) }

// SetWeights rounds m, which has one column per output and zero padding rows.
func (q *Narrow) SetWeights(m Matrix) { q.set(m, 128, true) }

func (q *Narrow) set(m Matrix, norm float64, signed bool) {
	rows, cols := 4*q.depth, len(q.step)
	m.require(rows, cols)
	// Rounding adds at most 1/2 to each of the rows/2 entries of a half.
	perNorm := float32(1 / (norm - math.Sqrt(float64(rows/2))/2))
	switch {
	case active == pathPortable:
		for j := range cols {
			q.setColumn(j, m, perNorm, signed)
		}
	case signed:
		quantiseWeights(&q.words[0], 4*q.stride, &q.step[0], &m.Data[0], 4*m.Stride, rows, cols, perNorm)
	default:
		quantiseActivations(&q.words[0], 4*q.stride, &q.step[0], &m.Data[0], 4*m.Stride, rows, cols, perNorm)
	}
}

func (q *Narrow) setColumn(j int, m Matrix, perNorm float32, signed bool) {
	var above, below [2]float32 // squared norms of each half
	step := float32(0x1p-50)
	for i := range 4 * q.depth {
		x := m.Data[i*m.Stride+j]
		above[i%4/2] += max(x, 0) * x
		below[i%4/2] += min(x, 0) * x
		if !signed {
			step = max(step, x/127)
		}
	}
	step = max(step, perNorm*float32(math.Sqrt(float64(max(above[0], above[1], below[0], below[1])))))
	q.step[j] = step
	for k := range q.depth {
		var word int32
		for i := range 4 {
			word |= int32(math.RoundToEven(float64(m.Data[(4*k+i)*m.Stride+j]/step))) & 0xff << (8 * i)
		}
		q.words[k*q.stride+j] = word
	}
}

// NarrowLayer sets c = max(0, weightsᵀ activations + bias).
func NarrowLayer(c Matrix, weights, activations *Narrow, bias []float32) {
	_, _, _ = bias[c.Rows-1], weights.step[c.Rows-1], activations.words[(weights.depth-1)*activations.stride]
	c.require(c.Rows, len(activations.step))
	for j := 0; j < len(activations.step); j += Strip {
		if FastNarrow() {
			narrowStrip(&c.Data[j], 4*c.Stride, c.Rows, weights.depth, &weights.words[0], 4*weights.stride,
				&activations.words[j], 4*activations.stride, &weights.step[0], &activations.step[j], &bias[0])
			continue
		}
		for i := range c.Rows {
			for n := j; n < j+Strip; n++ {
				sum := float32(dotBytes(weights, i, activations, n))
				c.Data[i*c.Stride+n] = max(0, sum*activations.step[n]*weights.step[i]+bias[i])
			}
		}
	}
}

// dotBytes is the product of column i of a and column j of b.
func dotBytes(a *Narrow, i int, b *Narrow, j int) (sum int32) {
	for k := range a.depth {
		x, y := a.words[k*a.stride+i], b.words[k*b.stride+j]
		for shift := 0; shift < 32; shift += 8 {
			sum += int32(int8(x>>shift)) * int32(int8(y>>shift))
		}
	}
	return sum
}
