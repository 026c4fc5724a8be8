package design

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/infer/simulate"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/smarticle"
)

// The image of a run must be what the simulator gives from the image of its start, under the image of its drive.
func TestSymmetries(t *testing.T) {
	s := Defaults()
	s.Cost, s.Jitter, s.LinkFriction = "a1", 0, 0.2
	p := must.Get(s.newProblem())
	angles := append([]float64{-60, 10, 30, 80, 90, -20, 0, 45, 70, -10, 20, 60}, p.fold(p.key)...)
	start := sim.View(must.Get(smarticle.New(p.folded(p.key), 1)).State(nil)[:9], 9)
	after := func(angles []float64, start sim.Batch) sim.Batch {
		settings := p.drive(angles).Apply(p.Settings)
		settings.Start = slices.Collect(slices.Chunk(start.Sample(0), 3))
		ring := must.Get(smarticle.New(settings, 0))
		ring.AdvanceTo(p.period())
		return sim.View(ring.State(nil)[:9], 9)
	}
	end, all := after(angles, start), symmetriesOf(3, p.key)
	if moved := floats.Distance(start.Sample(0), end.Sample(0), 2); moved < 0.3 || len(all) != 96 || len(symmetriesOf(2, p.key)) != 16 {
		t.Fatalf("the robots moved by %g, and there are %d symmetries", moved, len(all))
	}
	for _, s := range all {
		must.Near(t, fmt.Sprint(s), floats.Distance(after(s.angles(angles), s.poses(start)).Sample(0), s.poses(end).Sample(0), 2), 0, 0.05)
	}
}

// Robots that hold still stay where they start, with the rattling of the ridge alone.
func TestStillRobots(t *testing.T) {
	s := Defaults()
	s.Cost, s.Within, s.Duration, s.Runs = "a1", 0, 18, 8
	p := must.Get(s.newProblem())
	trials := must.Get(p.trials(t.Context(), []Drive{{{{90, 90}}}, p.randomDrive(rng.Seed(1), true)}, p.key))
	target, other := p.rattling(trials[0])
	must.Near(t, "rattling at the target", target, 7*math.Log(0.03), 0.1)
	must.Near(t, "rattling elsewhere", other, 7*math.Log(0.03), 0.1)
	if _, shaken := p.rattling(trials[1]); !(shaken > other+1) {
		t.Errorf("a random drive has the rattling %g", shaken)
	}
}

func TestATargetIgnoresShiftsAndTurns(t *testing.T) {
	s := Defaults()
	s.Target = [][]float64{{0.6, 0, 0}, {-0.3, 0.52, 2.094}, {-0.3, -0.52, 4.189}}
	p := must.Get(s.newProblem())
	turned := p.observeOne([]float64{1, 0.6, math.Pi / 2, 0.48, -0.3, 2.094 + math.Pi/2, 1.52, -0.3, 4.189 + math.Pi/2})
	must.Near(t, "the cost of the target", p.costs(turned)[0], 0, 1e-12)
}

func TestTheResultDescribesItsRuns(t *testing.T) {
	s := Defaults()
	s.Robots, s.Rounds, s.Candidates, s.Runs, s.Duration, s.Baselines, s.Within = 2, 1, 8, 2, 18, 1, -0.3
	s.CostFunc = func(q []float64) float64 { return -q[0] }
	r := must.Get(s.Run(t.Context(), simulate.Output{}))
	near := 0.0
	for _, costs := range r.Costs {
		for _, cost := range costs[7:] { // the last 6 of 12 periods
			if cost <= s.Within {
				near++
			}
		}
	}
	must.Near(t, "the share", r.Share, near/12, 1e-12)

	frame := slices.IndexFunc(r.Example.Times, func(t float64) bool { return math.Abs(t-15) < 1e-9 })
	x := r.Example.Values
	ahead := ((x[3][frame]-x[0][frame])*math.Cos(x[2][frame]) + (x[4][frame]-x[1][frame])*math.Sin(x[2][frame])) / 2
	if !slices.ContainsFunc(r.Costs, func(costs []float64) bool { return math.Abs(costs[10]+ahead) < 1e-9 }) {
		t.Errorf("at 15 s the example has the centroid %g ahead of robot 1, but the costs are %v", ahead, r.Costs)
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*Study){
		"either a target or a cost": func(*Study) {},
		"each of the 3 robots":      func(s *Study) { s.Target = [][]float64{{0, 0, 0}} },
		"a4":                        func(s *Study) { s.Cost = "a4" },
		"for 2 to 12":               func(s *Study) { s.Cost, s.Robots = "a1", 1 },
		"the search sets drive":     func(s *Study) { s.Cost, s.Drive = "a1", "A" },
		"must hold 6 periods":       func(s *Study) { s.Cost, s.Duration = "a1", 5 },
		"no way to fit the robots":  func(s *Study) { s.Target = [][]float64{{9, 0, 0}, {0, 9, 0}, {0, 0, 0}} },
	} {
		s := Defaults()
		change(s)
		_, err := s.Run(t.Context(), simulate.Output{})
		must.Fail(t, err, want)
	}
}
