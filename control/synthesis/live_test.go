package synthesis_test

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/robot"
)

func recipe(t *testing.T, system string, set ...string) *synthesis.Recipe {
	r := must.Get(synthesis.Find(system))
	r.Settings.ForPlant()
	must.Succeed(t, must.Get(settings.Parse(set...)).Apply(r))
	return r
}

// A rig is a plant with no filter of its own, whose actions are late and whose sensor
// wraps the angle and fails at some steps.
type rig struct {
	env.Env
	queue  [][]float64
	faults map[int]float64
	noise  []float64 // of each reading
	steps  int
}

func newRig(t *testing.T, delay int, set ...string) *rig {
	task := must.Get(recipe(t, cartPole, set...).Plant())
	task.Safe, task.Episode.Steps = nil, 0
	return &rig{Env: must.Get(env.FromTask(task)), queue: sim.NewBatch(delay, 1)}
}

func (r *rig) Step(observation, action []float64) (env.Outcome, error) {
	r.queue = append(r.queue, action)
	outcome, err := r.Env.Step(observation, r.queue[0])
	r.queue, r.steps = r.queue[1:], r.steps+1
	for k, sd := range r.noise {
		observation[k] += sd * rand.New(rand.NewPCG(uint64(r.steps), uint64(k))).NormFloat64()
	}
	observation[2] = math.Remainder(observation[2], 2*math.Pi)
	if reading, ok := r.faults[r.steps]; ok {
		observation[0] = reading
	}
	return outcome, err
}

func TestAHeavierLatePlantIsSwungUpAndHeld(t *testing.T) {
	for _, delay := range []int{0, 2} {
		plant := newRig(t, delay, "system.cart=1.25", "system.pole=0.125")
		plant.faults = map[int]float64{160: math.NaN(), 180: 9999}
		drive := must.Get(recipe(t, cartPole, "horizon=30").Drive(plant))
		log := must.Get(drive.Record(t.Context(), 240, io.Discard, nil))
		for _, angle := range log.Paths[0][2][140:] {
			must.Near(t, "the cosine of the angle", math.Cos(angle), 1, 0.01)
		}
		if p := log.Plant; log.Unsafe > 0 || p.Delay != delay || p.BadReadings != 2 || math.Abs(p.Gains[0]-0.8) > 0.02 || !(p.ModelError["v"] > 1e-3) {
			t.Errorf("with a delay of %d: %d unsafe steps, %+v", delay, log.Unsafe, p)
		}
	}
}

// late is a plant whose every deadline has passed before planning begins.
type late struct{ *rig }

func (l late) Spec() env.Spec {
	spec := l.rig.Spec()
	spec.Period = time.Nanosecond
	return spec
}

func TestAPlantThatLeavesNoTimeIsStillControlled(t *testing.T) {
	drive := must.Get(recipe(t, cartPole, "horizon=40").Drive(late{newRig(t, 0, "system.cart=1.25")}))
	log := must.Get(drive.Record(t.Context(), 200, io.Discard, nil))
	if math.Cos(log.Final[0][2]) < 0.999 || log.Unsafe > 0 || log.Plant.Missed != 199 {
		t.Errorf("it ends at %v; %+v", log.Final, log.Plant)
	}
}

// Driven at the end of the rail, a plant that brakes less well than its model needs the reserve.
func TestTheReserveAllowsForAHeavierPlant(t *testing.T) {
	for reserve, unsafe := range map[string]bool{"0": true, "0.333": false} {
		model := recipe(t, write(t, strings.Replace(string(must.Get(os.ReadFile(cartPole))), "cost:", "cost: -100*x #", 1)),
			"horizon=5", "wall_cost=0", "barrier.reserve="+reserve)
		log := must.Get(must.Get(model.Drive(newRig(t, 0, "system.cart=1.25"))).Record(t.Context(), 60, io.Discard, nil))
		if log.Unsafe > 0 != unsafe {
			t.Errorf("with a reserve of %s the least margin is %v", reserve, log.Margin)
		}
	}
}

func TestStatesComeFromFormulasOfTheObservation(t *testing.T) {
	plant := must.Get(env.Pendulum(robot.DefaultPendulum()).Env())
	_, err := recipe(t, "pendulum", "horizon=30").Drive(plant)
	must.Fail(t, err, "lacks the model's state angle")
	drive := must.Get(recipe(t, "pendulum", "horizon=30", "observe.angle=atan2(sin, observation[0])").Drive(plant))
	log := must.Get(drive.Record(t.Context(), 1000, io.Discard, nil))
	if log.Steps != 200 || math.Cos(log.Final[0][0]) < 0.999 || log.Plant.ModelError["spin"] > 1e-9 {
		t.Errorf("it ends at %v after %d steps; %+v", log.Final, log.Steps, log.Plant)
	}
}

// pendulum is Gymnasium's, and does not declare its angle. With unit=57.29578 that is in degrees.
const pendulum = `dt: 0.05
parameters: {unit: 1}
states: {angle: pi*unit, spin: 0}
actions: {torque: [-2, 2]}
derivatives: {angle: spin*unit, spin: 15*sin(angle/unit) + 3*torque}
cost: wrap(angle/unit)^2 + 0.1*spin^2 + 0.001*torque^2`

// swing returns the cost of 200 steps of a model that is its own plant. Before each, read may
// change the state, or its copy that the controller gets.
func swing(r *synthesis.Recipe, read func(step int, x, reading []float64)) (*synthesis.Live, float64) {
	task, live := must.Get(r.Plant()), must.Get(r.Live())
	spec, step, total := task.System.Spec(), sim.Single(task.System), 0.0
	cost, x := task.Cost.Sum().Single(spec), spec.Start
	for i := range 200 {
		reading := slices.Clone(x)
		read(i, x, reading)
		u, err := live.Act(reading)
		if err != nil {
			u = live.Fallback()
		}
		step(x, x, u)
		total += cost(x, u)
	}
	return live, total
}

func TestAWrappedAngleNeedNotBeDeclared(t *testing.T) {
	for _, unit := range []float64{1, 180 / math.Pi} {
		r, turn := recipe(t, write(t, pendulum), "horizon=60", "samples=64", fmt.Sprint("system.unit=", unit)), 2*math.Pi*unit
		_, want := swing(r, func(int, []float64, []float64) {})
		for _, low := range []float64{-turn / 2, 0} { // the second wraps where it balances
			live, got := swing(r, func(_ int, _, reading []float64) { reading[0] -= turn * math.Floor((reading[0]-low)/turn) })
			if math.Abs(got/want-1) > 0.05 || live.Jumps+live.BadReadings > 0 {
				t.Errorf("wrapped from %g, it costs %v against %v, with %d jumps", low, got, want, live.Jumps)
			}
		}
	}
}

func TestGlitchesAndResetsDoNoLastingHarm(t *testing.T) {
	r := recipe(t, write(t, pendulum), "horizon=60", "samples=64")
	_, clean := swing(r, func(int, []float64, []float64) {})
	for name, c := range map[string]struct {
		read       func(step int, x, reading []float64)
		cost       float64
		jumps, bad int
	}{
		"glitches": {func(step int, _, reading []float64) {
			if step > 100 && step%10 == 0 {
				reading[0] += 2
			}
		}, clean, 0, 9},
		"absurd readings that disagree": {func(step int, _, reading []float64) {
			if step >= 120 && step < 123 {
				reading[1] = 1e4 * float64(step-119)
			}
		}, clean, 0, 3},
		"a reset": {func(step int, x, reading []float64) {
			if step == 100 {
				x[0], x[1], reading[0], reading[1] = math.Pi, 0, math.Pi, 0
			}
		}, 2 * clean, 1, 0},
	} {
		if live, cost := swing(r, c.read); cost > 1.1*c.cost || live.Jumps != c.jumps || live.BadReadings != c.bad {
			t.Errorf("with %s it costs %v against %v, with %d jumps and %d bad readings", name, cost, c.cost, live.Jumps, live.BadReadings)
		}
	}
}

func TestAGoalChangesWhileItRuns(t *testing.T) {
	live := must.Get(recipe(t, write(t, "dt: 0.1\nparameters: {goal: 1}\nstates: [x]\nactions: {u: [-1, 1]}\nderivatives: {x: u}\ncost: (x - goal)^2"), "horizon=10").Live())
	x := []float64{0}
	settle := func(goal float64) {
		for range 40 {
			x[0] += 0.1 * must.Get(live.Act(x))[0]
		}
		must.Near(t, "x", x[0], goal, 0.01)
	}
	settle(1)
	must.Succeed(t, live.Set("system.goal=-1"))
	settle(-1)
	must.Fail(t, live.Set("horizon=3"), "cannot change")
	must.Fail(t, live.Set("system.goal=5", "system.gaol=1"), "gaol")
	must.Succeed(t, live.Set("goal_weight=2"))
	settle(-1)
	_, err := live.Act([]float64{1, 2})
	must.Fail(t, err, "has 2 numbers")
}

func TestASteadyLoadLeavesNoOffset(t *testing.T) {
	const mass = "dt: 0.1\nstates: [x, v]\nactions: {u: [-1, 1]}\nderivatives: {x: v, v: u}\ncost: (x - 1)^2"
	offset := func(set string) float64 {
		live, x, v := must.Get(recipe(t, write(t, mass), "horizon=30", "samples=16", set).Live()), 0.0, 0.0
		for range 300 {
			a := must.Get(live.Act([]float64{x, v}))[0] - 0.5
			x, v = x+0.1*v+0.005*a, v+0.1*a
		}
		return math.Abs(x - 1)
	}
	if with, without := offset("find_drift=true"), offset("find_drift=false"); with > 2e-3 || without < 5*with {
		t.Errorf("the offset is %v, and %v with no drift", with, without)
	}
}

func TestNoiseHidesNeitherGainNorDelay(t *testing.T) {
	plant := newRig(t, 2, "system.cart=1.25", "system.pole=0.125")
	plant.noise = []float64{0.002, 0.05, 0.005, 0.1}
	log := must.Get(must.Get(recipe(t, cartPole, "horizon=30", "samples=64").Drive(plant)).Record(t.Context(), 400, io.Discard, nil))
	if p, sd := log.Plant, stat.StdDev(log.Actions[0][0][300:], nil); p.Delay != 2 || math.Abs(p.Gains[0]-0.8) > 0.05 || sd > 2 {
		t.Errorf("the force varies by %v; %+v", sd, p)
	}
}

func TestNoisyReadingsAreSmoothed(t *testing.T) {
	chatter := func(set string) float64 {
		live := must.Get(recipe(t, write(t, "dt: 0.1\nstates: [x]\nactions: {u: [-1, 1]}\nderivatives: {x: u}\ncost: x^2"), "horizon=5", "samples=16", "effort=0", set).Live())
		x, random, actions := 0.0, rand.New(rand.NewPCG(1, 1)), make([]float64, 400)
		for i := range actions {
			actions[i] = must.Get(live.Act([]float64{x + 0.01*random.NormFloat64()}))[0]
			x += 0.1 * actions[i]
		}
		return stat.StdDev(actions[200:], nil)
	}
	if smoothed, raw := chatter("smooth_readings=true"), chatter("smooth_readings=false"); smoothed > raw/3 {
		t.Errorf("the action varies by %v, and by %v on raw readings", smoothed, raw)
	}
}
