package mppi

import (
	"cmp"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/sim"
)

// Stats describe the last pass of the last plan.
type Stats struct {
	Samples   int     // rollouts made
	NonFinite int     // those among them that got no weight, their score not being finite
	ESS       float64 // effective sample size, between 1 and Samples
	Lambda    float64 // the temperature used
	Clipped   float64 // share of sampled actions at a bound, counted on every 16th sample
	Shortened float64 // share of the rollouts that terminated sooner than the incumbent, if there is one
	Late      bool    // whether the deadline cut the plan short
	// The mean and standard deviation over the finite rollouts. The entropy is
	// 0 if no coordinates are chosen.
	Cost, CostSD       float64
	Entropy, EntropySD float64
}

// Stats computes the statistics of the last plan.
func (p *Planner) Stats() Stats {
	s := Stats{ESS: p.ess, Lambda: p.lambda, Late: p.late}
	saturated := 0
	for _, b := range p.blocks {
		if !b.skipped {
			s.Samples += len(b.score)
			saturated += p.saturated(b)
		}
	}
	if s.Samples == 0 {
		return s
	}
	s.Clipped = float64(saturated*probe) / float64(s.Samples*(len(p.plan)-p.inFlight()))
	s.Shortened = float64(p.shortened()) / float64(s.Samples)
	var finite int
	finite, s.Cost, s.CostSD = p.moments(p.cost)
	_, s.Entropy, s.EntropySD = p.moments(p.entropy)
	s.NonFinite = s.Samples - finite
	return s
}

// shortened counts the rollouts that terminated sooner than the incumbent, which is the last.
func (p *Planner) shortened() (count int) {
	last := p.blocks[len(p.blocks)-1]
	if !p.settings.Incumbent || last.skipped {
		return 0
	}
	for _, b := range p.blocks {
		for _, steps := range b.Steps {
			count += bit(!b.skipped && steps < last.Steps[len(last.Steps)-1])
		}
	}
	return count
}

// EliteSD estimates the standard deviation of the last plan's costs from its better
// rollouts alone, so that those which end in disaster do not set the scale. For normal
// costs, the quantiles 1/21 and 1/4 are one standard deviation apart.
func (p *Planner) EliteSD() float64 {
	p.sorted = p.sorted[:0]
	for i, score := range p.score {
		if score <= math.MaxFloat64 {
			p.sorted = append(p.sorted, p.cost[i])
		}
	}
	n := len(p.sorted)
	if n == 0 {
		return 0
	}
	slices.Sort(p.sorted)
	return p.sorted[n/4] - p.sorted[n/21]
}

// probe is the spacing of the samples on which saturation is counted.
const probe = 16

// saturated counts the actions at a bound, among a block's probed samples.
func (p *Planner) saturated(b *block) (count int) {
	for _, u := range b.Actions[p.settings.Delay:] {
		for a, axis := range p.axes {
			for k := 0; k < len(u[a]); k += probe {
				count += bit(u[a][k] <= axis.low) | bit(u[a][k] >= axis.high)
			}
		}
	}
	return count
}

// bit compiles without a branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// moments describes x over the samples whose score is finite.
func (p *Planner) moments(x []float64) (n int, mean, sd float64) {
	var origin, sum, squares float64
	for i, score := range p.score {
		if score > math.MaxFloat64 {
			continue
		}
		if n == 0 {
			origin = x[i]
		}
		d := x[i] - origin
		n, sum, squares = n+1, sum+d, squares+d*d
	}
	shift := sum / float64(max(1, n))
	return n, origin + shift, math.Sqrt(max(0, squares-sum*shift) / float64(max(1, n-1)))
}

// A Rollout is one sample of a pass.
type Rollout struct {
	// States[0] is the state planned from, and States[t+1] follows Actions[t].
	// Both stop where the rollout terminated.
	States, Actions [][]float64
	Cost, Entropy   float64
	Weight          float64 // its share of the update
}

// Best returns copies of the best finite rollouts of the last pass, at most n
// and best first. States is nil unless Settings.Inspect is set.
func (p *Planner) Best(n int) []Rollout {
	var order []int
	for i, score := range p.score {
		if !p.blocks[i/len(p.blocks[0].score)].skipped && !math.IsInf(score, 1) {
			order = append(order, i)
		}
	}
	if len(order) == 0 {
		return nil
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(p.score[i], p.score[j]) })
	total, _ := logspace.Boltzmann(p.weight, p.score, p.score[order[0]], p.lambda)

	rollouts := make([]Rollout, min(n, len(order)))
	for rank := range rollouts {
		i := order[rank]
		b := p.blocks[i/len(p.blocks[0].score)]
		k := i - b.First
		r := Rollout{Cost: p.cost[i], Entropy: p.entropy[i], Weight: p.weight[i] / total}
		r.Actions = columns(b.Actions[:b.Steps[k]], k)
		if p.settings.Inspect {
			r.States = columns(b.States[:b.Steps[k]+1], k)
		}
		rollouts[rank] = r
	}
	return rollouts
}

// columns copies sample i of each batch.
func columns(batches []sim.Batch, i int) [][]float64 {
	vectors := make([][]float64, len(batches))
	for t, batch := range batches {
		vectors[t] = make([]float64, len(batch))
		batch.Get(vectors[t], i)
	}
	return vectors
}
