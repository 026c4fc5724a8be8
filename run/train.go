package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/learn"
)

// A Stop is why training ended.
type Stop string

// The first three are the settings that can end a run.
const (
	StopSteps       Stop = "steps"
	StopUntil       Stop = "until"
	StopSeconds     Stop = "seconds"
	StopInterrupted Stop = "interrupted"
	StopFailed      Stop = "failed"
)

var errTimeUp = errors.New("the time is up")

// Run trains until the settings end the run, ctx ends or something fails. It
// calls progress, unless that is nil, after each step, with the episode that
// the step finished, if any.
//
// It ends with a checkpoint, unless the agent or the disk failed: the last good
// one then stays.
func (t *Training) Run(ctx context.Context, progress func(*Episode)) (err error) {
	if t.folder == nil {
		return errors.New("the run has no folder; call Create first")
	}
	t.stop = StopFailed
	if err := t.takeOver(); err != nil {
		return err
	}
	t.output.attach(t.folder)
	if t.log, err = t.openLog(); err != nil {
		return err
	}
	defer t.log.Close()
	defer t.interruptOn(ctx)()

	saver := newSaver(t.folder, duration(t.Config.CheckpointSeconds), t.AfterCheckpoint)
	timed, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if t.Config.Seconds > 0 { // not a deadline, at which the planner would cut a plan short
		defer time.AfterFunc(duration(t.Config.Seconds), func() { cancel(errTimeUp) }).Stop()
	}
	switch err = t.train(timed, saver, progress); {
	case err == nil && t.Reached():
		t.stop = StopUntil
	case err == nil:
		t.stop = StopSteps
	case errors.Is(err, context.Canceled) && errors.Is(context.Cause(timed), errTimeUp):
		t.stop, err = StopSeconds, nil
	case errors.Is(err, ctx.Err()):
		t.stop = StopInterrupted
	}
	t.endedEarly = t.stop == StopUntil || t.stop == StopSeconds

	if failure := t.log.steps.flush(); failure != nil {
		t.stop, err = StopFailed, failure
	}
	var latest *checkpoint
	if t.stop != StopFailed || errors.As(err, new(*learn.TaskError)) {
		latest = t.checkpoint()
	}
	if failure := saver.saveNow(latest, t.best.agent); failure != nil {
		if t.stop != StopFailed {
			err = nil // an interruption must not pass for a saved one
		}
		t.stop = StopFailed
		return errors.Join(err, failure)
	}
	return err
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

func (t *Training) train(ctx context.Context, saver *saver, progress func(*Episode)) error {
	snapshot := func() *checkpoint {
		_ = t.log.steps.flush() // the next step reports a failure
		return t.checkpoint()
	}
	last := time.Now()
	tick := func() {
		now := time.Now()
		t.seconds, last = t.seconds+now.Sub(last).Seconds(), now
	}
	for t.offline {
		t.offline = t.agent.Update()
		tick()
		if err := cmp.Or(ctx.Err(), saver.saveIfDue(snapshot, t.best.agent)); err != nil {
			return err
		}
	}
	if t.evaluationDue() { // the last was interrupted, or the agent begins with some skill
		if err := t.evaluate(ctx); err != nil {
			return err
		}
	}
	last = time.Now()
	for t.Steps() < t.Config.Steps && !t.Reached() {
		finished, err := t.step(ctx)
		if err != nil {
			return err
		}
		tick()
		episode, err := t.record(finished)
		if err != nil {
			return err
		}
		if t.evaluationDue() {
			if err := t.evaluate(ctx); err != nil {
				return err
			}
			last = time.Now()
		}
		if err := saver.saveIfDue(snapshot, t.best.agent); err != nil {
			return err
		}
		if progress != nil {
			progress(episode)
		}
	}
	return nil
}

// record logs the last step, and the episode that it finished, if any.
func (t *Training) record(finished *learn.Episode) (*Episode, error) {
	step := t.loop.Last()
	if step.Copy == 0 {
		t.trace.record(step.Transition, finished != nil)
	}
	if err := t.log.steps.add(step); err != nil || finished == nil {
		return nil, err
	}
	episode := Episode{Episode: *finished, Seconds: t.seconds, Success: step.Outcome.Success, Counts: t.counts}
	t.Episodes, t.counts = append(t.Episodes, episode), Counts{}
	t.best.challenge(t.agent, t.Episodes)
	var measures []learn.Measure
	for _, m := range measuresOf(t.agent) {
		measures = append(measures, learn.Measure{Name: "agent/" + m.Name, Value: m.Value})
	}
	if misses := t.Misses(); misses != nil {
		measures = append(measures, learn.Measure{Name: "clock/misses", Value: float64(*misses)})
	}
	if err := t.logEpisode(episode, measures); err != nil {
		return nil, fmt.Errorf("logging episode %d: %w", episode.Number, err)
	}
	return &episode, nil
}

// logEpisode logs the last of t.Episodes, with new columns if it needs them.
func (t *Training) logEpisode(e Episode, measures []learn.Measure) (err error) {
	if t.log.episodes.shows(e.row()) {
		err = t.log.episodes.add(e.row())
	} else {
		err = t.log.rewriteEpisodes(t)
	}
	return cmp.Or(err, t.log.addEvent(t.log.episodeEvent(e, measures)))
}

// Reached reports whether the return has reached the setting until in the present
// task: that of the last evaluation, or without evaluations the mean of recent
// episodes.
func (t *Training) Reached() bool {
	if t.Config.Until == nil {
		return false
	}
	if t.Config.EvalEvery == 0 {
		recent := recentReturns(t.Episodes[t.best.first:])
		return recent != nil && stat.Mean(recent, nil) >= *t.Config.Until
	}
	last := t.lastEvaluation()
	return last.Step > t.taskSince && last.Mean >= *t.Config.Until
}

func (t *Training) lastEvaluation() EvaluationPoint {
	if len(t.Evaluations) == 0 {
		return EvaluationPoint{Step: -1}
	}
	return t.Evaluations[len(t.Evaluations)-1]
}

func (t *Training) evaluationDue() bool {
	c, steps := &t.Config, t.Steps()
	untrained := steps == 0 && len(c.Data) == 0 && c.From == ""
	return c.EvalEvery > 0 && steps%c.EvalEvery == 0 && steps > t.lastEvaluation().Step && !untrained
}

// evaluate plays, with another actor in another copy of the task, the
// episodes that an Evaluation with seed 0 would.
func (t *Training) evaluate(ctx context.Context) error {
	for _, f := range t.evaluator.learnedFilters() {
		copy(f.Memory(), t.learnedFilters()[0].Memory())
		if err := f.Refit(); err != nil {
			return err
		}
	}
	score, err := t.evaluator.Run(ctx, t.Config.EvalEpisodes, nil)
	if err := cmp.Or(err, t.evaluator.rewind()); err != nil {
		return fmt.Errorf("evaluating after %d steps: %w", t.Steps(), err)
	}
	point := EvaluationPoint{Step: t.Steps(), Mean: score.Mean, SD: score.SD, Seconds: t.seconds}
	if err := t.log.addEvaluation(point); err != nil {
		return fmt.Errorf("logging an evaluation: %w", err)
	}
	t.Evaluations = append(t.Evaluations, point)
	return nil
}
