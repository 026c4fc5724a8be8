package bridge

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/internal/sparse"
	"github.com/caliber/caliber/vec"
)

// anneal solves for a kernel whose entries are at hand. It starts from K raised
// to a small power, as if the noise were large, and carries the potentials over
// as the power grows to 1.
func (s *ascent) anneal(e entries) *matrix {
	const growth, easySpread, rough = 4, 20, 3e-3
	m := newMatrix(e, s.a, s.logB)
	v := slices.Clone(s.logB)
	for stage := int(max(0, math.Ceil(math.Log(e.spread/easySpread)/math.Log(growth)))); ; stage-- {
		m.power, m.anchor = math.Pow(growth, -float64(stage)), nil
		s.restart(m.apply, v)
		if stage == 0 {
			s.climb(m, s.Tolerance)
			return m
		}
		s.climb(m, max(s.Tolerance, min(rough, 10/float64(len(s.a)))))
		v = make([]float64, len(v))
		vec.Combine(v, growth, s.v, 1-growth, s.logB)
		vec.Affine(v, 1, v, -vec.Dot(v, s.b))
	}
}

// climb takes quasi-Newton steps. They slow down as the coupling gets sparse,
// which is when exact Newton steps get cheap; the longer it takes, the denser a
// coupling it tries those on.
func (s *ascent) climb(m *matrix, tolerance float64) {
	const mostEdges = 2_000_000
	for steps := 1; s.unfinished(tolerance); steps++ {
		s.step()
		if steps%20 != 0 {
			continue
		}
		limit := min(mostEdges, 10_000+steps/5*(len(s.a)+len(s.b)))
		for s.unfinished(tolerance) && s.newton(m, limit) {
			limit = min(mostEdges, 2*limit)
		}
	}
}

// newton takes a damped Newton step, if the coupling has at most limit entries
// that matter. The Hessian is the Laplacian of the coupling's graph.
func (s *ascent) newton(m *matrix, limit int) bool {
	const reach = 8 // the damping keeps each entry of the step within this
	mass, damping := make([]float64, len(s.b)), 1e-13
	for j, b := range s.b {
		mass[j] = max(b, b-s.gradient[j])
		damping = max(damping, math.Abs(s.gradient[j])/mass[j]/reach)
	}
	s.refresh()
	graph, ok := m.graph(damping/100, s.b, limit)
	if !ok {
		return false
	}
	// The solver takes no negative numbers, so it finds the step plus reach.
	rows := len(s.a)
	system := sparse.System{Leak: logspace.Zeros(graph.Len()), Reward: logspace.Zeros(graph.Len())}
	for j := range mass {
		system.Leak[rows+j] = math.Log(damping) + math.Log(mass[j])
		system.Reward[rows+j] = system.Leak[rows+j] + math.Log(max(0, reach+s.gradient[j]/mass[j]/damping))
	}
	for i := range rows {
		if to, _ := graph.Row(i); len(to) == 0 {
			system.Leak[i] = 0
		}
	}
	plan := sparse.NewPlan(graph, graph)
	if plan.Sweeps() > 1000 {
		return false
	}
	d, _, err := plan.Solve(system)
	if err != nil {
		return false
	}
	d = d[rows:]
	vec.Exp(d, d)
	vec.Affine(d, 1, d, -reach)
	s.search(d)
	return s.lastStep > 0
}
