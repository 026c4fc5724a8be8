package maxdiff

import (
	"math"
	"slices"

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
	limit         float64      // of a feature
	units         [][2]float64 // memory.standard of each column, as of the last refresh
	spread        []float64

	net  *nn.Net
	adam *nn.Adam
	// The outputs are Gaussian means, each with a learned log standard deviation.
	logSD, logSDMean, logSDSquare, logSDGradient []float32
}

func newWorld(m *memory, facts env.Facts, s *Settings, key rng.Key) *world {
	w := &world{memory: m, s: s, limit: math.MaxFloat32, units: make([][2]float64, m.action), spread: make([]float64, m.action)}
	if s.Normalise {
		w.limit = 10
	} else {
		facts = env.Facts{}
	}
	for c := range m.states {
		switch {
		case slices.Contains(facts.Ignore, c):
		case slices.Contains(facts.Angles, c):
			w.angles = append(w.angles, c)
		default:
			w.plain = append(w.plain, c)
		}
	}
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

// refresh takes up the memory's latest statistics.
func (w *world) refresh() {
	for i := range w.units {
		w.units[i][0], w.units[i][1] = w.standard(i)
		w.spread[i] = w.scaler.Spread(i)
	}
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
		kernel.ToSingle(e.input.Row(row), e.units[c][0], x[c], e.units[c][1], e.limit)
	}
	for i, c := range e.angles {
		vec.SinCos(e.sin, e.cos, x[c])
		kernel.ToSingle(e.input.Row(len(e.plain)+2*i), 1, e.sin, 0, 1)
		kernel.ToSingle(e.input.Row(len(e.plain)+2*i+1), 1, e.cos, 0, 1)
	}
}

// setAction also clips the actions to their bounds.
func (e *encoder) setAction(u sim.Batch) {
	for a, row := range u {
		kernel.ToSingle(e.input.Row(e.features+a), 1, row, 0, 1)
	}
}

// chain turns a gradient by the features of the encoded state into one by the
// predicted changes that led to it.
func (e *encoder) chain(byChange, byFeature nn.Matrix) {
	for row, c := range e.plain {
		scale, dst := float32(e.units[c][0]*e.spread[e.change+c]), byChange.Row(c)
		for k, g := range byFeature.Row(row) {
			dst[k] = scale * g
		}
	}
	for i, c := range e.angles {
		row, scale, dst := len(e.plain)+2*i, float32(e.spread[e.change+c]), byChange.Row(c)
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
		kernel.AddSingle(next[c], x[c], p.spread[p.change+c], p.pass.Output.Row(c), p.scaler.Mean[p.change+c])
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

// A shard is the part of a training batch that one thread handles.
type shard struct {
	*prediction
	first    int       // its first sample's place in the batch
	picks    []int     // rows of the replay
	columns  sim.Batch // those rows, transposed
	misfit   []float32 // Σ squared error of each output
	critique func()    // the critic's part of the update
}

func (w *world) newShard(first, samples int) *shard {
	return &shard{
		prediction: w.newPrediction(samples, func(_ *nn.Net, input nn.Matrix) *nn.Pass { return w.adam.Shard(input, first) }),
		first:      first, picks: make([]int, samples), columns: sim.NewBatch(w.width, samples), misfit: make([]float32, w.states+1),
	}
}

func (s *shard) state() sim.Batch { return s.columns[:s.states] }

// draw picks and encodes decisions, of all but the newest, whose next action is
// not known yet.
func (s *shard) draw(key rng.Key) {
	n := s.replay.Len() - 1
	recent := s.s.x("recent", 0)
	for k := range s.picks {
		s.picks[k] = key.At(s.first + k).IntN(n)
		if u := key.At(s.first + k).Uniform(); recent > 0 {
			s.picks[k] = n - 1 - int(math.Pow(u, recent)*float64(n))
		}
		for i, x := range s.replay.Row(s.picks[k]) {
			s.columns[i][k] = float64(x)
		}
	}
	s.setState(s.state())
	s.setAction(s.columns[s.action:s.nextAction])
}

// fit takes the gradient of the Gaussian likelihood of the first outputs,
// averaged over them and the batch, and of the Bernoulli one of termination.
func (s *shard) fit(outputs int) {
	s.pass.Forward()
	share := 1 / float32(s.s.Batch*outputs)
	huber := float32(s.s.x("huber", 1e9))
	for i := range outputs {
		column, gradient := s.change+i, s.pass.OutputGradient.Row(i)
		kernel.ToSingle(gradient, s.units[column][0], s.columns[column], s.units[column][1], math.MaxFloat32)
		precision, misfit := float32(math.Exp(-s.s.x("beta", 2)*float64(s.logSD[i]))), float32(0)
		for k, y := range s.pass.Output.Row(i) {
			miss := y - gradient[k]
			gradient[k], misfit = share*precision*min(max(miss, -huber), huber), misfit+miss*miss
		}
		s.misfit[i] = misfit
	}
	if s.canEnd {
		s.survive()
		for k, ending := range s.columns[s.ending] {
			s.pass.OutputGradient.Row(s.states + 1)[k] = share * float32(s.s.x("end", 5)*(lasts(ending)-s.survival[k]))
		}
	}
	s.pass.Backward()
}

// lasts is 0 for a decision that terminated and otherwise 1.
func lasts(ending float64) float64 {
	if ending == terminated {
		return 0
	}
	return 1
}

// fitSpread takes step t of the log standard deviations, which stay in [-10, 2].
func (w *world) fitSpread(shards []*shard, outputs, t int) {
	for i := range outputs {
		var misfit float32
		for _, s := range shards {
			misfit += s.misfit[i]
		}
		w.logSDGradient[i] = (1 - misfit/float32(w.s.Batch)*float32(math.Exp(-2*float64(w.logSD[i])))) / float32(outputs)
	}
	nn.AdamStep(w.s.Rate, w.s.Decay, t).Apply(w.logSD, w.logSDGradient, w.logSDMean, w.logSDSquare)
	for i, x := range w.logSD {
		w.logSD[i] = min(max(x, -10), 2)
	}
}

func (w *world) save(state map[string]any) {
	w.adam.State(state, "model")
	w.scaler.State(state, "scaler")
	state["model.log_sd"], state["model.log_sd_adam_mean"], state["model.log_sd_adam_square"] = w.logSD, w.logSDMean, w.logSDSquare
	state["model.can_end"] = &w.canEnd
}
