package nn

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
)

func randomBatch(features, samples int) *Input {
	m, r := NewInput(features, samples), rng.Key(2).Rand()
	for i := range features {
		for j := range samples {
			m.Row(i)[j] = float32(r.NormFloat64())
		}
	}
	return m
}

// loss is half the sum of squared outputs, by the definition and in float64.
func loss(n *Net, input *Input) (sum float64) {
	for j := range input.Cols {
		var x []float64
		for i := range input.Rows {
			x = append(x, float64(input.Row(i)[j]))
		}
		for depth, l := range n.layers {
			if n.Normalised && depth == len(n.layers)-1 {
				floats.Scale(1/math.Sqrt(floats.Dot(x, x)/float64(len(x))+1e-8), x)
			}
			y := make([]float64, len(l.bias))
			for i := range y {
				y[i] = float64(l.bias[i])
				for k, w := range l.weight.Row(i) {
					y[i] += float64(w) * x[k]
				}
				if depth < len(n.layers)-1 {
					y[i] = max(y[i], 0)
				}
			}
			x = y
		}
		for _, y := range x {
			sum += y * y / 2
		}
	}
	return sum
}

// descend takes a step on loss, in shards of that width.
func descend(a *Adam, input *Input, width int, rate float64) (last *Pass) {
	for first := 0; first < input.Cols; first += width {
		last = a.newPass(&Input{Matrix: input.SliceCols(first, min(first+width, input.Cols))}, first)
		last.forward()
		for i := range last.output.Rows {
			copy(last.outputGradient.Row(i), last.output.Row(i))
		}
		last.backward()
	}
	NewTrainer(parallel.NewTeam(1), input.Cols, []*Adam{a}).Step(rate)
	return last
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	t.Run("plain", func(t *testing.T) { checkGradients(t, false) })
	t.Run("normalised", func(t *testing.T) { checkGradients(t, true) })
}

func checkGradients(t *testing.T, normalised bool) {
	n, input := New(5, []int{50, 7}, 3, 0, 1), randomBatch(5, 21)
	n.Normalised = normalised
	a := NewAdam(n, 21)
	byInput := descend(a, input, 32, 0).inputGradient(2, 3)
	compare := func(what string, parameters, gradients []float32) {
		for i, p := range parameters {
			parameters[i] = p + 1e-6
			above, high := loss(n, input), parameters[i]
			parameters[i] = p - 1e-6
			want := (above - loss(n, input)) / float64(high-parameters[i])
			parameters[i] = p
			if math.Abs(float64(gradients[i])-want) > 1e-5*max(1, math.Abs(want)) {
				t.Fatalf("%s %d: gradient %v, finite difference %v", what, i, gradients[i], want)
			}
		}
	}
	for depth, l := range n.layers {
		compare("bias", l.bias, a.gradient.layers[depth].bias)
		for i := range l.bias {
			compare("weight", l.weight.Row(i), a.gradient.layers[depth].weight.Row(i))
		}
	}
	for i := range 3 {
		compare("input", input.Row(2+i), byInput.Row(i))
	}
}

func TestTheFirstStepIsTheRateAndTheTargetFollows(t *testing.T) {
	n := New(3, []int{8}, 2, 0, 1)
	before, a := n.Clone(), NewAdam(n, 16)
	a.Target, a.Tau = n.Clone(), 0.25
	descend(a, randomBatch(3, 16), 16, 0.01)
	for i, g := range a.gradient.Parameters {
		want := -0.01 * float64(g) / (math.Abs(float64(g)) + 1e-8)
		moved, followed := n.Parameters[i]-before.Parameters[i], a.Target.Parameters[i]-before.Parameters[i]
		if math.Abs(float64(moved)-want) > 1e-6 || math.Abs(float64(followed)-want/4) > 1e-6 {
			t.Fatalf("parameter %d moved %v and its target %v, want %v and a quarter of it", i, moved, followed, want)
		}
	}
}

func TestTrainingDescendsAlikeInAnyShards(t *testing.T) {
	input := randomBatch(4, 100)
	var first []float32
	for _, width := range []int{16, 48, 112} {
		n := New(4, []int{30, 30}, 2, 0, 1)
		start, a := loss(n, input), NewAdam(n, 100)
		for range 50 {
			descend(a, input, width, 3e-3)
		}
		if first == nil {
			first = n.Parameters
		}
		if end := loss(n, input); end > start/20 || !slices.Equal(first, n.Parameters) {
			t.Errorf("shards of %d: loss from %v to %v; same weights: %v", width, start, end, slices.Equal(first, n.Parameters))
		}
	}
}

func TestAFastPassIsCloseAndFollowsTraining(t *testing.T) {
	n, input := New(12, []int{200, 100, 50}, 4, 0, 1), randomBatch(12, 32)
	exact, fast := n.NewPass(input), n.NewFastPass(input)
	fast.forward()
	descend(NewAdam(n, 32), input, 32, 1e-2)
	exact.forward()
	fast.forward()
	var signal, noise float32
	for i, y := range exact.output.Data {
		signal += y * y
		noise += (fast.output.Data[i] - y) * (fast.output.Data[i] - y)
	}
	if !(noise < 0.02*0.02*signal) {
		t.Errorf("relative error %v", math.Sqrt(float64(noise/signal)))
	}
}

// A planner needs the differences between samples, wherever the robot has got to.
func TestAFastPassTellsSamplesApartFarFromTheOrigin(t *testing.T) {
	for _, position := range []float32{0, 30, -300, 10_000} {
		n, input := New(12, []int{200, 100, 50}, 4, 0, 1), randomBatch(12, 32)
		for j := range input.Cols {
			input.Row(3)[j] += position
		}
		exact, fast := n.NewPass(input), n.NewFastPass(input)
		exact.forward()
		fast.forward()
		var signal, noise float64
		for i := range exact.output.Rows {
			y := exact.output.Row(i)
			for j := range y {
				signal += math.Pow(float64(y[j]-y[(j+1)%len(y)]), 2) / 2
				noise += math.Pow(float64(fast.output.Row(i)[j]-y[j]), 2)
			}
		}
		if !(noise < 0.3*0.3*signal) {
			t.Errorf("at %v the error is %.2g of the spread between samples", position, math.Sqrt(noise/signal))
		}

		input.Row(0)[5] = float32(math.NaN())
		fast.forward()
		for j, y := range fast.output.Row(0) {
			if j != 5 && math.IsNaN(float64(y)) {
				t.Errorf("at %v a diverged sample spoils sample %d", position, j)
			}
		}
	}
}

// With no gradient, only the decay moves the weights.
func TestWeightDecayShrinksWeightsAndNotBiases(t *testing.T) {
	n := New(3, []int{8}, 2, 0, 1)
	before, a := n.Clone(), NewAdam(n, 16)
	a.WeightDecay = 0.5
	NewTrainer(parallel.NewTeam(1), 16, []*Adam{a}).Step(0.1)
	for depth, l := range before.layers {
		for i, bias := range l.bias {
			must.Near(t, "a bias", float64(n.layers[depth].bias[i]), float64(bias), 1e-6)
			must.Near(t, "a weight", float64(n.layers[depth].weight.Row(i)[0]), 0.95*float64(l.weight.Row(i)[0]), 1e-6)
		}
	}
}
