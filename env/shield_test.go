package env_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/task/model"
)

func cartPole(t *testing.T, set ...string) task.Task {
	definition := must.Get(model.Read("../examples/models/cartpole.yaml"))
	must.Succeed(t, must.Get(settings.Parse(set...)).Apply(definition))
	return must.Get(definition.Task())
}

// The plant is heavier than the shield's model, has no filter of its own, and is flung about.
func TestAShieldKeepsAHeavierPlantOnItsRail(t *testing.T) {
	plant, nominal := cartPole(t, "cart=1.25", "pole=0.125"), cartPole(t)
	plant.Safe = nil
	bare := must.Get(env.FromTask(plant))
	e := must.Get(env.NewShield(bare.Spec(), env.Guard{Nominal: &nominal})).Around(bare)
	x, u, random, farthest := make([]float64, 4), []float64{10}, rand.New(rand.NewPCG(1, 1)), 0.0
	must.Succeed(t, e.Reset(x, 0))
	for range 3000 {
		if random.IntN(20) == 0 {
			u[0] = -u[0]
		}
		if o := must.Get(e.Step(x, u)); o.Unsafe || math.Abs(x[0]) > 2 || o.Filtered != (o.Applied != nil) {
			t.Fatalf("%+v at %v", o, x)
		}
		farthest = max(farthest, math.Abs(x[0]))
	}
	must.Near(t, "the farthest x", farthest, 2, 0.2)
}

func TestAShieldLimitsTheRate(t *testing.T) {
	bare := must.Get(env.PointMass{Beta: 1}.Env())
	e, x := must.Get(env.NewShield(bare.Spec(), env.Guard{Rate: []float64{0.25, 2}})).Around(bare), make([]float64, 4)
	for range 2 {
		must.Succeed(t, e.Reset(x, 0))
		first := fmt.Sprint(must.Get(e.Step(x, []float64{1, 1})).Applied)
		if second := fmt.Sprint(must.Get(e.Step(x, []float64{1, -1})).Applied); first != "[0.25 1]" || second != "[0.5 -1]" {
			t.Errorf("it applies %s and then %s", first, second)
		}
	}
}
