package maxdiff_test

import (
	"math"
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
	"github.com/caliber/caliber/task"
)

// The log of x' = x + (u - 2)/10 is rewarded at -1, and the cost has a goal at 0.7.
func TestPursueReachesAGoalNeverTrainedOn(t *testing.T) {
	spec := env.Spec{Observations: 1, Names: []string{"x"}, Low: []float64{0}, High: []float64{4}}
	s := maxdiff.Defaults(spec)
	s.Hidden, s.CriticHidden = []int{16}, []int{16}
	agent, r := must.Get(maxdiff.New(spec, s, 1)), rng.Seed(1).Rand()
	must.Succeed(t, learn.Feed(agent, spec, func(yield func(learn.Transition) bool) {
		for range 500 {
			x, u := 2*r.Float64()-1, 4*r.Float64()
			yield(learn.Transition{Observation: []float64{x}, Action: []float64{u}, Next: []float64{x + (u-2)/10}, Reward: -x})
		}
	}))
	for agent.Update() { //nolint:revive // Update is the work
	}
	must.Fail(t, agent.Pursue(task.Plain(func(_, _ []float64) float64 { return math.NaN() })), "not finite")
	must.Succeed(t, agent.Pursue(must.Get(spec.Formula("cost", "(x - 0.7)^2"))))
	actor, x, u := agent.NewActor(), []float64{-0.5}, []float64{0}
	for range 20 {
		must.Succeed(t, actor.Act(t.Context(), u, x))
		x[0] += (u[0] - 2) / 10
	}
	must.Near(t, "x", x[0], 0.7, 0.1)
}
