// Package offpolicy is what SAC and MaxDiff share: action repeat, warm-up, the
// schedule of updates, the replay and its normaliser. A Method adds the networks,
// their losses and the choice of action.
//
// A decision is one action, repeated for some steps of the task. Methods see only
// decisions, with continuous actions in [-1, 1] and discrete ones one-hot.
package offpolicy

import (
	"context"
	"fmt"
	"slices"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

// A Method is a learning algorithm. It may also be an Observer, a Model or a Migrator.
type Method interface {
	// Decide writes d.Action. Outside training it must leave State unchanged.
	Decide(ctx context.Context, d *Decision) error
	// Update takes gradient step t, counted from 1, on the Memory's Sample.
	Update(t int)
	State() learn.State
	learn.Measurer
}

// An Observer is a Method that is told of each decision as it is stored.
type Observer interface {
	Observe()
}

// A Decision is a request for an action.
type Decision struct {
	State    []float64
	Action   []float64 // the answer; it is then clipped, and a discrete one takes its greatest score
	Plan     []float64 // kept from the episode's last decision, and at first zero
	Notes    []float64 // likewise, but at first empty; only outside training, since no checkpoint has them
	Key      rng.Key   // for its randomness
	Training bool
}

// Config is the part of an agent's settings that does not depend on its method.
// All but Repeat and Delay count decisions.
type Config struct {
	Seed        uint64
	Repeat      int     // steps per decision; 0 measures it
	History     int     // observations in a state, the present one included; 0 finds how many help
	Delay       int     // steps before an action takes effect; the state holds the actions in flight
	Warmup      int     // decisions taken at random
	UpdateAfter int     // the replay's length at which updates begin
	Updates     float64 // per decision
	Replay      int     // its capacity
	// Recency favours new decisions: one is drawn at the age, as a share of the
	// replay, of a uniform number to the power of 1 + Recency.
	Recency   float64
	Normalise bool // standardise, and use the task's angles and ignored coordinates
	// MeanReversion, with Normalise, measures how each coordinate reverts to its mean.
	// Follow then includes that, and the features have their spikes clipped.
	MeanReversion bool
	PlanSize      int // the length of Decision.Plan
	// SARSA asks for one more decision at a truncation, to be Batch.NextAction.
	SARSA bool
	// Search goes on at random after the warm-up, until some decisions have been better or
	// worse than the rest. It is for a method with no other way to find a sparse reward.
	Search bool
	// WarmupNoise, if not nil, shapes the warm-up's actions, which are otherwise
	// uniform: u[t] = persistence u[t-1] + size × uniform(-1, 1), clipped.
	WarmupNoise func(repeat int) (size, persistence float64)
}

// An Agent is the learn.Agent of a Method.
type Agent struct {
	config Config
	build  func(*Memory) (Method, error)
	memory *Memory
	method Method
	probe  probe
	test   *markovTest // while it is under way
	tested bool

	updates int
	due     float64 // updates
	format1 bool    // whether Load met that format
}

// New returns an agent whose method build makes. It calls build again whenever
// the state is found to need more history, and that method learns from the start.
func New(spec env.Spec, c Config, build func(*Memory) (Method, error)) (*Agent, error) {
	if states := float64(1+c.longestWindow()) * float64(spec.Observations+len(spec.Low)); states > 1e6 {
		return nil, fmt.Errorf("that history or delay would hold %.2g numbers; the limit is 1e6", states)
	}
	a := &Agent{config: c, build: build, memory: newMemory(spec, c, c.window(c.Repeat)), probe: newProbe(spec)}
	if err := a.memory.check(); err != nil {
		return nil, err
	}
	var err error
	a.method, err = build(a.memory)
	return a, err
}

// setWindow starts the method anew on states with another window, and makes all
// its updates so far due again.
func (a *Agent) setWindow(w window) error {
	if w == a.memory.window {
		return nil
	}
	memory := newMemory(a.memory.spec, a.config, w)
	memory.adopt(a.memory)
	method, err := a.build(memory)
	if err != nil {
		return err
	}
	offline := a.memory.Offline()
	a.memory, a.method, a.test = memory, method, nil
	a.setOffline(offline)
	a.due, a.updates = a.due+float64(a.updates), 0
	return nil
}

// widen is setWindow for a window that covers both the present one and w.
func (a *Agent) widen(w window) error {
	m := a.memory
	return a.setWindow(window{max(w.changes, m.changes), max(w.actions, m.actions), w.ramp || m.ramp})
}

// setRepeat also sets the window, since a delay is stated in steps.
func (a *Agent) setRepeat(repeat int) error {
	a.memory.repeat = repeat
	return a.widen(a.config.window(repeat))
}

// restart begins again with a shorter repeat and an empty replay, whose decisions
// cannot be divided.
func (a *Agent) restart(repeat int) error {
	w := a.memory.window
	w.actions = max(w.actions, a.config.window(repeat).actions)
	memory := newMemory(a.memory.spec, a.config, w)
	memory.repeat = repeat
	method, err := a.build(memory)
	if err == nil {
		a.memory, a.method, a.due, a.updates = memory, method, 0, 0
	}
	return err
}

// allowRamp adds the ramp to the state when an early decision first has one, if
// the replay still holds all that the networks would forget.
func (a *Agent) allowRamp(ramp []float64) error {
	m := a.memory
	return a.widen(window{ramp: m.decisions < rampUntil && m.decisions == m.Len() && max(slices.Max(ramp), -slices.Min(ramp)) > 0.01})
}

// findHistory takes one step of the test for a hidden state if that is due, and
// widens the window by its result. The test is then repeated, since one hidden
// part, such as a velocity, can mask another, such as a delay.
func (a *Agent) findHistory() (due bool) {
	m := a.memory
	if a.tested || a.config.History > 0 || !m.enabled || m.Len() < testAfter || m.Observations > widestTested {
		return false
	}
	m.refresh()
	if a.test == nil {
		a.test = newMarkovTest(m, rng.Seed(a.config.Seed).For("history"))
	}
	if !a.test.train() {
		found := a.test.evidence()
		_ = a.widen(found.window()) // networks that would be too large with it go on without
		if found.noisy() && a.config.Repeat == 0 && m.repeat > noisyRepeat && m.decisions < 2*testAfter {
			_ = a.restart(noisyRepeat) // likewise
		}
		a.test, a.tested = nil, a.memory == m
	}
	return true
}

// Update implements learn.Agent.
func (a *Agent) Update() bool {
	if a.findHistory() {
		return true
	}
	if a.due < 1 || a.memory.Len() == 0 {
		return false
	}
	a.due--
	a.updates++
	a.memory.refresh()
	a.memory.key = rng.Seed(a.config.Seed).For("batch").At(a.updates)
	if a.memory.Offline() {
		a.memory.support.trainer.Step(supportRate)
	}
	a.method.Update(a.updates)
	return true
}

// store adds a decision to the replay and makes its updates due. previous is the
// number of the decision that it follows, from 1, or 0 at an episode's start.
func (a *Agent) store(decision []float64, previous int) {
	a.memory.add(decision, previous)
	if observer, ok := a.method.(Observer); ok {
		observer.Observe()
	}
	if a.memory.Len() >= min(a.config.UpdateAfter, a.config.Replay) {
		a.due += a.config.Updates
	}
}

// Replay implements learn.Replayer. A row holds a decision's state, the change
// of the state, the reward, the action, the next action, how it ended, and
// whether it was shorter than the repeat.
func (a *Agent) Replay() *learn.Replay { return a.memory.replay }

// Measures implements learn.Measurer.
func (a *Agent) Measures() []learn.Measure {
	return append(a.method.Measures(),
		learn.Measure{Name: "hold", Value: float64(a.memory.repeat)},
		learn.Measure{Name: "updates", Value: float64(a.updates)},
		learn.Measure{Name: "history", Value: float64(1 + a.memory.changes)},
		learn.Measure{Name: "past_actions", Value: float64(a.memory.actions)},
		learn.Measure{Name: "outliers", Value: float64(a.memory.Outliers())},
	)
}
