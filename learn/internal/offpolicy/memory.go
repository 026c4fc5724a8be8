package offpolicy

import (
	"math"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

// A layout has the sizes that fix a row of the replay.
type layout struct {
	Observations, Actions int
	States                int // an observation and then its window
	window
}

func newLayout(observations, actions int, w window) layout {
	l := layout{observations, actions, observations*(1+w.changes) + actions*w.actions, w}
	if w.ramp {
		l.States += actions
	}
	return l
}

func (l layout) width() int { return l.measured() + 2*l.Actions + 2 }

// measured is the number of leading columns that have statistics: the state, the
// change and the reward.
func (l layout) measured() int { return l.States + l.Observations + 1 }

// fields name the columns of a decision.
type fields[T any] struct {
	state      []T
	change     []T // of the observation, kept apart so that a distant position loses no digits of it
	reward     *T  // summed over the decision's steps
	action     []T // their mean
	nextAction []T
	ending     *T
	brief      *T // 1 if the change is not that of a whole repeat of the action
}

func split[T any](l layout, row []T) fields[T] {
	action := l.measured()
	return fields[T]{
		state: row[:l.States], change: row[l.States : action-1], reward: &row[action-1],
		action: row[action:][:l.Actions], nextAction: row[action+l.Actions:][:l.Actions],
		ending: &row[len(row)-2], brief: &row[len(row)-1],
	}
}

// The values of a row's ending. A negative one, -n, is continued after n rows of
// other actors.
const (
	continued  = iota // the next row follows on
	truncated         // the future counts, but has not been seen
	terminated        // nothing follows
	stopped           // truncated before the task's step limit
)

// A Memory is the replay of decisions, with the normaliser that their statistics
// give. Methods only read it.
type Memory struct {
	layout
	normaliser
	actionSpace
	recency float64
	replay  *learn.Replay
	origin  []float64 // subtracted from stored observations, whose precision is float32's
	pending []float64 // scratch for the row that is about to be stored
	key     rng.Key   // of the batch of the update under way

	fences     []fence   // of the measured columns
	fenceState []float64 // their memory
	bulks      []float64 // scratch
	outliers   []outlier // those in the replay, from the oldest
	support    *support  // nil unless the agent is offline

	repeat       int // 0 while it is being measured
	decisions    int
	terminates   bool
	terminations int // not counted in format 1
	distinct     int // decisions that terminated, or whose reward was not that of the one before
}

// enoughDistinct decisions end a search.
const enoughDistinct = 5

func newMemory(spec env.Spec, c Config, w window) *Memory {
	actions := newActionSpace(spec)
	l := newLayout(spec.Observations, actions.size(), w)
	m := &Memory{
		layout: l, normaliser: newNormaliser(l, spec, c), actionSpace: actions, recency: c.Recency,
		replay: learn.NewReplay(l.width(), c.Replay), origin: make([]float64, l.Observations),
		pending: make([]float64, l.width()), bulks: make([]float64, l.Observations), repeat: c.Repeat,
	}
	m.fences, m.fenceState = newFences(l)
	return m
}

// Len is the number of decisions in the replay. They are indexed from the oldest.
func (m *Memory) Len() int { return m.replay.Len() }

// Decisions is the number ever stored.
func (m *Memory) Decisions() int { return m.decisions }

// Repeat is the number of steps in a decision.
func (m *Memory) Repeat() int { return m.repeat }

// Terminates reports whether any decision has terminated its episode.
func (m *Memory) Terminates() bool { return m.terminates }

// PartlyObserved reports whether a state holds past observations.
func (m *Memory) PartlyObserved() bool { return m.changes > 0 }

// Lifetime is the number of decisions so far for each termination, or +Inf.
func (m *Memory) Lifetime() float64 { return float64(m.decisions+1) / float64(m.terminations) }

// Reward returns the reward of decision i, in the task's units, limited if it is
// an outlier.
func (m *Memory) Reward(i int) float64 {
	return m.rewardFence().limit(float64(*m.row(i).reward))
}

func (m *Memory) rewardFence() *fence { return &m.fences[len(m.fences)-1] }

// Successor returns the decision that followed i in its episode, if there is one
// that can be learned from.
func (m *Memory) Successor(i int) (next int, ok bool) {
	next = m.follows(i)
	return next, next > i && !m.unusable(next)
}

// follows returns the decision that followed i in its episode, or -1.
func (m *Memory) follows(i int) int {
	ending := float64(*m.row(i).ending)
	if next := float64(i+1) - ending; ending <= continued && next < float64(m.Len()) {
		return int(next)
	}
	return -1
}

func (m *Memory) row(i int) fields[float32] { return split(m.layout, m.replay.Row(i)) }

// exact returns a copy of row i whose state is no longer measured from the origin.
func (m *Memory) exact(i int) []float64 {
	decision := make([]float64, m.width())
	for c, x := range m.replay.Row(i) {
		decision[c] = float64(x)
	}
	for c, origin := range m.origin {
		decision[c] += origin
	}
	return decision
}

// add stores a decision, and links the previous one of its episode to it.
func (m *Memory) add(decision []float64, previous int) {
	d := split(m.layout, decision)
	if m.decisions == 0 {
		m.chooseOrigin(d)
	}
	if between := m.decisions - previous; previous > 0 && between >= 0 && between < m.Len() {
		last := split(m.layout, m.replay.Edit(m.Len()-1-between))
		*last.ending = float32(-between)
		for i, u := range d.action {
			last.nextAction[i] = float32(u)
		}
	}
	if *d.ending == terminated || m.Len() > 0 && float32(*d.reward) != *m.row(m.Len() - 1).reward {
		m.distinct++
	}
	row := m.replay.Add()
	for i, x := range decision {
		row[i] = float32(x)
	}
	for c, origin := range m.origin {
		row[c] = float32(decision[c] - origin)
	}
	*split(m.layout, row).ending = float32(max(*d.ending, truncated))
	m.decisions++
	if *d.ending == terminated {
		m.terminates = true
		m.terminations++
	}
	m.screen(decision)
}

// chooseOrigin moves the origin to each coordinate of the first state that is
// both large and steady, as a position on a map is and a glitch is not.
func (m *Memory) chooseOrigin(d fields[float64]) {
	for c, change := range d.change {
		if x := d.state[c]; math.Abs(x) > 1e4*max(1, math.Abs(change)) {
			m.origin[c] = x
		}
	}
}
