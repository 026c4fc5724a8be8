//go:build unix

package sweep_test

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caliber/caliber/internal/cli"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"caliber": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// training has two runs long enough to be caught midway, and a short one whose
// name a shell or a spreadsheet would act on.
const training = `
command: train pendulum --agent sac
set: {hidden: [32, 32], batch: 32, checkpoint_seconds: 0.05}
eval_episodes: 1
variants:
  a: {steps: 8000}
  b: {steps: 8000, discount: 0.9}
  "=it's $(touch oops) \"x\" \x60touch oops\x60 %j\n": {steps: 400}
slurm: {time: 10, memory: 200M, partition: main}
`

// A bench is a folder with a sweep file, in which commands are run.
type bench struct {
	*testing.T
	dir string
	env []string
}

func newBench(t *testing.T, file string) *bench {
	b := &bench{T: t, dir: filepath.Join(t.TempDir(), "it's 100%a $(touch oops)")}
	b.check(os.Mkdir(b.dir, 0o777))
	b.check(os.WriteFile(filepath.Join(b.dir, "s.yaml"), []byte(file), 0o666))
	return b
}

func (b *bench) check(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = b.dir, append(os.Environ(), b.env...)
	return cmd
}

func (b *bench) run(program string, args ...string) string {
	b.Helper()
	out, err := b.command(program, args...).CombinedOutput()
	if err != nil {
		b.Fatalf("%s %s: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (b *bench) read(path ...string) string {
	text, _ := os.ReadFile(filepath.Join(b.dir, filepath.Join(path...)))
	return string(text)
}

func (b *bench) until(what string, done func() bool) {
	b.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting until %s", what)
		}
	}
}

// untilUnderWay waits for a run to log a number of episodes.
func (b *bench) untilUnderWay(out, run string, episodes int) {
	b.Helper()
	b.until(run+" is under way", func() bool { return strings.Count(b.read(out, run, "episodes.csv"), "\n") > episodes })
}

// results returns summary.csv and every run's episodes.csv, without the times.
func (b *bench) results(out string) (rows [][]string) {
	b.Helper()
	untimed := func(path ...string) [][]string {
		table, err := csv.NewReader(strings.NewReader(b.read(path...))).ReadAll()
		if b.check(err); len(table) < 2 {
			b.Fatalf("%s is empty", path)
		}
		seconds := slices.Index(table[0], "seconds")
		for _, row := range table {
			row[seconds] = ""
		}
		return table
	}
	rows = untimed(out, "summary.csv")
	for _, row := range rows[1:] {
		rows = append(rows, untimed(out, row[0], "episodes.csv")...)
	}
	return rows
}

func (b *bench) expectSame(out, reference string) {
	b.Helper()
	if got, want := b.results(out), b.results(reference); !reflect.DeepEqual(got, want) {
		b.Errorf("the results differ:\n%q\n%q", got, want)
	}
}

func TestKilledSweepGivesTheSameResults(t *testing.T) {
	t.Parallel()
	b := newBench(t, training)
	b.run("caliber", "sweep", "s.yaml", "--out=calm")

	// First the sweep dies with its runs, then alone.
	for i, group := range []int{-1, 1} {
		cmd := b.command("caliber", "sweep", "s.yaml", "--jobs=2")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		b.check(cmd.Start())
		b.untilUnderWay("runs/s-1", "variant=a,seed=0", 10*(i+1))
		if i == 0 {
			b.check(syscall.Kill(-cmd.Process.Pid, syscall.SIGSTOP))
			if out, _ := b.command("caliber", "sweep", "s.yaml").CombinedOutput(); !strings.Contains(string(out), "another caliber") {
				t.Errorf("a second sweep in the same folder said %s", out)
			}
		}
		b.check(syscall.Kill(group*cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait()
	}
	b.run("caliber", "sweep", "s.yaml")
	b.expectSame("runs/s-1", "calm")
	if log := b.read("runs/s-1/logs/variant=a,seed=0.log"); !strings.Contains(log, "Resuming at step") {
		t.Errorf("the run was never resumed:\n%s", log)
	}
	if summary := b.read("calm/summary.csv"); !strings.Contains(summary, `,"'=it's $(touch oops) ""x""`) {
		t.Errorf("the variant's name is not kept as text:\n%s", summary)
	}
}
