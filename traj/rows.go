package traj

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caliber/caliber/internal/tracker"
	"github.com/caliber/caliber/internal/unit"
)

// read returns every row of the table as one unordered path. The rows belong to the paths in of.
func (l *layout) read(of []int32) (rows Path, err error) {
	numbered := l.time >= 0 && !l.IsStamps(l.time)
	columns, n := slices.Concat(l.columns, []int{l.time}), len(l.columns)
	if !numbered {
		columns = l.columns
	}
	numbers, err := l.Columns(columns...)
	if err != nil {
		return rows, err
	}
	rows.Values = numbers[:n:n]
	switch {
	case numbered:
		rows.Times = numbers[n]
		err = l.checkFinite(l.time, rows.Times)
	case l.time >= 0:
		rows.Times, err = l.TrackTimes(l.time, of)
	case l.EmptyRow > 0:
		err = fmt.Errorf("%s, line %d: this row of empty cells could be a missing frame or a blank row; write NaN in it, delete it, or add a column of times", l.Source, l.EmptyRow)
	default:
		rows.Times = Even(1, rows.Values...).Times
	}
	if err == nil && !slices.ContainsFunc(rows.Times, isNumber) {
		err = fmt.Errorf("%s has no times in %s; set time to another column, or to none", l.Source, l.Name(l.time))
	}
	// One member of several may be missing, and so may z or a heading.
	for i, values := range rows.Values {
		if err == nil && l.body.Members == 1 && i < 2 && !slices.ContainsFunc(values, isNumber) {
			err = fmt.Errorf("%s has no numbers in %s; set columns to the coordinates", l.Source, l.Name(columns[i]))
		}
	}
	return rows, err
}

func isNumber(x float64) bool { return !math.IsNaN(x) }

func (l *layout) checkFinite(column int, values []float64) error {
	if isOrdinary(values) {
		return nil
	}
	if row := slices.IndexFunc(values, isHuge); row >= 0 {
		return l.Errorf(row, "%s is %g; leave the cell empty if it is a gap", l.Name(column), values[row])
	}
	return nil
}

// leaveOutUnplaced counts the rows that belong to no path, and marks in of those without a time.
func (r *Recording) leaveOutUnplaced(l *layout, rows Path, of []int32) {
	untimed, unowned := 0, 0
	for row, t := range rows.Times {
		if of[row] < 0 {
			unowned++
		} else if math.IsNaN(t) {
			of[row] = -1
			untimed++
		}
	}
	r.leaveOut(l.Commented, "commented out")
	r.leaveOut(unowned, "in no track or run")
	r.leaveOut(untimed, "no time")
}

// A pointRows is the values of one point in every row.
type pointRows struct {
	axes  [][]float64 // those that hold any number
	other []float64   // its heading, if that is a coordinate
	of    []int32
}

// pointRows returns a point's values, or false if it is not among the coordinates.
func (l *layout) pointRows(p tracker.Point, byColumn map[int][]float64, of []int32) (pointRows, bool) {
	own := pointRows{other: byColumn[p.Heading], of: of}
	for _, column := range p.Axes {
		if !l.isCoordinate[column] {
			return own, false
		}
		if slices.ContainsFunc(byColumn[column], isNumber) || own.axes == nil {
			own.axes = append(own.axes, byColumn[column])
		}
	}
	return own, true
}

func (p pointRows) isGap(row int) bool {
	return slices.ContainsFunc(p.axes, func(values []float64) bool { return math.IsNaN(values[row]) })
}

// allAre reports whether every axis has this value in a row.
func (p pointRows) allAre(row int, x float64) bool {
	return !slices.ContainsFunc(p.axes, func(values []float64) bool { return values[row] != x })
}

func (p pointRows) isOrdinary() bool {
	return !slices.ContainsFunc(p.axes, func(values []float64) bool { return !isOrdinary(values) })
}

// gaps counts the rows of paths that lack a value.
func (p pointRows) gaps() (n int) {
	if p.isOrdinary() {
		return 0
	}
	for row, path := range p.of {
		if path >= 0 && p.isGap(row) {
			n++
		}
	}
	return n
}

// erase makes gaps of the rows that are bad, and counts those that were in a path and had a value.
func (p pointRows) erase(bad func(row int) bool) (n int) {
	for row, path := range p.of {
		if !bad(row) {
			continue
		}
		if path >= 0 && !p.isGap(row) {
			n++
		}
		for _, values := range p.axes {
			values[row] = math.NaN()
		}
		if p.other != nil {
			p.other[row] = math.NaN()
		}
	}
	return n
}

// markGaps makes gaps of the positions that the table says were not found, and counts them all.
func (r *Recording) markGaps(l *layout, rows Path, of []int32, minLikelihood float64) error {
	const noValue, notFound = "no value", "marked as not found"
	byColumn := map[int][]float64{}
	for i, column := range l.columns {
		byColumn[column] = rows.Values[i]
	}
	if l.points == nil {
		r.leaveOut(pointRows{axes: rows.Values, of: of}.gaps(), noValue)
	}
	doubted, kept := 0, false
	for _, point := range l.points {
		p, ok := l.pointRows(point, byColumn, of)
		if !ok {
			continue
		}
		r.leaveOut(p.gaps(), noValue)
		markers := l.format.Lost
		if len(p.axes) > 1 && !p.isOrdinary() && !l.isOurs() {
			markers = append(slices.Clip(markers), math.Inf(1))
		}
		for _, marker := range markers {
			r.leaveOut(p.erase(func(row int) bool { return p.allAre(row, marker) }), notFound)
		}
		for _, flag := range []struct {
			column int
			bad    bool
		}{{point.Lost, true}, {point.Found, false}} {
			if values := l.flags(flag.column); values != nil {
				r.leaveOut(p.erase(func(row int) bool { return values[row] == flag.bad }), notFound)
			}
		}
		if confidence := l.confidences(point.Confidence); confidence != nil {
			cutoff := cmp.Or(minLikelihood, point.Cutoff)
			n := p.erase(func(row int) bool { return confidence[row] < cutoff })
			r.leaveOut(n, "likelihood below %g", cutoff)
			doubted += n
		}
		kept = kept || slices.ContainsFunc(p.axes[0], isNumber)
	}
	if doubted > 0 && !kept {
		return fmt.Errorf("every position in %s has a low likelihood; lower min_likelihood to use them", l.Source)
	}
	for i, values := range rows.Values {
		if err := l.checkFinite(l.columns[i], values); err != nil {
			return err
		}
	}
	return nil
}

// flags reads a free column of 0 and 1, or true and false. It returns nil for any other.
func (l *layout) flags(column int) []bool {
	if column < 0 || !l.isFree(column) || l.isOurs() {
		return nil
	}
	flags := make([]bool, l.Len())
	for row := range flags {
		x, ok := l.Number(row, column)
		switch cell := l.Text(row, column); {
		case ok && x == 1 || strings.EqualFold(cell, "true"):
			flags[row] = true
		case !(ok && (x == 0 || math.IsNaN(x))) && !strings.EqualFold(cell, "false"):
			return nil
		}
	}
	if !slices.Contains(flags, true) {
		return nil // it is not filled in
	}
	return flags
}

// confidences reads a free column of numbers that vary within about 0 to 1, or are
// -1. It returns nil for any other.
func (l *layout) confidences(column int) []float64 {
	if column < 0 || !l.isFree(column) || l.isOurs() {
		return nil
	}
	values, err := l.Numbers(column)
	if low, high := extent(values); err != nil || low < -1 || high > 2 || high <= max(low, 0) {
		return nil
	}
	return values
}

// leaveOutColumns drops the named points that never move while others do, and
// headings whose unit cannot be told.
func (r *Recording) leaveOutColumns(l *layout, rows *Path, of []int32, s Settings) {
	if l.body.Members == 0 {
		return
	}
	size := l.body.Size()
	var points []tracker.Point
	var values [][]float64
	var fixed []string
	for i, p := range l.points {
		own := rows.Values[i*size:][:size]
		if p.Name != "" && !s.Collective && !slices.ContainsFunc(own[:l.body.Axes], varies) {
			fixed = append(fixed, p.Name)
			continue
		}
		points, values = append(points, p), append(values, own...)
	}
	if points != nil && fixed != nil {
		r.choose("left out", "%s, where the position never changes", list(fixed))
		rows.Values = values
		l.setPoints(points)
	}
	if !l.body.Heading || s.Degrees || s.Angles != "" && s.Angles != "none" || l.isOurs() || angleUnit(l, l.columns[2]) != "" || !mayBeDegrees(rows.Values[2], of) {
		return
	}
	r.choose("left out", "%s, which could be in degrees or radians; set degrees, or name it in angles for radians", l.Name(l.columns[2]))
	for i := range l.points {
		l.points[i].Heading = -1
	}
	rows.Values = withoutEvery(3, 2, rows.Values)
	l.setPoints(l.points)
}

func varies(values []float64) bool {
	low, high := extent(values)
	return high > low
}

// mayBeDegrees reports whether angles stay within 360 but never wrap there, and a
// path begins beyond one turn of radians or they move too fast to be radians.
func mayBeDegrees(angles []float64, of []int32) bool {
	if low, high := extent(angles); low < -360 || high > 360 || max(-low, high) <= 2*math.Pi+0.02 {
		return false
	}
	last, beyond := map[int32]float64{}, false
	var steps []float64
	for row, angle := range angles {
		if math.IsNaN(angle) {
			continue
		}
		before, seen := last[of[row]]
		if seen && math.Abs(angle-before) > wrapJump {
			return false // surely degrees
		}
		if seen && len(steps) < 1000 {
			steps = append(steps, math.Abs(angle-before))
		}
		last[of[row]], beyond = angle, beyond || !seen && math.Abs(angle) > 2*math.Pi+0.02
	}
	return beyond || median(steps) > 1
}

// angleUnit returns the unit that a column of angles states, or "".
func angleUnit(l *layout, column int) string {
	switch name := strings.ToLower(l.Name(column)); {
	case strings.Contains(name, "deg") || strings.Contains(name, "°"):
		return unit.Degree
	case strings.HasSuffix(name, "rad"):
		return unit.Radian
	}
	return tracker.Unit(l.Table, column, unit.Angle)
}
