package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/caliber/caliber/internal/shell"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/sweep"
	"github.com/caliber/caliber/sweep/compare"
)

type sweepCmd struct {
	File   string `arg:"" help:"The sweep, as YAML."`
	DryRun bool   `help:"Check the file and list its runs with their state; start nothing."`
	Slurm  bool   `help:"Submit the runs to Slurm as job arrays."`
	Wait   bool   `help:"With --slurm: submit more as the queue has room, wait for the runs to end, then summarise."`
	Jobs   *int   `placeholder:"N" help:"Runs at a time (default: one per thread here, where they share --threads, and no limit on Slurm)."`
	Out    string `placeholder:"DIR" help:"Folder of the sweep, new or to continue (default: this file's last runs/NAME-N, or a new one if its settings have changed)."`
	threadsFlag
	jsonFlag
}

func (*sweepCmd) Help() string {
	return `A sweep file looks like this:

    command: train swimmer --steps 20000
    seeds: 10
    vary:
      agent: [maxdiff, mppi]

Running it again does only what is missing.`
}

func (cmd *sweepCmd) Run(ctx context.Context, c *console) error {
	switch {
	case cmd.Jobs != nil && *cmd.Jobs < 1:
		return usagef("--jobs must be at least 1")
	case cmd.Slurm && cmd.Threads != 0:
		return usagef("--threads is for this machine; with --slurm, set slurm.cores in the file")
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	plan, err := sweep.Load(cmd.File)
	if err != nil {
		return usage(err)
	}
	if err := compare.Check(plan.Analysis, plan.Runs[0].Trains()); err != nil {
		return usagef("%s: %w", cmd.File, err)
	}
	if err := plan.Validate(ctx, program); err != nil {
		return cmp.Or(ctx.Err(), usage(err))
	}
	dir, err := cmd.folder(ctx, c, plan)
	if err != nil {
		return err
	}
	folder := plan.In(dir)
	if cmd.DryRun {
		return cmd.list(ctx, c, folder)
	}
	bar := c.progress("runs", len(plan.Runs))
	states, err := folder.Run(ctx, sweep.Options{
		Jobs: *cmp.Or(cmd.Jobs, new(0)), Slurm: cmd.Slurm, Wait: cmd.Wait,
		Note: func(text string) { bar.notef("%s", text) },
		Progress: func(ended int, activity string) {
			bar.set(ended)
			bar.statusf("%s", activity)
		},
	})
	bar.stop()
	if err != nil {
		return err
	}
	return cmd.summarise(ctx, c, folder, states)
}

// folder finds the sweep's folder or, unless this is a dry run, makes one.
func (cmd *sweepCmd) folder(ctx context.Context, c *console, plan *sweep.Plan) (dir string, err error) {
	if cmd.Out == "" {
		var earlier []string
		for _, n := range slices.Backward(usedNumbers(folderName(cmd.File))) {
			earlier = append(earlier, numberedFolder(folderName(cmd.File), n))
		}
		dir, err = plan.Latest(ctx, earlier)
	} else if sweep.Is(cmd.Out) {
		dir, err = cmd.Out, plan.Fits(ctx, cmd.Out)
	}
	switch conflict := errors.As(err, new(sweep.Conflict)); {
	case conflict && cmd.Out != "":
		return "", usagef("%s holds another sweep: %w; choose another --out", dir, err)
	case conflict:
		c.notef("Not continuing %v.", err)
	case err != nil:
		return "", err
	}
	switch {
	case cmd.DryRun:
		return cmp.Or(dir, cmd.Out), nil
	case dir == "":
		return c.outFolder(cmd.Out, cmd.File)
	}
	return dir, c.claim(dir)
}

// list answers --dry-run.
func (cmd *sweepCmd) list(ctx context.Context, c *console, f *sweep.Folder) error {
	states, err := f.Survey(ctx)
	if err != nil {
		return err
	}
	type listed struct {
		Run     string       `json:"run"`
		Status  sweep.Status `json:"status"`
		Command []string     `json:"command"`
	}
	var runs []listed
	t := report.Table{Header: []string{"run", "status", "command"}}
	for i, r := range f.Runs {
		command := slices.Concat([]string{"caliber"}, r.Args, []string{fmt.Sprint("--seed=", r.Seed)})
		runs = append(runs, listed{r.Name, states[i].Status, command})
		t.Add(r.Name, string(states[i].Status), shell.Quote(command...))
	}
	c.notef("%s", states)
	return cmd.publish(c, result{Value: map[string]any{"runs": runs}, Text: []printer{t}})
}

// summarise writes and prints the results so far, and fails if any run has.
func (cmd *sweepCmd) summarise(ctx context.Context, c *console, f *sweep.Folder, states sweep.States) error {
	comparison, err := compare.OfSweep(f, states)
	if err != nil {
		return fmt.Errorf("%s: %w (the runs are kept)", cmd.File, err)
	}
	if err := cmd.publishComparison(c, comparison, f.Dir, filepath.Base(cmd.File)); err != nil {
		return err
	}
	// A run that is queued again still shows why it last failed.
	switch failed := slices.IndexFunc(states, func(s sweep.State) bool { return s.Error != "" }); {
	case failed >= 0:
		return fmt.Errorf("%s; %s failed: %s", states, f.Runs[failed].Name, states[failed].Error)
	case len(states.With(sweep.Done)) == len(states):
	case ctx.Err() != nil || len(states.With(sweep.Waiting, sweep.Stopped)) > 0:
		return fmt.Errorf("%s; run the same command to continue", states)
	default:
		c.notef("%s; run the same command to see their state", states)
	}
	return nil
}
