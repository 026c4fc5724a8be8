package run

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/caliber/caliber/env"
)

// Spec is the part of an env.Spec that an agent is built for, and that
// settings can change.
type Spec struct {
	Observations int       `yaml:"observations"  help:"numbers in an observation; the task fixes it"`
	Names        []string  `yaml:"names,omitempty" help:"what each of them is"`
	ActionNames  []string  `yaml:"action_names,omitempty" help:"what each action is"`
	Low          []float64 `yaml:"low"           help:"least value of each action; one number stands for all"`
	High         []float64 `yaml:"high"          help:"greatest value of each action; one number stands for all"`
	TrainedLow   []float64 `yaml:"trained_low,omitempty" help:"low as it was before it was narrowed"`
	TrainedHigh  []float64 `yaml:"trained_high,omitempty" help:"high as it was before it was narrowed"`
	Discrete     []int     `yaml:"discrete,omitempty" help:"actions that are choices among whole numbers"`
	Achieved     []int     `yaml:"achieved,omitempty" help:"coordinates that hold the goal reached"`
	Desired      []int     `yaml:"desired,omitempty" help:"coordinates that hold the goal to reach"`
	Shapes       []string  `yaml:"shapes,omitempty" help:"arrays that observations and actions were flattened from"`
	EpisodeSteps int       `yaml:"episode_steps" help:"steps after which an episode is truncated; 0 leaves it to the task" min:"0"`
	env.Facts    `yaml:",inline"`

	Rate    []float64         `yaml:"rate" help:"most that each action may change in a step; one number stands for all" above:"0"`
	Safe    string            `yaml:"safe" help:"a condition on the observation, such as abs(x) < 2, that a filter keeps true with a model that it learns"`
	Backup  []string          `yaml:"backup" help:"that filter's way to stay safe, such as -20*v: a formula of the observation for each action, or one for all"`
	Safety  string            `yaml:"safety" help:"a nominal model's file, whose safe and backup filter every action; the run keeps its text"`
	Observe map[string]string `yaml:"observe" help:"formulas that give that model's states from the observation, where their names differ"`
}

// Env returns the same facts as an env.Spec.
func (s Spec) Env() env.Spec {
	return env.Spec{
		Observations: s.Observations, Names: s.Names, ActionNames: s.ActionNames, Low: s.Low, High: s.High, Discrete: s.Discrete,
		Achieved: s.Achieved, Desired: s.Desired, Shapes: s.Shapes, EpisodeSteps: s.EpisodeSteps, Facts: s.Facts,
	}
}

// Trained is Env with the bounds that give the agent's networks their units. Any
// narrower ones are its Limits.
func (s Spec) Trained() env.Spec {
	spec := s.Env()
	if s.TrainedLow != nil || s.TrainedHigh != nil {
		spec.Low, spec.High, spec.Limits = s.TrainedLow, s.TrainedHigh, env.Limits{Low: s.Low, High: s.High}
	}
	return spec
}

func (s Spec) validate() error {
	if len(s.Trained().Low) != len(s.Low) {
		return errors.New("spec.trained_low and spec.low differ in length")
	}
	return cmp.Or(s.Env().Validate(), s.Trained().Validate())
}

// chooseSpec returns a task's Spec as the changes amend it.
func chooseSpec(own env.Spec, changes Changes) (Spec, error) {
	chosen := struct {
		Spec Spec `yaml:"spec"`
	}{Spec{
		Observations: own.Observations, Names: own.Names, ActionNames: own.ActionNames, Discrete: own.Discrete, Achieved: own.Achieved,
		Desired: own.Desired, Shapes: own.Shapes, EpisodeSteps: own.EpisodeSteps, Facts: own.Facts,
	}}
	if err := changes.Peek(&chosen); err != nil {
		return Spec{}, err
	}
	s := chosen.Spec
	s.TrainedLow, s.TrainedHigh = nil, nil
	err := s.fitBounds(own, "the task")
	return s, err
}

// narrow checks the bounds of a trained agent, which may be narrower than those
// that it was built for.
func (s *Spec) narrow(trained env.Spec) error {
	s.TrainedLow, s.TrainedHigh = nil, nil
	err := s.fitBounds(trained, "the trained agent")
	if !slices.Equal(s.Low, trained.Low) || !slices.Equal(s.High, trained.High) {
		s.TrainedLow, s.TrainedHigh = trained.Low, trained.High
	}
	return err
}

// fitBounds completes the bounds from those of outer, and checks that s lies within it.
func (s *Spec) fitBounds(outer env.Spec, owner string) error {
	if err := s.readSafety(); err != nil {
		return err
	}
	s.Low, s.High = chooseBound(s.Low, outer.Low), chooseBound(s.High, outer.High)
	if err := s.Env().Validate(); errors.Is(err, env.ErrUnbounded) {
		return fmt.Errorf("%w; choose them with the settings spec.low and spec.high", err)
	} else if err != nil {
		return fmt.Errorf("spec: %w", err)
	}
	if s.Observations != outer.Observations || len(s.Low) != len(outer.Low) {
		return fmt.Errorf("spec has %d observations and %d actions, but %s has %d and %d",
			s.Observations, len(s.Low), owner, outer.Observations, len(outer.Low))
	}
	for i := range s.Low {
		if s.Low[i] < outer.Low[i] || s.High[i] > outer.High[i] {
			return fmt.Errorf("spec.low and spec.high give action %d the bounds %g to %g, but %s allows only %g to %g",
				i, s.Low[i], s.High[i], owner, outer.Low[i], outer.High[i])
		}
	}
	return nil
}

// chooseBound spreads one number over all actions. A number that is the task's own
// bound to float32 precision, as 0.7 is to 0.699999988, stands for that bound.
func chooseBound(chosen, own []float64) []float64 {
	switch len(chosen) {
	case 0:
		return slices.Clone(own)
	case 1:
		chosen = slices.Repeat(chosen, len(own))
	}
	chosen = slices.Clone(chosen)
	for i := range min(len(chosen), len(own)) {
		if float32(chosen[i]) == float32(own[i]) {
			chosen[i] = own[i]
		}
	}
	return chosen
}

// within returns the Spec of a loop in which an agent built for s acts in a
// task that may be another than its own.
func (s Spec) within(task env.Env, name string) (env.Spec, error) {
	spec := task.Spec()
	if spec.Observations != s.Observations || len(spec.Low) != len(s.Low) {
		return spec, requestf("the agent has %d observations and %d actions, but %s has %d and %d",
			s.Observations, len(s.Low), name, spec.Observations, len(spec.Low))
	}
	if !slices.Equal(spec.Discrete, s.Discrete) {
		return spec, requestf("the agent's discrete actions are %v, but those of %s are %v", s.Discrete, name, spec.Discrete)
	}
	for i, own := range spec.Names {
		if was := slices.Index(s.Names, own); was >= 0 && s.Names[i] != own {
			return spec, requestf("%s has %q as observation %d, but the agent learned it as %d", name, own, i, was)
		}
	}
	spec.Low, spec.High = slices.Clone(spec.Low), slices.Clone(spec.High)
	for i := range spec.Low {
		spec.Low[i], spec.High[i] = max(spec.Low[i], s.Low[i]), min(spec.High[i], s.High[i])
		if spec.Low[i] > spec.High[i] {
			return spec, requestf("%s allows none of the values that the agent gives action %d", name, i)
		}
	}
	spec.EpisodeSteps, spec.Facts = cmp.Or(s.EpisodeSteps, spec.EpisodeSteps), s.Facts
	return spec, nil
}

// fitEpisode keeps an episode within the task's own. A longer one is an error if
// the changes ask for it; one that a run has stored gives way.
func (s *Spec) fitEpisode(own env.Spec, changes Changes) error {
	if own.EpisodeSteps == 0 || s.EpisodeSteps <= own.EpisodeSteps {
		return nil
	}
	var asked struct{ Spec Spec }
	_ = changes.Peek(&asked) // they have been checked
	if asked.Spec.EpisodeSteps > 0 {
		return requestf("spec.episode_steps is %d, but the task ends its episodes after %d steps; the setting can only shorten them", s.EpisodeSteps, own.EpisodeSteps)
	}
	s.EpisodeSteps = own.EpisodeSteps
	return nil
}
