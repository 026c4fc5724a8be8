package env_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
)

// Moving an ignored coordinate, or turning an angle once round, must move only
// that coordinate of the next state and leave the reward alone.
func TestSwimmerFactsAreTrue(t *testing.T) {
	task, want := builtin(t, "swimmer")
	spec, got := task.Spec(), slices.Clone(want)
	rapid.Check(t, func(r *rapid.T) {
		state := rapid.SliceOfN(rapid.Float64Range(-1.8, 1.8), 10, 10).Draw(r, "state")
		action := rapid.SliceOfN(rapid.Float64Range(-1, 1), 2, 2).Draw(r, "action")
		shift := make([]float64, len(state))
		for _, i := range spec.Ignore {
			shift[i] = rapid.Float64Range(-100, 100).Draw(r, "shift")
		}
		for _, i := range spec.Angles {
			shift[i] = 2 * math.Pi
		}
		place(t, task, state...)
		plain, err := task.Step(want, action)
		must.Succeed(t, err)
		floats.Add(state, shift)
		place(t, task, state...)
		shifted, err := task.Step(got, action)
		must.Succeed(t, err)
		if floats.Sub(got, shift); !floats.EqualApprox(got, want, 1e-9) || math.Abs(plain.Reward-shifted.Reward) > 1e-9 {
			r.Fatalf("got %v and reward %g, want %v and %g", got, shifted.Reward, want, plain.Reward)
		}
	})
}

func TestSwimmerIsStableAtAnyTailMass(t *testing.T) {
	for _, mass := range []float64{0.01, 0.05, 0.1, 100} {
		task, err := env.Swimmer{TailMass: mass}.Env()
		must.Succeed(t, err)
		for _, hold := range []int{1, 3, 10, 40} {
			observation := make([]float64, 10)
			must.Succeed(t, task.Reset(observation, 1))
			play(t, task, func(step int) []float64 {
				return []float64{float64(step/hold&2 - 1), float64((step/hold+1)&2 - 1)}
			})
			if state := task.(env.Saver).Save(); floats.Norm(state[5:10], 2) > 50 {
				t.Errorf("tail mass %g, hold %d: ended at %v", mass, hold, state)
			}
		}
	}
}

func TestStepsAllocateNothingAndOutlastTheEpisode(t *testing.T) {
	for _, name := range env.Builtins() {
		task, observation := builtin(t, name)
		spec := task.Spec()
		allocations := testing.AllocsPerRun(2*spec.EpisodeSteps, func() {
			if _, err := task.Step(observation, spec.High); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %g allocations in a step", name, allocations)
		}
		if len(task.(env.Pictured).Picture()) == 0 {
			t.Errorf("%s draws nothing", name)
		}
	}
}

func TestActionsAreConfined(t *testing.T) {
	task, observation := builtin(t, "pointmass")
	if _, err := task.Step(observation, []float64{7, -7}); err != nil || observation[2] != 0.1 || observation[3] != -0.1 {
		t.Errorf("got %v, %v, want the velocity (0.1, -0.1)", observation, err)
	}
	for _, action := range [][]float64{{0}, {0, math.NaN()}, {math.Inf(1), 0}} {
		if _, err := task.Step(observation, action); err == nil {
			t.Errorf("action %v was taken", action)
		}
	}
}

func TestBadParametersAndStatesAreRefused(t *testing.T) {
	for _, parameters := range []env.Parameters{env.Swimmer{}, env.Pendulum{}, env.PointMass{Beta: -1}} {
		if _, err := parameters.Env(); err == nil {
			t.Errorf("%#v made a task", parameters)
		}
	}
	task, _ := builtin(t, "pendulum")
	for _, state := range [][]float64{nil, {0, math.NaN(), 0}, {0, 0, -1}, {0, 0, 1e30}} {
		if task.(env.Saver).Restore(state) == nil {
			t.Errorf("state %v was restored", state)
		}
	}
}
