package traj

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/table"
	"github.com/caliber/caliber/internal/tracker"
	"github.com/caliber/caliber/internal/unit"
	"github.com/caliber/caliber/vec"
)

// named returns the free columns that have these keys, with or without a unit
// of time, in the keys' order.
func (l *layout) named(keys []string) (columns []int) {
	rank := map[int]int{}
	for column, name := range l.Names {
		place := slices.Index(keys, table.Key(name))
		if stem, symbol := unit.Cut(name, unit.Time); place < 0 && symbol != "" && slices.Contains(keys, table.Key(stem)) {
			place = len(keys)
		}
		if place >= 0 && l.isFree(column) {
			columns, rank[column] = append(columns, column), place
		}
	}
	slices.SortStableFunc(columns, func(a, b int) int { return rank[a] - rank[b] })
	return columns
}

func (l *layout) countsFrames(column int) bool {
	return slices.Contains(l.format.Frame, table.Key(l.Name(column))) || tracker.Unit(l.Table, column, unit.Time) == unit.Frames
}

// findClock chooses among the columns that are named like times or frames. A
// name is not enough: a time must not run against the frames, and T, which may
// be a temperature, is the last resort.
func (l *layout) findClock(framesFirst bool) error {
	times, frames := l.named(l.format.Time), l.named(l.format.Frame)
	var doubtful []int
	times = slices.DeleteFunc(times, func(column int) bool {
		name := l.Names[column]
		if table.Key(name) == "t" && strings.HasPrefix(name, "T") && !strings.ContainsAny(name, "sSmh") && !l.IsStamps(column) { // no unit of time
			doubtful = append(doubtful, column)
			return true
		}
		return len(frames) > 0 && l.runsAgainst(column, frames[0])
	})
	clocks := slices.Concat(times, frames)
	if framesFirst {
		clocks = slices.Concat(frames, times)
	}
	switch {
	case l.isOurs() && slices.Contains(times, 0) && !framesFirst:
		l.time = 0
	case len(clocks) > 0:
		l.time = clocks[0]
	case len(doubtful) > 0:
		l.time = doubtful[0]
		values, err := l.Numbers(l.time)
		if err != nil {
			return err
		}
		if _, regular, _ := clockLike(values); !regular && l.runsAgainst(l.time, -1) {
			return fmt.Errorf("%s of %s often falls, so it may not be the time; set time to its column, or to none if the rows are evenly spaced and in order", l.Name(l.time), l.Source)
		}
	}
	return nil
}

// runsAgainst reports whether a column often falls, or mostly stands still, as the
// frames of a track rise, in the first rows. If frames is -1, the rows stand
// for them.
func (l *layout) runsAgainst(column, frames int) bool {
	number := func(row, column int) float64 {
		if column < 0 {
			return float64(row)
		}
		if x, err := strconv.ParseFloat(strings.Replace(l.Text(row, column), ",", ".", 1), 64); err == nil {
			return x
		}
		return math.NaN()
	}
	parts := l.StampColumns(column)
	sameTime := func(a, b int) bool {
		return !slices.ContainsFunc(parts, func(part int) bool { return l.Text(a, part) != l.Text(b, part) })
	}
	with, against, tied, last := 0, 0, 0, map[owner]int{}
	for row := range min(l.Len(), 5000) {
		path := owner{run: l.runText(row)}
		if l.track >= 0 {
			path.track = l.Text(row, l.track)
		}
		if before, seen := last[path]; seen {
			if product := (number(row, column) - number(before, column)) * (number(row, frames) - number(before, frames)); product > 0 {
				with++
			} else if product < 0 {
				against++
			} else if frames >= 0 && l.Text(row, frames) != l.Text(before, frames) && sameTime(row, before) {
				tied++
			}
		}
		last[path] = row
	}
	return against > 1 && 3*against > with || tied > 1 && 2*tied > min(l.Len(), 5000)
}

// findEventTime takes a list's only column as its time, if no name marks one.
func (l *layout) findEventTime() error {
	if l.time >= 0 {
		return nil
	}
	l.takeTheRest()
	if len(l.columns) != 1 {
		return fmt.Errorf("set time to the column of event times in %s; %s", l.Source, l.Listing())
	}
	l.time = l.columns[0]
	l.setColumns(nil)
	return nil
}

// guessTime handles a table in which no name marks the time. The first column
// is the time if it plainly is one. If another might be, the user must say.
func (l *layout) guessTime() error {
	first := true
	for column := range l.Width() {
		if !l.isFree(column) || l.Names == nil && l.IsIndex(column) {
			continue
		}
		isIndex, leads := l.IsIndex(column), first
		first = first && isIndex
		if l.IsStamps(column) {
			l.time = column
			return nil
		}
		if !l.IsNumeric(column) || l.BlockRows > 0 || l.format.Name != "" || isIndex || leads && column == l.Width()-1 && l.columns == nil {
			continue
		}
		values, err := l.Numbers(column)
		if err != nil {
			continue // reported later, if the column is used
		}
		rising, regular, distinct := clockLike(values)
		switch {
		case leads && (rising && l.Len() >= 10 || regular && distinct):
			l.time = column
			return nil
		case (rising || regular) && l.Len() >= 6:
			return fmt.Errorf("%s has no column with a usual name for time, and %s might be a time or a track; "+
				"set time, group and columns, or set time to none if the rows are evenly spaced and in order", l.Source, l.Name(column))
		}
	}
	if l.Names != nil && l.IsIndex(0) && l.isFree(0) && l.IsNumeric(0) && l.track < 0 && l.runs == nil {
		l.time, l.frames = 0, true // pandas' index remembers the rows that were dropped
	}
	return nil
}

// clockLike reports whether values rise strictly, whether those that occur fill
// most of an even grid, and whether each occurs once.
func clockLike(values []float64) (rising, regular, distinct bool) {
	values = slices.DeleteFunc(values, math.IsNaN)
	n, sorted := len(values), slices.IsSorted(values)
	slices.Sort(values)
	values = slices.Compact(values)
	distinct = len(values) == n
	if len(values) < 3 {
		return false, false, distinct
	}
	step, even := FrameStep([]Path{{Times: values}})
	filled := values[len(values)-1]-values[0] < 2*step*float64(len(values))
	return sorted && distinct, even && filled, distinct
}

// setClock sets the unit of time. It makes frames dt apart if dt is given, or
// if the table states its frame rate.
func (r *Recording) setClock(l *layout, s Settings) error {
	how, frame := "the order of the rows", 1.0
	r.Counted = l.time < 0
	if !r.Counted {
		columns := l.StampColumns(l.time)
		how, r.TimeUnit = l.Name(columns[0]), tracker.Unit(l.Table, l.time, unit.Time)
		if len(columns) > 1 {
			how += " and " + l.Name(columns[1])
		}
		if l.IsStamps(l.time) {
			r.TimeUnit = unit.Second
		}
	}
	if stride := wholeStride(r.Paths); r.Counted || l.frames && stride > 0 {
		r.Frames, r.Step, r.TimeUnit = true, stride, l.format.FrameUnit
	} else if s.Dt > 0 && !l.events {
		frame, _ = FrameStep(r.Paths)
		if frame == 0 {
			return fmt.Errorf("%s has no track with two samples", l.Source)
		}
	}
	if rate := l.format.Rate(l.Table); s.Dt > 0 {
		r.scaleTimes(s.Dt / frame)
		r.Frames, r.TimeUnit = false, cmp.Or(s.TimeUnit, unit.Second)
		how += fmt.Sprintf(", with a step of %g lasting %g", frame, s.Dt)
	} else if r.Frames && rate > 0 {
		r.scaleTimes(1 / rate)
		r.Frames, r.Counted, r.TimeUnit = false, false, unit.Second
		how += fmt.Sprintf(", at the file's %g frames a second", rate)
	}
	r.Choices = slices.Insert(r.Choices, 0, Choice{"time", how})
	return nil
}

func (r *Recording) scaleTimes(factor float64) {
	for _, p := range r.Paths {
		vec.Scale(p.Times, factor, p.Times)
	}
	r.Step *= factor
}

// wholeStride is the greatest common divisor of the steps between samples, or 0
// if they are not all whole numbers.
func wholeStride(paths []Path) float64 {
	strides := make([]float64, len(paths))
	parallel.For(len(paths), func(k int) {
		stride, times := 0.0, paths[k].Times
		for i := 1; i < len(times) && !math.IsNaN(stride); i++ {
			if step := times[i] - times[i-1]; step != stride {
				stride = gcd(stride, step)
			}
		}
		strides[k] = stride
	})
	stride := 0.0
	for _, s := range strides {
		stride = gcd(stride, s)
	}
	if math.IsNaN(stride) {
		return 0
	}
	return max(stride, 1)
}

// gcd is NaN unless a and b are whole numbers.
func gcd(a, b float64) float64 {
	if a != math.Trunc(a) || b != math.Trunc(b) {
		return math.NaN()
	}
	for a != 1 && b > 0 {
		a, b = b, math.Mod(a, b)
	}
	return a
}
