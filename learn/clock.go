package learn

import (
	"slices"
	"sync/atomic"
	"time"
)

// After these numbers of periods with no room for an update, the loop says so,
// and one is timed afresh in case the computer was only busy.
const crowdedAfter, retryAfter = 50, 1000

// A clock sends a machine's actions on a grid of ticks, and fits updates into
// the time between them.
type clock struct {
	period time.Duration
	update func() bool
	tick   time.Time // when the next action is due; zero before an episode's first
	acting time.Time // when the agent began to choose it

	acts, updates durations
	crowded       int // periods since an update last had room
}

func newClock(period time.Duration, update func() bool) *clock {
	return &clock{period: period, update: update}
}

func (c *clock) restart() { c.tick = time.Time{} }

func (c *clock) startActing() { c.acting = time.Now() }

// awaitTick updates or sleeps until the action is due, and reports whether it
// is nearer to a later tick than to its own. The grid then starts again, so a
// late action is never followed by a burst.
func (c *clock) awaitTick() (late bool) {
	c.acts.add(time.Since(c.acting))
	if c.crowded++; c.crowded > retryAfter {
		c.updates = durations{}
	}
	for c.updateBefore(c.tick) {
		continue
	}
	time.Sleep(time.Until(c.tick))
	if now := time.Now(); now.Sub(c.tick) > c.period/2 {
		late = !c.tick.IsZero()
		c.tick = now
	}
	c.tick = c.tick.Add(c.period)
	return late
}

// updateMeanwhile updates on another goroutine while the machine moves,
// leaving time to choose the next action. The agent is free again when stop
// returns.
func (c *clock) updateMeanwhile() (stop func()) {
	deadline := c.tick.Add(-c.acts.quantile(1))
	var stopped atomic.Bool
	done := make(chan struct{})
	go func() {
		defer close(done)
		for !stopped.Load() && c.updateBefore(deadline) {
			continue
		}
	}()
	return func() {
		stopped.Store(true)
		<-done
	}
}

// updateBefore does one update if one is due and should end by the deadline.
func (c *clock) updateBefore(deadline time.Time) bool {
	start := time.Now()
	// Until an update has been timed, allow it half of a period's spare time.
	expected := max(0, c.period-c.acts.quantile(1)) / 2
	if c.updates.count > 0 {
		expected = c.updates.quantile(0.75) * 5 / 4
	}
	if start.Add(expected).After(deadline) {
		return false
	}
	c.crowded = 0
	if !c.update() {
		return false
	}
	c.updates.add(time.Since(start))
	return true
}

// durations are the latest timings of a repeated piece of work.
type durations struct {
	latest [16]time.Duration
	count  int
}

func (d *durations) add(t time.Duration) {
	d.latest[d.count%len(d.latest)] = t
	d.count++
}

func (d *durations) quantile(q float64) time.Duration {
	sorted := d.latest
	n := min(d.count, len(sorted))
	slices.Sort(sorted[:n])
	return sorted[int(q*float64(n-1))]
}
