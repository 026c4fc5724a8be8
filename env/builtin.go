package env

import (
	"maps"
	"slices"

	"github.com/caliber/caliber/sim/robot"
)

// Parameters are the settings of a task: a struct whose fields can be changed
// before the task is made.
type Parameters interface {
	// Env checks the parameters and returns a new task.
	Env() (Env, error)
}

var builtins = map[string]func() Parameters{
	"acrobot":       func() Parameters { return new(Acrobot(robot.DefaultAcrobot())) },
	"pointmass":     func() Parameters { return &PointMass{Beta: 1} },
	"pendulum":      func() Parameters { return new(Pendulum(robot.DefaultPendulum())) },
	"swimmer":       func() Parameters { return &Swimmer{TailMass: 1} },
	"swimmer-light": func() Parameters { return &Swimmer{TailMass: 0.1} },
}

// Builtin returns a pointer to new default parameters of the built-in task of
// that name, if there is one.
func Builtin(name string) (Parameters, bool) {
	defaults, ok := builtins[name]
	if !ok {
		return nil, false
	}
	return defaults(), true
}

// Builtins returns the names of the built-in tasks in order.
func Builtins() []string { return slices.Sorted(maps.Keys(builtins)) }
