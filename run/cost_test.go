package run_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/run"
)

// Every step costs at least 1, so a fall would be cheapest if it were free. Staying at 0.5 costs 1 a
// step, and the way there 0.3 more.
func TestACostIsPursuedAndScoredAndEndingSavesNothing(t *testing.T) {
	dir := t.TempDir()
	model, folder := filepath.Join(dir, "slider.yaml"), filepath.Join(dir, "run")
	text := "dt: 0.1\nepisode_steps: 40\nstates: {x: 0}\nactions: {u: [-1, 1]}\nderivatives: {x: u}\nscatter: {x: 0.01}\n" +
		"cost: (x + 0.5)^2 - 4\ndone: abs(x) > 0.9\n"
	must.Succeed(t, os.WriteFile(model, []byte(text), 0o600))
	small := must.Get(run.Set("steps=1500", "warmup=1400", "hold=1", "history=1", "hidden=[16]", "critic_hidden=[16]"))
	training := must.Get(run.New(model, small))
	must.Succeed(t, training.Create(folder))
	must.Succeed(t, training.Run(t.Context(), nil))
	must.Succeed(t, training.Close())

	goal := must.Get(run.Set("cost=1 + (x - 0.5)^2"))
	e := must.Get(run.Evaluate(folder, "", goal, false))
	defer e.Close()
	episode := must.Get(e.Episode(t.Context()))
	must.Near(t, "the length", float64(episode.Length), 40, 0)
	must.Near(t, "the return", episode.Return, -40.3, 0.3)

	_, err := run.Load(folder, must.Get(run.Set("cost=y^2")))
	must.Fail(t, err, "cost", "y")
	_, err = run.Resume(folder, "", goal)
	must.Fail(t, err, "cost is for eval")
}
