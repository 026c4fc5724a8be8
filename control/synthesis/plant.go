package synthesis

import (
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/vec"
)

// A Term makes, for batches of one size, the function that adds a number to dst for
// each sample, from the state x and the action u that led to it.
type Term func(samples int) func(dst []float64, x, u sim.Batch)

// A Plant is a system with what is known about controlling it. All but the System
// are optional. To move on a map, it needs states named x and y.
type Plant struct {
	System sim.System
	// Cost prices each step and Final the last state of a rollout. Done is not 0
	// at a state that ends one.
	Cost, Final, Done Term

	// Safe holds the states that are safe, walls aside.
	Safe barrier.Set
	// Margin is Safe.Margin for batches. With it the planner itself avoids unsafe
	// states, as it does walls.
	Margin Term
	// Backup writes the action of a policy that brings the system to safety, and
	// Settled says whether it has. Without a Backup, a one-step barrier is used.
	Backup  func(u, x []float64)
	Settled func(x []float64) bool
	// Feet are pairs of coordinates of further points that must stay on the floor.
	Feet [][2]int
}

// Model returns the plant as the planner sees it, with further costs that are
// handed each block after its own.
func (p Plant) Model(costs ...mppi.Model) mppi.Model {
	if p.Cost != nil {
		costs = slices.Insert(costs, 0, everyStep(p.Cost))
	}
	if p.Final != nil {
		costs = slices.Insert(costs, 0, lastStep(p.Final))
	}
	if p.Done != nil {
		costs = slices.Insert(costs, 0, ending(p.Done))
	}
	return mppi.Simulate(p.System, costs...)
}

// ending stops each rollout at the first state where done is not 0.
func ending(done Term) mppi.Model {
	return mppi.RollerFunc(func(samples int) func(*mppi.Block) {
		add, row := done(samples), make([]float64, samples)
		return func(b *mppi.Block) {
			for t, u := range slices.Backward(b.Actions) {
				clear(row)
				add(row, b.States[t+1], u)
				for i, ended := range row {
					if ended != 0 {
						b.Steps[i] = t + 1
					}
				}
			}
		}
	})
}

// everyStep charges a term for each step that a rollout takes.
func everyStep(term Term) mppi.Model { return charge(term, false) }

// lastStep charges a term once, where a rollout ends.
func lastStep(term Term) mppi.Model { return charge(term, true) }

func charge(term Term, lastOnly bool) mppi.Model {
	return mppi.RollerFunc(func(samples int) func(*mppi.Block) {
		add, row := term(samples), make([]float64, samples)
		return func(b *mppi.Block) {
			shortest := slices.Min(b.Steps)
			for t, u := range b.Actions {
				if t+1 < shortest {
					if !lastOnly {
						add(b.Cost, b.States[t+1], u)
					}
					continue
				}
				clear(row)
				add(row, b.States[t+1], u)
				for i, steps := range b.Steps {
					if t+1 == steps || t+1 < steps && !lastOnly {
						b.Cost[i] += row[i]
					}
				}
			}
		}
	})
}

// single returns a term's value for one sample; that of a nil term is 0.
func (t Term) single(spec sim.Spec) func(x, u []float64) float64 {
	if t == nil {
		return func(_, _ []float64) float64 { return 0 }
	}
	add, sum, state, action := t(1), []float64{0}, sim.NewBatch(len(spec.States), 1), sim.NewBatch(len(spec.Actions), 1)
	return func(x, u []float64) float64 {
		sum[0] = 0
		state.Set(0, x)
		action.Set(0, u)
		add(sum, state, action)
		return sum[0]
	}
}

// singlePolicy returns a policy on batches of one as a policy on vectors.
func singlePolicy(spec sim.Spec, policy func(u, x sim.Batch)) func(u, x []float64) {
	action, state := sim.NewBatch(len(spec.Actions), 1), sim.NewBatch(len(spec.States), 1)
	return func(u, x []float64) {
		state.Set(0, x)
		policy(action, state)
		action.Get(u, 0)
	}
}

// FromFormula returns the plant of a model's file.
func FromFormula(m *formula.Model) Plant {
	spec := m.Spec()
	p := Plant{System: m, Cost: termOf(m.Cost), Final: termOf(m.FinalCost), Done: termOf(m.Done)}
	if m.Safe != nil {
		p.Margin = termOf(m.Safe)
		margin, unused := p.Margin.single(spec), make([]float64, len(spec.Actions))
		p.Safe.Margin = func(x []float64) float64 { return margin(x, unused) }
	}
	if m.Backup != nil {
		evaluate := m.Backup.Evaluator(1)
		p.Backup = singlePolicy(spec, func(u, x sim.Batch) { evaluate(u, x, nil) })
	}
	return p
}

func termOf(program *formula.Program) Term {
	if program == nil {
		return nil
	}
	return func(samples int) func([]float64, sim.Batch, sim.Batch) {
		evaluate, result := program.Evaluator(samples), sim.NewBatch(1, samples)
		return func(dst []float64, x, u sim.Batch) {
			evaluate(result, x, u)
			vec.Add(dst, dst, result[0])
		}
	}
}
