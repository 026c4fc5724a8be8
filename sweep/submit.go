package sweep

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/caliber/caliber/report"
)

// longestOutage is how long a sweep waits for a controller that does not answer.
const longestOutage = time.Hour

// A submission hands a sweep's missing runs to Slurm, as fast as its limits allow.
type submission struct {
	*Folder
	Options
	pending  []int // runs that Slurm has yet to take
	size     int   // the most tasks in an array
	refillAt int   // submit more when no more runs than this are in the queue
	admitted bool  // Slurm has taken some run, so a limit is no refusal of the account
}

func (f *Folder) runOnSlurm(ctx context.Context, states States, o Options) error {
	o.Jobs = cmp.Or(o.Jobs, f.Slurm.Jobs)
	s := &submission{Folder: f, Options: o, pending: states.With(Waiting, Stopped, Failed), refillAt: len(states)}
	err := s.submit(ctx, states)
	// Slurm's controller is shared, so it is asked less and less often.
	pause, answered, warned := time.Second, time.Now(), false
	for o.Wait && len(states.With(Done)) < len(states) && ctx.Err() == nil {
		switch {
		case err == nil:
			answered, warned = time.Now(), false
		case !says(err, busy) || time.Since(answered) > longestOutage:
			return err
		case !warned:
			o.Note(fmt.Sprintf("Slurm does not answer, and the sweep goes on waiting: %v", err))
			warned = true
		}
		sleep(ctx, pause)
		pause = min(pause+pause/8, 30*time.Second)
		now, unknown := f.Survey(ctx)
		if unknown != nil {
			err = unknown
			continue
		}
		states, err = now, s.submit(ctx, now)
		left := len(states.With(Queued, Running)) + len(s.pending)
		if left == 0 {
			break
		}
		o.Progress(len(states)-left, fmt.Sprintf("%d running", len(states.With(Running))))
	}
	return err
}

// submit queues what it can of the pending runs, and marks those as queued. The
// limit on submitted jobs is not published to users, and counts each task of an
// array, so an array that it refuses is halved.
func (s *submission) submit(ctx context.Context, states States) error {
	// An sbatch that timed out may have been heard.
	s.pending = slices.DeleteFunc(s.pending, func(i int) bool { return states[i].inQueue || states[i].Status == Done })
	held := len(states.With(Queued, Running))
	if len(s.pending) == 0 || held > s.refillAt {
		return nil
	}
	arrays, err := s.liveArrays(states)
	if err == nil && s.size == 0 {
		s.size, err = arrayLimit(ctx)
	}
	if err != nil {
		return err
	}
	var ids []string
	for size := s.size; len(s.pending) > 0 && size > 0; {
		chunk := s.pending[:min(size, len(s.pending))]
		arrays, err = s.sbatch(ctx, arrays, chunk)
		if err == nil {
			for _, i := range chunk {
				states[i].Status = Queued
			}
			ids, s.pending, held = append(ids, arrays[len(arrays)-1].ID), s.pending[len(chunk):], held+len(chunk)
			continue
		}
		size = len(chunk) / 2
		// Throttled arrays follow each other, so a small one would leave cores idle.
		if !says(err, overLimit) || held > 0 && size < s.Jobs {
			break
		}
	}
	if len(ids) > 0 {
		s.Note("Submitted to Slurm; to cancel: scancel " + strings.Join(ids, " "))
	}
	first := !s.admitted
	s.admitted = s.admitted || held > 0
	if !says(err, overLimit) || !s.admitted {
		return err
	}
	s.refillAt = held * 3 / 4
	if first {
		s.Note(fmt.Sprintf("Slurm takes no more jobs for now, so %s must wait for room in its queue.", report.Count(len(s.pending), "run")))
	}
	return nil
}

// liveArrays returns the recorded arrays, less those known to have left the queue.
func (f *Folder) liveArrays(states States) ([]array, error) {
	queued := map[string]bool{}
	for i, r := range f.Runs {
		queued[r.Name] = states[i].inQueue
	}
	arrays, err := f.arrays()
	return slices.DeleteFunc(arrays, func(a array) bool {
		return a.ID != "" && !slices.ContainsFunc(a.Runs, func(name string) bool { return queued[name] })
	}), err
}

// sbatch submits some runs as one array. It returns the arrays that Slurm may hold.
func (s *submission) sbatch(ctx context.Context, earlier []array, runs []int) ([]array, error) {
	a := array{Name: "caliber-" + strings.ToLower(rand.Text()[:12])}
	for _, i := range runs {
		a.Runs = append(a.Runs, s.Runs[i].Name)
	}
	script, err := s.script(runs)
	if err != nil {
		return earlier, err
	}
	logs, err := filepath.Abs(filepath.Join(s.Dir, logsDir))
	if err != nil {
		return earlier, err
	}
	tasks, after := fmt.Sprintf("--array=0-%d", len(runs)-1), []string{}
	if s.Jobs > 0 {
		tasks += "%" + strconv.Itoa(s.Jobs)
		for _, other := range earlier { // the throttle holds for each array alone
			if other.ID != "" {
				after = []string{"--dependency=afterany:" + other.ID}
			}
		}
	}
	all := append(earlier, a) //nolint:gocritic // earlier keeps its length
	if err := writeJSON(s.arraysPath(), all); err != nil {
		return earlier, err
	}
	cmd := exec.CommandContext(ctx, "sbatch", slices.Concat([]string{
		"--parsable", "--job-name=" + a.Name, tasks, "--requeue", fmt.Sprintf("--signal=B:USR1@%d", warning),
		"--output=" + slurmLog(logs), "--open-mode=append",
	}, after, s.Folder.Slurm.flags())...)
	cmd.Dir, cmd.Stdin = filepath.Dir(s.Source), strings.NewReader(script)
	answer, refusal := output(cmd)
	if says(refusal, overLimit) {
		all = earlier
	} else if refusal == nil {
		all[len(earlier)].ID, _, _ = strings.Cut(strings.TrimSpace(answer), ";")
	}
	return all, cmp.Or(writeJSON(s.arraysPath(), all), refusal)
}
