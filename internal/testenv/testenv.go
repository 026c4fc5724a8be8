// Package testenv finds the outside tools that some tests need. A missing tool
// skips the test and is named, except under CI, which installs them all.
package testenv

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Program returns the path of a program.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Python returns the interpreter that CALIBER_PYTHON names, or python3, if it
// has the modules.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	python := Program(t, cmp.Or(os.Getenv("CALIBER_PYTHON"), "python3"))
	const probe = "import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		Missing(t, "Python with "+strings.Join(modules, ", ")+" (set CALIBER_PYTHON)")
	}
	return python
}

// Missing ends a test that cannot run without the tool.
func Missing(t testing.TB, tool string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s", tool)
	}
	t.Skipf("needs %s", tool)
}
