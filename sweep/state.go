package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/caliber/caliber/report"
)

// Status is how far a run is.
type Status string

// The statuses of a run.
const (
	Waiting Status = "waiting" // it has not begun
	Queued  Status = "queued"  // Slurm has it
	Running Status = "running"
	Stopped Status = "stopped" // it was interrupted or killed
	Failed  Status = "failed"
	Done    Status = "done"
)

// A State is what is known of a run.
type State struct {
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Version is that of the program which did the main command.
	Version string `json:"version,omitempty"`
	// Digest and Eval are those of the Run that was started.
	Digest string   `json:"digest"`
	Eval   []string `json:"eval,omitempty"`
	// Result and Evaluation are what the commands printed with --json.
	Result     json.RawMessage `json:"result,omitempty"`
	Evaluation json.RawMessage `json:"evaluation,omitempty"`
	// Findings are the same for each of the Analyses that AnalysisDigest stands for.
	Findings       []json.RawMessage `json:"findings,omitempty"`
	AnalysisDigest string            `json:"analysis_digest,omitempty"`
	// CPUSeconds is the processor time of the main command over all its attempts,
	// without an outside task's process. An attempt that was killed adds none.
	CPUSeconds float64 `json:"cpu_seconds,omitempty"`

	inQueue bool // Slurm holds the run
}

// States are those of a folder's runs, in the order of its plan.
type States []State

// With returns the indices of the runs that have one of some statuses.
func (states States) With(wanted ...Status) (indices []int) {
	for i, s := range states {
		if slices.Contains(wanted, s.Status) {
			indices = append(indices, i)
		}
	}
	return indices
}

// String counts the runs by status, as in "6 runs, 4 done, 2 waiting".
func (states States) String() string {
	text := report.Count(len(states), "run")
	for _, status := range []Status{Done, Failed, Running, Queued, Stopped, Waiting} {
		if n := len(states.With(status)); n > 0 {
			text += fmt.Sprintf(", %d %s", n, status)
		}
	}
	return text
}

// States returns the state of each run, as far as the folder shows it; see also
// [Folder.Survey].
func (f *Folder) States() (States, error) {
	states := make(States, len(f.Runs))
	for i, r := range f.Runs {
		s, err := f.job(r).state()
		if err != nil {
			return nil, err
		}
		states[i] = s
	}
	return states, nil
}

func (f *Folder) job(r Run) Job { return Job{Run: r, Dir: f.Dir} }

func (j Job) logPath() string { return filepath.Join(j.Dir, logsDir, j.Name+".log") }

func (j Job) statePath(extension string) string {
	return filepath.Join(j.Dir, stateDir, j.Name+extension)
}

// record returns the state that was last written.
func (j Job) record() (State, error) {
	s := State{Status: Waiting}
	if err := readJSON(j.statePath(".json"), &s); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return s, err
	}
	return s, nil
}

// lastWords returns the last line in the log of a run that has recorded nothing.
// Its process failed before it could, as when a node lacks the program or the lock.
func (j Job) lastWords(s State) string {
	if s.Status != Waiting {
		return ""
	}
	log, _ := os.ReadFile(j.logPath())
	if s, _ := j.record(); len(log) == 0 || s.Status != Waiting { // it may have begun just now
		return ""
	}
	text := strings.TrimSpace(string(log))
	return strings.TrimPrefix(text[strings.LastIndexByte(text, '\n')+1:], "caliber: ")
}

// state tells a run that is alive from one that died: only a live one holds its
// lock, which the system frees however the process ends.
func (j Job) state() (State, error) {
	s, err := j.record()
	if err != nil || s.Status != Running {
		if s.Status == Done && !j.finished(s) {
			s.Status = Stopped
		} else if complaint := j.lastWords(s); complaint != "" {
			s.Status, s.Error = Failed, "it could not begin: "+complaint
		}
		return s, err
	}
	lock := flock.New(j.statePath(".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if free, err := lock.TryRLock(); free || err != nil {
		s, err = j.record()
		if s.Status == Running { // unless it ended just now
			s.Status = Stopped
		}
		return s, err
	}
	return s, nil
}
