package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// An array is a job array: task i does the ith run. It is known by a name of its
// own, recorded before sbatch is called, so no crash can hide a queued run.
type array struct {
	Name string   `json:"name"`
	Runs []string `json:"runs"`
	ID   string   `json:"id,omitempty"` // once sbatch has answered
}

func (f *Folder) arraysPath() string { return filepath.Join(f.Dir, stateDir, "slurm.json") }

func (f *Folder) arrays() (arrays []array, err error) {
	if err := readJSON(f.arraysPath(), &arrays); !errors.Is(err, fs.ErrNotExist) {
		return arrays, err
	}
	return nil, nil
}

// What Slurm's commands say when a limit on submitted jobs is reached, such as
// MaxSubmitJobs or GrpSubmitJobs, and when the controller is too busy to answer.
var (
	overLimit = regexp.MustCompile(`(?i)SubmitJob|job submit limit`)
	busy      = regexp.MustCompile(`(?i)timed out|unable to contact|zero bytes|temporarily un`)
)

func says(err error, pattern *regexp.Regexp) bool {
	return err != nil && pattern.MatchString(err.Error())
}

// ask runs a command that only reads Slurm's state, up to three times if the
// controller is busy.
func ask(ctx context.Context, program string, args ...string) (answer string, err error) {
	for attempt := range 3 {
		sleep(ctx, time.Duration(attempt)*time.Second/2)
		cmd := exec.CommandContext(ctx, program, args...)
		// A user's defaults for squeue could hide jobs.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SQUEUE_") })
		answer, err = output(cmd)
		if !says(err, busy) {
			break
		}
	}
	return answer, err
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Survey is like States, but asks Slurm about the runs that were given to it.
func (f *Folder) Survey(ctx context.Context) (States, error) {
	// The queue is read first: a run that leaves it has written its state.
	inQueue, queueErr := f.queue(ctx)
	states, err := f.States()
	if err != nil {
		return nil, err
	}
	for i, r := range f.Runs {
		switch status, ok := inQueue[r.Name]; {
		case states[i].Status == Done:
		case queueErr != nil:
			return nil, fmt.Errorf("cannot tell which runs Slurm has: %w (if it has none, delete %s)", queueErr, f.arraysPath())
		case ok:
			states[i].Status, states[i].inQueue = status, true
		}
	}
	return states, nil
}

// queue returns the status of each run that Slurm holds.
func (f *Folder) queue(ctx context.Context) (map[string]Status, error) {
	arrays, err := f.arrays()
	if err != nil || len(arrays) == 0 {
		return nil, err
	}
	var names []string
	for _, a := range arrays {
		names = append(names, a.Name)
	}
	listing, err := ask(ctx, "squeue", "--noheader", "--all", "--array", "--format=%j %K %T", "--name="+strings.Join(names, ","))
	if err != nil {
		return nil, err
	}
	statuses := map[string]Status{}
	for line := range strings.Lines(listing) {
		var name, state string
		var task uint
		_, err := fmt.Sscan(line, &name, &task, &state)
		a := slices.Index(names, name)
		if err != nil || a < 0 || task >= uint(len(arrays[a].Runs)) {
			return nil, fmt.Errorf("squeue printed %q", line)
		}
		statuses[arrays[a].Runs[task]] = Queued
		if state == "RUNNING" || state == "COMPLETING" {
			statuses[arrays[a].Runs[task]] = Running
		}
	}
	return statuses, nil
}
