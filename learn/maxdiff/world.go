package maxdiff

import (
	"math"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A world is the learned model of one decision. Its inputs are the features of
// the state, then the action. Its outputs are the change of each coordinate and
// the reward, in standard units, then the log odds of termination.
type world struct {
	*memory
	s *Settings

	// A plain coordinate is one feature; an angle is two, its sine and cosine.
	plain, angles []int
	features      int

	net      *nn.Net
	adam     *nn.Adam
	fittings []*fitting
	// The outputs are Gaussian means, each with a learned log standard deviation.
	logSD, logSDMean, logSDSquare, logSDGradient []float32
}

func newWorld(m *memory, facts env.Facts, s *Settings, key rng.Key) *world {
	w := &world{memory: m, s: s}
	if !s.Normalise {
		facts = env.Facts{}
	}
	w.plain, w.angles = facts.Split(m.states)
	w.features = len(w.plain) + 2*len(w.angles)
	w.net = nn.New(w.inputs(), s.Hidden, m.states+2, lastLayer, key)
	w.adam = newAdam(w.net, s)
	for _, x := range []*[]float32{&w.logSD, &w.logSDMean, &w.logSDSquare, &w.logSDGradient} {
		*x = make([]float32, m.states+1)
	}
	return w
}

// lastLayer bounds the initial parameters of every network's last layer.
const lastLayer = 3e-3

func newAdam(net *nn.Net, s *Settings) *nn.Adam {
	adam := nn.NewAdam(net, s.Batch, s.Rate)
	adam.Decay = s.Decay
	return adam
}

func (w *world) inputs() int { return w.features + w.actions }

// typicalError is the geometric mean of the standard deviations of the changes.
func (w *world) typicalError() float64 {
	return math.Exp(float64(kernel.SumSingle(w.logSD[:w.states])) / float64(w.states))
}

// An encoder turns a batch of states and actions into the networks' input.
type encoder struct {
	*world
	input    nn.Matrix
	sin, cos []float64
}

func (w *world) newEncoder(samples int) encoder {
	return encoder{w, nn.NewMatrix(w.inputs(), samples), make([]float64, samples), make([]float64, samples)}
}

func (e *encoder) setState(x sim.Batch) {
	for row, c := range e.plain {
		u := &e.units[c]
		kernel.ToSingle(e.input.Row(row), u.scale, x[c], u.shift, u.low, u.high)
	}
	for i, c := range e.angles {
		vec.SinCos(e.sin, e.cos, x[c])
		kernel.ToSingle(e.input.Row(len(e.plain)+2*i), 1, e.sin, 0, -1, 1)
		kernel.ToSingle(e.input.Row(len(e.plain)+2*i+1), 1, e.cos, 0, -1, 1)
	}
}

// setAction also clips the actions to their bounds.
func (e *encoder) setAction(u sim.Batch) {
	for a, row := range u {
		kernel.ToSingle(e.input.Row(e.features+a), 1, row, 0, -1, 1)
	}
}

// chain turns a gradient by the features of the encoded state into one by the
// predicted changes that led to it.
func (e *encoder) chain(byChange, byFeature nn.Matrix) {
	for row, c := range e.plain {
		scale, dst := float32(e.units[c].scale*e.units[e.change+c].spread), byChange.Row(c)
		for k, g := range byFeature.Row(row) {
			dst[k] = scale * g
		}
	}
	for i, c := range e.angles {
		row, scale, dst := len(e.plain)+2*i, float32(e.units[e.change+c].spread), byChange.Row(c)
		sin, cos, bySin, byCos := e.input.Row(row), e.input.Row(row+1), byFeature.Row(row), byFeature.Row(row+1)
		for k := range dst {
			dst[k] = scale * (bySin[k]*cos[k] - byCos[k]*sin[k])
		}
	}
}

// A prediction is the world's answer for a batch.
type prediction struct {
	encoder
	pass     *nn.Pass
	survival []float64 // the chance that the episode goes on
}

func (w *world) newPrediction(samples int, newPass func(*nn.Net, nn.Matrix) *nn.Pass) *prediction {
	p := &prediction{encoder: w.newEncoder(samples), survival: make([]float64, samples)}
	p.pass = newPass(w.net, p.input)
	return p
}

// step predicts what follows x, whose features and action are in the input.
func (p *prediction) step(next, x sim.Batch) {
	p.pass.Forward()
	for c := range x {
		kernel.AddSingle(next[c], x[c], p.units[p.change+c].spread, p.pass.Output.Row(c), p.scaler.Mean[p.change+c])
	}
	p.survive()
}

// survive sets survival = 1/(1 + exp(log odds of termination)).
func (p *prediction) survive() {
	vec.Fill(p.survival, 1)
	if p.canEnd {
		odds := p.sin
		clear(odds)
		kernel.AddSingle(odds, odds, 1, p.pass.Output.Row(p.states+1), 0)
		vec.Clamp(odds, odds, -30, 30)
		vec.Exp(odds, odds)
		vec.Add(odds, odds, p.survival)
		vec.Div(p.survival, p.survival, odds)
	}
}

// rewards are in standard units.
func (p *prediction) rewards() []float32 { return p.pass.Output.Row(p.states) }

func (w *world) save(state map[string]any) {
	w.adam.State(state, "model")
	w.scaler.State(state, "scaler")
	state["model.log_sd"], state["model.log_sd_adam_mean"], state["model.log_sd_adam_square"] = w.logSD, w.logSDMean, w.logSDSquare
	state["can_end"], state["pace"] = &w.canEnd, &w.pace
}
