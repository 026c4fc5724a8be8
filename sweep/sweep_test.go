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

	"github.com/caliber/caliber/cmd/caliber/cli"
	"github.com/caliber/caliber/internal/must"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"caliber": func() { os.Exit(cli.Main(os.Args[1:])) }})
}

// training has two runs that can be held midway, and a short one whose name a
// shell or a spreadsheet would act on.
const training = `
command: train 'exec:exec sh task.sh' --agent sac --steps 300
set: {hidden: [16], batch: 16, warmup: 20, checkpoint_seconds: 0.01, start_timeout: 600}
eval_episodes: 1
variants:
  a: {task.name: a}
  b: {task.name: b, discount: 0.9}
  "=it's $(touch oops) \"x\" \x60touch oops\x60 %j\n": {steps: 30}
slurm: {time: 10, memory: 200M, partition: main}
`

// task pays the action as its reward, so returns show any change in the agent.
// Its episodes have one step, so resuming loses none. After 100 steps it turns
// a file hold-NAME into held-NAME, and then waits to be stopped.
const task = `
steps=0
while read -r request; do
	case $request in
	*'"open"'*)
		name=${request#*'"name":"'} name=${name%%'"'*}
		echo '{"protocol": 1, "observations": 1, "low": [-1], "high": [1], "episode_steps": 1, "accepts": ["name"]}' ;;
	*'"reset"'*)
		if [ $steps = 100 ] && [ -e "hold-$name" ]; then
			mv "hold-$name" "held-$name"
			read -r request
			exit
		fi
		echo '{"observation": [1]}' ;;
	*'"step"'*)
		steps=$((steps + 1)) action=${request#*[}
		echo "{\"observation\": [0], \"reward\": ${action%]*}}" ;;
	*) exit ;;
	esac
done
`

// A bench is a folder with a sweep file, in which commands are run.
type bench struct {
	*testing.T
	dir string
	env []string
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, dir: filepath.Join(t.TempDir(), "it's 100%a $(touch oops)")}
	must.Succeed(b, os.Mkdir(b.dir, 0o777))
	b.write("s.yaml", training)
	b.write("task.sh", task)
	return b
}

func (b *bench) write(name, text string) {
	must.Succeed(b, os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o666))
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

// hold makes a variant's next process stop midway. The result waits until it has.
func (b *bench) hold(name string) (await func()) {
	b.write("hold-"+name, "")
	return func() {
		b.Helper()
		b.until(name+" is held", func() bool { return os.Remove(filepath.Join(b.dir, "held-"+name)) == nil })
	}
}

// results returns summary.csv and every run's episodes.csv, without the times.
func (b *bench) results(out string) (rows [][]string) {
	b.Helper()
	untimed := func(path ...string) [][]string {
		table, err := csv.NewReader(strings.NewReader(b.read(path...))).ReadAll()
		if must.Succeed(b, err); len(table) < 2 {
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
	b := newBench(t)
	b.run("caliber", "sweep", "s.yaml", "--out=calm")

	// First the sweep dies with its runs, then alone.
	for i, group := range []int{-1, 1} {
		cmd := b.command("caliber", "sweep", "s.yaml", "--jobs=2")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		held := b.hold("a")
		must.Succeed(b, cmd.Start())
		held()
		if i == 0 {
			if out, _ := b.command("caliber", "sweep", "s.yaml").CombinedOutput(); !strings.Contains(string(out), "another caliber") {
				t.Errorf("a second sweep in the same folder said %s", out)
			}
		}
		must.Succeed(b, syscall.Kill(group*cmd.Process.Pid, syscall.SIGKILL))
		_ = cmd.Wait()
	}
	b.run("caliber", "sweep", "s.yaml")
	b.expectSame("runs/s-1", "calm")
	if log := b.read("runs/s-1/logs/variant=a,seed=0.log"); strings.Count(log, "--resume=") != 2 || !strings.Contains(log, "Resuming at step") { // the first kill may precede a checkpoint
		t.Errorf("the run was not resumed twice:\n%s", log)
	}
	if summary := b.read("calm/summary.csv"); !strings.Contains(summary, `,"'=it's $(touch oops) ""x""`) {
		t.Errorf("the variant's name is not kept as text:\n%s", summary)
	}
}
