package run

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/caliber/caliber/internal/settings"
)

// Config is every setting of a run, as its config.yaml has them.
type Config struct {
	Format   int    `yaml:"format"    help:"layout of the run folder"`
	Version  string `yaml:"version"   help:"the Caliber that wrote it"`
	TaskName string `yaml:"task_name" help:"the task, as named on the command line"`

	Agent    string `yaml:"agent"  help:"learning method; custom is a Go program's own" oneof:"maxdiff mppi sac custom"`
	Preset   string `yaml:"preset" help:"where the agent's settings start from" oneof:"default thesis"`
	Settings `yaml:",inline"`

	// AgentSettings is a *maxdiff.Settings or a *sac.Settings, unless the agent is custom.
	AgentSettings any `yaml:",inline"`
	Task          `yaml:",inline"`
	Spec          Spec `yaml:"spec" help:"what the agent is told of the task"`

	supplied   supplied
	unfiltered bool
}

// Settings are those of a run that depend on neither its task nor its agent.
type Settings struct {
	Seed              uint64   `yaml:"seed"               help:"seed of all randomness"`
	Steps             int      `yaml:"steps"              help:"steps of the task to train for, in all" min:"0" max:"1e12"`
	SingleShot        bool     `yaml:"single_shot"        help:"never reset the task"`
	Seconds           float64  `yaml:"seconds" help:"stop after this wall time, counted anew on resuming; 0 for no limit" min:"0" max:"1e9"`
	Until             *float64 `yaml:"until" help:"stop at this return: an evaluation's mean or, with no evaluations, the mean of the last five episodes"`
	EvalEvery         int      `yaml:"eval_every" help:"steps between evaluations; 0 for none" min:"0"`
	EvalEpisodes      int      `yaml:"eval_episodes" help:"episodes in each evaluation" min:"1" max:"1e6"`
	Envs              int      `yaml:"envs" help:"copies of the task to step at once" min:"1" max:"256"`
	Data              []string `yaml:"data" help:"files of logged steps to learn from first"`
	From              string   `yaml:"from" help:"the run whose agent this one starts from, without its replay"`
	Cost              string   `yaml:"cost" help:"in eval, act and export: a formula of the observation's names, observation[i] and action[i] for the agent to minimise, in place of the task's reward"`
	Record            bool     `yaml:"record" help:"write every step to steps.csv, in the form that data reads"`
	CheckpointSeconds float64  `yaml:"checkpoint_seconds" help:"wall time between checkpoints; longer if writing them would take over 2 % of it" min:"0" max:"1e7"`
}

// MaxSteps are the steps of a run that only its seconds limit.
const MaxSteps = 1_000_000_000_000

func defaultSettings() Settings {
	return Settings{Steps: 50_000, EvalEpisodes: 10, Envs: 1, CheckpointSeconds: 30}
}

// Changes are changes to settings, of which a later one wins.
type Changes = settings.Layers

// Set returns the changes that assignments such as "alpha=50" or
// "task.beta=0.01" make.
func Set(assignments ...string) (Changes, error) { return settings.Parse(assignments...) }

func sets(changes Changes, key string) bool { return len(changes.Without(key)) < len(changes) }

// A RequestError is a mistake in what was asked for: a name or a setting.
type RequestError struct{ error }

func (e RequestError) Unwrap() error { return e.error }

func request(err error) error {
	if err == nil {
		return nil
	}
	return RequestError{err}
}

func requestf(format string, args ...any) error { return request(fmt.Errorf(format, args...)) }

// generalConfig returns the settings that depend on neither task nor agent.
func generalConfig(changes Changes) (Config, error) {
	c := Config{Agent: "maxdiff", Preset: "default", Settings: defaultSettings()}
	err := changes.Without("task", "spec").Peek(&c)
	return c, err
}

// ReadConfig returns the settings of a run. It starts nothing that they name.
func ReadConfig(dir string) (Config, error) {
	path := filepath.Join(dir, configFile)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Config{}, requestf("%s is not a folder; name one that caliber train made", dir)
	}
	stored, err := settings.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Config{}, requestf("%s is not a run folder: it has no %s", dir, configFile)
	} else if err != nil {
		return Config{}, err
	}
	var head struct {
		Format   int    `yaml:"format"`
		TaskName string `yaml:"task_name"`
	}
	if err := stored.Peek(&head); err != nil {
		return Config{}, err
	}
	if err := checkFormat(path, head.Format); err != nil {
		return Config{}, err
	}
	if head.TaskName == "" {
		return Config{}, requestf("%s is not the folder of a training run", dir)
	}
	if head.Format == 1 {
		stored = upgradeSettings(stored)
	}
	c, err := decodeConfig(dir, stored)
	if err != nil {
		return c, fmt.Errorf("the settings of %s: %w", dir, err)
	}
	return c, nil
}

func decodeConfig(dir string, stored Changes) (Config, error) {
	c, err := generalConfig(stored)
	if err != nil {
		return c, err
	}
	source := c.TaskName
	if isModel(source) {
		source = filepath.Join(dir, modelFile)
	}
	if c.Task, err = defaultTask(source); err != nil {
		return c, err
	}
	if err := stored.Peek(&c); err != nil {
		return c, err
	}
	if err := c.Spec.validate(); err != nil {
		return c, err
	}
	c.AgentSettings = c.presetSettings()
	err = stored.Apply(&c)
	return c, err
}

// amend returns a run's stored settings for use with a task, which "" leaves as
// it was, and with the changes. It also reports whether the task is the same.
func amend(dir, task string, changes Changes) (c Config, sameTask bool, err error) {
	stored, err := ReadConfig(dir)
	if err != nil {
		return c, false, err
	}
	c, sameTask = stored, true
	if task != "" {
		named, err := defaultTask(task)
		if err != nil {
			return c, false, request(err)
		}
		// A model is known by its text, wherever the file is now.
		sameTask = bytes.Equal(named.model, stored.model) && (named.model != nil || task == stored.TaskName)
		if !sameTask {
			c.TaskName, c.Task, c.Spec.EpisodeSteps = task, named, 0
		}
	}
	if sameTask {
		if err := stored.checkRepeated(task != "", changes); err != nil {
			return c, false, err
		}
	}
	c, err = c.changed(changes)
	return c, sameTask, err
}

// A view is the settings that give an agent's replay and networks their meaning.
type view struct {
	Hold          int
	Normalise     bool
	MeanReversion bool `yaml:"mean_reversion"`
	Hidden        []int
	Critic        string
	CriticHidden  []int `yaml:"critic_hidden"`
}

func (c Config) view() (v view) {
	_ = settings.Of("agent", c.AgentSettings).Under("agent").Peek(&v) // they have been checked
	return v
}

// changed applies changes to the settings of a trained agent, and refuses those
// that would make nonsense of what it has learned.
func (c Config) changed(changes Changes) (Config, error) {
	stored, trained := c, c.view()
	if err := changes.Without("format", "version", "task_name").Apply(&c); err != nil {
		return c, request(err)
	}
	asked := c.view()
	for _, fixed := range []struct {
		key      string
		was, now any
	}{
		{"agent", stored.Agent, c.Agent},
		{"preset", stored.Preset, c.Preset},
		{"hold", trained.Hold, asked.Hold},
		{"normalise", trained.Normalise, asked.Normalise},
		{"mean_reversion", trained.MeanReversion, asked.MeanReversion},
		{"hidden", trained.Hidden, asked.Hidden},
		{"critic", trained.Critic, asked.Critic},
		{"critic_hidden", trained.CriticHidden, asked.CriticHidden},
		{"spec.observations", stored.Spec.Observations, c.Spec.Observations},
		{"spec.discrete", stored.Spec.Discrete, c.Spec.Discrete},
		{"spec.angles", stored.Spec.Angles, c.Spec.Angles},
		{"spec.ignore", stored.Spec.Ignore, c.Spec.Ignore},
	} {
		if fmt.Sprint(fixed.was) != fmt.Sprint(fixed.now) {
			return c, requestf("the run was trained with %s %v, which cannot be changed now", fixed.key, fixed.was)
		}
	}
	return c, request(c.Spec.narrow(stored.Spec.Trained()))
}

// sameReturns reports whether two sets of settings for one task give returns that
// can be compared.
func (c Config) sameReturns(other Config) bool {
	describe := func(c Config) string {
		return fmt.Sprint(string(settings.Format(Task{Parameters: c.Parameters})), c.Spec.Low, c.Spec.High, c.Spec.EpisodeSteps, c.SingleShot)
	}
	return describe(c) == describe(other)
}
