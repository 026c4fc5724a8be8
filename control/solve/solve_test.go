package solve_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/caliber/caliber/control/solve"
	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/internal/settings"
)

func ExampleProblem_KL() {
	p, _ := solve.Load("", "transitions=[[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0.5, 0.5]]", "cost=[1, 0.5, 0]")
	answer, _ := p.KL(context.Background())
	fmt.Printf("%s %.4f\n", answer.Problem, *answer.AverageCost)
	// Output: average cost 0.3388
}

func TestLinksAreTheStrongestEntries(t *testing.T) {
	points := func(seed uint64) string {
		var x []string
		for i := range 50 {
			x = append(x, fmt.Sprint(rng.Seed(seed).At(i).Uniform()))
		}
		return "[" + strings.Join(x, ",") + "]"
	}
	p := must.Get(solve.Load("", "start="+points(1), "end="+points(2), "noise=0.1", "strongest=3", "coupling=true"))
	b := must.Get(p.PointBridge(t.Context()))
	links := slices.Collect(b.Links(0))
	for i, row := range b.Coupling {
		sorted := slices.Sorted(slices.Values(row))
		for k, link := range links[3*i:][:3] {
			if link.From != i || link.Mass != row[link.To] || link.Mass != sorted[len(row)-1-k] {
				t.Fatalf("link %d of point %d is %+v", k, i, link)
			}
		}
	}
}

func TestAnEndedContextStopsEverySolver(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	load := func(changes ...string) *solve.Problem {
		return must.Get(solve.Load("", append(changes, "cost=[1, 0]", "start=[1, 0]", "end=[0.3, 0.7]", "expect=[{per_state: [0, 1], total: 1.7}]")...))
	}
	const steps, rates = "transitions=[[0.5, 0.5], [0.5, 0.5]]", "rates=[[0, 1], [1, 0]]"
	second := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"average":    second(load(steps).KL(ctx)),
		"exit":       second(load(steps, "terminal=1").KL(ctx)),
		"horizon":    second(load(steps, "horizon=2").KL(ctx)),
		"duration":   second(load(rates, "duration=2").KL(ctx)),
		"chain":      second(load(steps, "horizon=2").Bridge(ctx)),
		"points":     second(load("noise=1").Bridge(ctx)),
		"maxcal":     second(load(steps, "horizon=2").MaxCaliber(ctx)),
		"pathint":    second(must.Get(solve.LoadPathIntegral("pendulum")).Solve(ctx)),
		"pontryagin": second(must.Get(solve.LoadPontryagin("pendulum")).Solve(ctx)),
	} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPrintedSettingsFindTheTablesFromElsewhere(t *testing.T) {
	problem, saved := filepath.Join(t.TempDir(), "problem.yaml"), filepath.Join(t.TempDir(), "config.yaml")
	err := errors.Join(os.WriteFile(problem, []byte("transitions: q.csv\ncost: 2\n"), 0o666),
		os.WriteFile(filepath.Join(filepath.Dir(problem), "q.csv"), []byte("0.5,0.5\n0.5,0.5\n"), 0o666))
	if err := errors.Join(err, os.WriteFile(saved, settings.Format(must.Get(solve.Load(problem))), 0o666)); err != nil {
		t.Fatal(err)
	}
	must.Near(t, "average cost", *must.Get(must.Get(solve.Load(saved)).KL(t.Context())).AverageCost, 2, 1e-9)
}
