package sac

import (
	"sync/atomic"

	"github.com/caliber/caliber/internal/parallel"
)

// A round is independent jobs on two sides, one for each critic. A thread keeps
// to its own side while that has work, so a critic stays in one core's cache.
// For small networks, moving it would cost as much as a second core gains.
type round struct {
	sides [2]struct {
		jobs  []func()
		taken atomic.Int32
		_     [128]byte // keeps the counters in different cache lines
	}
	work func(worker, piece int)
}

func (r *round) add(side int, job func()) {
	r.sides[side%2].jobs = append(r.sides[side%2].jobs, job)
}

func (r *round) run(team *parallel.Team) {
	if r.work == nil {
		r.work = r.drain
	}
	r.sides[0].taken.Store(0)
	r.sides[1].taken.Store(0)
	team.For(min(team.Size(), len(r.sides[0].jobs)+len(r.sides[1].jobs)), r.work)
}

func (r *round) drain(worker, _ int) {
	for turn := range r.sides {
		side := &r.sides[(worker+turn)%2]
		for i := int(side.taken.Add(1)); i <= len(side.jobs); i = int(side.taken.Add(1)) {
			side.jobs[i-1]()
		}
	}
}
