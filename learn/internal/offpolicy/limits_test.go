package offpolicy

import (
	"math"
	"slices"
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/sim"
)

func TestNarrowedBoundsHoldInRolloutsAndPolicies(t *testing.T) {
	spec := env.Spec{Observations: 1, Low: numbers(0, 0), High: numbers(4, 2), Discrete: []int{1}}
	spec.Limits = env.Limits{Low: numbers(1, 0), High: numbers(2, 1)}
	m := newMemory(spec, Config{Replay: 2}, window{})
	rollouts, actions := sim.Batch{{-3, 3}, {0, 1}, {1, 0}, {5, 5}}, sim.NewBatch(2, 2)
	m.Choose(rollouts)
	if m.ToTask(actions, rollouts); !slices.Equal(slices.Concat(actions...), numbers(1, 2, 1, 0)) {
		t.Errorf("the rollouts take %v", actions)
	}
	g := nn.NewGraph(1000)
	drawn, _ := m.Policy(g.Zeros(m.PolicyOutputs())).Sample(1)
	if u := drawn.Row(0); slices.Min(u) != -0.5 || slices.Max(u) != 0 {
		t.Errorf("the policy draws from %g to %g", slices.Min(u), slices.Max(u))
	}
}

func TestARefusedActionIsStoredWithALowerRewardAndNoDynamics(t *testing.T) {
	a, r := newAgent(oneAction(1), Config{Repeat: 1, Warmup: 1000}), rng.Seed(1).Rand()
	actor, u := begin(a), numbers(0)
	for i := range 101 {
		must.Succeed(t, actor.Act(t.Context(), u, numbers(0)))
		step := learn.Transition{Observation: numbers(0), Action: u, Next: numbers(0), Reward: r.NormFloat64()}
		if i == 100 {
			step.Action, step.Filtered = numbers(a.memory.spec.Low[0]), true
		}
		must.Succeed(t, actor.Observe(step))
	}
	m := a.memory
	refused, applied := m.row(100), m.row(101)
	must.Near(t, "the refused action", float64(refused.action[0]), m.spec.PlaceOf(0, u[0]), 1e-6)
	must.Near(t, "its penalty", float64(*applied.reward-*refused.reward), float64(2+refused.action[0])/2, 0.25)
	if next, _ := m.Successor(99); next != 101 || applied.action[0] != -1 || *applied.brief != 0 || *refused.brief != 1 {
		t.Errorf("decision 99 leads to %d, and the rows are %v and %v", next, m.replay.Row(100), m.replay.Row(101))
	}
}

// The log has u = x, give or take 0.05, for x in [-1, 1].
func TestAnOfflineAgentDoubtsOnlyWhatItsLogLacks(t *testing.T) {
	spec := env.Spec{Observations: 1, Low: numbers(-1), High: numbers(1)}
	a, r := newAgent(spec, Config{Repeat: 1, History: 1, Updates: 2}), rng.Seed(1).Rand()
	log := begin(a)
	for range 600 {
		x := 2*r.Float64() - 1
		must.Succeed(t, log.Observe(learn.Transition{Observation: numbers(x), Action: numbers(x + 0.1*r.Float64() - 0.05), Next: numbers(x), Truncated: true}))
	}
	for a.Update() { //nolint:revive // Update is the work
	}
	g := nn.NewGraph(4)
	u := g.Zeros(1)
	copy(u.Row(0), numbers(-0.5, 0.7, 0.5, 1))
	if doubt := a.memory.Doubt(a.memory.Encode(g, sim.Batch{{-0.5, 0.7, -0.5, 2}}), u).Row(0); doubt[0]+doubt[1] > 0 || min(doubt[2], doubt[3]) < 1 {
		t.Errorf("doubts of %v, of which only the last two pairs are unknown", doubt)
	}

	live := begin(a)
	must.Succeed(t, live.Act(t.Context(), numbers(0), numbers(0)))
	must.Succeed(t, live.Observe(learn.Transition{Observation: numbers(0), Action: numbers(0), Next: numbers(0)}))
	if a.memory.Offline() {
		t.Error("it still doubts after a live step")
	}
}

// A foot touches in a third of the steps and a hand in a few, among many small coordinates.
func TestRareContactsAreNotOutliers(t *testing.T) {
	a, r := newAgent(oneAction(12), Config{Repeat: 1}), rng.Seed(1).Rand()
	actor, x := begin(a), make([]float64, 12)
	for i := range 1000 {
		next := make([]float64, 12)
		for c := range next[2:] {
			next[2+c] = r.Float64()
		}
		if i%3 == 0 {
			next[0] = 1000 * r.Float64()
		}
		if i%300 == 299 {
			next[1] = 2000
		}
		must.Succeed(t, actor.Observe(learn.Transition{Observation: x, Action: numbers(0), Next: next}))
		x = next
	}
	if n := a.memory.Outliers(); n > 0 {
		t.Errorf("%d outliers", n)
	}
}

// A spring is rewarded only beyond an amplitude that 2,000 independent pushes do not reach.
func TestASearchFindsWhatRandomActionsDoNot(t *testing.T) {
	for _, search := range []bool{false, true} {
		c := Config{Repeat: 1, Warmup: 2000}
		if search {
			c.Warmup, c.Search = 100, true
		}
		a := newAgent(oneAction(2), c)
		actor, u, x := begin(a), numbers(0), numbers(0, 0)
		for range 2000 {
			must.Succeed(t, actor.Act(t.Context(), u, x))
			v := 0.99*x[1] + 0.3*(u[0]-x[0])
			next := numbers(x[0]+0.3*v, v)
			must.Succeed(t, actor.Observe(learn.Transition{Observation: x, Action: u, Next: next, Reward: math.Max(0, next[0]-10)}))
			x = next
		}
		if found := a.memory.distinct >= enoughDistinct; found != search {
			t.Errorf("with search %v, %d decisions are distinct", search, a.memory.distinct)
		}
	}
}

func TestANoisySensorShortensOnlyAnAutomaticRepeat(t *testing.T) {
	for stated, want := range map[int]int{0: noisyRepeat, 3: 3} {
		a := newAgent(oneAction(2), Config{Repeat: stated, Warmup: 1e6})
		must.Succeed(t, a.setRepeat(3))
		rig{noise: 0.1}.run(t, a, 3*testAfter+100, func() {})
		if m := a.memory; m.repeat != want || m.changes == 0 || (m.Len() < testAfter) != (stated == 0) {
			t.Errorf("hold %d becomes %d, with %d changes and %d decisions", stated, m.repeat, m.changes, m.Len())
		}
	}
}

func TestUnderARateLimitTheRequestIsStored(t *testing.T) {
	spec := oneAction(1)
	spec.Limits.Slewed = true
	a := newAgent(spec, Config{Repeat: 1, Warmup: 10})
	actor, u := begin(a), numbers(0)
	must.Succeed(t, actor.Act(t.Context(), u, numbers(0)))
	must.Succeed(t, actor.Observe(learn.Transition{Observation: numbers(0), Action: numbers(u[0] / 10), Next: numbers(0)}))
	must.Near(t, "the stored action", float64(a.memory.row(0).action[0]), u[0], 1e-6)
}
