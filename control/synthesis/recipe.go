package synthesis

import (
	"math"
	"slices"

	_ "github.com/caliber/caliber/env/process" // simulates the MJCF models that files name
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/task/model"
)

// A Plant is the task to be controlled. To move on a map, its system needs states
// named x and y.
type Plant = task.Task

// A Recipe is a task before it is made, with the settings that suit it.
type Recipe struct {
	// Parameters points to the system's own settings, such as a *robot.Hopper.
	Parameters any      `yaml:"system" help:"the system's own parameters"`
	Settings   Settings `yaml:",inline"`

	definition *task.Definition
}

// Plant checks the parameters and makes the plant, which serves one Run.
func (r *Recipe) Plant() (Plant, error) { return r.definition.Task() }

// New starts a run of the recipe.
func (r *Recipe) New() (*Run, error) {
	plant, err := r.Plant()
	if err != nil {
		return nil, err
	}
	if check := r.definition.CheckEnding; check != nil {
		if err := check(); err != nil {
			return nil, err
		}
	}
	return New(plant, r.Settings)
}

// Find returns the recipe of a built-in system, or of a model's YAML file.
func Find(name string) (*Recipe, error) {
	definition, err := model.Find(name)
	if err != nil {
		return nil, err
	}
	t, err := definition.Task()
	if err != nil {
		return nil, err
	}
	return &Recipe{Parameters: definition.Parameters, Settings: settingsFor(t, definition.Parameters), definition: definition}, nil
}

// settingsFor follows a task's cost, or explores if it has none.
func settingsFor(t task.Task, parameters any) Settings {
	s, states := Defaults(), t.System.Spec().States
	p := &s.Planner
	if x, y := slices.Index(states, "x"), slices.Index(states, "y"); x >= 0 && y >= 0 {
		p.Coordinates = []int{x, y}
	}
	switch parameters.(type) {
	case *robot.DoubleIntegrator:
		s.explore()
		p.Forget = 0.4
	case *robot.Hopper:
		p.Samples, p.Block, p.Alpha, p.Noise = 256, 128, 20, []float64{0.3}
		p.Lambda, p.Forget, p.Windup, p.Correlation, p.NoiseRange, s.Effort, s.Refine = 1, 0.5, 0, 0, 0, 0, 0
	case *robot.Acrobot:
		p.Horizon = 40
	case *robot.Maze:
		s.Map, s.Goal = "house", []float64{robot.MazeGoalX, robot.MazeGoalY}
	case *robot.PointMass:
	case *robot.Swimmer:
		p.Samples, p.Horizon, p.Knots, p.Correlation, p.NoiseRange, s.Effort, s.Refine = 32, 40, 6, 0, 0, 0, 0
	default:
		if t.Cost == nil && t.Final == nil {
			s.explore()
		} else if !hasCheapDerivatives(t.System) { // sampling alone must give smooth plans, and hold a load
			p.Knots, p.Correlation, p.Tail = 6, 0, "mean"
		}
		if _, remote := t.System.(sim.Remote); remote { // rollouts are dear, so there are no trials of the horizon
			p.Samples, p.Horizon = 128, int(min(max(usualHorizon, math.Round(0.8/t.System.Spec().Dt)), 4*usualHorizon))
		}
		if len(t.Diffuse) > 0 {
			p.Coordinates = t.Diffuse
		}
	}
	return s
}

// explore sets the planner to roam. Left and right are worth the same entropy, so a mean
// over many samples would go nowhere; and with a small ridge the most entropy lies in a
// circle, which covers no ground.
func (s *Settings) explore() {
	p := &s.Planner
	p.Alpha, p.NoiseRange, p.Forget, p.ESS, p.Ridge = 10, 0, 0.1, 0.01, 0.1
	s.Effort, s.Refine = 0, 0 // so that alpha = 0 differs in nothing else
}
