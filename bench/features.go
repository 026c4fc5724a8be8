package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A feature is one thing that Caliber does, with a small and a large input for it.
type feature struct {
	name string
	job  func(large bool) job
}

// A job is the same work as a call in Go and as a command. Both run in a new
// folder that holds the files.
type job struct {
	input   string
	files   map[string][]byte // the one named stdin is the command's input
	prepare string            // a command that runs first, untimed
	api     func() error      // starts from the files if they are tables or models
	// printing is a command that only prints, and writing one that is given --out.
	printing, writing string
}

// choose returns the value for the small or for the large input.
func choose[T any](large bool, ifSmall, ifLarge T) T {
	if large {
		return ifLarge
	}
	return ifSmall
}

// features prints the tables of docs/benchmarks.md. A case is "start-up", or any
// words of a feature's name.
func features(cases []string) (err error) {
	chosen := func(name string) bool {
		return len(cases) == 0 || slices.ContainsFunc(cases, func(c string) bool { return strings.Contains(name, c) })
	}
	all := slices.Concat(agentFeatures(), simulationFeatures(), analysisFeatures(), solverFeatures(), studyFeatures(), libraryFeatures())
	all = slices.DeleteFunc(all, func(f feature) bool { return !chosen(f.name) })
	if len(all) == 0 && !chosen("start-up") {
		return fmt.Errorf("no feature's name contains any of %q", cases)
	}
	b, err := newWorkbench()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	if len(all) > 0 {
		fmt.Println("| Feature | Input | Go API | Command | With its folder and report |\n|---|---|--:|--:|--:|")
	}
	for _, f := range all {
		for _, large := range []bool{false, true} {
			j := f.job(large)
			cells, err := b.time(j)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", f.name, j.input, err)
			}
			fmt.Printf("| %s | %s | %s |\n", choose(large, "`"+f.name+"`", ""), j.input, strings.Join(cells, " | "))
		}
	}
	if chosen("start-up") {
		return b.timeStartUp()
	}
	return nil
}

// A workbench is a temporary folder with a fresh build of the command.
type workbench struct{ home, dir, binary string }

func newWorkbench() (*workbench, error) {
	home, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "caliber-bench")
	if err != nil {
		return nil, err
	}
	b := &workbench{home, dir, filepath.Join(dir, "caliber.exe")} // Windows needs the suffix
	if out, err := exec.Command("go", "build", "-o", b.binary, "./cmd/caliber").CombinedOutput(); err != nil {
		return nil, errors.Join(fmt.Errorf("go build: %w\n%s", err, out), b.close())
	}
	return b, nil
}

func (b *workbench) close() error { return errors.Join(os.Chdir(b.home), os.RemoveAll(b.dir)) }

// enter moves to a new folder and readies it for a job.
func (b *workbench) enter(j job) error {
	dir, err := os.MkdirTemp(b.dir, "job")
	if err != nil {
		return err
	}
	err = os.Chdir(dir)
	for name, content := range j.files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	if err != nil || j.prepare == "" {
		return err
	}
	return b.run(j.prepare, nil)
}

// run runs a command to its end, and discards what it prints unless it fails.
func (b *workbench) run(command string, stdin []byte) error {
	var stderr bytes.Buffer
	cmd := exec.Command(b.binary, strings.Fields(command)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(stdin), &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("caliber %s: %w\n%s", command, err, &stderr)
	}
	return nil
}

// outFolder is where a job writes. It is removed after every call.
const outFolder = "out"

// time returns the job's three cells of the table.
func (b *workbench) time(j job) ([]string, error) {
	if err := b.enter(j); err != nil {
		return nil, err
	}
	calls, cells := []func() error{j.api, nil, nil}, make([]string, 3)
	if j.printing != "" {
		calls[1] = func() error { return b.run(j.printing, j.files["stdin"]) }
	}
	if j.writing != "" {
		calls[2] = func() error { return b.run(j.writing+" --out "+outFolder, nil) }
	}
	for i, call := range calls {
		if call == nil {
			continue
		}
		took, err := fastest(call)
		if err != nil {
			return nil, err
		}
		cells[i] = milliseconds(took)
	}
	return cells, nil
}

// fastest returns the best time of the calls that begin within 0.15 s, at most five.
func fastest(call func() error) (time.Duration, error) {
	best, end := time.Duration(math.MaxInt64), time.Now().Add(150*time.Millisecond)
	for calls := 0; calls < 5 && time.Now().Before(end); calls++ {
		start := time.Now()
		err := call()
		best = min(best, time.Since(start))
		if err := errors.Join(err, os.RemoveAll(outFolder)); err != nil {
			return 0, err
		}
	}
	return best, nil
}

func milliseconds(d time.Duration) string {
	if d < 10*time.Millisecond {
		return fmt.Sprintf("%.2g", 1e3*d.Seconds())
	}
	return fmt.Sprintf("%.0f", 1e3*d.Seconds())
}

// startUpLimit is how long any command may take to be ready for its work.
const startUpLimit = 50 * time.Millisecond

// timeStartUp times each command up to where its work would begin.
func (b *workbench) timeStartUp() error {
	err := b.enter(job{
		prepare: "train acrobot --steps 1 --out run",
		files:   map[string][]byte{"sweep.yaml": []byte("command: train acrobot\n")},
	})
	if err != nil {
		return err
	}
	fmt.Println("\n| Command | Start-up |\n|---|--:|")
	var slow error
	for _, command := range []string{
		"train swimmer --print-config", "eval run --print-config", "act run --describe", "check swimmer --print-config",
		"control hopper --map house --print-config", "simulate smarticles --print-config", "analyze rattling --print-config",
		"solve kl --print-config", "sweep sweep.yaml --dry-run", "report --help", "completion bash", "version",
	} {
		took, err := fastest(func() error { return b.run(command, nil) })
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %s |\n", command, milliseconds(took))
		if took > startUpLimit {
			slow = errors.Join(slow, fmt.Errorf("caliber %s takes over %v", command, startUpLimit))
		}
	}
	return slow
}
