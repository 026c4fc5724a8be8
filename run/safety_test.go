package run_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/run"
)

// The model's file has no safe set, and its cost pulls it through x = 1.
func TestALearnedFilterGuardsARunAndIsKeptWithIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "open.yaml")
	model := "dt: 0.1\nepisode_steps: 60\nstates: {x: 0, v: 0}\nactions: {u: [-1, 1]}\nderivatives: {x: v, v: u}\ncost: (x - 5)^2\n"
	must.Succeed(t, os.WriteFile(path, []byte(model), 0o666))
	dir := train(t, path, quick["sac"]+" steps=300 eval_every=300 eval_episodes=1 spec.safe=x<1 spec.backup=max(-10*v,-1)")
	finish(t, must.Get(run.Resume(dir, "", set("steps=600"))))
	interventions := 0
	for _, e := range must.Get(run.ReadEpisodes(dir)) {
		if interventions += e.Interventions; e.Violations > 0 {
			t.Errorf("episode %d has %d violations", e.Number, e.Violations)
		}
	}
	if interventions == 0 {
		t.Error("the filter never acted")
	}
	if during, after := must.Get(run.ReadEvaluations(dir))[1], score(t, run.Saved{Dir: dir}, 1); during.Mean != after.Mean {
		t.Errorf("the evaluation in training gave %g, and that of the saved run %g", during.Mean, after.Mean)
	}

	// A filter that had forgotten its model would allow only a small part of this.
	filter, _ := must.Get(run.Load(dir)).Filter()
	u := []float64{1}
	if err := filter.Filter(u, []float64{0, 0}); err != nil || u[0] != 1 {
		t.Errorf("far from the wall the action becomes %g: %v", u[0], err)
	}
}
