package traj

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caliber/caliber/internal/tracker"
	"github.com/caliber/caliber/internal/unit"
	"github.com/caliber/caliber/vec"
)

// unitColumn returns the column that gives each row's unit of length, or -1.
func (l *layout) unitColumn() int {
	if column := l.Find("unit", "units"); column >= 0 && unit.Symbol(l.Text(0, column), unit.Length) != "" {
		return column
	}
	return -1
}

// readLengthUnit finds the unit of the coordinates, and converts to it the
// columns or rows that state another.
func (r *Recording) readLengthUnit(l *layout, rows Path) error {
	var lengths [][]float64
	var symbols []string
	for c, column := range l.columns {
		if !r.Angles[c] {
			lengths, symbols = append(lengths, rows.Values[c]), append(symbols, tracker.Unit(l.Table, column, unit.Length))
		}
	}
	if r.Body.Members == 0 && slices.Contains(symbols, "") {
		return nil // a state of several kinds
	}
	r.LengthUnit = cmp.Or(symbols...)
	for c, symbol := range symbols {
		switch ratio := unit.Ratio(cmp.Or(symbol, r.LengthUnit), r.LengthUnit, unit.Length); ratio {
		case 0:
			return fmt.Errorf("the coordinates of %s mix %s and %s; set columns to those of one unit", l.Source, r.LengthUnit, symbol)
		case 1:
		default:
			vec.Scale(lengths[c], ratio, lengths[c])
			r.chooseOnce("lengths", "converted from "+symbol+" to "+r.LengthUnit)
		}
	}
	if column := l.unitColumn(); column >= 0 && r.LengthUnit == "" {
		return r.convertRows(l, column, lengths)
	}
	r.LengthUnit = cmp.Or(r.LengthUnit, tracker.NotedLength(l.Table))
	if r.Body.Axes == 2 {
		r.LengthUnit = cmp.Or(r.LengthUnit, l.format.Length)
	}
	return nil
}

// convertRows converts lengths from the unit in each row to that of the first.
func (r *Recording) convertRows(l *layout, column int, lengths [][]float64) error {
	r.LengthUnit = unit.Symbol(l.Text(0, column), unit.Length)
	names, of := l.Labels(column)
	ratios := make([]float64, len(names))
	for i, name := range names {
		symbol := unit.Symbol(name, unit.Length)
		ratios[i] = unit.Ratio(symbol, r.LengthUnit, unit.Length)
		if ratios[i] == 0 {
			return l.Errorf(slices.Index(of, int32(i)), "%.20q cannot be converted to the %s of the first row", name, r.LengthUnit)
		}
		if ratios[i] != 1 {
			r.chooseOnce("lengths", "converted from "+symbol+" to "+r.LengthUnit)
		}
	}
	for _, values := range lengths {
		for row, name := range of {
			if name >= 0 {
				values[row] *= ratios[name]
			}
		}
	}
	return nil
}

func (r *Recording) chooseOnce(what, how string) {
	if !slices.Contains(r.Choices, Choice{what, how}) {
		r.Choices = append(r.Choices, Choice{what, how})
	}
}

// matchUnits converts one file's recording to the units of the settings, or else
// to those of the files before it, which began with first.
func (r *Recording) matchUnits(before *Recording, s Settings, source, first string) error {
	if s.Scale != 1 {
		s.LengthUnit = "" // that is the unit after scaling
	}
	for _, q := range []struct {
		kind           unit.Kind
		name, key      string
		own, theirs    *string
		given, implied string // a file that states no unit is taken to match the implied one
		scale          func(float64)
		applies        bool
	}{
		{unit.Length, "lengths", "length_unit", &r.LengthUnit, &before.LengthUnit, s.LengthUnit, unit.Pixel, r.scaleLengths, len(r.Names) > 0},
		{unit.Time, "times", "time_unit", &r.TimeUnit, &before.TimeUnit, s.TimeUnit, unit.Second, r.scaleTimes, !r.Frames},
	} {
		from, to := cmp.Or(*q.own, q.given), cmp.Or(q.given, *q.theirs)
		ratio := unit.Ratio(from, to, q.kind)
		switch {
		case !q.applies || q.given == "" && before.Paths == nil:
		case ratio > 0:
			*q.own = to
			if ratio != 1 {
				q.scale(ratio)
				r.choose(q.name, "converted from %s to %s", from, to)
			}
		case q.given != "":
			return fmt.Errorf("%s has %s in %s, which cannot be converted to the %s of %s without a scale", source, q.name, from, to, q.key)
		case from+to == q.implied:
			*q.own, *q.theirs = "", ""
		case from == "" || to == "":
			return fmt.Errorf("one of %s and %s has %s in %s, and the other states no unit; set %s to the other's", first, source, q.name, from+to, q.key)
		default:
			return fmt.Errorf("%s has %s in %s, but %s has them in %s; convert one of them", source, q.name, from, first, to)
		}
	}
	return nil
}

func (r *Recording) scaleLengths(factor float64) {
	for _, p := range r.Paths {
		for c, values := range p.Values {
			if !r.Angles[c] {
				vec.Scale(values, factor, values)
			}
		}
	}
}
