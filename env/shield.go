package env

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/task"
)

// A Guard says what a Shield enforces. All of it is optional.
type Guard struct {
	// Rate is the most that an action may change in a step: one number for all, or one for each.
	Rate []float64
	// Nominal is a model with a safe set. Observe gives its states, as for NewSensor.
	Nominal *task.Task
	Observe map[string]string
	// With no such model, Safe is a condition on the observation, such as abs(x) < 2, and
	// Backup has a formula of the observation for each action of a policy that stays safe.
	Safe   string
	Backup []string
}

// A Shield stands between an agent and any task. It limits how fast each action changes, and
// then applies a safety filter, which has the last word. It remembers its last action, so it
// serves one episode at a time.
type Shield struct {
	spec Spec
	rate []float64 // nil for no limit

	filter  barrier.Filter                        // nil without a safe set
	learned *barrier.Learned                      // the same filter, if it has no nominal model
	measure func(observation []float64) []float64 // the filter's state
	margin  func(state, _ []float64) float64
	safe    task.Func // of an observation

	last, limited []float64
	steps         float64
}

// NewShield returns the shield of a task.
func NewShield(spec Spec, g Guard) (s *Shield, err error) {
	n, rate := len(spec.Low), g.Rate
	if len(rate) == 1 {
		rate = slices.Repeat(rate, n)
	}
	s = &Shield{spec: spec, rate: rate, last: make([]float64, n), limited: make([]float64, n)}
	switch {
	case len(spec.Discrete) > 0 && (len(rate) > 0 || g.Nominal != nil):
		err = errors.New("a rate limit or a nominal model needs continuous actions")
	case len(rate) != 0 && (len(rate) != n || !(slices.Min(rate) > 0)):
		err = fmt.Errorf("the rate limit is %v; it needs one number above 0, or one for each of the %d actions", rate, n)
	case g.Nominal != nil && (g.Safe != "" || len(g.Backup) > 0):
		err = errors.New("safe and backup are for a task with no nominal model; a model has its own, in its file")
	case (g.Safe == "") != (len(g.Backup) == 0):
		err = errors.New("safe and backup need each other; a backup is an action that stays safe, such as -20*v to brake, or 0 to let go")
	case g.Nominal != nil:
		err = s.useModel(*g.Nominal, g.Observe)
	case g.Safe != "":
		err = s.useFormulas(g.Safe, g.Backup)
	}
	if err != nil {
		return nil, err
	}
	s.Reset()
	return s, nil
}

func (s *Shield) useModel(nominal task.Task, observe map[string]string) error {
	model := nominal.System.Spec()
	if nominal.Safe == nil {
		return errors.New("the nominal model has no safe set")
	} else if len(model.Low) != len(s.last) {
		return fmt.Errorf("the task takes %d actions, but the nominal model's are %v", len(s.last), model.Actions)
	}
	newSensor := func() (*Sensor, error) { return NewSensor(nominal.System, s.spec.Observations, s.spec.Names, observe) }
	sensor, err := newSensor()
	if err != nil {
		return err
	}
	state, last := slices.Clone(model.Start), len(model.Start)-1
	s.margin, s.measure = nominal.Safe.Single(model), func(observation []float64) []float64 {
		if model.States[last] == sim.Clock {
			state[last] = s.steps * model.Dt
		}
		sensor.Measure(state, observation)
		return state
	}
	if Observed(nominal.System) == len(state) { // a planner has neither the clock nor a simulator at hand
		s.safe = func(samples int) func([]float64, sim.Batch, sim.Batch) {
			sensor, _ := newSensor()
			state, margin := slices.Clone(model.Start), nominal.Safe.Single(model)
			return task.Plain(func(observation, _ []float64) float64 {
				sensor.Measure(state, observation)
				return margin(state, nil)
			})(samples)
		}
	}
	settings := barrier.Defaults()
	settings.Reserve = barrier.PlantReserve
	s.filter, err = barrier.New(nominal, barrier.SetOf(nominal), settings, barrier.BackupSteps)
	return err
}

func (s *Shield) useFormulas(safe string, backup []string) (err error) {
	spec, observed := s.spec, Spec{Observations: s.spec.Observations, Names: s.spec.Names} // the formulas read no action
	if s.safe, err = observed.funcOf(formula.CompileMargin("safe", safe, spec.symbols())); err != nil {
		return err
	}
	plant := barrier.Plant{States: spec.Observations, Angles: spec.Angles, Low: spec.Low, High: spec.High, Discrete: spec.Discrete, Safe: s.safe}
	if len(backup) == 1 {
		backup = slices.Repeat(backup, len(spec.Low))
	}
	for _, text := range backup {
		action, err := observed.funcOf(formula.Compile("backup", text, spec.symbols(), nil))
		if err != nil {
			return err
		}
		plant.Backup = append(plant.Backup, action)
	}
	s.margin = s.safe.Single(sim.Spec{Start: make([]float64, spec.Observations)})
	s.measure = func(observation []float64) []float64 { return observation }
	s.learned, err = barrier.NewLearned(plant)
	s.filter = s.learned
	return err
}

// Safe returns the margin of an observation, for Limits. It is nil if there is no safe set, or
// if the observation alone does not give it.
func (s *Shield) Safe() task.Func { return s.safe }

// Learned returns the filter if it learns its model, and otherwise nil.
func (s *Shield) Learned() *barrier.Learned { return s.learned }

// Reset starts an episode, as if the last action had been the one nearest to zero.
func (s *Shield) Reset() {
	clear(s.last)
	_ = s.spec.Confine(s.last, s.last) // it is finite
	s.steps = 0
	if s.learned != nil {
		s.learned.Reset()
	}
}

// Filter implements barrier.Filter for an observation in place of a state. Call it once a step.
func (s *Shield) Filter(u, observation []float64) (err error) {
	for i, limit := range s.rate {
		u[i] = min(max(u[i], s.last[i]-limit), s.last[i]+limit)
	}
	copy(s.limited, u)
	if s.filter != nil {
		err = s.filter.Filter(u, s.measure(observation))
	}
	copy(s.last, u)
	s.steps++
	return err
}

// Around returns the task with every action passed through the shield.
func (s *Shield) Around(inner Env) Env {
	return &Shielded{Env: inner, Shield: s, observation: make([]float64, s.spec.Observations), action: make([]float64, len(s.last))}
}

// Shielded is a task behind a Shield. It is no Saver, so a resumed run starts a new episode.
type Shielded struct {
	Env
	Shield              *Shield
	observation, action []float64
}

// Reset implements Env.
func (e *Shielded) Reset(observation []float64, seed uint64) error {
	e.Shield.Reset()
	err := e.Env.Reset(observation, seed)
	copy(e.observation, observation)
	return err
}

// Step implements Env. A rate limit alone does not count as Filtered.
func (e *Shielded) Step(observation, action []float64) (Outcome, error) {
	s := e.Shield
	if err := s.spec.Confine(e.action, action); err != nil {
		return Outcome{}, err
	}
	_ = s.Filter(e.action, e.observation) // its best attempt must do, and a violation is reported
	outcome, err := e.Env.Step(observation, e.action)
	if err != nil {
		return outcome, err
	}
	copy(e.observation, observation)
	if outcome.Applied == nil && !slices.Equal(e.action, action) {
		outcome.Applied = e.action
	} else if s.learned != nil && len(outcome.Applied) == len(action) {
		s.learned.Applied(outcome.Applied)
	}
	outcome.Filtered = outcome.Filtered || !slices.Equal(e.action, s.limited)
	outcome.Unsafe = outcome.Unsafe || s.filter != nil && !(s.margin(s.measure(e.observation), nil) >= 0)
	return outcome, nil
}

// GoalRewards implements GoalRewarder, if the task does.
func (e *Shielded) GoalRewards(rewards, achieved, desired []float64) error {
	if goals, ok := e.Env.(GoalRewarder); ok {
		return goals.GoalRewards(rewards, achieved, desired)
	}
	return errors.New("the task has no goals")
}

// Close closes the task, if that needs it.
func (e *Shielded) Close() error {
	if closer, ok := e.Env.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}
