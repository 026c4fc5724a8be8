//go:build unix

package process_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/env/process"
	"github.com/caliber/caliber/internal/must"
)

// The tasks here are shell scripts. A script's `say` answers one request, which
// it first copies to stderr.
const (
	prelude = `exec:say() { read -r request; echo "$request" >&2; printf '%s\n' "$1"; }; `
	opened  = `say '{"protocol":1,"observations":2,"low":[-1],"high":[1]}'; `
	started = opened + `say '{"observation":[0,0]}'; `
)

func open(t testing.TB, task string, s process.Settings) *process.Env {
	t.Helper()
	e, err := process.Open(task, s)
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, e.Close()) })
	return e
}

func TestAConversation(t *testing.T) {
	var log bytes.Buffer
	s := process.Defaults()
	s.Log, s.Arguments = &log, map[string]any{"mass": 2.5}
	e := open(t, prelude+`
		say '{"protocol":1,"observations":2,"names":["a","b"],"low":[-1,null],"high":[1,Infinity],"accepts":["mass"],`+
		`"episode_steps":9,"period":0.02,"no_reset":true,"angles":[1],"diffuse":[0,1],"ignore":[0]}'
		say '{"observation":"AAAAAAAA8D8AAAAAAAAAQA=="}'
		say '{"observation":[0.1,-3e-7],"reward":4,"terminated":true,"applied":[0.5,6]}'
		say '{"observation":"AAAAAAAAFEAAAAAAAAAYQA==","reward":0,"truncated":true}'
		cat >&2`, s)
	want := env.Spec{
		Observations: 2, Names: []string{"a", "b"}, Low: []float64{-1, math.Inf(-1)}, High: []float64{1, math.Inf(1)},
		EpisodeSteps: 9, Period: 20 * time.Millisecond, NoReset: true,
		Facts: env.Facts{Dt: 0.02, Angles: []int{1}, Diffuse: []int{0, 1}, Ignore: []int{0}},
	}
	if !reflect.DeepEqual(e.Spec(), want) {
		t.Errorf("got %+v, want %+v", e.Spec(), want)
	}
	x := make([]float64, 2)
	must.Succeed(t, e.Reset(x, 1<<40+7))
	got := fmt.Sprintln(x)
	_, err := e.Step(x, []float64{math.NaN(), 0})
	must.Fail(t, err, "action 0 is NaN")
	for _, action := range [][]float64{{3, 0.1}, {-0.25, 1e21}} {
		outcome, err := e.Step(x, action)
		got += fmt.Sprintln(x, outcome.Reward, outcome.Terminated, outcome.Truncated, outcome.Applied, err)
	}
	if want := "[1 2]\n[0.1 -3e-07] 4 true false [0.5 6] <nil>\n[5 6] 0 false true [] <nil>\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	must.Succeed(t, e.Close())
	if want := `{"op":"open","protocol":1,"arguments":{"mass":2.5},"film":false}
{"op":"reset","seed":7}
{"op":"step","action":[1,0.1]}
{"op":"step","action":[-0.25,1e+21]}
{"op":"stop"}
`; log.String() != want {
		t.Errorf("sent\n%swant\n%s", &log, want)
	}
}

func TestChatterAndWindowsLinesAreHarmless(t *testing.T) {
	e := open(t, prelude+"echo 'Hello from a library'; echo; "+opened+"say '\ufeff { \"observation\": [1, 2] }\r'", process.Defaults())
	x := make([]float64, 2)
	if err := e.Reset(x, 0); err != nil || x[1] != 2 {
		t.Errorf("got %v, %v", x, err)
	}
}

func TestASurplusAnswerIsAFault(t *testing.T) {
	const answer = `{"observation":[0,0],"reward":1}`
	for name, script := range map[string]string{
		"at once":            "say '" + answer + "\nchatter\n" + answer + "'; cat >&2",
		"always a step late": "say '" + answer + "'; say '" + answer + "'; say '" + answer + "'",
	} {
		t.Run(name, func(t *testing.T) {
			e, err := process.Open(prelude+started+script, process.Defaults())
			must.Succeed(t, err)
			x := make([]float64, 2)
			must.Succeed(t, e.Reset(x, 0))
			_, err = e.Step(x, []float64{0})
			must.Succeed(t, err)
			_, err = e.Step(x, []float64{0})
			must.Fail(t, errors.Join(err, e.Close()), "more answers than it got requests")
		})
	}
}

func TestFaultsInOpening(t *testing.T) {
	const head = `{"protocol":1,"observations":1,`
	for script, want := range map[string]string{
		`no-such-program`:                              "exit status 127",
		`say '{"error":"no motor\u001b[2J"}'`:          "no motor [2J",
		`say '{"protocol":2}'`:                         `"protocol" is 2`,
		`say '` + head + `"low":[2],"high":[1]}'`:      "low 2 above high 1",
		`say '` + head + `"low":0,"high":1}'`:          "0 stands where a list of numbers must",
		`say '` + head + `"period":1e30}'`:             "period is 1e+30",
		`say '{"protocol":1,"observations":12345678}'`: "from 1 to 10000",
		opened: `no setting "mas"; it accepts none`,
	} {
		s := process.Defaults()
		s.Arguments = map[string]any{"mas": 1}
		_, err := process.Open(prelude+script, s)
		must.Fail(t, err, want)
	}
	for task, want := range map[string]string{"exec:": "must follow the colon", "gym:": "must follow the colon", "zebra": "is not exec:"} {
		_, err := process.Open(task, process.Defaults())
		must.Fail(t, err, want)
	}
}

func TestFaultsInAStep(t *testing.T) {
	for script, want := range map[string]string{
		`exit 3`:             "ended without answering (exit status 3)",
		`kill -9 $$`:         "signal: killed",
		`sleep 600 & exit 4`: "exit status 4",
		`sleep 600`:          "no answer in 0.5 s",
		`while echo 'last words'; do sleep 0.2; done`:      "no answer in 0.5 s",
		`read -r _; printf '{"observation":[0'`:            "unexpected EOF",
		`say '{"error":"too hot"}'`:                        "too hot",
		`say '{"observation":[0],"reward":0}'`:             "observation has 1 numbers, not the 2",
		`say '{"observation":[[0,0]],"reward":0}'`:         "[0 stands where a number must",
		`say '{"observation":"AAAA","reward":0}'`:          "nor float64s in base64",
		`say '{"reward":0}'`:                               "observation has 0 numbers",
		`say '{"observation":[0,NaN],"reward":0}'`:         "observation 1 is NaN",
		`say '{"observation":[-nan,0],"reward":0}'`:        "observation 0 is NaN",
		`say '{"observation":[0,null],"reward":0}'`:        "observation 1 is NaN",
		`say '{"observation":[1e39,0],"reward":0}'`:        "observation 0 is 1e+39",
		`say '{"observation":[0,"1"],"reward":0}'`:         `"1" stands where a number must`,
		`say '{"observation":[0,0],"reward":-Infinity}'`:   "reward is -Inf",
		`say '{"observation":[0,0]}'`:                      "reward is missing",
		`say '{"observation":[0,0],"done":true}'`:          `unknown field "done"`,
		`say '{"observation":[0,0],"terminated":1}'`:       `"terminated" needs true or false`,
		`say '{"reward":0,"applied":[0,0]}'`:               "applied action has 2 numbers",
		`say '{"observation":[0,0],"reward":0}{"a":true}'`: "more follows",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			s := process.Defaults()
			s.StopTimeout = 0.2
			if strings.HasPrefix(want, "no answer") {
				s.Timeout = 0.5
			}
			e := open(t, prelude+"seq 99 >&2; echo 'last words' >&2; "+started+script, s)
			x := make([]float64, 2)
			must.Succeed(t, e.Reset(x, 0))
			_, err := e.Step(x, []float64{0})
			must.Fail(t, err, want, "\n  99\n  last words")
			if lines := strings.Count(fmt.Sprint(err), "\n"); lines > 13 {
				t.Errorf("the error has %d lines", lines)
			}
			if again := e.Reset(x, 0); !errors.Is(again, err) {
				t.Errorf("after the fault, got %v", again)
			}
		})
	}
}

// stubborn returns a task that ignores every request to end and has a child
// like itself. The reader reaches its end when both are gone.
func stubborn(t *testing.T) (task string, alive func() io.Reader) {
	path := filepath.Join(t.TempDir(), "alive")
	must.Succeed(t, syscall.Mkfifo(path, 0o600))
	opening := make(chan *os.File)
	go func() {
		fifo, _ := os.Open(path)
		opening <- fifo
	}()
	return prelude + `trap '' TERM HUP PIPE; exec 3>"` + path + `"; sleep 600 & ` + started + "wait", func() io.Reader {
		fifo := <-opening
		t.Cleanup(func() { must.Succeed(t, fifo.Close()) })
		return fifo
	}
}

func TestCloseInterruptsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	task, alive := stubborn(t)
	s := process.Defaults()
	s.StopTimeout, s.Timeout = 0, 1e6
	e := open(t, task, s)
	x := make([]float64, 2)
	must.Succeed(t, e.Reset(x, 0))
	time.AfterFunc(10*time.Millisecond, func() { _ = e.Close() })
	_, err := e.Step(x, []float64{0})
	must.Fail(t, err, "signal: killed")
	_, err = io.ReadAll(alive())
	must.Succeed(t, err)
}

func TestNothingOutlivesAKilledCaliber(t *testing.T) {
	if task := os.Getenv("CALIBER_TEST_TASK"); task != "" {
		s := process.Defaults()
		s.StopTimeout = 0
		open(t, task, s)
		fmt.Println("open")
		time.Sleep(time.Hour)
	}
	t.Parallel()
	task, alive := stubborn(t)
	caliber := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	caliber.Env = append(os.Environ(), "CALIBER_TEST_TASK="+task)
	out, err := caliber.StdoutPipe()
	must.Succeed(t, err)
	must.Succeed(t, caliber.Start())
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "open\n" {
		t.Fatalf("got %q", line)
	}
	fifo := alive()
	must.Succeed(t, caliber.Process.Kill())
	must.Fail(t, caliber.Wait(), "killed")
	_, err = io.ReadAll(fifo)
	must.Succeed(t, err)
}

func TestARewardAfterAPackedObservation(t *testing.T) {
	for reward, fault := range map[string]string{
		"-2.5e-1": "", `-0.25,"truncated":false`: "", "NaN": "reward is missing", "1e999": "reward is +Inf", "0x1p2": "answer is wrong", "1}": "more follows",
	} {
		e := open(t, prelude+opened+`say '{"observation":"AAAAAAAA8D8AAAAAAAAAQA==","reward":`+reward+`}'`, process.Defaults())
		x := make([]float64, 2)
		if outcome, err := e.Step(x, make([]float64, len(e.Spec().Low))); fault != "" {
			must.Fail(t, err, fault)
		} else if err != nil || outcome.Reward != -0.25 || x[0] != 1 || x[1] != 2 {
			t.Errorf("%q gives %v, %v, %v", reward, x, outcome, err)
		}
	}
}

// With one thread the pipes are used through raw system calls, which nothing can interrupt.
func TestOneThreadNeverHangsOnATask(t *testing.T) {
	threads := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(threads) })
	t.Run("conversation", TestAConversation)
	t.Run("interruption", TestCloseInterruptsAndLeavesNothing)

	s := process.Defaults()
	s.Timeout, s.StopTimeout = 0.1, 0
	e, x := open(t, prelude+started+"sleep 60", s), make([]float64, 2)
	must.Succeed(t, e.Reset(x, 0))
	_, err := e.Step(x, []float64{0})
	must.Fail(t, err, "no answer in 0.1 s")
}
