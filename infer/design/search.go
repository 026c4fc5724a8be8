package design

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

const (
	rolloutPeriods = 24
	// settled is the change of the observables over a period below which robots have stopped rattling.
	settled = 0.01

	surveyStages = 3
	searches     = 4 // drives of the survey that are improved
	// The deviation of the samples about a drive, in degrees, falls from the first round to the last.
	firstSpread, lastSpread = 25.0, 10.0
)

// A candidate is the arm angles of a drive, move by move, in degrees.
type candidate struct {
	angles []float64
	score  float64
}

func byScore(a, b *candidate) int { return cmp.Compare(b.score, a.score) }

// search improves the best drives of a survey, and drops the worse half of them after each
// third of the rounds (successive halving). It returns where each ended, and the survey's best.
func (p *problem) search(ctx context.Context) (finalists []Drive, err error) {
	all, err := p.survey(ctx, p.key.For("survey"))
	if err != nil {
		return nil, err
	}
	finalists = append(finalists, p.drive(all[0].angles))
	for round := range p.Rounds {
		running := all[:max(1, len(all)>>(3*round/p.Rounds))]
		spread := firstSpread * math.Pow(lastSpread/firstSpread, float64(round)/float64(p.Rounds))
		for _, c := range running {
			if err := p.improve(ctx, c, max(1, p.Candidates/len(running)/2), spread, p.key.For("search").At(round)); err != nil {
				return nil, err
			}
		}
		slices.SortStableFunc(running, byScore)
		p.progress()
	}
	for _, c := range all {
		finalists = append(finalists, p.drive(c.angles))
	}
	return finalists, nil
}

// survey races random drives: each stage gives the best quarter four times the rollouts.
// A rollout is also one of each image of its drive under a [symmetry], so a drive
// counts as its best image, and each simulation tries up to 96 drives.
func (p *problem) survey(ctx context.Context, key rng.Key) (best []*candidate, err error) {
	type entrant struct {
		candidate             // the best image
		drawn, sums []float64 // the angles that are simulated, and the total score of each image
	}
	symmetries, all := symmetriesOf(p.Robots, key.For("symmetries")), make([]entrant, p.Candidates)
	for i := range all {
		angles := p.randomAngles(key.For("angles").At(i), func(u float64) float64 { return 360*u - 180 })
		all[i] = entrant{drawn: angles, sums: make([]float64, len(symmetries))}
	}
	done := 0
	for range surveyStages {
		rollouts := 4 * p.Candidates / len(all)
		err := each(len(all), func(i int) error {
			e := &all[i]
			for k := range rollouts {
				poses, err := p.settle(ctx, e.drawn, key.At(done+k))
				if err != nil {
					return err
				}
				for image, s := range symmetries {
					e.sums[image] += p.score(s.poses(poses))
				}
			}
			image := floats.MaxIdx(e.sums)
			e.candidate = candidate{symmetries[image].angles(e.drawn), e.sums[image] / float64(done+rollouts)}
			return nil
		})
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(all, func(a, b entrant) int { return byScore(&a.candidate, &b.candidate) })
		all, done = all[:max(searches, len(all)/4)], done+rollouts
		p.progress()
	}
	for i := range searches {
		best = append(best, &all[i].candidate)
	}
	return best, nil
}

// improve is one step of an evolution strategy on all moves but the last. Samples come in
// antithetic pairs from one start, so the difference of their scores owes nothing to its luck.
func (p *problem) improve(ctx context.Context, c *candidate, pairs int, spread float64, key rng.Key) error {
	noise, scores := sim.NewBatch(pairs, len(c.angles)), sim.NewBatch(2, pairs)
	for i, z := range noise {
		key.For("angles").At(i).Normals(z[:len(z)-2*p.Robots])
	}
	err := each(2*pairs, func(i int) error {
		pair, side := i/2, i%2
		angles := floats.AddScaledTo(make([]float64, len(c.angles)), c.angles, spread*float64(1-2*side), noise[pair])
		poses, err := p.settle(ctx, angles, key.At(pair))
		if err == nil {
			scores[side][pair] = p.score(poses)
		}
		return err
	})
	total := floats.Distance(scores[0], scores[1], 1)
	if err != nil || total == 0 {
		return err
	}
	for i, z := range noise {
		floats.AddScaled(c.angles, spread*(scores[0][i]-scores[1][i])/total, z)
	}
	for arm, angle := range c.angles {
		c.angles[arm] = reachable(angle)
	}
	c.score = (c.score + (floats.Sum(scores[0])+floats.Sum(scores[1]))/float64(2*pairs)) / 2
	return nil
}

// settle returns the poses over the last third of a short rollout from a random start.
func (p *problem) settle(ctx context.Context, angles []float64, key rng.Key) (sim.Batch, error) {
	poses, err := p.rollout(ctx, p.drive(angles), rolloutPeriods, settled, key)
	for c := range poses {
		poses[c] = poses[c][rolloutPeriods*2/3+1:]
	}
	return poses, err
}

// score is the share of some poses that are near the target. The others earn a little by how rarely
// chance does as well, which leads the search toward the target whatever the scale of the cost.
func (p *problem) score(poses sim.Batch) (sum float64) {
	rarity := func(cost float64) float64 {
		better := sort.Search(len(p.chance), func(i int) bool { return !(p.chance[i] < cost) })
		return math.Log(float64(len(p.chance)+2) / float64(better+1))
	}
	target := rarity(p.Within)
	for _, cost := range p.costs(p.observe(poses)) {
		switch {
		case cost <= p.Within:
			sum++
		case cost > p.Within: // and not NaN
			share := rarity(cost) / target
			sum += share * share / 2
		}
	}
	return sum / float64(len(poses[0]))
}

func reachable(angle float64) float64 { return max(-90, min(angle, 90)) }

// drive returns the drive with those angles, in whole degrees.
func (p *problem) drive(angles []float64) Drive {
	whole := make([]float64, len(angles))
	for i, angle := range angles {
		whole[i] = math.Round(reachable(angle)) + 0 // never -0
	}
	return Drive{slices.Collect(slices.Chunk(whole, 2*p.Robots))}
}

// randomAngles returns moves whose angles are a function of uniform draws, and then a [problem.fold].
func (p *problem) randomAngles(key rng.Key, angle func(uniform float64) float64) (angles []float64) {
	for i := range 2 * p.Robots * (p.Moves - 1) {
		angles = append(angles, reachable(angle(key.At(i).Uniform())))
	}
	return append(angles, p.fold(key)...)
}

// fold returns a move that makes each robot a U, which opens forward or backward at random.
func (p *problem) fold(key rng.Key) (angles []float64) {
	for robot := range p.Robots {
		angle := float64(180*key.For("fold").At(robot).IntN(2) - 90)
		angles = append(angles, angle, angle)
	}
	return angles
}

// randomDrive draws each angle from ±90°, as the thesis's drives have them, or
// else evenly from between the two.
func (p *problem) randomDrive(key rng.Key, extreme bool) Drive {
	return p.drive(p.randomAngles(key, func(u float64) float64 {
		if extreme {
			return math.Copysign(90, u-0.5)
		}
		return 180*u - 90
	}))
}
