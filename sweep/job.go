package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/caliber/caliber/internal/cputime"
	"github.com/caliber/caliber/internal/version"
)

// WorkCommand is the hidden command that does a Job, given as JSON.
const WorkCommand = "sweep-job"

// A Job is all that a process needs to do one run. Only the caliber program,
// which is that process, has a use for it.
type Job struct {
	Run
	Dir     string `json:"dir"` // the sweep's folder
	Threads int    `json:"threads"`
}

// out is the run's folder.
func (j Job) out() string { return filepath.Join(j.Dir, j.Name) }

// commandLine returns what follows the program's name in the job's process.
func (j Job) commandLine() ([]string, error) {
	dir, err := filepath.Abs(j.Dir)
	if err != nil {
		return nil, err
	}
	j.Dir, j.Labels = dir, nil
	text, err := json.Marshal(j)
	return []string{WorkCommand, string(text)}, err
}

// finished reports whether a state leaves nothing of the job to do.
func (j Job) finished(s State) bool {
	return s.Status == Done && s.Digest == j.Digest && !isEmpty(j.out()) &&
		(j.AnalysisDigest == "" || s.AnalysisDigest == j.AnalysisDigest) &&
		(len(j.Eval) == 0 || len(s.Eval) > 0 && s.Eval[0] == j.Eval[0]) // the number of episodes
}

// Do does what is missing of the job and records how it ended. If another process
// is at it, Do waits for that one first. execute runs a command line and returns
// what it printed.
func (j Job) Do(ctx context.Context, execute func(args []string) ([]byte, error)) error {
	// NFS gives an exclusive lock only on a file that is open for writing.
	lock := flock.New(j.statePath(".lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); ctx.Err() != nil {
		return nil //nolint:nilerr // nothing has begun, so nothing has failed
	} else if err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	old, err := j.record()
	if err != nil || j.finished(old) {
		return err
	}
	s := State{Status: Running, Version: version.String(), Digest: j.Digest, Eval: j.Eval, AnalysisDigest: j.AnalysisDigest}
	if old.Digest == j.Digest && !j.Trains() && !isEmpty(j.out()) {
		s.Result = old.Result // only the analyses are missing
	}
	if old.Digest == j.Digest && old.Result != nil && !isEmpty(j.out()) {
		s.Version = old.Version
	}
	if old.Digest == j.Digest && (s.Result != nil || j.Trains() && !isEmpty(j.out())) {
		s.CPUSeconds = old.CPUSeconds
	}
	if err := writeJSON(j.statePath(".json"), s); err != nil {
		return err
	}
	err = j.work(&s, old.Digest == j.Digest, execute)
	switch {
	case err == nil:
		s.Status = Done
	case ctx.Err() != nil:
		s.Status = Stopped
	default:
		s.Status, s.Error = Failed, strings.Join(strings.Fields(err.Error()), " ")
	}
	return cmp.Or(err, writeJSON(j.statePath(".json"), s))
}

// work runs the command and then the evaluation or the analyses. begun says that whatever is in
// the run's folder comes from an earlier attempt at this job.
func (j Job) work(s *State, begun bool, execute func([]string) ([]byte, error)) (err error) {
	if path, err := changedInput(j.Dir, j.Digest, true); path != "" || err != nil {
		return cmp.Or(err, fmt.Errorf("%s has changed since the sweep began, so this run would not compare with the others", path))
	}
	common := []string{"--threads=" + strconv.Itoa(j.Threads), "--json"}
	if s.Result == nil {
		where, err := j.prepareFolder(begun)
		if err != nil {
			return err
		}
		before := cputime.Seconds()
		printed, err := execute(slices.Concat(j.Args, common, []string{"--seed=" + strconv.FormatUint(j.Seed, 10), where}))
		s.CPUSeconds += cputime.Seconds() - before
		if err != nil {
			return err
		}
		s.Result = printed
	}
	if j.Eval != nil {
		s.Evaluation, err = execute(slices.Concat([]string{"eval", j.out()}, j.Eval, common))
		return err
	}
	for _, words := range j.Analyses {
		table, out := filepath.Join(j.out(), "trajectory.csv"), filepath.Join(j.out(), "analysis-"+words[0])
		if events := filepath.Join(j.out(), "bursts.csv"); words[0] == "bursts" && exists(events) {
			table = events
		}
		if err := os.RemoveAll(out); err != nil {
			return err
		}
		printed, err := execute(slices.Concat([]string{"analyze"}, words, common, []string{"--out=" + out, table}))
		if err != nil {
			return fmt.Errorf("analyze %s: %w", words[0], err)
		}
		s.Findings = append(s.Findings, printed)
	}
	return nil
}

// prepareFolder returns the flag that names the run's folder. Training resumes
// there, and any other command starts afresh.
func (j Job) prepareFolder(begun bool) (flag string, err error) {
	// Training writes config.yaml after its first checkpoint.
	if begun && j.Trains() && exists(filepath.Join(j.out(), "config.yaml")) {
		return "--resume=" + j.out(), nil
	}
	if begun {
		err = os.RemoveAll(j.out())
	}
	return "--out=" + j.out(), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Died records the failure of a process that ended before it could, as by a crash
// or for want of memory.
func (j Job) Died(how string) error {
	s, err := j.state()
	if err != nil || s.Status != Stopped && s.Status != Waiting {
		return err
	}
	s.Status, s.Error = Failed, "its process ended early ("+how+")"
	return writeJSON(j.statePath(".json"), s)
}
