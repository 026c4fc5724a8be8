package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
)

func expect(t *testing.T, what string, tolerance float64, got, want []float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(g, w float64) bool { return g == w || math.Abs(g-w) <= tolerance*math.Abs(w) }) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// The expected values are SciPy 1.18's: trim_mean, ttest_ind with equal_var=False,
// and bootstrap by percentiles of 400,000 resamples.
func TestStatisticsMatchSciPy(t *testing.T) {
	a := describe([]float64{341.2, 377.9, 298.4, 405.1, 362.3, 120.7, 388.8, 351.6, 369.0, 333.3})
	b := describe([]float64{301.5, 288.2, 315.9, 270.4, 296.1, 342.7, 251.8})
	c := describe([]float64{1.5, -2.25, 7})
	expect(t, "a", 1e-12, []float64{a.Mean, a.SD, a.Median, a.IQM}, []float64{334.83, 81.0560855210761, 356.95, 355.88333333333327})
	expect(t, "b", 1e-12, []float64{b.Mean, b.SD, b.Median, b.IQM}, []float64{295.2285714285714, 29.64465743242303, 296.1, 294.42})
	expect(t, "interval", 0.01, []float64{a.Low, a.High}, []float64{300.3167, 377.45})
	ab, cb := welch(a, b), welch(c, b)
	expect(t, "a-b", 1e-9, []float64{ab.T, ab.DF, ab.P, ab.Low, ab.High},
		[]float64{1.415644124666154, 12.1051313870096, 0.18209052434677594, -21.290331449297163, 100.49318859215444})
	expect(t, "c-b", 1e-9, []float64{cb.T, cb.DF, cb.P, cb.Low, cb.High},
		[]float64{-25.441981784109586, 6.643652252976109, 7.166823469084096e-08, -320.68975671389137, -265.6007194765848})
	if same := describe([]float64{1, 1}); !math.IsNaN(welch(same, same).P) || !math.IsNaN(same.Low) {
		t.Error("two equal seeds got a test or an interval")
	}
}

func TestIntervalsOfFewSeedsCover(t *testing.T) {
	const trials = 2000
	random := rand.New(rand.NewPCG(1, 2))
	for seeds := leastForInterval; seeds < leastForBootstrap; seeds++ {
		covered, sample := 0.0, make([]float64, seeds)
		for range trials {
			for i := range sample {
				sample[i] = random.NormFloat64()
			}
			if s := describe(sample); s.Low < 0 && 0 < s.High {
				covered++
			}
		}
		if share := covered / trials; share < 0.92 || share > 0.98 {
			t.Errorf("%d seeds: %v of the 95 %% intervals hold the truth", seeds, share)
		}
	}
}

func TestHolm(t *testing.T) {
	tests := []Test{{P: 0.04}, {P: 0.01}, {P: math.NaN()}, {P: 0.03}, {P: 0.6}}
	holm(tests)
	expect(t, "p", 1e-12, []float64{tests[0].Holm, tests[1].Holm, tests[3].Holm, tests[4].Holm}, []float64{0.09, 0.04, 0.09, 0.6})
}

func TestInterquartileMeanOfAResample(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sorted := slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Float64Range(-9, 9), 1, 20).Draw(t, "sample")))
		n := len(sorted)
		counts, want := make([]int, n), 0.0
		for rank, i := range slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(0, n-1), n, n).Draw(t, "picks"))) {
			if counts[i]++; rank >= n/4 && rank < n-n/4 {
				want += sorted[i] / float64(n-n/4*2)
			}
		}
		if got := interquartileMean(sorted, counts); math.Abs(got-want) > 1e-12 {
			t.Fatalf("got %g, want %g", got, want)
		}
	})
}

// curveOf has an episode every so many steps, at ten steps a second.
func curveOf(every int, returns ...float64) (c Curve) {
	for i, r := range returns {
		c = append(c, run.Episode{Episode: learn.Episode{Step: every * (i + 1), Return: r}, Seconds: float64(every*(i+1)) / 10})
	}
	return c
}

func TestEachFinishedSeedCountsOnce(t *testing.T) {
	lucky := curveOf(100, 50, 0, 0, 0, 0, 0, 10, 20, 30, 40) // 50 alone is not a mean of five
	c, err := New([]Run{
		{Status: sweep.Done, Curve: lucky},
		{Status: sweep.Done, Curve: curveOf(10, slices.Repeat([]float64{4}, 100)...)},
		{Status: sweep.Done, Curve: curveOf(50, append(slices.Repeat([]float64{13}, 18), 6, 8)...)},
		{Status: sweep.Stopped, Curve: curveOf(10, 1e6)},
	}, sweep.Analysis{Threshold: new(12.0)})
	if err != nil {
		t.Fatal(err)
	}
	g := c.Groups[0]
	expect(t, "final returns", 0, g.sample(finalReturn), []float64{40, 4, 7})
	expect(t, "seconds to 12", 0, g.sample(thresholdSeconds), []float64{90, math.Inf(1), 25})
	expect(t, "statistics", 0, []float64{g.Stats[finalReturn].Mean, g.Stats[thresholdSteps].Median}, []float64{17, 900})
}

func TestTheDefaultMeasureVariesBetweenSeeds(t *testing.T) {
	var runs []Run
	for i, robots := range []string{"2", "2", "3", "3"} {
		runs = append(runs, Run{Status: sweep.Done, Labels: []sweep.Label{{Key: "robots", Value: robots}}, Values: []Value{{"ring", float64(i / 2)}, {"rattling", float64(i)}}})
	}
	if c, err := New(runs, sweep.Analysis{}); err != nil || c.Measure != "rattling" {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestBandCoversWhatAllSeedsReached(t *testing.T) {
	x, mean, sd := band([]Curve{curveOf(10, 1, 2, 3), curveOf(10, 3, 6, 9)}, bySteps)
	expect(t, "aligned", 1e-12, slices.Concat(x, mean, sd), []float64{10, 20, 30, 2, 4, 6, math.Sqrt2, 2 * math.Sqrt2, 3 * math.Sqrt2})
	x, mean, _ = band([]Curve{curveOf(20, 20, 40, 60), curveOf(30, 30, 60, 90)}, bySteps)
	expect(t, "staggered", 1e-12, slices.Concat(x, mean), []float64{30, 45, 60, 30, 45, 60})
}

func TestOtherProgramsFiles(t *testing.T) {
	const monitor = "#{\"t_start\": 1700000000.5, \"env_id\": \"Pendulum-v1\"}\nr,l,t\n"
	const progress = "time/total_timesteps,rollout/ep_rew_mean,time/time_elapsed\n"
	chart := func(header string, lines ...string) string {
		for _, line := range lines {
			header += fmt.Sprintf(",%q,%q,%q", line, line+"__MIN", line+"__MAX")
		}
		return header + "\n"
	}
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{
		"sb3/seed1/0.monitor.csv": monitor + "-9,100,1.0\n-3,100,3.0\n",
		"sb3/seed1/1.monitor.csv": monitor + "-7,50,2.0\n",
		"sb3/seed_2/monitor.csv":  monitor + "-5,250,4.5\n",
		"long.csv":                "agent,alpha,seed,step,return\na,1,0,20,2\na,1,0,10,1\na,1,1,20,4\na,5,0,20,8\n",
		"board.csv":               "Wall time,Step,Value\n1700000000,5,1\n1700000060,10,\n1700000090,15,2\n",
		"lr_1.csv":                "step;return\n1;0,5\n",
		"lr_2.csv":                "step;return\n1;1,5\n",
		"twice.csv":               "step,return\n1,1\n1,2\n",
		"after.csv":               "step,return,seed,loss,lr\n1,1,0,9,0.1\n2,2,0,8,0.1\n1,3,0,7,0.2\n2,4,0,6,0.2\n",
		"loss.csv":                "step,return,seed,loss\n1,1,0,9\n1,2,0,8\n",
		"a/config.yaml":           "format: 1\ntask_name: m.yaml\nseed: 0\nsteps: 5\n",
		"b/config.yaml":           "format: 1\ntask_name: m.yaml\nseed: 1\nsteps: 5\n",
		"a/episodes.csv":          "step,episode,return,length,seconds\n5,1,1,5,2\n",
		"b/episodes.csv":          "step,episode,return,length,seconds\n5,1,3,5,2\n",
		"a/checkpoint.npz":        "",
		"b/checkpoint.npz":        "",
		"a/model.yaml":            "a",
		"b/model.yaml":            "b",
		"other.csv":               "x,y\n1,2\n",

		"both/seed1/monitor.csv":      monitor + "10,100,1\n20,100,2\n",
		"both/seed1/progress.csv":     progress + "100,10,1\n200,15,2\n",
		"both/seed2/env/monitor.csv":  monitor + "30,100,1\n40,100,2\n",
		"both/seed2/eval/monitor.csv": monitor + "99,100,1\n",
		"both/seed2/log/progress.csv": progress + "200,7,2\n",
		"apart/monitor.csv":           monitor + "10,100,1\n21,100,2\n",
		"apart/sac/progress.csv":      progress + "100,10,1\n200,15.5,2\n",
		"apart/td3/progress.csv":      progress + "100,10,1\n200,12,2\n",
		"resumed.csv":                 monitor + "1,100,10\n2,100,20\n3,100,5\n4,100,15\n",
		"clock.csv":                   "step,return,seconds\n1,1,10\n2,2,20\n3,3,5\n",
		"hash.csv":                    "agent,seed,step,return\nbase,0,1,1\n# base,0,2,9\n#2 tuned,0,1,3\n#2 tuned,0,2,4\n",
		"total.csv":                   "agent,seed,step,return\nmean,0,1,1\nmean,1,1,3\nb,0,1,5\nb,avg,1,5\nTotal,1,3,9\n",
		"footer.csv":                  "step,return\n1,1\n2,3\nTotal,4\n",
		"named.csv":                   "iter,score,rep,kind\n1,1,0,a\n1,3,1,a\n1,7,0,b\n",
		"chart.csv":                   chart("global_step", "sac-seed1 - _step", "sac-seed1 - ep/return", "sac-seed2 - ep/return", "E__ppo__1__1700000000 - ep/return") + "100,0,0,0,1,1,1,,,,2,2,2\n200.5,1,1,1,5,5,5,7,7,7,,,\n",
		"suns.csv":                    chart("Step", "red-sun-1 - reward", "icy-sea-2 - reward") + "5,1,1,1,3,3,3\n",
		"twins.csv":                   chart("Step", "sac - reward", "sac - reward") + "5,1,1,1,3,3,3\n",
		"timed.csv":                   chart("Relative Time (Process)", "a - _step", "a - reward") + "1.5,40,40,40,3,3,3\n",
		"metrics.csv":                 chart("Step", "a - train/return", "a - eval/return") + "5,1,1,1,3,3,3\n",
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for paths, want := range map[string]string{
		"sb3":               "sb3 2 -4 250 3.75",
		"long.csv long.csv": "a, alpha=1 2 3 20 -|a, alpha=5 1 8 20 -",
		"board.csv":         "board 1 2 15 90",
		"lr_1.csv lr_2.csv": "lr_1 1 0.5 1 -|lr_2 1 1.5 1 -",
		"both=lr_*.csv":     "both 2 1 1 -",
		"twice.csv":         "line 3: step 1 comes twice",
		"other.csv":         "needs columns named step and return",
		"after.csv":         "lr=0.1 1 2 2 -|lr=0.2 1 4 2 -",
		"loss.csv":          "line 3: step 1 comes twice for seed 0",
		"a b":               "model.yaml=#e8b7be43 1 1 5 2|model.yaml=#71beeff9 1 3 5 2",
		"none.csv":          "no such file",

		"both/seed1":    "both 1 20 200 2",
		"sb3=both":      "sb3 2 30 200 2",
		"apart":         "apart 1 21 200 2|apart/td3 1 12 200 2",
		"resumed.csv":   "resumed 1 4 400 35",
		"clock.csv":     "clock 1 3 3 25",
		"hash.csv":      "base 1 1 1 -|#2 tuned 1 4 2 -",
		"total.csv":     "mean 2 2 1 -|b 1 5 1 -",
		"footer.csv":    "footer 1 3 2 -",
		"named.csv":     "a 2 2 1 -|b 1 7 1 -",
		"chart.csv":     "sac 2 6 201 -|E__ppo 1 2 100 -",
		"suns.csv":      "red-sun-1 1 1 5 -|icy-sea-2 1 3 5 -",
		"sac=suns.csv":  "sac 2 2 5 -",
		"twins.csv":     "sac 2 2 5 -",
		"timed.csv":     "a 1 3 40 1.5",
		"metrics.csv":   "the chart has train/return, eval/return",
		"a=metrics.csv": "a 1 3 5 -",
	} {
		var got []string
		found, err := Read(strings.Fields(paths), map[string]Columns{
			"named.csv": {Step: "iter", Return: "2", Seed: "rep", Group: "kind"}, "a=metrics.csv": {Return: "eval/return"},
		}[paths])
		if err != nil {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%s: %v", paths, err)
			}
			continue
		}
		c, _ := New(found.Runs, sweep.Analysis{})
		for _, g := range c.Groups {
			s := g.Stats
			got = append(got, strings.Join([]string{strings.TrimPrefix(g.Name, "kind="), report.Cell(s[finalReturn].N), report.Cell(s[finalReturn].Mean), report.Cell(s[steps].Mean), report.Cell(s[seconds].Mean)}, " "))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q, want %q", paths, got, want)
		}
	}
}
