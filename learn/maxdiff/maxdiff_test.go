package maxdiff_test

import (
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/vec"
)

func pendulum() env.Env { return must.Get(env.Pendulum(robot.DefaultPendulum()).Env()) }

func train(t *testing.T, task env.Env, s maxdiff.Settings, steps int) (*learn.Loop, *maxdiff.Agent, []float64) {
	t.Helper()
	agent := must.Get(maxdiff.New(task.Spec(), s, 1))
	loop := must.Get(learn.NewLoop(task, agent, learn.Settings{Seed: 1}))
	var returns []float64
	for loop.Steps() < steps {
		returns = append(returns, must.Get(loop.Episode()).Return)
	}
	return loop, agent, returns
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("trains for seconds")
	}
}

func TestTheDefaultSwingsThePendulumUp(t *testing.T) {
	skipIfShort(t)
	task := pendulum()
	_, _, returns := train(t, task, maxdiff.Defaults(task.Spec()), 15000)
	if first, last := stat.Mean(returns[:4], nil), stat.Mean(returns[65:], nil); first > -800 || last < -300 {
		t.Errorf("returns go from %.0f to %.0f", first, last)
	}
}

// Random actions reach the maze's goal in under 1 % of episodes.
func TestTheEntropyFindsTheEndOfTheMaze(t *testing.T) {
	skipIfShort(t)
	parameters, _ := env.Builtin("maze")
	task := must.Get(parameters.Env())
	loop, _, _ := train(t, task, maxdiff.Defaults(task.Spec()), 0)
	for must.Get(loop.Episode()).Return == 0 {
		if loop.Steps() >= 50_000 {
			t.Fatal("no reward in 50 episodes")
		}
	}
}

// A tightrope is an unstable point, x' = 1.2 x + 2 u, that terminates beyond |x| = 1.
type tightrope struct{ x float64 }

func (*tightrope) Spec() env.Spec {
	return env.Spec{Observations: 1, Low: []float64{-1}, High: []float64{1}, EpisodeSteps: 100}
}

func (l *tightrope) Reset(observation []float64, seed uint64) error {
	l.x = 0.1 * (rng.Seed(seed).Uniform() - 0.5)
	observation[0] = l.x
	return nil
}

func (l *tightrope) Step(observation, action []float64) (env.Outcome, error) {
	l.x = 1.2*l.x + 2*action[0]
	observation[0] = l.x
	return env.Outcome{Reward: 1, Terminated: math.Abs(l.x) > 1}, nil
}

// At full size, the planner's noise would throw most rollouts off.
func TestThePlannersNoiseFallsOnATightrope(t *testing.T) {
	skipIfShort(t)
	task := &tightrope{}
	loop, agent, _ := train(t, task, maxdiff.Defaults(task.Spec()), 4000)
	measures := agent.Measures()
	noise := measures[slices.IndexFunc(measures, func(m learn.Measure) bool { return m.Name == "noise" })].Value
	if last := must.Get(loop.Episode()).Return; noise > 0.5 || last < 100 {
		t.Errorf("the noise has a factor of %.2f, and the return is %v", noise, last)
	}
}

// rescaled is a task in other units.
type rescaled struct {
	env.Env
	state, reward float64
}

func (r rescaled) Reset(observation []float64, seed uint64) error {
	defer vec.Scale(observation, r.state, observation)
	return r.Env.Reset(observation, seed)
}

func (r rescaled) Step(observation, action []float64) (env.Outcome, error) {
	outcome, err := r.Env.Step(observation, action)
	vec.Scale(observation, r.state, observation)
	outcome.Reward *= r.reward
	return outcome, err
}

// Powers of two change no rounding, so the agent must do exactly the same.
func TestUnitsChangeNothing(t *testing.T) {
	s := maxdiff.Defaults(pendulum().Spec())
	s.Warmup, s.Batch, s.Samples, s.Hidden, s.CriticHidden = 40, 32, 32, []int{32, 32}, nil
	_, _, want := train(t, pendulum(), s, 1000)
	for _, units := range []rescaled{{pendulum(), 1024, 1.0 / 1024}, {pendulum(), 1.0 / 64, 1024}} {
		_, _, got := train(t, units, s, 1000)
		if vec.Scale(got, 1/units.reward, got); !slices.Equal(got, want) {
			t.Errorf("states x %v, rewards x %v: returns %v, want %v", units.state, units.reward, got, want)
		}
	}
}

// A ledge is a walk on a line that ends beyond 1. Moving toward the edge pays
// a little more, so only a model of termination keeps the agent on it.
type ledge struct {
	x     float64
	steps int
}

func (*ledge) Spec() env.Spec {
	return env.Spec{Observations: 1, Low: []float64{-1}, High: []float64{1}, EpisodeSteps: 50}
}

func (l *ledge) Reset(observation []float64, seed uint64) error {
	*l = ledge{x: rng.Seed(seed).Uniform()}
	observation[0] = l.x
	return nil
}

func (l *ledge) Step(observation, action []float64) (env.Outcome, error) {
	l.x = max(0, l.x+0.3*action[0])
	l.steps++
	observation[0] = l.x
	return env.Outcome{Reward: 1 + 0.2*action[0], Terminated: l.x > 1, Truncated: l.steps >= 50}, nil
}

func TestBothPresetsLearnNotToFall(t *testing.T) {
	skipIfShort(t)
	thesis := maxdiff.Thesis()
	thesis.Hidden, thesis.Samples, thesis.Horizon, thesis.Rate, thesis.Batch, thesis.Alpha = []int{32, 32}, 64, 5, 3e-3, 32, 0
	for name, s := range map[string]maxdiff.Settings{"thesis": thesis, "default": maxdiff.Defaults(new(ledge).Spec())} {
		_, _, returns := train(t, new(ledge), s, 2500)
		if last := stat.Mean(returns[len(returns)-10:], nil); last < 40 {
			t.Errorf("%s: the last returns average %.1f of about 50", name, last)
		}
	}
}

func TestAStepAllocatesNothing(t *testing.T) {
	task := pendulum()
	s := maxdiff.Defaults(task.Spec())
	s.Warmup, s.Batch, s.Hold = 0, 32, 1
	loop, _, _ := train(t, task, s, 400) // until it has imagined
	if n := testing.AllocsPerRun(100, func() { must.Get(loop.Step()) }); n != 0 {
		t.Errorf("%v allocations a step", n)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	spec := pendulum().Spec()
	for want, spoil := range map[string]func(*maxdiff.Settings){
		"samples":     func(s *maxdiff.Settings) { s.Samples = 1e12 },
		"hidden":      func(s *maxdiff.Settings) { s.Hidden = []int{16000, 16000} },
		"coordinates": func(s *maxdiff.Settings) { s.Coordinates, s.History = []int{3}, 3 },
		"discount":    func(s *maxdiff.Settings) { s.Discount = 1 },
		"replay":      func(s *maxdiff.Settings) { s.Replay = s.Batch },
		"rate":        func(s *maxdiff.Settings) { s.Rate = math.NaN() },
	} {
		s := maxdiff.Defaults(spec)
		spoil(&s)
		if _, err := maxdiff.New(spec, s, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error %v", want, err)
		}
	}
}

// ranks returns, in one order for any plan with the same noise, each sample's
// place among all.
func ranks(a *maxdiff.Agent) []float64 {
	best := a.Planner().Best(math.MaxInt)
	order := make([]float64, len(best))
	for i := range order {
		order[i] = float64(i)
	}
	actions := func(rank float64) []float64 { return slices.Concat(best[int(rank)].Actions...) }
	slices.SortFunc(order, func(i, j float64) int { return slices.Compare(actions(i), actions(j)) })
	return order
}

// CALIBER_RUN may name the folder of a trained run in a built-in task, to
// measure that in place of a small agent trained here.
func TestInt8RolloutsRankSamplesAsFloat32Does(t *testing.T) {
	skipIfShort(t)
	task := pendulum()
	s := maxdiff.Defaults(task.Spec())
	var rounded *maxdiff.Agent
	if dir := os.Getenv("CALIBER_RUN"); dir != "" {
		policy := must.Get(run.Load(dir))
		task, s = must.Get(policy.Config.Parameters.(env.Parameters).Env()), *policy.Config.AgentSettings.(*maxdiff.Settings)
		rounded = policy.Agent.(*maxdiff.Agent)
	} else {
		_, rounded, _ = train(t, task, s, 4000)
	}
	s.Int8 = false
	exact := must.Get(maxdiff.New(task.Spec(), s, 1))
	observation, action := make([]float64, task.Spec().Observations), make([]float64, len(task.Spec().Low))
	must.Succeed(t, task.Reset(observation, 5))
	for name, to := range exact.State() {
		copyValue(to, rounded.State()[name])
	}
	exactActor, roundedActor := exact.NewActor(), rounded.NewActor()
	roundedActor.Begin(5, false)
	var correlations []float64
	for range 200 {
		from := roundedActor.State()
		for name, to := range exactActor.State() {
			copyValue(to, from[name])
		}
		plans := *from["left"].(*int) == 0
		must.Succeed(t, exactActor.Act(t.Context(), action, observation))
		must.Succeed(t, roundedActor.Act(t.Context(), action, observation))
		if plans {
			correlations = append(correlations, stat.Correlation(ranks(rounded), ranks(exact), nil))
		}
		must.Get(task.Step(observation, action))
	}
	slices.Sort(correlations)
	median, low := correlations[len(correlations)/2], correlations[len(correlations)/10]
	if t.Logf("Spearman's rho over %d plans: median %.4f, tenth percentile %.4f", len(correlations), median, low); !(median > 0.9) {
		t.Fail()
	}
}

func copyValue(to, from any) {
	if v := reflect.ValueOf(to); v.Kind() == reflect.Slice {
		reflect.Copy(v, reflect.ValueOf(from))
	} else {
		v.Elem().Set(reflect.ValueOf(from).Elem())
	}
}
