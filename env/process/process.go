// Package process runs a task in another process: any program that speaks the
// line protocol of docs/protocol.md, or any Gymnasium environment.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/settings"
)

// Settings say how an outside task is started and how long it may take.
type Settings struct {
	Timeout      float64 `yaml:"timeout"       help:"seconds that an outside task may take over a step" min:"0.1" max:"1e7"`
	StartTimeout float64 `yaml:"start_timeout" help:"seconds that it may take to start or to reset" min:"0.1" max:"1e7"`
	StopTimeout  float64 `yaml:"stop_timeout"  help:"seconds that it may take to stop before it is terminated" min:"0" max:"3600"`
	// Arguments go to the task: for Gymnasium, they are keyword arguments of make.
	Arguments map[string]any `yaml:"-"`
	// Python is the interpreter for Gymnasium. If empty, it is the one that
	// CALIBER_PYTHON names, or python3.
	Python string `yaml:"-"`
	// Film asks the task to be ready for Env.Film.
	Film bool `yaml:"-"`
	// Log, if not nil, gets all that the task prints.
	Log io.Writer `yaml:"-"`
}

// Defaults returns the usual settings.
func Defaults() Settings { return Settings{Timeout: 30, StartTimeout: 60, StopTimeout: 2} }

// Variants returns the names of the thesis's MuJoCo tasks.
func Variants() []string { return []string{"ant", "cheetah"} }

// Names reports whether task is a name that Open takes.
func Names(task string) bool { return Foreign(task) || slices.Contains(Variants(), task) }

// Foreign reports whether opening the task runs code that the name chooses.
// Such a name must come from the user, never from a file of unknown origin.
func Foreign(task string) bool {
	return strings.HasPrefix(task, "exec:") || strings.HasPrefix(task, "gym:")
}

// Env is an env.Env in another process. After a fault the process is stopped,
// and every call returns that fault.
type Env struct {
	child    *child
	settings Settings
	spec     env.Spec
	canFilm  bool
	filmPath string
	fault    error

	action, applied []float64
	request         []byte
	answer          stepAnswer
}

// Open starts a task, which the caller must close. The name is one of
//
//	exec:COMMAND    a command for the system's shell
//	gym:ID          a Gymnasium environment
//	gym:MODULE:ID   one that importing MODULE registers
//	cheetah, ant    the thesis's variants of two MuJoCo environments
//
// The task's Spec is valid, except that its actions may lack bounds.
func Open(task string, s Settings) (*Env, error) {
	if err := settings.Check(s); err != nil {
		return nil, err
	}
	cmd, err := command(task, s.Python)
	if err != nil {
		return nil, err
	}
	child, err := start(cmd, seconds(s.StopTimeout), s.Log)
	if err != nil {
		return nil, err
	}
	e := &Env{child: child, settings: s}
	if err := e.greet(); err != nil {
		return nil, e.fail(err)
	}
	return e, nil
}

func (e *Env) greet() error {
	request := openRequest{Op: "open", Protocol: version, Arguments: map[string]any{}, Film: e.settings.Film}
	maps.Copy(request.Arguments, e.settings.Arguments)
	var answer openAnswer
	err := e.askSlowly(request, &answer)
	if err != nil {
		return err
	}
	if e.spec, err = answer.spec(); err != nil {
		return fmt.Errorf("the task describes itself wrongly: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(request.Arguments)) {
		if !slices.Contains(answer.Accepts, name) {
			return fmt.Errorf("the task has no setting %q; it accepts %s", name, cmp.Or(strings.Join(answer.Accepts, ", "), "none"))
		}
	}
	e.canFilm = answer.Film
	e.action, e.applied = make([]float64, len(e.spec.Low)), make([]float64, len(e.spec.Low))
	return nil
}

// Spec implements env.Env.
func (e *Env) Spec() env.Spec { return e.spec }

// Reset implements env.Env. The task gets the seed's low 31 bits, which every
// language and generator can take.
func (e *Env) Reset(observation []float64, seed uint64) error {
	if e.fault != nil {
		return e.fault
	}
	var answer resetAnswer
	if err := e.askSlowly(resetRequest{Op: "reset", Seed: seed % (1 << 31), Film: e.filmPath != "" && e.canFilm}, &answer); err != nil {
		return e.fail(err)
	}
	observation = observation[:e.spec.Observations]
	if err := cmp.Or(answer.Observation.copyTo(observation, "observation"), env.Finite(observation, env.Outcome{})); err != nil {
		return e.fail(err)
	}
	return nil
}

// Step implements env.Env. What it sends is always finite and within bounds.
func (e *Env) Step(observation, action []float64) (env.Outcome, error) {
	if e.fault != nil {
		return env.Outcome{}, e.fault
	}
	if err := e.spec.Confine(e.action, action); err != nil {
		return env.Outcome{}, err
	}
	e.request = appendStep(e.request[:0], e.action)
	e.answer = stepAnswer{Observation: e.answer.Observation[:0]}
	if err := e.ask(e.request, &e.answer, e.settings.Timeout, "timeout"); err != nil {
		return env.Outcome{}, e.fail(err)
	}
	outcome, err := e.answer.outcome(observation[:e.spec.Observations], e.applied)
	if err != nil {
		return env.Outcome{}, e.fail(err)
	}
	return outcome, nil
}

// Film has the task record itself from its next Reset, for Cut to write to a
// GIF file at path. It needs Settings.Film.
func (e *Env) Film(path string) { e.filmPath = path }

// Cut ends the recording and writes its file. If the task could not make one,
// the error says why, and the task can still be used.
func (e *Env) Cut() error {
	path := e.filmPath
	e.filmPath = ""
	switch {
	case e.fault != nil:
		return e.fault
	case path == "":
		return errors.New("the task is not being filmed")
	case !e.canFilm:
		return errors.New("the task cannot render itself")
	}
	var answer cutAnswer
	if err := e.askSlowly(bareRequest{Op: "cut"}, &answer); err != nil {
		return e.fail(err)
	}
	if len(answer.GIF) == 0 {
		return fmt.Errorf("the task could not render itself: %s", printable(answer.Reason))
	}
	return os.WriteFile(path, answer.GIF, 0o666)
}

// Close tells the task to stop, and returns when it and all that it started
// have ended. It may be called again, and from another goroutine to interrupt
// a call that is waiting. It fails if the task has left a surplus answer.
func (e *Env) Close() error { return e.child.finish() }

// fail stops the task for good and adds its last words to the error.
func (e *Env) fail(err error) error {
	e.child.stop()
	if words := e.child.output.last(); words != "" {
		err = fmt.Errorf("%w\nthe task's last output:\n%s", err, words)
	}
	e.fault = err
	return err
}
