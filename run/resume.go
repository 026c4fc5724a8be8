package run

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/caliber/caliber/internal/atomicfile"
	"github.com/caliber/caliber/learn"
)

// Resume continues a run from its checkpoint, in the task if one is named.
// A task that runs a program or imports a module must be named.
func Resume(dir, task string, changes Changes) (*Training, error) {
	return resume(dir, task, changes, supplied{})
}

func resume(dir, task string, changes Changes, supplied supplied) (_ *Training, err error) {
	t := &Training{dir: dir, best: newChampion(0)}
	defer closeOnError(t, &err)
	stored, err := ReadConfig(dir)
	if err != nil {
		return nil, err
	}
	c, sameTask := &t.Config, false
	if *c, sameTask, err = amend(dir, task, changes); err != nil {
		return nil, err
	}
	if c.From != stored.From {
		return nil, requestf("from starts a new run, and cannot be changed on resuming one")
	}
	c.supplied = supplied
	if t.folder, err = lockFolder(dir); err != nil {
		return nil, err
	}
	if t.task, err = c.openTask(0, false, &t.output); err != nil {
		return nil, err
	}
	if err := t.begin(changes); err != nil {
		return nil, err
	}
	// A single shot has run past the task's endings, so it cannot go on as an episode.
	sameTask = sameTask && c.Spec.shielded() == stored.Spec.shielded() // a shield hides the task's state
	goOn := sameTask && (c.SingleShot || !stored.SingleShot)
	if err := c.readAgent(filepath.Join(dir, checkpointFile), func(a archive) error { return t.restore(a, sameTask, goOn) }); err != nil {
		return nil, err
	}
	if !sameTask || !c.sameReturns(stored) {
		t.best, t.taskSince = newChampion(len(t.Episodes)), t.Steps()
	}
	t.extend(stored, changes)
	fresh := slices.DeleteFunc(slices.Clone(c.Data), func(path string) bool { return slices.Contains(stored.Data, path) })
	c.Data = slices.Concat(stored.Data, fresh)
	if err := t.feed(fresh); err != nil {
		return nil, err
	}
	return t, nil
}

// extend lets a request for more steps or more time override the limit at which
// the run has ended.
func (t *Training) extend(stored Config, changes Changes) {
	c := &t.Config
	moreTime := c.Seconds > 0 && sets(changes, "seconds")
	if t.Reached() && !sets(changes, "until") && (moreTime || sets(changes, "steps") && c.Steps != stored.Steps) {
		c.Until = nil
	}
	if t.Steps() >= c.Steps && moreTime && !sets(changes, "steps") {
		c.Steps = MaxSteps
	}
	c.Steps = max(c.Steps, t.Steps())
}

// takeOver makes the folder that of the run as it now is. The checkpoint is
// upgraded before the settings, from which alone an old one can be understood.
func (t *Training) takeOver() error {
	if t.format < Format {
		if err := t.folder.keepOriginals(t.format); err != nil {
			return err
		}
	}
	if t.format < Format || t.endedEarly || t.Logged > 0 {
		t.endedEarly = false
		if err := atomicfile.Stream(t.folder.Root, checkpointFile, t.checkpoint().write); err != nil {
			return err
		}
		t.format = Format
	}
	return t.writeConfig()
}

func (t *Training) state() learn.State {
	return learn.State{"seconds": &t.seconds, "events_size": &t.eventsSize}.Under("run")
}

// stateSince2 is the part of the run's state that format 1 lacks.
func (t *Training) stateSince2() learn.State {
	return learn.State{
		"best_first": &t.best.first, "best_median": &t.best.median, "task_since": &t.taskSince, "ended_early": &t.endedEarly,
		"steps_size": &t.stepsSize, "offline": &t.offline, "violations": &t.counts.Violations, "interventions": &t.counts.Interventions,
	}.Under("run")
}

func (t *Training) checkpoint() *checkpoint {
	state := t.loop.Snapshot()
	maps.Copy(state, t.state().Clone())
	maps.Copy(state, t.stateSince2().Clone())
	if filters := t.learnedFilters(); filters != nil {
		maps.Copy(state, filterState(filters[0]).Clone())
	}
	tables := map[string]matrix{
		"episodes":    {len(episodeColumns), convert(t.Episodes, Episode.row)},
		"evaluations": {len(evaluationColumns), convert(t.Evaluations, EvaluationPoint.row)},
	}
	t.film.save(tables)
	t.trace.save(tables)
	return &checkpoint{state, tables, replayOf(t.agent)}
}

func (t *Training) restore(a archive, sameTask, goOn bool) (err error) {
	t.format = a.format
	if t.Cut, err = t.loop.Resume(a.load, goOn); err != nil {
		return err
	}
	if sameTask {
		if err := t.film.read(a); err != nil {
			return err
		}
	}
	if err := a.since2(t.trace.read(a)); err != nil {
		return err
	}
	if t.Cut {
		t.film.unfinished, t.trace.unfinished = nil, nil
	}
	columns := len(episodeColumns)
	if a.format == 1 {
		columns = usualEpisodeColumns
	}
	episodes, noEpisodes := a.rows("episodes", columns)
	evaluations, noEvaluations := a.rows("evaluations", len(evaluationColumns))
	t.Episodes, t.Evaluations = convert(episodes, episodeOf), convert(evaluations, evaluationOf)
	if err := cmp.Or(noEpisodes, a.since2(noEvaluations), a.load(t.state()), a.since2(a.load(t.stateSince2()))); err != nil {
		return err
	}
	if t.Steps() < 0 || t.best.first < 0 || t.best.first > len(t.Episodes) {
		return errors.New("its counts of steps and episodes are impossible")
	}
	return cmp.Or(restoreFilters(a, t.learnedFilters()...), learn.LoadReplay(t.agent, a.loadReplay))
}
