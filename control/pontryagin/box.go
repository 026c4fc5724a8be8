package pontryagin

import (
	"math"

	"github.com/caliber/caliber/sim"
)

// A box minimises a damped quadratic in the change of action, between low and high. Its
// matrices are so small that a library's calls would cost more than their arithmetic.
type box struct {
	low, high, damping []float64
	held               []bool
	factor             sim.Batch // Cholesky's of the actions not held, with 1 over its diagonal
	step               []float64
}

func newBox(actions int) box {
	rows := sim.NewBatch(4+actions, actions)
	return box{low: rows[0], high: rows[1], damping: rows[2], step: rows[3], factor: rows[4:], held: make([]bool, actions)}
}

// solve is the active-set method: take Newton's step in the actions that are not
// held, hold one that meets its bound on the way, and release one that pulls away
// from it. A held action has no gain. The derivatives are over the states and then the actions.
func (b *box) solve(change []float64, gain sim.Batch, gradient []float64, hessian sim.Batch) bool {
	m, n := len(change), len(hessian)-len(change)
	pull := func(i int) float64 {
		slope := gradient[n+i] + b.damping[i]*change[i]
		for j, c := range change {
			slope += hessian[n+i][n+j] * c
		}
		return -slope
	}
	clear(change)
	for i := range m {
		b.held[i] = b.low[i] == 0 && pull(i) <= 0 || b.high[i] == 0 && pull(i) >= 0
	}
	for range 10 * m {
		if !b.factorise(hessian[n:], n) {
			return false
		}
		for i := range m {
			b.step[i] = pull(i)
		}
		b.divide(b.step)
		if !b.advance(change) && !b.release(change, pull) {
			break
		}
	}
	for j := range n {
		for i := range m {
			b.step[i] = -hessian[n+i][j]
		}
		b.divide(b.step)
		gain.Set(j, b.step)
	}
	return true
}

// factorise takes the rows from that column on, and fails unless they are positive definite.
func (b *box) factorise(rows sim.Batch, column int) bool {
	for i, l := range b.factor {
		if b.held[i] {
			clear(l)
			continue
		}
		diagonal := rows[i][column+i] + b.damping[i]
		for j, above := range b.factor[:i] {
			sum := rows[i][column+j]
			for k := range j {
				sum -= l[k] * above[k]
			}
			l[j] = sum * above[j]
			diagonal -= l[j] * l[j]
		}
		if !(diagonal > 0) {
			return false
		}
		l[i] = 1 / math.Sqrt(diagonal)
	}
	return true
}

// divide replaces x by the solution of L L' y = x, which is 0 for the actions that are held.
func (b *box) divide(x []float64) {
	for i, l := range b.factor {
		for j := range i {
			x[i] -= l[j] * x[j]
		}
		x[i] *= l[i]
	}
	for i := len(x) - 1; i >= 0; i-- {
		l := b.factor[i]
		x[i] *= l[i]
		for j := range i {
			x[j] -= l[j] * x[i]
		}
	}
}

// advance moves along Newton's step, and reports whether a bound stopped it.
func (b *box) advance(change []float64) bool {
	share, blocked, bound := 1.0, -1, 0.0
	for i, step := range b.step {
		if limit := min(max(change[i]+step, b.low[i]), b.high[i]); limit != change[i]+step && (limit-change[i])/step < share {
			share, blocked, bound = (limit-change[i])/step, i, limit
		}
	}
	for i, step := range b.step {
		change[i] += share * step
	}
	if blocked >= 0 {
		change[blocked], b.held[blocked] = bound, true
	}
	return blocked >= 0
}

// release frees one held action that would rather move inward, if there is one.
func (b *box) release(change []float64, pull func(int) float64) bool {
	for i, held := range b.held {
		if held && (pull(i) > 0 && change[i] < b.high[i] || pull(i) < 0 && change[i] > b.low[i]) {
			b.held[i] = false
			return true
		}
	}
	return false
}
