package nn

import "github.com/caliber/caliber/internal/kernel"

// A Pass holds the values of a network on a batch, and optionally their
// gradients. Passes of one network may run concurrently.
type Pass struct {
	Output Matrix
	// OutputGradient is for the caller to fill, before Backward, with the
	// derivative of the loss by each output.
	OutputGradient Matrix

	net       *Net
	values    []Matrix         // the input of each layer, then the output
	gradients []Matrix         // of the loss by each layer's output
	turned    []Matrix         // each layer's input transposed, in a pass of Adam's
	narrow    []*kernel.Narrow // each layer's rounded input, where it uses one
}

// NewPass returns a pass that reads the first rows of input, which several
// networks may share.
func (n *Net) NewPass(input Matrix) *Pass {
	p := &Pass{net: n, values: []Matrix{input.SliceRows(0, n.sizes[0])}, narrow: make([]*kernel.Narrow, len(n.layers))}
	for _, size := range n.sizes[1:] {
		p.values = append(p.values, NewMatrix(size, input.Cols))
		p.gradients = append(p.gradients, NewMatrix(size, input.Cols))
	}
	p.Output, p.OutputGradient = p.values[len(n.layers)], p.gradients[len(n.layers)-1]
	return p
}

// NewNarrowPass is NewPass for Forward alone, in 8 bits between hidden layers
// where that is faster. It follows the weights as of the network's last Round.
func (n *Net) NewNarrowPass(input Matrix) *Pass {
	p := n.NewPass(input)
	for i := 1; i < len(n.layers)-1; i++ {
		l := &n.layers[i]
		if !kernel.FastNarrow() || l.weight.Cols > kernel.MaxNarrowDepth {
			continue
		}
		if l.narrow == nil {
			l.narrow, l.turned = kernel.NewNarrow(l.weight.Cols, l.weight.Rows), NewMatrix(l.weight.Cols, l.weight.Rows)
		}
		p.narrow[i] = kernel.NewNarrow(l.weight.Cols, input.Cols)
	}
	return p
}

// Forward computes Output.
func (p *Pass) Forward() {
	for i := range p.net.layers {
		l := &p.net.layers[i]
		if rounded := p.narrow[i]; rounded != nil {
			rounded.SetActivations(p.values[i])
			kernel.NarrowLayer(p.values[i+1], l.narrow, rounded, l.bias)
		} else {
			kernel.Layer(p.values[i+1], l.weight, p.values[i], l.bias, i < len(p.net.layers)-1)
		}
	}
}

// Backward carries OutputGradient back through the layers.
func (p *Pass) Backward() {
	for i := len(p.gradients) - 1; i > 0; i-- {
		kernel.Backward(p.gradients[i-1], p.net.layers[i].weight, p.gradients[i], p.values[i])
	}
	for i, turned := range p.turned {
		kernel.Transpose(turned, p.values[i])
	}
}

// InputGradient follows Backward. It writes to dst the derivative of the loss by
// as many inputs as dst has rows, starting with input first.
func (p *Pass) InputGradient(dst Matrix, first int) {
	weight := p.net.layers[0].weight
	weight.Data = weight.Data[first:]
	kernel.Backward(dst, weight, p.gradients[0], Matrix{})
}
