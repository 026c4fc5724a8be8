package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// prepend returns the assignment that puts a folder first in a search path.
func prepend(variable, dir string) string {
	return variable + "=" + strings.Join(append([]string{dir}, filepath.SplitList(os.Getenv(variable))...), string(filepath.ListSeparator))
}

// fromPython times this tree's Python package beside its peers, in one process.
func fromPython(cases []string) error {
	bin, err := os.MkdirTemp("", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if out, err := exec.Command("go", "build", "-o", bin, "./cmd/caliber").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	cmd := exec.Command(cmp.Or(os.Getenv("CALIBER_PYTHON"), "python3"), append([]string{"bench/peers/from_python.py"}, cases...)...)
	cmd.Env = append(os.Environ(), prepend("PYTHONPATH", "python"), prepend("PATH", bin))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}
