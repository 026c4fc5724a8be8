package nn

import (
	"math"

	"github.com/caliber/caliber/internal/kernel"
)

// Adam trains a network on batches of one size, by Kingma and Ba's rule with
// their constants. One step is: Forward and Backward on every Shard; Advance;
// Apply on every piece.
type Adam struct {
	Rate  float64
	Decay float64 // of the L2 kind: Decay times a parameter joins its gradient
	// Target, if not nil, moves by the share Follow toward the network each step.
	Target *Net
	Follow float64

	net, gradient, mean, square *Net
	steps                       int
	step                        kernel.AdamStep
	gradients, turned           []Matrix // of the whole batch, by layer
	pieces                      []piece
}

// A piece is a range of one layer's outputs.
type piece struct{ layer, from, to int }

// pieceRows is a whole number of the products' tiles and of cache lines.
const pieceRows = 48

// NewAdam returns an optimiser of n for batches of that many samples.
func NewAdam(n *Net, batch int, rate float64) *Adam {
	a := &Adam{Rate: rate, net: n, gradient: allocate(n.sizes), mean: allocate(n.sizes), square: allocate(n.sizes)}
	for i, outputs := range n.sizes[1:] {
		a.gradients = append(a.gradients, NewMatrix(outputs, batch))
		a.turned = append(a.turned, NewMatrix(batch, n.sizes[i]))
		for from := 0; from < outputs; from += pieceRows {
			a.pieces = append(a.pieces, piece{i, from, min(from+pieceRows, outputs)})
		}
	}
	return a
}

// Shard returns the pass for the samples of the batch from first on, as many as
// input has columns. first is a multiple of kernel.Strip.
func (a *Adam) Shard(input Matrix, first int) *Pass {
	p := a.net.NewPass(input)
	for i := range a.gradients {
		p.gradients[i] = a.gradients[i].SliceCols(first, first+input.Cols)
		p.turned = append(p.turned, a.turned[i].SliceRows(first, first+input.Cols))
	}
	p.OutputGradient = p.gradients[len(p.gradients)-1]
	return p
}

// Advance starts a step.
func (a *Adam) Advance() {
	a.steps++
	a.step = AdamStep(a.Rate, a.Decay, a.steps)
}

// AdamStep returns step number t, counted from 1, for parameters outside a network.
func AdamStep(rate, decay float64, t int) kernel.AdamStep {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	unbias := func(beta float64) float64 { return -math.Expm1(float64(t) * math.Log(beta)) }
	root := math.Sqrt(unbias(beta2))
	return kernel.AdamStep{
		Rate: float32(rate * root / unbias(beta1)), Epsilon: float32(epsilon * root),
		Beta1: beta1, Beta2: beta2, Decay: float32(decay),
	}
}

// Pieces is the number of pieces that a step has.
func (a *Adam) Pieces() int { return len(a.pieces) }

// Apply steps one piece of the parameters. Pieces may run concurrently.
func (a *Adam) Apply(index int) {
	p := a.pieces[index]
	upstream, gradient := a.gradients[p.layer].SliceRows(p.from, p.to), a.gradient.layers[p.layer]
	kernel.Layer(gradient.weight.SliceRows(p.from, p.to), upstream, a.turned[p.layer], nil, false)
	for row := range upstream.Rows {
		gradient.bias[p.from+row] = kernel.SumSingle(upstream.Row(row))
	}
	for _, of := range [...]func(piece, *Net) []float32{piece.weights, piece.biases} {
		a.step.Apply(of(p, a.net), of(p, a.gradient), of(p, a.mean), of(p, a.square))
		if a.Target != nil {
			kernel.Blend(of(p, a.Target), of(p, a.net), float32(a.Follow))
		}
	}
}

func (p piece) weights(n *Net) []float32 {
	w := &n.layers[p.layer].weight
	return w.Data[p.from*w.Stride : p.to*w.Stride]
}

func (p piece) biases(n *Net) []float32 { return n.layers[p.layer].bias[p.from:p.to] }

// State enters the live memory of the network, its target and the optimiser
// under a name, in the form of learn.State.
func (a *Adam) State(state map[string]any, name string) {
	state[name+".parameters"] = a.net.Parameters
	state[name+".adam_mean"] = a.mean.Parameters
	state[name+".adam_square"] = a.square.Parameters
	state[name+".adam_steps"] = &a.steps
	if a.Target != nil {
		state[name+".target"] = a.Target.Parameters
	}
}

// A Group steps several optimisers in one round of pieces.
type Group []*Adam

// Advance starts a step of each and returns the number of pieces in all.
func (g Group) Advance() (pieces int) {
	for _, a := range g {
		a.Advance()
		pieces += a.Pieces()
	}
	return pieces
}

// Apply has the signature of a round's work; see parallel.Team.For.
func (g Group) Apply(_, piece int) {
	for _, a := range g {
		if piece < a.Pieces() {
			a.Apply(piece)
			return
		}
		piece -= a.Pieces()
	}
}
