package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
)

func TestALabScoresItsRunsAndKeepsThem(t *testing.T) {
	dir := t.TempDir()
	l := lab{sweeps: dir, runs: dir, episodes: 1, progress: io.Discard}
	file := "command: train\nset: {task: pendulum, steps: 400}\nseeds: 2\nvary: {agent: [sac, mppi, maxdiff]}\neval_episodes: 0\n"
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "tiny.yaml"), []byte(file), 0o666))
	c := must.Get(l.sweep(t.Context(), "tiny"))
	ended, end := context.WithCancel(t.Context())
	end()
	if again := must.Get(l.sweep(ended, "tiny")); !slices.Equal(again.finals(), c.finals()) {
		t.Errorf("finished runs gave %v, and then %v", c.finals(), again.finals())
	}

	// Each score must belong to its agent, whatever the order in the file.
	for a, agent := range agents {
		var last, deployed [2]float64
		for i, seed := range []string{"0", "1"} {
			folder := filepath.Join(dir, "tiny", "agent="+agent.key+",seed="+seed)
			episodes := must.Get(run.ReadEpisodes(folder))
			last[i] = episodes[len(episodes)-1].Return
			e := must.Get(run.Evaluate(folder, "", nil, false))
			deployed[i] = must.Get(e.Episode(t.Context())).Return
			must.Succeed(t, e.Close())
		}
		must.Near(t, agent.name+"'s mean", c.finals()[a].mean, (last[0]+last[1])/2, 1e-6)
		must.Near(t, agent.name+"'s deviation", c.finals()[a].sd, math.Abs(last[0]-last[1])/math.Sqrt2, 1e-6)
		for _, ctx := range []context.Context{t.Context(), ended} { // the second must find the result
			must.Near(t, agent.name+" deployed", must.Get(l.deploy(ctx, c.group(agent.key), "pendulum")).mean, (deployed[0]+deployed[1])/2, 1e-6)
		}
	}
	if p := c.pValues(); strings.Count(p, ",") != 1 {
		t.Errorf("the tests against the two other agents gave %q", p)
	}
}

func TestEpisodesAreAveragedInTheWindowWhereTheyEnd(t *testing.T) {
	episodes := make([]run.Episode, 3)
	for i, step := range []int{100, 5000, 10_001} {
		episodes[i].Step, episodes[i].Return = step, float64(1+2*i)
	}
	ends, returns := windowMeans(episodes, 5000)
	if !slices.Equal(ends, []float64{5, 15}) || !slices.Equal(returns, []float64{2, 5}) {
		t.Errorf("the windows end at %v with means %v", ends, returns)
	}
}

// The full size is too long to run, so its files are held to the small ones.
func TestFullSweepsVaryWhatSmallOnesDo(t *testing.T) {
	load := func(path string) *sweep.Plan {
		return must.Get(sweep.Load(path))
	}
	for _, name := range []string{"pointmass.yaml", "swimmers.yaml", "single-shot.yaml"} {
		small, full := load(filepath.Join("sweeps", "small", name)), load(filepath.Join("sweeps", "full", name))
		if len(full.Runs) != len(small.Runs)/3*5 {
			t.Fatalf("%s has %d small runs and %d full ones", name, len(small.Runs), len(full.Runs))
		}
		for i, r := range small.Runs {
			if !slices.Equal(r.Labels, full.Runs[i].Labels) || !slices.Contains(full.Runs[i].Settings(), "preset=thesis") {
				t.Errorf("%s: %v stands for %v", name, r.Settings(), full.Runs[i].Settings())
			}
		}
	}
}

// The full size, with four steps and one seed in place of its own.
func TestTheThesisPresetIsDrawnOverThePublishedCurves(t *testing.T) {
	dir := t.TempDir()
	for _, path := range must.Get(filepath.Glob("sweeps/full/*.yaml")) {
		text := regexp.MustCompile(`steps: \d+`).ReplaceAll(must.Get(os.ReadFile(path)), []byte("steps: 4, spec.episode_steps: 2"))
		text = regexp.MustCompile(`seeds: \d+`).ReplaceAll(text, []byte("seeds: 1"))
		must.Succeed(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), text, 0o666))
	}
	l := lab{size: size{full: true}, sweeps: dir, runs: dir, progress: io.Discard}
	for want, experiment := range map[string]func(context.Context, lab) (result, error){
		"28 ± 17, 122 ± 17, -82 ± 10": swimmers, "282 ± 40, 75 ± 118, 2 ± 8": singleShot, "-57 ± 8, -26 ± 6, -133 ± 15": controllability,
	} {
		r := must.Get(experiment(t.Context(), l))
		if !slices.ContainsFunc(r.rows, func(r row) bool { return fmt.Sprint(r.published) == want }) {
			t.Errorf("%s is not among %v", want, r.rows)
		}
		dashed := slices.DeleteFunc(r.panels[0].figure.(report.Plot).Series, func(s report.Series) bool { return s.Style != report.Dashed })
		if len(dashed) != 3 {
			t.Errorf("%s has %d published curves", r.panels[0].title, len(dashed))
		}
	}
}
