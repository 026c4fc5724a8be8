package design

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/sim/smarticle"
	"github.com/caliber/caliber/traj"
)

// maxRobots limits a search, whose space and whose observables grow with them.
const maxRobots = 12

// minPeriods is the shortest run that can confirm a drive.
const minPeriods = 6

// A problem is a study made ready.
type problem struct {
	*Study
	key         rng.Key
	observables rattling.Observables
	costs       func(q sim.Batch) []float64 // of each sample
	chance      []float64                   // the costs of random configurations, in order
	progress    func()
}

func (s *Study) newProblem() (p *problem, err error) {
	if err := limits.Check(s); err != nil {
		return nil, err
	}
	p = &problem{Study: s, key: rng.Seed(s.Seed).For("design"), progress: func() {}}
	switch {
	case s.Robots < 2 || s.Robots > maxRobots:
		return nil, fmt.Errorf("robots is %d; a design is for 2 to %d", s.Robots, maxRobots)
	case s.Drive != smarticle.Defaults().Drive || len(s.Tables) > 0 || len(s.Start) > 0:
		return nil, errors.New("the search sets drive, tables and start, so leave them as they are")
	case p.periods() < minPeriods:
		return nil, fmt.Errorf("duration is %g; it must hold %d periods of %g s", s.Duration, minPeriods, p.period())
	}
	if _, err := smarticle.New(p.folded(p.key), s.Seed); err != nil {
		return nil, err
	}
	p.observables, err = rattling.Invariant(traj.Body{Members: s.Robots, Axes: 2, Heading: true})
	if err != nil {
		return nil, err
	}
	p.costs, err = p.newCosts()
	return p, err
}

func (p *problem) period() float64 { return float64(p.Moves) * p.Move }
func (p *problem) periods() int    { return int(p.Duration / p.period()) }

// folded returns the settings of robots that hold a random [problem.fold].
func (p *problem) folded(key rng.Key) smarticle.Settings {
	return Drive{{p.fold(key)}}.Apply(p.Settings)
}

func (p *problem) newCosts() (func(q sim.Batch) []float64, error) {
	cost := p.CostFunc
	switch {
	case (len(p.Target) > 0) == (p.Cost != "" || cost != nil):
		return nil, errors.New("a design needs either a target or a cost")
	case len(p.Target) > 0:
		if len(p.Target) != p.Robots || slices.ContainsFunc(p.Target, func(pose []float64) bool { return len(pose) != 3 }) {
			return nil, fmt.Errorf("target needs x, y and heading for each of the %d robots", p.Robots)
		}
		wanted := p.observeOne(slices.Concat(p.Target...)).Sample(0)
		cost = func(q []float64) float64 { return floats.Distance(q, wanted, 2) }
	case cost == nil:
		program, err := formula.Compile("cost", p.Cost, p.observables.Names, nil)
		return func(q sim.Batch) []float64 {
			costs := sim.NewBatch(1, len(q[0]))
			program.Evaluator(len(q[0]))(costs, q, nil)
			return costs[0]
		}, err
	}
	return func(q sim.Batch) []float64 {
		costs := make([]float64, len(q[0]))
		for i := range costs {
			costs[i] = cost(q.Sample(i))
		}
		return costs
	}, nil
}

// observe returns the observables of poses, which are x1, y1, heading1, x2, ...
func (p *problem) observe(poses sim.Batch) sim.Batch {
	q := sim.NewBatch(len(p.observables.Names), len(poses[0]))
	p.observables.Map(q, poses)
	return q
}

// observeOne returns the observables of a state, which begins with the robots' poses.
func (p *problem) observeOne(state []float64) sim.Batch {
	return p.observe(sim.View(state[:3*p.Robots], 3*p.Robots))
}

// near returns the share of some costs that count as near the target.
func (p *problem) near(costs []float64) float64 {
	return float64(floats.Count(func(cost float64) bool { return cost <= p.Within }, costs)) / float64(len(costs))
}

// rollout returns the poses at a random start and after each period. Once the observables have changed
// by less than stillness in two periods running, the robots have stopped rattling and are taken to stay.
func (p *problem) rollout(ctx context.Context, d Drive, periods int, stillness float64, key rng.Key) (sim.Batch, error) {
	ring, err := smarticle.New(d.Apply(p.Settings), uint64(key))
	if err != nil {
		return nil, err
	}
	poses, still := sim.NewBatch(3*p.Robots, periods+1), 0
	var state, q []float64
	for period := range periods + 1 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if still < 2 {
			ring.AdvanceTo(float64(period) * p.period())
			before := q
			state = ring.State(state[:0])
			q = p.observeOne(state).Sample(0)
			still++
			if period == 0 || floats.Distance(q, before, 2) >= stillness {
				still = 0
			}
		}
		poses.Set(period, state[:3*p.Robots])
	}
	return poses, nil
}

// scatter finds the costs of random configurations. It refuses a target that none of the
// best comes near, even when moved by random steps that lower its cost.
func (p *problem) scatter(ctx context.Context) error {
	const scatters, refined, steps = 4000, 32, 450
	key := p.key.For("starts")
	costOf := func(poses [][]float64) float64 {
		if cost := p.costs(p.observeOne(slices.Concat(poses...)))[0]; !math.IsNaN(cost) {
			return cost
		}
		return math.Inf(1)
	}
	fits := func(poses [][]float64, fold rng.Key) bool {
		settings := p.folded(fold)
		settings.Start = poses
		_, err := smarticle.New(settings, 0)
		return err == nil
	}
	type start struct {
		poses [][]float64
		cost  float64
		fold  rng.Key
	}
	starts := make([]start, scatters)
	err := each(scatters, func(i int) error {
		ring, err := smarticle.New(p.folded(key.At(i)), uint64(key.At(i)))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		poses := slices.Collect(slices.Chunk(ring.State(nil)[:3*p.Robots], 3))
		starts[i] = start{poses, costOf(poses), key.At(i)}
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(starts, func(a, b start) int { return cmp.Compare(a.cost, b.cost) })
	for _, s := range starts {
		p.chance = append(p.chance, s.cost)
	}
	random, nearest := key.For("steps").Rand(), math.Inf(1)
	for _, s := range starts[:refined] {
		if len(p.Target) > 0 && fits(p.Target, s.fold) {
			s.cost = 0
		}
		for step := range steps {
			if s.cost <= p.Within {
				return nil
			}
			poses, size := slices.Clone(s.poses), math.Pow(0.03, float64(step)/steps)/2
			pose := slices.Clone(poses[step%p.Robots])
			for c := range pose {
				pose[c] += size * random.NormFloat64()
			}
			poses[step%p.Robots] = pose
			if cost := costOf(poses); cost < s.cost && fits(poses, s.fold) {
				s.poses, s.cost = poses, cost
			}
		}
		nearest = min(nearest, s.cost)
	}
	return fmt.Errorf("found no way to fit the robots in the ring near the target: the nearest is at %.3g, and within is %g", nearest, p.Within)
}

// each does n jobs on all threads, and returns the first error.
func each(n int, job func(i int) error) error {
	errs := make([]error, n)
	parallel.For(n, func(i int) { errs[i] = job(i) })
	return cmp.Or(errs...)
}
