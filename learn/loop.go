package learn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/rng"
)

// For a task that does not state the length of its episodes, these are the
// steps over which a single-shot return is summed, and after which an episode
// is truncated.
const (
	usualWindow    = 1000
	longestEpisode = 10_000
)

// Settings choose how a Loop runs. The zero value trains in episodes.
type Settings struct {
	Seed uint64
	// SingleShot never resets the task after the start, and hides its endings
	// from the agent. A task that cannot be reset always runs so.
	SingleShot bool
	// Evaluate has the agent do its best and learn nothing, on episodes that
	// training with the same seed never sees.
	Evaluate bool
	// Spec, if not nil, stands for the task's own, as when a user narrows the
	// bounds of the actions.
	Spec *env.Spec
	// Copies are further copies of the task, to train in at the same time. Each
	// round steps them all at once, on goroutines of their own, while the agent
	// learns from the round before. Step then returns their steps one by one.
	Copies []env.Env
}

// An Episode is a finished episode or, in a single-shot run, as many steps as
// the task's episodes have.
type Episode struct {
	Step   int // steps of the whole run at its end
	Number int // from 1
	Return float64
	Length int
}

// A TaskError is a failure of the task. The agent is unharmed by it.
type TaskError struct {
	Step int // the step of the run that failed, from 1
	Err  error
}

func (e *TaskError) Error() string { return fmt.Sprintf("step %d: %v", e.Step, e.Err) }

func (e *TaskError) Unwrap() error { return e.Err }

// A Record is a step as it happened. Its action is the one that was applied.
type Record struct {
	Copy int // 0 for the task itself, and from 1 for Settings.Copies
	Transition
	Outcome env.Outcome
}

// A Loop runs an agent in a task, one step at a time. The caller decides when
// to stop, and nothing that the loop does depends on when that is.
type Loop struct {
	agent    Agent
	workers  []*worker // one for each copy of the task
	spec     env.Spec
	settings Settings
	key      rng.Key
	limit    int    // most steps in an Episode
	clock    *clock // nil if the task waits for the agent

	steps, episodes, misses int
	unreported              int // the last workers, whose step of this round is still to be returned
	last                    Record
}

// NewLoop returns a loop that has not yet touched the task.
func NewLoop(task env.Env, agent Agent, s Settings) (*Loop, error) {
	spec := task.Spec()
	if s.Spec != nil {
		spec = *s.Spec
	}
	if err := cmp.Or(spec.Validate(), s.checkCopies(task.Spec())); err != nil {
		return nil, err
	}
	s.SingleShot = s.SingleShot || spec.NoReset
	l := &Loop{agent: agent, spec: spec, settings: s, key: rng.Seed(s.Seed).For("train"), limit: cmp.Or(spec.EpisodeSteps, longestEpisode)}
	if s.Evaluate {
		l.key = rng.Seed(s.Seed).For("evaluate")
	}
	if s.SingleShot {
		l.limit = cmp.Or(spec.EpisodeSteps, usualWindow)
	}
	if spec.Period > 0 {
		l.clock = newClock(spec.Period, l.update)
	}
	for _, task := range append([]env.Env{task}, s.Copies...) {
		l.workers = append(l.workers, l.newWorker(task))
	}
	return l, nil
}

func (s Settings) checkCopies(spec env.Spec) error {
	for i, task := range s.Copies {
		switch other := task.Spec(); {
		case s.Evaluate:
			return errors.New("an evaluation runs in one copy of its task")
		case spec.Period > 0:
			return errors.New("a task with a period is a real machine, of which there is one copy")
		case other.Observations != spec.Observations || !slices.Equal(other.Low, spec.Low) || !slices.Equal(other.High, spec.High):
			return fmt.Errorf("copy %d of the task has other observations or actions than the first", i+1)
		}
	}
	return nil
}

// Steps is the number of steps taken.
func (l *Loop) Steps() int { return l.steps }

// Misses counts the actions that were sent more than half a period late.
func (l *Loop) Misses() int { return l.misses }

// Crowded reports whether a machine's period has left no room for an update
// for some time.
func (l *Loop) Crowded() bool { return l.clock != nil && l.clock.crowded > crowdedAfter }

// Step takes one step, and returns the episode that it finished, if any. After
// an error the next step begins a new episode.
func (l *Loop) Step() (*Episode, error) { return l.StepContext(context.Background()) }

// StepContext is Step with a context for the actor. If that is cancelled, the
// step is not taken or its updates are put off, and the episode can go on.
// A task with a period adds the
// deadline at which its action is due.
func (l *Loop) StepContext(ctx context.Context) (*Episode, error) {
	if len(l.workers) == 1 && l.clock == nil {
		l.catchUp(ctx) // with logged steps, or with what a cancelled step left
	}
	if cancelled(ctx) {
		return nil, ctx.Err()
	}
	episode, err := l.step(ctx)
	if err != nil {
		l.abandon()
	}
	return episode, err
}

// Last returns the latest step, which is valid until the next.
func (l *Loop) Last() Record { return l.last }

// Episode steps until an episode is finished.
func (l *Loop) Episode() (*Episode, error) {
	for {
		if episode, err := l.Step(); episode != nil || err != nil {
			return episode, err
		}
	}
}

func (l *Loop) step(ctx context.Context) (*Episode, error) {
	if l.unreported == 0 {
		if err := l.round(ctx); err != nil {
			return nil, err
		}
		l.unreported = len(l.workers)
	}
	index := len(l.workers) - l.unreported
	w := l.workers[index]
	l.unreported--

	outcome := w.outcome
	if l.settings.SingleShot {
		outcome.Terminated, outcome.Truncated, outcome.Forfeit = false, false, 0
	}
	resting := outcome.Terminated || outcome.Truncated // a machine that ends an episode can wait
	outcome.Truncated = outcome.Truncated || !l.settings.SingleShot && w.length+1 >= l.limit
	l.last = Record{index, Transition{w.observation, w.action, w.next, outcome.Reward, outcome.Terminated, outcome.Truncated, outcome.Filtered}, outcome}
	if err := l.observe(w); err != nil {
		return nil, err
	}
	w.observation, w.next = w.next, w.observation
	l.steps++
	w.length++
	w.total += outcome.Reward
	w.underway = !outcome.Terminated && !outcome.Truncated
	if len(l.workers) == 1 && (l.clock == nil || resting) {
		l.catchUp(ctx)
	}
	if w.underway && w.length < l.limit {
		return nil, nil
	}
	l.episodes++
	episode := &Episode{Step: l.steps, Number: l.episodes, Return: w.total + outcome.Forfeit, Length: w.length}
	w.length, w.total = 0, 0
	return episode, nil
}

// observe tells a worker's actor of the last step.
func (l *Loop) observe(w *worker) error {
	if l.settings.Evaluate {
		if actor, ok := w.actor.(Overridable); ok {
			actor.Override(w.action)
		}
		return nil
	}
	if err := w.actor.Observe(l.last.Transition); err != nil {
		return fmt.Errorf("step %d: %w", l.steps+1, err)
	}
	if w.hindsight == nil {
		return nil
	}
	return w.hindsight.add(l.last, l.key.For("hindsight").At(l.steps), l.steps+1)
}

func (l *Loop) update() bool { return !l.settings.Evaluate && l.agent.Update() }

// catchUp does the updates that are due.
func (l *Loop) catchUp(ctx context.Context) {
	for !cancelled(ctx) && l.update() {
		continue
	}
}

func cancelled(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// abandon gives up every episode under way.
func (l *Loop) abandon() {
	l.unreported = 0
	for _, w := range l.workers {
		w.underway, w.length, w.total = false, 0, 0
		if w.hindsight != nil {
			w.hindsight.length = 0
		}
	}
}

// Act asks an actor for an action that is safe to apply: it refuses an
// observation that a network cannot take and an action that is not finite, and
// moves the action within the bounds.
func Act(ctx context.Context, actor Actor, spec env.Spec, action, observation []float64) error {
	if len(observation) != spec.Observations {
		return fmt.Errorf("the observation has %d numbers; the agent needs %d", len(observation), spec.Observations)
	}
	if err := env.Finite(observation, env.Outcome{}); err != nil {
		return err
	}
	if err := actor.Act(ctx, action, observation); err != nil {
		return err
	}
	if err := spec.Confine(action, action); err != nil {
		return fmt.Errorf("the agent has diverged: %w", err)
	}
	return nil
}
