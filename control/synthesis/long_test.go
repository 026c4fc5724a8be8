package synthesis_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/infer/spread"
	"github.com/caliber/caliber/internal/testenv"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/traj"
)

// The tests in this file give the figures in docs/control.md.

const seeds = 10

func TestLongAcrobot(t *testing.T) {
	testenv.Long(t)
	held := 0
	for seed := 1; seed <= seeds; seed++ {
		run, upright := start(t, "acrobot", fmt.Sprint("seed=", seed)), 0
		for range 400 {
			if err := run.Step(t.Context()); err != nil {
				t.Fatal(err)
			}
			x := run.Agents[0].State
			tilt := func(angle float64) float64 { return math.Abs(math.Remainder(angle-math.Pi/2, 2*math.Pi)) }
			if upright++; max(tilt(x[0]), tilt(x[0]+x[1])) > 0.2 {
				upright = 0
			}
		}
		t.Logf("seed %d: both links within 0.2 rad of upright for the last %.2f s of 20", seed, 0.05*float64(upright))
		if upright >= 100 {
			held++
		}
	}
	if held < 9 {
		t.Errorf("it held in %d of %d seeds", held, seeds)
	}
}

// hop follows hoppers for 10,000 steps, and fails if one falls or meets a wall.
func hop(t *testing.T, seed int, set ...string) (*synthesis.Run, []traj.Path) {
	t.Helper()
	run := start(t, "hopper", append(set, fmt.Sprint("seed=", seed))...)
	return run, follow(t, run, 10_000, robot.HopperY)
}

func meanCoverage(t *testing.T, set ...string) float64 {
	t.Helper()
	shares := make([]float64, seeds)
	for i := range shares {
		run, _ := hop(t, i+1, set...)
		shares[i] = run.Coverage.Share()
		t.Logf("%v, seed %d: coverage %.3f", set, i+1, shares[i])
	}
	t.Logf("%v: mean coverage %.3f", set, stat.Mean(shares, nil))
	return stat.Mean(shares, nil)
}

func TestLongHopperCoversTheN(t *testing.T) {
	testenv.Long(t)
	if planned, random := meanCoverage(t, "map=n"), meanCoverage(t, "map=n", "policy=random"); planned < 0.9 || planned <= random {
		t.Errorf("it covers %v, and random actions %v", planned, random)
	}
}

func TestLongHoppersInTheHouse(t *testing.T) {
	testenv.Long(t)
	for seed := 1; seed <= seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			run, _ := hop(t, seed, "map=house", "agents=5")
			t.Logf("coverage %.3f", run.Coverage.Share())
		})
	}
}

func TestLongHopperDiffuses(t *testing.T) {
	testenv.Long(t)
	var paths []traj.Path
	for seed := 1; seed <= seeds; seed++ {
		_, own := hop(t, seed)
		paths = append(paths, own...)
	}
	d, err := spread.MSD(paths, spread.Settings{MaxLag: 1000})
	if err != nil {
		t.Fatal(err)
	}
	short, late := d.Curve.Exponent(5), spread.Curve{Lag: d.Lag[199:], MSD: d.MSD[199:]}.Exponent(801)
	t.Logf("the exponent is %.2f at lags 1-5 and %.2f at lags 200-1000", short, late)
	if !(short > 1.9 && 0.8 < late && late < 1.3) {
		t.Fail()
	}
}

func TestLongHopperInAWell(t *testing.T) {
	testenv.Long(t)
	last := 0.0
	for _, alpha := range []string{"0", "5", "20", "80"} {
		_, paths := hop(t, 1, "quadratic=0.1", "alpha="+alpha)
		r := radius(paths[0])
		if t.Logf("alpha %s: root mean square radius %.2f m", alpha, r); r <= last {
			t.Fail()
		}
		last = r
	}
}
