package env

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

// Rules make a task of a system.
type Rules struct {
	// Reward returns the outcome of the step from state to next, of which it
	// need set only the reward. If it truncates an episode early, the reward is
	// forfeited once more for each step left, so leaving never pays.
	Reward func(next, state, action []float64) Outcome
	// InitialState changes the system's usual start into that of one episode. Nil
	// leaves it alone.
	InitialState func(state []float64, random *rand.Rand)
	// Observe appends the observation of a state to dst. Nil shows the state.
	Observe func(dst, state []float64) []float64
	// Names are those of the numbers that Observe gives, if it is set.
	Names []string
	// EpisodeSteps is the time limit, or 0 for none.
	EpisodeSteps int
	// Facts are about the observation. Their Dt is taken from the system.
	Facts Facts
	// Filter, if not nil, has the last word on every action. Where it finds no safe
	// one, its best attempt is applied.
	Filter barrier.Filter
}

// Simulate returns the task of a system under the rules. It is a Saver, and
// Pictured if the system is a sim.Drawer. Its steps allocate nothing.
func Simulate(system sim.System, rules Rules) (Env, error) {
	if rules.Reward == nil {
		return nil, errors.New("the task's rules have no Reward")
	}
	spec := system.Spec()
	if rules.Observe == nil {
		rules.Names = spec.States
		rules.Observe = func(dst, state []float64) []float64 { return append(dst, state...) }
	}
	rules.Facts.Dt = spec.Dt
	s := &simulation{
		spec: Spec{
			Observations: len(rules.Observe(nil, spec.Start)),
			Names:        rules.Names,
			ActionNames:  spec.Actions,
			Low:          spec.Low,
			High:         spec.High,
			EpisodeSteps: rules.EpisodeSteps,
			Facts:        rules.Facts,
		},
		system:    system,
		rules:     rules,
		requested: make([]float64, len(spec.Low)),
		start:     spec.Start,
		step:      system.Stepper(1),
		state:     newSample(len(spec.Start)),
		next:      newSample(len(spec.Start)),
		action:    newSample(len(spec.Low)),
	}
	if err := s.spec.Validate(); err != nil {
		return nil, err
	}
	copy(s.state.vector, s.start)
	if drawer, ok := system.(sim.Drawer); ok {
		return picturedSimulation{s, drawer}, nil
	}
	return s, nil
}

// A sample is one piece of memory seen as a vector and as a batch of one.
type sample struct {
	vector []float64
	batch  sim.Batch
}

func newSample(size int) sample {
	vector := make([]float64, size)
	return sample{vector, sim.View(vector, size)}
}

type simulation struct {
	spec                Spec
	system              sim.System
	rules               Rules
	start, requested    []float64
	step                sim.Step
	state, next, action sample
	steps               int // since the last reset
}

func (s *simulation) Spec() Spec { return s.spec }

func (s *simulation) Reset(observation []float64, seed uint64) error {
	copy(s.state.vector, s.start)
	if s.rules.InitialState != nil {
		s.rules.InitialState(s.state.vector, rng.Seed(seed).For("start").Rand())
	}
	s.steps = 0
	s.observe(observation)
	return nil
}

func (s *simulation) Step(observation, action []float64) (Outcome, error) {
	if err := s.spec.Confine(s.action.vector, action); err != nil {
		return Outcome{}, err
	}
	copy(s.requested, s.action.vector)
	if s.rules.Filter != nil {
		_ = s.rules.Filter.Filter(s.action.vector, s.state.vector) // a learner must go on, and Reward reports the violation
	}
	s.step(s.next.batch, s.state.batch, s.action.batch)
	if i := slices.IndexFunc(s.next.vector, unusable); i >= 0 {
		if remote, ok := s.system.(sim.Remote); ok && remote.Err() != nil {
			return Outcome{}, remote.Err()
		}
		return Outcome{}, fmt.Errorf("the simulation diverged: coordinate %d of its state is %g", i, s.next.vector[i])
	}
	outcome := s.rules.Reward(s.next.vector, s.state.vector, s.action.vector)
	if !slices.Equal(s.action.vector, s.requested) {
		outcome.Applied, outcome.Filtered = s.action.vector, true
	}
	s.state, s.next = s.next, s.state
	s.steps++
	if left := s.spec.EpisodeSteps - s.steps; left > 0 && outcome.Truncated {
		outcome.Forfeit = outcome.Reward * float64(left)
	} else if left <= 0 && s.spec.EpisodeSteps > 0 {
		outcome.Truncated = true
	}
	s.observe(observation)
	return outcome, nil
}

func (s *simulation) observe(observation []float64) {
	s.rules.Observe(observation[:s.spec.Observations:len(observation)][:0], s.state.vector)
}

func (s *simulation) Save() []float64 {
	return append(slices.Clone(s.state.vector), float64(s.steps))
}

func (s *simulation) Restore(state []float64) error {
	n := len(s.start)
	if len(state) != n+1 {
		return fmt.Errorf("the task's saved state has %d numbers, not %d", len(state), n+1)
	}
	if slices.ContainsFunc(state, unusable) || state[n] < 0 || state[n] > 1<<53 {
		return errors.New("the task's saved state is damaged")
	}
	copy(s.state.vector, state)
	s.steps = int(state[n])
	return nil
}

type picturedSimulation struct {
	*simulation
	drawer sim.Drawer
}

func (s picturedSimulation) Picture() []sim.Shape { return s.drawer.Draw(s.state.vector) }
