package rattling

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/table"
	"github.com/caliber/caliber/traj"
)

// smarticles loads a recording of three robots, and the times of its sync
// pulses. docs/benchmarks.md says where the files come from.
func smarticles(t *testing.T, name string, scale float64) (r traj.Recording, pulses []float64) {
	t.Helper()
	folder := os.Getenv("CALIBER_SMARTICLES")
	if folder == "" {
		t.Skip("CALIBER_SMARTICLES does not name the folder of recordings")
	}
	file := filepath.Join(folder, name+".csv")
	s := traj.Settings{Time: "2", Columns: "3-11", Member: "x,y,heading", Scale: scale}
	return must.Get(traj.Load(s, file)), slices.DeleteFunc(must.Get(must.Get(table.Open(file)).Numbers(0)), func(t float64) bool { return t <= 0 })
}

// strobed measures windows tied to the pulses. Pulses over 30 s apart part runs.
func strobed(t *testing.T, names ...string) Windows {
	t.Helper()
	s := Defaults()
	s.Step, s.Window, s.MaxGap, s.Coverage, s.Normalise = 0.1, 5.6, 0.5, 1, false
	var paths []traj.Path
	for _, name := range names {
		r, pulses := smarticles(t, name, 1/53.54)
		for from, to := 0, 1; to <= len(pulses); to++ {
			if to < len(pulses) && pulses[to]-pulses[to-1] <= 30 {
				continue
			}
			var starts []float64
			for m := 0; ; m++ {
				start := pulses[from] + 1.4*float64(m)
				if pulses[1]-pulses[0] < 2 {
					start = pulses[min(from+m, to-1)] + 0.25
				}
				if start+5.6 > pulses[to-1] {
					break
				}
				starts = append(starts, start)
			}
			paths, s.Starts, from = append(paths, r.Paths[0]), append(s.Starts, starts), to
		}
	}
	return must.Get(Measure(paths, must.Get(Invariant(traj.Body{Members: 3, Axes: 2, Heading: true})), s))
}

func TestRecordingsOneByOne(t *testing.T) {
	for name, want := range map[string][5]float64{
		"ab1":     {426, -14.5907034123, -21.0875199338, 1.7632243196, 0.7832405202},
		"ab2":     {853, -19.6865190956, -22.2947390897, 1.5314895099, 0.6187768133},
		"ab3":     {801, -14.2531947230, -21.8804456559, 1.3778167618, 0.5066041613},
		"random0": {411, -12.8795101296, -14.4915226975, 0.0242857350, 0.0253429361},
		"random2": {821, -15.6420197954, -14.6766052421, 0.1409439350, 0.1504069196},
		"random3": {478, -15.8273805577, -14.6115279618, 0.0465298321, 0.0374431585},
	} {
		w := strobed(t, name)
		gamma, correlation := Fit(w.R, must.Get(w.Density(30)).LogP)
		for i, got := range []float64{float64(w.Len()), w.R[0], stat.Mean(w.R, nil), gamma, correlation} {
			must.Near(t, name+" "+[]string{"windows", "first R", "mean R", "gamma", "correlation"}[i], got, want[i], 1e-10)
		}
	}
}

func TestRecordingsPooled(t *testing.T) {
	for _, c := range []struct {
		names   []string
		want    [4]float64
		verdict Verdict
	}{
		{[]string{"ab1", "ab2", "ab3"}, [4]float64{1.7100922282, 0.5293772484, 2.4023022331, 0.8850736243}, Supported},
		{[]string{"random0", "random2", "random3"}, [4]float64{0.0445033272, 0.0481651744, 0.1669933996, 0.0635586390}, NotSupported},
	} {
		w := strobed(t, c.names...)
		density := must.Get(w.Density(math.Inf(1)))
		var got [4]float64
		got[0], got[1] = Fit(w.R, density.LogP)
		got[2], got[3] = Fit(density.NearR, density.LogP)
		for i := range got {
			must.Near(t, c.names[0]+" "+[]string{"gamma", "correlation", "neighbours' gamma", "their correlation"}[i], got[i], c.want[i], 1e-10)
		}
		var paths []traj.Path
		for _, name := range c.names {
			r, _ := smarticles(t, name, 1)
			paths = append(paths, r.Paths...)
		}
		r := must.Get(Analyze(paths, w.Observables, Defaults()))
		t.Log(r.Reason)
		if r.Selection != c.verdict {
			t.Errorf("%v: %s", c.names, r.Selection)
		}
	}
}
