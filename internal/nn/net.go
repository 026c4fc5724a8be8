// Package nn has small ReLU networks, automatic differentiation and Adam.
//
// A loss is straight-line code on Vars, which hold a row per feature and a column
// per sample:
//
//	func(g *nn.Graph) *nn.Var {
//		x, y := sample(g)
//		return nn.SquaredError(g.Train(adam, x), y)
//	}
//
// A Trainer's step is two rounds of parallel work whose result does not depend
// on the number of threads: each shard of columns goes through the losses and
// back, then each piece of the weights sums its gradient over the whole batch and
// steps. Networks compute in float32. A Pass runs one without gradients, for rollouts.
package nn

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/rng"
)

// A Net is a stack of affine layers with a rectifier after all but the last.
type Net struct {
	// Parameters holds each layer's weights and then its biases, padded as
	// kernel.NewMatrix pads them.
	Parameters []float32
	// Normalised divides the last hidden layer by its root mean square, which
	// bounds the output however far an input lies from the data. Set it before use.
	Normalised bool

	sizes  []int
	layers []layer

	current    atomic.Bool // whether the int8 weights are up to date
	quantising sync.Mutex
}

type layer struct {
	weight     kernel.Matrix
	bias       []float32
	quantised  *kernel.Narrow // the weights in int8, if a fast pass uses them
	transposed kernel.Matrix  // what those were rounded from
}

// maxNumbers limits a network with its training batch to about 2 GB.
const maxNumbers = 1e8

// CheckSize refuses a network that would exhaust the machine.
func CheckSize(inputs int, hidden []int, batch int) error {
	numbers := 0.0
	for _, width := range hidden {
		numbers += float64(width) * (float64(inputs) + float64(batch))
		inputs = width
	}
	if numbers > maxNumbers {
		return fmt.Errorf("hidden layers %v with a batch of %d hold %.2g numbers; the limit is %.0g", hidden, batch, numbers, maxNumbers)
	}
	return nil
}

// New returns a network whose parameters are uniform within ±1/√(the layer's
// inputs), or within ±last in the last layer if last is positive.
func New(inputs int, hidden []int, outputs int, last float64, key rng.Key) *Net {
	n := allocate(append(append([]int{inputs}, hidden...), outputs))
	r := key.Rand()
	for i, l := range n.layers {
		bound := 1 / math.Sqrt(float64(l.weight.Cols))
		if i == len(hidden) && last > 0 {
			bound = last
		}
		for row := range l.bias {
			l.bias[row] = float32(bound * (2*r.Float64() - 1))
			for col := range l.weight.Cols {
				l.weight.Row(row)[col] = float32(bound * (2*r.Float64() - 1))
			}
		}
	}
	return n
}

func allocate(sizes []int) *Net {
	total := 0
	for i, outputs := range sizes[1:] {
		total += kernel.RoundUp(outputs) * (kernel.Stride(sizes[i]) + 1)
	}
	n := &Net{Parameters: kernel.Aligned[float32](total), sizes: sizes}
	rest := n.Parameters
	for i, outputs := range sizes[1:] {
		rows, stride := kernel.RoundUp(outputs), kernel.Stride(sizes[i])
		weight := kernel.Matrix{Data: rest[:rows*stride], Rows: outputs, Cols: sizes[i], Stride: stride}
		n.layers = append(n.layers, layer{weight: weight, bias: rest[rows*stride:][:outputs]})
		rest = rest[rows*(stride+1):]
	}
	return n
}

// Clone returns a network with the same parameters.
func (n *Net) Clone() *Net {
	clone := allocate(n.sizes)
	copy(clone.Parameters, n.Parameters)
	clone.Normalised = n.Normalised
	return clone
}

// Approach moves the parameters that share of the way to those of a network of the same shape.
func (n *Net) Approach(other *Net, share float64) {
	kernel.Blend(n.Parameters, other.Parameters, float32(share))
	n.changed()
}

// normalises reports whether the input of layer i is normalised.
func (n *Net) normalises(i int) bool { return n.Normalised && i > 0 && i == len(n.layers)-1 }

// Rescale changes every output y to scale y + shift.
func (n *Net) Rescale(scale, shift float64) {
	last := n.layers[len(n.layers)-1]
	for row, bias := range last.bias {
		last.bias[row] = float32(scale*float64(bias) + shift)
		weights := last.weight.Row(row)
		for i := range weights {
			weights[i] *= float32(scale)
		}
	}
}

// changed notes that the int8 copies of the weights are out of date.
func (n *Net) changed() { n.current.Store(false) }

// quantise brings those copies up to date. The first pass to need them does it,
// and any other polls, since that is over sooner than a thread wakes.
func (n *Net) quantise() {
	for !n.current.Load() {
		if !n.quantising.TryLock() {
			runtime.Gosched()
			continue
		}
		for _, l := range n.layers {
			if l.quantised != nil && !n.current.Load() {
				kernel.Transpose(l.transposed, l.weight)
				l.quantised.SetWeights(l.transposed)
			}
		}
		n.current.Store(true)
		n.quantising.Unlock()
	}
}
