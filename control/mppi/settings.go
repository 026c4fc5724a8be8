package mppi

import (
	"errors"
	"fmt"
	"math"

	"github.com/caliber/caliber/internal/limits"
)

// Settings configure a Planner. Start from Defaults.
//
// A half-range is half the distance between an action's bounds, or 1 for an
// action that lacks one of them.
type Settings struct {
	Samples int `yaml:"samples" help:"rollouts per pass, rounded up to whole blocks" min:"1" max:"1e7"`
	Horizon int `yaml:"horizon" help:"steps planned ahead; with known dynamics, 0 finds a number that suits the system" min:"0" max:"1e5"`
	Block   int `yaml:"block"   help:"samples rolled out together, a multiple of 16; 0 chooses by the problem's size" min:"0" max:"65536"`
	Tuning  `yaml:",inline"`

	Correlation float64 `yaml:"correlation"  help:"a in the noise n[t] = a n[t-1] + b e[t]" min:"0" max:"1"`
	Innovation  float64 `yaml:"innovation"   help:"b in that noise, which starts from n = 0; 0 keeps its size the same at every step" min:"0"`
	Knots       int     `yaml:"knots"        help:"draw noise at this many evenly spaced steps and interpolate; 0 draws at every step" min:"0"`
	NarrowShare float64 `yaml:"narrow_share" help:"share of samples that get less noise" min:"0" max:"1"`
	NarrowNoise float64 `yaml:"narrow_noise" help:"their noise, as a share of the others'" min:"0" max:"1"`
	NoiseRange  float64 `yaml:"noise_range"  help:"above 1, the noise of the samples ranges evenly in its logarithm down to 1 over this, so that a settled plan is refined and not shaken" min:"0"`
	Incumbent   bool    `yaml:"incumbent"    help:"roll out one sample with no noise"`

	ControlCost float64 `yaml:"control_cost" help:"weight of the importance term u n / variance, which pulls the plan toward zero" min:"0"`
	Windup      float64 `yaml:"windup"       help:"0 moves the plan by the clipped actions; 1 or more moves it by the raw noise, up to this many half-ranges" min:"0"`
	Smooth      bool    `yaml:"smooth"       help:"pass the plan through a five-point Savitzky-Golay filter"`
	Tail        string  `yaml:"tail"         help:"the action that a shifted plan ends in" oneof:"zero repeat mean"`
	Forget      float64 `yaml:"forget"       help:"share by which the plan shrinks toward zero at each shift" min:"0" max:"1"`
	Delay       int     `yaml:"delay"        help:"steps between sending an action and its taking effect" min:"0" max:"1e4"`

	Coordinates []int   `yaml:"coordinates" help:"state coordinates whose path entropy is measured, from 0" min:"0"`
	Ridge       float64 `yaml:"ridge"       help:"added to the diagonal of a path's weighted covariance" above:"0"`
	Window      int     `yaml:"window"      help:"average the entropy over windows of this many states; 0 takes the whole rollout" min:"0"`
	Stride      int     `yaml:"stride"      help:"steps between the starts of windows" min:"1"`

	// Nominal is the action that stands for zero in Reset, Tail and Forget, such as the
	// thrust of hovering. Nil means zero itself.
	Nominal []float64 `yaml:"-"`
	// Inspect keeps the states of every rollout, for Planner.Best.
	Inspect bool `yaml:"-"`
	// Threads limits the planner's threads; 0 means GOMAXPROCS. No result
	// depends on it.
	Threads int `yaml:"-"`
}

// Tuning holds the settings that may change between plans, as fields of the
// Planner.
type Tuning struct {
	Passes  int       `yaml:"passes"  help:"rounds of sampling and updating per plan" min:"1" max:"1e4"`
	Noise   []float64 `yaml:"noise"   help:"standard deviation of the noise e in half-ranges: one value, or one per action" min:"0"`
	Lambda  float64   `yaml:"lambda"  help:"temperature of the weights, in units of cost; 0 finds the one that holds ess" min:"0"`
	ESS     float64   `yaml:"ess"     help:"effective sample size to hold when lambda is 0, as a share of the samples" above:"0" max:"0.99"`
	Alpha   float64   `yaml:"alpha"   help:"weight of the path entropy, in units of cost or, for a learning agent, of its alpha_unit" min:"0"`
	Weights []float64 `yaml:"weights" help:"scale of each of the coordinates in the entropy; if empty, 1 or, for a learning agent, 1 over its typical change" min:"0"`
	// MinLambda is the least temperature that is found for ess. Differences of cost well under it
	// are ignored, so it should be about the size of their error.
	MinLambda float64 `yaml:"-"`
	// Seed and a plan's step number determine its noise.
	Seed uint64 `yaml:"-"`
}

// Defaults returns settings that assume nothing about the scale of the cost.
func Defaults() Settings {
	return Settings{
		Samples:     512,
		Horizon:     30,
		Tuning:      Tuning{Passes: 1, Noise: []float64{0.5}, ESS: 0.05},
		NarrowNoise: 0.3,
		Incumbent:   true,
		Tail:        "zero",
		Ridge:       1e-6,
		Stride:      1,
	}
}

// maxNumbers limits a planner's memory to 4 GB.
const maxNumbers = 5e8

func (s *Settings) check(states int, low, high []float64) error {
	if err := limits.Check(s); err != nil {
		return err
	}
	if states < 1 || len(low) == 0 || len(low) != len(high) {
		return fmt.Errorf("a planner needs states and both bounds of each action; it has %d states, %d lower and %d upper bounds", states, len(low), len(high))
	}
	for a := range low {
		if !(low[a] <= high[a]) || math.IsInf(low[a], 1) || math.IsInf(high[a], -1) {
			return fmt.Errorf("action %d has the bounds [%g, %g], which no number lies within", a, low[a], high[a])
		}
	}
	for _, c := range s.Coordinates {
		if c >= states {
			return fmt.Errorf("coordinates has %d, but the state's are numbered 0 to %d", c, states-1)
		}
	}
	switch numbers := float64(s.Samples) * float64(s.Delay+s.Horizon+1) * float64(states+2*len(low)); {
	case s.Horizon == 0:
		return errors.New("horizon is 0; it must be at least 1")
	case s.Nominal != nil && len(s.Nominal) != len(low):
		return fmt.Errorf("the nominal action has %d numbers for %d actions", len(s.Nominal), len(low))
	case numbers > maxNumbers:
		return fmt.Errorf("%d samples of %d steps hold %.2g numbers; the limit is %.0g", s.Samples, s.Delay+s.Horizon, numbers, maxNumbers)
	case s.Block%16 != 0:
		return fmt.Errorf("block is %d; it must be a multiple of 16", s.Block)
	case s.Windup > 0 && s.Windup < 1:
		return fmt.Errorf("windup is %g; it must be 0 or at least 1", s.Windup)
	case s.Window == 1:
		return errors.New("window is 1; a covariance needs at least 2 states")
	case s.Knots > s.Horizon:
		return fmt.Errorf("knots is %d; it must be at most the horizon, %d", s.Knots, s.Horizon)
	}
	return s.Tuning.check(len(low), len(s.Coordinates))
}

// check runs before every plan, so it reflects only when something is wrong.
func (t *Tuning) check(actions, coordinates int) error {
	switch {
	case !(t.Passes > 0 && t.ESS > 0 && t.ESS < 1 && usable(t.Lambda, t.Alpha) && usable(t.Noise...) && usable(t.Weights...)):
		return limits.Check(*t)
	case len(t.Noise) != 1 && len(t.Noise) != actions:
		return fmt.Errorf("noise has %d values; it needs one, or one for each of the %d actions", len(t.Noise), actions)
	case len(t.Weights) != 0 && len(t.Weights) != coordinates:
		return fmt.Errorf("weights has %d values for %d coordinates", len(t.Weights), coordinates)
	case t.Alpha > 0 && coordinates == 0:
		return fmt.Errorf("alpha is %g, but no coordinates are chosen for the entropy", t.Alpha)
	}
	return nil
}

// usable reports whether all the numbers are finite and not negative.
func usable(numbers ...float64) bool {
	for _, x := range numbers {
		if !(x >= 0 && x <= math.MaxFloat64) {
			return false
		}
	}
	return true
}

// blockSize leaves a block for each of several threads, and otherwise makes rows
// long enough to repay a call of package vec.
func (s *Settings) blockSize() int {
	sixteens := (s.Samples + 15) / 16
	switch {
	case s.Block > 0:
		return min(s.Block, 16*sixteens)
	case s.Samples > 448:
		return 128
	default:
		return min(64, 16*((sixteens+1)/2))
	}
}
