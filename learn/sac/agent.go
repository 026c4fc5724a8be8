// Package sac is Soft Actor-Critic (Haarnoja and others, 2018): twin critics, a
// tanh-Gaussian policy and a tuned temperature.
package sac

import (
	"cmp"
	"fmt"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn/internal/offpolicy"
)

// maxLayers is far more than a network without skip connections can use.
const maxLayers = 16

// An Agent is a learn.Agent, Replayer, Measurer and Loader.
type Agent struct {
	*offpolicy.Agent
	learner *learner
}

// New returns an agent that has learned nothing.
func New(spec env.Spec, s Settings, seed uint64) (*Agent, error) {
	if err := cmp.Or(spec.Validate(), limits.Check(s)); err != nil {
		return nil, err
	}
	if len(s.Hidden) < 1 || len(s.Hidden) > maxLayers {
		return nil, fmt.Errorf("hidden has %d layers; it must have from 1 to %d", len(s.Hidden), maxLayers)
	}
	config := offpolicy.Config{
		Seed: seed, Repeat: s.Hold, History: s.History, Delay: s.Delay, Warmup: s.Warmup, UpdateAfter: s.Warmup, Updates: float64(s.Updates),
		Replay: s.Replay, Normalise: s.Normalise, Search: s.Search,
	}
	a := new(Agent)
	var err error
	a.Agent, err = offpolicy.New(spec, config, func(m *offpolicy.Memory) (offpolicy.Method, error) {
		if m.Features() == 0 {
			return nil, fmt.Errorf("ignore names all %d coordinates of the observation", spec.Observations)
		}
		// Seven passes of about this size run on each sample.
		if nn.CheckSize(m.Features()+m.Actions, append([]int{m.Features()}, s.Hidden...), 7*s.Batch) != nil {
			return nil, fmt.Errorf("hidden layers %v with a batch of %d would take gigabytes; make either smaller", s.Hidden, s.Batch)
		}
		a.learner = newLearner(m, s, rng.Seed(seed).For("sac"))
		return a.learner, nil
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}
