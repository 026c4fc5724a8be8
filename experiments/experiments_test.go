package main

import (
	"bytes"
	"fmt"
	"image/png"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/sim/floor"
	"github.com/caliber/caliber/traj"
)

// printed runs an experiment as the command does, and returns its rows' cells by quantity.
func printed(t *testing.T, name, out string) map[string][]string {
	var text bytes.Buffer
	must.Succeed(t, command{Names: []string{name}, Out: out}.run(t.Context(), &text))
	rows := map[string][]string{}
	for line := range strings.Lines(text.String()) {
		if cells := strings.Split(line, "|"); len(cells) == 5 {
			rows[strings.TrimSpace(cells[1])] = []string{strings.TrimSpace(cells[2]), strings.TrimSpace(cells[3])}
		}
	}
	return rows
}

func TestReachableStatesFollowTheGramian(t *testing.T) {
	out := t.TempDir()
	rows := printed(t, "reachable", out)
	for quantity, want := range map[string]float64{"β = 1: variance of x": 100, "β = 0.1: variance of x": 1, "β = 0.1: largest variance over smallest": 100} {
		must.Near(t, quantity, must.Get(strconv.ParseFloat(rows[quantity][0], 64)), want, 0.06*want)
		must.Near(t, quantity+" by the Gramian", must.Get(strconv.ParseFloat(rows[quantity][1], 64)), want, 1e-9)
	}

	picture := must.Get(png.Decode(bytes.NewReader(must.Get(os.ReadFile(filepath.Join(out, "reachable.png"))))))
	size, bluePixels := picture.Bounds().Size(), [2]int{}
	for i := range size.X * size.Y {
		if r, _, b, _ := picture.At(i%size.X, i/size.X).RGBA(); b > r+0x4000 {
			bluePixels[2*(i%size.X)/size.X]++
		}
	}
	if bluePixels[1] == 0 || bluePixels[0] <= bluePixels[1] {
		t.Errorf("the round cloud has %d pixels, and the thin one %d", bluePixels[0], bluePixels[1])
	}
}

func TestExitRatesPredictTheSteadyState(t *testing.T) {
	var mean, low, high float64
	must.Get(fmt.Sscanf(printed(t, "graph", t.TempDir())["γ"][0], "%f (%f to %f)", &mean, &low, &high))
	if !(0.9 < low && low <= mean && mean <= high && high < 1.1) {
		t.Errorf("γ is %v, from %v to %v", mean, low, high)
	}
}

func TestDancesNeedARegularDrive(t *testing.T) {
	study := newRingStudy("square", 24, 40)
	regular := must.Get(study.observe(t.Context()))
	study.Randomness = 1
	if random := must.Get(study.observe(t.Context())); regular.dancing() < 5 || random.dancing() > 1 {
		t.Errorf("they dance %v %% of the time, and %v %% under a random drive", regular.dancing(), random.dancing())
	}
	if curve := relaxation(regular.all); curve.High[len(curve.Y)-1] > curve.Low[0] {
		t.Errorf("rattling does not fall: %v", curve.Y)
	}
}

func TestMeasures(t *testing.T) {
	must.Near(t, "crossings", float64(crossings([]float64{0, 2, 0.5, -0.5, 2, -2, -3, 0, 2}, 1)), 2, 0)
	must.Near(t, "rise", largestRise([]float64{5, 3, 4, 1, 1.5, 3, 0}), 2, 0)
	w := rattling.Windows{Q: [][]float64{{9, 0, 0.1, 5, 0.2, 5.1}}, R: make([]float64, 6)}
	if centres := slices.Concat(cover(w, 1, 0.8)...); !slices.Equal(centres, []float64{0, 5}) {
		t.Errorf("the fullest balls are at %v", centres)
	}
	must.Near(t, "median", quantile(0.5, []float64{3, math.Inf(1), 1}), 3, 0)
	if some, empty := listed("%g", []float64{2, 3}), listed("%g", nil); some != "2, 3" || empty != "none" {
		t.Errorf("the lists are %q and %q", some, empty)
	}
}

func TestAJumpOverAWallIsUnsafe(t *testing.T) {
	run := &synthesis.Run{Floor: must.Get(floor.Parse("..#..\n", 1)), Agents: make([]synthesis.Agent, 1)}
	path := traj.Even(1, []float64{0.5, 1.5, 3.5, 4.5}, []float64{0.5, 0.5, 0.5, 0.5})
	must.Near(t, "unsafe steps", float64(unsafeSteps([]journey{{run, []traj.Path{path}}})), 1, 0)
}

func TestNamesAreCheckedFirst(t *testing.T) {
	var text bytes.Buffer
	must.Fail(t, command{Names: []string{"reachable", "grpah"}, Out: t.TempDir()}.run(t.Context(), &text), "grpah")
	if text.Len() > 0 {
		t.Errorf("it printed %q", &text)
	}
	must.Succeed(t, command{}.run(t.Context(), &text))
	if lines, all := strings.Count(text.String(), "\n"), must.Get(choose([]string{"all"})); lines != len(registry) || len(all) != len(registry) {
		t.Errorf("of %d experiments, %d are listed and all takes %d", len(registry), lines, len(all))
	}
}
