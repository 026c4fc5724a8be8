package env

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// MaxSize is the most numbers that an observation or an action may have.
const MaxSize = 10_000

// Validate returns an error that names the first thing that an agent could not
// work with.
func (s Spec) Validate() error {
	switch {
	case s.Observations < 1 || s.Observations > MaxSize:
		return fmt.Errorf("an observation has %d numbers; it must have from 1 to %d", s.Observations, MaxSize)
	case s.Names != nil && len(s.Names) != s.Observations:
		return fmt.Errorf("there are %d names for an observation of %d numbers", len(s.Names), s.Observations)
	case len(s.Low) != len(s.High):
		return fmt.Errorf("low has %d numbers and high has %d; each must have one for every action", len(s.Low), len(s.High))
	case len(s.Low) < 1 || len(s.Low) > MaxSize:
		return fmt.Errorf("an action has %d numbers; it must have from 1 to %d", len(s.Low), MaxSize)
	case len(s.Limits.Low) != len(s.Limits.High) || s.Limits.Low != nil && len(s.Limits.Low) != len(s.Low):
		return fmt.Errorf("the narrowed bounds have %d and %d numbers for %d actions", len(s.Limits.Low), len(s.Limits.High), len(s.Low))
	case len(s.Achieved) != len(s.Desired):
		return fmt.Errorf("the achieved goal has %d numbers and the desired goal has %d", len(s.Achieved), len(s.Desired))
	case s.EpisodeSteps < 0:
		return fmt.Errorf("episode_steps is %d; it cannot be negative", s.EpisodeSteps)
	case s.Period < 0:
		return fmt.Errorf("period is %v; it cannot be negative", s.Period)
	case s.Dt < 0 || unusable(s.Dt):
		return fmt.Errorf("dt is %g; it must be finite and not negative", s.Dt)
	}
	var boundless error // comes last, since a user can still supply bounds
	for i, low := range s.Low {
		switch high := s.High[i]; {
		case low > high:
			return fmt.Errorf("action %d has low %g above high %g", i, low, high)
		case boundless == nil && (unbounded(low) || unbounded(high)):
			boundless = fmt.Errorf("action %d has low %g and high %g: %w", i, low, high, ErrUnbounded)
		}
	}
	return cmp.Or(
		s.validateCoordinates("angles", s.Angles),
		s.validateCoordinates("diffuse", s.Diffuse),
		s.validateCoordinates("ignore", s.Ignore),
		s.validateCoordinates("the achieved goal", s.Achieved),
		s.validateCoordinates("the desired goal", s.Desired),
		s.validateDiscrete(),
		boundless,
	)
}

// ErrUnbounded is in the error for an action that lacks a finite bound.
var ErrUnbounded = errors.New("bounds must be finite")

func (s Spec) validateCoordinates(fact string, coordinates []int) error {
	for k, i := range coordinates {
		if i < 0 || i >= s.Observations {
			return fmt.Errorf("%s names coordinate %d, but those of the observation are 0 to %d", fact, i, s.Observations-1)
		}
		if slices.Contains(coordinates[:k], i) {
			return fmt.Errorf("%s names coordinate %d twice", fact, i)
		}
	}
	return nil
}

func (s Spec) validateDiscrete() error {
	choices := 0.0
	for k, i := range s.Discrete {
		if i < 0 || i >= len(s.Low) || slices.Contains(s.Discrete[:k], i) {
			return fmt.Errorf("the discrete actions are %v; each must be one of 0 to %d, named once", s.Discrete, len(s.Low)-1)
		}
		if low, high := s.Low[i], s.High[i]; low != math.Round(low) || high != math.Round(high) {
			return fmt.Errorf("action %d is discrete, so its bounds %g and %g must be whole numbers", i, low, high)
		}
		choices += s.High[i] - s.Low[i] + 1
	}
	if choices > MaxSize {
		return fmt.Errorf("the discrete actions have %g choices in all; the limit is %d", choices, MaxSize)
	}
	return nil
}

// Confine copies an action to dst, moving it within the bounds and rounding what
// is discrete. An action of the wrong size or with a number that is not finite is
// an error.
func (s Spec) Confine(dst, action []float64) error {
	if len(action) != len(s.Low) {
		return fmt.Errorf("the action has %d numbers, not %d", len(action), len(s.Low))
	}
	for i, u := range action {
		if math.IsNaN(u) || math.IsInf(u, 0) {
			return fmt.Errorf("action %d is %g", i, u)
		}
		dst[i] = min(max(u, s.Low[i]), s.High[i])
	}
	for _, i := range s.Discrete {
		dst[i] = math.Round(dst[i])
	}
	return nil
}

// Finite returns an error that names the first number of a step that an agent
// could not learn from: NaN, an infinity, or one too large for a float32.
func Finite(observation []float64, outcome Outcome) error {
	const rule = "it must be finite and fit a float32"
	if i := slices.IndexFunc(observation, unusable); i >= 0 {
		return fmt.Errorf("observation %d is %g; %s", i, observation[i], rule)
	}
	if unusable(outcome.Reward) {
		return fmt.Errorf("the reward is %g; %s", outcome.Reward, rule)
	}
	if i := slices.IndexFunc(outcome.Applied, unusable); i >= 0 {
		return fmt.Errorf("applied action %d is %g; %s", i, outcome.Applied[i], rule)
	}
	return nil
}

func unusable(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) }

// unbounded also catches the largest float32, a common way to write "no bound".
func unbounded(x float64) bool { return !(math.Abs(x) < 1e38) }
