// Package sparse sums over all paths of a sparse graph with nonnegative weights.
//
// It solves the linear systems behind steady states, hitting probabilities and
// desirabilities by multifrontal elimination. Inputs and results are logarithms
// and no step need subtract, so every entry of a result has a small relative
// error, even one of exp(-1e6).
package sparse

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/internal/logspace"
)

// A Matrix is square and nonnegative. Row x has the weights
// Weight[Start[x]:Start[x+1]], in the ascending columns at the same places of To.
type Matrix struct {
	Start, To []int32
	Weight    []float64
}

// An Entry is one weight of a matrix.
type Entry struct {
	From, To int32
	Weight   float64
}

// Collect builds an n by n matrix, running through the entries twice. It drops
// zeros and adds up repeats.
func Collect(n int, entries iter.Seq[Entry]) Matrix {
	start := large.Make[int32](n + 2)
	for e := range entries {
		if e.Weight != 0 {
			start[e.From+2]++
		}
	}
	accumulate(start)
	m := Matrix{start[:n+1], large.Make[int32](int(start[n+1])), large.Make[float64](int(start[n+1]))}
	for e := range entries {
		if e.Weight != 0 {
			m.To[start[e.From+1]], m.Weight[start[e.From+1]] = e.To, e.Weight
			start[e.From+1]++
		}
	}
	var row []Entry
	var size, from int32
	for x := range n {
		row = row[:0]
		for ; from < m.Start[x+1]; from++ {
			row = append(row, Entry{To: m.To[from], Weight: m.Weight[from]})
		}
		slices.SortFunc(row, func(a, b Entry) int { return cmp.Compare(a.To, b.To) })
		for i, e := range row {
			if i > 0 && e.To == row[i-1].To {
				m.Weight[size-1] += e.Weight
				continue
			}
			m.To[size], m.Weight[size] = e.To, e.Weight
			size++
		}
		m.Start[x+1] = size
	}
	m.To, m.Weight = m.To[:size], m.Weight[:size]
	return m
}

func accumulate(counts []int32) {
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
}

// Len returns the number of rows.
func (m Matrix) Len() int { return len(m.Start) - 1 }

// Row returns the columns and weights of row x, which the caller must not change.
func (m Matrix) Row(x int) (to []int32, weight []float64) {
	return m.To[m.Start[x]:m.Start[x+1]], m.Weight[m.Start[x]:m.Start[x+1]]
}

// Entries yields the positive entries, row by row.
func (m Matrix) Entries(yield func(Entry) bool) {
	for x := range int32(m.Len()) {
		for k := m.Start[x]; k < m.Start[x+1]; k++ {
			if m.Weight[k] > 0 && !yield(Entry{x, m.To[k], m.Weight[k]}) {
				return
			}
		}
	}
}

// Transpose returns the matrix with every edge reversed.
func (m Matrix) Transpose() Matrix {
	n := m.Len()
	start := large.Make[int32](n + 2)
	for e := range m.Entries {
		start[e.To+2]++
	}
	accumulate(start)
	t := Matrix{start[:n+1], large.Make[int32](int(start[n+1])), large.Make[float64](int(start[n+1]))}
	for e := range m.Entries {
		at := start[e.To+1]
		t.To[at], t.Weight[at], start[e.To+1] = e.From, e.Weight, at+1
	}
	return t
}

// apply sets dst = M x. The two must not overlap.
func (m Matrix) apply(dst, x []float64) {
	for i := range dst {
		to, weight := m.Row(i)
		sum := 0.0
		for k, y := range to {
			sum += weight[k] * x[y]
		}
		dst[i] = sum
	}
}

// LogApply sets dst = log(M exp(x)). The two must not overlap.
func (m Matrix) LogApply(dst, x []float64) {
	scaled := make([]float64, len(x))
	top := logspace.Shrink(scaled, x)
	m.apply(dst, scaled)
	logspace.Log(dst, dst)
	for i := range dst {
		if dst[i] > logSafe {
			dst[i] += top
		} else {
			dst[i] = m.logRow(i, x)
		}
	}
}

// logSafe is the logarithm of a sum that terms lost to underflow cannot change.
const logSafe = -650

// logRow is one entry of LogApply, with a scale of its own.
func (m Matrix) logRow(i int, x []float64) float64 {
	to, weight := m.Row(i)
	top, sum := logspace.Zero, 0.0
	for k, y := range to {
		if weight[k] > 0 && x[y] > top {
			top = x[y]
		}
	}
	if top == logspace.Zero {
		return top
	}
	for k, y := range to {
		if weight[k] > 0 {
			sum += weight[k] * math.Exp(x[y]-top)
		}
	}
	return top + math.Log(sum)
}

// Reach marks the states that a path leads to from the given ones. A path does
// not enter a state for which blocked, if given, is true.
func (m Matrix) Reach(from []int, blocked func(x int) bool) []bool {
	reached := make([]bool, m.Len())
	for _, x := range from {
		reached[x] = true
	}
	for stack := slices.Clone(from); len(stack) > 0; {
		to, weight := m.Row(stack[len(stack)-1])
		stack = stack[:len(stack)-1]
		for k, y := range to {
			if !reached[y] && weight[k] > 0 && (blocked == nil || !blocked(int(y))) {
				reached[y] = true
				stack = append(stack, int(y))
			}
		}
	}
	return reached
}

// lists holds many lists of states in one slice.
type lists struct{ start, items []int32 }

func (l lists) len() int         { return len(l.start) - 1 }
func (l lists) at(i int) []int32 { return l.items[l.start[i]:l.start[i+1]] }

// end closes the list made of the items appended since the last call.
func (l *lists) end() { l.start = append(l.start, int32(len(l.items))) }

// positive returns the columns whose weights are not 0.
func positive(to []int32, weight []float64) (kept []int32) {
	for k, y := range to {
		if weight[k] > 0 {
			kept = append(kept, y)
		}
	}
	return kept
}

// undirected returns each state's neighbours in either direction, ascending.
func undirected(m, transposed Matrix) lists {
	graph := lists{large.Make[int32](m.Len() + 1)[:1], large.Make[int32](len(m.To))[:0]}
	for x := range m.Len() {
		out, weight := m.Row(x)
		in, _ := transposed.Row(x)
		if slices.Contains(weight, 0) { // the transpose has no such edge
			out = positive(out, weight)
		}
		for len(out)+len(in) > 0 {
			if len(out) == 0 || len(in) > 0 && in[0] < out[0] {
				out, in = in, out
			}
			y := out[0]
			out = out[1:]
			if len(in) > 0 && in[0] == y {
				in = in[1:]
			}
			if int(y) != x {
				graph.items = append(graph.items, y)
			}
		}
		graph.end()
	}
	return graph
}
