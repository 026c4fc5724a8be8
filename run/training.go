package run

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/env/process"
	"github.com/caliber/caliber/internal/atomicfile"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/internal/version"
	"github.com/caliber/caliber/learn"
)

// A Training is a run in progress. Close it when done.
type Training struct {
	Config      Config
	Episodes    []Episode
	Evaluations []EvaluationPoint
	// Cut is set by Resume if the episode that was under way cannot go on, so
	// that a new one starts.
	Cut bool
	// Logged counts the steps of Config.Data that have just been given to the agent.
	// Clipped and Lost are as in [Data].
	Logged, Clipped, Lost int
	// AfterCheckpoint, if set, is called on another goroutine after each checkpoint but
	// the last. Its time counts toward theirs.
	AfterCheckpoint func()

	session
	evaluator *Evaluation // nil without Config.EvalEvery
	best      champion
	trace     trace
	stop      Stop

	dir    string
	folder *folder
	format int // of the folder's checkpoint
	log    *log
	output taskOutput

	seconds    float64 // spent training
	eventsSize int
	stepsSize  int
	offline    bool // while the updates that logged steps have made due are being done
	taskSince  int  // the step at which the task last changed
	endedEarly bool // by the settings until or seconds
}

// New opens a task and settles the settings of a new run. It writes nothing
// until Create.
func New(task string, changes Changes) (*Training, error) { return plan(task, changes, supplied{}) }

func plan(task string, changes Changes, supplied supplied) (_ *Training, err error) {
	t := &Training{best: newChampion(0), format: Format}
	defer closeOnError(t, &err)
	c := &t.Config
	changes = changes.Without("format", "version", "task_name")
	if *c, err = generalConfig(changes); err != nil {
		return nil, request(err)
	}
	if c.From != "" {
		err = t.planFrom(task, changes, supplied)
	} else {
		err = t.planAfresh(task, changes, supplied)
	}
	if err != nil {
		return nil, err
	}
	if c.Seconds > 0 && !sets(changes, "steps") {
		c.Steps = MaxSteps
	}
	if c.Steps == 0 && len(c.Data) == 0 && c.From == "" {
		return nil, requestf("steps is 0 and there is no data, so there is nothing to learn from")
	}
	if err := t.begin(changes); err != nil {
		return nil, err
	}
	if c.From != "" {
		if _, err := (Saved{Dir: c.From}).restore(*c, t.agent); err != nil {
			return nil, err
		}
	}
	if err := t.feed(c.Data); err != nil {
		return nil, err
	}
	return t, nil
}

// planAfresh opens the task, and takes the agent's settings from its preset.
func (t *Training) planAfresh(task string, changes Changes, supplied supplied) (err error) {
	c := &t.Config
	c.TaskName, c.supplied = task, supplied
	if c.Task, err = chooseTask(task, changes); err != nil {
		return err
	}
	if t.task, err = c.openTask(0, false, &t.output); err != nil {
		return err
	}
	spec, err := chooseSpec(t.task.Spec(), changes)
	if err != nil {
		return request(err)
	}
	c.Spec, c.SingleShot = spec, c.SingleShot || t.task.Spec().NoReset
	c.AgentSettings = c.presetSettings()
	err = changes.Apply(c)
	c.Spec = spec
	return request(err)
}

// planFrom opens the task, and takes all but the run's own Settings from another run.
func (t *Training) planFrom(task string, changes Changes, supplied supplied) (err error) {
	c, own := &t.Config, t.Config.Settings
	if *c, _, err = amend(own.From, task, changes); err != nil {
		return err
	}
	c.Settings, c.supplied = own, supplied
	t.task, err = c.openTask(0, false, &t.output)
	return err
}

// feed gives the agent the logged steps in some files.
func (t *Training) feed(paths []string) error {
	var actions []string
	if defined, ok := t.Config.Parameters.(*env.Defined); ok && len(paths) > 0 {
		described, err := defined.Task()
		if err != nil {
			return err
		}
		actions = described.System.Spec().Actions
	}
	spec := t.Config.Spec.Trained() // a log may be from before the bounds were narrowed
	for _, path := range paths {
		data, err := ReadData(path, spec, actions...)
		if err != nil {
			return err
		}
		if err := learn.Feed(t.agent, spec, slices.Values(data.Steps)); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		t.Logged, t.Clipped, t.Lost, t.offline = t.Logged+len(data.Steps), t.Clipped+data.Clipped, t.Lost+data.Lost, true
	}
	return nil
}

// begin makes the agent, the loop and the evaluator, once the task is open.
func (t *Training) begin(changes Changes) (err error) {
	if t.Config.Cost != "" {
		return requestf("cost is for eval, act and export; to train for it, make it the task's own reward")
	}
	c, own := &t.Config, t.task.Spec()
	c.Format, c.Version, c.SingleShot = Format, version.String(), c.SingleShot || own.NoReset
	if (c.EvalEvery > 0 || c.Envs > 1) && (own.NoReset || own.Period > 0) {
		return requestf("eval_every and envs need further copies of the task, but a task with a period or no reset is taken for one real machine")
	}
	if err := t.openCopies(); err != nil {
		return err
	}
	t.trace = newTrace(c.Spec)
	if err := t.start(*c, changes, learn.Settings{Seed: c.Seed, SingleShot: c.SingleShot}); err != nil {
		return err
	}
	if c.EvalEvery == 0 {
		return nil
	}
	t.evaluator = &Evaluation{Config: *c, session: session{agent: t.agent}}
	if t.evaluator.task, err = c.openTask(process.Evaluation, false, &t.output); err != nil {
		return err
	}
	return t.evaluator.start(*c, nil, learn.Settings{Evaluate: true})
}

// openCopies opens the further copies of the task that train. Other programs start
// side by side.
func (t *Training) openCopies() error {
	copies := make([]env.Env, t.Config.Envs-1)
	t.how.Copies = copies
	open := func(i int) (err error) {
		copies[i], err = t.Config.openTask(1+i, false, &t.output)
		return err
	}
	if t.Config.outside() {
		return together(len(copies), open)
	}
	for i := range copies {
		if err := open(i); err != nil {
			return err
		}
	}
	return nil
}

// closeOnError is deferred by a constructor, to free what it has opened if it fails.
func closeOnError(c io.Closer, err *error) {
	if *err != nil {
		c.Close()
	}
}

// Create gives a new run its folder, which must not hold another. If that fails,
// the folder is left as it was.
func (t *Training) Create(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	folder, err := lockFolder(dir)
	if err != nil {
		return err
	}
	ours := []string{configFile, episodesFile, evaluationsFile, checkpointFile, bestFile, modelFile, stepsFile}
	for _, name := range ours {
		if _, err := folder.Lstat(name); err == nil {
			folder.Close()
			return requestf("%s already holds results", dir)
		}
	}
	t.dir, t.folder = dir, folder
	if err = atomicfile.Stream(folder.Root, checkpointFile, t.checkpoint().write); err == nil {
		err = t.writeConfig()
	}
	if err != nil {
		folder.Close()
		for _, name := range append(ours, lockFile) {
			_ = os.Remove(filepath.Join(dir, name)) // most do not exist
		}
		t.folder = nil
	}
	return err
}

func (t *Training) writeConfig() error {
	if t.Config.model != nil {
		if err := atomicfile.WriteIn(t.folder.Root, modelFile, t.Config.model); err != nil {
			return err
		}
	}
	return atomicfile.WriteIn(t.folder.Root, configFile, settings.Format(t.Config))
}

// Seconds is the wall time spent training, over all resumptions and without
// evaluations.
func (t *Training) Seconds() float64 { return t.seconds }

// Release ends the task early, and keeps the folder locked until Close.
func (t *Training) Release() error {
	err := t.session.Close()
	if t.evaluator != nil {
		err = cmp.Or(err, t.evaluator.Close())
	}
	return err
}

// Close ends the task and frees the folder.
func (t *Training) Close() error {
	err := t.Release()
	t.output.Close()
	if t.folder != nil {
		err = cmp.Or(err, t.folder.Close())
	}
	t.folder = nil
	return err
}
