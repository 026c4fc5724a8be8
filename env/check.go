package env

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/caliber/caliber/internal/rng"
)

// A Verdict says how a task did in one test.
type Verdict string

// The verdicts.
const (
	Passed  Verdict = "ok"
	Skipped Verdict = "skipped"
	Hinted  Verdict = "hint"    // stating a fact might help the agent
	Warned  Verdict = "warning" // training works, perhaps badly
	Failed  Verdict = "failed"  // training would stop or go wrong
)

// A Finding is the result of one test.
type Finding struct {
	Test    string  `json:"test"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

// A Report is what Check found.
type Report struct {
	Findings []Finding
	// StepsPerSecond counts only the time spent in Step. It is 0 if no step
	// succeeded.
	StepsPerSecond float64
}

// OK reports whether no test failed.
func (r Report) OK() bool {
	return !slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Verdict == Failed })
}

// How far Check drives a task.
const (
	checkedEpisode = 10_000 // steps at most
	checkedRepeat  = 50
	checkedMachine = 20
	checkedTime    = 3 * time.Second // for one stretch of steps
)

// CheckSettings choose how Check plays. The zero value is ready for use.
type CheckSettings struct {
	Seed uint64
	// Spec, if not nil, stands for the task's own, as when a user supplies the
	// bounds of the actions.
	Spec *Spec
}

// Check plays an episode of random actions, and parts of others, and reports
// whether the task keeps the contract of an Env and can be learned.
//
// A task that has a Period or cannot be reset is taken for a real machine. It
// is reset once and gets only a few actions, all as near to zero as its bounds
// allow.
func Check(task Env, s CheckSettings) Report {
	c := checker{task: task, spec: *cmp.Or(s.Spec, new(task.Spec())), key: rng.Seed(s.Seed), seed: s.Seed}
	if err := c.spec.Validate(); err != nil {
		fix := "correct the task's description of itself"
		if errors.Is(err, ErrUnbounded) {
			fix = "give every action finite bounds, in the task or with the settings spec.low and spec.high"
		}
		c.note("spec", Failed, fix, "%v", err)
		return c.report
	}
	c.note("spec", Passed, "", "sizes, bounds and facts are valid")
	if err := c.run(); err != nil {
		c.note("steps", Failed, "correct the task, since training stops at this error", "%v", err)
	}
	if c.steps > 0 {
		c.report.StepsPerSecond = float64(c.steps) / max(c.stepping, 1).Seconds()
	}
	return c.report
}

type checker struct {
	task   Env
	spec   Spec
	seed   uint64
	key    rng.Key
	report Report

	steps             int
	stepping, slowest time.Duration
}

// A moment is an observation, and the outcome of the step that led to it.
type moment struct {
	observation []float64
	Outcome
}

func (m moment) ends() bool { return m.Terminated || m.Truncated }

func (m moment) equal(other moment) bool {
	return slices.Equal(m.observation, other.observation) &&
		m.Reward == other.Reward && m.Terminated == other.Terminated && m.Truncated == other.Truncated
}

func (c *checker) note(test string, verdict Verdict, fix, format string, args ...any) {
	c.report.Findings = append(c.report.Findings, Finding{test, verdict, fmt.Sprintf(format, args...), fix})
}

func (c *checker) isMachine() bool { return c.spec.NoReset || c.spec.Period > 0 }

func (c *checker) run() error {
	limit := min(cmp.Or(c.spec.EpisodeSteps, checkedEpisode), checkedEpisode)
	if c.isMachine() {
		limit = checkedMachine
	}
	episode, err := c.play(c.seed, c.key, limit)
	if err != nil {
		return err
	}
	c.note("steps", Passed, "", "%d steps gave finite numbers of the right size", len(episode)-1)
	if c.isMachine() {
		c.checkPeriod()
		c.note("seed", Skipped, "", "a real machine is reset only once, and held still")
		return nil
	}
	c.checkEnding(episode)
	c.checkSignals(episode)
	if err := c.checkGoals(episode); err != nil {
		return err
	}
	if episode[len(episode)-1].ends() {
		if _, err := c.advance(c.key, len(episode), 5, false); err != nil {
			c.note("single-shot", Warned, "let steps go on after the end, or do not use --single-shot", "%v", err)
			return nil // an outside task does not survive a fault
		}
		c.note("single-shot", Passed, "", "steps go on after the end of an episode")
	}
	opening := episode[:min(len(episode), checkedRepeat+1)]
	if err := c.checkSeed(opening); err != nil {
		return err
	}
	if err := c.checkSaving(len(opening) - 1); err != nil {
		return err
	}
	return c.suggestFacts(episode, limit)
}

// play returns the start of an episode and then up to that many of its steps.
func (c *checker) play(seed uint64, actions rng.Key, steps int) ([]moment, error) {
	start := c.blank()
	if err := cmp.Or(c.task.Reset(start, seed), Finite(start, Outcome{})); err != nil {
		return nil, fmt.Errorf("reset: %w", err)
	}
	rest, err := c.advance(actions, 1, steps, true)
	return append([]moment{{observation: start}}, rest...), err
}

// advance takes up to that many steps, of which the first has the number from.
func (c *checker) advance(actions rng.Key, from, steps int, stopAtEnd bool) (moments []moment, err error) {
	begun, moments := time.Now(), make([]moment, 0, min(steps, hintSteps))
	for i := 0; i < steps && time.Since(begun) < checkedTime; i++ {
		if c.spec.Period > 0 {
			time.Sleep(time.Until(begun.Add(time.Duration(i) * c.spec.Period)))
		}
		m, err := c.step(c.action(actions.At(from + i)))
		if err != nil {
			return nil, fmt.Errorf("step %d: %w", from+i, err)
		}
		moments = append(moments, m)
		if stopAtEnd && m.ends() {
			break
		}
	}
	return moments, nil
}

// action returns a random action, a third of whose numbers lie on a bound.
func (c *checker) action(key rng.Key) []float64 {
	action := make([]float64, len(c.spec.Low))
	for i, low := range c.spec.Low {
		if !c.isMachine() {
			action[i] = low + (c.spec.High[i]-low)*(1.5*key.At(i).Uniform()-0.25)
		}
	}
	_ = c.spec.Confine(action, action) // it is finite and of the right size
	return action
}

func (c *checker) step(action []float64) (m moment, err error) {
	m.observation = c.blank()
	sent := slices.Clone(action)
	begun := time.Now()
	m.Outcome, err = c.task.Step(m.observation, sent)
	took := time.Since(begun)
	switch {
	case err != nil:
		return m, err
	case !slices.Equal(sent, action):
		return m, errors.New("the task changed the action that it was given; Outcome.Applied is for reporting another")
	case m.Applied != nil && len(m.Applied) != len(action):
		return m, fmt.Errorf("the applied action has %d numbers, not %d", len(m.Applied), len(action))
	}
	c.steps, c.stepping, c.slowest = c.steps+1, c.stepping+took, max(c.slowest, took)
	return m, Finite(m.observation, m.Outcome)
}

// blank returns an observation in which a number left unwritten shows as NaN.
func (c *checker) blank() []float64 { return slices.Repeat([]float64{math.NaN()}, c.spec.Observations) }
