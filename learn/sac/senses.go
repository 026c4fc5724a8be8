package sac

import (
	"cmp"
	"math"
	"slices"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn"
)

// farthest is how many standard deviations from the mean an input may lie.
const farthest = 10

// senses put observations and rewards on the scale that networks learn best.
// The replay holds features, and they are standardised as they are drawn, by
// the statistics of all that have been seen.
type senses struct {
	normalise     bool
	plain, angles []int // coordinates that give one feature, and a cosine and a sine

	origin        []float64 // the first observation, so that a large offset costs no precision
	anchored      bool
	statistics    *nn.Scaler // of the plain features
	plainValues   []float64
	shift, scale  []float32 // what follows from them
	largestReward float64
}

func newSenses(spec env.Spec, normalise bool) *senses {
	s := &senses{normalise: normalise, origin: make([]float64, spec.Observations)}
	if !normalise {
		spec.Facts = env.Facts{}
	}
	s.plain, s.angles = spec.Split(spec.Observations)
	n := s.size()
	s.statistics, s.plainValues = nn.NewScaler(len(s.plain)), make([]float64, len(s.plain))
	s.shift, s.scale = make([]float32, n), slices.Repeat([]float32{1}, n)
	return s
}

func (s *senses) size() int { return len(s.plain) + 2*len(s.angles) }

func (s *senses) encode(features []float32, observation []float64) {
	for k, i := range s.plain {
		features[k] = float32(observation[i] - s.origin[i])
	}
	for k, i := range s.angles {
		sin, cos := math.Sincos(observation[i])
		features[len(s.plain)+2*k], features[len(s.plain)+2*k+1] = float32(cos), float32(sin)
	}
}

// learnObservation is encode, and counts the observation in the statistics.
func (s *senses) learnObservation(features []float32, observation []float64) {
	if s.normalise && !s.anchored {
		copy(s.origin, observation)
		s.anchored = true
	}
	s.encode(features, observation)
	if !s.normalise {
		return
	}
	for k := range s.plain {
		s.plainValues[k] = float64(features[k])
	}
	s.statistics.Add(s.plainValues)
	for k, mean := range s.statistics.Mean {
		s.shift[k], s.scale[k] = float32(mean), float32(min(1/s.statistics.Unit(k), 1e30))
	}
}

// standardise writes features as one sample of a network's input.
func (s *senses) standardise(input nn.Matrix, sample int, features []float32) {
	for k, x := range features {
		if s.normalise {
			if x = (x - s.shift[k]) * s.scale[k]; x > farthest {
				x = farthest
			} else if x < -farthest {
				x = -farthest
			}
		}
		input.Data[k*input.Stride+sample] = x
	}
}

func (s *senses) learnReward(reward float64) {
	if s.normalise {
		s.largestReward = max(s.largestReward, math.Abs(reward))
	}
}

// rewardUnit is the reward that the critics count as 1.
func (s *senses) rewardUnit() float64 { return cmp.Or(s.largestReward, 1) }

func (s *senses) state(state learn.State) {
	state["senses.origin"], state["senses.anchored"] = s.origin, &s.anchored
	s.statistics.State(state, "senses")
	state["senses.shift"], state["senses.scale"] = s.shift, s.scale
	state["senses.largest_reward"] = &s.largestReward
}
