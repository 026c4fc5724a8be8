//go:build unix

package sweep_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/testenv"
)

// quick is a sweep whose runs take a few milliseconds.
const quick = "command: simulate particles --duration 1\nseeds: %d\n"

// fail runs caliber, which must fail and say something.
func (b *bench) fail(want string, args ...string) {
	b.Helper()
	if out, err := b.command("caliber", args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		b.Errorf("caliber %s: %v, and %q is not in:\n%s", args, err, want, out)
	}
}

// mockSlurm stands in for a cluster that holds at most five tasks, each a file in
// queue/. Each squeue then runs the tasks, unless the file down makes it time out.
var mockSlurm = map[string]string{
	"scontrol": `echo "MaxArraySize = 1001"`,
	"sbatch": `for flag; do
	case $flag in
	--array=*) last=${flag#*0-} last=${last%%%*} ;;
	--job-name=*) name=${flag#*=} ;;
	esac
done
if [ $(($(ls queue | wc -l) + last)) -ge "$(cat limit)" ]; then
	echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2
	echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)" >&2
	exit 1
fi
sed "$(cat edit 2>/dev/null)" >"$name.sh"
echo "$@" >>calls
for task in $(seq 0 "$last"); do touch "queue/$name $task"; done
wc -l <calls | tr -d ' '`,
	"squeue": `if [ -s down ]; then
	tail -n +2 down >less; mv less down
	echo "slurm_load_jobs error: Socket timed out on send/recv operation" >&2
	exit 1
fi
ls queue | while read -r name task; do
	if [ -e paused ]; then echo "$name $task PENDING"; continue; fi
	SLURM_ARRAY_TASK_ID=$task sh "$name.sh" </dev/null
	rm "queue/$name $task"
done`,
}

func newMockCluster(t *testing.T, runs int) *bench {
	b, bin := newBench(t), t.TempDir()
	for name, script := range mockSlurm {
		must.Succeed(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o777))
	}
	must.Succeed(t, os.Mkdir(filepath.Join(b.dir, "queue"), 0o777))
	b.env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	b.write("limit", "5")
	b.write("s.yaml", fmt.Sprintf(quick, runs))
	return b
}

func TestASweepLargerThanTheQueue(t *testing.T) {
	b := newMockCluster(t, 12)
	b.write("paused", "")
	b.fail("12 runs, 5 queued, 7 waiting", "sweep", "s.yaml", "--slurm")
	must.Succeed(t, os.Remove(filepath.Join(b.dir, "paused")))
	b.run("caliber", "sweep", "s.yaml", "--slurm", "--wait")
	for seed := range 12 {
		if log := b.read(fmt.Sprintf("runs/s-1/logs/seed=%d.log", seed)); strings.Count(log, "caliber simulate") != 1 {
			t.Errorf("seed %d did not run once:\n%s", seed, log)
		}
	}
	// Slurm says the same to an account that may submit nothing.
	b.write("limit", "0")
	b.fail("QOSMaxSubmitJobPerUserLimit", "sweep", "s.yaml", "--slurm", "--wait", "--out=none")
}

func TestThrottledArraysFollowEachOther(t *testing.T) {
	b := newMockCluster(t, 6)
	b.write("limit", "6")
	b.write("paused", "")
	b.write("s.yaml", fmt.Sprintf(quick, 4)+"slurm: {jobs: 3}")
	b.run("caliber", "sweep", "s.yaml", "--slurm")
	b.write("s.yaml", fmt.Sprintf(quick, 6)+"slurm: {jobs: 3}")
	b.run("caliber", "sweep", "s.yaml", "--slurm", "--jobs=2")
	got := regexp.MustCompile(`--(array|dependency)=\S+`).FindAllString(b.read("calls"), -1)
	if want := "--array=0-3%3 --array=0-1%2 --dependency=afterany:1"; strings.Join(got, " ") != want {
		t.Errorf("sbatch got %v, want %s", got, want)
	}
}

func TestWaitOutlastsTimeouts(t *testing.T) {
	b := newMockCluster(t, 2)
	b.write("down", "1\n2\n3\n4\n")
	if out := b.run("caliber", "sweep", "s.yaml", "--slurm", "--wait"); !strings.Contains(out, "Slurm does not answer") || strings.Count(b.read("runs/s-1/summary.csv"), ",done,") != 2 {
		t.Errorf("it said:\n%s", out)
	}
}

func TestARunThatCannotBeginHasFailed(t *testing.T) {
	b := newMockCluster(t, 1)
	b.write("edit", "s#set -- [^ ]*#set -- /absent/caliber#") // the node lacks the program
	b.fail("1 failed; seed=0 failed: it could not begin", "sweep", "s.yaml", "--slurm", "--wait")

	b.write("edit", "")
	must.Succeed(t, os.Mkdir(filepath.Join(b.dir, "runs/s-1/.state/seed=0.lock"), 0o777))
	b.fail("it could not begin: cannot lock", "sweep", "s.yaml", "--slurm", "--wait")
}

// flock(2): on NFS, "in order to place an exclusive lock, the file must be opened for writing".
func TestTheLockIsOpenForWriting(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it reads /proc")
	}
	b := newBench(t)
	b.write("s.yaml", "command: train 'exec:exec sh task.sh' --agent sac --steps 2\neval_episodes: 0\n")
	b.write("task.sh", `for fd in /proc/$PPID/fd/*; do
	case $(readlink "$fd") in *seed=0.lock) grep flags "/proc/$PPID/fdinfo/${fd##*/}" >flags ;; esac
done`+task)
	b.run("caliber", "sweep", "s.yaml")
	if flags := must.Get(strconv.ParseInt(strings.Fields(b.read("flags"))[1], 8, 64)); int(flags)&os.O_RDWR == 0 {
		t.Errorf("the lock has the flags %o", flags)
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"seed=1", "logs", "logs/seed=1.log", ".state", ".state/seed=1.lock", ".claim", "figures"} {
		b, outside := newBench(t), t.TempDir()
		b.write("s.yaml", fmt.Sprintf(quick, 1))
		b.run("caliber", "sweep", "s.yaml", "--out=out")
		link, target := filepath.Join(b.dir, "out", name), outside
		if filepath.Ext(name[1:]) != "" || name == ".claim" {
			target = filepath.Join(outside, "file")
		}
		must.Succeed(t, os.RemoveAll(link))
		must.Succeed(t, os.Symlink(target, link))
		b.write("s.yaml", fmt.Sprintf(quick, 2))
		b.fail(name+" is a link that leads out", "sweep", "s.yaml", "--out=out")
		if written := must.Get(os.ReadDir(outside)); len(written) > 0 {
			t.Errorf("%v went through %s", written, name)
		}
	}
}

func TestEditedCodeIsNotPooledWithOld(t *testing.T) {
	t.Parallel()
	const environment = `import gymnasium as gym
import numpy as np
from parts.gain import GAIN

class Rig(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))
    def reset(self, *, seed=None, options=None):
        return np.zeros(1, np.float32), {}
    def step(self, action):
        return np.zeros(1, np.float32), GAIN, True, False, {}
`
	for name, c := range map[string]struct{ task, edited string }{
		"exec": {"exec:exec sh task.sh 2>>errors.txt", "task.sh"},
		"gym":  {"gym:rig.py", "parts/gain.py"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			if name == "gym" {
				b.env = []string{"CALIBER_PYTHON=" + testenv.Python(t, "gymnasium")}
			}
			must.Succeed(t, os.Mkdir(filepath.Join(b.dir, "parts"), 0o777))
			b.write("rig.py", environment)
			b.write("parts/gain.py", "GAIN = 1.0\n")
			b.write("s.yaml", "command: train '"+c.task+"' --agent sac --steps 2 --set spec.episode_steps=1\neval_episodes: 0\n")
			b.run("caliber", "sweep", "s.yaml")
			b.write("errors.txt", "what it writes is no input")
			if out := b.run("caliber", "sweep", "s.yaml", "--dry-run"); !strings.Contains(out, "1 done") {
				t.Errorf("with nothing edited:\n%s", out)
			}
			b.write(c.edited, b.read(c.edited)+"\n# edited\n")
			b.fail(c.edited+" has changed", "sweep", "s.yaml", "--out=runs/s-1")
		})
	}
}

func TestCodeEditedWhileARunIsQueued(t *testing.T) {
	b := newMockCluster(t, 1)
	b.write("s.yaml", "command: train 'exec:exec sh task.sh' --agent sac --steps 2\n")
	b.write("paused", "")
	b.run("caliber", "sweep", "s.yaml", "--slurm")
	b.write("task.sh", task+"# edited\n")
	b.run("sh", "-c", "rm paused; squeue")
	if log := b.read("runs/s-1/logs/seed=0.log"); !strings.Contains(log, "task.sh has changed since the sweep began") {
		t.Errorf("the run said:\n%s", log)
	}
}

func TestVersionsAreNotPooled(t *testing.T) {
	b := newBench(t)
	const file = "command: simulate particles --duration 2 --runs 1\nseeds: "
	b.write("v.yaml", file+"1")
	b.run("caliber", "sweep", "v.yaml", "--out", "v")
	state := filepath.Join("v", ".state", "seed=0.json")
	b.write(state, strings.Replace(b.read(state), `"version":"`, `"version":"before `, 1))
	b.run("caliber", "sweep", "v.yaml", "--out", "v")
	b.write("v.yaml", file+"2")
	b.fail("another version of Caliber", "sweep", "v.yaml", "--out", "v")
}
