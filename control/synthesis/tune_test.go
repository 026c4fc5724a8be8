package synthesis_test

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/internal/must"
)

const cartPole = "../../examples/models/cartpole.yaml"

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "m.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func record(t *testing.T, run *synthesis.Run, steps int) *synthesis.Log {
	return must.Get(run.Record(t.Context(), steps, io.Discard, nil))
}

func TestABalancedCartPoleIsQuiet(t *testing.T) {
	log := record(t, start(t, cartPole, "horizon=30"), 200)
	force := log.Actions[0][0][150:]
	must.Near(t, "the range of the force", slices.Max(force)-slices.Min(force), 0, 0.1)
	must.Near(t, "the cosine of the angle", math.Cos(log.Final[0][2]), 1, 1e-4)
	total := 0.0
	for _, term := range log.Terms {
		total += term
	}
	must.Near(t, "the sum of the terms", total, log.Cost, 1e-9)
	if len(log.Terms) != 3 {
		t.Errorf("the terms are %v", log.Terms)
	}
}

func TestAPlanRestsAtTheTrimAction(t *testing.T) {
	const lift = "dt: 0.05\nstates: [z, v]\nactions: {rotor: [0, 10]}\nderivatives: {z: v, v: rotor^2/2 - 8}\ncost: z^2\n"
	log := record(t, start(t, write(t, lift), "horizon=10"), 20)
	must.Near(t, "the nominal action", log.Settings.Planner.Nominal[0], 4, 1e-6)
	must.Near(t, "the height", log.Final[0][0], 0, 1e-6)
}

// It needs 4 s to brake from its top speed, and no cost tells it to stop turning.
func TestASlowRobotGetsALongHorizonAndStops(t *testing.T) {
	log := record(t, start(t, write(t, `dt: 0.1
states: [x, y, heading, v, w]
actions: {a: [-0.25, 0.25], b: [-0.5, 0.5]}
derivatives: {x: v*cos(heading), y: v*sin(heading), heading: w, v: a, w: b}
cost: hypot(x - 4, y)`), "samples=64"), 180)
	must.Near(t, "the farthest x", slices.Max(log.Paths[0][0]), 4, 0.1)
	must.Near(t, "the last rate of turn", log.Final[0][4], 0, 0.05)
	if log.Horizon < 60 {
		t.Errorf("the horizon is %d", log.Horizon)
	}
}

// The same stiff spring, in nanometres and volts and then in metres and microvolts.
func TestUnitsDoNotMatter(t *testing.T) {
	const spring = `dt: 2e-5
parameters: {nm: 1, volt: 1}
states: [z, v]
actions: {u: [-100*volt, 100*volt]}
derivatives: {z: v, v: -4e7*(z + 2e-5*z^3/nm^2 - 5*nm*u/volt) - 200*v}
cost: (z - 200*nm)^2`
	usual := record(t, start(t, write(t, spring), "horizon=40", "samples=64"), 200)
	other := record(t, start(t, write(t, spring), "horizon=40", "samples=64", "system.nm=1e-9", "system.volt=1e6"), 200)
	must.Near(t, "the ratio of the costs", 1e18*other.Cost/usual.Cost, 1, 0.01)
	must.Near(t, "the position", other.Final[0][0], 200e-9, 0.5e-9)
}

// The cost dwarfs wall_cost, and rest against the obstacle is a local optimum.
func TestAnObstacleStraightAheadIsPassed(t *testing.T) {
	log := record(t, start(t, write(t, `dt: 0.05
states: [x, y, vx, vy]
actions: {ax: [-1, 1], ay: [-1, 1]}
derivatives: {x: vx, y: vy, vx: ax, vy: ay}
cost: 100*((x - 4)^2 + y^2)
safe: hypot(x - 2, y) > 0.7
backup: {ax: -10*vx, ay: -10*vy}`), "horizon=60", "samples=64"), 200)
	must.Near(t, "x", log.Final[0][0], 4, 0.01)
}

// Pushed along its fall it arrives in one swing, for a cost near 120. Two swings cost twice that.
func TestALongPlanFindsTheEarlySuccess(t *testing.T) {
	if log := record(t, start(t, write(t, pendulum), "horizon=60", "start.angle=0.86", "start.spin=-0.46"), 80); log.Cost > 140 {
		t.Errorf("it costs %v", log.Cost)
	}
}

func TestTheAcrobotHoldsAtOtherHorizons(t *testing.T) {
	for _, horizon := range []string{"horizon=30", "horizon=60"} {
		x := record(t, start(t, "acrobot", horizon), 250).Final[0]
		must.Near(t, horizon+": the height of the tip", math.Sin(x[0])+math.Sin(x[0]+x[1]), 2, 0.01)
	}
}

func TestAPricedFallIsAvoided(t *testing.T) {
	const pole = `dt: 0.02
states: {x: 0, v: 0, angle: 0.1, spin: 0}
actions: {a: [-8, 8]}
derivatives: {x: v, v: a, angle: spin, spin: 14*sin(angle) - 1.4*a*cos(angle)}
done: abs(angle) > 0.3
cost: (x - 2)^2 + angle^2 + 0.01*a^2`
	if _, err := must.Get(synthesis.Find(write(t, pole))).New(); err == nil {
		t.Error("a fall with no price was accepted")
	}
	for _, price := range []string{" - 10", "\nfinal_cost: where(abs(angle) > 0.3, 1e6, 0)", "\nfinal_cost: 1000"} {
		log := record(t, start(t, write(t, pole+price), "horizon=100"), 250)
		must.Near(t, "the steps", float64(log.Steps), 250, 0)
		must.Near(t, "the position", log.Final[0][0], 2, 0.05)
	}
}

// large writes a model with so many idle states that sampling alone plans for it.
func large(t *testing.T, states, derivatives, rest string) string {
	for i := range 24 {
		states, derivatives = fmt.Sprintf("%s, s%d", states, i), fmt.Sprintf("%s, s%d: 0", derivatives, i)
	}
	return write(t, fmt.Sprintf("dt: 0.04\nactions: {u: [-2, 2]}\nstates: [%s]\nderivatives: {%s}\n%s", states, derivatives, rest))
}

func TestALargeModelHoldsItsPose(t *testing.T) {
	held := record(t, start(t, large(t, "q", "q: 15*(u - q)", "cost: (q - 1.5)^2")), 200).Paths[0][0][150:]
	must.Near(t, "the least angle", slices.Min(held), 1.5, 0.02)
	must.Near(t, "the greatest angle", slices.Max(held), 1.5, 0.02)
}

func TestALargeModelBrakesInAnyUnitOfCost(t *testing.T) {
	for _, unit := range []string{"1", "1e6"} {
		log := record(t, start(t, large(t, "x, v", "x: v, v: u", "safe: x < 1\ncost: (x - 2)^2 * "+unit)), 150)
		must.Near(t, "the position", log.Final[0][0], 0.95, 0.05)
	}
}
