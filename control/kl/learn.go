package kl

import (
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/logspace"
)

// A Transition is one observed step.
type Transition struct {
	From, To int
	Cost     float64 // paid on leaving From
	// LogRatio is log(q(To|From) / b(To|From)) for a step drawn from a chain b
	// other than the passive one. It is 0 for a passive step.
	LogRatio float64
}

func (t Transition) check(states int, rate float64) error {
	switch gain := t.LogRatio - t.Cost; {
	case min(t.From, t.To) < 0 || max(t.From, t.To) >= states:
		return fmt.Errorf("a transition goes from state %d to state %d, but the states are 0 to %d", t.From, t.To, states-1)
	case math.IsNaN(gain) || math.IsInf(gain, 1):
		return fmt.Errorf("the transition from state %d has cost %g and log ratio %g", t.From, t.Cost, t.LogRatio)
	case !(rate > 0 && rate <= 1):
		return fmt.Errorf("the step size is %g; it must be above 0 and at most 1", rate)
	}
	return nil
}

// blend returns the logarithm of (1 - rate) old + rate target.
func blend(old, target, rate float64) float64 {
	return logspace.Add(old+math.Log1p(-rate), target+math.Log(rate))
}

// A ZLearner learns a first-exit problem's cost-to-go from transitions alone:
//
//	z(x) += a (exp(-c) z(y) - z(x))
type ZLearner struct {
	// Rate gives the step size a for the nth transition out of a state, counted
	// from 0. The default is 10/(10 + n).
	Rate func(n int) float64

	logZ   []float64
	visits []int // -1 for a terminal state
}

// NewZLearner returns a learner for so many states, given the final cost of each
// terminal one. The others start at z = 0, so a cost-to-go is +Inf until news of
// an exit reaches it; from any other start, a large one would take too long to learn.
func NewZLearner(states int, final map[int]float64) (*ZLearner, error) {
	if states < 1 || len(final) == 0 {
		return nil, fmt.Errorf("there are %d states and %d terminal ones; Z-learning needs one of each", states, len(final))
	}
	l := &ZLearner{func(n int) float64 { return 10 / float64(10+n) }, logspace.Zeros(states), make([]int, states)}
	for x, cost := range final {
		if x < 0 || x >= states || !(cost >= -maxCost) {
			return nil, fmt.Errorf("state %d cannot be terminal with cost %g; the states are 0 to %d", x, cost, states-1)
		}
		l.logZ[x], l.visits[x] = -cost, -1
	}
	return l, nil
}

// Observe learns from one transition. One out of a terminal state is ignored.
func (l *ZLearner) Observe(t Transition) error {
	if err := t.check(len(l.logZ), 1); err != nil || l.visits[t.From] < 0 {
		return err
	}
	rate := l.Rate(l.visits[t.From])
	if err := t.check(len(l.logZ), rate); err != nil {
		return err
	}
	l.logZ[t.From] = blend(l.logZ[t.From], t.LogRatio-t.Cost+l.logZ[t.To], rate)
	l.visits[t.From]++
	return nil
}

// CostToGo returns the current estimate.
func (l *ZLearner) CostToGo() []float64 { return negate(l.logZ) }

// A Learner is KL-learning. It learns an average-cost problem from transitions alone:
//
//	d = exp(-c) z(y)/ρ - z(x),   z(x) += a d,   ρ += a d
//
// These conserve ρ - Σ z, which must be 0 for ρ to be the eigenvalue; so it
// starts from ρ = Σ z = 1.
type Learner struct {
	// Rate gives the step size a for the nth transition, counted from 0. The
	// default is 10/(100 + 3n/states), which gives each state the same schedule
	// whatever the chain's size.
	Rate func(n int) float64

	// sums is a binary tree of log Σ z with the states as its leaves, so ρ, at
	// its root, stays exact however far it falls.
	sums  []float64
	steps int
}

// NewLearner returns a learner for so many states.
func NewLearner(states int) (*Learner, error) {
	if states < 1 {
		return nil, fmt.Errorf("there are %d states; KL-learning needs one", states)
	}
	l := &Learner{
		Rate: func(n int) float64 { return 10 / (100 + 3*float64(n)/float64(states)) },
		sums: slices.Repeat([]float64{-math.Log(float64(states))}, 2*states),
	}
	for node := states - 1; node > 0; node-- {
		l.sums[node] = logspace.Add(l.sums[2*node], l.sums[2*node+1])
	}
	return l, nil
}

func (l *Learner) logZ() []float64 { return l.sums[len(l.sums)/2:] }

// Observe learns from one transition.
func (l *Learner) Observe(t Transition) error {
	logZ, rate := l.logZ(), l.Rate(l.steps)
	if err := t.check(len(logZ), rate); err != nil {
		return err
	}
	logZ[t.From] = blend(logZ[t.From], t.LogRatio-t.Cost+logZ[t.To]-l.sums[1], rate)
	for node := (len(logZ) + t.From) / 2; node > 0; node /= 2 {
		l.sums[node] = logspace.Add(l.sums[2*node], l.sums[2*node+1])
	}
	l.steps++
	return nil
}

// AverageCost returns the current estimate of -log ρ.
func (l *Learner) AverageCost() float64 { return -l.sums[1] }

// CostToGo returns the current estimate of -log z.
func (l *Learner) CostToGo() []float64 { return negate(l.logZ()) }
