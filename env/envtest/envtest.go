// Package envtest is the conformance test for implementations of env.Env.
package envtest

import (
	"slices"
	"testing"

	"github.com/caliber/caliber/env"
)

// Run puts the task through env.Check, and fails the test for each failure or
// warning. Warnings of the tests named in tolerated are only logged: a task
// with a sparse reward would name "signals".
func Run(t testing.TB, task env.Env, tolerated ...string) {
	t.Helper()
	for _, f := range env.Check(task, env.CheckSettings{}).Findings {
		switch {
		case f.Verdict == env.Failed, f.Verdict == env.Warned && !slices.Contains(tolerated, f.Test):
			t.Errorf("%s: %s\nfix: %s", f.Test, f.Detail, f.Fix)
		case f.Verdict != env.Passed:
			t.Logf("%s: %s: %s", f.Test, f.Verdict, f.Detail)
		}
	}
}
