package mppi

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/entropy"
	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A block is a Block with what the planner keeps of it.
type block struct {
	Block
	// drawn holds the sequences that the update averages and actions those that
	// the model sees, as rows of samples indexed like the plan. Without Windup
	// they are one.
	drawn, actions sim.Batch
	flat           []float64 // the rows of drawn, joined
	scale          []float64 // of each sample's noise; nil if all are 1

	entropy, score, weight []float64

	skipped        bool
	best           float64   // the least score, which has weight 1
	total, squares float64   // Σ weight and Σ weight²
	sum            []float64 // Σ weight drawn
}

// A worker is the scratch memory of one thread.
type worker struct {
	roll   func(*Block)
	states []sim.Batch
	meter  *entropy.Meter[sim.Batch]
	knots  []float64
}

// allocate divides the samples into blocks and equips the threads.
func (p *Planner) allocate(model Model) {
	s := &p.settings
	size, steps := s.blockSize(), s.Delay+s.Horizon
	blocks := (s.Samples + size - 1) / size
	samples := blocks * size
	all := sim.NewBatch(4, samples)
	p.cost, p.entropy, p.score, p.weight = all[0], all[1], all[2], all[3]
	newStates := func() []sim.Batch {
		return slices.Collect(slices.Chunk(sim.NewBatch((steps+1)*len(p.state), size), len(p.state)))
	}

	scale := slices.Repeat([]float64{1}, samples)
	vec.Fill(scale[samples-int(math.Round(s.NarrowShare*float64(samples))):], s.NarrowNoise)
	if s.NoiseRange > 1 {
		for i := range scale { // each block has the whole range, since a deadline may leave only one
			scale[i] *= math.Pow(s.NoiseRange, -float64(i%size)/float64(size-1))
		}
	}
	if s.Incumbent {
		scale[samples-1] = 0
	}
	for first := 0; first < samples; first += size {
		own := func(x []float64) []float64 { return x[first : first+size : first+size] }
		b := &block{
			Block:   Block{Cost: own(p.cost), Steps: make([]int, size), First: first},
			entropy: own(p.entropy), score: own(p.score), weight: own(p.weight),
			flat:    make([]float64, len(p.plan)*size),
			sum:     make([]float64, len(p.plan)),
			skipped: true,
		}
		b.drawn = sim.View(b.flat, len(p.plan))
		b.actions = b.drawn
		if s.Windup > 0 {
			b.actions = sim.NewBatch(len(p.plan), size)
		}
		b.Actions = slices.Collect(slices.Chunk(b.actions, len(p.axes)))
		if slices.Min(own(scale)) < 1 {
			b.scale = own(scale)
		}
		if s.Inspect {
			b.States = newStates()
		}
		p.blocks = append(p.blocks, b)
	}

	if owner, ok := model.(interface{ Team() *parallel.Team }); ok {
		p.team = owner.Team() // a learned model trains on the same threads, which are still awake
	} else {
		p.team = parallel.NewTeam(s.Threads)
	}
	if funcs, ok := model.(Funcs); ok && !s.Inspect && len(s.Coordinates) == 0 { // nothing reads the states
		model = RollerFunc(func(int) func(*Block) { return funcs.roller(false) })
	}
	for range p.team.Size() {
		w := &worker{roll: model.Roller(size), knots: make([]float64, s.Knots*len(p.axes)*size)}
		if !s.Inspect {
			w.states = newStates()
		}
		if len(s.Coordinates) > 0 {
			w.meter = entropy.NewMeter[sim.Batch](s.Coordinates, size)
			w.meter.Window, w.meter.Stride, w.meter.Ridge = s.Window, s.Stride, s.Ridge
		}
		p.workers = append(p.workers, w)
	}
}

// rollBlock is one thread's share of a pass: sample, roll out, score, weigh.
func (p *Planner) rollBlock(worker, index int) {
	w, b := p.workers[worker], p.blocks[index]
	b.skipped = index > 0 && p.outOfTime()
	if b.skipped {
		vec.Fill(b.score, math.Inf(1))
	} else {
		key := p.key(index)
		p.sample(w, b, key)
		p.predict(w, b, key.At(0))
		p.scoreBlock(w, b)
	}
	if p.lambda > 0 {
		p.reduceBlock(worker, index)
	}
}

// sample sets drawn = plan + noise and actions = clip(drawn). It starts each
// score at the importance term, which is defined on the noise before clipping.
func (p *Planner) sample(w *worker, b *block, key rng.Key) {
	sent := p.inFlight()
	clear(b.flat[:sent*len(b.Cost)])
	p.drawNoise(b.flat[sent*len(b.Cost):], w.knots, key)
	clear(b.score)
	for a, axis := range p.axes {
		sigma := p.sigma(a)
		for i := a; i < len(p.plan); i += len(p.axes) {
			noise, action := b.drawn[i], b.actions[i]
			if b.scale != nil {
				vec.Mul(noise, noise, b.scale)
			}
			if p.settings.ControlCost > 0 && sigma > 0 {
				vec.AddScaled(b.score, b.score, p.settings.ControlCost*p.plan[i]/sigma, noise)
			}
			vec.Affine(b.drawn[i], sigma, noise, p.plan[i])
			vec.Clamp(action, b.drawn[i], axis.low, axis.high)
		}
	}
}

// drawNoise fills the steps of noise with n[t] = a n[t-1] + b e[t], for standard
// normal e, either directly or at the knots with straight lines between them.
func (p *Planner) drawNoise(noise, knots []float64, key rng.Key) {
	s := &p.settings
	width := len(noise) / s.Horizon
	at := func(x []float64, t int) []float64 { return x[t*width:][:width] }
	n := noise
	if s.Knots > 0 {
		n = knots
	}
	key.Normals(n)

	a, b := s.Correlation, math.Sqrt(1-s.Correlation*s.Correlation)
	if s.Innovation > 0 {
		b = s.Innovation
		vec.Scale(at(n, 0), b, at(n, 0))
	}
	if a != 0 || b != 1 {
		for t := 1; t < len(n)/width; t++ {
			vec.Combine(at(n, t), a, at(n, t-1), b, at(n, t))
		}
	}

	if s.Knots > 0 {
		for t := range s.Horizon {
			place, share := math.Modf(float64(t*(s.Knots-1)) / float64(max(1, s.Horizon-1)))
			k := int(place)
			vec.Combine(at(noise, t), 1-share, at(knots, k), share, at(knots, min(k+1, s.Knots-1)))
		}
	}
}

// predict has the model roll out the block from the present state.
func (p *Planner) predict(w *worker, b *block, key rng.Key) {
	if w.states != nil {
		b.States = w.states
	}
	b.States[0].Fill(p.state)
	clear(b.Cost)
	for i := range b.Steps {
		b.Steps[i] = len(b.Actions)
	}
	b.Steered, b.Now, b.Pass, b.Seed = false, p.now, p.pass, uint64(key)
	w.roll(&b.Block)

	if b.Steered && p.settings.Windup > 0 {
		for i, drawn := range b.drawn {
			axis := p.axes[i%len(p.axes)]
			for k, action := range b.actions[i] {
				if action != axis.clip(drawn[k]) {
					drawn[k] = action
				}
			}
		}
	}
}

// scoreBlock completes score = cost - alpha entropy, with +Inf for all that is not finite.
func (p *Planner) scoreBlock(w *worker, b *block) {
	vec.Add(b.score, b.score, b.Cost)
	if w.meter != nil {
		weights := p.Weights
		if len(weights) == 0 {
			weights = p.ones
		}
		w.meter.Measure(b.entropy, b.States, b.Steps, weights)
		vec.AddScaled(b.score, b.score, -p.Alpha, b.entropy)
	}
	for k, score := range b.score {
		if score-score == 0 {
			continue
		}
		b.score[k] = math.Inf(1)
		if b.Steered { // the model may have written NaN, which no weight cancels
			for _, drawn := range b.drawn {
				drawn[k] = 0
			}
		}
	}
}

// reduceBlock weighs a block's samples against its best and sums them.
func (p *Planner) reduceBlock(_, index int) {
	b := p.blocks[index]
	b.best = slices.Min(b.score)
	if math.IsInf(b.best, 1) {
		return
	}
	b.total, b.squares = logspace.Boltzmann(b.weight, b.score, b.best, p.lambda)
	for i := p.inFlight(); i < len(b.sum); i++ {
		b.sum[i] = vec.Dot(b.weight, b.drawn[i])
	}
}
