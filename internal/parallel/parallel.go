// Package parallel spreads numbered pieces of work over threads.
//
// Which thread runs which piece is not fixed. Results are reproducible when the
// problem's size alone fixes the pieces, each piece writes its own output, and
// the caller combines those outputs in order.
package parallel

import (
	"runtime"
	"sync/atomic"
	"time"
)

// patience is how long an idle thread polls before it sleeps. It covers the
// gap between the rounds of a control step, and costs about one wake-up.
const patience = 60 * time.Microsecond

// A Team runs rounds of work with no allocation and microsecond latency. It
// serves one caller at a time. Its threads end when it is garbage collected.
type Team struct{ *crew }

type crew struct {
	work       func(worker, piece int)
	unfinished atomic.Int64
	failure    atomic.Pointer[any]
	dismissed  atomic.Bool
	members    []member // the caller is worker 0
}

// A member starts each round with its own run of pieces, so that it meets the
// same data as in the last one, in its own cache.
type member struct {
	bell
	unclaimed atomic.Uint64 // the first such piece, then in the high half the end
	_         [104]byte     // keeps members on separate cache lines
}

// claim takes the first of the member's pieces or, for another worker, the last.
func (m *member) claim(own bool) (piece int, ok bool) {
	for {
		span := m.unclaimed.Load()
		first, end := uint32(span), uint32(span>>32)
		switch {
		case first == end:
			return 0, false
		case own && m.unclaimed.CompareAndSwap(span, span+1):
			return int(first), true
		case !own && m.unclaimed.CompareAndSwap(span, span-1<<32):
			return int(end - 1), true
		}
	}
}

func (m *member) hasWork() bool {
	span := m.unclaimed.Load()
	return uint32(span) != uint32(span>>32)
}

// NewTeam returns a team of the given size, or of GOMAXPROCS if it is 0.
func NewTeam(threads int) *Team {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	c := &crew{members: make([]member, threads)}
	for worker := range c.members {
		c.members[worker].ring = make(chan struct{}, 1)
		if worker > 0 {
			go c.serve(worker)
		}
	}
	team := &Team{c}
	runtime.AddCleanup(team, (*crew).dismiss, c)
	return team
}

// Size is the number of workers, for callers that keep scratch memory for each.
func (t *Team) Size() int { return len(t.members) }

// For calls work once for each piece in [0, pieces) and waits for them all.
// Calls with the same worker number never overlap. A panic in work is raised
// again in the caller. To avoid an allocation, build work once and keep it.
func (t *Team) For(pieces int, work func(worker, piece int)) {
	if pieces == 1 || len(t.members) == 1 {
		for piece := range pieces {
			work(0, piece)
		}
		return
	}
	t.work = work
	t.unfinished.Store(int64(pieces))
	workers := min(pieces, len(t.members))
	for worker := range workers {
		first, end := worker*pieces/workers, (worker+1)*pieces/workers
		t.members[worker].unclaimed.Store(uint64(end)<<32 | uint64(first))
		t.members[worker].wake()
	}
	t.drain(0)
	t.members[0].await(func() bool { return t.unfinished.Load() == 0 })
	t.work = nil // work may refer to the team's owner, which would keep it alive
	if failure := t.failure.Swap(nil); failure != nil {
		panic(*failure)
	}
}

// For is Team.For on a temporary team of GOMAXPROCS, for work that is coarse.
func For(pieces int, work func(piece int)) {
	team := NewTeam(max(1, min(pieces, runtime.GOMAXPROCS(0))))
	defer team.dismiss()
	team.For(pieces, func(_, piece int) { work(piece) })
}

func (c *crew) serve(worker int) {
	for !c.dismissed.Load() {
		c.drain(worker)
		c.members[worker].await(func() bool { return c.members[worker].hasWork() || c.dismissed.Load() })
	}
}

// drain runs the worker's own pieces and then any that others have left. Nobody
// waits for a worker that has claimed nothing, so a busy machine costs little.
func (c *crew) drain(worker int) {
	for i := range c.members {
		from := &c.members[(worker+i)%len(c.members)]
		for piece, ok := from.claim(i == 0); ok; piece, ok = from.claim(i == 0) {
			c.run(worker, piece)
		}
	}
}

func (c *crew) run(worker, piece int) {
	defer func() {
		if recovered := recover(); recovered != nil {
			failure := recovered
			c.failure.CompareAndSwap(nil, &failure)
		}
		if c.unfinished.Add(-1) == 0 {
			c.members[0].wake()
		}
	}()
	if c.failure.Load() == nil {
		c.work(worker, piece)
	}
}

func (c *crew) dismiss() {
	c.dismissed.Store(true)
	for worker := range c.members {
		c.members[worker].wake()
	}
}

// A bell lets one thread wait for a condition that another makes true.
type bell struct {
	asleep atomic.Bool
	ring   chan struct{}
}

func (b *bell) await(ready func() bool) {
	for start := time.Now(); time.Since(start) < patience; {
		if ready() {
			return
		}
	}
	b.asleep.Store(true)
	for !ready() {
		<-b.ring
	}
	b.asleep.Store(false)
}

func (b *bell) wake() {
	if b.asleep.Load() {
		select {
		case b.ring <- struct{}{}:
		default:
		}
	}
}
