// Package design searches for the drive under which smarticles settle into a
// wanted configuration (Berrueta, Robot Thermodynamics, section 3.2).
//
// A driven collective gathers where it rattles least, and each drive has its own
// rattling landscape. Short rollouts from random starts, which end once the robots
// stop rattling, show where a drive gathers them. A survey and an evolution strategy
// find drives that do so at the target. Long simulations then choose among those and
// their mixes, and fresh ones confirm the choice beside random drives.
package design

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/infer/simulate"
	"github.com/caliber/caliber/internal/atomicfile"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/smarticle"
	"github.com/caliber/caliber/traj"
)

// A Study is a target with the settings of the search. Configurations are compared
// at the end of each period, when every robot has the shape of a U, by their
// [rattling.Invariant] observables: a1, a2, ..., b1, b2, ... and alignment.
type Study struct {
	Seed     uint64  `yaml:"seed" help:"seed of all randomness"`
	Runs     int     `yaml:"runs" help:"long runs from random starts that choose and confirm a drive" min:"2" max:"1e4"`
	Duration float64 `yaml:"duration" help:"seconds in each; the second half counts" above:"0" max:"1e5"`

	Target [][]float64 `yaml:"target" help:"wanted x, y and heading (rad) of each robot, up to a shift and a turn of them all"`
	Cost   string      `yaml:"cost" help:"in place of target, a formula over the observables a1, b1, a2, ... and alignment"`
	// CostFunc, if set, takes the place of Cost. Several goroutines may call it at once.
	CostFunc func(observables []float64) float64 `yaml:"-"`
	Within   float64                             `yaml:"within" help:"the distance from the target, or the cost, that counts as near"`

	Moves      int `yaml:"moves" help:"moves in a period, of which the last folds each robot into a U" min:"2" max:"12"`
	Rounds     int `yaml:"rounds" help:"rounds in which the best drives of the survey are improved" min:"1" max:"1000"`
	Candidates int `yaml:"candidates" help:"drives tried in the survey, and in each round" min:"8" max:"1e4"`
	Baselines  int `yaml:"baselines" help:"random drives to compare the result with" min:"1" max:"1000"`

	// Settings describe the robots. The search sets their drive, tables and start.
	smarticle.Settings `yaml:",inline"`
}

// Defaults returns a search for three robots, with no target yet.
func Defaults() *Study {
	return &Study{Runs: 32, Duration: 120, Within: 0.75, Moves: 3, Rounds: 9, Candidates: 160, Baselines: 20, Settings: smarticle.Defaults()}
}

// A Drive is one table of moves, or two that are mixed. A move has two arm angles
// for each robot, in degrees.
type Drive [][][]float64

// Apply returns the settings of robots under the drive.
func (d Drive) Apply(s smarticle.Settings) smarticle.Settings {
	s.Drive, s.Tables = "designed", map[string][][]float64{"designed": d[0]}
	if len(d) > 1 {
		s.Drive, s.Tables["partner"] = "designed+partner", d[1]
	}
	return s
}

// A Result is the drive that was found, and how it fared in runs that had no part
// in choosing it.
type Result struct {
	Drive Drive `json:"drive"`
	// Share is the share of time near the target, and ShareError its standard error.
	Share      float64 `json:"share"`
	ShareError float64 `json:"share_error"`
	// Baselines are the shares under random drives, and BestBaseline the highest.
	Baselines    []float64 `json:"baselines"`
	BestBaseline float64   `json:"best_baseline"`
	// Confirmed says that Share exceeds BestBaseline by two standard errors.
	Confirmed bool `json:"confirmed"`
	// The mean rattling of short rollouts that stay near the target, and of the others.
	TargetRattling float64 `json:"target_rattling"`
	OtherRattling  float64 `json:"other_rattling"`

	Study Study `json:"-"`
	// Costs is indexed [run][period], and the periods end at Times.
	Costs [][]float64 `json:"-"`
	Times []float64   `json:"-"`
	// Example is the end of the run with the median share, which Drawer draws.
	Example traj.Path  `json:"-"`
	Drawer  sim.Drawer `json:"-"`
}

// Check implements [simulate.Study].
func (s *Study) Check() error {
	_, err := s.newProblem()
	return err
}

const (
	mixed = 4 // the best finalists, which are also tried in pairs
	pairs = mixed * (mixed - 1) / 2
)

// Steps implements [simulate.Study]. A step is a stage of the survey, a round, or the long runs of one drive.
func (s *Study) Steps() int {
	return surveyStages + s.Rounds + searches + 1 + pairs + 1 + s.Baselines
}

// Run implements [simulate.Study]. It writes drive.yaml, the settings of robots
// under the drive.
func (s *Study) Run(ctx context.Context, out simulate.Output) (Result, error) {
	p, err := s.newProblem()
	if err != nil {
		return Result{}, err
	}
	if out.Progress != nil {
		p.progress = out.Progress
	}
	if err := p.scatter(ctx); err != nil {
		return Result{}, err
	}
	r := Result{Study: *s, Times: sim.Times(0, p.periods()+1, p.period())}
	best, err := p.search(ctx)
	if err != nil {
		return r, err
	}
	r.Drive, err = p.choose(ctx, best)
	if err != nil {
		return r, err
	}
	if err := p.confirm(ctx, &r); err != nil || out.Dir == "" {
		return r, err
	}
	return r, atomicfile.Write(filepath.Join(out.Dir, "drive.yaml"), settings.Format(r.Drive.Apply(s.Settings)))
}

// choose returns the drive that keeps the robots near the target for longest. A mix
// selects what both its drives do (Eq. 3.4), so it can shed their other attractors.
func (p *problem) choose(ctx context.Context, drives []Drive) (Drive, error) {
	key := p.key.For("choose")
	trials, err := p.trials(ctx, drives, key)
	if err != nil {
		return nil, err
	}
	byShare := func(a, b trial) int { return cmp.Compare(b.share, a.share) }
	slices.SortStableFunc(trials, byShare)
	var mixes []Drive
	for i, a := range trials[:min(len(trials), mixed)] {
		for _, b := range trials[:i] {
			mixes = append(mixes, slices.Concat(b.drive, a.drive))
		}
	}
	more, err := p.trials(ctx, mixes, key)
	return slices.MinFunc(append(trials, more...), byShare).drive, err
}

// confirm tries the result's drive and random ones from the same fresh starts.
func (p *problem) confirm(ctx context.Context, r *Result) error {
	key, drives := p.key.For("confirm"), []Drive{r.Drive}
	for i := range p.Baselines {
		drives = append(drives, p.randomDrive(p.key.For("baseline").At(i), i%2 == 0))
	}
	trials, err := p.trials(ctx, drives, key)
	if err != nil {
		return err
	}
	own := trials[0]
	r.Share, r.ShareError, r.Costs = own.share, stat.StdErr(stat.StdDev(own.shares, nil), float64(p.Runs)), own.costs
	for _, t := range trials[1:] {
		r.Baselines, r.BestBaseline = append(r.Baselines, t.share), max(r.BestBaseline, t.share)
	}
	r.Confirmed = r.Share-2*r.ShareError > r.BestBaseline
	r.TargetRattling, r.OtherRattling = p.rattling(own)

	median := slices.Index(own.shares, slices.Sorted(slices.Values(own.shares))[p.Runs/2])
	ring, err := smarticle.New(r.Drive.Apply(p.Settings), uint64(key.At(median)))
	if err != nil {
		return err
	}
	const frame, frames = 0.05, 400
	r.Drawer = ring
	r.Example, err = sim.Record(ctx, ring, sim.Times(max(0, int(p.Duration/frame)-frames), frames, frame))
	return err
}

// A trial is some long runs under one drive, from random starts.
type trial struct {
	drive  Drive
	q      []sim.Batch // the observables of each run, after each period
	costs  [][]float64 // [run][period]
	shares []float64   // of the second half of each run that is near the target
	share  float64     // their mean
}

func (p *problem) trials(ctx context.Context, drives []Drive, key rng.Key) ([]trial, error) {
	trials, runs := make([]trial, len(drives)), p.Runs
	for i, d := range drives {
		t := trial{drive: d, q: make([]sim.Batch, runs), costs: make([][]float64, runs), shares: make([]float64, runs)}
		err := each(runs, func(run int) error {
			poses, err := p.rollout(ctx, d, p.periods(), 0, key.At(run))
			if err == nil {
				t.q[run] = p.observe(poses)
				t.costs[run] = p.costs(t.q[run])
				t.shares[run] = p.near(t.costs[run][p.periods()/2+1:])
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		t.share = stat.Mean(t.shares, nil)
		trials[i] = t
		p.progress()
	}
	return trials, nil
}

// rattling returns the mean rattling of a trial's windows that start near the target, and of the
// others. Each has one sample a period, so it shows no motion that repeats with the drive.
func (p *problem) rattling(t trial) (target, other float64) {
	const periods, resolution = 4, 0.03 // smaller motion does not count, in body lengths
	var r, near, far []float64
	for run, q := range t.q {
		window, mirror := make(sim.Batch, len(q)), sim.NewBatch(len(q), periods+1)
		for from := 0; from+periods < len(q[0]); from += periods {
			for c := range q {
				window[c] = q[c][from : from+periods+1]
				floats.ScaleTo(mirror[c], -1, window[c])
			}
			// With its mirror image a window has no mean, so a steady drift counts as rattling.
			r = append(r, rattling.Of(1, resolution*resolution, window, mirror))
			inside := p.near(t.costs[run][from : from+1])
			near, far = append(near, inside), append(far, 1-inside)
		}
	}
	return stat.Mean(r, near), stat.Mean(r, far)
}
