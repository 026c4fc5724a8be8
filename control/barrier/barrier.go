// Package barrier has safety filters, which change an action as little as they can
// so that a system stays in a safe set. A OneStep filter serves a system that its
// action steers at once; a Backup serves one that needs time to stop.
// Both predict with the system's own step, and check the action that they return.
// A Learned filter is a Backup for a system that has no model.
package barrier

import (
	"errors"

	"github.com/caliber/caliber/sim/floor"
	"github.com/caliber/caliber/task"
)

// ErrNoSafeAction means that a filter found no action that keeps the system safe.
var ErrNoSafeAction = errors.New("no safe action was found")

// A Filter serves one goroutine, and allocates nothing.
type Filter interface {
	// Filter makes the action u safe in the state x, in place and within its
	// bounds. With ErrNoSafeAction, u is the filter's best attempt.
	Filter(u, x []float64) error
}

// A Set describes the safe states.
type Set struct {
	// Margin is the barrier function h, which is at least 0 in safe states.
	Margin func(x []float64) float64
	// Passage, if not nil, is at least 0 for a step that is safe between its ends.
	Passage func(from, to []float64) float64
}

// SetOf returns a task's safe set.
func SetOf(t task.Task) Set {
	if t.Safe == nil {
		return Set{}
	}
	margin := t.Safe.Single(t.System.Spec())
	return Set{Margin: func(x []float64) float64 { return margin(x, nil) }}
}

// BackupSteps is the usual length of the prediction of a backup policy.
const BackupSteps = 60

// PlantReserve is the Reserve that suits a plant which differs from its model.
const PlantReserve = 1.0 / 3

// New returns the filter that keeps a task's system in a set: a Backup if the task has
// such a policy, and otherwise a OneStep. It is nil if all states are safe.
func New(t task.Task, set Set, s Settings, backupSteps int) (Filter, error) {
	switch {
	case set.Margin == nil:
		return nil, nil
	case t.Backup == nil:
		return NewOneStep(t.System, set, s)
	}
	return NewBackup(t.System, set, Escape{Policy: t.Backup, Steps: backupSteps, Settled: t.Settled, Reserve: s.Reserve})
}

// FromTask is New for a task's own safe set, with the default settings.
func FromTask(t task.Task) (Filter, error) { return New(t, SetOf(t), Defaults(), BackupSteps) }

// Holds reports whether a step is safe on the way and at its end.
func (s Set) Holds(from, to []float64) bool {
	return s.Margin(to) >= 0 && (s.Passage == nil || s.Passage(from, to) >= 0)
}

// And returns the intersection of two sets. The zero Set stands for all states.
func (s Set) And(other Set) Set {
	both := s
	if s.Margin == nil {
		both.Margin = other.Margin
	} else if other.Margin != nil {
		both.Margin = func(x []float64) float64 { return min(s.Margin(x), other.Margin(x)) }
	}
	if s.Passage == nil {
		both.Passage = other.Passage
	} else if other.Passage != nil {
		both.Passage = func(from, to []float64) float64 { return min(s.Passage(from, to), other.Passage(from, to)) }
	}
	return both
}

// Inside returns the states in which the disc of a positive radius around the
// coordinates numbered x and y is on the floor. No step may jump a wall.
func Inside(plan *floor.Plan, x, y int, radius float64) Set {
	clearance := func(state []float64) float64 { return plan.Clearance(state[x], state[y]) }
	return Set{
		Margin: func(state []float64) float64 { return clearance(state) - radius },
		Passage: func(from, to []float64) float64 {
			return plan.Passage(to[x]-from[x], to[y]-from[y], clearance(from), clearance(to))
		},
	}
}

// clip sets dst = u, within the bounds. dst may be u.
func clip(dst, u, low, high []float64) {
	for i := range dst {
		dst[i] = min(max(u[i], low[i]), high[i])
	}
}
