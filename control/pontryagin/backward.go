package pontryagin

import (
	"math"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A matrix has its rows one after the other, padded with zeros to whole vector instructions.
type matrix struct {
	rows   sim.Batch
	data   []float64
	stride int
}

func padded(n int) int { return (n + 3) / 4 * 4 }

func newMatrix(rows, columns int) matrix {
	data := make([]float64, rows*padded(columns))
	return matrix{sim.View(data, rows), data, padded(columns)}
}

// addRows adds to dst the rows from the first, each times its weight.
func (a *matrix) addRows(dst, weights []float64, first int) {
	vec.AddRows(dst, weights, a.data[first*a.stride:], a.stride)
}

// A quadratic is the memory of a backward pass. With z = (x, u), gradient and hessian are the
// derivatives over z of a step's cost plus the cost-to-go, whose own Hessian is curvature.
type quadratic struct {
	gradient, hamiltonian, column []float64
	hessian, curvature            matrix
	jacobian, product             matrix // ∂f/∂z, and scratch of that size
	gain                          matrix
	box                           box
}

func newQuadratic(n, m int) quadratic {
	return quadratic{
		gradient: make([]float64, padded(n+m)), hamiltonian: make([]float64, stencilSize(n+m)), column: make([]float64, n+m),
		hessian: newMatrix(n+m, n+m), curvature: newMatrix(n, n), jacobian: newMatrix(n, n+m), product: newMatrix(n, n+m),
		gain: newMatrix(m, n), box: newBox(m),
	}
}

// columnOf returns a column of the matrix, until the next call.
func (q *quadratic) columnOf(a *matrix, j int) []float64 {
	a.rows.Get(q.column, j)
	return q.column[:len(a.rows)]
}

// backward carries a quadratic model of the cost-to-go from the end to the start,
// and sets the co-states, changes, gains, residual and expected gain. Unless it is exact, it
// leaves out the curvature of the dynamics, which far from an optimum is often indefinite.
// It fails if the model of some step has no minimum.
func (o *optimizer) backward(exact bool) bool {
	n, q := len(o.Start), &o.quadratic
	end := &o.stencils[o.best.steps]
	end.gradient(o.costates[o.best.steps], end.cost)
	end.hessian(q.curvature.rows, end.cost)

	residual, expected := 0.0, 0.0
	for t := o.best.steps - 1; t >= 0; t-- {
		q.expand(&o.stencils[t], o.costates[t+1], exact)
		for i, u := range o.best.u[t] {
			q.box.low[i], q.box.high[i], q.box.damping[i] = o.low[t][i]-u, o.high[t][i]-u, o.damping*o.dampingUnits[i]
			if g := q.gradient[n+i]; !(g > 0 && q.box.low[i] == 0 || g < 0 && q.box.high[i] == 0) {
				residual = max(residual, math.Abs(g))
			}
		}
		if !q.box.solve(o.changes[t], q.gain.rows, q.gradient, q.hessian.rows) {
			return false
		}
		for i, change := range o.changes[t] {
			copy(o.gains[t][i*n:][:n], q.gain.rows[i])
			expected -= q.gradient[n+i] * change / 2
		}
		q.close(o.costates[t], o.changes[t])
	}
	o.residual, o.expected = residual*float64(o.best.steps)/(1+math.Abs(o.best.cost)), expected
	return !math.IsNaN(residual)
}

// expand sets the gradient to that of H = l + p'f, and the Hessian to H's + J' curvature J.
func (q *quadratic) expand(s *stencil, costate []float64, exact bool) {
	n := len(costate)
	copy(q.hamiltonian, s.cost)
	s.next.addRows(q.hamiltonian, costate, 0)
	s.gradient(q.gradient[:len(q.hessian.rows)], q.hamiltonian)
	if exact {
		s.hessian(q.hessian.rows, q.hamiltonian)
	} else {
		s.hessian(q.hessian.rows, s.cost)
	}
	for i, row := range q.jacobian.rows {
		s.gradient(row[:len(q.hessian.rows)], s.next.rows[i])
	}
	clear(q.product.data)
	for i, row := range q.product.rows {
		q.jacobian.addRows(row, q.curvature.rows[i][:n], 0)
	}
	for j, row := range q.hessian.rows {
		q.product.addRows(row, q.columnOf(&q.jacobian, j), 0)
	}
}

// close sets the co-state and the curvature under the policy du = change + gain dx.
func (q *quadratic) close(costate, change []float64) {
	n, m := len(costate), len(change)
	q.hessian.addRows(q.gradient, change, n)
	copy(costate, q.gradient)
	q.gain.addRows(costate, q.gradient[n:n+m], 0)
	for i, row := range q.curvature.rows {
		half := q.hessian.rows[i]
		q.hessian.addRows(half, q.columnOf(&q.gain, i), n)
		copy(row, half[:n])
		q.gain.addRows(row, half[n:n+m], 0)
		for j := range i {
			q.curvature.rows[j][i] = row[j] // rounding would let it drift from symmetry
		}
	}
}
