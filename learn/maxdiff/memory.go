package maxdiff

import (
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn"
)

// A layout says where each part of a decision lies in a row of the replay. The
// state comes first. Actions are scaled to [-1, 1].
type layout struct {
	states, actions int
	change          int // of the state, kept apart so that a distant position loses no digits of it
	reward          int // summed over the steps held
	action          int
	nextAction      int
	ending          int
	brief           int // 1 if the episode ended before the hold did
	width           int
}

// The values in a row's ending column.
const (
	continued  = iota // the next row follows on
	cut               // the future counts, but was not seen
	terminated        // nothing follows
)

func newLayout(states, actions int) layout {
	l := layout{states: states, actions: actions, change: states, reward: 2 * states}
	l.action = l.reward + 1
	l.nextAction = l.action + actions
	l.ending = l.nextAction + actions
	l.brief = l.ending + 1
	l.width = l.brief + 1
	return l
}

// A memory is the replay with the statistics of its states, changes and rewards.
type memory struct {
	layout
	replay    *learn.Replay
	scaler    *nn.Scaler // indexed like a row
	units     []unit     // likewise
	normalise bool       // if not, the scaler is told nothing
	canEnd    bool       // whether any decision has terminated
	span      float64    // decisions in a whole episode; 0 if that is not stated
	pace      float64    // the recent mean reward of decisions that did not end one
}

func newMemory(l layout, s *Settings) *memory {
	return &memory{
		layout: l, replay: learn.NewReplay(l.width, s.Replay),
		scaler: nn.NewScaler(l.action), units: make([]unit, l.action), normalise: s.Normalise,
	}
}

// open returns the newest row if its episode is still going on, or else nil.
func (m *memory) open() []float32 {
	if n := m.replay.Len(); n > 0 && m.replay.Row(n - 1)[m.ending] == continued {
		return m.replay.Row(n - 1)
	}
	return nil
}

// add stores a decision, and its action as the one that follows the last.
func (m *memory) add(decision []float64) {
	if last := m.open(); last != nil {
		for a := range m.actions {
			last[m.nextAction+a] = float32(decision[m.action+a])
		}
	}
	row := m.replay.Add()
	for i, x := range decision {
		row[i] = float32(x)
	}
	if m.normalise {
		m.scaler.Add(decision)
	}
	m.canEnd = m.canEnd || decision[m.ending] == terminated
	if decision[m.ending] == continued {
		m.pace += (decision[m.reward] - m.pace) / float64(min(m.replay.Len(), paceWindow))
	}
}

// paceWindow is the number of decisions over which the pace is averaged.
const paceWindow = 5000

// featureless reports whether nothing seen so far was better than anything else.
func (m *memory) featureless() bool {
	least, most := m.scaler.Least[m.reward], m.scaler.Most[m.reward]
	return m.normalise && !m.canEnd && most-least <= 1e-12*math.Abs(most)
}

// interrupt marks that the next row will not follow on from the newest.
func (m *memory) interrupt() {
	if last := m.open(); last != nil {
		last[m.ending] = cut
	}
}

// A unit is the map x -> scale x + shift that puts a column in standard units.
type unit struct {
	scale, shift float64
	spread       float64 // 1/scale, or 0 for a column that is constant
	// The range seen so far, in standard units. The networks are not asked
	// about anything outside it, where they could only extrapolate.
	low, high float64
}

func (u *unit) apply(x float64) float64 { return u.scale*x + u.shift }

// refresh brings the units up to date with the latest rows.
func (m *memory) refresh() {
	for i := range m.units {
		u := &m.units[i]
		u.scale, u.spread = 1/m.scaler.Unit(i), m.scaler.Spread(i)
		u.shift, u.low, u.high = -u.scale*m.scaler.Mean[i], -math.MaxFloat32, math.MaxFloat32
		if m.normalise {
			u.low, u.high = u.apply(m.scaler.Least[i]), u.apply(m.scaler.Most[i])
		}
	}
}
