package solve

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/control/pathint"
	"github.com/caliber/caliber/control/pontryagin"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// mixture returns the controllers to sample under: each optimum's feedback before and after
// adaptation or, with no optimum, one that is adapted from none. Where that leaves the weights
// uneven, it adds the feedback run early and late. The timing of a swing is its softest mode,
// and the rare paths that differ in it would otherwise outweigh all the rest.
func (p *PathIntegral) mixture(ctx context.Context, optima []pontryagin.Solution, problem pathint.Problem, start []float64, r *PathEstimate) ([]pathint.Controller, error) {
	if optima == nil {
		feedback := pathint.Affine(len(start))
		if _, err := p.adapt(ctx, feedback, problem, start, r); err != nil || feedback.Gains == nil {
			return []pathint.Controller{nil}, err
		}
		return []pathint.Controller{feedback.Control}, nil
	}
	var controllers []pathint.Controller
	for _, s := range optima {
		first, adapted := around(s, p.Horizon), around(s, p.Horizon)
		finished, err := p.adapt(ctx, adapted, problem, start, r)
		if err != nil && !errors.Is(err, pathint.ErrNoFinitePath) {
			return nil, err
		}
		controllers = append(controllers, shifted(first, 0))
		if finished {
			controllers = append(controllers, shifted(adapted, 0))
		}
		if !finished || r.Rounds[len(r.Rounds)-1].ESS < float64(p.Samples)/4 {
			for _, shift := range []int{-2, -1, 1, 2} {
				controllers = append(controllers, shifted(first, shift*max(1, p.Horizon/25)))
			}
		}
	}
	return controllers[:min(len(controllers), p.Samples)], nil
}

// shifted returns the controller of an affine feedback that runs that many steps early.
func shifted(f *pathint.Feedback, steps int) pathint.Controller {
	return func(u, x []float64, step int) {
		gain := f.Gains[min(max(step+steps, 0), len(f.Gains)-1)]
		for i := range u {
			row := gain.RawRowView(i)
			u[i] = row[0]
			for j, v := range x {
				u[i] += row[1+j] * v
			}
		}
	}
}

// likeliest returns the distinct local optima of the problem without noise, cheapest first.
// It leaves out those that are unsafe, or too dear to add to the estimate.
func (p *PathIntegral) likeliest(ctx context.Context, problem pathint.Problem, start []float64) ([]pontryagin.Solution, error) {
	const guesses, dearest, mostDimensions = 16, 8, 24
	if _, remote := problem.System.(sim.Remote); remote || p.Rounds == 0 || len(start)+len(problem.System.Spec().Low) > mostDimensions {
		return nil, nil
	}
	t, err := problem.Noiseless()
	if err != nil {
		return nil, err
	}
	search, spec := pontryagin.FromTask(t, p.Horizon), problem.System.Spec()
	search.Start = start
	var optima []pontryagin.Solution
	for k := range guesses {
		if k > 0 {
			search.Guess = smoothGuess(spec, p.Horizon, rng.Seed(p.Seed).For("guess").At(k))
		}
		s, err := pontryagin.Optimize(ctx, search, pontryagin.Settings{MaxIterations: 200, Tolerance: 1e-6})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		same := func(other pontryagin.Solution) bool { // within one deviation of the noise, over all steps
			squares := 0.0
			for step, u := range s.Actions[:min(len(s.Actions), len(other.Actions))] {
				for i, v := range other.Actions[step] {
					squares += (u[i] - v) * (u[i] - v) * spec.Dt / problem.Noise.At(i, i)
				}
			}
			return squares < 1
		}
		if (err == nil || errors.Is(err, pontryagin.ErrNotConverged)) && !slices.ContainsFunc(optima, same) {
			optima = append(optima, s)
		}
	}
	slices.SortStableFunc(optima, func(a, b pontryagin.Solution) int { return cmp.Compare(a.Cost, b.Cost) })
	for len(optima) > 1 && optima[len(optima)-1].Cost > optima[0].Cost+dearest*p.Lambda {
		optima = optima[:len(optima)-1]
	}
	return optima, nil
}

// around returns an optimum's feedback over that many steps, holding its last if it ends sooner.
func around(s pontryagin.Solution, steps int) *pathint.Feedback {
	feedback := pathint.Affine(len(s.States[0]))
	for step := range steps {
		step = min(step, len(s.Actions)-1)
		gain := mat.NewDense(len(s.Actions[step]), feedback.Size, nil)
		for i, u := range s.Actions[step] {
			row := s.Gains[step].RawRowView(i)
			gain.SetRow(i, append([]float64{u - vec.Dot(row, s.States[step])}, row...))
		}
		feedback.Gains = append(feedback.Gains, gain)
	}
	return feedback
}

// adapt improves a feedback, and reports whether it finished at the problem's λ. Gains fitted to
// a few heavy paths are mostly noise, so it works at a λ high enough for many paths to count, and
// lowers that as they allow. Each update is shrunk by ESS/(ESS + number of gains).
func (p *PathIntegral) adapt(ctx context.Context, feedback *pathint.Feedback, problem pathint.Problem, start []float64, r *PathEstimate) (bool, error) {
	const roundsAtTarget = 3
	gains := float64(p.Horizon * len(r.Spec.Actions) * feedback.Size)
	enough, left := min(max(minESS, gains), float64(p.Samples)/10), roundsAtTarget
	for len(r.Rounds) < p.Rounds && left > 0 {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		var before []*mat.Dense
		for _, gain := range feedback.Gains {
			before = append(before, mat.DenseCopyOf(gain))
		}
		e, err := feedback.Adapt(problem, start, pathint.Settings{Samples: p.Samples, Seed: p.Seed})
		if err != nil {
			return false, err
		}
		r.Rounds = append(r.Rounds, Round{problem.Lambda, e.ESS})
		if before == nil && e.ESS < enough {
			feedback.Gains, problem.Lambda = nil, min(8*problem.Lambda, 1e100)
			continue
		}
		share := e.ESS / (e.ESS + gains)
		for step, gain := range feedback.Gains {
			gain.Scale(share, gain)
			if before != nil {
				before[step].Scale(1-share, before[step])
				gain.Add(gain, before[step])
			}
		}
		if problem.Lambda == p.Lambda && e.ESS >= enough/4 {
			left--
		}
		// λ falls by up to half while the ESS is above its goal, and rises while it is below.
		factor := math.Pow(enough/2/e.ESS, 0.15)
		problem.Lambda = max(p.Lambda, problem.Lambda*max(0.5, min(factor, 1.1)))
	}
	return left == 0, nil
}
