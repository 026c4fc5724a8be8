package maxdiff

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/nn"
)

// Settings configure an Agent. Start from Defaults or Thesis. A decision is one
// action, held for Hold steps; the horizon, the discount and the updates count
// decisions.
type Settings struct {
	mppi.Settings `yaml:",inline"`
	AlphaUnit     string  `yaml:"alpha_unit"  help:"reward takes alpha as it is; spread takes it as the entropy's standard deviation, relative to that of the return or reward that it is added to" oneof:"reward spread"`
	EarlyAlpha    float64 `yaml:"early_alpha" help:"factor on alpha at the start of training" min:"0"`
	Early         int     `yaml:"early"       help:"decisions for which that factor holds" min:"0"`
	Fade          int     `yaml:"fade" help:"further decisions after which the factor is halfway back to 1; 0 ends it at once" min:"0"`
	Warmup        int     `yaml:"warmup" help:"decisions taken at random before the first plan" min:"0"`
	Hold          int     `yaml:"hold"        help:"action repeat: steps for which an action is held; 0 measures it in the first steps" min:"0" max:"1000"`
	History       int     `yaml:"history" help:"observations that the agent sees, of the present decision and those before; 0 finds out whether the past helps" min:"0" max:"100"`
	Int8          bool    `yaml:"int8" help:"roll out in int8; training is always float32"`

	Hidden        []int   `yaml:"hidden"    help:"widths of the model's hidden layers" min:"1" max:"16384"`
	Normalise     bool    `yaml:"normalise" help:"give the networks standard units and use the task's angles and ignored coordinates"`
	MeanReversion bool    `yaml:"mean_reversion" help:"with normalise: the model predicts what is left after each coordinate's reversion to its mean, and the networks' inputs have their spikes clipped"`
	Batch         int     `yaml:"batch"     help:"decisions per update" min:"1" max:"65536"`
	Recency       float64 `yaml:"recency"   help:"a batch draws decisions whose age, as a share of the replay, is a uniform number to the power of 1 plus this" min:"0" max:"10"`
	Updates       float64 `yaml:"updates"   help:"updates per decision" min:"0" max:"1e4"`
	Rate          float64 `yaml:"rate"      help:"Adam's learning rate" above:"0" max:"1"`
	Anneal        int     `yaml:"anneal"    help:"updates after which the rate falls as one over their square root; 0 keeps it" min:"0"`
	Decay         float64 `yaml:"decay"     help:"L2 decay of the networks' parameters" min:"0" max:"1"`
	WeightDecay   float64 `yaml:"weight_decay" help:"decoupled weight decay, as in AdamW" min:"0" max:"1"`
	BetaNLL       float64 `yaml:"beta_nll" help:"0 fits the model by likelihood, and 1 by squared error" min:"0" max:"1"`
	Replay        int     `yaml:"replay"    help:"decisions remembered" min:"2" max:"1e9"`

	Critic        string  `yaml:"critic"        help:"short sums a short action value along a rollout; policy plans around a learned policy and ends in its value" oneof:"short policy"`
	CriticHidden  []int   `yaml:"critic_hidden" help:"widths of the hidden layers of the value and the policy; empty takes hidden" min:"1" max:"16384"`
	Discount      float64 `yaml:"discount"      help:"per decision; with a policy, 0 chooses it by the hold" min:"0" max:"0.9999"`
	NStep         int     `yaml:"n_step" help:"with a policy: real decisions summed in the value's target" min:"1" max:"1000"`
	Imagination   int     `yaml:"imagination" help:"with a policy: mean length in decisions of the rollouts in the model that it and the value also learn from; 0 learns from real decisions alone" min:"0" max:"1000"`
	Tau           float64 `yaml:"tau" help:"with a policy: the share by which the target value moves toward the learned one in each update" above:"0" max:"1"`
	Averaging     int     `yaml:"averaging" help:"with a policy: updates over which the networks are averaged for eval, act and export; 0 takes the latest" min:"0"`
	RelativeError bool    `yaml:"relative_error" help:"with a policy, in a task that does not terminate: fit values far below the mean by their relative error"`
	TDLambda      float64 `yaml:"td_lambda" help:"with a policy: lambda of a rollout's lambda-return; 1 values only its end" min:"0" max:"1"`
	Entropy       float64 `yaml:"entropy" help:"with a policy: its target entropy per action in nats, with the bounds scaled to -1 and 1" min:"-10" max:"0.69"`
	PolicyNoise   float64 `yaml:"policy_noise" help:"with a policy: the share of its noise that is added to actions in training" min:"0" max:"2"`
}

// Defaults returns one rule for every task, which depends only on the task's
// dimensions and stated facts.
func Defaults(spec env.Spec) Settings {
	actions := max(1, len(spec.Low))
	width := func(factor float64, most int) int {
		return min(max(kernel.RoundUp(int(factor*math.Cbrt(float64(spec.Observations+actions)))), 64), most)
	}
	model, critic := width(64, 512), width(44, 256)
	warmup := min(max(100*actions*actions, 256), 4000)
	s := Settings{
		Settings:  mppi.Defaults(),
		AlphaUnit: "spread", EarlyAlpha: 30, Early: warmup, Fade: min(500*actions*actions, 10_000), Warmup: warmup, Int8: true,
		Hidden: []int{model, model}, CriticHidden: []int{critic, critic}, Normalise: true, MeanReversion: true,
		Batch: 64, Recency: 0.5, Replay: 1e6,
		Updates: 2, Rate: min(2e-3, 0.4/float64(model)), Anneal: 10_000, WeightDecay: 0.05, BetaNLL: 0.5,
		Critic: "policy", NStep: 3, Imagination: 5, Averaging: 500, RelativeError: true, Tau: 0.05,
		TDLambda: 0.8, Entropy: -0.85, PolicyNoise: 0.5,
	}
	s.Samples, s.Horizon, s.Block = 64, min(max(12/actions, 3), 6), 32
	s.Noise, s.Correlation, s.Forget, s.ESS = []float64{0.3 * math.Sqrt(2/float64(max(actions, 2)))}, 0.3, 0.3, 0.1
	s.Alpha, s.Ridge, s.Coordinates = 0.01, 0.1, slices.Clone(spec.Diffuse)
	if len(s.Coordinates) == 0 {
		for c := range spec.Observations {
			s.Coordinates = append(s.Coordinates, c)
		}
	}
	return s
}

// Thesis returns the settings with which the thesis trains its swimmers.
func Thesis() Settings {
	s := Settings{
		Settings:  mppi.Defaults(),
		AlphaUnit: "reward", EarlyAlpha: 1, Hold: 1, History: 1, Int8: true,
		Hidden: []int{200, 200}, Batch: 128, Updates: 5, Rate: 3e-4, Decay: 1e-4, Replay: 1e6,
		Critic: "short", Discount: 0.95, NStep: 1, Tau: 1,
	}
	s.Samples, s.Horizon, s.Block = 500, 40, 32
	s.Noise, s.Correlation, s.Innovation, s.Windup, s.Incumbent = []float64{0.5}, 0.5, 0.5, 10, false
	s.Lambda, s.Alpha = 0.1, 100
	s.Coordinates, s.Weights, s.Ridge = []int{0, 1, 5, 6}, []float64{1, 1, 0.05, 0.05}, 1e-8
	return s
}

// rate is the learning rate of update t. After Anneal updates it falls as 1/√t.
func (s *Settings) rate(t int) float64 {
	if s.Anneal == 0 || t <= s.Anneal {
		return s.Rate
	}
	return s.Rate * math.Sqrt(float64(s.Anneal)/float64(t))
}

func (s *Settings) criticHidden() []int {
	if len(s.CriticHidden) == 0 {
		return s.Hidden
	}
	return s.CriticHidden
}

func (s *Settings) check(spec env.Spec) error {
	inputs := spec.Observations + len(spec.Low)
	for _, err := range []error{
		spec.Validate(), limits.Check(s),
		nn.CheckSize(inputs, s.Hidden, max(s.Batch, s.Block)), nn.CheckSize(inputs, s.criticHidden(), max(s.Batch, s.Block)),
	} {
		if err != nil {
			return err
		}
	}
	switch {
	case s.Critic == "policy" && s.Normalise && len(slices.Compact(slices.Sorted(slices.Values(spec.Ignore)))) == spec.Observations:
		return errors.New("every coordinate is to be ignored, which leaves the agent nothing to act on")
	case s.Alpha > 0 && len(s.Coordinates) > 0 && slices.Max(s.Coordinates) >= spec.Observations:
		return fmt.Errorf("coordinates has %d, but the observation's are numbered 0 to %d", slices.Max(s.Coordinates), spec.Observations-1)
	case s.Replay <= s.Batch:
		return fmt.Errorf("replay is %d; it must be more than the batch, %d", s.Replay, s.Batch)
	}
	return nil
}
