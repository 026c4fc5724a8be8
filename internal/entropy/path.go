package entropy

import (
	"slices"

	"github.com/caliber/caliber/vec"
)

// A Meter measures the entropy of paths: ½ log det(W C W + ridge I), where C is
// the covariance of the chosen coordinates over the points of one path, with
// the divisor n - 1, and W is a diagonal of weights. A point is a B, indexed
// [coordinate][sample]. A Meter serves one thread.
type Meter[B ~[][]float64] struct {
	// Window, if it is less than a path's length and not 0, asks for the mean
	// over windows of that many points, which begin every Stride points.
	Window, Stride int
	Ridge          float64

	coordinates   []int
	scatter       *Matrices
	offset, total []float64 // a row of samples per coordinate
	count, part   []float64
}

// NewMeter returns a meter for that many paths at a time.
func NewMeter[B ~[][]float64](coordinates []int, samples int) *Meter[B] {
	return &Meter[B]{
		Stride:      1,
		coordinates: slices.Clone(coordinates),
		scatter:     NewMatrices(len(coordinates), samples),
		offset:      make([]float64, len(coordinates)*samples),
		total:       make([]float64, len(coordinates)*samples),
		count:       make([]float64, samples),
		part:        make([]float64, samples),
	}
}

// Measure writes the entropy of each path to dst. There must be at least two
// points, and one weight per chosen coordinate.
//
// Path i ends at point last[i]. Later points are not read, yet the divisor still
// counts them. Each further point can only enlarge a scatter matrix, so a path
// never gains by ending early.
func (m *Meter[B]) Measure(dst []float64, path []B, last []int, weights []float64) {
	window := len(path)
	if m.Window > 0 {
		window = min(window, m.Window)
	}
	windows := (len(path)-window)/m.Stride + 1
	clear(dst)
	for w := range windows {
		m.gather(path, w*m.Stride, w*m.Stride+window, last)
		for i := range m.coordinates {
			for j := range i + 1 {
				entry := m.scatter.At(i, j)
				vec.Scale(entry, weights[i]*weights[j]/float64(window-1), entry)
			}
		}
		m.scatter.HalfLogDet(m.part, m.Ridge)
		vec.AddScaled(dst, dst, 1/float64(windows), m.part)
	}
}

// gather sets the scatter to Σ (x - mean)(x - mean)' over points [from, to). It
// sums offsets from the first point, which keeps the digits of distant paths.
func (m *Meter[B]) gather(path []B, from, to int, last []int) {
	n, shortest := len(last), slices.Min(last)
	clear(m.total)
	for _, diagonal := range m.scatter.diagonals {
		clear(diagonal)
	}
	for t := from + 1; t < to; t++ {
		for j, c := range m.coordinates {
			vec.Sub(m.offset[j*n:][:n], path[t][c], path[from][c])
		}
		if t > shortest {
			m.dropEnded(t, last)
		}
		vec.Add(m.total, m.total, m.offset)
		for k, diagonal := range m.scatter.diagonals {
			vec.AddProduct(diagonal, diagonal, 1, m.offset[k*n:], m.offset[:len(diagonal)])
		}
	}

	for i, end := range last {
		m.count[i] = float64(max(1, min(to, end+1)-from))
	}
	mean := m.offset
	for j := range m.coordinates {
		vec.Div(mean[j*n:][:n], m.total[j*n:][:n], m.count)
	}
	for k, diagonal := range m.scatter.diagonals {
		vec.AddProduct(diagonal, diagonal, -1, m.total[k*n:], mean[:len(diagonal)])
	}
}

// dropEnded zeroes the offsets of the paths that end before point t.
func (m *Meter[B]) dropEnded(t int, last []int) {
	for i, end := range last {
		if t > end {
			for j := range m.coordinates {
				m.offset[j*len(last)+i] = 0
			}
		}
	}
}
