package env

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
)

// Formula is the task of a model's YAML file, whose parameters are its settings.
// The observation is the state. The reward is minus the cost of a step, and at a
// state that is done, minus the final cost as well.
type Formula struct {
	*formula.File `yaml:",inline"`
}

// ReadFormula reads a model's YAML file.
func ReadFormula(path string) (*Formula, error) {
	file, err := formula.Read(path)
	if err != nil {
		return nil, err
	}
	return &Formula{file}, nil
}

// Env implements Parameters.
func (p Formula) Env() (Env, error) {
	m, err := p.Model()
	if err != nil {
		return nil, err
	}
	if m.Cost == nil && (m.FinalCost == nil || m.Done == nil) {
		return nil, errors.New("the model has no cost, so there is nothing to learn")
	}
	spec := m.Spec()
	result, x, u := sim.NewBatch(1, 1), sim.NewBatch(len(spec.States), 1), sim.NewBatch(len(spec.Actions), 1)
	number := func(program *formula.Program) func() float64 {
		if program == nil {
			return func() float64 { return 0 }
		}
		evaluate := program.Evaluator(1)
		return func() float64 {
			evaluate(result, x, u)
			return result[0][0]
		}
	}
	cost, final, done := number(m.Cost), number(m.FinalCost), number(m.Done)
	diffuse := m.Diffuse
	for c, name := range spec.States {
		if len(m.Diffuse) == 0 && name != formula.Clock && !slices.Contains(m.Angles, c) {
			diffuse = append(diffuse, c)
		}
	}
	return Simulate(m, Rules{
		Judge: func(next, _, action []float64) Outcome {
			x.Set(0, next)
			u.Set(0, action)
			if done() != 0 {
				return Outcome{Reward: -cost() - final(), Terminated: true}
			}
			return Outcome{Reward: -cost()}
		},
		Scatter: func(state []float64, random *rand.Rand) {
			for i, limit := range m.Scatter {
				state[i] += within(limit, random)
			}
		},
		EpisodeSteps: m.EpisodeSteps,
		Facts:        Facts{Angles: m.Angles, Diffuse: diffuse},
	})
}
