package env_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/caliber/caliber/env"
)

// A walk is a sound task until its fields spoil it.
type walk struct {
	spec                 env.Spec
	position             float64
	steps, total, resets int
	spoil                func(w *walk, observation, action []float64, outcome *env.Outcome) error
	forgetSteps          bool
}

func newWalk() *walk {
	return &walk{spec: env.Spec{Observations: 1, Low: []float64{-1}, High: []float64{2}, EpisodeSteps: 100}}
}

func (w *walk) Spec() env.Spec { return w.spec }

func (w *walk) Reset(observation []float64, seed uint64) error {
	w.position, w.steps, w.resets = float64(seed), 0, w.resets+1
	observation[0] = w.position
	return nil
}

func (w *walk) Step(observation, action []float64) (outcome env.Outcome, err error) {
	w.position, w.steps, w.total = w.position+action[0], w.steps+1, w.total+1
	observation[0] = w.position
	outcome = env.Outcome{Reward: w.position, Truncated: w.steps >= 100}
	if w.spoil != nil {
		err = w.spoil(w, observation, action, &outcome)
	}
	return outcome, err
}

func (w *walk) Save() []float64 { return []float64{w.position, float64(w.steps)} }

func (w *walk) Restore(state []float64) error {
	if w.position = state[0]; !w.forgetSteps {
		w.steps = int(state[1])
	}
	return nil
}

// complaints returns the findings that are warnings or failures, one to a line.
func complaints(report env.Report) (text string) {
	for _, f := range report.Findings {
		if f.Verdict == env.Warned || f.Verdict == env.Failed {
			text += f.Test + " " + string(f.Verdict) + ": " + f.Detail + "\n"
		}
	}
	return text
}

func TestCheckFindsEachFault(t *testing.T) {
	type spoiler = func(w *walk, observation, action []float64, outcome *env.Outcome)
	stepping := func(spoil spoiler) func(*walk) {
		return func(w *walk) {
			w.spoil = func(w *walk, x, u []float64, o *env.Outcome) error { spoil(w, x, u, o); return nil }
		}
	}
	for want, spoil := range map[string]func(*walk){
		"spec failed: action 0 has low -1 and high +Inf": func(w *walk) { w.spec.High[0] = math.Inf(1) },
		"steps failed: reset: observation 1 is NaN":      func(w *walk) { w.spec.Observations = 2 },
		"saving failed: a restored episode differs":      func(w *walk) { w.forgetSteps = true },
		"single-shot warning: step 101: over": func(w *walk) {
			w.spoil = func(w *walk, _, _ []float64, _ *env.Outcome) error {
				return map[bool]error{true: errors.New("over")}[w.steps > 100]
			}
		},
		"steps failed: step 7: observation 0 is 1e+39": stepping(func(w *walk, x, _ []float64, _ *env.Outcome) {
			if w.steps == 7 {
				x[0] = 1e39
			}
		}),
		"steps failed: step 1: the reward is NaN":           stepping(func(_ *walk, _, _ []float64, o *env.Outcome) { o.Reward = math.NaN() }),
		"steps failed: step 1: the task changed the action": stepping(func(_ *walk, _, u []float64, _ *env.Outcome) { u[0]++ }),
		"steps failed: step 1: the applied action has 0":    stepping(func(_ *walk, _, _ []float64, o *env.Outcome) { o.Applied = []float64{} }),
		"signals warning: the reward was always 3":          stepping(func(_ *walk, _, _ []float64, o *env.Outcome) { o.Reward = 3 }),
		"signals warning: the observation never changed":    stepping(func(_ *walk, x, _ []float64, _ *env.Outcome) { x[0] = 0 }),
		"ending warning: the episode was terminated": stepping(func(_ *walk, _, _ []float64, o *env.Outcome) {
			o.Terminated, o.Truncated = o.Truncated, false
		}),
		"ending warning: the task states no length": func(w *walk) {
			w.spec.EpisodeSteps = 0
			stepping(func(_ *walk, _, _ []float64, o *env.Outcome) { o.Truncated = false })(w)
		},
		"seed warning: an episode with the same seed and actions differs from step 1": stepping(func(w *walk, x, _ []float64, _ *env.Outcome) {
			x[0] += float64(w.total)
		}),
		"actions warning: other actions gave the same": stepping(func(w *walk, x, _ []float64, o *env.Outcome) {
			x[0], o.Reward = float64(w.steps), float64(w.steps)
		}),
	} {
		w := newWalk()
		spoil(w)
		report := env.Check(w, env.CheckSettings{})
		if got := complaints(report); !strings.HasPrefix(got, want) || report.OK() == strings.Contains(got, "failed") {
			t.Errorf("got %q and OK %v, want %q", got, report.OK(), want)
		}
	}
	if got := complaints(env.Check(newWalk(), env.CheckSettings{})); got != "" {
		t.Errorf("a sound task got %q", got)
	}
}

func TestCheckHoldsAMachineStill(t *testing.T) {
	for delay, want := range map[time.Duration]string{
		time.Millisecond:      "",
		20 * time.Millisecond: "period warning: a step took 20ms, and the period is 10ms\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			w := newWalk()
			w.spec.NoReset, w.spec.Period = true, 10*time.Millisecond
			var last time.Time
			w.spoil = func(_ *walk, _, action []float64, _ *env.Outcome) error {
				if action[0] != 0 || time.Since(last) < w.spec.Period {
					t.Errorf("action %v came %v after the last", action, time.Since(last))
				}
				last = time.Now()
				time.Sleep(delay)
				return nil
			}
			report := env.Check(w, env.CheckSettings{})
			if got := complaints(report); got != want || w.resets != 1 || w.total != 20 {
				t.Errorf("got %q, %d resets and %d steps, want %q, 1 and 20", got, w.resets, w.total, want)
			}
			if math.Abs(report.StepsPerSecond*delay.Seconds()-1) > 1e-9 {
				t.Errorf("%g steps per second, at %v each", report.StepsPerSecond, delay)
			}
		})
	}
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*env.Spec){
		"an observation has 0 numbers":          func(s *env.Spec) { s.Observations = 0 },
		"an observation has 1000000000 numbers": func(s *env.Spec) { s.Observations = 1e9 },
		"an action has 0 numbers":               func(s *env.Spec) { s.Low, s.High = nil, nil },
		"low has 1 numbers and high has 0":      func(s *env.Spec) { s.High = nil },
		"action 0 has low 3 above high 2":       func(s *env.Spec) { s.Low[0] = 3 },
		"action 0 has low NaN":                  func(s *env.Spec) { s.Low[0] = math.NaN() },
		"bounds must be finite":                 func(s *env.Spec) { s.High[0] = math.MaxFloat32 },
		"there are 2 names":                     func(s *env.Spec) { s.Names = []string{"a", "b"} },
		"episode_steps is -1":                   func(s *env.Spec) { s.EpisodeSteps = -1 },
		"period is -1s":                         func(s *env.Spec) { s.Period = -time.Second },
		"dt is NaN":                             func(s *env.Spec) { s.Dt = math.NaN() },
		"angles names coordinate -1":            func(s *env.Spec) { s.Angles = []int{-1} },
		"diffuse names coordinate 0 twice":      func(s *env.Spec) { s.Diffuse = []int{0, 0} },
		"ignore names coordinate 1":             func(s *env.Spec) { s.Ignore, s.Low[0] = []int{1}, math.Inf(-1) },
	} {
		spec := newWalk().spec
		spoil(&spec)
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
