// Package nn has small ReLU networks, their gradients and Adam.
//
// A batch is a matrix with one row per feature and one column per sample.
// Columns are independent, so a training step is two rounds of parallel work
// whose result does not depend on how it is divided: each shard of columns goes
// Forward and Backward, then each piece of the weights sums its gradient over
// the whole batch and steps.
package nn

import (
	"fmt"
	"math"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/rng"
)

// A Matrix is a batch, or a layer's weights with one row per output.
type Matrix = kernel.Matrix

// NewMatrix returns a zeroed batch.
func NewMatrix(features, samples int) Matrix { return kernel.NewMatrix(features, samples) }

// A Net is a stack of affine layers with a rectifier after all but the last.
type Net struct {
	// Parameters holds each layer's weights and then its biases, padded as
	// kernel.NewMatrix pads them.
	Parameters []float32

	sizes  []int
	layers []layer
}

type layer struct {
	weight Matrix
	bias   []float32
	narrow *kernel.Narrow // the weights as of the last Round
	turned Matrix         // Round's scratch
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
		weight := Matrix{Data: rest[:rows*stride], Rows: outputs, Cols: sizes[i], Stride: stride}
		n.layers = append(n.layers, layer{weight: weight, bias: rest[rows*stride:][:outputs]})
		rest = rest[rows*(stride+1):]
	}
	return n
}

// Clone returns a network with the same parameters.
func (n *Net) Clone() *Net {
	clone := allocate(n.sizes)
	copy(clone.Parameters, n.Parameters)
	return clone
}

// Round refreshes the 8-bit copies of the weights between hidden layers, which
// narrow passes use. It does nothing for a network that has no such pass.
func (n *Net) Round() {
	for _, l := range n.layers {
		if l.narrow != nil {
			kernel.Transpose(l.turned, l.weight)
			l.narrow.SetWeights(l.turned)
		}
	}
}
