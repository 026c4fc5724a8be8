package maxdiff

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

func oneAction(states int) env.Spec {
	return env.Spec{Observations: states, Low: []float64{-1}, High: []float64{1}, EpisodeSteps: 100}
}

func newAgent(spec env.Spec, s Settings) (*Agent, learn.Actor) {
	a := must.Get(New(spec, s, 1))
	actor := a.NewActor()
	actor.Begin(1, true)
	return a, actor
}

// plan has the agent decide once, outside training.
func plan(t *testing.T, a *Agent) {
	t.Helper()
	must.Succeed(t, a.NewActor().Act(t.Context(), []float64{0}, []float64{0}))
}

// observe stores a transition and does the updates that it makes due.
func observe(t *testing.T, a *Agent, actor learn.Actor, transition learn.Transition) {
	t.Helper()
	must.Succeed(t, actor.Observe(transition))
	for a.Update() {
		continue
	}
}

// The derivatives of an afterstate are written by hand, for plain coordinates,
// angles and the history. A probe network outputs the action; one step of Adam
// then moves its bias by the rate, against the sign of the gradient.
func TestTheSlopeOfQMatchesFiniteDifferences(t *testing.T) {
	spec := oneAction(3)
	spec.Angles, spec.Ignore = []int{1}, []int{2}
	s := Defaults(spec)
	s.Hold, s.History, s.Updates, s.Warmup, s.Discount = 1, 2, 1, 0, 0.9
	a, actor := newAgent(spec, s)
	r, x := rng.Seed(2).Rand(), make([]float64, 3)
	for range 600 {
		u := 2*r.Float64() - 1
		next, ends := []float64{0.5*x[0] + 0.3*u, x[1] + u, u}, r.Float64() < 0.05+0.04*u
		observe(t, a, actor, learn.Transition{Observation: x, Action: []float64{u}, Next: next, Reward: math.Sin(x[1]) + x[0] - u*u, Terminated: ends})
		x = next
	}
	c, agree := a.learner.method.(*actorCritic), 0
	const trials = 40
	for i := range trials {
		q := func(u *nn.Var) *nn.Var {
			b := c.memory.Gather(u.Graph(), []int{100 + 10*i})
			return c.targetQ(b.RawState(), u, c.model.predict(b.State(), u))
		}
		at := func(u float64) float64 { return q(nn.NewGraph(1).Constant(u)).Row(0)[0] }
		want := (at(1e-3) - at(-1e-3)) / 2e-3
		// The gradient of Q - k u changes sign where k passes the slope.
		moves := func(k float64) float64 {
			probe := nn.NewAdam(nn.New(1, nil, 1, 1e-30, 0), 1)
			nn.NewTrainer(a.learner.team, 1, []*nn.Adam{probe}, func(g *nn.Graph) *nn.Var {
				u := g.Train(probe, g.Zeros(1))
				return q(u).Sub(u.Scale(k))
			}).Step(1)
			g := nn.NewGraph(1)
			return g.Apply(probe.Net, g.Zeros(1)).Row(0)[0]
		}
		if tolerance := 0.01 + 0.02*math.Abs(want); moves(want-tolerance) < 0 && moves(want+tolerance) > 0 {
			agree++
		}
	}
	if agree < trials*3/4 { // the rest cross a kink or a bound
		t.Errorf("%d of %d slopes agree", agree, trials)
	}
}

// In a cloud of states, the entropy is greatest for the one that lies apart.
func TestStateEntropyIsTheStandardisedLogDistance(t *testing.T) {
	g := nn.NewGraph(4)
	x := g.Zeros(2)
	copy(x.Row(0), []float64{0, 1, 1, 4})
	copy(x.Row(1), []float64{0, 0, 2, 6})
	want := []float64{math.Log(1.02), math.Log(1.02), math.Log(4.02), math.Log(25.02)}
	mean, sd := stat.PopMeanStdDev(want, nil)
	for k, got := range stateEntropy(x).Row(0) {
		must.Near(t, "H", got, (want[k]-mean)/(sd+0.05), 1e-12)
	}
}

func TestRescalingTheValuesChangesNone(t *testing.T) {
	v := nn.New(2, []int{8}, 1, 0, 1)
	p, g := popArt{centre: 3, scale: 2, mean: 40, square: 2500, networks: []*nn.Net{v, v.Clone()}}, nn.NewGraph(4)
	x := g.Normal(2, 1)
	before := p.value(g.Apply(v, x))
	p.adapt()
	must.Near(t, "the centre", p.centre, 3+popArtRate*80, 1e-12)
	must.Near(t, "the variance", p.scale*p.scale, 4+popArtRate*(3600-4), 1e-12)
	for _, net := range p.networks {
		for k, after := range p.value(g.Apply(net, x)).Row(0) {
			must.Near(t, "a value", after, before.Row(0)[k], 1e-6)
		}
	}
}

// With a reward of 1 at every step, Q = 1/(1 - discount) if episodes are only
// ever cut short, and 1 if every step terminates.
func TestTheThesissValueTellsTruncationFromTermination(t *testing.T) {
	for want, terminates := range map[float64]bool{2: false, 1: true} {
		s := Thesis()
		s.Hidden, s.Batch, s.Rate, s.Discount, s.Samples, s.Horizon = []int{16}, 16, 3e-3, 0.5, 16, 2
		s.Alpha, s.Noise = 0, []float64{0} // so the next action is 0, whose value is learned
		a, actor := newAgent(oneAction(1), s)
		for range 200 {
			observe(t, a, actor, learn.Transition{Observation: []float64{1}, Next: []float64{1}, Action: []float64{0},
				Reward: 1, Terminated: terminates, Truncated: true})
		}
		g := nn.NewGraph(1)
		must.Near(t, "Q", g.Apply(a.learner.method.(*sarsa).q.Net, g.Constant(1), g.Constant(0)).Row(0)[0], want, 0.02)
	}
}

// Every episode is one step with a reward of 1, and is truncated. Q = 1/(1 - discount)
// only if that step is the task's limit. Either way the model sees no termination.
func TestTheThesissValueStopsAtAnEarlyTruncation(t *testing.T) {
	for limit, want := range map[int]float64{1: 2, 2: 1} {
		s, spec := Thesis(), oneAction(1)
		s.Hidden, s.Batch, s.Rate, s.Discount, s.Samples, s.Horizon = []int{16}, 16, 3e-3, 0.5, 16, 2
		s.Alpha, s.Noise, spec.EpisodeSteps = 0, []float64{0}, limit
		a, actor := newAgent(spec, s)
		for range 200 {
			actor.Begin(1, true)
			live(t, a, actor, learn.Transition{Observation: []float64{1}, Next: []float64{1}, Action: []float64{0}, Reward: 1, Truncated: true})
		}
		g := nn.NewGraph(1)
		must.Near(t, "Q", g.Apply(a.learner.method.(*sarsa).q.Net, g.Constant(1), g.Constant(0)).Row(0)[0], want, 0.02)
		if a.learner.memory.Terminates() {
			t.Errorf("with a limit of %d steps, a truncation counts as a termination", limit)
		}
	}
}

// With a reward of 1 and a chance p of falling at every step, Q = 1/(1 - discount (1 - p)).
// The state is noise, so only real falls can teach it. The lesser of two noisy
// estimates may fall a little short.
func TestTheValueCountsRareFalls(t *testing.T) {
	const p, discount = 0.02, 0.99
	spec := oneAction(1)
	s := Defaults(spec)
	s.Hold, s.History, s.Discount, s.Alpha, s.Updates, s.Hidden = 1, 1, discount, 0, 1, []int{16}
	a, actor := newAgent(spec, s)
	r, sum := rng.Seed(3).Rand(), 0.0
	for i := range 8000 {
		observe(t, a, actor, learn.Transition{Observation: []float64{r.NormFloat64()}, Next: []float64{r.NormFloat64()},
			Action: []float64{2*r.Float64() - 1}, Reward: 1, Terminated: i%50 == 49})
		if i >= 6000 {
			c, g := a.learner.method.(*actorCritic), nn.NewGraph(1)
			x := [][]float64{{r.NormFloat64()}}
			sum += c.targetQ(x, g.Zeros(1), c.model.predict(c.memory.Encode(g, x), g.Zeros(1))).Row(0)[0]
		}
	}
	must.Near(t, "Q", sum/2000, 1/(1-discount*(1-p)), 5)
}

// With a reward of x at every step and x fixed, Q = x/(1 - discount). One late
// termination elsewhere must not change that, even for a moment.
func TestALateFirstTerminationSparesTheValues(t *testing.T) {
	s := Defaults(oneAction(1))
	s.Hold, s.History, s.Warmup, s.Discount, s.Alpha, s.Updates, s.Hidden = 1, 1, 0, 0.9, 0, 1, []int{16}
	a, actor := newAgent(oneAction(1), s)
	r := rng.Seed(4).Rand()
	for i := range 3011 {
		x := []float64{float64(i % 2)}
		observe(t, a, actor, learn.Transition{Observation: x, Next: x, Action: []float64{2*r.Float64() - 1},
			Reward: x[0], Truncated: true, Terminated: i == 3000})
	}
	c, g, x := a.learner.method.(*actorCritic), nn.NewGraph(1), [][]float64{{1}}
	must.Near(t, "Q", c.targetQ(x, g.Zeros(1), c.model.predict(c.memory.Encode(g, x), g.Zeros(1))).Row(0)[0], 10, 0.5)
}

// The repeat does not divide the episode, and that alone is nothing to exploit.
func TestAlphaFadesOnlyOnceThereIsSomethingToExploit(t *testing.T) {
	s := Defaults(oneAction(1))
	s.Hold, s.Early, s.Fade = 3, 1, 3
	a, actor := newAgent(oneAction(1), s)
	for _, c := range []struct{ reward, factor float64 }{{-0.1, 30}, {-0.1, 30}, {1, 1 + 29.0/2}} {
		for i := range 10 {
			must.Succeed(t, actor.Observe(learn.Transition{Observation: []float64{0}, Next: []float64{0}, Action: []float64{0}, Reward: c.reward, Truncated: i == 9}))
		}
		plan(t, a)
		must.Near(t, "alpha", a.learner.planner.Alpha, c.factor*s.Alpha, 1e-12)
	}
}

// live is observe after a request for an action, without which the step is one of a log.
func live(t *testing.T, a *Agent, actor learn.Actor, transition learn.Transition) {
	t.Helper()
	must.Succeed(t, actor.Act(t.Context(), []float64{0}, transition.Observation))
	observe(t, a, actor, transition)
}

// Every real episode is one decision from x = 0 to x = 1 + noise. Imagined rollouts
// must arrive there with the same scatter.
func TestImaginedRolloutsHaveTheTasksNoise(t *testing.T) {
	const sd = 0.2
	s := Defaults(oneAction(1))
	s.Hold, s.History, s.Warmup, s.Updates, s.Imagination, s.Hidden, s.CriticHidden = 1, 1, 0, 1, 1, []int{16}, []int{16}
	a, actor := newAgent(oneAction(1), s)
	r := rng.Seed(6).Rand()
	for range 2000 {
		live(t, a, actor, learn.Transition{Observation: []float64{0}, Action: []float64{2*r.Float64() - 1},
			Next: []float64{1 + sd*r.NormFloat64()}, Truncated: true})
	}
	im := a.learner.method.(*actorCritic).imagined
	var arrivals []float64
	for batch := range imaginedBatches {
		im.turn(batch)
		arrivals = append(arrivals, im.batch[0]...)
	}
	mean, scatter := stat.MeanStdDev(arrivals, nil)
	must.Near(t, "mean", mean, 1, 0.05)
	must.Near(t, "standard deviation", scatter, sd, 0.03)
}

func TestTheDiscountsHorizonIsAFewLifetimes(t *testing.T) {
	for lifetime, horizon := range map[int]float64{2: 10, 20: 40, 200: 100} {
		s := Defaults(oneAction(1))
		s.Hold, s.History, s.Updates = 1, 1, 0
		a, actor := newAgent(oneAction(1), s)
		for i := range 400 {
			observe(t, a, actor, learn.Transition{Observation: []float64{0}, Next: []float64{0}, Action: []float64{0}, Terminated: (i+1)%lifetime == 0})
		}
		must.Near(t, "horizon", 1/(1-a.learner.method.(*actorCritic).discount()), horizon, 0.2)
	}
}

// An agent that stays in one state for no reward must come to value it at nothing,
// whatever its network says, and forget that with the episode.
func TestBackupsWearDownAFalsePeak(t *testing.T) {
	const peak, discount = 100, 0.9
	s := Defaults(oneAction(1))
	s.Hold, s.History, s.Discount, s.Updates, s.Alpha = 1, 1, discount, 0, 0
	a, actor := newAgent(oneAction(1), s)
	for _, reward := range []float64{-peak * (1 - discount), peak * (1 - discount)} {
		observe(t, a, actor, learn.Transition{Observation: []float64{0}, Next: []float64{0}, Action: []float64{0}, Reward: reward})
	}
	c := a.learner.method.(*actorCritic)
	c.averaged.model.Rescale(0, 0)
	c.valueScale.centre, c.valueScale.scale = 3*peak, 1 // of which the rewards can add up to only peak
	for range 2 {
		actor.Begin(1, false)
		for step := range 30 {
			must.Succeed(t, actor.Act(t.Context(), []float64{0}, []float64{0}))
			must.Near(t, "V'", c.corrected(nn.NewGraph(1).Zeros(1)), peak*math.Pow(1-backupRate*(1-discount), float64(step)), 0.1)
		}
	}
}

// The average of a parameter that has jumped closes 1/span of the gap in each update.
func TestAnAverageKeepsUpEarlyAndThenHasItsSpan(t *testing.T) {
	const span = 10
	net := func() *nn.Net { return nn.New(1, nil, 1, 0, 1) }
	latest := networks{net(), net(), [2]*nn.Net{net(), net()}}
	a := newAveraged(&latest)
	jump := func(to float32, updates int, want float64) {
		t.Helper()
		for _, n := range latest.all() {
			n.Parameters[0] = to
		}
		for range updates {
			a.update(span)
		}
		for _, n := range a.all() {
			must.Near(t, "the average", float64(n.Parameters[0]), want, 1e-5)
		}
	}
	jump(1, 1, 1)
	jump(0, span/averagedShare, 0)
	jump(1, 7, 1-math.Pow(1-1.0/span, 7))
}

func TestOnlyAnActorOutsideTrainingUsesTheAverages(t *testing.T) {
	act := func(averaging int, training bool) float64 {
		s := Defaults(oneAction(1))
		s.Hold, s.History, s.Warmup, s.Averaging = 1, 1, 0, averaging
		a, actor := newAgent(oneAction(1), s)
		for i := range 200 {
			x, u := math.Sin(float64(i)), math.Cos(float64(3*i))
			observe(t, a, actor, learn.Transition{Observation: []float64{x}, Action: []float64{u}, Next: []float64{math.Sin(float64(i + 1))}, Reward: -u * u})
		}
		action := []float64{0}
		actor.Begin(1, training)
		must.Succeed(t, actor.Act(t.Context(), action, []float64{0.3}))
		return action[0]
	}
	if with, without := act(500, true), act(0, true); with != without {
		t.Errorf("averaging changes an action in training from %v to %v", without, with)
	}
	if with := act(500, false); with == act(0, false) {
		t.Errorf("the action outside training is %v with and without averaging", with)
	}
}

// Rare targets far below the rest must count in full, as they do not under a robust loss.
func TestAValueTendsToTheMeanOfSkewedTargets(t *testing.T) {
	const batch, steps = 16, 2000
	a, _ := newAgent(oneAction(1), Defaults(oneAction(1)))
	c, v := a.learner.method.(*actorCritic), nn.NewAdam(nn.New(1, nil, 1, 0, 1), batch)
	trainer := nn.NewTrainer(a.learner.team, batch, []*nn.Adam{v}, func(g *nn.Graph) *nn.Var {
		y := g.Zeros(1)
		if first, _ := g.Samples(); first == 0 {
			y.Row(0)[0] = -3 * batch
		}
		return c.valueError(g.Train(v, g.Zeros(1)), y)
	})
	for range steps {
		trainer.Step(0.02)
	}
	g := nn.NewGraph(1)
	must.Near(t, "the value", g.Apply(v.Net, g.Zeros(1)).Row(0)[0], -3, 0.01)
	must.Near(t, "the loss of an error of 1 at -3", c.valueError(g.Constant(-3), g.Constant(-2)).Row(0)[0], 0.05, 1e-12)
}

// Where every step is rewarded until a fall, staying is best. Where every step costs until
// the goal, it is not.
func TestNoiseIsIgnoredOnlyAtTheGreatestReward(t *testing.T) {
	for reward, want := range map[float64]bool{1: false, -1: true} {
		s := Defaults(oneAction(1))
		s.Hold, s.History, s.Updates, s.Warmup = 1, 1, 0, 0
		a, actor := newAgent(oneAction(1), s)
		for i := range 20 {
			observe(t, a, actor, learn.Transition{Observation: []float64{0}, Next: []float64{0}, Action: []float64{0}, Reward: reward, Terminated: i%10 == 9})
		}
		actor.Begin(1, false)
		for range 3 {
			must.Succeed(t, actor.Act(t.Context(), []float64{0}, []float64{0}))
		}
		if got := len(a.learner.method.(*actorCritic).backups) > 0; got != want {
			t.Errorf("with a reward of %v, backups: %v", reward, got)
		}
		if least := a.learner.planner.MinLambda; (least == 0) != want {
			t.Errorf("with a reward of %v, the least temperature is %v", reward, least)
		}
		actor.Begin(2, true)
		must.Succeed(t, actor.Act(t.Context(), []float64{0}, []float64{0}))
		must.Near(t, "the least temperature in training", a.learner.planner.MinLambda, 0, 0)
	}
}
