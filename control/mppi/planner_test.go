package mppi_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/must"
)

var inf = math.Inf(1)

func walk(next, x, u []float64) {
	for i := range next {
		next[i] = x[i] + u[i]
	}
}

// planner has n states and n actions within ±bound.
func planner(t *testing.T, model mppi.Model, n int, bound float64, change func(*mppi.Settings)) *mppi.Planner {
	t.Helper()
	s := mppi.Defaults()
	change(&s)
	p, err := mppi.New(model, n, slices.Repeat([]float64{-bound}, n), slices.Repeat([]float64{bound}, n), s)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func improve(t *testing.T, p *mppi.Planner, state ...float64) {
	t.Helper()
	if err := p.Improve(t.Context(), state, 0); err != nil {
		t.Fatal(err)
	}
}

func TestNonFiniteRolloutsGetNoWeight(t *testing.T) {
	for _, bad := range []float64{math.NaN(), inf, -inf} {
		for _, offset := range []float64{0, 1e6} {
			// Samples 1 and 17, in two blocks, cost 1 and 2 and act 1 and 0.
			p := planner(t, mppi.BlockFunc(func(b *mppi.Block) {
				for i := range b.Cost {
					b.Cost[i], b.Actions[0][0][i] = bad, math.NaN()
				}
				b.Cost[1], b.Actions[0][0][1], b.Steered = offset+1+float64(b.First/16), 1-float64(b.First/16), true
			}), 1, 1, func(s *mppi.Settings) { s.Samples, s.Horizon, s.Lambda, s.Windup = 32, 1, 1, offset })
			improve(t, p, 0)
			must.Near(t, "the plan", p.Plan()[0], 0.731059, 1e-6)
			best := p.Best(5)
			if len(best) != 2 || p.Stats().NonFinite != 30 {
				t.Fatalf("%d finite rollouts; %+v", len(best), p.Stats())
			}
			must.Near(t, "the second weight", best[1].Weight, 0.268941, 1e-6)
			must.Near(t, "the ESS", p.Stats().ESS, 1.648054, 1e-6)
			must.Near(t, "the cost's deviation", p.Stats().CostSD, math.Sqrt(0.5), 1e-9)
		}
	}
}

// With u ~ N(0, 1) the cost 3u has a deviation of 3, whatever becomes of the worse rollouts.
func TestEliteSDIgnoresDisasters(t *testing.T) {
	p := planner(t, mppi.BlockFunc(func(b *mppi.Block) {
		for i := range b.Cost {
			u := distuv.UnitNormal.Quantile((float64(b.First+i) + 0.5) / 1024)
			if b.Cost[i] = 3 * u; u > 0 {
				b.Cost[i] = 1e6
			}
		}
	}), 1, 1, func(s *mppi.Settings) { s.Samples, s.Horizon = 1024, 1 })
	improve(t, p, 0)
	must.Near(t, "the deviation", p.EliteSD(), 3, 0.05)
}

func TestShortenedRolloutsAreThoseThatEndBeforeTheIncumbent(t *testing.T) {
	for incumbent, want := range map[int]float64{1: 0, 2: 0.25, 4: 47.0 / 64} {
		p := planner(t, mppi.BlockFunc(func(b *mppi.Block) {
			for i := range b.Steps {
				b.Steps[i] = 1 + i%4
			}
			if b.First+len(b.Steps) == 64 {
				b.Steps[len(b.Steps)-2], b.Steps[len(b.Steps)-1] = 4, incumbent
			}
		}), 1, 1, func(s *mppi.Settings) { s.Samples, s.Horizon, s.Incumbent = 64, 4, true })
		improve(t, p, 0)
		must.Near(t, "the share", p.Stats().Shortened, want, 0)
	}
}

func TestNoFiniteRolloutLeavesThePlan(t *testing.T) {
	for _, lambda := range []float64{0, 1} {
		model := mppi.Funcs{Step: walk, Final: func([]float64) float64 { return math.NaN() }}
		p := planner(t, model, 1, 1, func(s *mppi.Settings) { s.Horizon, s.Lambda = 2, lambda })
		copy(p.Plan(), []float64{0.1, 0.2})
		err := p.Act(t.Context(), []float64{0}, []float64{0}, 0)
		if !errors.Is(err, mppi.ErrNoFiniteRollout) || !slices.Equal(p.Plan(), []float64{0.1, 0.2}) {
			t.Errorf("error %v, plan %v", err, p.Plan())
		}
	}
}

func TestAxisWithoutNoiseIsHeld(t *testing.T) {
	model := mppi.Funcs{Step: walk, Final: func(x []float64) float64 { return x[0]*x[0] + x[1]*x[1] }}
	p := planner(t, model, 2, 1, func(s *mppi.Settings) {
		s.Horizon, s.Noise, s.ControlCost, s.Smooth = 1, []float64{0.5, 0}, 1, true
	})
	p.Plan()[1] = 0.3
	improve(t, p, 1, 1)
	if u := p.Plan(); !(u[0] < 0) || u[1] != 0.3 {
		t.Errorf("plan %v", u)
	}
}

func TestSmoothingKeepsTheBounds(t *testing.T) {
	for windup, peak := range map[float64]float64{0: 1, 10: 41.0 / 35} {
		p := planner(t, mppi.Funcs{Step: walk}, 1, 1, func(s *mppi.Settings) {
			s.Horizon, s.Noise, s.Smooth, s.Windup = 8, []float64{0}, true, windup
		})
		copy(p.Plan(), []float64{-1, -1, -1, 1, 1, 1, 1, 1})
		improve(t, p, 0)
		must.Near(t, "the stored peak", slices.Max(p.Plan()), peak, 1e-12)
		u := []float64{0}
		p.Action(u, 4)
		must.Near(t, "the action", u[0], 1, 0)
	}
}

func TestWindupIsCapped(t *testing.T) {
	model := mppi.Funcs{Step: walk, Cost: func(x, u []float64, _ int) float64 {
		if math.Abs(u[0]) > 1 {
			panic("a rollout saw an action beyond its bounds")
		}
		return -x[0]
	}}
	p := planner(t, model, 1, 1, func(s *mppi.Settings) { s.Samples, s.Horizon, s.Windup, s.Tail = 32, 10, 1.5, "repeat" })
	x, u, peak := []float64{0}, []float64{0}, 0.0
	for step := range 200 {
		if err := p.Act(t.Context(), u, x, step); err != nil {
			t.Fatal(err)
		}
		x[0] += u[0]
		peak = max(peak, slices.Max(p.Plan()))
	}
	must.Near(t, "the plan's peak", peak, 1.5, 0)
	must.Near(t, "the distance", x[0], 195, 5)
}

func TestDelay(t *testing.T) {
	model := mppi.Funcs{Step: walk, Cost: func(x, _ []float64, _ int) float64 { return (x[0] - 2) * (x[0] - 2) }}
	for delay, want := range map[int]float64{2: 0, 0: 1} {
		p := planner(t, model, 1, 1, func(s *mppi.Settings) { s.Horizon, s.Delay, s.Passes = 3, delay, 8 })
		copy(p.Plan(), []float64{1, 1}[:delay])
		u := []float64{0}
		if err := p.Act(t.Context(), u, []float64{0}, 0); err != nil {
			t.Fatal(err)
		}
		must.Near(t, "the action", u[0], want, 0.15)
		if delay > 0 && !slices.Equal(p.Plan()[:2], []float64{1, u[0]}) {
			t.Errorf("in flight: %v", p.Plan()[:2])
		}
	}
}

// With a Gaussian prior and a quadratic cost, one update is the posterior mean.
// The importance term keeps the prior at zero wherever the plan starts.
func TestTerminalCostCountsOnce(t *testing.T) {
	model := mppi.Funcs{Step: walk, Final: func(x []float64) float64 { return (x[0] - 1) * (x[0] - 1) }}
	for _, start := range []float64{0, 0.5} {
		p := planner(t, model, 1, inf, func(s *mppi.Settings) {
			s.Samples, s.Horizon, s.Lambda, s.Noise, s.ControlCost = 100_000, 1, 1, []float64{1}, 1
		})
		p.Plan()[0] = start
		improve(t, p, 0)
		must.Near(t, "the action", p.Plan()[0], 2.0/3, 0.01)
	}
}

func TestNoise(t *testing.T) {
	for name, c := range map[string]struct {
		change      func(*mppi.Settings)
		sd          [3]float64
		correlation float64 // between the first two steps
	}{
		"from rest":  {func(s *mppi.Settings) { s.Correlation, s.Innovation = 0.5, 0.5 }, [3]float64{0.25, 0.2795, 0.2864}, 0.4472},
		"stationary": {func(s *mppi.Settings) { s.Correlation = 0.8 }, [3]float64{0.5, 0.5, 0.5}, 0.8},
		"knots":      {func(s *mppi.Settings) { s.Knots = 2 }, [3]float64{0.5, 0.3536, 0.5}, 0.7071},
		"narrow":     {func(s *mppi.Settings) { s.NarrowShare, s.NarrowNoise = 0.75, 0 }, [3]float64{0.25, 0.25, 0.25}, 0},
	} {
		var u [3][]float64
		p := planner(t, mppi.BlockFunc(func(b *mppi.Block) {
			for k := range u {
				u[k] = append(u[k], b.Actions[k][0]...)
			}
		}), 1, inf, func(s *mppi.Settings) { s.Samples, s.Horizon, s.Threads = 32768, 3, 1; c.change(s) })
		improve(t, p, 0)
		for k := range u {
			must.Near(t, name+": deviation", stat.StdDev(u[k], nil), c.sd[k], 0.008)
			must.Near(t, name+": the incumbent", u[k][32767], 0, 0)
		}
		must.Near(t, name+": correlation", stat.Correlation(u[0], u[1], nil), c.correlation, 0.03)
	}
}

func TestTemperatureHoldsTheSampleSize(t *testing.T) {
	for _, scale := range []float64{1e-12, 1, 1e12} {
		for _, share := range []float64{0.01, 0.2, 0.9} {
			model := mppi.Funcs{Step: walk, Final: func(x []float64) float64 {
				if x[0] > 2 {
					return 1e200
				}
				return scale * x[0]
			}}
			p := planner(t, model, 1, 1, func(s *mppi.Settings) { s.Horizon, s.ESS = 5, share })
			improve(t, p, 0)
			must.Near(t, "the ESS", p.Stats().ESS/512/share, 1, 2e-3)
			must.Near(t, "the share clipped", p.Stats().Clipped, 0.0455, 0.05)
		}
	}
}

func TestTheLeastTemperatureIgnoresOnlySmallDifferences(t *testing.T) {
	for scale, share := range map[float64]float64{1e-6: 1, 1e3: 0.2} {
		model := mppi.Funcs{Step: walk, Final: func(x []float64) float64 { return scale * x[0] }}
		p := planner(t, model, 1, 1, func(s *mppi.Settings) { s.Horizon, s.ESS, s.MinLambda = 5, 0.2, 0.01 })
		improve(t, p, 0)
		must.Near(t, "the ESS", p.Stats().ESS/512, share, 2e-3)
	}
}

func explorer(s *mppi.Settings) {
	s.Samples, s.Horizon, s.Passes, s.Correlation, s.Windup = 200, 12, 2, 0.5, 10
	s.Alpha, s.Coordinates, s.Window, s.Stride, s.NarrowShare = 1, []int{0, 1}, 6, 3, 0.5
}

var field = mppi.Funcs{Step: walk, Done: func(x []float64) bool { return x[0] > 3 }}

func TestThreadsAndResumingChangeNothing(t *testing.T) {
	for _, lambda := range []float64{0, 0.3} {
		var want []float64
		for _, threads := range []int{1, 2, 8} {
			change := func(s *mppi.Settings) { explorer(s); s.Threads, s.Lambda = threads, lambda }
			p, x, u := planner(t, field, 2, 1, change), []float64{0, 0}, []float64{0, 0}
			for step := range 12 {
				if step == threads {
					saved := p.Plan()
					p = planner(t, field, 2, 1, change)
					copy(p.Plan(), saved)
				}
				if err := p.Act(t.Context(), u, x, step); err != nil {
					t.Fatal(err)
				}
				walk(x, x, u)
			}
			if want == nil {
				want = x
			}
			if !slices.Equal(x, want) {
				t.Errorf("%d threads end at %v, one at %v", threads, x, want)
			}
		}
	}
}

func TestNoAllocation(t *testing.T) {
	p, x, u := planner(t, field, 2, 1, func(s *mppi.Settings) { explorer(s); s.Threads = 1 }), []float64{0, 0}, []float64{0, 0}
	if n := testing.AllocsPerRun(10, func() { _ = p.Act(t.Context(), u, x, 0); p.Stats() }); n > 0 {
		t.Errorf("%v allocations per step", n)
	}
}

func TestAlphaRaisesTheEntropyOfTheBest(t *testing.T) {
	p := planner(t, field, 2, 1, func(s *mppi.Settings) { explorer(s); s.Passes, s.Inspect = 1, true })
	improve(t, p, 0, 0)
	first := p.Stats()
	p.Passes = 10
	improve(t, p, 0, 0)
	if last := p.Stats(); !(last.Entropy > first.Entropy+first.EntropySD) {
		t.Errorf("entropy went from %+v to %+v", first, last)
	}
	for _, r := range p.Best(200) {
		x := []float64{0, 0}
		for k, u := range r.Actions {
			if walk(x, x, u); !slices.Equal(x, r.States[k+1]) {
				t.Fatalf("state %d is %v, but the actions lead to %v", k+1, r.States[k+1], x)
			}
		}
	}
}

func TestMovingGoal(t *testing.T) {
	goal := func(step int) float64 { return 2 * math.Sin(float64(step)/5) }
	model := mppi.Funcs{Step: walk, Cost: func(x, _ []float64, step int) float64 { return math.Pow(x[0]-goal(step), 2) }}
	p := planner(t, model, 1, 1, func(s *mppi.Settings) { s.Horizon, s.Passes = 3, 2 })
	x, u := []float64{0}, []float64{0}
	for step := range 30 {
		if err := p.Act(t.Context(), u, x, step); err != nil {
			t.Fatal(err)
		}
		x[0] += u[0]
		must.Near(t, "the position", x[0], goal(step+1), 0.15)
	}
}

func TestDeadlineAndCancellation(t *testing.T) {
	p := planner(t, mppi.Funcs{Step: walk, Final: func(x []float64) float64 { return x[0] }}, 1, 1,
		func(s *mppi.Settings) { s.Horizon, s.Block, s.Passes = 1, 32, 3 })
	ctx, cancel := context.WithDeadline(t.Context(), time.Unix(0, 0))
	defer cancel()
	err := p.Improve(ctx, []float64{0}, 0)
	if s := p.Stats(); err != nil || !s.Late || s.Samples != 32 || s.NonFinite != 0 || !(p.Plan()[0] < 0) {
		t.Errorf("error %v, plan %v, %+v", err, p.Plan(), s)
	}
	ctx, cancel = context.WithCancel(t.Context())
	cancel()
	if err := p.Improve(ctx, []float64{0}, 0); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}

func TestPanicReachesTheCaller(t *testing.T) {
	p := planner(t, mppi.Funcs{Step: func(_, _, _ []float64) { panic("mine") }}, 1, 1, func(s *mppi.Settings) { s.Threads = 4 })
	defer func() {
		if got := recover(); got != "mine" {
			t.Errorf("recovered %v", got)
		}
	}()
	improve(t, p, 0)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for word, change := range map[string]func(*mppi.Settings){
		"samples":     func(s *mppi.Settings) { s.Samples = 1e12 },
		"the limit":   func(s *mppi.Settings) { s.Samples, s.Horizon = 1e7, 1e4 },
		"block":       func(s *mppi.Settings) { s.Block = 20 },
		"noise":       func(s *mppi.Settings) { s.Noise = []float64{1, 1, 1} },
		"lambda":      func(s *mppi.Settings) { s.Lambda = math.NaN() },
		"alpha":       func(s *mppi.Settings) { s.Alpha = 1 },
		"coordinates": func(s *mppi.Settings) { s.Coordinates = []int{1} },
	} {
		s := mppi.Defaults()
		change(&s)
		if _, err := mppi.New(field, 1, []float64{-1}, []float64{1}, s); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: %v", word, err)
		}
	}
}

// At the optimum of x' = x + u with the cost x², only the finest samples get weight.
func TestARangeOfNoiseLetsThePlanSettleAtTheNominalAction(t *testing.T) {
	model := mppi.Funcs{
		Step: func(next, x, u []float64) { next[0] = x[0] + u[0] - 0.4 },
		Cost: func(x, _ []float64, _ int) float64 { return x[0] * x[0] },
	}
	s := mppi.Defaults()
	s.Horizon, s.NoiseRange, s.Nominal = 10, 100, []float64{0.4}
	p, err := mppi.New(model, 1, []float64{-1}, []float64{1}, s)
	x, u := []float64{0}, []float64{0}
	for step := 0; step < 30 && err == nil; step++ {
		err = p.Act(t.Context(), u, x, step)
		model.Step(x, x, u)
		if math.Abs(u[0]-0.4) > 0.01 {
			t.Fatalf("the action of step %d is %v", step, u[0])
		}
	}
	if err != nil {
		t.Fatal(err)
	}
}
