package pontryagin

import (
	"math"
	"slices"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// A Refiner improves the plans of a receding-horizon controller, by a few iterations of
// Optimize's method at each step. A plan is indexed [step*actions + action]. A Refiner
// serves one goroutine, and any number of Policies in turn.
type Refiner struct{ o *optimizer }

// A Policy is a trajectory with the feedback that holds a system to it.
type Policy struct{ solution }

// Scales are the sizes that a step's cost and each state typically vary by. With the actions'
// ranges, they free the differences and the damping from the model's units. All are positive.
type Scales struct {
	Cost   float64
	States []float64
}

// NewRefiner returns the refiner of a task's plans of that many steps. If extra is not
// nil, it is added to the cost of each step.
func NewRefiner(t task.Task, steps int, extra task.Transition, scales Scales) (*Refiner, error) {
	p := FromTask(t, steps)
	p.extra = extra
	o, err := newOptimizer(p, 1)
	if err != nil {
		return nil, err
	}
	const share = 1e-3
	vec.Scale(o.deltas[:len(o.Start)], share, scales.States)
	for i, low := range o.spec.Low {
		if half := (o.spec.High[i] - low) / 2; half > 0 && !math.IsInf(half, 0) {
			o.deltas[len(o.Start)+i], o.dampingUnits[i] = share*half, scales.Cost/(half*half)
		}
	}
	o.negligible = 1e-12 * scales.Cost
	return &Refiner{o}, nil
}

// Tighten has plans leave a share of each action's reach from rest unused, which feedback
// can spend when the system turns out weaker than its model. The share grows from 0 at the
// first step to the whole of it a tenth of the way through.
func (r *Refiner) Tighten(share float64, rest []float64) {
	o := r.o
	o.low, o.high = sim.NewBatch(o.Steps, len(rest)), sim.NewBatch(o.Steps, len(rest))
	for t := range o.Steps {
		kept := 1 - share*min(1, 10*float64(t)/float64(o.Steps))
		for i, u := range rest {
			o.low[t][i], o.high[t][i] = max(o.spec.Low[i], u+kept*(o.spec.Low[i]-u)), min(o.spec.High[i], u+kept*(o.spec.High[i]-u))
		}
	}
}

// Improve replaces a plan from the state x by one that costs no more, and p by its
// policy. It starts from the cheaper of the plan and the trajectory that Follow last
// gave p, which must have begun at x.
func (r *Refiner) Improve(p *Policy, plan, x []float64, iterations int) {
	o := r.use(p, x)
	o.rollOut(&o.trial, func(u, _ []float64, t int) { copy(u, plan[t*len(u):]) })
	if o.best.steps == 0 || !(o.best.cost <= o.trial.cost) {
		o.best, o.trial = o.trial, o.best
	}
	for range iterations {
		o.expand()
		if !o.solve() || o.damping == 0 && o.expected < o.negligible || !o.forward() && (!o.solve() || !o.forward()) {
			break
		}
	}
	if o.damping >= mostDamping { // the cost has no slope or no derivative here
		o.damping = 0
		for _, gain := range o.gains {
			clear(gain)
		}
	}
	r.finish(p, plan)
}

// Grow improves a plan from the state x over ever more of its steps, and replaces p by its policy.
// That finds what pays soon, such as to catch a pole, where the whole of a long plan would lead
// the search to a later success.
func (r *Refiner) Grow(p *Policy, plan, x []float64) {
	const stages, iterations = 6, 2
	o := r.use(p, x)
	whole := o.Steps
	for stage := 1; stage <= stages; stage++ {
		o.Steps, p.best.steps = max(1, whole*stage/stages), 0
		r.Improve(p, plan, x, iterations)
	}
}

// Follow sets the plan, and p's trajectory, to what p's feedback does from the state x.
// Before p's first Improve it does nothing.
func (r *Refiner) Follow(p *Policy, plan, x []float64) {
	if p.best.steps == 0 {
		return
	}
	o := r.use(p, x)
	o.follow(0)
	if o.trial.cost-o.trial.cost != 0 {
		p.best.steps = 0
		return
	}
	o.best, o.trial = o.trial, o.best
	r.finish(p, plan)
}

func (r *Refiner) use(p *Policy, x []float64) *optimizer {
	if p.gains == nil {
		p.solution = newSolution(r.o.Steps, len(x), len(r.o.spec.Low))
	}
	r.o.solution, r.o.Start = p.solution, x
	return r.o
}

func (r *Refiner) finish(p *Policy, plan []float64) {
	p.solution = r.o.solution
	for t, u := range p.best.u[:p.best.steps] {
		copy(plan[t*len(u):], u)
	}
}

// Cost returns that of the trajectory after the last Improve.
func (p *Policy) Cost() float64 { return p.best.cost }

// Steps returns the length of that trajectory, which is 0 if there is none.
func (p *Policy) Steps() int { return p.best.steps }

// Clone returns a policy that shares no memory with p.
func (p *Policy) Clone() Policy {
	clone := *p
	for _, rows := range []*[][]float64{&clone.best.x, &clone.best.u, &clone.gains} {
		if *rows != nil {
			*rows = sim.View(slices.Concat(*rows...), len(*rows))
		}
	}
	return clone
}

// Shift moves the policy one step on, and ends it in an action with no feedback.
func (p *Policy) Shift(tail []float64) {
	if last := p.best.steps - 1; last >= 0 {
		rotate(p.best.x[:last+2])
		rotate(p.best.u[:last+1])
		rotate(p.gains[:last+1])
		copy(p.best.u[last], tail)
		clear(p.gains[last])
	}
}

// rotate moves the first element to the end.
func rotate[T any](s []T) {
	first := s[0]
	copy(s, s[1:])
	s[len(s)-1] = first
}
