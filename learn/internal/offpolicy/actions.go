package offpolicy

import (
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/vec"
)

// maxChoices limits the work of a policy's loss, which values every choice.
const maxChoices = 256

// An actionSpace maps the task's actions to a method's. Those are the continuous
// actions, scaled to [-1, 1], and then a one-hot vector for each discrete one.
type actionSpace struct {
	spec       env.Spec
	continuous []int // the task's numbers for them
	Discrete   []Discrete
	// The bounds of the continuous ones are -1 and 1 unless they have been narrowed.
	low, high []float64
	narrowed  bool
}

// A Discrete is the place of a discrete action among a method's actions.
type Discrete struct {
	First, Choices int
	action         int // the task's number for it
	from, to       int // the choices that are allowed
}

// ActionSize is the number of a method's actions in a task.
func ActionSize(spec env.Spec) int { return newActionSpace(spec).size() }

func newActionSpace(spec env.Spec) actionSpace {
	s := actionSpace{spec: spec, narrowed: spec.Limits.Low != nil}
	low, high := spec.Low, spec.High
	if s.narrowed {
		low, high = spec.Limits.Low, spec.Limits.High
	}
	for i := range spec.Low {
		if !slices.Contains(spec.Discrete, i) {
			s.continuous, s.low, s.high = append(s.continuous, i), append(s.low, -1), append(s.high, 1)
			if k := len(s.low) - 1; s.narrowed {
				s.low[k], s.high[k] = spec.PlaceOf(i, low[i]), spec.PlaceOf(i, high[i])
			}
		}
	}
	for _, i := range spec.Discrete {
		choice := func(action float64) int { return int(action - spec.Low[i]) }
		s.Discrete = append(s.Discrete, Discrete{s.size(), choice(spec.High[i]) + 1, i, choice(low[i]), choice(high[i]) + 1})
	}
	return s
}

func (s actionSpace) size() int {
	if len(s.Discrete) == 0 {
		return len(s.continuous)
	}
	last := s.Discrete[len(s.Discrete)-1]
	return last.First + last.Choices
}

// TaskActions is the number of the task's actions.
func (s *actionSpace) TaskActions() int { return len(s.spec.Low) }

func (s *actionSpace) check() error {
	if choices := s.size() - len(s.continuous); choices > maxChoices {
		return fmt.Errorf("the discrete actions have %d choices in all, and the limit is %d; split them into several actions", choices, maxChoices)
	}
	return nil
}

// fromTask writes a method's form of the task's action.
func (s *actionSpace) fromTask(dst, action []float64) {
	clear(dst)
	for k, i := range s.continuous {
		dst[k] = s.spec.PlaceOf(i, action[i])
	}
	for _, d := range s.Discrete {
		choice := math.Round(action[d.action] - s.spec.Low[d.action])
		dst[d.First+int(min(max(choice, 0), float64(d.Choices-1)))] = 1
	}
}

// toTask is the inverse of fromTask.
func (s *actionSpace) toTask(dst, action []float64) {
	for k, i := range s.continuous {
		dst[i] = s.spec.ActionAt(i, action[k])
	}
	for _, d := range s.Discrete {
		dst[d.action] = s.spec.Low[d.action] + float64(slices.Index(action[d.First:][:d.Choices], 1))
	}
}

// ToTask is toTask for actions that are indexed [action][sample].
func (s *actionSpace) ToTask(dst, actions [][]float64) {
	for k, i := range s.continuous {
		low, high := s.spec.Low[i], s.spec.High[i]
		vec.Affine(dst[i], (high-low)/2, actions[k], (high+low)/2)
	}
	for _, d := range s.Discrete {
		vec.Fill(dst[d.action], s.spec.Low[d.action])
		for j, chosen := range actions[d.First:][:d.Choices] {
			vec.AddScaled(dst[d.action], dst[d.action], float64(j), chosen)
		}
	}
}

// confine makes any numbers an action: it clips the continuous ones, and takes
// the allowed choice with the greatest score.
func (s *actionSpace) confine(action []float64) {
	for k := range s.continuous {
		action[k] = min(max(action[k], s.low[k]), s.high[k])
	}
	for _, d := range s.Discrete {
		scores := action[d.First:][:d.Choices]
		allowed := scores[d.from:d.to]
		best := d.from + max(slices.Index(allowed, slices.Max(allowed)), 0)
		clear(scores)
		scores[best] = 1
	}
}

// Choose is confine for actions that are indexed [action][sample], but it leaves
// continuous ones beyond bounds that have not been narrowed.
func (s *actionSpace) Choose(actions [][]float64) {
	if s.narrowed {
		for k, u := range actions[:len(s.continuous)] {
			vec.Clamp(u, u, s.low[k], s.high[k])
		}
	}
	for _, d := range s.Discrete {
		for j, scores := range actions[d.First:][:d.Choices] {
			if j < d.from || j >= d.to {
				clear(scores)
			}
		}
		oneHot(actions[d.First+d.from : d.First+d.to])
	}
}

// narrow moves continuous actions within any narrowed bounds.
func (s *actionSpace) narrow(actions *nn.Var) *nn.Var {
	if !s.narrowed || len(s.continuous) == 0 {
		return actions
	}
	within := actions.Slice(0, 1).Clamp(s.low[0], s.high[0])
	for k := 1; k < len(s.continuous); k++ {
		within = within.Append(actions.Slice(k, k+1).Clamp(s.low[k], s.high[k]))
	}
	return within
}

func oneHot(scores [][]float64) {
	for k := range scores[0] {
		best, greatest := 0, math.Inf(-1)
		for j, row := range scores {
			if row[k] > greatest {
				best, greatest = j, row[k]
			}
			row[k] = 0
		}
		scores[best][k] = 1
	}
}
