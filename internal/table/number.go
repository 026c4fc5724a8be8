package table

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// IsGap reports whether a cell is empty or holds a usual word for no value.
func IsGap(cell string) bool {
	if len(cell) > 6 {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "nat", "none", "null", "-":
		return true
	}
	return false
}

// grouped matches a number whose thousands are set apart.
var grouped = sync.OnceValue(func() map[byte]*regexp.Regexp {
	return map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+(\.\d*)?$`),
		',': regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([.'’ \x{a0}\x{202f}]\d{3})+(,\d*)?$`),
	}
})

// parseNumber reads a cell whose decimal mark is '.' or ','.
func parseNumber(cell string, mark byte) (float64, bool) {
	if mark == '.' || !strings.Contains(cell, ".") {
		plain := cell
		if mark == ',' {
			plain = strings.Replace(cell, ",", ".", 1)
		}
		// Go's hexadecimal form is the only one with underscores or an x.
		if x, err := strconv.ParseFloat(plain, 64); err == nil {
			return x, strings.IndexByte(cell, '_') < 0 && (len(cell) < 3 || cell[1]|0x20 != 'x' && cell[2]|0x20 != 'x')
		}
	}
	if strings.Contains(cell, "−") {
		return parseNumber(strings.ReplaceAll(cell, "−", "-"), mark)
	}
	if len(cell) < 5 || len(cell) > 40 || !isDigit(cell[0]) && !isDigit(cell[1]) || !grouped()[mark].MatchString(cell) {
		return 0, false
	}
	return parseNumber(strings.Map(func(r rune) rune {
		if r == rune(mark) || r == '-' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, cell), mark)
}

// isNumber reports whether a cell is a number under either decimal mark. A
// plain space in it more likely parts two numbers.
func isNumber(cell string) bool {
	_, withPoint := parseNumber(cell, '.')
	_, withComma := parseNumber(cell, ',')
	return (withPoint || withComma) && !strings.Contains(cell, " ")
}

// findDecimalMark looks for the first cell that is a number under one mark only.
func (t *Table) findDecimalMark(start int, delimiter byte) {
	t.decimal = '.'
	if delimiter == ',' && !t.quoted || strings.IndexByte(t.text[start:], ',') < 0 {
		return
	}
	doubt := false
	for row := range t.rows {
		for column := range t.width {
			cell := t.Text(row, column)
			if !strings.ContainsAny(cell, ".,") {
				continue
			}
			_, withPoint := parseNumber(cell, '.')
			_, withComma := parseNumber(cell, ',')
			if withPoint != withComma {
				if withComma {
					t.decimal = ','
				}
				return
			}
			doubt = doubt || withComma && strings.Contains(cell, ",")
		}
	}
	if doubt && delimiter == ';' {
		t.decimal = ',' // the reason to choose semicolons
	} else if doubt {
		t.decimal = 0
	}
}
