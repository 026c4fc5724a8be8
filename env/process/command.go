package process

import (
	"cmp"
	_ "embed" // the adapter
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

//go:embed adapter.py
var adapter string

// bootstrap runs the adapter from the environment, which leaves no file behind
// and keeps the list of processes readable. The working directory may be a
// stranger's run folder, so nothing is imported from it unasked.
const bootstrap = `import sys; sys.path = list(filter(None, sys.path)); import os; ` +
	`exec(compile(os.environ.pop("CALIBER_ADAPTER"), "<caliber>", "exec"))`

// quietDefaults keep numerical libraries from spinning threads beside the
// agent's, and Python from holding answers back. The user's own values win.
var quietDefaults = []string{"OMP_NUM_THREADS=1", "OPENBLAS_NUM_THREADS=1", "MKL_NUM_THREADS=1", "PYTHONUNBUFFERED=1"}

// command returns the command that serves a task.
func command(task, python string) (*exec.Cmd, error) {
	environment := slices.Concat(quietDefaults, os.Environ())
	kind, rest, _ := strings.Cut(task, ":")
	switch {
	case !Names(task):
		return nil, fmt.Errorf("%q is not exec:COMMAND, gym:ID, %s", task, strings.Join(Variants(), " or "))
	case Foreign(task) && strings.TrimSpace(rest) == "":
		return nil, errors.New("something must follow the colon, as in gym:Pendulum-v1 or 'exec:python3 robot.py'")
	case kind == "exec":
		cmd := shell(rest)
		cmd.Env = environment
		return cmd, nil
	}
	python = cmp.Or(python, os.Getenv("CALIBER_PYTHON"), "python3")
	path, err := exec.LookPath(python)
	if err != nil {
		return nil, fmt.Errorf(`%s needs Python, and %q was not found: install Python, run pip install "gymnasium[mujoco]", and name the interpreter in CALIBER_PYTHON`, task, python)
	}
	cmd := exec.Command(path, "-c", bootstrap, task)
	cmd.Env = slices.Concat(environment, []string{"CALIBER_ADAPTER=" + adapter, "PYTHONSAFEPATH=1"})
	return cmd, nil
}
