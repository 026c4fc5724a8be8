package formula

import (
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/caliber/caliber/sim"
)

// CheckEnding returns an error if a controller may end episodes on purpose against the file's
// intent. Ending saves the costs to come, so unless there is a final_cost or going on pays,
// each alternative of done must be a goal or a time limit.
func (f *File) CheckEnding() error {
	if f.document.Done.tree == nil {
		return nil
	}
	m, err := f.Model()
	if err != nil {
		return err
	}
	return m.ambiguous
}

// sortEndings finds which alternatives of done are failures, and which the file leaves open.
// A goal is neither. It holds where the costs are least, or else it is the only way to stop
// paying a cost that has no other bearing on it, as in a race.
func (b *builder) sortEndings(m *Model, done expression) {
	endings := slices.DeleteFunc(b.endings(done), func(e ending) bool { return len(m.reads(e.program)) == 0 })
	if len(endings) == 0 || m.Cost == nil && m.FinalCost == nil {
		return
	}
	cost, final, start := m.Cost.single(), m.FinalCost.single(), m.rest()
	best := m.descend(func(z []float64) float64 { return cost(z) + final(z) }, math.Inf(-1), m.Cost, m.FinalCost)
	priced := func(k int) bool { return slices.Contains(m.reads(m.Cost), k) }
	var viable ast.Node
	for _, e := range endings {
		race := len(endings) == 1 && cost(best) > 1e-6*math.Abs(cost(start)) && !slices.ContainsFunc(m.reads(e.program), priced)
		if race || e.program.single()(best) != 0 {
			continue
		}
		if m.FinalCost == nil && cost(best) >= 0 && m.ambiguous == nil {
			m.ambiguous = e.errorf("ending saves the costs to come, so the controller would seek %s. If that is a failure, make going on pay: "+
				`add "- BONUS" to the cost, with a BONUS above the usual cost of a step. If it is a goal, add "final_cost: 0"`, e.tree)
		}
		e.tree = &ast.UnaryNode{Operator: "-", Node: b.margin(e.tree)}
		margin := b.program(state, e.expression)
		ended := m.descend(margin.single(), 0, margin)
		loses := final(ended) > max(0, cost(start)) || final(ended) >= 0 && cost(best) < 0
		if !loses || e.program.single()(ended) == 0 {
			continue
		}
		if viable != nil {
			e.tree = &ast.BuiltinNode{Name: "min", Arguments: []ast.Node{viable, e.tree}}
		}
		viable, m.Viable = e.tree, b.program(state, e.expression)
	}
}

// An ending is one alternative of done.
type ending struct {
	expression
	program *Program
}

// endings splits a condition, which has been compiled, at each "or".
func (b *builder) endings(e expression) []ending {
	with := func(tree ast.Node) []ending {
		e.tree = tree
		return b.endings(e)
	}
	switch n := e.tree.(type) {
	case nil:
		return nil
	case *ast.IdentifierNode:
		if definition, ok := b.definitions[n.Value]; ok {
			return with(definition.tree)
		}
	case *ast.BinaryNode:
		if n.Operator == "or" || n.Operator == "||" {
			return append(with(n.Left), with(n.Right)...)
		}
	}
	return []ending{{e, b.program(state, e)}}
}

// reads lists the states that a program, which may be nil, depends on, except the clock.
func (m *Model) reads(p *Program) (states []int) {
	if p == nil {
		return nil
	}
	for k, last := range p.lastUses()[:p.states] {
		if last > 0 && m.spec.States[k] != sim.Clock {
			states = append(states, k)
		}
	}
	return states
}

// single returns the value of a program with one result, at a state followed by an action.
// That of nil is 0.
func (p *Program) single() func(z []float64) float64 {
	if p == nil {
		return func([]float64) float64 { return 0 }
	}
	m := newMachine(p, 1)
	return func(z []float64) float64 {
		copy(m.numbers[:m.inputs], z)
		m.runOne()
		return m.numbers[m.inputs]
	}
}

// rest returns the start, followed by the action nearest to zero.
func (m *Model) rest() []float64 {
	z := slices.Clone(m.spec.Start)
	for i, low := range m.spec.Low {
		z = append(z, min(max(0, low), m.spec.High[i]))
	}
	return z
}

// descend lowers f from rest by compass search, regardless of the dynamics, until it is below
// enough. It moves the actions within their bounds, and the states that the programs read.
func (m *Model) descend(f func(z []float64) float64, enough float64, programs ...*Program) []float64 {
	z, n := m.rest(), len(m.spec.Start)
	var free []int
	for _, p := range programs {
		free = append(free, m.reads(p)...)
	}
	for k := n; k < len(z); k++ {
		free = append(free, k)
	}
	least, steps := f(z), slices.Repeat([]float64{-0.01}, len(z))
	for round := 0; round < 1000 && least >= enough; round++ {
		for _, k := range free {
			before := z[k]
			if z[k] += steps[k]; k >= n {
				z[k] = min(max(z[k], m.spec.Low[k-n]), m.spec.High[k-n])
			}
			if value := f(z); value < least {
				least, steps[k] = value, 2*steps[k]
			} else {
				z[k], steps[k] = before, -0.7*steps[k]
			}
		}
	}
	return z
}
