package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/atomicfile"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
	"github.com/caliber/caliber/sweep/compare"
)

// A lab trains and evaluates agents. It keeps all that is done, so experiments
// share their runs and go on where they were interrupted.
type lab struct {
	size
	sweeps   string // folder of the sweep files
	runs     string // folder of their results
	episodes int    // per deployment
	progress io.Writer
}

// inLab gives an experiment its lab. Small runs are kept under a digest of this
// program, so any change in the code trains afresh. Full ones take hours, and go
// on whatever has changed in it.
func inLab(experiment func(context.Context, lab) (result, error)) func(context.Context, size) (result, error) {
	return func(ctx context.Context, s size) (result, error) {
		l := lab{size: s, sweeps: filepath.Join("experiments", "sweeps", pick(s, "small", "full")), episodes: pick(s, 2, 3), progress: os.Stderr}
		if _, err := os.Stat(l.sweeps); err != nil {
			return result{}, fmt.Errorf("run this from the repository's root: %w", err)
		}
		program, unknown := os.Executable()
		code, err := os.ReadFile(program)
		if err := cmp.Or(unknown, err); err != nil {
			return result{}, err
		}
		l.runs = filepath.Join("runs", "experiments", pick(s, fmt.Sprintf("small-%.4x", sha256.Sum256(code)), "full"))
		return experiment(ctx, l)
	}
}

// title names the agents' settings in a picture.
func (l lab) title() string { return "Caliber, " + pick(l.size, "default", "thesis") + " preset" }

// sweep trains what is missing of a sweep file, and compares its runs. Their
// folders are those that "caliber sweep" makes, so that command can go first.
func (l lab) sweep(ctx context.Context, name string) (contest, error) {
	plan, err := sweep.Load(filepath.Join(l.sweeps, name+".yaml"))
	if err != nil {
		return contest{}, err
	}
	var runs []compare.Run
	for i, r := range plan.Runs {
		dir := filepath.Join(l.runs, name, r.Name)
		fmt.Fprintf(l.progress, "%s (%d of %d)\n", dir, i+1, len(plan.Runs))
		episodes, err := train(ctx, dir, r)
		if err != nil {
			return contest{}, fmt.Errorf("%s: %w", dir, err)
		}
		runs = append(runs, compare.Run{Name: dir, Labels: r.Labels, Status: sweep.Done, Curve: episodes})
	}
	c, err := compare.New(runs, plan.Analysis)
	return contest{c}, err
}

// train starts or resumes a run, whose task is among its settings.
func train(ctx context.Context, dir string, r sweep.Run) ([]run.Episode, error) {
	task, assignments := "", []string{fmt.Sprint("seed=", r.Seed)}
	for _, assignment := range r.Settings() {
		if name, ok := strings.CutPrefix(assignment, "task="); ok {
			task = name
		} else {
			assignments = append(assignments, assignment)
		}
	}
	changes, err := run.Set(assignments...)
	if err != nil {
		return nil, err
	}
	var t *run.Training
	begun := run.Is(dir)
	if begun {
		t, err = run.Resume(dir, task, changes)
	} else {
		t, err = run.New(task, changes)
	}
	if err != nil {
		return nil, err
	}
	defer t.Close()
	if !begun {
		err = t.Create(dir)
	}
	if err == nil && t.Steps() < t.Config.Steps {
		err = t.Run(ctx, nil)
	}
	return t.Episodes, err
}

// deploy scores a group's trained agents in a task, where they learn no more.
func (l lab) deploy(ctx context.Context, g compare.Group, task string) (score, error) {
	returns := make([]float64, len(g.Runs))
	for i, r := range g.Runs {
		kept := filepath.Join(r.Name, fmt.Sprintf("return-%s-%d.json", task, l.episodes))
		if text, err := os.ReadFile(kept); err == nil && json.Unmarshal(text, &returns[i]) == nil {
			continue
		}
		e, err := run.Evaluate(r.Name, task, nil, false)
		if err != nil {
			return score{}, err
		}
		s, err := e.Run(ctx, l.episodes, nil)
		if err := cmp.Or(err, e.Close()); err != nil {
			return score{}, err
		}
		returns[i] = s.Mean
		if err := atomicfile.Write(kept, fmt.Appendln(nil, s.Mean)); err != nil {
			return score{}, err
		}
	}
	mean, sd := stat.MeanStdDev(returns, nil)
	return score{mean, sd}, nil
}
