// Package rng derives random streams from a seed and a place in the
// computation, so that no result depends on the order in which threads run and
// no generator needs saving:
//
//	rng.Seed(seed).For("noise").At(step).At(block).Normals(dst)
package rng

import (
	"math/rand/v2"

	"github.com/caliber/caliber/internal/kernel"
)

// A Key names one random stream. Deriving one costs a few nanoseconds.
type Key uint64

// Seed returns the root key of a user's seed.
func Seed(seed uint64) Key { return mix(Key(seed)) }

// For returns the independent key of a purpose.
func (k Key) For(purpose string) Key {
	for i := range len(purpose) {
		k = k.At(int(purpose[i]))
	}
	return k.At(-1)
}

// At returns the independent key of a step, sample or other index.
func (k Key) At(index int) Key { return mix(k ^ mix(Key(index))) }

// Uniform returns the key's own number in [0, 1).
func (k Key) Uniform() float64 { return float64(k>>11) / (1 << 53) }

// IntN returns the key's own number in [0, n).
func (k Key) IntN(n int) int { return int(k.Uniform() * float64(n)) }

// Rand returns a new generator of the key's stream.
func (k Key) Rand() *rand.Rand { return rand.New(rand.NewPCG(uint64(k), uint64(mix(k)))) }

// Normals fills dst with standard normal numbers of single precision.
func (k Key) Normals(dst []float64) { kernel.Normals(dst, uint64(k)) }

// mix is one step of SplitMix64, a bijection.
func mix(k Key) Key {
	k += 0x9e3779b97f4a7c15
	k = (k ^ k>>30) * 0xbf58476d1ce4e5b9
	k = (k ^ k>>27) * 0x94d049bb133111eb
	return k ^ k>>31
}
