package offpolicy

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

// idle is a method that learns nothing, and remembers the state it last decided in.
type idle struct{ state []float64 }

func (*idle) Update(int)                {}
func (*idle) State() learn.State        { return learn.State{} }
func (*idle) Measures() []learn.Measure { return nil }

func (m *idle) Decide(_ context.Context, d *Decision) error {
	m.state = slices.Clone(d.State)
	return nil
}

func oneAction(observations int) env.Spec {
	return env.Spec{Observations: observations, Low: []float64{-1}, High: []float64{1}}
}

func newAgent(spec env.Spec, c Config) *Agent {
	c.Replay, c.Normalise = 100_000, true
	return must.Get(New(spec, c, func(*Memory) (Method, error) { return new(idle), nil }))
}

func begin(a *Agent) learn.Actor {
	actor := a.NewActor()
	actor.Begin(1, true)
	return actor
}

func numbers(x ...float64) []float64 { return x }

func TestRowsSumRepeatedStepsWrapAnglesAndNeverSpanAReset(t *testing.T) {
	spec := oneAction(1)
	spec.Angles = []int{0}
	a := newAgent(spec, Config{Repeat: 2})
	actor := a.NewActor()
	episode := func(steps int, terminates bool) {
		actor.Begin(1, true)
		for i := range steps {
			angle := func(i int) []float64 { return numbers(math.Remainder(2+float64(i), 2*math.Pi)) }
			last := i == steps-1
			must.Succeed(t, actor.Observe(learn.Transition{Observation: angle(i), Next: angle(i + 1), Action: numbers(float64(i/2) / 4),
				Reward: 1, Terminated: last && terminates, Truncated: last && !terminates}))
		}
	}
	episode(5, false)
	episode(3, true)
	episode(1, false)
	want := [][]float32{ // state, change, reward, action, next action, ending, brief
		{2, 2, 2, 0, 0.25, continued, 0}, {4 - 2*math.Pi, 2, 2, 0.25, 0.5, continued, 0}, {6 - 2*math.Pi, 1, 2, 0.5, 0.5, truncated, 1},
		{2, 2, 2, 0, 0.25, continued, 0}, {4 - 2*math.Pi, 1, 1, 0.25, 0.25, terminated, 1},
		{2, 1, 2, 0, 0, truncated, 1},
	}
	if got := slices.Collect(a.Replay().Rows()); !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("rows\n%v, want\n%v", got, want)
	}
}

// Actor i earns 10^i at every step, and the first terminates after three.
func TestReturnsFollowEachActorsOwnEpisode(t *testing.T) {
	a := newAgent(oneAction(1), Config{Repeat: 1})
	old := begin(a) // fills the older half of the replay, whose returns have one step
	for range 8 {
		must.Succeed(t, old.Observe(learn.Transition{Observation: numbers(6), Next: numbers(7), Action: numbers(0), Reward: 2}))
	}
	actors, steps := []learn.Actor{begin(a), begin(a)}, [2]float64{}
	for _, i := range []int{0, 1, 1, 0, 1, 0, 1, 1} {
		must.Succeed(t, actors[i].Observe(learn.Transition{Observation: numbers(steps[i]), Next: numbers(steps[i] + 1),
			Action: numbers(0), Reward: math.Pow10(i), Terminated: i == 0 && steps[i] == 2}))
		steps[i]++
	}
	b := a.memory.Gather(nn.NewGraph(5), []int{8, 9, 11, 14, 0})
	reward, discount, last := b.Return(3, 0.5, 1, 0)
	got := [][]float64{reward.Row(0), discount.Row(0), last.RawNext()[0]}
	if want := [][]float64{{1.75, 17.5, 1.5, 15, 2}, {0, 0.125, 0, 0.25, 0.5}, {3, 3, 3, 5, 7}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("rewards, discounts and states %v, want %v", got, want)
	}
}

// x' = rho x + noise has the autocorrelation rho^lag.
func TestTheRepeatFollowsTheStatesMemory(t *testing.T) {
	for _, c := range []struct {
		rho, dt                        float64
		actions, episode, actors, want int
	}{
		{0, 0, 1, 1000, 1, 1}, {0, 0.05, 1, 1000, 1, 1}, {0, 0.02, 1, 1000, 1, 2}, {0.95, 0, 1, 1000, 1, 4},
		{0.95, 0, 1, 24, 1, 2}, {0.95, 0, 1, 1000, 4, 4}, {0.95, 0, 6, 1000, 1, 2},
	} {
		spec := env.Spec{Observations: 2, Low: make([]float64, c.actions)}
		spec.Dt = c.dt
		p, r, x, got := newProbe(spec), rng.Seed(1).Rand(), make([]float64, c.actors), 0
		for i := range probeSteps {
			actor, step := i%c.actors, i/c.actors
			x[actor] = c.rho*x[actor] + r.NormFloat64()
			got = p.add(numbers(x[actor], 7), uint64(1000*actor+step/c.episode), step%c.episode)
		}
		if got != c.want {
			t.Errorf("%+v: repeat %d", c, got)
		}
	}
}

// The age is u^(1 + recency), so the newest quarter gets 4^(-1/(1 + recency)) of the draws.
func TestBatchesFavourRecentDecisions(t *testing.T) {
	for recency, want := range map[float64]float64{0: 0.25, 1: 0.5} {
		a := newAgent(oneAction(1), Config{Repeat: 1, Recency: recency})
		actor, recent := begin(a), 0.0
		for range 401 {
			must.Succeed(t, actor.Observe(learn.Transition{Observation: numbers(0), Next: numbers(0), Action: numbers(0)}))
		}
		for _, i := range a.memory.Sample(nn.NewGraph(6400)).Indices {
			recent += float64(i/300) / 6400
		}
		must.Near(t, "the newest quarter's share", recent, want, 0.02)
	}
}

func TestFlatAndOffsetCoordinatesAreStandardised(t *testing.T) {
	a := newAgent(oneAction(2), Config{Repeat: 1})
	actor := begin(a)
	for i := range 1000 {
		x := func(i int) []float64 { return numbers(0.1, 1e9+float64(i%2)) }
		must.Succeed(t, actor.Observe(learn.Transition{Observation: x(i), Next: x(i + 1), Action: numbers(0)}))
	}
	a.memory.refresh()
	b := a.memory.Gather(nn.NewGraph(1), []int{0})
	must.Near(t, "flat", b.State().Row(0)[0], 0, 1e-6)
	must.Near(t, "offset", b.State().Row(1)[0], -1, 1e-3)
	must.Near(t, "offset, next", b.Next().Row(1)[0], 1, 1e-3)
}

func TestTheDensityIsThatOfASquashedGaussian(t *testing.T) {
	spec := env.Spec{Observations: 1, Low: numbers(-1, -1), High: numbers(1, 1)}
	output := nn.NewGraph(32).Normal(4, 1).Scale(0.5)
	action, logDensity := newAgent(spec, Config{}).memory.Policy(output).Sample(2)
	for k, got := range logDensity.Row(0) {
		want := 0.0
		for i := range 2 {
			normal, a := distuv.Normal{Mu: output.Row(i)[k], Sigma: math.Exp(output.Row(2 + i)[k])}, action.Row(i)[k]
			want += normal.LogProb(math.Atanh(a)) - math.Log(1-a*a)
		}
		must.Near(t, "log density", got, want, 1e-8)
	}
}

// The actions are a choice among 3, 4 and 5, a continuous one, and a switch.
func mixedActions() env.Spec {
	return env.Spec{Observations: 1, Low: numbers(3, 0, 0), High: numbers(5, 4, 1), Discrete: []int{0, 2}}
}

func TestDiscreteActionsAreOneHotAndExploredEvenly(t *testing.T) {
	a := newAgent(mixedActions(), Config{Repeat: 1, Warmup: 1e6})
	actor, action, counts := begin(a), make([]float64, 3), map[[2]float64]float64{}
	for range 3000 {
		must.Succeed(t, actor.Act(t.Context(), action, numbers(0)))
		counts[[2]float64{action[0], action[2]}]++
	}
	for choices, count := range counts {
		must.Near(t, fmt.Sprint("the count of ", choices), count, 500, 70)
	}
	must.Succeed(t, actor.Observe(learn.Transition{Observation: numbers(0), Next: numbers(0), Action: numbers(4, 3, 0)}))
	if got, want := a.memory.row(0).action, []float32{0.5, 0, 1, 0, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("stored %v, want %v", got, want)
	}
}

func TestADiscretePolicyDrawsAndAveragesByItsProbabilities(t *testing.T) {
	const samples = 4000
	g, p := nn.NewGraph(samples), numbers(0.2, 0.3, 0.5, 0.9, 0.1)
	output := g.Constant(0)
	for _, probability := range p {
		output = output.Append(g.Constant(math.Log(probability) + 7))
	}
	policy := newAgent(mixedActions(), Config{}).memory.Policy(output.Append(g.Constant(0)))
	action, _ := policy.Sample(1)
	for j, want := range p {
		must.Near(t, "a choice's share", stat.Mean(action.Row(1+j), nil), want, 0.025)
	}
	mean := policy.Expect(action, func(a *nn.Var) *nn.Var { return a.Slice(2, 3).Add(a.Slice(5, 6).Scale(10)) })
	must.Near(t, "the mean of a sum", mean.Row(0)[0], 0.3+10*0.1, 1e-12)
	if mode := policy.Mode(); mode.Row(3)[0] != 1 || mode.Row(4)[0] != 1 {
		t.Error("the mode is not the likeliest choices")
	}
}

func TestTheWayToAGoalIsAFeatureThatIsExported(t *testing.T) {
	spec := oneAction(3)
	spec.Achieved, spec.Desired = []int{2}, []int{0}
	a := newAgent(spec, Config{Repeat: 1})
	actor, m := begin(a), a.memory
	for _, x := range [][]float64{{5, 0, -2}, {7, 1, 2}} {
		must.Succeed(t, actor.Observe(learn.Transition{Observation: x, Next: x, Action: numbers(0)}))
	}
	net := nn.New(m.Features(), nil, m.PolicyOutputs(), 0, 1)
	policy, x, g := m.Export(net), numbers(6.5, 0.25, 1), nn.NewGraph(1)
	features := m.Encode(g, [][]float64{x[:1], x[1:2], x[2:]})
	must.Near(t, "the feature", features.Row(3)[0], 3*(6.5-1)/2, 1e-12)
	exported := float64(policy.Layers[0].Bias[0])
	for i, f := range policy.Features {
		exported += float64(policy.Layers[0].Weights[0][i]) * min(max(f.Scale*x[f.Index]+f.Shift, f.Low), f.High)
	}
	must.Near(t, "the exported output", exported, g.Apply(net, features).Row(0)[0], 1e-5)
}
