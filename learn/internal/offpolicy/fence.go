package offpolicy

import (
	"math"

	"github.com/caliber/caliber/vec"
)

const (
	// A value is an outlier if it lies more than outlierGap widths beyond the
	// trusted range of its column. A reward so far out counts as rewardLimit
	// widths beyond.
	outlierGap, rewardLimit = 10, 3
	// tail is the number of extreme values on each side that remain open to
	// doubt. Nothing is judged before minJudged decisions.
	tail, minJudged = 16, 64
)

// A side is the upper side of a column's values, or that of their negatives.
type side []float64

// The parts of a side.
const (
	edge      = iota // of the trusted range
	post             // the fence itself: values beyond it are outliers
	confirmed        // the farthest value that has been trusted because it recurred
	logOdds          // that the values beyond the fence recur in similar states
	tally            // on the upper side, the values that were exactly 0 less those that were not
	extremes         // the greatest values within the fence at their time, descending
	sideSize  = extremes + tail
)

// A fence tells a column's outliers by the gap between them and the rest. The
// trusted range grows outward from the bulk of the values for as long as there
// is no wide gap, so it hardly depends on their order: a glitch among the first
// readings, or in a column that is otherwise constant, is found later.
type fence struct {
	sides [2]side
	// usual, in a reading's fence, is the upper quartile of the bulks of the
	// observation's coordinates. It is the scale of one that is constant, and no gap that
	// is smaller makes an outlier. widest is the greatest bulk, and the scale of a coordinate
	// that is mostly 0: a contact that seldom occurs is as strong as those that often do.
	usual, widest *float64
}

// newFences returns the fences of a row's measured columns, and their memory.
func newFences(l layout) (fences []fence, memory []float64) {
	memory = make([]float64, 2*l.measured()*sideSize+2)
	for c := range l.measured() {
		f := fence{[2]side{memory[2*c*sideSize:][:sideSize], memory[(2*c+1)*sideSize:][:sideSize]}, &memory[len(memory)-1], &memory[len(memory)-2]}
		for _, s := range f.sides {
			vec.Fill(s, -math.MaxFloat32)
			s[logOdds], s[tally], s[post] = 0, 0, math.MaxFloat64
		}
		fences = append(fences, f)
	}
	reward := &fences[len(fences)-1]
	reward.usual, reward.widest = new(float64), new(float64)
	reward.trust(0) // so that a constant reward has a scale
	for c := l.Observations * (1 + l.changes); c < l.States; c++ {
		fences[c].trust(2) // actions
	}
	return fences, memory
}

// trust keeps [-size, size] within the trusted range.
func (f *fence) trust(size float64) { f.sides[0][confirmed], f.sides[1][confirmed] = size, size }

// bulk is the width of the values without their extremes.
func (f *fence) bulk() float64 { return f.sides[0][sideSize-1] + f.sides[1][sideSize-1] }

// width is the scale of gaps: that of the trusted range, or 0 if that is only rounding.
func (f *fence) width() float64 {
	const rounding = 1e-6
	width := f.sides[0][edge] + f.sides[1][edge]
	if width <= rounding*math.Abs(f.sides[0][edge]) {
		width = 0
	}
	switch {
	case f.sides[0][tally] > 0:
		return max(width, *f.widest)
	case f.bulk() <= rounding**f.usual:
		return max(width, *f.usual)
	}
	return width
}

func (f *fence) excludes(x float64) bool { return x > f.sides[0][post] || -x > f.sides[1][post] }

// limit returns x or, for an outlier, what it counts as.
func (f *fence) limit(x float64) float64 {
	if !f.excludes(x) {
		return x
	}
	return min(max(x, -f.sides[1][edge]-rewardLimit*f.width()), f.sides[0][edge]+rewardLimit*f.width())
}

// add notes a value, and reports whether it is among the extremes.
func (f *fence) add(x float64) (extreme bool) {
	if x == 0 {
		f.sides[0][tally]++
	} else {
		f.sides[0][tally]--
	}
	for k, value := range [2]float64{x, -x} {
		s := f.sides[k]
		for i := sideSize - 1; i >= extremes && value > s[i]; i-- {
			if i < sideSize-1 {
				s[i+1] = s[i]
			}
			s[i], extreme = value, true
		}
	}
	return extreme
}

// fit finds the trusted range anew, and reports whether the fence drew in past a value.
func (f *fence) fit() (shrunk bool) {
	next := [2]int{sideSize - 2, sideSize - 2}
	for _, s := range f.sides {
		s[edge] = max(s[sideSize-1], s[confirmed])
	}
	gap := func(k int) float64 {
		if next[k] < extremes {
			return math.Inf(1)
		}
		return f.sides[k][next[k]] - f.sides[k][edge]
	}
	for {
		k := 0
		if gap(1) < gap(0) {
			k = 1
		}
		if next[k] < extremes || f.width() > 0 && gap(k) > outlierGap*f.width() {
			break
		}
		f.sides[k][edge] = max(f.sides[k][edge], f.sides[k][next[k]])
		next[k]--
	}
	for _, s := range f.sides {
		before := s[post]
		s[post] = math.MaxFloat64 // a column that has been constant has no scale to judge by
		if f.width() > 0 {
			s[post] = s[edge] + max(outlierGap*f.width(), *f.usual)
		}
		shrunk = shrunk || s[post] < min(before, s[extremes])
	}
	return shrunk
}

// open lets every value in.
func (f *fence) open() { f.sides[0][post], f.sides[1][post] = math.MaxFloat64, math.MaxFloat64 }
