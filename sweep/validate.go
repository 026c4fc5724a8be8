package sweep

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/caliber/caliber/env/process"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/settings"
)

// A Grammar is what a command takes besides settings. The program prints it as
// JSON for "WorkCommand --grammar WORDS", where WORDS is a JSON list.
type Grammar struct {
	Flags     []string // long names, without dashes
	Arguments []string // names of the positional ones
	Version   string   // of the program
}

func grammarOf(ctx context.Context, program string, command []string) (in Grammar, err error) {
	words, _ := json.Marshal(command) // strings always can be
	printed, err := output(exec.CommandContext(ctx, program, WorkCommand, "--grammar", string(words)))
	if err != nil {
		return in, err
	}
	return in, json.Unmarshal([]byte(printed), &in)
}

// args turns each assignment into the flag or argument of that name, if there is
// one, and otherwise into --set.
func (in Grammar) args(assignments []assignment) (args []string) {
	for _, a := range assignments {
		name, text := flagName(a.Key), ""
		switch plain := a.Value.Decode(a.Key, &text) == nil; {
		case plain && slices.Contains(in.Flags, name):
			args = append(args, "--"+name+"="+text)
		case plain && slices.Contains(in.Arguments, name):
			args = append(args, text)
		default:
			args = append(args, "--set="+setting(a))
		}
	}
	return args
}

// Validate has the caliber program check each combination, and fills in the runs'
// Args, Eval and Digest from its answers. That program will do the runs.
func (p *Plan) Validate(ctx context.Context, program string) (err error) {
	p.program, err = exec.LookPath(program)
	if err == nil {
		p.program, err = filepath.Abs(p.program) // runs start in another folder
	}
	if err != nil {
		return err
	}
	in, err := grammarOf(ctx, p.program, p.file.Command)
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	p.version = in.Version
	analysisDigest, err := p.resolveAnalyses(ctx)
	if err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("%s: analyze: %w", filepath.Base(p.Source), err))
	}
	count := 0
	for count < len(p.Runs) && p.Runs[count].Seed == p.Runs[0].Seed {
		count++
	}
	failures := make([]error, count)
	resolver := resolver{Plan: p}
	var failed atomic.Bool
	parallel.For(count, func(i int) {
		if failed.Load() {
			return
		}
		p.Runs[i].Args = slices.Concat(p.file.Command, in.args(p.Runs[i].assignments))
		if err := resolver.resolve(ctx, &p.Runs[i]); err != nil {
			failed.Store(true)
			failures[i] = fmt.Errorf("%s: %s%w", filepath.Base(p.Source), describe(p.Runs[i].Labels), err)
		}
	})
	for i := range p.Runs {
		r := p.Runs[i%count]
		r.Name, r.Seed = p.Runs[i].Name, p.Runs[i].Seed
		r.Analyses, r.AnalysisDigest = p.file.Analyze, analysisDigest
		p.Runs[i] = r
	}
	return cmp.Or(ctx.Err(), cmp.Or(failures...))
}

func describe(labels []Label) string {
	if len(labels) == 0 {
		return ""
	}
	parts := make([]string, len(labels))
	for i, l := range labels {
		parts[i] = l.Key + "=" + l.Value
	}
	return "with " + strings.Join(parts, ", ") + ": "
}

// printConfig returns the settings that a command line comes to.
func (p *Plan) printConfig(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, p.program, append(slices.Clone(args), "--print-config")...)
	cmd.Dir = filepath.Dir(p.Source)
	return output(cmd)
}

// resolveAnalyses checks the analyses and returns their digest, or "" if there are none.
func (p *Plan) resolveAnalyses(ctx context.Context) (sum string, err error) {
	for _, words := range p.file.Analyze {
		printed, err := p.printConfig(ctx, slices.Concat([]string{"analyze"}, words)...)
		if err != nil {
			return "", err
		}
		sum = digest(sum, words, printed)
	}
	return sum, nil
}

// A resolver fills in runs. Several goroutines may use it at once.
type resolver struct {
	*Plan
	modules sync.Map // from a task and its parameters to a function that lists its modules
}

func (p *resolver) resolve(ctx context.Context, r *Run) error {
	dir := filepath.Dir(p.Source)
	printed, err := p.printConfig(ctx, r.Args...)
	if err != nil {
		return err
	}
	config, err := settings.ReadText("--print-config", printed)
	if err != nil {
		return err
	}
	// The digest covers the resolved settings, so a default that has changed counts,
	// the files that they or the command name, such as a model or a map, and the
	// code of the task.
	var resolved, paths []string
	for _, word := range r.Args {
		if strings.HasPrefix(word, "--") {
			_, word, _ = strings.Cut(word, "=")
		}
		paths = append(paths, word)
	}
	for _, l := range config.Without("version", "seed", "checkpoint_seconds").Flat() {
		paths = append(paths, l.Value.String())
		if l.Key != "task_name" { // it may be an absolute path
			resolved = append(resolved, l.Key, l.Value.String())
		}
	}
	var task taskConfig
	if r.Trains() {
		task.Settings = process.Defaults()
		err = config.Peek(&task)
	} else if i := slices.IndexFunc(paths, process.Names); i >= 0 { // the plant of control
		task = taskConfig{Name: paths[i], Settings: process.Defaults()}
	}
	if err != nil {
		return err
	}
	if r.Trains() && p.Score == ByEvaluations && task.EvalEvery == 0 {
		return errors.New("score is evaluations, but the runs make none; set eval_every")
	}
	code, err := p.code(ctx, task)
	if err != nil {
		return err
	}
	r.inputs = readInputs(dir, append(paths, code...))
	for _, in := range r.inputs {
		resolved = append(resolved, in.Sum)
	}
	r.Digest = digest(r.Args, resolved)

	if r.Trains() && p.file.EvalEpisodes > 0 {
		// A run folder is not trusted to name a program, so the task is repeated.
		r.Eval = []string{"--episodes=" + strconv.Itoa(p.file.EvalEpisodes), "--task=" + task.Name, "--set=task=" + task.Parameters.String()}
	}
	return nil
}

// taskConfig is the part of a run's settings that concerns its task.
type taskConfig struct {
	Name             string        `yaml:"task_name"`
	Parameters       settings.Node `yaml:"task"`
	EvalEvery        int           `yaml:"eval_every"`
	process.Settings `yaml:",inline"`
}

// code returns paths among which are the user's own files behind an outside task.
func (p *resolver) code(ctx context.Context, task taskConfig) ([]string, error) {
	if command, ok := strings.CutPrefix(task.Name, "exec:"); ok {
		return namedPaths(command), nil
	}
	list, _ := p.modules.LoadOrStore(task.Name+task.Parameters.String(), sync.OnceValues(func() ([]string, error) {
		task.Dir = filepath.Dir(p.Source)
		if err := task.Parameters.Decode("task", &task.Arguments); err != nil && process.Names(task.Name) {
			return nil, err
		}
		files, err := process.Sources(ctx, task.Name, task.Settings)
		return slices.Sorted(slices.Values(files)), err
	}))
	return list.(func() ([]string, error))()
}

// output runs a command and returns what it printed. If it fails, the error is
// what it said.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(bytes.TrimSpace(exit.Stderr)) > 0 {
		said := "\n" + string(exit.Stderr)
		if i := strings.LastIndex(said, "\ncaliber: "); i >= 0 {
			said = said[i+len("\ncaliber: "):]
		}
		err = errors.New(strings.ReplaceAll(strings.TrimSpace(said), "\n", "; "))
	}
	return string(out), err
}
