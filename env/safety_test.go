package env_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
)

func modelParameters(t *testing.T, text string) env.Parameters {
	path := filepath.Join(t.TempDir(), "m.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o666))
	return must.Get(env.ReadFormula(path))
}

// Each model is pushed as hard as it can be toward the end of its safe set.
func TestAModelsEnvironmentStaysSafe(t *testing.T) {
	const braking = "dt: 0.05\nstates: [x, v]\nactions: {u: [-0.25, 0.25]}\nderivatives: {x: v, v: u}\ncost: -x\nsafe: x < 20\nbackup: {u: -10*v}"
	for name, c := range map[string]struct {
		parameters env.Parameters
		limit      float64
	}{
		"one step":      {modelParameters(t, "dt: 0.1\nstates: [x]\nactions: {u: [-1, 1]}\nderivatives: {x: u}\ncost: -x\nsafe: x < 1\nscatter: {x: 9}"), 1},
		"slow to stop":  {modelParameters(t, braking), 20},
		"the cart-pole": {must.Get(env.ReadFormula("../examples/models/cartpole.yaml")), 2},
	} {
		e, filter := must.Get(c.parameters.Env()), must.Get(barrier.FromTask(must.Get(c.parameters.(*env.Defined).Task())))
		x, farthest := make([]float64, e.Spec().Observations), 0.0
		for seed := range uint64(3) {
			must.Succeed(t, e.Reset(x, seed))
			for range 400 {
				want := []float64{e.Spec().High[0]}
				_ = filter.Filter(want, x)
				o := must.Get(e.Step(x, e.Spec().High))
				farthest = max(farthest, x[0])
				if o.Unsafe || x[0] > c.limit {
					t.Fatalf("%s: unsafe at %v", name, x)
				}
				if changed := want[0] != e.Spec().High[0]; o.Filtered != changed || changed && !slices.Equal(o.Applied, want) {
					t.Fatalf("%s: %+v, but the filter alone gives %v", name, o, want)
				}
			}
		}
		must.Near(t, name+": the farthest x", farthest, c.limit, 0.05*c.limit)
	}
}

func TestAViolationIsReported(t *testing.T) {
	e := must.Get(modelParameters(t, "dt: 1\nstates: [x]\nactions: {u: [0, 0]}\nderivatives: {x: 1 + u}\ncost: x\nsafe: x < 1.5").Env())
	x := []float64{0}
	if first, second := must.Get(e.Step(x, []float64{0})), must.Get(e.Step(x, []float64{0})); first.Unsafe || !second.Unsafe {
		t.Errorf("%+v, then %+v", first, second)
	}
}
