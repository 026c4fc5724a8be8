package synthesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// ForPlant changes the defaults to those that suit a plant which differs from its model.
func (s *Settings) ForPlant() { s.Barrier.Reserve, s.Headroom = barrier.PlantReserve, 0.2 }

// A Live controller acts on a plant that is not its own simulation: states in, actions out.
// It serves one goroutine.
type Live struct {
	// BadReadings counts the observations that were not believed.
	BadReadings int
	// Jumps counts those that were believed though no step of the model explains them.
	Jumps int
	// Notice, if not nil, is told of each fault that does not end the run.
	Notice func(error)

	run    *Run
	recipe *Recipe
	sensor *env.Sensor
	size   int // of the observations that the sensor takes

	begun, filtered, failing bool
	trusted                  bool        // the step from the last reading can be held against the model
	sent                     [][]float64 // the latest actions, newest first
	predicted                []float64
	reading, doubted         []float64 // as states: the last that was believed, and one since that was not
	gauges                   []gauge
	rival                    *rival // nil unless the last reading jumped
	identifier               *identifier
}

// Live returns the controller of the recipe. For a plant that differs from the model, first
// call Settings.ForPlant.
func (r *Recipe) Live() (*Live, error) {
	if r.Settings.Agents != 1 {
		return nil, fmt.Errorf("agents is %d, but a plant has one", r.Settings.Agents)
	}
	run, err := r.New()
	if err != nil {
		return nil, err
	}
	n := len(run.next)
	l := &Live{run: run, recipe: r, predicted: make([]float64, n), reading: make([]float64, n), identifier: newIdentifier(n, len(run.action))}
	l.gauges = run.gauges(env.Observed(run.task.System))
	l.Reset()
	run.correction = correction{slices.Repeat([]float64{1}, len(run.action)), make([]float64, len(l.gauges))}
	return l, l.adopt(run.controller)
}

// Spec returns the model's, with only the states that an observation must have.
func (l *Live) Spec() sim.Spec {
	spec, n := l.run.spec, env.Observed(l.run.task.System)
	spec.States, spec.Start = spec.States[:n], spec.Start[:n]
	return spec
}

// Reset starts an episode, with the clock at 0 and no action in flight. The gains and the delay
// that were found are kept.
func (l *Live) Reset() {
	r := l.run
	start, _ := r.start(0) // New has checked it
	r.Steps, r.Agents[0] = 0, Agent{State: start, Action: make([]float64, len(r.action)), memory: r.newMemory()}
	l.begun, l.doubted, l.rival = false, nil, nil
	clear(r.drift)
	l.sent = slices.Repeat([][]float64{r.settings.Planner.Nominal}, max(longestDelay, r.settings.Planner.Delay)+1)
}

// Seed sets the seed of the planner's noise.
func (l *Live) Seed(seed uint64) { l.recipe.Settings.Seed, l.run.settings.Seed = seed, seed }

// Notify passes a fault to Notice.
func (l *Live) Notify(err error) {
	if l.Notice != nil {
		l.Notice(err)
	}
}

// Act returns the action for the observation that follows the last action. If the
// observation cannot be believed it returns an error and changes nothing, and Fallback
// gives the action for that step. Where no action is safe, it returns the filter's best.
func (l *Live) Act(observation []float64) ([]float64, error) {
	if err := l.observe(observation); err != nil {
		return nil, err
	}
	return l.command(context.Background()), nil
}

// Fallback returns the action for a step without a reading: that of the backup policy, or
// else the last one again, filtered in the state that the model predicts.
func (l *Live) Fallback() []float64 {
	l.coast()
	return l.fallback()
}

// observe moves the agent to the state of an observation.
func (l *Live) observe(observation []float64) error {
	r := l.run
	if l.sensor == nil || l.size != len(observation) {
		sensor, err := env.NewSensor(r.task.System, len(observation), nil, r.settings.Observe)
		if err != nil {
			return err
		}
		l.sensor, l.size = sensor, len(observation)
	}
	l.predict()
	l.sensor.Measure(r.next, observation)
	if err := l.take(); err != nil {
		return err
	}
	l.arrive()
	l.doubted, l.trusted = nil, true
	return nil
}

// coast moves the agent to the predicted state, for want of a reading.
func (l *Live) coast() {
	l.BadReadings++
	l.predict()
	l.arrive()
	l.trusted, l.rival = false, nil
}

// predict sets the run's next state to the model's.
func (l *Live) predict() {
	r := l.run
	copy(l.predicted, r.Agents[0].State)
	if l.begun {
		r.plannedStep(l.predicted, l.predicted, r.action)
	}
	copy(r.next, l.predicted)
}

func (l *Live) arrive() {
	r := l.run
	if l.begun {
		r.arrive(&r.Agents[0], l.filtered)
		r.Steps++
	}
	l.begun = true
	copy(r.Agents[0].State, r.next)
}

// command plans, and returns the action to send.
func (l *Live) command(ctx context.Context) []float64 {
	r, a := l.run, &l.run.Agents[0]
	var err error
	l.filtered, err = r.decide(ctx, r.action, &a.memory, a.State, r.Steps, rng.Seed(r.settings.Seed).For("agent").At(0))
	if err != nil && !l.failing {
		l.Notify(fmt.Errorf("step %d: %w", r.Steps+1, cmp.Or(r.fault(), err)))
	}
	l.failing = err != nil
	if l.failing && !errors.Is(err, barrier.ErrNoSafeAction) {
		return l.fallback()
	}
	return l.send()
}

func (l *Live) fallback() []float64 {
	r, a := l.run, &l.run.Agents[0]
	r.take(r.action, &a.memory) // the plan keeps time
	copy(r.action, l.sent[0])
	if r.task.Backup != nil {
		r.task.Backup(r.action, r.lookAhead(r.step, &a.memory, a.State))
	}
	l.filtered, _ = r.makeSafe(r.action, &a.memory, a.State) // its best attempt must do
	return l.send()
}

// send returns the run's action, and leaves there the one that takes effect now.
func (l *Live) send() []float64 {
	r := l.run
	if !finite(r.action) {
		copy(r.action, r.settings.Planner.Nominal)
	}
	for i, u := range r.action {
		r.action[i] = min(max(u, r.spec.Low[i]), r.spec.High[i])
	}
	copy(l.sent[1:], l.sent)
	l.sent[0] = slices.Clone(r.action)
	r.Agents[0].send(r.action)
	return slices.Clone(l.sent[0])
}

// compare measures the step to the run's next state against the model, and adopts the
// plant's gains and, unless one was given, its delay.
func (l *Live) compare() error {
	r, a := l.run, &l.run.Agents[0]
	l.identifier.add(r.controller, r.next, l.reading, r.action, l.sent)
	delay := &r.settings.Planner.Delay
	found := l.identifier.delay(*delay)
	if l.recipe.Settings.Planner.Delay > 0 || found == *delay {
		l.identifier.gains(r.gains)
		l.followDrift()
		return nil
	}
	*delay, a.inFlight = found, nil
	for _, u := range slices.Backward(l.sent[:*delay]) {
		a.inFlight = append(a.inFlight, u...)
	}
	clear(r.drift)
	l.identifier.forgetGains(len(r.gains))
	l.identifier.gains(r.gains)
	return l.adopt(r.controller)
}

// followDrift moves the drift toward the corrected model's last error, over about a horizon.
func (l *Live) followDrift() {
	r := l.run
	if _, remote := r.task.System.(sim.Remote); remote || !r.settings.FindDrift {
		return
	}
	expected := slices.Clone(l.reading)
	r.plannedStep(expected, expected, r.action)
	for k := range r.drift {
		if miss := r.next[k] - expected[k]; math.Abs(miss) > 1e-12*l.gauges[k].span { // more than rounding
			r.drift[k] += miss / float64(max(usualHorizon, r.settings.Planner.Horizon))
		}
	}
}

// adopt makes a controller's planner afresh, and puts it in use.
func (l *Live) adopt(c *controller) error {
	c.correction = l.run.correction
	if err := c.setHorizon(c.settings.Planner.Horizon); err != nil {
		return err
	}
	l.run.use(c)
	return nil
}

// changeable lists the settings that Set takes.
var changeable = []string{"system", "goal", "goal_weight", "goal_range", "quadratic", "centre", "wells"}

// Set changes the system's parameters or the potential, by assignments such as
// system.goal_x=2 or goal=[1, 2]. The plan carries on. After an error, nothing has changed.
func (l *Live) Set(assignments ...string) (err error) {
	changes, err := settings.Parse(assignments...)
	if err != nil {
		return err
	}
	if others := changes.Without(changeable...); len(others) > 0 {
		return fmt.Errorf("%q cannot change during a run; only system.NAME, %s can", others[0].Key, strings.Join(changeable[1:], ", "))
	}
	parameters := reflect.ValueOf(l.recipe.Parameters).Elem()
	before, settingsBefore := parameters.Interface(), l.recipe.Settings
	defer func() {
		if err != nil {
			parameters.Set(reflect.ValueOf(before))
			l.recipe.Settings = settingsBefore
		}
	}()
	if err := changes.Apply(l.recipe); err != nil {
		return err
	}
	t, err := l.recipe.Plant()
	if err != nil {
		return err
	}
	r, s := l.run, l.recipe.Settings
	if dt := t.System.Spec().Dt; dt != r.spec.Dt {
		return fmt.Errorf("the step of %g s cannot change during a run", r.spec.Dt)
	}
	s.Planner = r.settings.Planner // with the horizon and the delay that were found
	c, err := newController(t, s)
	if err != nil {
		return err
	}
	c.scales().spans = r.scales().spans // the units of what has been learned of the plant
	if a := &r.Agents[0]; a.untried == 0 {
		r.reconsider(&a.memory)
	}
	return l.adopt(c)
}
