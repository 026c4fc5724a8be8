package run

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/sim/formula"
)

// A Policy is a trained agent that learns no more. It serves one episode at a
// time, on one goroutine.
type Policy struct {
	Config   Config
	Agent    learn.Agent // for callers that drive it themselves
	Trained  int         // steps that it was trained for
	actor    learn.Actor
	shield   *env.Shield
	filter   barrier.Filter // or nil
	model    *formula.Model // that the filter predicts with, if it is a model's file
	episodes int
}

// Saved names a trained agent.
type Saved struct {
	Dir string // the run's folder
	// Best chooses the agent with the highest median of five returns in a row, in
	// place of the latest. A run that has kept none yet gives its latest.
	Best bool
	// Changes are applied to the run's settings, in which the seed is first set to 0.
	Changes Changes
	// Unfiltered leaves out the task's safety filter.
	Unfiltered bool
	// Agent is a new agent to load into, if the run's was [Custom].
	Agent learn.Agent
}

// Load is [Saved.Load] for a run's latest agent.
func Load(dir string, changes ...Changes) (*Policy, error) {
	return Saved{Dir: dir, Changes: slices.Concat(changes...)}.Load()
}

// Load returns the agent, ready for an episode. It reads nothing outside the
// folder and starts no task.
func (s Saved) Load() (*Policy, error) {
	stored, err := ReadConfig(s.Dir)
	if err != nil {
		return nil, err
	}
	p := new(Policy)
	if p.Config, err = stored.changed(s.changes()); err != nil {
		return nil, err
	}
	p.Config.supplied.agent, p.Config.unfiltered = s.Agent, s.Unfiltered
	if p.Agent, err = p.Config.newAgent(); err != nil {
		return nil, err
	}
	if p.Trained, err = s.restore(p.Config, p.Agent); err != nil {
		return nil, err
	}
	if _, err := s.pursue(p.Config, p.Agent); err != nil {
		return nil, err
	}
	guarded, err := p.Config.guardedTask()
	if guarded != nil {
		p.filter, err = barrier.FromTask(*guarded)
		p.model = formulasOf(guarded.System)
	}
	if err != nil {
		return nil, err
	}
	if p.shield, err = p.Config.shield(); err != nil {
		return nil, err
	}
	if p.shield != nil && p.shield.Learned() != nil {
		if err := s.restoreFilters(p.shield.Learned()); err != nil {
			return nil, err
		}
	}
	p.actor = p.Agent.NewActor()
	p.Reset()
	return p, nil
}

func (s Saved) changes() Changes { return append(settings.Of("seed", 0), s.Changes...) }

// restore gives a new agent the saved state, and returns the steps that it was
// trained for.
func (s Saved) restore(c Config, agent learn.Agent) (steps int, err error) {
	path := filepath.Join(s.Dir, bestFile)
	if _, err := os.Lstat(path); err != nil || !s.Best {
		path = filepath.Join(s.Dir, checkpointFile)
	}
	err = c.readAgent(path, func(a archive) error {
		return cmp.Or(a.load(learn.State{"loop/steps": &steps}), learn.Load(agent, a.load))
	})
	return steps, err
}

// Reset starts an episode: the agent forgets its plan and any held action.
func (p *Policy) Reset() {
	p.actor.Begin(uint64(rng.Seed(p.Config.Seed).For("act").At(p.episodes)), false)
	p.episodes++
	if p.shield != nil {
		p.shield.Reset()
	}
}

// Seed starts an episode, and restarts the agent's randomness as if the policy had
// been loaded with that seed.
func (p *Policy) Seed(seed uint64) {
	p.Config.Seed, p.episodes = seed, 0
	p.Reset()
}

// Act returns a finite action within the bounds, through the safety filter if
// the task has one. Call it at every step of the task, with observations in order.
func (p *Policy) Act(observation []float64) ([]float64, error) {
	action := make([]float64, len(p.Config.Spec.Low))
	if err := learn.Act(context.Background(), p.actor, p.Config.Spec.Env(), action, observation); err != nil {
		return nil, err
	}
	if p.shield != nil {
		_ = p.shield.Filter(action, observation) // as below
	}
	if p.filter != nil {
		_ = p.filter.Filter(action, observation) // if no action is safe, this is the nearest
	}
	if actor, ok := p.actor.(learn.Overridable); ok {
		actor.Override(action)
	}
	return action, nil
}

// Filter returns the safety filter that Act applies, or nil, and the model that it
// predicts with if that is written as formulas.
func (p *Policy) Filter() (barrier.Filter, *formula.Model) {
	if p.shield != nil {
		return p.shield, nil
	}
	return p.filter, p.model
}
