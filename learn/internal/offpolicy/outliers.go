package offpolicy

import (
	"cmp"
	"math"
	"slices"
)

// Outliers stay in the replay as they were observed, and out of the statistics. A
// decision with an outlying reading is never drawn, since it says nothing. One
// with an outlying reward is drawn with the reward limited, since it may be the
// first sight of a goal. Outliers that recur become ordinary, the past ones too.

const (
	// Outliers recur if one side of a column has frequentCount of them among the
	// last frequentWindow decisions,
	frequentCount, frequentWindow = 32, 1024
	// or if their states are so close that the odds against chance reach this.
	similarOdds = 50
	// similarWindow limits the decisions that two states' distance is ranked among.
	similarWindow = 4096
)

// An outlier is a decision with a value beyond its column's fence.
type outlier struct {
	number  int  // of the decision, from 0
	reading bool // whether that is in the state or its change
}

// Outliers is the number of decisions in the replay that are outliers.
func (m *Memory) Outliers() int { return len(m.outliers) }

// index is the place in the replay of the decision of that number.
func (m *Memory) index(number int) int { return number - (m.decisions - m.Len()) }

// unusable reports whether decision i has an outlying reading.
func (m *Memory) unusable(i int) bool {
	k, found := slices.BinarySearchFunc(m.outliers, i, func(o outlier, i int) int { return cmp.Compare(m.index(o.number), i) })
	return found && m.outliers[k].reading
}

// judge returns decision i as an outlier, if it is one.
func (m *Memory) judge(i int) (o outlier, is bool) {
	for c, x := range m.replay.Row(i)[:len(m.fences)] {
		if m.fences[c].excludes(float64(x)) {
			return outlier{i - m.index(0), c < len(m.fences)-1}, true
		}
	}
	return o, false
}

// screen adds the newest decision, of which this is the exact form, to the
// statistics or to the outliers, and moves the fences.
func (m *Memory) screen(decision []float64) {
	if len(m.outliers) > 0 && m.index(m.outliers[0].number) < 0 {
		m.outliers = m.outliers[1:]
	}
	newest, moved := m.Len()-1, m.decisions == minJudged
	for c, x := range m.replay.Row(newest)[:len(m.fences)] {
		if m.fences[c].excludes(float64(x)) {
			moved = m.confirm(c) || moved
		} else {
			moved = m.fences[c].add(float64(x)) || moved
		}
	}
	shrunk := moved && m.moveFences()
	if o, is := m.judge(newest); is {
		m.outliers = append(m.outliers, o)
	} else {
		m.count(decision)
	}
	if shrunk && m.findOutliers() {
		m.recount()
	} else if moved {
		m.release()
	}
}

// moveFences fits every fence to its values, and reports whether any drew in
// past one.
func (m *Memory) moveFences() (shrunk bool) {
	if m.decisions < minJudged {
		return false
	}
	for c := range m.bulks {
		m.bulks[c] = m.fences[c].bulk()
	}
	slices.Sort(m.bulks)
	*m.fences[0].usual, *m.fences[0].widest = m.bulks[(len(m.bulks)-1)*3/4], m.bulks[len(m.bulks)-1]
	for c := range m.fences {
		shrunk = m.fences[c].fit() || shrunk
	}
	return shrunk
}

// release moves the outliers that the fences now include to the statistics.
func (m *Memory) release() {
	kept := m.outliers[:0]
	for _, o := range m.outliers {
		i := m.index(o.number)
		if o, is := m.judge(i); is {
			kept = append(kept, o)
			continue
		}
		m.count(m.exact(i))
		m.addToFences(m.replay.Row(i))
	}
	m.outliers = kept
}

// findOutliers judges the whole replay, and reports whether any verdict changed.
func (m *Memory) findOutliers() (changed bool) {
	before := m.outliers
	m.outliers = nil
	for i := range m.Len() {
		if o, is := m.judge(i); is {
			m.outliers = append(m.outliers, o)
		}
	}
	return !slices.Equal(before, m.outliers)
}

// fitFences makes new fences from the whole replay.
func (m *Memory) fitFences() {
	for row := range m.replay.Rows() {
		m.addToFences(row)
	}
	m.moveFences()
}

func (m *Memory) addToFences(row []float32) {
	for c := range m.fences {
		m.fences[c].add(float64(row[c]))
	}
}

// recount takes the statistics anew from the decisions that are not outliers.
func (m *Memory) recount() {
	m.statistics.reset()
	for i := range m.Len() {
		if _, is := m.judge(i); !is {
			m.count(m.exact(i))
		}
	}
}

// confirm weighs the newest decision, an outlier in column c, with the earlier
// ones on that side. If they recur it trusts the least of them, and returns true.
func (m *Memory) confirm(c int) bool {
	newest := m.Len() - 1
	s, sign := m.fences[c].sides[0], 1.0
	if float64(m.replay.Row(newest)[c]) <= s[post] {
		s, sign = m.fences[c].sides[1], -1
	}
	previous, recent, least := -1, 1, sign*float64(m.replay.Row(newest)[c])
	for _, o := range slices.Backward(m.outliers) {
		i := m.index(o.number)
		other := sign * float64(m.replay.Row(i)[c])
		if other <= s[post] {
			continue
		}
		if previous >= 0 && newest-i >= frequentWindow {
			break
		}
		previous, least = max(previous, i), min(least, other)
		recent++
		if m.follows(i) == newest { // the same visit
			previous = newest
		}
	}
	if previous >= 0 && previous < newest {
		// By chance the rank is uniform, and 1/(2√rank) has a mean of 1. The product
		// of such factors reaches any odds only as seldom as they say (Ville's inequality).
		s[logOdds] = max(s[logOdds]-math.Log(4*m.rank(newest, previous))/2, -math.Log(similarOdds))
	}
	if recent < frequentCount && s[logOdds] < math.Log(similarOdds) {
		return false
	}
	s[confirmed], s[logOdds] = max(s[confirmed], least), 0
	return true
}

// rank is the share of the decisions since j whose state is as close to i's as
// j's is. Two terminations are closer than anything else.
func (m *Memory) rank(i, j int) float64 {
	from := m.row(i)
	distance := func(k int) (sum float64) {
		to := m.row(k)
		if *from.ending == terminated && *to.ending != terminated {
			return math.Inf(1)
		}
		for c, x := range from.state {
			if f := &m.fences[c]; f.width() > 0 && !f.excludes(float64(x)) {
				d := float64(x-to.state[c]) / f.width()
				sum += d * d
			}
		}
		return sum
	}
	first, radius, closer := max(j+1, i-similarWindow), distance(j), 1
	for k := first; k < i; k++ {
		if distance(k) <= radius {
			closer++
		}
	}
	return float64(closer) / float64(i-first+1)
}
