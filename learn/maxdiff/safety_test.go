package maxdiff_test

import (
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
	"github.com/caliber/caliber/task"
)

// The goal of x' = x + u/10 is at 0.8, beyond the safe set, and nothing filters the actions.
func TestThePlannerKeepsToTheSafeSet(t *testing.T) {
	spec := env.Spec{Observations: 1, Names: []string{"x"}, ActionNames: []string{"u"}, Low: []float64{-1}, High: []float64{1}}
	spec.Limits.Safe = task.Plain(func(x, _ []float64) float64 { return 0.3 - x[0] })
	s := maxdiff.Defaults(spec)
	s.Hidden, s.CriticHidden = []int{16}, []int{16}
	agent, r := must.Get(maxdiff.New(spec, s, 1)), rng.Seed(1).Rand()
	must.Succeed(t, learn.Feed(agent, spec, func(yield func(learn.Transition) bool) {
		for range 500 {
			x, u := 2*r.Float64()-1, 2*r.Float64()-1
			yield(learn.Transition{Observation: []float64{x}, Action: []float64{u}, Next: []float64{x + u/10}, Reward: -(x + u/10 - 0.8) * (x + u/10 - 0.8)})
		}
	}))
	for agent.Update() { //nolint:revive // Update is the work
	}
	actor, x, u, farthest := agent.NewActor(), []float64{-0.5}, []float64{0}, -0.5
	for range 25 {
		must.Succeed(t, actor.Act(t.Context(), u, x))
		x[0] += u[0] / 10
		farthest = max(farthest, x[0])
	}
	must.Near(t, "the farthest x", farthest, 0.22, 0.1)
}
