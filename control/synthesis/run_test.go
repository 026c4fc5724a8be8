package synthesis_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/traj"
)

// start makes a run with settings written as on the command line.
func start(t *testing.T, system string, set ...string) *synthesis.Run {
	t.Helper()
	recipe, err := synthesis.Find(system)
	if err != nil {
		t.Fatal(err)
	}
	layers, err := settings.Parse(set...)
	if err != nil {
		t.Fatal(err)
	}
	if err := layers.Apply(recipe); err != nil {
		t.Fatal(err)
	}
	run, err := recipe.New()
	if err != nil {
		t.Fatal(err)
	}
	return run
}

// follow steps a run and returns each agent's x and y at every step. It checks,
// apart from the filter, that no point of any move lies in a wall.
func follow(t *testing.T, run *synthesis.Run, steps, y int) (paths []traj.Path) {
	t.Helper()
	const x = 0
	for _, a := range run.Agents {
		paths = append(paths, traj.Path{Times: []float64{0}, Values: [][]float64{{a.State[x]}, {a.State[y]}}})
	}
	for step := range steps {
		if err := run.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
		for i, a := range run.Agents {
			p := &paths[i]
			fromX, fromY := p.Values[0][step], p.Values[1][step]
			for s := 0.0; s <= 1 && run.Floor != nil; s += 1.0 / 32 {
				if run.Floor.InWall(fromX+s*(a.State[x]-fromX), fromY+s*(a.State[y]-fromY)) {
					t.Fatalf("agent %d met a wall in step %d", i+1, step+1)
				}
			}
			if isHopper := y == robot.HopperY; a.Unsafe > 0 || isHopper && a.State[robot.HopperZ] < 0.6 {
				t.Fatalf("agent %d is unsafe after step %d: %v", i+1, step+1, a.State)
			}
			p.Times, p.Values[0], p.Values[1] = append(p.Times, float64(step+1)), append(p.Values[0], a.State[x]), append(p.Values[1], a.State[y])
		}
	}
	return paths
}

func radius(p traj.Path) float64 {
	return math.Sqrt((floats.Dot(p.Values[0], p.Values[0]) + floats.Dot(p.Values[1], p.Values[1])) / float64(p.Len()))
}

func TestGoalBehindWalls(t *testing.T) {
	for _, system := range []string{"single-integrator", "double-integrator", "unicycle"} {
		run := start(t, system, "map=house", "start={x: 1, y: 9}", "goal=13,1", "alpha=0", "samples=128")
		follow(t, run, 400, 1)
		if x := run.Agents[0].State; math.Hypot(x[0]-13, x[1]-1) > 0.3 {
			t.Errorf("%s ends at %v", system, x)
		}
	}
}

func TestSpreadInAWellGrowsWithAlpha(t *testing.T) {
	last := 0.0
	for _, alpha := range []string{"0", "5", "50"} {
		r := radius(follow(t, start(t, "unicycle", "quadratic=0.5", "samples=64", "alpha="+alpha), 600, 1)[0])
		if !(r > 1.2*last) {
			t.Errorf("alpha %s spreads to %v, a lower one to %v", alpha, r, last)
		}
		last = r
	}
}

func TestWellsHoldTheirAgents(t *testing.T) {
	for _, side := range []float64{-1, 1} {
		run := start(t, "single-integrator", "wells=[{at: [-3, 0], depth: 1, width: 1}, {at: [3, 0], depth: 1, width: 1}]",
			"samples=64", "alpha=1", fmt.Sprint("start.x=", side))
		path := follow(t, run, 200, 1)[0]
		if mean := floats.Sum(path.Values[0][101:]) / 100; math.Abs(mean-3*side) > 0.5 {
			t.Errorf("from %v it stays around %v", side, mean)
		}
	}
}

func TestFilterKeepsRandomHoppersUpAndInside(t *testing.T) {
	run := start(t, "hopper", "map=house", "policy=random", "agents=2")
	follow(t, run, 1000, robot.HopperY)
	if run.Agents[0].Filtered == 0 || slices.Equal(run.Agents[0].State, run.Agents[1].State) {
		t.Errorf("%+v", run.Agents)
	}
	run = start(t, "hopper", "policy=random", "filter=false")
	for range 200 {
		if err := run.Step(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	if run.Agents[0].Unsafe == 0 {
		t.Error("with no filter it did not fall")
	}
}

func TestAnAgentDoesNotDependOnTheOthers(t *testing.T) {
	one, three := start(t, "hopper", "map=n"), start(t, "hopper", "map=n", "agents=3")
	if a, b := follow(t, one, 30, 2)[0], follow(t, three, 30, 2)[0]; !slices.Equal(a.Values[0], b.Values[0]) {
		t.Errorf("alone it goes %v, in company %v", a.Values[0], b.Values[0])
	}
}

func TestTooFastToStop(t *testing.T) {
	run := start(t, "double-integrator", "map=n", "start.vx=-5")
	if err := run.Step(t.Context()); !errors.Is(err, barrier.ErrNoSafeAction) {
		t.Errorf("error %v", err)
	}
}

// A rollout that ends pays for the steps it took, and the final cost once.
func TestCostsStopAtTermination(t *testing.T) {
	path := filepath.Join(t.TempDir(), "m.yaml")
	text := "dt: 1\nstates: [x]\nactions: {u: [-1, 1]}\nderivatives: {x: u}\ncost: -x\nfinal_cost: -100*x\ndone: x > 1.4"
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	run := start(t, path, "horizon=4", "samples=64", "effort=0")
	if err := run.Planner.Improve(t.Context(), []float64{1}, 0); err != nil {
		t.Fatal(err)
	}
	lengths := map[int]bool{}
	for _, r := range run.Planner.Best(64) {
		x, want := 1.0, 0.0
		for k, u := range r.Actions {
			if x += u[0]; (x > 1.4) != (k == len(r.Actions)-1) && k < 3 {
				t.Fatalf("a rollout of %d steps is at %v after %d", len(r.Actions), x, k+1)
			}
			want -= x
		}
		if lengths[len(r.Actions)] = true; math.Abs(r.Cost-want+100*x) > 1e-9 {
			t.Errorf("cost %v, want %v", r.Cost, want-100*x)
		}
	}
	if len(lengths) < 3 {
		t.Errorf("the rollouts have the lengths %v only", lengths)
	}
}

func Example() {
	recipe, err := synthesis.Find("unicycle")
	if err != nil {
		panic(err)
	}
	recipe.Settings.Map, recipe.Settings.Agents = "house", 2
	run, err := recipe.New()
	if err != nil {
		panic(err)
	}
	for run.Coverage.Share() < 0.1 {
		if err := run.Step(context.Background()); err != nil {
			panic(err)
		}
	}
	fmt.Println("unsafe steps:", run.Agents[0].Unsafe+run.Agents[1].Unsafe)
	// Output: unsafe steps: 0
}
