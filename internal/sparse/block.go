package sparse

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/vec"
)

// The product of two numbers within these bounds neither overflows nor underflows.
const (
	smallest   = 1e-150
	largest    = 1e150
	logLargest = 345
)

// A block is a dense matrix, or part of one.
type block struct {
	data               []float64
	rows, cols, stride int
}

func dense(data []float64, rows, cols int) block { return block{data, rows, cols, cols} }

func (b *block) row(i int) []float64 { return b.data[i*b.stride:][:b.cols] }

func (b *block) part(top, bottom, left, right int) block {
	return block{b.data[top*b.stride+left:], bottom - top, right - left, b.stride}
}

// resize returns x with length n, keeping its contents.
func resize(x []float64, n int) []float64 {
	if n > cap(x) {
		x = slices.Grow(x, n-len(x))
	}
	return x[:n]
}

// moderate reports whether every entry is 0 or within the bounds.
func moderate(b block) bool {
	for i := range b.rows {
		for _, v := range b.row(i) {
			if v > largest || v < smallest && v != 0 {
				return false
			}
		}
	}
	return true
}

// Products go by panels of this many terms, and tiles that fit the first cache.
const (
	panel     = 64
	tileRows  = 64
	tileWidth = 64
)

// addProduct adds a b to dst.
func addProduct(team *parallel.Team, dst, a, b block) {
	if team == nil || dst.rows*dst.cols*a.cols < worthSharing/8 {
		multiply(dst, a, b)
		return
	}
	shareProduct(team, dst, a, b)
}

func shareProduct(team *parallel.Team, dst, a, b block) {
	rows := min(tileRows, (dst.rows+3)/4)
	team.For((dst.rows+rows-1)/rows, func(_, piece int) {
		top, bottom := piece*rows, min(piece*rows+rows, dst.rows)
		multiply(dst.part(top, bottom, 0, dst.cols), a.part(top, bottom, 0, a.cols), b)
	})
}

func multiply(dst, a, b block) {
	for k := 0; k < a.cols; k += panel {
		terms := min(panel, a.cols-k)
		width := tileWidth * (panel / terms)
		for j := 0; j < dst.cols; j += width {
			for i := range dst.rows {
				vec.AddRows(dst.row(i)[j:min(j+width, dst.cols)], a.row(i)[k:k+terms], b.data[k*b.stride+j:], b.stride)
			}
		}
	}
}

// A multiplier holds the scratch memory for products of logarithms.
type multiplier struct {
	scaled, columns, tops []float64
	tiles                 [][]float64 // one for each thread
}

// addLogProduct is addProduct for blocks of logarithms. It scales each row of a
// and each column of b to a largest entry of 1 and multiplies plain numbers;
// the few sums that come out too small to trust are done term by term.
func (m *multiplier) addLogProduct(team *parallel.Team, dst, a, b block) {
	if a.cols == 1 || dst.rows*dst.cols < 64 {
		for i := range dst.rows {
			row := dst.row(i)
			for k, weight := range a.row(i) {
				for j, v := range b.row(k) {
					row[j] = logspace.Add(row[j], weight+v)
				}
			}
		}
		return
	}
	for k := 0; k < a.cols; k += panel {
		end := min(k+panel, a.cols)
		m.scaleColumns(b.part(k, end, 0, b.cols))
		const rows = 16
		work := func(thread, piece int) {
			top, bottom := piece*rows, min(piece*rows+rows, dst.rows)
			m.addTile(thread, dst.part(top, bottom, 0, dst.cols), a.part(top, bottom, k, end))
		}
		pieces := (dst.rows + rows - 1) / rows
		if team == nil {
			m.reserve(1)
			for piece := range pieces {
				work(0, piece)
			}
		} else {
			m.reserve(team.Size())
			team.For(pieces, work)
		}
	}
}

func (m *multiplier) reserve(threads int) {
	for len(m.tiles) < threads {
		m.tiles = append(m.tiles, nil)
	}
}

func (m *multiplier) scaleColumns(b block) {
	m.scaled, m.columns, m.tops = resize(m.scaled, b.rows*b.cols), resize(m.columns, b.rows*b.cols), resize(m.tops, b.cols)
	vec.Fill(m.tops, -math.MaxFloat64)
	for k := range b.rows {
		vec.Max(m.tops, m.tops, b.row(k))
		for j, v := range b.row(k) {
			m.columns[j*b.rows+k] = v
		}
	}
	for k := range b.rows {
		vec.Sub(m.scaled[k*b.cols:][:b.cols], b.row(k), m.tops)
	}
	vec.Exp(m.scaled, m.scaled)
}

// addTile adds to dst the product of a and the block last scaled.
func (m *multiplier) addTile(thread int, dst, a block) {
	scratch := resize(m.tiles[thread], a.rows*(dst.cols+a.cols+1)+dst.cols)
	m.tiles[thread] = scratch
	tops, larger, scratch := scratch[:a.rows], scratch[a.rows:][:dst.cols], scratch[a.rows+dst.cols:]
	weights, sums := dense(scratch, a.rows, a.cols), dense(scratch[a.rows*a.cols:], a.rows, dst.cols)
	for i := range tops {
		tops[i] = logspace.Shrink(weights.row(i), a.row(i))
	}
	clear(sums.data)
	multiply(sums, weights, dense(m.scaled, a.cols, dst.cols))
	vec.Clamp(sums.data, sums.data, smallest*smallest, largest)
	vec.Log(sums.data, sums.data)
	for i, top := range tops {
		if top == logspace.Zero {
			continue
		}
		row, sum := dst.row(i), sums.row(i)
		for j, v := range sum {
			switch scale := top + m.tops[j]; {
			case v > logSafe:
				sum[j] = v + scale
			case scale > -math.MaxFloat64 && scale+logSafe > row[j]+logspace.Negligible:
				sum[j] = logspace.Dot(a.row(i), m.columns[j*a.cols:])
			default:
				sum[j] = logspace.Zero
			}
		}
		addLogs(row, sum, larger)
	}
}

// addLogs sets dst = log(exp(dst) + exp(x)), overwriting x and scratch.
func addLogs(dst, x, scratch []float64) {
	vec.Min(scratch, dst, x)
	vec.Max(dst, dst, x)
	vec.Clamp(x, dst, -math.MaxFloat64, math.MaxFloat64)
	vec.Sub(x, scratch, x)
	vec.Clamp(x, x, logspace.Negligible, 0)
	vec.Exp(x, x)
	vec.Affine(x, 1, x, 1)
	vec.Log(x, x)
	vec.Add(dst, dst, x)
}
