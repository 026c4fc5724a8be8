package env

import (
	"math"
	"testing"

	"github.com/caliber/caliber/internal/settings"
)

func TestFormulaTaskTakesItsParameters(t *testing.T) {
	p, err := ReadFormula("../examples/models/unicycle.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if err := settings.Of("goal_y", 0).Apply(p); err != nil {
		t.Fatal(err)
	}
	task, err := p.Env()
	if err != nil {
		t.Fatal(err)
	}
	observation := make([]float64, 3)
	if err := task.Reset(observation, 1); err != nil {
		t.Fatal(err)
	}
	outcome, err := task.Step(observation, []float64{1, 0})
	if err != nil || math.Abs(outcome.Reward+2.95*2.95) > 1e-12 || observation[0] != 0.05 {
		t.Errorf("%+v at %v, %v", outcome, observation, err)
	}
}

func TestAcrobotSurvivesAHeldTorque(t *testing.T) {
	p, _ := Builtin("acrobot")
	task, err := p.Env()
	if err != nil {
		t.Fatal(err)
	}
	o := make([]float64, 6)
	if err := task.Reset(o, 1); err != nil {
		t.Fatal(err)
	}
	for range 2000 {
		outcome, err := task.Step(o, []float64{10})
		want := o[1] + o[1]*o[2] + o[0]*o[3] - 2 - 0.01*(o[4]*o[4]+o[5]*o[5])
		if err != nil || math.Abs(outcome.Reward-want) > 1e-9 {
			t.Fatalf("reward %v, want %v; %v", outcome.Reward, want, err)
		}
	}
}
