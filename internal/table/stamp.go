package table

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A stampParser reads one way of writing a date or a time.
type stampParser func(cell string) (time.Time, bool)

var stampParsers = sync.OnceValue(func() []stampParser {
	parsers := []stampParser{parseElapsed}
	for _, date := range []string{"2006-01-02", "2006/1/2", "2.1.2006", "2/1/2006", "1/2/2006", "2/1/06", "1/2/06", "2-Jan-2006"} {
		clocks := []string{"", " 15:04:05", " 15:04", " 3:04:05 PM", " 3:04 PM"}
		if date == "2006-01-02" {
			clocks = append(clocks, "T15:04:05", "T15:04", "T15:04:05Z07:00", " 15:04:05Z07:00", "T15:04:05Z0700", " 15:04:05Z0700", " 15:04:05 UTC")
		}
		for _, clock := range clocks {
			parsers = append(parsers, func(cell string) (time.Time, bool) {
				stamp, err := time.Parse(date+clock, cell)
				return stamp, err == nil
			})
		}
	}
	return parsers
})

// parseElapsed reads "1:02:03.5", "02:03.5" and pandas' "0 days 01:02:03.5".
func parseElapsed(cell string) (time.Time, bool) {
	days := uint64(0)
	if count, rest, found := strings.Cut(cell, " days "); found {
		var err error
		if days, err = strconv.ParseUint(count, 10, 16); err != nil {
			return time.Time{}, false
		}
		cell = rest
	}
	parts := strings.Split(strings.Replace(cell, ",", ".", 1), ":")
	if len(parts) == 2 && strings.Contains(parts[1], ".") { // without a fraction it could be hours and minutes
		parts = []string{"0", parts[0], parts[1]}
	}
	if len(parts) != 3 || !isDigits(parts[0]) || !isDigits(parts[1]) || !isDigits(strings.Replace(parts[2], ".", "", 1)) {
		return time.Time{}, false
	}
	elapsed, err := time.ParseDuration(parts[0] + "h" + parts[1] + "m" + parts[2] + "s")
	return time.Unix(int64(days)*86400, 0).Add(elapsed), err == nil
}

func isStamp(cell string) bool {
	if len(cell) < 6 || len(cell) > 40 || !isDigit(cell[0]) || !strings.ContainsAny(cell, ":-/") && strings.Count(cell, ".") != 2 {
		return false
	}
	return slices.ContainsFunc(stampParsers(), func(parse stampParser) bool { _, ok := parse(cell); return ok })
}

// IsStamps reports whether a column's first value is a date or a time of day.
func (t *Table) IsStamps(column int) bool {
	for row := range t.rows {
		if cell := t.Text(row, column); !IsGap(cell) {
			return isStamp(cell)
		}
	}
	return false
}

// Times is Numbers for a column that may hold timestamps, which become seconds
// since the earliest. Dates whose spacing depends on whether the day or the
// month comes first are an error.
func (t *Table) Times(column int) ([]float64, error) {
	if !t.IsStamps(column) {
		return t.Numbers(column)
	}
	var seconds []float64
	furthest := 0
	for _, parse := range stampParsers() {
		reading := t.readStamps(column, parse)
		if furthest = max(furthest, len(reading)); len(reading) < t.rows {
			continue
		}
		for row, s := range seconds {
			if math.Abs(s-reading[row]) > 0 {
				return nil, t.Errorf(row, "%q in %s could have the day or the month first; write dates as 2024-12-31", t.Text(row, column), t.Name(column))
			}
		}
		seconds = reading
	}
	if seconds == nil {
		return nil, t.Errorf(furthest, "%.40q in %s is not a time in the form of those above it", t.Text(furthest, column), t.Name(column))
	}
	return seconds, nil
}

// readStamps returns a column's seconds, as far as the parser can read them.
func (t *Table) readStamps(column int, parse stampParser) (seconds []float64) {
	var stamps []time.Time
	var earliest time.Time
	for row := range t.rows {
		cell := t.Text(row, column)
		stamp, ok := parse(cell)
		if !ok && !IsGap(cell) {
			break
		}
		if !ok {
			stamp = time.Time{}
		} else if earliest.IsZero() || stamp.Before(earliest) {
			earliest = stamp
		}
		stamps = append(stamps, stamp)
	}
	for _, stamp := range stamps {
		if stamp.IsZero() {
			seconds = append(seconds, math.NaN())
		} else {
			seconds = append(seconds, float64(stamp.Sub(earliest))/1e9)
		}
	}
	return seconds
}
