package maxdiff

import (
	"slices"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn/internal/offpolicy"
)

// An imagination keeps rollouts of the policy in the model under way, so that the
// prediction which values an action also gives the next state to learn from. Each
// starts from a state of the replay, as in MBPO (Janner and others, 2019), and ends
// at random: with the model's chance of termination, or else 1/Imagination.
type imagination struct {
	s      *Settings
	memory *offpolicy.Memory
	// numbers holds several batches of rollouts, which take turns so that successive
	// updates see unrelated states. A batch has a row for each coordinate of the
	// state, and then one for the chance that the last decision did not terminate.
	numbers []float64
	batch   [][]float64 // whose turn it is
}

const (
	imaginedBatches = 8
	imagineAfter    = 500 // updates, in which the model is too raw to learn from
)

func newImagination(m *offpolicy.Memory, s *Settings) *imagination {
	return &imagination{s: s, memory: m, numbers: make([]float64, imaginedBatches*(m.States+1)*s.Batch)}
}

// due reports whether update t has an imagined step. Offline, nothing would correct
// what it teaches. With a history, the networks infer what is hidden from small
// differences between observations, which the model's errors would swamp.
func (im *imagination) due(t int) bool {
	m := im.memory
	return im.s.Imagination > 0 && t > imagineAfter && !m.Offline() && !m.PartlyObserved()
}

// turn chooses the batch of update t.
func (im *imagination) turn(t int) {
	size := len(im.numbers) / imaginedBatches
	im.batch = slices.AppendSeq(im.batch[:0], slices.Chunk(im.numbers[t%imaginedBatches*size:][:size], im.s.Batch))
}

// states returns the present states of the graph's rollouts, after starting anew
// those that have ended, and a key for their noise.
func (im *imagination) states(g *nn.Graph) ([][]float64, rng.Key) {
	b := im.memory.Sample(g)
	first, samples := g.Samples()
	states, survival, key := b.RawState(), im.batch[im.memory.States], b.Key.For("imagined")
	for k := range samples {
		if key.At(first+k).Uniform() < survival[first+k]*(1-1/float64(im.s.Imagination)) {
			for i := range states {
				states[i][k] = im.batch[i][first+k]
			}
		}
	}
	return states, key.For("noise")
}

// advance moves the graph's rollouts on from the states x by the actions u. They
// get the model's noise, so that the policy learns to recover from its errors.
func (im *imagination) advance(x [][]float64, u *nn.Var, predicted prediction, key rng.Key) {
	g := u.Graph()
	first, _ := g.Samples()
	next := g.Zeros(im.memory.States).Value()
	im.memory.Follow(next, x, u.Value(), predicted.sample(key))
	for i, row := range next {
		copy(im.batch[i][first:], row)
	}
	copy(im.batch[im.memory.States][first:], predicted.survival().Row(0))
}
