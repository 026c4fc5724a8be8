package pathint

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A Controller writes the action for a state at a step of the horizon. It is called
// from several threads at once.
type Controller func(u, x []float64, step int)

// Sample estimates the cost-to-go and control at a state, from paths sampled under
// a controller, or under none if it is nil.
func Sample(p Problem, state []float64, under Controller, s Settings) (Estimate, error) {
	return SampleMixture(p, state, []Controller{under}, s)
}

// SampleMixture is Sample under several controllers, which take the paths in turn. Each path is
// weighed against them all, so the estimate is good if each family of cheap paths has one.
func SampleMixture(p Problem, state []float64, under []Controller, s Settings) (Estimate, error) {
	paths, err := newPaths(p, state, s, 0)
	if err != nil {
		return Estimate{}, err
	} else if len(under) == 0 || len(under) > s.Samples {
		return Estimate{}, fmt.Errorf("a mixture of %d controllers cannot share %d paths", len(under), s.Samples)
	}
	var controls []control
	for _, controller := range under {
		controls = append(controls, func(u sim.Batch, b *block, step int) {
			for i := 0; controller != nil && i < blockSize; i++ {
				b.x.Get(b.state, i)
				controller(b.vector, b.state, step)
				u.Set(i, b.vector)
			}
		})
	}
	return paths.sample(rng.Seed(s.Seed), controls...)
}

// A control sets u to û for a block's paths.
type control func(u sim.Batch, b *block, step int)

// blockSize is the number of paths that move together in one thread.
const blockSize = 256

// paths is the memory of a batch of samples, padded to whole blocks.
type paths struct {
	Problem
	noise   *noise
	start   []float64
	samples int
	cost    []float64 // S, and then the weights
	first   sim.Batch // û + dξ/dt at step 0
	// For adapting: dξ/dt and the features at each step.
	increments, features []sim.Batch
}

// A block is the paths that one thread is moving.
type block struct {
	first         int // its place among the paths
	x             sim.Batch
	state, vector []float64 // for one sample's state, and its action or features
}

func newPaths(p Problem, start []float64, s Settings, features int) (*paths, error) {
	if p.System == nil {
		return nil, errors.New("the problem has no system")
	}
	spec := p.System.Spec()
	noise, err := newNoise(p.Noise, p.Lambda, spec.Dt, p.Steps, s)
	if err != nil {
		return nil, err
	}
	actions, padded := len(spec.Actions), (s.Samples+blockSize-1)/blockSize*blockSize
	if p.Noise.SymmetricDim() != actions || len(start) != len(spec.States) {
		return nil, fmt.Errorf("the system has %d actions and %d states, but the noise has %d rows and the state %d numbers",
			actions, len(spec.States), p.Noise.SymmetricDim(), len(start))
	}
	ps := &paths{Problem: p, noise: noise, start: start, samples: s.Samples, cost: make([]float64, padded), first: sim.NewBatch(actions, padded)}
	if features > 0 {
		if numbers := float64(padded) * float64(p.Steps) * float64(actions+features); numbers > maxNumbers {
			return nil, fmt.Errorf("adapting on %d samples of %d steps holds %.2g numbers; the limit is %.0g", s.Samples, p.Steps, numbers, maxNumbers)
		}
		for range p.Steps {
			ps.increments, ps.features = append(ps.increments, sim.NewBatch(actions, padded)), append(ps.features, sim.NewBatch(features, padded))
		}
	}
	return ps, nil
}

// sample rolls out every path, each under one of the controls.
func (p *paths) sample(key rng.Key, controls ...control) (Estimate, error) {
	parallel.For(len(p.cost)/blockSize, func(index int) { p.roll(index*blockSize, key.At(index), controls) })
	return estimate(p.cost[:p.samples], p.first, p.Lambda)
}

func (p *paths) roll(first int, key rng.Key, controls []control) {
	states, actions, dt := len(p.start), len(p.first), p.System.Spec().Dt
	b := &block{first: first, x: sim.NewBatch(states, blockSize), state: make([]float64, states), vector: make([]float64, actions)}
	normals, next, applied := make([]float64, actions*blockSize), sim.NewBatch(states, blockSize), sim.NewBatch(actions, blockSize)
	increment, move, cost := sim.View(normals, actions), p.System.Stepper(blockSize), p.cost[first:][:blockSize]
	proposals := slices.Collect(slices.Chunk(sim.NewBatch(len(controls)*actions, blockSize), actions)) // û of each control
	girsanov := sim.NewBatch(len(controls), blockSize)

	ended, charge := make([]bool, blockSize), func([]float64, []bool, sim.Batch, bool) {}
	if p.task != nil {
		charge = taskCost(p.task)
	}

	clear(cost)
	b.x.Fill(p.start)
	for step := range p.Steps {
		for i := 0; p.Cost != nil && i < blockSize; i++ {
			b.x.Get(b.state, i)
			cost[i] += p.Cost(b.state, float64(step)*dt) * dt
		}
		key.At(step).Normals(normals)
		p.noise.colour(increment)
		for c, u := range proposals {
			controls[c](u, b, step)
			for k, over := range ended { // a path that has ended pays for no more control
				for i := 0; over && i < actions; i++ {
					u[i][k], increment[i][k] = 0, 0
				}
			}
		}
		for i, row := range applied {
			for k, c := 0, first%len(controls); k < len(row); k++ {
				row[k] = proposals[c][i][k] + increment[i][k]
				c++
				if c == len(controls) {
					c = 0
				}
			}
			if step == 0 {
				copy(p.first[i][first:], applied[i])
			}
			if p.increments != nil {
				copy(p.increments[step][i][first:], increment[i])
			}
		}
		for c, u := range proposals {
			p.noise.addGirsanov(girsanov[c], u, applied)
		}
		move(next, b.x, applied)
		b.x, next = next, b.x
		charge(cost, ended, b.x, step == p.Steps-1)
	}
	for i := 0; p.Final != nil && i < blockSize; i++ {
		b.x.Get(b.state, i)
		cost[i] += p.Final(b.state)
	}
	p.addMixture(cost, girsanov)
}

// addMixture adds λ log Σ share exp(term/λ) over the controls' Girsanov terms, which is λ times
// the logarithm of a path's probability under their mixture, over that without control.
func (p *paths) addMixture(cost []float64, terms sim.Batch) {
	if len(terms) == 1 {
		vec.Add(cost, cost, terms[0])
		return
	}
	for k := range cost {
		largest, sum := math.Inf(-1), 0.0
		for _, row := range terms {
			largest = max(largest, row[k])
		}
		for c, row := range terms {
			taken := (p.samples + len(terms) - 1 - c) / len(terms)
			sum += float64(taken) / float64(p.samples) * math.Exp((row[k]-largest)/p.Lambda)
		}
		cost[k] += largest + p.Lambda*math.Log(sum)
	}
}

// Feedback is the controller û = Gains[step] h(x), which can be learned from its own
// samples.
type Feedback struct {
	// Features writes the Size numbers h(x). It is called from several threads at once.
	Features func(h, x []float64)
	Size     int
	// Gains has an actions × Size matrix per step. Adapt starts it at zero, unless it is given.
	Gains []*mat.Dense

	rounds int
}

// Affine returns feedback on h = (1, x) for a state of that size.
func Affine(states int) *Feedback {
	return &Feedback{Size: 1 + states, Features: func(h, x []float64) { h[0] = 1; copy(h[1:], x) }}
}

// Control is the feedback as a Controller, once it has gains.
func (f *Feedback) Control(u, x []float64, step int) {
	h := make([]float64, f.Size)
	f.Features(h, x)
	for i := range u {
		u[i] = vec.Dot(f.Gains[step].RawRowView(i), h)
	}
}

// ridge keeps the features' second moment invertible at the first step, where all
// paths share one state.
const ridge = 1e-6

// Adapt is one round of adaptive importance sampling, with fresh noise. It returns
// the estimate under the present gains, and then improves them:
//
//	Gains += (Σ w dξ h'/dt) (Σ w h h' + ridge I)⁻¹
func (f *Feedback) Adapt(p Problem, state []float64, s Settings) (Estimate, error) {
	if f.Features == nil || f.Size < 1 {
		return Estimate{}, errors.New("the feedback has no features")
	}
	paths, err := newPaths(p, state, s, f.Size)
	if err != nil {
		return Estimate{}, err
	}
	for len(f.Gains) < p.Steps {
		f.Gains = append(f.Gains, mat.NewDense(len(paths.first), f.Size, nil))
	}
	f.rounds++
	e, err := paths.sample(rng.Seed(s.Seed).For("round").At(f.rounds), func(proposal sim.Batch, b *block, step int) {
		if len(b.vector) != f.Size {
			b.vector = make([]float64, f.Size)
		}
		h := paths.features[step]
		for i := range blockSize {
			b.x.Get(b.state, i)
			f.Features(b.vector, b.state)
			h.Set(b.first+i, b.vector)
		}
		for a, u := range proposal {
			clear(u)
			for j := range h {
				vec.AddScaled(u, u, f.Gains[step].At(a, j), h[j][b.first:][:blockSize])
			}
		}
	})
	if err != nil {
		return e, err
	}
	parallel.For(p.Steps, func(step int) { f.improve(step, paths) })
	return e, nil
}

// improve regresses a step's noise on its features, by the weights of the paths.
func (f *Feedback) improve(step int, p *paths) {
	w, h, increments := p.cost[:p.samples], p.features[step], p.increments[step]
	for i, weight := range w {
		if weight == 0 { // the path may have diverged
			for _, row := range h {
				row[i] = 0
			}
		}
	}
	moment, cross, weighted := mat.NewSymDense(f.Size, nil), mat.NewDense(f.Size, len(increments), nil), make([]float64, len(w))
	for i := range h {
		vec.Mul(weighted, w, h[i][:len(w)])
		for j := range i + 1 {
			moment.SetSym(i, j, vec.Dot(weighted, h[j][:len(w)]))
		}
		moment.SetSym(i, i, moment.At(i, i)*(1+1e-12)+ridge) // the share outlasts rounding in large features
		for a, increment := range increments {
			cross.Set(i, a, vec.Dot(weighted, increment[:len(w)]))
		}
	}
	var cholesky mat.Cholesky
	if cholesky.Factorize(moment) {
		_ = cholesky.SolveTo(cross, cross) // an error only warns of the conditioning
		if !math.IsNaN(mat.Sum(cross)) {
			f.Gains[step].Add(f.Gains[step], cross.T())
		}
	}
}
