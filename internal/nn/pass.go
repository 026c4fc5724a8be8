package nn

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/vec"
)

// Features are the rows of a network's input, to be filled: a Var or an Input.
type Features interface {
	// Set makes a row scale x + shift, limited to [low, high].
	Set(row int, scale float64, x []float64, shift, low, high float64)
	// SetSinCos makes a row sin x, and the next one cos x.
	SetSinCos(row int, x []float64)
	// SetDifference makes a row scale (x - y).
	SetDifference(row int, scale float64, x, y []float64)
}

// An Input is a batch that the passes of several networks may share.
type Input struct {
	kernel.Matrix
	sin, cos []float64
}

// NewInput returns a zeroed input.
func NewInput(features, samples int) *Input {
	return &Input{kernel.NewMatrix(features, samples), make([]float64, samples), make([]float64, samples)}
}

// Set implements Features.
func (in *Input) Set(row int, scale float64, x []float64, shift, low, high float64) {
	kernel.ToSingle(in.Row(row), scale, x, shift, low, high)
}

// SetSinCos implements Features.
func (in *Input) SetSinCos(row int, x []float64) {
	vec.SinCos(in.sin, in.cos, x)
	toSingle(in.Row(row), in.sin)
	toSingle(in.Row(row+1), in.cos)
}

// SetDifference implements Features.
func (in *Input) SetDifference(row int, scale float64, x, y []float64) {
	vec.Combine(in.sin, scale, x, -scale, y)
	toSingle(in.Row(row), in.sin)
}

// A Pass holds the values of a network on a batch, and optionally their
// gradients. Passes of one network may run concurrently.
type Pass struct {
	output kernel.Matrix
	// outputGradient is for the caller to fill, before backward, with the
	// derivative of the loss by each output.
	outputGradient kernel.Matrix

	net        *Net
	values     []kernel.Matrix  // the input of each layer, then the output
	gradients  []kernel.Matrix  // of the loss by each layer's output
	byInput    kernel.Matrix    // of the loss by the inputs last asked for
	transposed []kernel.Matrix  // each layer's input, in a pass of Adam's
	quantised  []*kernel.Narrow // each layer's input in int8, where it uses that
	scale      []float32        // by which each sample was normalised

	minima, bias []float32 // scratch for centre, in a fast pass
}

// NewPass returns a pass that reads the first rows of the input.
func (n *Net) NewPass(in *Input) *Pass {
	p := &Pass{net: n, values: []kernel.Matrix{in.SliceRows(0, n.sizes[0])}, quantised: make([]*kernel.Narrow, len(n.layers))}
	for _, size := range n.sizes[1:] {
		p.values = append(p.values, kernel.NewMatrix(size, in.Cols))
		p.gradients = append(p.gradients, kernel.NewMatrix(size, in.Cols))
	}
	p.scale = make([]float32, kernel.RoundUp(in.Cols))
	p.output, p.outputGradient = p.values[len(n.layers)], p.gradients[len(n.layers)-1]
	return p
}

// NewFastPass is NewPass for forward alone, in int8 between hidden layers where
// that is faster.
func (n *Net) NewFastPass(in *Input) *Pass {
	p := n.NewPass(in)
	for i := 1; i < len(n.layers)-1; i++ {
		l := &n.layers[i]
		if !kernel.FastNarrow() || l.weight.Cols > kernel.MaxNarrowDepth {
			continue
		}
		if l.quantised == nil {
			l.quantised, l.transposed = kernel.NewNarrow(l.weight.Cols, l.weight.Rows), kernel.NewMatrix(l.weight.Cols, l.weight.Rows)
			n.changed()
		}
		p.quantised[i] = kernel.NewNarrow(l.weight.Cols, in.Cols)
	}
	room := kernel.RoundUp(slices.Max(n.sizes)) + 2*kernel.Strip
	p.minima, p.bias = kernel.Aligned[float32](room), kernel.Aligned[float32](room)
	return p
}

// forward computes the output.
func (p *Pass) forward() {
	far := p.minima != nil && p.farFromOrigin()
	for i := range p.net.layers {
		l := &p.net.layers[i]
		if p.net.normalises(i) {
			kernel.RMSNorm(p.values[i], p.scale)
		}
		if quantised := p.quantised[i]; quantised != nil {
			p.net.quantise()
			bias := l.bias
			if far {
				bias = p.centre(p.values[i], l)
			}
			quantised.SetActivations(p.values[i])
			kernel.NarrowLayer(p.values[i+1], l.quantised, quantised, bias)
		} else {
			kernel.Layer(p.values[i+1], l.weight, p.values[i], l.bias, i < len(p.net.layers)-1)
		}
	}
}

// farFromOrigin reports whether the samples are finite and the first has a large
// input, such as a raw position. What they share then dwarfs what tells them apart,
// which int8 would round away. Nearer the origin, centring is not worth its time.
func (p *Pass) farFromOrigin() bool {
	const far, diverged = 32, 1e30
	in := p.values[0]
	for i := range in.Rows {
		if x := in.Data[i*in.Stride]; x > far || x < -far {
			return math.Abs(float64(kernel.SumSingle(in.Data[:in.Rows*in.Stride]))) < diverged
		}
	}
	return false
}

// centre moves what the samples share from a layer's input h to the bias that it
// returns, in float32:
//
//	W h + b = W (h - m) + (W m + b),  m = the least h of each unit
func (p *Pass) centre(h kernel.Matrix, l *layer) []float32 {
	kernel.SubtractMinima(h, p.minima)
	bias := p.bias[:kernel.RoundUp(len(l.bias))]
	copy(bias, l.bias)
	for unit, m := range p.minima[:h.Rows] {
		if m > 0 {
			kernel.Accumulate(bias, l.transposed.Data[unit*l.transposed.Stride:], m)
		}
	}
	return bias
}

// backward carries outputGradient back through the layers.
func (p *Pass) backward() {
	for i := len(p.gradients) - 1; i > 0; i-- {
		kernel.Backward(p.gradients[i-1], p.net.layers[i].weight, p.gradients[i], p.values[i])
		if p.net.normalises(i) {
			kernel.RMSNormBackward(p.gradients[i-1], p.values[i], p.scale)
		}
	}
	for i, transposed := range p.transposed {
		kernel.Transpose(transposed, p.values[i])
	}
}

// inputGradient follows backward. It returns the derivative of the loss by that
// many inputs from first on, which is valid until the next call.
func (p *Pass) inputGradient(first, inputs int) kernel.Matrix {
	if p.byInput.Rows < inputs {
		p.byInput = kernel.NewMatrix(inputs, p.output.Cols)
	}
	dst, weight := p.byInput.SliceRows(0, inputs), p.net.layers[0].weight
	weight.Data = weight.Data[first:]
	kernel.Backward(dst, weight, p.gradients[0], kernel.Matrix{})
	return dst
}
