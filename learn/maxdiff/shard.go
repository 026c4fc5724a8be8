package maxdiff

import (
	"math"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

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
	for k := range s.picks {
		s.picks[k] = key.At(s.first + k).IntN(n)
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
	share, brief := 1/float32(s.s.Batch*outputs), s.columns[s.brief]
	for i := range outputs {
		column, gradient := s.change+i, s.pass.OutputGradient.Row(i)
		kernel.ToSingle(gradient, s.units[column].scale, s.columns[column], s.units[column].shift, -math.MaxFloat32, math.MaxFloat32)
		precision, misfit := float32(math.Exp(-2*float64(s.logSD[i]))), float32(0)
		for k, y := range s.pass.Output.Row(i) {
			miss := y - gradient[k]
			if brief[k] != 0 && i < s.states { // not the change of a whole decision
				miss = 0
			}
			gradient[k], misfit = share*precision*miss, misfit+miss*miss
		}
		s.misfit[i] = misfit
	}
	if s.canEnd {
		s.survive()
		for k, ending := range s.columns[s.ending] {
			s.pass.OutputGradient.Row(s.states + 1)[k] = share * float32(endingWeight*(lasts(ending)-s.survival[k]))
		}
	}
	s.pass.Backward()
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
func (w *world) fitSpread(shards []*shard, outputs, t int) {
	for i := range outputs {
		var misfit float32
		for _, s := range shards {
			misfit += s.misfit[i]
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
