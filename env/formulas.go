package env

import (
	"fmt"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/task/model"
)

// Formula compiles a formula of observation[i], action[i] and the task's names for them.
// Errors begin with the formula's own name. The Func ignores rows after the observation's.
func (s Spec) Formula(name, text string) (task.Func, error) {
	if s.ActionNames != nil && len(s.ActionNames) != len(s.Low) {
		return nil, fmt.Errorf("there are %d names for %d actions", len(s.ActionNames), len(s.Low))
	}
	return s.funcOf(formula.Compile(name, text, s.symbols(), append(numbered("action", len(s.Low)), s.ActionNames...)))
}

func (s Spec) symbols() []string { return append(numbered("observation", s.Observations), s.Names...) }

// funcOf gives a program each number twice, for its place and for its name.
func (s Spec) funcOf(program *formula.Program, err error) (task.Func, error) {
	if err != nil {
		return nil, err
	}
	return func(samples int) func([]float64, sim.Batch, sim.Batch) {
		add, n, m := model.Func(program)(samples), s.Observations, len(s.Low)
		states, actions := make(sim.Batch, n+len(s.Names)), make(sim.Batch, m+len(s.ActionNames))
		return func(dst []float64, x, u sim.Batch) {
			copy(states, x[:n])
			copy(states[n:], x)
			copy(actions, u)
			copy(actions[m:], u)
			add(dst, states, actions)
		}
	}, nil
}

func numbered(name string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s[%d]", name, i))
	}
	return names
}
