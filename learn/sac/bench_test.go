package sac

import (
	"testing"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

func BenchmarkUpdate(b *testing.B) {
	s := Defaults()
	s.Hidden, s.Batch = []int{64, 64}, 100
	a := newAgent(b, box(3, 1), s)
	for i := range 5000 {
		x := make([]float64, 8)
		rng.Seed(2).At(i).Normals(x)
		show(b, a, learn.Transition{Observation: x[:3], Action: x[3:4], Next: x[4:7], Reward: x[7]})
	}
	for b.Loop() {
		a.learner.update()
	}
}
