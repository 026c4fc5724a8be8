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
	count         int
	mean, squares []float64 // Welford's, of each feature
	shift, scale  []float32 // what follows from them
	largestReward float64
}

func newSenses(spec env.Spec, normalise bool) *senses {
	s := &senses{normalise: normalise, origin: make([]float64, spec.Observations)}
	for i := range spec.Observations {
		switch {
		case normalise && slices.Contains(spec.Ignore, i):
		case normalise && slices.Contains(spec.Angles, i):
			s.angles = append(s.angles, i)
		default:
			s.plain = append(s.plain, i)
		}
	}
	n := s.size()
	s.mean, s.squares = make([]float64, n), make([]float64, n)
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
	if s.normalise && s.count == 0 {
		copy(s.origin, observation)
	}
	s.encode(features, observation)
	if !s.normalise {
		return
	}
	s.count++
	for k := range s.plain {
		x := float64(features[k])
		offset := x - s.mean[k]
		s.mean[k] += offset / float64(s.count)
		s.squares[k] += offset * (x - s.mean[k])
		s.shift[k] = float32(s.mean[k])
		if sd := math.Sqrt(s.squares[k] / float64(s.count)); sd > 1e-12 { // a flat feature keeps its scale
			s.scale[k] = float32(1 / sd)
		}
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
	state["senses.origin"], state["senses.count"] = s.origin, &s.count
	state["senses.mean"], state["senses.squares"] = s.mean, s.squares
	state["senses.shift"], state["senses.scale"] = s.shift, s.scale
	state["senses.largest_reward"] = &s.largestReward
}
