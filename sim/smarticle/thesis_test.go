package smarticle_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/testenv"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/smarticle"
	"github.com/caliber/caliber/traj"
)

// An experiment is some runs of one setting, measured as "caliber analyze
// rattling" does with no flags.
type experiment struct {
	settings      smarticle.Settings
	runs, seconds int
	seed          uint64
}

// newExperiment skips the test unless it is asked for: together they take a minute.
func newExperiment(t *testing.T, runs, seconds int) experiment {
	testenv.Long(t)
	return experiment{settings: smarticle.Defaults(), runs: runs, seconds: seconds}
}

func (e experiment) record() []traj.Path {
	const every = 0.1
	paths, robots := make([]traj.Path, e.runs), e.settings.Robots
	parallel.For(e.runs, func(run int) {
		ring, err := smarticle.New(e.settings, e.seed*1000+uint64(run))
		if err != nil {
			panic(err)
		}
		poses := sim.NewBatch(3*robots, 10*e.seconds+1)
		for i := range poses[0] {
			ring.AdvanceTo(every * float64(i))
			for c, x := range ring.State(nil)[:3*robots] {
				poses[c][i] = x
			}
		}
		paths[run] = traj.Even(every, poses...)
		paths[run].Run = fmt.Sprint(run)
	})
	return paths
}

func measure(t *testing.T, paths []traj.Path) rattling.Windows {
	observables, err := rattling.Invariant(traj.Body{Members: len(paths[0].Values) / 3, Axes: 2, Heading: true})
	if err != nil {
		t.Fatal(err)
	}
	windows, err := rattling.Measure(paths, observables, rattling.Defaults())
	if err != nil {
		t.Fatal(err)
	}
	return windows
}

// between returns the mean rattling of the windows that start in [from, to], and
// its standard error over runs.
func between(w rattling.Windows, from, to float64) (mean, se float64) {
	byRun := make([][]float64, slices.Max(w.Run)+1)
	for i, time := range w.Time {
		if from <= time && time <= to {
			byRun[w.Run[i]] = append(byRun[w.Run[i]], w.R[i])
		}
	}
	var means []float64
	for _, values := range byRun {
		means = append(means, stat.Mean(values, nil))
	}
	mean, sd := stat.MeanStdDev(means, nil)
	return mean, stat.StdErr(sd, float64(len(means)))
}

func wantFall(t *testing.T, e experiment, w rattling.Windows) {
	first, firstError := between(w, 0, 0)
	late, lateError := between(w, float64(e.seconds)/2, float64(e.seconds))
	t.Logf("rattling falls from %.1f ± %.1f to %.1f ± %.1f", first, firstError, late, lateError)
	if first-late < 2*(firstError+lateError) {
		t.Error("that is no clear fall")
	}
}

func TestThreeSelectLowRattling(t *testing.T) {
	e := newExperiment(t, 64, 80)
	for e.seed = range 5 {
		r := measure(t, e.record()).Test()
		wantFall(t, e, r.Windows)
		t.Logf("gamma %.2f, correlation %.2f; %s: %s", r.Gamma, r.Correlation, r.Selection, r.Reason)
		if r.Selection != rattling.Supported {
			t.Fail()
		}
	}
}

func TestFifteenCalmDown(t *testing.T) {
	e := newExperiment(t, 12, 160)
	e.settings.Robots = 15
	wantFall(t, e, measure(t, e.record()))
}

// dancing returns the share of the second half of the runs in which each distance
// between three robots is within 0.02 of what it was 6 s, or whole periods, before.
func dancing(paths []traj.Path) (share float64) {
	for _, p := range paths {
		side := func(robot, i int) float64 {
			a, b := p.Values[3*robot:], p.Values[3*((robot+1)%3):]
			return math.Hypot(a[0][i]-b[0][i], a[1][i]-b[1][i])
		}
		for i := p.Len() / 2; i < p.Len(); i++ {
			moved := func(robot int) float64 { return math.Abs(side(robot, i) - side(robot, i-60)) }
			if max(moved(0), moved(1), moved(2)) < 0.02 {
				share += 2 / float64(p.Len()*len(paths))
			}
		}
	}
	return share
}

func TestOrderFades(t *testing.T) {
	base := newExperiment(t, 24, 60)
	for name, sweep := range map[string]struct {
		values []float64
		set    func(*smarticle.Settings, float64)
	}{
		"randomness": {[]float64{0, 0.03, 0.1, 0.3, 1}, func(s *smarticle.Settings, x float64) { s.Randomness = x }},
		"tau":        {[]float64{0, 0.1, 0.3, 1, 3}, func(s *smarticle.Settings, x float64) { s.Tau = x }},
	} {
		least := 1.0
		for _, x := range sweep.values {
			e := base
			sweep.set(&e.settings, x)
			paths := e.record()
			late, se := between(measure(t, paths), 30, 60)
			share := dancing(paths)
			t.Logf("%s %g: late rattling %.1f ± %.1f, dancing %.2f of the time", name, x, late, se, share)
			if least = min(least, share); share > least+0.05 || x == 0 && share < 0.6 {
				t.Error("order should start high and fade")
			}
		}
		if least > 0.1 {
			t.Errorf("order survives %s", name)
		}
	}
}

func TestMixedDrives(t *testing.T) {
	e := newExperiment(t, 40, 120)
	windows, means := map[string]rattling.Windows{}, map[string]float64{}
	for _, e.settings.Drive = range []string{"A", "B", "A+B", "random"} {
		e.seed++
		r := measure(t, e.record()).Test()
		mean, se := between(r.Windows, 0, 120)
		t.Logf("%s: rattling %.1f ± %.1f, %s", e.settings.Drive, mean, se, r.Selection)
		windows[e.settings.Drive], means[e.settings.Drive] = r.Windows, mean
	}
	if means["A+B"] > means["random"]-3 {
		t.Error("A+B does not rattle clearly less than the random drive")
	}
	// How well Eq. 3.4 holds is a finding, and not a requirement.
	mixture, err := rattling.Mix(windows["A"], windows["B"])
	if err != nil {
		t.Fatal(err)
	}
	predicted, observed, err := mixture.Compare(windows["A+B"])
	if err != nil {
		t.Fatal(err)
	}
	_, slope := stat.LinearRegression(predicted, observed, nil, false)
	t.Logf("Eq. 3.4: overlap %.2g, slope %.2f, correlation %.2f", mixture.Overlap, slope, stat.Correlation(predicted, observed, nil))
	for _, drive := range []string{"A", "B", "random"} {
		alone, err := windows[drive].DensityAt(windows["A+B"])
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("the density under %s alone: correlation %.2f", drive, stat.Correlation(alone.LogP, observed, nil))
	}
}
