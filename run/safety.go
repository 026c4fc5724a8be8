package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/task/model"
)

// guardedTask returns the description of the run's task if that has a safe set,
// or else nil. Its system has the run's bounds, so that its filter keeps to them.
func (c Config) guardedTask() (*task.Task, error) {
	defined, ok := c.Parameters.(*env.Defined)
	if !ok {
		return nil, nil
	}
	t, err := defined.Task()
	if err != nil || t.Safe == nil {
		return nil, request(err)
	}
	if c.unfiltered {
		t.Safe = nil
	}
	return c.narrowTask(t, c.TaskName)
}

// narrowTask gives a task's system the run's bounds, where those are narrower.
func (c Config) narrowTask(t task.Task, name string) (*task.Task, error) {
	spec := t.System.Spec()
	if len(spec.Low) != len(c.Spec.Low) {
		return nil, requestf("the agent has %d actions, but %s has %d", len(c.Spec.Low), name, len(spec.Low))
	}
	if slices.Equal(spec.Low, c.Spec.Low) && slices.Equal(spec.High, c.Spec.High) {
		return &t, nil
	}
	spec.Low, spec.High = slices.Clone(spec.Low), slices.Clone(spec.High)
	for i := range spec.Low {
		spec.Low[i], spec.High[i] = max(spec.Low[i], c.Spec.Low[i]), min(spec.High[i], c.Spec.High[i])
	}
	drawer, draws := t.System.(sim.Drawer)
	t.System = narrowed{t.System, spec}
	if draws {
		t.System = struct {
			sim.System
			sim.Drawer
		}{t.System, drawer}
	}
	return &t, nil
}

type narrowed struct {
	sim.System
	spec sim.Spec
}

func (n narrowed) Spec() sim.Spec { return n.spec }

// formulasOf returns the model's file behind a system, or nil.
func formulasOf(system sim.System) *formula.Model {
	if n, ok := system.(narrowed); ok {
		system = n.System
	}
	m, _ := system.(*formula.Model)
	return m
}

// readSafety replaces the path of a nominal model by its text, so that the run's folder is whole.
func (s *Spec) readSafety() error {
	if s.Safety == "" || strings.Contains(s.Safety, "\n") {
		return nil
	}
	file, err := formula.Read(s.Safety)
	if err != nil {
		return fmt.Errorf("spec.safety: %w", err)
	}
	text, err := file.Source()
	s.Safety = strings.TrimPrefix(string(text), "\ufeff") + "\n"
	return err
}

func (s Spec) shielded() bool {
	return len(s.Rate) > 0 || s.Safety != "" || s.Safe != "" || len(s.Backup) > 0
}

// backup returns the formulas of Backup, which settings split at every comma, even
// within brackets.
func (s Spec) backup() (formulas []string) {
	open := 0
	for _, part := range s.Backup {
		if open > 0 {
			formulas[len(formulas)-1] += "," + part
		} else {
			formulas = append(formulas, part)
		}
		open += strings.Count(part, "(") - strings.Count(part, ")")
	}
	return formulas
}

// limitedSpec returns the spec for an agent, with the safe set that it should plan within.
func (c Config) limitedSpec() (env.Spec, error) {
	spec := c.Spec.Trained()
	spec.Limits.Slewed = len(c.Spec.Rate) > 0
	shield, err := c.shield()
	if shield != nil {
		spec.Limits.Safe = shield.Safe()
	}
	if err != nil || spec.Limits.Safe != nil {
		return spec, err
	}
	t, err := c.guardedTask()
	if t != nil && t.Episode.Observe == nil {
		spec.Limits.Safe = t.Safe
	}
	return spec, err
}

// shield returns a new one for the run's rate limits and safe set, or nil if it has neither.
func (c Config) shield() (*env.Shield, error) {
	s := c.Spec
	if c.unfiltered || !s.shielded() {
		return nil, nil
	}
	var nominal *task.Task
	if s.Safety != "" {
		file, err := formula.Parse("spec.safety", s.Safety)
		if err != nil {
			return nil, request(err)
		}
		if s.Dt > 0 {
			file.SetDt(s.Dt)
		}
		m, err := file.Model()
		if err != nil {
			return nil, request(err)
		}
		if nominal, err = c.narrowTask(model.Task(m), "spec.safety"); err != nil {
			return nil, err
		}
	}
	shield, err := env.NewShield(s.Env(), env.Guard{Rate: s.Rate, Nominal: nominal, Observe: s.Observe, Safe: s.Safe, Backup: s.backup()})
	if err != nil {
		return nil, requestf("spec: %w", err)
	}
	return shield, nil
}

// guarded reports whether the run has a safe set or a rate limit.
func (c Config) guarded() bool {
	t, _ := c.guardedTask()
	return t != nil || c.Spec.shielded()
}

// guard returns an open task behind the run's shield, if it has one. A task with a safe set
// of its own is made anew from guardedTask. With an error, the result still needs closing.
func (c Config) guard(open env.Env) (env.Env, error) {
	t, err := c.guardedTask()
	if t != nil {
		open, err = env.FromTask(*t)
	}
	if err != nil {
		return open, err
	}
	shield, err := c.shield()
	if shield == nil {
		return open, err
	}
	return shield.Around(open), nil
}

// unshielded returns the task behind any shield.
func unshielded(task env.Env) env.Env {
	if shielded, ok := task.(*env.Shielded); ok {
		return shielded.Env
	}
	return task
}

// learnedFilters returns the filters of the session's tasks, if they learn their models.
func (s *session) learnedFilters() (filters []*barrier.Learned) {
	for _, task := range append([]env.Env{s.task}, s.how.Copies...) {
		if shielded, ok := task.(*env.Shielded); ok && shielded.Shield.Learned() != nil {
			filters = append(filters, shielded.Shield.Learned())
		}
	}
	return filters
}

func filterState(f *barrier.Learned) learn.State { return learn.State{"filter/steps": f.Memory()} }

// restoreFilters gives filters the steps that the run's own has learned from, if it had one.
func restoreFilters(a archive, filters ...*barrier.Learned) error {
	for _, f := range filters {
		if err := a.load(filterState(f)); errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err := cmp.Or(err, f.Refit()); err != nil {
			return err
		}
	}
	return nil
}

// restoreFilters reads the latest checkpoint, also for the best agent.
func (s Saved) restoreFilters(filters ...*barrier.Learned) error {
	if len(filters) == 0 {
		return nil
	}
	return readCheckpoint(filepath.Join(s.Dir, checkpointFile), func(a archive) error { return restoreFilters(a, filters...) })
}
