package synthesis

import (
	"fmt"
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// Settings describe a run. The goal, the centre and the wells are points in the
// chosen coordinates, and the map's lengths are metres.
type Settings struct {
	Agents int                `yaml:"agents" help:"copies of the system, which do not interact" min:"1" max:"1000"`
	Seed   uint64             `yaml:"seed"   help:"seed of all randomness"`
	Policy string             `yaml:"policy" help:"what chooses the actions: the planner, or uniform chance as a baseline" oneof:"planner random"`
	Start  map[string]float64 `yaml:"start"  help:"starting values of states, by name"`

	Diffuse    []string  `yaml:"diffuse"     help:"the chosen coordinates by name, in place of coordinates"`
	Goal       []float64 `yaml:"goal"        help:"point to head for; without it, the cells marked G on the map"`
	GoalWeight float64   `yaml:"goal_weight" help:"cost per step and unit of distance to the goal, which on a map is by way of the doors" min:"0"`
	GoalRange  float64   `yaml:"goal_range"  help:"distance beyond which the goal cannot be sensed; 0 for no limit" min:"0"`
	Quadratic  float64   `yaml:"quadratic"   help:"cost per step and squared distance from the centre" min:"0"`
	Centre     []float64 `yaml:"centre"      help:"of the quadratic well; the origin if empty"`
	Wells      []Well    `yaml:"wells"       help:"Gaussian wells, such as [{at: [2, 0], depth: 1, width: 1}]"`

	Map      string  `yaml:"map"       help:"floor plan: a PNG picture, a text grid, n or house"`
	Cell     float64 `yaml:"cell"      help:"width of the map's cells; 0 is 0.5 for up to 100 cells a side and 0.05 beyond" min:"0"`
	Radius   float64 `yaml:"radius"    help:"distance to keep from walls; a foot keeps half of it" above:"0"`
	Tile     float64 `yaml:"tile"      help:"width of the squares that coverage counts" above:"0"`
	WallCost float64 `yaml:"wall_cost" help:"cost that the planner sees per step against a wall, or where a model is not safe" min:"0"`

	Effort   float64 `yaml:"effort" help:"price of an action at its bound where there is no entropy, as a share of the effect of random actions on the cost of a step" min:"0"`
	Headroom float64 `yaml:"headroom" help:"share of each action's range that a refined plan leaves for later corrections" min:"0" max:"0.9"`
	Refine   int     `yaml:"refine" help:"iterations of differential dynamic programming on each sampled plan, where there is no entropy, map or MuJoCo" min:"0" max:"1000"`

	Filter      bool             `yaml:"filter"       help:"pass actions through the safety filter"`
	BackupSteps int              `yaml:"backup_steps" help:"steps for which the filter predicts a backup policy" min:"1" max:"1e5"`
	Barrier     barrier.Settings `yaml:"barrier"      help:"the filter of a system with no backup policy"`

	Observe        map[string]string `yaml:"observe"    help:"for a plant: formulas that give states from its observation, such as {angle: 'atan2(sin, cos)'}"`
	FindDelay      bool              `yaml:"find_delay" help:"for a plant: if delay is 0, adopt the one of up to 10 steps that its response shows"`
	FindGains      bool              `yaml:"find_gains" help:"for a plant: plan with each action as strong as its response shows, from 0.5 to 1.5 times the model's"`
	FindDrift      bool              `yaml:"find_drift" help:"for a plant: plan with the steady error of the model's steps, as from a wind or a load"`
	SmoothReadings bool              `yaml:"smooth_readings" help:"for a plant: blend noisy readings with the model's predictions"`

	Planner mppi.Settings `yaml:",inline"`
}

// A Well adds -Depth exp(-|x - At|²/(2 Width²)) to the cost of each step.
type Well struct {
	At    []float64 `yaml:"at"`
	Depth float64   `yaml:"depth"`
	Width float64   `yaml:"width" above:"0"`
}

const usualWallCost = 15

// Defaults returns the settings of one agent that only follows its own cost.
func Defaults() Settings {
	s := Settings{
		Agents: 1, Policy: "planner", GoalWeight: 1, Radius: 0.1, Tile: 0.5, WallCost: usualWallCost,
		Effort: 0.01, Refine: 1, FindDelay: true, SmoothReadings: true, FindGains: true, FindDrift: true, Filter: true, BackupSteps: barrier.BackupSteps, Barrier: barrier.Defaults(), Planner: mppi.Defaults(),
	}
	p := &s.Planner
	p.Horizon, p.Samples, p.Correlation, p.NoiseRange, p.Ridge, p.Windup = 0, 256, 0.7, 100, 1e-3, 1
	return s
}

// check also numbers the chosen coordinates.
func (s *Settings) check(spec sim.Spec) error {
	states := spec.States
	if err := limits.Check(s); err != nil {
		return err
	}
	if len(s.Diffuse) > 0 {
		s.Planner.Coordinates = nil
	}
	for _, name := range s.Diffuse {
		if !slices.Contains(states, name) {
			return fmt.Errorf("diffuse: unknown state %q%s", name, settings.Suggest(name, states))
		}
		s.Planner.Coordinates = append(s.Planner.Coordinates, slices.Index(states, name))
	}
	var chosen []string
	for _, c := range s.Planner.Coordinates {
		if c >= len(states) {
			return fmt.Errorf("coordinates has %d, but the states are numbered 0 to %d", c, len(states)-1)
		} else if slices.Contains(chosen, states[c]) {
			return fmt.Errorf("the coordinate %s is chosen twice", states[c])
		}
		chosen = append(chosen, states[c])
	}
	if len(chosen) == 0 && (s.Planner.Alpha > 0 || s.Quadratic > 0 || len(s.Goal)+len(s.Wells) > 0) {
		return fmt.Errorf("alpha, goal, quadratic and wells act on chosen coordinates; set diffuse to some of %v", states)
	}
	fits := func(name string, point []float64) error {
		if len(point) != len(chosen) {
			return fmt.Errorf("%s has %d numbers, but the chosen coordinates are %v", name, len(point), chosen)
		}
		return nil
	}
	if err := fits("goal", s.Goal); err != nil && len(s.Goal) > 0 {
		return err
	}
	if err := fits("centre", s.Centre); err != nil && len(s.Centre) > 0 {
		return err
	}
	for i, well := range s.Wells {
		if err := fits(fmt.Sprintf("wells[%d].at", i), well.At); err != nil {
			return err
		}
	}
	return nil
}

// checkSize limits the agents' plans, and the feedback that goes with them, to 160 MB.
func (s *Settings) checkSize(spec sim.Spec, refined bool) error {
	const limit = 2e7
	steps, width := s.Planner.Delay+s.Planner.Horizon, len(spec.Low)
	if refined {
		width = (len(spec.Low)+1)*(len(spec.States)+1) + 16
	}
	if numbers := float64(s.Agents) * float64(steps) * float64(width); numbers > limit {
		return fmt.Errorf("%d agents that plan %d steps hold %.2g numbers; the limit is %.0g", s.Agents, steps, numbers, limit)
	}
	return nil
}
