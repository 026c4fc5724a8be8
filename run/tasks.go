package run

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/env/process"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim/formula"
)

// Task is the settings of a task.
type Task struct {
	// Parameters are an env.Parameters or, for a task in another process, a
	// map[string]any of its arguments.
	Parameters any `yaml:"task" help:"parameters of the task"`
	// Process is a *process.Settings for a task in another process, or nil.
	Process any `yaml:",inline"`

	model  []byte // the text of a model's file, of which a run keeps a copy
	number int    // among the copies that are open at once
}

func defaultTask(name string) (Task, error) {
	if parameters, ok := env.Builtin(name); ok {
		return Task{Parameters: parameters}, nil
	}
	if process.Names(name) {
		return Task{Parameters: map[string]any{}, Process: new(process.Defaults())}, nil
	}
	if strings.HasPrefix(name, goPrefix) {
		return Task{Parameters: new(goTask)}, nil
	}
	if isModel(name) {
		return modelTask(name)
	}
	if gymID.MatchString(name) || strings.HasSuffix(name, ".py") {
		return Task{}, fmt.Errorf("unknown task %q; for Gymnasium's, write gym:%s", name, name)
	}
	known := slices.Concat(env.Builtins(), process.Variants(), []string{"gym:ID", "gym:FILE.py", "exec:COMMAND", "MODEL.yaml"})
	return Task{}, fmt.Errorf("unknown task %q%s", name, settings.Suggest(name, known))
}

// goTask stands for a Go program's own task, which has no settings.
type goTask struct{}

func (goTask) Env() (env.Env, error) {
	return nil, errors.New("the task is a Go program's own; run it from that program, or name another task")
}

func (t Task) fromGo() bool {
	_, ok := t.Parameters.(*goTask)
	return ok
}

func isModel(name string) bool {
	return formula.IsPath(name) && !process.Names(name) && !strings.HasPrefix(name, goPrefix)
}

func modelTask(path string) (Task, error) {
	parameters, err := env.ReadFormula(path)
	if err != nil {
		return Task{}, err
	}
	text, err := parameters.Source()
	return Task{Parameters: parameters, model: text}, err
}

// gymID matches an ID in Gymnasium's own registry, which names no module.
var gymID = regexp.MustCompile(`^[\w/-]+-v\d+$`)

func chooseTask(name string, changes Changes) (Task, error) {
	task, err := defaultTask(name)
	if err != nil {
		return task, request(err)
	}
	if err := changes.Peek(&task); err != nil {
		return task, request(err)
	}
	if model, ok := task.Parameters.(*env.Defined); ok && model.CheckEnding != nil { // a run that exists still opens
		return task, request(model.CheckEnding())
	}
	return task, nil
}

func (t Task) outside() bool { return t.Process != nil }

func (t Task) open(name string, film bool, output io.Writer) (env.Env, error) {
	if !t.outside() {
		task, err := t.Parameters.(env.Parameters).Env()
		return task, request(err)
	}
	s := *t.Process.(*process.Settings)
	s.Arguments, s.Film, s.Log, s.Copy = t.arguments(), film, output, t.number
	task, err := process.Open(name, s)
	if err != nil {
		return nil, err
	}
	return task, nil
}

// openTask opens a copy of the task. Those that train are numbered from 0.
func (c Config) openTask(number int, film bool, output io.Writer) (env.Env, error) {
	switch {
	case c.supplied.task == nil:
		c.number = number
		return c.open(c.TaskName, film, output)
	case number == 0:
		return c.supplied.task, nil
	case c.supplied.newTask == nil:
		return nil, requestf("the settings need a further copy of the task, but the setup has no NewEnv")
	}
	return c.supplied.newTask()
}

func (t Task) arguments() map[string]any {
	arguments, _ := t.Parameters.(map[string]any)
	return arguments
}
