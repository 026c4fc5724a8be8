package offpolicy

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/vec"
)

// An actor turns decisions into steps, and steps back into decisions.
type actor struct {
	agent    *Agent
	seed     uint64 // of the episode
	age      int    // steps acted in it; a logged episode has none
	decision Decision
	repeat   int // steps that the decision lasts; 0 for a step of the probe
	left     int // those still to act
	history  history
	applied  []float64 // scratch

	// What has been observed of the decision: its first observation, and sums over its steps.
	observed       int
	start, change  []float64
	action, moment []float64 // Σ u[i] and Σ i u[i]
	reward         float64
	filtered       bool // whether a safety filter changed any of its actions
	previous       int  // the number of the episode's last stored decision, from 1, or 0
}

// NewActor implements learn.Agent.
func (a *Agent) NewActor() learn.Actor {
	l := a.memory.layout
	observation, action := func() []float64 { return make([]float64, l.Observations) }, func() []float64 { return make([]float64, l.Actions) }
	return &actor{
		agent: a, decision: Decision{Action: action(), Plan: make([]float64, a.config.PlanSize)},
		history: newHistory(l, a.config.longestWindow()), applied: action(),
		start: observation(), change: observation(), action: action(), moment: action(),
	}
}

func (a *actor) State() learn.State {
	return learn.State{
		"seed": &a.seed, "age": &a.age, "repeat": &a.repeat, "left": &a.left,
		"training": &a.decision.Training, "action": a.decision.Action, "plan": a.decision.Plan,
		"history.observation": a.history.observation, "history.changes": a.history.changes, "history.actions": a.history.actions,
		"observed": &a.observed, "previous": &a.previous, "start": a.start,
		"sum.change": a.change, "sum.action": a.action, "sum.moment": a.moment, "sum.reward": &a.reward, "filtered": &a.filtered,
	}
}

func (a *actor) Begin(seed uint64, training bool) {
	a.seed, a.decision.Training = seed, training
	a.age, a.left, a.observed, a.previous = 0, 0, 0, 0
	clear(a.decision.Action)
	clear(a.decision.Plan)
	a.decision.Notes = a.decision.Notes[:0]
}

func (a *actor) Act(ctx context.Context, action, observation []float64) error {
	m := a.agent.memory
	a.history.see(m, observation, a.age == 0)
	if a.left <= 0 {
		if err := a.decide(ctx); err != nil {
			return err
		}
		a.repeat, a.left = m.repeat, max(m.repeat, 1)
	}
	a.left--
	a.age++
	m.toTask(action, a.decision.Action)
	return nil
}

// decide sets the decision's action: at random in the warm-up, then by the method.
func (a *actor) decide(ctx context.Context) error {
	m, c, d := a.agent.memory, &a.agent.config, &a.decision
	a.history.push(m.layout)
	d.State, d.Key = slices.Grow(d.State[:0], m.States)[:m.States], rng.Seed(a.seed).At(a.age)
	a.history.write(m.layout, d.State, a.history.observation)
	switch {
	case m.repeat == 0 || d.Training && m.decisions < c.Warmup:
		size, persistence := 1.0, 0.0
		if c.WarmupNoise != nil && m.repeat > 0 {
			size, persistence = c.WarmupNoise(m.repeat)
		}
		for i, u := range d.Action {
			d.Action[i] = persistence*u + size*(2*d.Key.At(i).Uniform()-1)
		}
	case d.Training && c.Search && m.distinct < enoughDistinct:
		a.search()
	default:
		m.refresh()
		if err := a.agent.method.Decide(ctx, d); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(d.Action, math.IsNaN) {
		return errors.New("the agent has diverged; lower rate or keep normalise on")
	}
	m.confine(d.Action)
	copy(a.history.actions, d.Action)
	return nil
}

// search acts by a random linear policy, which is drawn anew every 100 decisions. Independent
// actions cancel, but feedback often pumps energy into a machine (Rückstieß and others, 2008).
func (a *actor) search() {
	const span, gain, noise = 100, 2, 0.3
	m, d := a.agent.memory, &a.decision
	m.refresh()
	key, weights := rng.Seed(a.seed).For("search").At(a.age/m.repeat/span), make([]float64, m.Observations)
	for i := range d.Action {
		key.At(i).Normals(weights)
		d.Action[i] = noise * (2*d.Key.At(i).Uniform() - 1)
		for c, w := range weights {
			d.Action[i] += gain / math.Sqrt(float64(len(weights))) * w * m.StateUnits[c].Standardise(d.State[c])
		}
	}
}

// Override implements learn.Overridable.
func (a *actor) Override(applied []float64) {
	if a.agent.memory.spec.Limits.Slewed { // the history holds requests
		return
	}
	a.agent.memory.fromTask(a.applied, applied)
	for i, u := range a.applied {
		if change := u - a.decision.Action[i]; math.Abs(change) > 1e-9 { // more than the rounding of its units
			a.history.actions[i] += change / float64(max(a.repeat, 1))
		}
	}
}

func (a *actor) Observe(t learn.Transition) error {
	m := a.agent.memory
	if a.age == 0 {
		if err := a.observeLog(t); err != nil {
			return err
		}
	} else {
		a.agent.setOffline(false)
	}
	if a.repeat == 0 {
		if m.repeat > 0 {
			return nil
		}
		return a.agent.setRepeat(a.agent.probe.add(t.Observation, a.seed, a.age-1))
	}
	if a.repeat != m.repeat { // the agent has started again
		a.observed, a.previous = 0, 0
		return nil
	}
	a.accumulate(t)
	if a.observed < a.repeat && !t.Terminated && !t.Truncated {
		return nil
	}
	row, err := a.complete(t)
	if err != nil {
		return err
	}
	if a.filtered && a.age > 0 {
		a.agent.memory.addRefused(row, a.decision.Action)
	}
	a.agent.store(row, a.previous)
	a.observed, a.previous = 0, a.agent.memory.decisions
	if t.Terminated || t.Truncated {
		a.previous = 0
	}
	return nil
}

// observeLog does for a logged step what Act does for a live one. A log's actions
// need not be random or repeated, so the probe cannot use them.
func (a *actor) observeLog(t learn.Transition) error {
	// Relabelled steps also come here, but never before a live one.
	if m := a.agent.memory; m.Len() == 0 && !m.Offline() && (m.repeat > 0 || a.agent.probe.steps == 0) {
		a.agent.setOffline(true)
	}
	if err := a.agent.setRepeat(max(a.agent.memory.repeat, 1)); err != nil {
		return err
	}
	m := a.agent.memory
	a.repeat = m.repeat
	a.history.see(m, t.Observation, a.observed == 0 && a.previous == 0)
	if a.observed == 0 {
		a.history.push(m.layout)
	}
	return nil
}

// accumulate adds one step to the decision's sums.
func (a *actor) accumulate(t learn.Transition) {
	m := a.agent.memory
	if a.observed == 0 {
		copy(a.start, t.Observation)
		clear(a.change)
		clear(a.action)
		clear(a.moment)
		a.reward, a.filtered = 0, false
	}
	m.addChange(a.change, t.Observation, t.Next)
	m.fromTask(a.applied, t.Action)
	if m.spec.Limits.Slewed && a.age > 0 && !t.Filtered {
		copy(a.applied, a.decision.Action) // the rate limit is a part of the dynamics to learn
	}
	vec.Add(a.action, a.action, a.applied)
	vec.AddScaled(a.moment, a.moment, float64(a.observed), a.applied)
	a.reward += t.Reward
	a.filtered = a.filtered || t.Filtered
	a.observed++
}

// summarise writes the mean of the actions observed, and their ramp: for two
// steps, half their difference.
func (a *actor) summarise(mean, ramp []float64) {
	n := float64(a.observed)
	for i, sum := range a.action {
		mean[i], ramp[i] = sum/n, (4*a.moment[i]-2*(n-1)*sum)/(n*n)
	}
}

// complete returns the row of the decision whose last step was t.
func (a *actor) complete(t learn.Transition) ([]float64, error) {
	mean, ramp := a.history.actions[:len(a.applied)], a.applied
	a.summarise(mean, ramp)
	if err := a.agent.allowRamp(ramp); err != nil {
		return nil, err
	}
	m := a.agent.memory
	row := split(m.layout, m.pending)
	a.history.write(m.layout, row.state, a.start)
	copy(splitState(m.layout, row.state).ramp, ramp)
	copy(row.change, a.change)
	copy(row.action, mean)
	copy(row.nextAction, row.action) // until the next action is known
	*row.reward, *row.ending, *row.brief = a.reward, continued, 0
	if a.observed < a.repeat {
		*row.brief = 1
	}
	var err error
	switch {
	case t.Terminated:
		*row.ending = terminated
	case t.Truncated:
		*row.ending = truncated
		*row.reward *= float64(a.repeat) / float64(a.observed) // taken to go on as it ended
		if 0 < a.age && a.age < m.spec.EpisodeSteps {
			*row.ending = stopped
		}
		if a.agent.config.SARSA {
			a.history.see(m, t.Next, false)
			err = a.decide(context.Background())
			copy(row.nextAction, a.decision.Action)
		}
	}
	return m.pending, err
}
