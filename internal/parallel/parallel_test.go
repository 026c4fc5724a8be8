package parallel

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

func TestEveryPieceRunsOnceAndWorkersDoNotOverlap(t *testing.T) {
	for _, threads := range []int{1, 2, 8} {
		team := NewTeam(threads)
		busy := make([]atomic.Bool, threads)
		for pieces := range 200 {
			calls := make([]int, pieces)
			team.For(pieces, func(worker, piece int) {
				if busy[worker].Swap(true) {
					t.Errorf("worker %d overlaps itself", worker)
				}
				calls[piece]++
				busy[worker].Store(false)
			})
			for piece, n := range calls {
				if n != 1 {
					t.Fatalf("%d threads: piece %d of %d ran %d times", threads, piece, pieces, n)
				}
			}
			if pieces%50 == 0 {
				time.Sleep(3 * patience) // let the workers fall asleep
			}
		}
	}
}

func TestPanicReachesTheCallerAndTheTeamSurvives(t *testing.T) {
	team := NewTeam(4)
	func() {
		defer func() {
			if got := recover(); got != "boom" {
				t.Errorf("recovered %v", got)
			}
		}()
		team.For(50, func(_, piece int) {
			if piece == 31 {
				panic("boom")
			}
		})
	}()
	var calls atomic.Int64
	team.For(50, func(_, _ int) { calls.Add(1) })
	if calls.Load() != 50 {
		t.Errorf("%d calls after a panic", calls.Load())
	}
}

func TestRoundsDoNotAllocate(t *testing.T) {
	team, work := NewTeam(2), func(_, _ int) {}
	if n := testing.AllocsPerRun(100, func() { team.For(8, work) }); n != 0 {
		t.Errorf("%v allocations per round", n)
	}
}

func TestThreadsEndWithTheirTeam(t *testing.T) {
	before := runtime.NumGoroutine()
	NewTeam(50).For(100, func(_, _ int) {})
	For(100, func(int) {})
	for range 1000 {
		runtime.GC()
		if runtime.NumGoroutine() <= before {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
	t.Errorf("%d goroutines, from %d", runtime.NumGoroutine(), before)
}
