package synthesis

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/sim"
)

// A Drive is a Live controller that acts on an environment, and keeps its period.
type Drive struct {
	*Live
	// Missed counts the actions that were sent nearer to a later tick than to their own.
	Missed int
	// Return sums the plant's own rewards.
	Return float64

	plant       env.Env
	period      time.Duration
	tick        time.Time // when the next action is due; zero before the first
	observation []float64
	blind       int // steps since a reading was believed
}

// longestBlindness is the number of bad readings in a row that ends a Drive.
const longestBlindness = 20

// Drive returns the controller that plans with the recipe's model and acts on a plant. If
// the plant states a step of another length, a model's file is integrated at that one.
// Nothing is sent to the plant before the first Step.
func (r *Recipe) Drive(plant env.Env) (*Drive, error) {
	spec := plant.Spec()
	if spec.Dt > 0 && r.definition.SetDt != nil {
		r.definition.SetDt(spec.Dt)
	}
	t, err := r.Plant()
	if err != nil {
		return nil, err
	}
	if err := checkPlant(t.System.Spec(), spec); err != nil {
		return nil, err
	}
	l, err := r.Live()
	if err != nil {
		return nil, err
	}
	l.size = spec.Observations
	if l.sensor, err = env.NewSensor(t.System, spec.Observations, spec.Names, r.Settings.Observe); err != nil {
		return nil, err
	}
	return &Drive{Live: l, plant: plant, period: spec.Period, observation: make([]float64, spec.Observations)}, nil
}

func checkPlant(model sim.Spec, plant env.Spec) error {
	if len(plant.Low) != len(model.Low) {
		return fmt.Errorf("the plant takes %d actions, but the model's are %v", len(plant.Low), model.Actions)
	}
	if plant.Dt > 0 && math.Abs(plant.Dt/model.Dt-1) > 1e-6 {
		return fmt.Errorf("a step of the plant is %g s, but one of the model is %g s", plant.Dt, model.Dt)
	}
	for i, name := range model.Actions {
		if slack := 1e-6 * (model.High[i] - model.Low[i]); model.Low[i] < plant.Low[i]-slack || model.High[i] > plant.High[i]+slack {
			return fmt.Errorf("the model's %s spans [%g, %g], but the plant takes only [%g, %g]; narrow the model's bounds",
				name, model.Low[i], model.High[i], plant.Low[i], plant.High[i])
		}
	}
	return nil
}

// begin resets the plant, once, and reads its first state.
func (d *Drive) begin() error {
	if d.begun {
		return nil
	}
	if err := d.plant.Reset(d.observation, d.run.settings.Seed); err != nil {
		return err
	}
	return d.observe(d.observation)
}

// Step sends one action at its tick, and reads the state that follows. Planning stops in
// time for the tick.
func (d *Drive) Step(ctx context.Context) error {
	if err := cmp.Or(ctx.Err(), d.begin()); err != nil {
		return err
	}
	planning, began := context.WithoutCancel(ctx), time.Now()
	if !d.tick.IsZero() {
		var cancel func()
		planning, cancel = context.WithDeadline(planning, d.tick)
		defer cancel()
	}
	var action []float64
	if d.blind > 0 {
		action = d.fallback()
	} else {
		action = d.command(planning)
	}
	d.run.took = time.Since(began)
	d.awaitTick()
	outcome, err := d.plant.Step(d.observation, action)
	if err = cmp.Or(err, d.run.fault()); err != nil {
		return fmt.Errorf("step %d: %w", d.run.Steps+1, err)
	}
	if outcome.Applied != nil && finite(outcome.Applied) && d.run.settings.Planner.Delay == 0 {
		copy(d.run.action, outcome.Applied)
	}
	if outcome.Reward-outcome.Reward == 0 {
		d.Return += outcome.Reward
	}
	err = d.read()
	a := &d.run.Agents[0]
	a.Done = a.Done || outcome.Terminated || outcome.Truncated
	return err
}

// read takes the observation, or coasts on the model if it cannot be believed.
func (d *Drive) read() error {
	err := d.observe(d.observation)
	if err == nil {
		d.blind = 0
		return nil
	}
	d.coast()
	d.blind++
	err = fmt.Errorf("step %d: %w", d.run.Steps, err)
	if d.blind >= longestBlindness {
		return fmt.Errorf("%w; that makes %d bad readings in a row", err, d.blind)
	}
	d.Notify(err)
	return nil
}

// awaitTick sleeps until the action is due. After a late one the grid of ticks starts
// again, so that no burst follows.
func (d *Drive) awaitTick() {
	if d.period == 0 {
		return
	}
	time.Sleep(time.Until(d.tick))
	if now := time.Now(); now.Sub(d.tick) > d.period/2 {
		if !d.tick.IsZero() {
			d.Missed++
		}
		d.tick = now
	}
	d.tick = d.tick.Add(d.period)
}

// Record is Run.Record for the plant.
func (d *Drive) Record(ctx context.Context, steps int, table io.Writer, progress func(steps int)) (*Log, error) {
	if err := d.begin(); err != nil {
		return nil, err
	}
	log, err := d.run.record(ctx, d.Step, steps, table, progress)
	log.Plant = &PlantResult{
		Period: d.period.Seconds(), Missed: d.Missed, BadReadings: d.BadReadings, Jumps: d.Jumps, Delay: d.run.settings.Planner.Delay,
		Gains: d.run.gains, Return: d.Return, ModelError: map[string]float64{},
	}
	for k, name := range d.Spec().States {
		log.Plant.ModelError[name] = d.run.scales().spans[k] * math.Sqrt(d.identifier.deviations[k]/float64(d.identifier.steps))
	}
	return log, err
}
