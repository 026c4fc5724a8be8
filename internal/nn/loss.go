package nn

import (
	"math"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

// SquaredError returns (prediction - target)²/2. The target is a constant.
func SquaredError(prediction, target *Var) *Var {
	loss, residual := prediction.like(), prediction.scratch()
	for i, y := range prediction.value {
		residual[i] = float64(float32(y) - float32(target.value[i]))
		loss.value[i] = residual[i] * residual[i] / 2
	}
	return loss.depends(prediction, 1, residual)
}

// CrossEntropy returns weight × -log P(label), where P(1) = 1/(1 + exp(-logOdds)).
func CrossEntropy(logOdds, label *Var, weight float64) *Var {
	loss, slope := logOdds.like(), logOdds.Detach().Complement().value
	for i, softplus := range logOdds.Detach().Softplus().value {
		loss.value[i] = weight * (softplus - label.value[i]*logOdds.value[i])
		slope[i] = float64(float32(weight * (1 - label.value[i] - slope[i])))
	}
	return loss.depends(logOdds, 1, slope)
}

// A Gaussian is a likelihood for several outputs of a network, each with a
// learned standard deviation σ that does not depend on the input.
type Gaussian struct {
	// Beta weighs the loss of each output by the constant σ^(2 Beta).
	Beta float64

	logSD, gradient, mean, square []float32   // the last two are Adam's moments
	squares                       [][]float32 // Σ residual² of each output in use, by shard
	batch                         int
}

// NewGaussian returns a likelihood with σ = 1, to be trained on batches of that size.
func NewGaussian(outputs, batch int) *Gaussian {
	zeros := func() []float32 { return make([]float32, outputs) }
	return &Gaussian{0, zeros(), zeros(), zeros(), zeros(), make([][]float32, (batch-1)/shardSize(batch)+1), batch}
}

// Loss returns terms that sum to the mean over the rows of
//
//	mask (prediction - target)²/(2σ²) + log σ,
//
// where mask is 0 or 1. The rows are the first outputs, as many at every step.
func (l *Gaussian) Loss(prediction, target, mask *Var) *Var {
	loss, slope, rows := prediction.like(), prediction.g.Zeros(prediction.Len()), prediction.Len()
	squares := l.squares[loss.g.shard][:0]
	for i, logSD := range l.logSD[:rows] {
		factor := math.Exp(2 * l.Beta * float64(logSD))
		weight, sum := factor*float64(1/float32(rows)*precision(logSD)), float32(0)
		want, counts, terms, slopes := target.Row(i), mask.Row(i), loss.Row(i), slope.Row(i)
		for k, y := range prediction.Row(i) {
			residual := float32(counts[k]) * (float32(y) - float32(want[k]))
			sum += residual * residual
			slopes[k] = weight * float64(residual)
			terms[k] = slopes[k]*float64(residual)/2 + factor*float64(logSD)/float64(rows)
		}
		squares = append(squares, sum)
	}
	l.squares[loss.g.shard] = squares
	return loss.depends(prediction, 1, slope.value)
}

// Step takes Adam's step t on each log σ, which stays in [-10, 2], by the
// gradient of the last batch's Loss.
func (l *Gaussian) Step(rate, decay float64, t int) {
	rows := len(l.squares[0])
	for i := range rows {
		var sum float32
		for _, squares := range l.squares {
			sum += squares[i]
		}
		l.gradient[i] = (1 - sum/float32(l.batch)*precision(l.logSD[i])) / float32(rows)
	}
	adamStep(rate, decay, t).Apply(l.logSD, l.gradient, l.mean, l.square)
	for i, x := range l.logSD {
		l.logSD[i] = min(max(x, -10), 2)
	}
}

// Sample draws the first outputs around their means, as a constant.
func (l *Gaussian) Sample(mean *Var, key rng.Key) *Var {
	y := mean.g.Normal(mean.Len(), key)
	for i := range y.Len() {
		vec.AddScaled(y.Row(i), mean.Row(i), math.Exp(float64(l.logSD[i])), y.Row(i))
	}
	return y
}

// MeanSD is the geometric mean of σ over outputs [from, to).
func (l *Gaussian) MeanSD(from, to int) float64 {
	return math.Exp(float64(kernel.SumSingle(l.logSD[from:to])) / float64(to-from))
}

// State enters the live memory under a name, in the form of learn.State.
func (l *Gaussian) State(state map[string]any, name string) {
	state[name], state[name+"_adam_mean"], state[name+"_adam_square"] = l.logSD, l.mean, l.square
}

func precision(logSD float32) float32 { return float32(math.Exp(-2 * float64(logSD))) }
