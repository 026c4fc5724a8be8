package maxdiff

import (
	"math"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

// A shard is a part of a training batch, encoded.
type shard struct {
	encoder
	first   int       // its first sample's place in the batch
	picks   []int     // rows of the replay
	columns sim.Batch // those rows, transposed
	key     rng.Key   // for any noise that goes with them
}

func (w *world) newShard(first, samples int) *shard {
	return &shard{encoder: w.newEncoder(samples), first: first, picks: make([]int, samples), columns: sim.NewBatch(w.width, samples)}
}

func (s *shard) state() sim.Batch { return s.columns[:s.states] }

// draw picks and encodes decisions, of all but the newest, whose next action is
// not known yet.
func (s *shard) draw(key rng.Key) {
	n := s.replay.Len() - 1
	s.key = key.For("noise").At(s.first)
	for k := range s.picks {
		age := math.Pow(1-key.At(s.first+k).Uniform(), 1+s.s.Recency)
		s.picks[k] = min(int(float64(n)*(1-age)), n-1)
		for i, x := range s.replay.Row(s.picks[k]) {
			s.columns[i][k] = float64(x)
		}
	}
	s.setState(s.state())
	s.setAction(s.columns[s.action:s.nextAction])
}

// A fitting takes the world's gradients on one shard.
type fitting struct {
	prediction
	columns sim.Batch
	misfit  []float32 // Σ squared error of each Gaussian output in use
}

// trainer returns the function that fits that many Gaussian outputs on a drawn shard.
func (w *world) trainer(s *shard, outputs int) func() {
	f := &fitting{prediction{s.encoder, w.adam.Shard(s.input, s.first), make([]float64, len(s.picks))}, s.columns, make([]float32, outputs)}
	w.fittings = append(w.fittings, f)
	return f.fit
}

// fit takes the gradient of the Gaussian likelihood of the first outputs,
// averaged over them and the batch, and of the Bernoulli one of termination.
func (f *fitting) fit() {
	outputs := len(f.misfit)
	f.pass.Forward()
	share, brief := 1/float32(f.s.Batch*outputs), f.columns[f.brief]
	for i := range outputs {
		column, gradient := f.change+i, f.pass.OutputGradient.Row(i)
		kernel.ToSingle(gradient, f.units[column].scale, f.columns[column], f.units[column].shift, -math.MaxFloat32, math.MaxFloat32)
		precision, misfit := float32(math.Exp(-2*float64(f.logSD[i]))), float32(0)
		for k, y := range f.pass.Output.Row(i) {
			miss := y - gradient[k]
			if brief[k] != 0 && i < f.states { // not the change of a whole decision
				miss = 0
			}
			gradient[k], misfit = share*precision*miss, misfit+miss*miss
		}
		f.misfit[i] = misfit
	}
	if f.canEnd {
		f.survive()
		for k, ending := range f.columns[f.ending] {
			f.pass.OutputGradient.Row(f.states + 1)[k] = share * float32(endingWeight*(lasts(ending)-f.survival[k]))
		}
	}
	f.pass.Backward()
}

// endingWeight is that of termination in the loss, next to one Gaussian output.
const endingWeight = 5

// lasts is 0 for a decision that terminated and otherwise 1.
func lasts(ending float64) float64 {
	if ending == terminated {
		return 0
	}
	return 1
}

// fitSpread takes step t of the log standard deviations, which stay in [-10, 2].
func (w *world) fitSpread(t int) {
	outputs := len(w.fittings[0].misfit)
	for i := range outputs {
		var misfit float32
		for _, f := range w.fittings {
			misfit += f.misfit[i]
		}
		w.logSDGradient[i] = (1 - misfit/float32(w.s.Batch)*float32(math.Exp(-2*float64(w.logSD[i])))) / float32(outputs)
	}
	rate := w.s.Rate
	if w.normalise { // they also measure the model for the guide, which must not wait for them
		rate *= 10
	}
	nn.AdamStep(rate, w.s.Decay, t).Apply(w.logSD, w.logSDGradient, w.logSDMean, w.logSDSquare)
	for i, x := range w.logSD {
		w.logSD[i] = min(max(x, -10), 2)
	}
}
