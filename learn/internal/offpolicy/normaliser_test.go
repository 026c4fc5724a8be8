package offpolicy

import (
	"math"
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

// remember returns the memory of a series of observations.
func remember(t *testing.T, steps int, next func(x []float64) []float64, x ...float64) *Memory {
	a := newAgent(env.Spec{Observations: len(x), Low: numbers(-1), High: numbers(1)}, Config{Repeat: 1, History: 1, Normalise: true, MeanReversion: true})
	actor := begin(a)
	for range steps {
		step := learn.Transition{Observation: x, Next: next(x), Action: numbers(0)}
		must.Succeed(t, actor.Observe(step))
		x = step.Next
	}
	a.memory.normaliser.refresh()
	return a.memory
}

// With no change of its own, Follow gives the conditional mean of x' = 5 + rho (x - 5) + noise.
func TestFollowIncludesTheReversionToTheMean(t *testing.T) {
	for _, rho := range []float64{0, 0.5, 0.95} {
		r := rng.Seed(1).Rand()
		m := remember(t, 20_000, func(x []float64) []float64 { return numbers(5 + rho*(x[0]-5) + r.NormFloat64()) }, 5)
		g := nn.NewGraph(1)
		next := g.Zeros(1).Value()
		m.Follow(next, [][]float64{{7}}, [][]float64{{0}}, g.Zeros(1))
		if want := 5 + 2*rho; math.Abs(next[0][0]-want) > 0.05 {
			t.Errorf("rho %g: 7 leads to %g, want %g", rho, next[0][0], want)
		}

		b := m.Gather(g, []int{100})
		m.Follow(next, b.RawState(), b.Action().Value(), b.Change())
		if want := b.RawNext()[0][0]; math.Abs(next[0][0]-want) > 1e-9 {
			t.Errorf("rho %g: a decision's own change leads to %g, want %g", rho, next[0][0], want)
		}
	}
}

// The first coordinate jumps to 1, five deviations from its mean, too often to be an
// outlier. The second glides there, which is ten deviations.
func TestSpikesAreClippedAndExcursionsAreNot(t *testing.T) {
	step, r := 0.0, rng.Seed(1).Rand()
	m := remember(t, 20_000, func([]float64) []float64 {
		step++
		return numbers(math.Floor(r.Float64()+0.04), math.Exp(-math.Pow((math.Mod(step, 2000)-1000)/16, 2)))
	}, 0, 0)
	x := m.Encode(nn.NewGraph(1), [][]float64{{1}, {1}})
	if spike, excursion := x.Row(0)[0], x.Row(1)[0]; math.Abs(spike-4) > 0.2 || math.Abs(excursion-10) > 0.5 {
		t.Errorf("the features are %g and %g, want 4 and 10", spike, excursion)
	}
}
