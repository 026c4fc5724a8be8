package offpolicy

import (
	"math"
	"slices"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/sim"
)

// A rig is a damped pendulum with the faults of a real one.
type rig struct {
	delay      int
	angleAlone bool
	noise      float64
	impulses   int // further coordinates, which like contact forces last for one step
}

func (r rig) observations() int {
	if r.angleAlone {
		return 1
	}
	return 2 + r.impulses
}

// run has the agent act and learn in episodes of 100 steps.
func (r rig) run(t *testing.T, a *Agent, steps int, each func()) {
	t.Helper()
	actor, random, u := a.NewActor(), rng.Seed(1).Rand(), numbers(0)
	var angle, speed float64
	var x, sent []float64
	observe := func() []float64 {
		y := numbers(angle+r.noise*random.NormFloat64(), speed+5*r.noise*random.NormFloat64())
		for range r.impulses {
			y = append(y, max(random.NormFloat64(), 0))
		}
		return y[:r.observations()]
	}
	for i := range steps {
		if i%100 == 0 {
			angle, speed, sent = 4*random.Float64()-2, 0, make([]float64, r.delay)
			x = observe()
			actor.Begin(uint64(i), true)
		}
		must.Succeed(t, actor.Act(t.Context(), u, x))
		sent = append(sent, u[0])
		speed += 0.1 * (3*sent[i%100] - 5*math.Sin(angle) - 0.1*speed)
		angle += 0.1 * speed
		next := observe()
		must.Succeed(t, actor.Observe(learn.Transition{Observation: x, Action: u, Next: next, Truncated: i%100 == 99}))
		x = next
		each()
		for a.Update() { //nolint:revive // Update is the work
		}
	}
}

func TestHistoryIsFoundOnlyWhereThePastHelps(t *testing.T) {
	for r, fits := range map[rig]func(w window) bool{
		{}:                 func(w window) bool { return w == window{} },
		{impulses: 150}:    func(w window) bool { return w == window{} },
		{delay: 3}:         func(w window) bool { return w.actions == 3 },
		{angleAlone: true}: func(w window) bool { return w.changes > 0 },
		{noise: 0.05}:      func(w window) bool { return w.changes > 1 },
	} {
		a := newAgent(oneAction(r.observations()), Config{Repeat: 1, Warmup: 1e6})
		r.run(t, a, testAfter, func() {})
		if !a.tested || !fits(a.memory.window) {
			t.Errorf("%+v: window %+v", r, a.memory.window)
		}
	}
}

// An actor, the replay, a rollout and a replay that is widened later each build
// the state in their own way.
func TestEveryWayOfBuildingAStateAgrees(t *testing.T) {
	stated := newAgent(oneAction(2), Config{Repeat: 2, History: 3, Delay: 5, Warmup: 70})
	var decided [][]float64
	rig{}.run(t, stated, 200, func() {
		if state := stated.method.(*idle).state; len(decided) < stated.memory.decisions {
			decided = append(decided, state)
		}
	})
	later := newAgent(oneAction(2), Config{Repeat: 2, Warmup: 70})
	rig{}.run(t, later, 200, func() {})
	must.Succeed(t, later.widen(window{changes: 2, actions: 3}))
	if !slices.EqualFunc(slices.Collect(stated.Replay().Rows()), slices.Collect(later.Replay().Rows()), slices.Equal) {
		t.Error("a replay that is widened differs from one that began wide")
	}
	for i := 70; i < 99; i++ {
		b := stated.memory.Gather(nn.NewGraph(1), []int{i})
		for c, next := range b.RawNext() {
			must.Near(t, "the stored state", b.RawState()[c][0], decided[i][c], 1e-6)
			must.Near(t, "the next state", next[0], decided[i+1][c], 1e-6)
		}
	}
}

func TestAnActionThatChangesWithinARepeatKeepsItsSlope(t *testing.T) {
	a := newAgent(oneAction(1), Config{Repeat: 2})
	actor := begin(a)
	for _, u := range numbers(0.5, 0.5, -0.25, 0.75) {
		must.Succeed(t, actor.Observe(learn.Transition{Observation: numbers(0), Next: numbers(0), Action: numbers(u)}))
	}
	b := a.memory.Gather(nn.NewGraph(2), []int{0, 1})
	got := [][]float64{b.Action().Row(0), b.RawState()[1], b.RawNext()[1]}
	if want := [][]float64{{0.5, 0.25}, {0, 0.5}, {0, 0}}; !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("means, slopes and next slopes %v, want %v", got, want)
	}
}

// adder predicts that the observation grows by this action and the one before.
type adder struct {
	idle
	m *Memory
}

func (a *adder) Predict(next, x, u sim.Batch) {
	next[0][0] = x[0][0] + u[0][0] + x[1][0]
	a.m.Advance(next, x, u)
}

func TestAForecastStartsFromTheRealPastAndFollowsTheMeanActions(t *testing.T) {
	config := Config{Repeat: 2, History: 1, Delay: 2, Replay: 10}
	a := must.Get(New(oneAction(1), config, func(m *Memory) (Method, error) { return &adder{m: m}, nil }))
	a.updates = 1
	var observations, actions [][]float64
	for i := range 8 {
		observations, actions = append(observations, numbers(10*float64(i))), append(actions, numbers(float64(i)/8))
	}
	got, repeat := a.Forecast(observations, actions, 3)
	if want := [][]float64{{30 + (3.5+1.5)/8}, {30 + (3.5+1.5+5.5+3.5)/8}}; repeat != 2 || !slices.EqualFunc(got, want, slices.Equal) {
		t.Errorf("%v every %d steps, want %v", got, repeat, want)
	}
}
