package pontryagin

import (
	"math"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A stencil holds the next state and the cost at points around one z = (x, u): the
// centre, then for each j <= i the pair z ± (e_i + e_j), or z ± e_i if j = i.
type stencil struct {
	inverse []float64 // 1 over the length of each e
	next    matrix
	cost    []float64
}

func stencilSize(dimensions int) int { return padded(pair(dimensions, 0)) }

// pair is the place of the first point of a pair.
func pair(i, j int) int { return 1 + i*(i+1) + 2*j }

func newStencil(states, actions int) stencil {
	size := stencilSize(states + actions)
	return stencil{make([]float64, states+actions), newMatrix(states, size), make([]float64, size)}
}

// gradient differentiates a function that is given at the stencil's points.
func (s *stencil) gradient(dst, f []float64) {
	for i := range dst {
		dst[i] = (f[pair(i, i)] - f[pair(i, i)+1]) * s.inverse[i] / 2
	}
}

// hessian differentiates it twice, along as many coordinates as dst has rows.
func (s *stencil) hessian(dst sim.Batch, f []float64) {
	second := func(i, j int) float64 { return f[pair(i, j)] + f[pair(i, j)+1] - 2*f[0] }
	for i, row := range dst {
		own, inverse := second(i, i), s.inverse[i]
		row[i] = own * inverse * inverse
		for j := range i {
			mixed := (second(i, j) - own - second(j, j)) * inverse * s.inverse[j] / 2
			row[j], dst[j][i] = mixed, mixed
		}
	}
}

// A probe is one thread's means of filling stencils, each in one batched step.
type probe struct {
	step   sim.Step
	cost   stageCost
	points sim.Batch
	signs  sim.Batch // of each e at each point
	z      []float64
}

func newProbe(p Problem, states, actions int) *probe {
	size := stencilSize(states + actions)
	signs := sim.NewBatch(states+actions, size)
	for c, row := range signs {
		for other := range signs {
			at := pair(max(c, other), min(c, other))
			row[at], row[at+1] = 1, -1
		}
	}
	return &probe{p.System.Stepper(size), p.stageCost(size), sim.NewBatch(states+actions, size), signs, make([]float64, states+actions)}
}

// expand fills the stencils along the best trajectory.
func (o *optimizer) expand() {
	o.team.For(o.best.steps+1, func(worker, t int) {
		p, s, n := o.probes[worker], &o.stencils[t], len(o.Start)
		copy(p.z, o.best.x[t])
		copy(p.z[n:], o.best.u[min(t, o.best.steps-1)])
		for c, z := range p.z {
			delta := max(o.deltas[c], 1e-6*math.Abs(z))
			s.inverse[c] = 1 / delta
			vec.Affine(p.points[c], delta, p.signs[c], z)
		}
		x, u := p.points[:n], p.points[n:]
		if t == o.best.steps {
			p.cost(s.cost, nil, x, u, final)
			return
		}
		p.step(s.next.rows, x, u)
		p.cost(s.cost, s.next.rows, x, u, t)
	})
}
