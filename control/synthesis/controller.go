package synthesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/control/pontryagin"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/floor"
	"github.com/caliber/caliber/task"
)

// A controller chooses actions for a task under fixed settings. It serves any number of
// agents in turn, each with its own memory.
type controller struct {
	task     task.Task
	spec     sim.Spec
	settings Settings // with the coordinates numbered, and the horizon and nominal action found

	cheap  bool // to differentiate
	x, y   int  // the coordinates on the map, or -1
	floor  *floor.Plan
	goals  []sim.Point
	routes *floor.Routes
	safe   barrier.Set

	measured *scales // nil until they are needed

	// correction applies to plans for a real plant. The filter keeps to the model.
	correction

	planner  *mppi.Planner
	refiner  *pontryagin.Refiner // nil if plans are only sampled
	filter   barrier.Filter      // nil if nothing is unsafe
	hurried  bool                // the last round had no time but for feedback
	refining time.Duration       // that the refiner has lately taken

	step                                func(next, x, u []float64)
	plannedStep                         func(next, x, u []float64)   // with the correction
	cost, field, violation, final, done func(x, u []float64) float64 // field is the potential
	habits                              []habit                      // of the agent at hand
	ahead, requested                    []float64
}

// A memory is what a controller keeps of an agent between steps.
type memory struct {
	inFlight []float64 // actions that are sent and yet to take effect, oldest first
	plan     []float64
	policy   pontryagin.Policy
	habits   []habit
	begun    bool // the first plan has been searched for
	untried  int  // starts that are yet to challenge the plan; see reconsider
}

func (m *memory) clone() memory {
	return memory{m.inFlight, slices.Clone(m.plan), m.policy.Clone(), slices.Clone(m.habits), m.begun, m.untried}
}

// newController returns a controller that still needs its horizon; see chooseHorizon.
func newController(t task.Task, s Settings) (*controller, error) {
	spec := t.System.Spec()
	if err := s.check(spec); err != nil {
		return nil, err
	}
	c := &controller{
		task: t, spec: spec, settings: s, safe: barrier.SetOf(t), cheap: hasCheapDerivatives(t.System),
		x: slices.Index(spec.States, "x"), y: slices.Index(spec.States, "y"),
	}
	chosen := s.Planner.Coordinates
	if x, y := slices.Index(chosen, c.x), slices.Index(chosen, c.y); len(s.Goal) == 2 && x >= 0 && y >= 0 {
		c.goals = []sim.Point{{X: s.Goal[x], Y: s.Goal[y]}}
	}
	if s.Map != "" {
		if err := c.enterMap(); err != nil {
			return nil, err
		}
	}
	if s.Policy == "planner" && t.Cost == nil && t.Final == nil && c.potential() == nil && s.Planner.Alpha == 0 {
		return nil, errors.New("there is nothing to optimise: give a cost, a goal, a well or an alpha above 0")
	}
	c.settings.Planner.Nominal = c.nominal()
	c.bind()
	return c, c.chooseFilter()
}

// bind gives the controller scratch memory of its own.
func (c *controller) bind() {
	t, spec := c.task, c.spec
	c.step, c.ahead, c.requested = sim.Single(t.System), make([]float64, len(spec.Start)), make([]float64, len(spec.Low))
	c.habits = make([]habit, len(spec.Low))
	c.cost, c.final, c.done = t.Cost.Sum().Single(spec), t.Final.Sum().Single(spec), t.Done.Single(spec)
	c.field, c.violation = c.potential().Single(spec), c.violationCost().Single(spec)
}

// refines reports whether the objective is a sum over steps that has derivatives to
// follow, as entropy and walls have not, and whether they are cheap to take.
func (c *controller) refines() bool {
	return c.settings.Refine > 0 && c.settings.Policy == "planner" && c.settings.Planner.Alpha == 0 && c.floor == nil && c.cheap
}

// hasCheapDerivatives reports whether plans for a system can be refined at every step.
func hasCheapDerivatives(system sim.System) bool {
	const mostDimensions = 24 // the work grows as their cube
	_, remote := system.(sim.Remote)
	spec := system.Spec()
	return !remote && len(spec.Start)+len(spec.Low) <= mostDimensions
}

// setHorizon makes the planner and the refiner.
func (c *controller) setHorizon(steps int) (err error) {
	c.settings.Planner.Horizon = steps
	s, planned := c.settings.Planner, c.planned()
	planned.System = c.corrected(planned.System)
	whole := planned
	s.Knots = min(s.Knots, steps)
	c.plannedStep = sim.Single(planned.System)
	if s.Alpha == 0 {
		s.Coordinates, s.Weights = nil, nil // spares measuring the entropy
	}
	if _, remote := c.task.System.(sim.Remote); remote { // it has threads of its own
		s.Threads, s.Block = 1, cmp.Or(s.Block, min((s.Samples+15)/16*16, 512))
	}
	if c.refines() && s.Samples%256 == 0 { // a small model's time goes to calls, so its rows are long
		s.Block = cmp.Or(s.Block, min(s.Samples/2, 256))
	}
	var costs []mppi.Model
	add := func(f task.Func) {
		if f != nil {
			costs, whole.Cost = append(costs, mppi.StepCost(f)), append(slices.Clip(whole.Cost), task.Term{Func: f})
		}
	}
	add(c.violationCost())
	if c.floor != nil {
		costs = append(costs, mppi.RollerFunc(c.walls))
	}
	add(c.potential())
	effort := c.effort()
	if effort != nil && !c.refines() { // otherwise sampling only proposes, and the refiner judges
		costs = append(costs, mppi.TransitionCost(effort))
	}
	if err := c.settings.checkSize(c.spec, c.refines()); err != nil {
		return err
	}
	c.planner, err = mppi.New(mppi.FromTask(planned, costs...), len(c.spec.States), c.spec.Low, c.spec.High, s)
	if err != nil || !c.refines() {
		return err
	}
	scales := pontryagin.Scales{Cost: cmp.Or(c.scales().cost, 1), States: c.scales().spans}
	if c.refiner, err = pontryagin.NewRefiner(whole, steps, effort, scales); err == nil && c.settings.Headroom > 0 {
		c.refiner.Tighten(c.settings.Headroom, s.Nominal)
	}
	return err
}

// chooseFilter sets the filter, if anything is unsafe.
func (c *controller) chooseFilter() (err error) {
	s, t := &c.settings, c.task
	if !s.Filter {
		return nil
	}
	if t.Settled != nil { // the spare margin is for what little drift is left
		t.Settled = func(x []float64) bool { return c.task.Settled(x) && c.safe.Margin(x) >= s.Radius/10 }
	}
	c.filter, err = barrier.New(t, c.safe, s.Barrier, s.BackupSteps)
	return err
}

// newMemory returns that of an agent at rest.
func (c *controller) newMemory() memory {
	s := &c.settings.Planner
	m := memory{inFlight: slices.Repeat(s.Nominal, s.Delay), plan: slices.Repeat(s.Nominal, s.Horizon)}
	for _, u := range s.Nominal {
		m.habits = append(m.habits, habit{rest: u, boost: 1})
	}
	return m
}

// decide writes the action to send in the state x, and reports whether the filter changed
// it. With barrier.ErrNoSafeAction, the action is the filter's best attempt.
func (c *controller) decide(ctx context.Context, action []float64, m *memory, x []float64, step int, key rng.Key) (filtered bool, err error) {
	if c.settings.Policy == "random" {
		for i, low := range c.spec.Low {
			action[i] = low + (c.spec.High[i]-low)*key.At(step).At(i).Uniform()
		}
		err = ctx.Err()
	} else {
		err = c.replan(ctx, m, x, step, key)
		c.take(action, m)
	}
	if err != nil {
		return false, err
	}
	return c.makeSafe(action, m, x)
}

// load gives the planner an agent's memory, and returns the planner's copy of the plan.
func (c *controller) load(m *memory) []float64 {
	all := c.planner.Plan()
	plan := all[copy(all, m.inFlight):]
	copy(plan, m.plan)
	return plan
}

// take writes the plan's first action and moves the plan one step on.
func (c *controller) take(action []float64, m *memory) {
	plan := c.load(m)
	c.planner.Action(action, 0)
	c.planner.Shift()
	copy(m.plan, plan)
	c.adapt(m.habits, action, plan)
	m.policy.Shift(plan[len(plan)-len(action):])
}

// lookAhead returns the state in which an action that is sent now takes effect.
func (c *controller) lookAhead(step func(next, x, u []float64), m *memory, x []float64) []float64 {
	copy(c.ahead, x)
	for u := range slices.Chunk(m.inFlight, len(c.spec.Low)) {
		step(c.ahead, c.ahead, u)
	}
	return c.ahead
}

// makeSafe filters an action that is about to be sent, and reports whether that changed it.
func (c *controller) makeSafe(action []float64, m *memory, x []float64) (filtered bool, err error) {
	if c.filter == nil {
		return false, nil
	}
	copy(c.requested, action)
	ahead := c.lookAhead(c.step, m, x)
	if err = c.filter.Filter(action, ahead); err != nil {
		err = fmt.Errorf("%w at %s", err, c.describe(ahead))
	}
	return !slices.Equal(action, c.requested), err
}

// send puts an action in flight, and replaces it by the one that takes effect now.
func (m *memory) send(action []float64) {
	for k := len(m.inFlight) - len(action); k >= 0; k -= len(action) {
		for i := range action {
			action[i], m.inFlight[k+i] = m.inFlight[k+i], action[i]
		}
	}
}

func (c *controller) describe(state []float64) (text string) {
	for i, name := range c.spec.States {
		text += fmt.Sprintf(", %s = %.4g", name, state[i])
	}
	return text[2:]
}

// difference returns a - b for a coordinate of the state, within ±π if it is an angle.
func (c *controller) difference(coordinate int, a, b float64) float64 {
	if slices.Contains(c.task.Angles, coordinate) {
		return math.Remainder(a-b, 2*math.Pi)
	}
	return a - b
}
