package env_test

import (
	"encoding/json"
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
)

// A recording is what testdata/record.py saw Gymnasium do on one task.
type recording struct {
	Steps []struct {
		State, Action, Observation []float64
		Reward                     float64
	}
	Gait struct {
		Start  []float64
		Return float64
	}
}

func recorded(t *testing.T, name string) recording {
	t.Helper()
	text, err := os.ReadFile("testdata/gymnasium.json")
	must.Succeed(t, err)
	var file struct{ Tasks map[string]recording }
	must.Succeed(t, json.Unmarshal(text, &file))
	if len(file.Tasks[name].Steps) == 0 {
		t.Fatalf("no steps of %s are recorded", name)
	}
	return file.Tasks[name]
}

func builtin(t testing.TB, name string) (task env.Env, observation []float64) {
	t.Helper()
	parameters, _ := env.Builtin(name)
	task, err := parameters.Env()
	must.Succeed(t, err)
	return task, make([]float64, task.Spec().Observations)
}

// place puts a built-in task in a state, at the start of an episode.
func place(t *testing.T, task env.Env, state ...float64) {
	t.Helper()
	must.Succeed(t, task.(env.Saver).Restore(append(state[:len(state):len(state)], 0)))
}

// play returns the reported return and the length of the rest of an episode.
func play(t *testing.T, task env.Env, policy func(step int) []float64) (total float64, steps int) {
	t.Helper()
	observation := make([]float64, task.Spec().Observations)
	for ; ; steps++ {
		outcome, err := task.Step(observation, policy(steps))
		must.Succeed(t, err)
		total += outcome.Reward + outcome.Forfeit
		if outcome.Terminated {
			t.Fatal("the task terminated")
		}
		if outcome.Truncated {
			return total, steps + 1
		}
	}
}

func TestStepsAgreeWithGymnasium(t *testing.T) {
	for _, name := range []string{"pendulum", "swimmer", "swimmer-light"} {
		task, observation := builtin(t, name)
		steps, worst := recorded(t, name).Steps, 0.0
		for _, step := range steps {
			place(t, task, step.State...)
			outcome, err := task.Step(observation, step.Action)
			must.Succeed(t, err)
			worst = max(worst, math.Abs(outcome.Reward-step.Reward), floats.Distance(observation, step.Observation, math.Inf(1)))
		}
		t.Logf("%s: largest difference in %d steps: %.2g", name, len(steps), worst)
		if !(worst < 1e-6) {
			t.Errorf("%s differs by %g", name, worst)
		}
	}
}

func TestRecordedSwimmersMeetTheirLimits(t *testing.T) {
	for _, name := range []string{"swimmer", "swimmer-light"} {
		kinds := map[[2]bool]int{}
		for _, step := range recorded(t, name).Steps {
			const limit = 100 * math.Pi / 180
			kinds[[2]bool{math.Abs(step.State[3]) > limit, math.Abs(step.State[4]) > limit}]++
		}
		if len(kinds) != 4 {
			t.Errorf("%s: the steps by joints at a limit are %v, not of all four kinds", name, kinds)
		}
	}
}

func TestGaitAgreesWithMuJoCo(t *testing.T) {
	for _, name := range []string{"swimmer", "swimmer-light"} {
		task, _ := builtin(t, name)
		gait := recorded(t, name).Gait
		place(t, task, gait.Start...)
		total, steps := play(t, task, func(step int) []float64 {
			return []float64{math.Sin(0.1 * float64(step)), math.Sin(0.1*float64(step) - 1.5)}
		})
		t.Logf("%s: return %.12g, MuJoCo's %.12g", name, total, gait.Return)
		if steps != 1000 || !(math.Abs(total/gait.Return-1) < 1e-6) {
			t.Errorf("%s: return %g in %d steps, want %g in 1000", name, total, steps, gait.Return)
		}
	}
}

// Under full thrust for n steps and full braking for n, Euler's method moves
// a unit mass by (n dt)² and stops it.
func TestPointMassUnderBangBang(t *testing.T) {
	task, err := env.PointMass{Beta: 0.01}.Env()
	must.Succeed(t, err)
	place(t, task, -1, -1, 0, 0)
	bangBang := func(step, n int) float64 { return []float64{1, -1, 0}[min(step/n, 2)] }
	total, steps := play(t, task, func(step int) []float64 { return []float64{bangBang(step, 100), bangBang(step, 10)} })
	if end := task.(env.Saver).Save()[:4]; steps != 1000 || floats.Norm(end, 2) > 1e-9 {
		t.Errorf("ended at %v after %d steps, want at rest at the origin after 1000", end, steps)
	}
	// In continuous time an axis costs 23/30 of the time to the switch.
	if want := -23. / 30 * (100 + 10); math.Abs(total-want) > 0.1 {
		t.Errorf("return %g, want about %g", total, want)
	}
}

func TestLeavingForfeitsTheRest(t *testing.T) {
	task, _ := builtin(t, "pointmass")
	place(t, task, 0, 4.75, 0, 1)
	total, steps := play(t, task, func(int) []float64 { return []float64{0, 0} })
	if want := -(4.85*4.85 + 4.95*4.95 + 998*5.05*5.05); steps != 3 || math.Abs(total-want) > 1e-6 {
		t.Errorf("return %g in %d steps, want %g in 3", total, steps, want)
	}
}

func BenchmarkStep(b *testing.B) {
	for _, name := range env.Builtins() {
		b.Run(name, func(b *testing.B) {
			task, observation := builtin(b, name)
			action := make([]float64, len(task.Spec().Low))
			b.ReportAllocs()
			for step := 0; b.Loop(); step++ {
				for i := range action {
					action[i] = float64((step/30+i)&2 - 1)
				}
				_, err := task.Step(observation, action)
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
