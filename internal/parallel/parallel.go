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
	pieces     int
	unclaimed  atomic.Int64
	unfinished atomic.Int64
	failure    atomic.Pointer[any]
	dismissed  atomic.Bool
	bells      []bell // one per worker; the caller is worker 0
}

// NewTeam returns a team of the given size, or of GOMAXPROCS if it is 0.
func NewTeam(threads int) *Team {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	c := &crew{bells: make([]bell, threads)}
	for worker := range c.bells {
		c.bells[worker].ring = make(chan struct{}, 1)
		if worker > 0 {
			go c.serve(worker)
		}
	}
	team := &Team{c}
	runtime.AddCleanup(team, (*crew).dismiss, c)
	return team
}

// Size is the number of workers, for callers that keep scratch memory for each.
func (t *Team) Size() int { return len(t.bells) }

// For calls work once for each piece in [0, pieces) and waits for them all.
// Calls with the same worker number never overlap. A panic in work is raised
// again in the caller. To avoid an allocation, build work once and keep it.
func (t *Team) For(pieces int, work func(worker, piece int)) {
	if pieces == 1 || len(t.bells) == 1 {
		for piece := range pieces {
			work(0, piece)
		}
		return
	}
	t.work, t.pieces = work, pieces
	t.unfinished.Store(int64(pieces))
	t.unclaimed.Store(int64(pieces))
	for worker := 1; worker < min(pieces, len(t.bells)); worker++ {
		t.bells[worker].wake()
	}
	t.drain(0)
	t.bells[0].await(func() bool { return t.unfinished.Load() == 0 })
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
		c.bells[worker].await(func() bool { return c.unclaimed.Load() > 0 || c.dismissed.Load() })
	}
}

// drain runs pieces until none is left to claim. Nobody waits for a worker
// that has claimed nothing, so a busy machine costs little.
func (c *crew) drain(worker int) {
	for {
		left := c.unclaimed.Load()
		if left == 0 {
			return
		}
		if c.unclaimed.CompareAndSwap(left, left-1) {
			c.run(worker, c.pieces-int(left))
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
			c.bells[0].wake()
		}
	}()
	if c.failure.Load() == nil {
		c.work(worker, piece)
	}
}

func (c *crew) dismiss() {
	c.dismissed.Store(true)
	for worker := range c.bells {
		c.bells[worker].wake()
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
