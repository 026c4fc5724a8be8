package barrier

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

const (
	predictions = 16   // the mean one, and then those with errors
	remembered  = 4096 // steps
	pastActions = 6    // the longest delay that the model can represent
	// Products of the inputs are features if there are at most this many inputs.
	mostMultiplied = 16
	// The prior precisions of the weights, relative to the noise's.
	linearRidge, productRidge = 0.01, 1
	// errorGain multiplies the posterior's spread and the residuals.
	errorGain = 2
	// A change this many times the greatest so far is a fault of the sensor.
	glitch = 100
)

// particles are copies of a plant with their recent past. All are indexed [coordinate][copy].
type particles struct {
	rows sim.Batch
	// These divide the rows. change led to the state, and past has the earlier actions, newest first.
	state, action, change, past sim.Batch
	angles                      []int
}

func newParticles(p Plant, count int) *particles {
	n, m := p.States, len(p.Low)
	rows := sim.NewBatch(2*n+(1+pastActions)*m, count)
	return &particles{rows, rows[:n], rows[n : n+m], rows[n+m : 2*n+m], rows[2*n+m:], p.Angles}
}

// start puts every copy in the state x, with no past.
func (p *particles) start(x []float64) {
	for _, row := range p.rows {
		clear(row)
	}
	p.state.Fill(x)
}

func (p *particles) copy(from *particles) {
	for i, row := range from.rows {
		copy(p.rows[i], row)
	}
}

// moveTo completes a step that ends in those states.
func (p *particles) moveTo(next sim.Batch) {
	for c, x := range p.state {
		for k := range x {
			p.change[c][k] = p.difference(c, next[c][k], x[k])
		}
		copy(x, next[c])
	}
	p.pushAction()
}

func (p *particles) difference(c int, to, from float64) float64 {
	if slices.Contains(p.angles, c) {
		return math.Remainder(to-from, 2*math.Pi)
	}
	return to - from
}

func (p *particles) pushAction() {
	for i := len(p.past) - 1; i >= len(p.action); i-- {
		copy(p.past[i], p.past[i-len(p.action)])
	}
	for i, u := range p.action {
		copy(p.past[i], u)
	}
}

// A regression is a Bayesian linear model of a step's change (Bishop, 2006, section 3.3):
//
//	Δ = W φ + noise,  cov(W) = σ² (ΦᵀΦ + ridge)⁻¹
//
// φ has 1, the state with each angle as a sine and a cosine, the action, the last change, the
// past actions, and the products of the state's and the action's terms. Unlike a network it
// is usable after a few dozen steps, and it knows in which directions it has seen nothing.
//
// Each prediction but the first has its own draw of W, and adds a stretch of the fit's
// residuals in their order, which keeps how errors persist or cancel from step to step.
type regression struct {
	plant Plant
	// memory holds the number of steps ever learned, and then a ring of the latest: the
	// rows of their particles, and their changes.
	memory        []float64
	inputs        sim.Batch
	changes       sim.Batch
	fitted        int // steps that had been learned at the last fit
	multiplied    int // leading inputs whose products are features
	linear, width int // inputs, and features

	scale, shift, reach []float64   // of each input: z = scale x + shift, and |z| <= reach in products
	weights             []sim.Batch // [state][feature][prediction]
	residuals           sim.Batch   // [state][step of the ring]
	greatest            []float64   // change of each state
	features, design    sim.Batch   // of the predictions, and of the ring
}

func newRegression(p Plant) *regression {
	rows := len(newParticles(p, 1).rows)
	r := &regression{plant: p, memory: make([]float64, 1+(rows+p.States)*remembered), linear: rows + len(p.Angles)}
	ring := sim.View(r.memory[1:], rows+p.States)
	r.inputs, r.changes = ring[:rows], ring[rows:]
	if present := p.States + len(p.Angles) + len(p.Low); present <= mostMultiplied {
		r.multiplied = present
	}
	r.width = r.linear + r.multiplied*(r.multiplied+1)/2 + 1
	units := sim.NewBatch(3, r.linear)
	r.scale, r.shift, r.reach, r.greatest = units[0], units[1], units[2], make([]float64, p.States)
	r.weights = slices.Collect(slices.Chunk(sim.NewBatch(p.States*r.width, predictions), r.width))
	r.residuals = sim.NewBatch(p.States, remembered)
	r.features, r.design = sim.NewBatch(r.width+r.multiplied, predictions), sim.NewBatch(r.width+r.multiplied, remembered)
	return r
}

func (r *regression) steps() int { return int(r.memory[0]) }

// ready reports whether there is a fit, which takes two steps for each input.
func (r *regression) ready() bool { return r.fitted > 0 }

// learn adds the step from p to the state x, unless that is a glitch. It fits the
// model again whenever a sixteenth of the steps are new.
func (r *regression) learn(p *particles, x []float64) bool {
	for c, greatest := range r.greatest {
		if greatest > 0 && math.Abs(p.difference(c, x[c], p.state[c][0])) > glitch*greatest {
			r.greatest[c] *= 2 // so that a lasting change of scale is soon believed
			return false
		}
	}
	place := r.steps() % remembered
	for i, row := range p.rows {
		r.inputs[i][place] = row[0]
	}
	for c, row := range r.changes {
		row[place] = p.difference(c, x[c], p.state[c][0])
	}
	r.memory[0]++
	if n := r.steps(); n >= 2*r.linear && 16*(n-r.fitted) >= min(n, remembered) {
		r.fit()
	}
	return true
}

func (r *regression) restore() error {
	if !(r.memory[0] >= 0 && r.memory[0] < 1<<53) || slices.ContainsFunc(r.memory, func(x float64) bool { return x-x != 0 }) {
		return errors.New("the safety filter's steps are impossible")
	}
	clear(r.greatest)
	if r.fitted = 0; r.steps() >= 2*r.linear {
		r.fit()
	}
	return nil
}

// read writes the inputs, in the plant's units, to the first rows of dst.
func (r *regression) read(dst, rows sim.Batch) {
	angles := len(r.plant.Angles)
	for i, row := range rows {
		copy(dst[angles+i], row)
	}
	for i, c := range r.plant.Angles {
		vec.SinCos(dst[i], dst[angles+c], rows[c])
	}
}

// expand turns what read wrote into the features. The rows after them are scratch.
func (r *regression) expand(phi sim.Batch) {
	for i, z := range phi[:r.linear] {
		vec.Affine(z, r.scale[i], z, r.shift[i])
	}
	factors, next := phi[r.width:], r.linear
	for i, z := range factors {
		vec.Clamp(z, phi[i], -r.reach[i], r.reach[i])
		for _, other := range factors[:i+1] {
			vec.Mul(phi[next], z, other)
			next++
		}
	}
	vec.Fill(phi[next], 1)
}

func (r *regression) fit() {
	n := min(r.steps(), remembered)
	phi := firstColumns(r.design, n)
	r.read(phi, firstColumns(r.inputs, n))
	for i, x := range phi[:r.linear] {
		mean, sd := stat.PopMeanStdDev(x, nil)
		r.scale[i] = 0
		if sd > 1e-9*math.Abs(mean) {
			r.scale[i] = 1 / sd
		}
		r.shift[i], r.reach[i] = -mean*r.scale[i], 2*r.scale[i]*max(slices.Max(x)-mean, mean-slices.Min(x))
	}
	r.expand(phi)
	phi = phi[:r.width]

	precision := mat.NewSymDense(r.width, nil)
	for i, x := range phi {
		for j, other := range phi[:i+1] {
			precision.SetSym(j, i, vec.Dot(x, other))
		}
		precision.SetSym(i, i, precision.At(i, i)+r.ridge(i))
	}
	var cholesky mat.Cholesky
	if r.fitted = 0; cholesky.Factorize(precision) {
		r.fitted = r.steps()
		for c, y := range firstColumns(r.changes, n) {
			r.fitChange(c, y, phi, &cholesky)
		}
	}
}

func (r *regression) ridge(feature int) float64 {
	if feature < r.linear || feature == r.width-1 {
		return linearRidge
	}
	return productRidge
}

// fitChange finds the weights and the residuals of the change y of state c. With the
// precision UᵀU, a draw from the posterior is mean + σ U⁻¹ ε.
func (r *regression) fitChange(c int, y []float64, phi sim.Batch, precision *mat.Cholesky) {
	mean, residuals := mat.NewVecDense(r.width, nil), r.residuals[c][:len(y)]
	for i, x := range phi {
		mean.SetVec(i, vec.Dot(x, y))
	}
	_ = precision.SolveVecTo(mean, mean) // the ridge keeps it regular
	copy(residuals, y)
	squares := 0.0
	for i, x := range phi {
		w := mean.AtVec(i)
		vec.AddScaled(residuals, residuals, -w, x)
		squares += r.ridge(i) * w * w
	}
	sd := math.Sqrt((squares + vec.Dot(residuals, residuals)) / float64(len(y)-r.linear))

	draws := mat.NewDense(r.width, predictions, nil)
	rng.Seed(uint64(r.fitted)).At(c).Normals(draws.RawMatrix().Data)
	_ = draws.Solve(precision.RawU(), draws)
	for i, w := range r.weights[c] {
		vec.Affine(w, errorGain*sd, draws.RawRowView(i), mean.AtVec(i))
		w[0] = mean.AtVec(i)
	}
	r.greatest[c] = max(slices.Max(y), -slices.Min(y))
}

// step moves the predictions by step t of their rollout.
func (r *regression) step(p *particles, t int) {
	r.read(r.features, p.rows)
	r.expand(r.features)
	n := min(r.fitted, remembered)
	for c, change := range p.change {
		change[0] = 0
		for k := 1; k < predictions; k++ { // stretches spread over the ring, each with both signs
			change[k] = float64(errorGain*(k%2*2-1)) * r.residuals[c][((k+1)/2*n/(predictions/2)+t)%n]
		}
		for i, w := range r.weights[c] {
			vec.AddProduct(change, change, 1, w, r.features[i])
		}
		vec.Add(p.state[c], p.state[c], change)
	}
	p.pushAction()
}

func firstColumns(b sim.Batch, n int) sim.Batch {
	first := make(sim.Batch, len(b))
	for i, row := range b {
		first[i] = row[:n]
	}
	return first
}
