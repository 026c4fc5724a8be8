package table

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/internal/parallel"
)

// batchRows is how many rows a thread converts at a time.
const batchRows = 1024

// Numbers returns a column in a new slice, with NaN for each gap. Infinities
// are kept. Any other cell that is not a number is an error.
func (t *Table) Numbers(column int) ([]float64, error) {
	columns, err := t.Columns(column)
	if err != nil {
		return nil, err
	}
	return columns[0], nil
}

// Columns is Numbers for several columns, in one pass over the table.
func (t *Table) Columns(columns ...int) ([][]float64, error) {
	numbers := make([][]float64, len(columns))
	parallel.For(len(columns), func(i int) { numbers[i] = large.Make[float64](t.rows) })
	err := t.inBlocks(func(from, to int) error {
		var first error
		for i, column := range columns {
			if row := t.convert(numbers[i][from:to], from, column); row >= 0 {
				first, to = cellError{t, row, column}, row
			}
		}
		return first
	})
	if err != nil {
		return nil, err
	}
	return numbers, nil
}

// convert fills dst with a column from a row on, and returns the first row that
// is not a number, or -1.
func (t *Table) convert(dst []float64, from, column int) int {
	if column >= t.textWidth && t.binary[column-t.textWidth].copyTo(dst, from) {
		return -1
	}
	for i := range dst {
		x, ok := t.Number(from+i, column)
		if !ok {
			return from + i
		}
		dst[i] = x
	}
	return -1
}

// inBlocks spreads rows over threads, and returns the first block's error.
func (t *Table) inBlocks(work func(from, to int) error) error {
	errs := make([]error, (t.rows+batchRows-1)/batchRows)
	parallel.For(len(errs), func(block int) { errs[block] = work(block*batchRows, min((block+1)*batchRows, t.rows)) })
	return cmp.Or(errs...)
}

// Number returns one cell, with NaN for a gap, and whether it is either.
func (t *Table) Number(row, column int) (float64, bool) {
	if column >= t.textWidth {
		return t.binary[column-t.textWidth].number(row)
	}
	cell := t.raw(row, column)
	if x, ok := plainNumber(cell, t.decimal); ok {
		return x, true
	}
	cell = unquote(cell)
	if IsGap(cell) {
		return math.NaN(), true
	}
	if t.decimal == 0 && strings.ContainsAny(cell, ".,") {
		return 0, false
	}
	return parseNumber(cell, cmp.Or(t.decimal, '.'))
}

// A cellError is a cell that is not a number. Its line is found only if it is shown.
type cellError struct {
	table       *Table
	row, column int
}

func (e cellError) Error() string {
	t, row, column := e.table, e.row, e.column
	cell, cause := t.Text(row, column), "is not a number"
	if isNumber(cell) && t.decimal == 0 {
		cause = "is ambiguous, since the commas in this table may mark decimals or thousands; write decimal points and no thousands marks"
	} else if isNumber(cell) {
		cause = fmt.Sprintf("does not use the decimal mark %q of the rest of the table", t.decimal)
	}
	return t.Errorf(row, "%.40q in %s %s", cell, t.Name(column), cause).Error()
}

// IsNumeric reports whether a column's first rows hold more numbers than words.
func (t *Table) IsNumeric(column int) bool {
	numbers, seen := 0, 0
	for row := 0; row < t.rows && seen < sampleRows; row++ {
		if cell := t.Text(row, column); !IsGap(cell) {
			seen++
			if isNumber(cell) {
				numbers++
			}
		}
	}
	return seen > 0 && 2*numbers >= seen
}

// IsIndex reports whether a column only labels the rows: it has no name though
// others have, as with the index that pandas and R write, or it is empty.
func (t *Table) IsIndex(column int) bool {
	if t.Names != nil {
		key := Key(t.Names[column])
		return t.Names[column] == "" || strings.HasPrefix(key, "unnamed") && isDigits(key[len("unnamed"):])
	}
	for row := range t.rows {
		if t.Text(row, column) != "" {
			return false
		}
	}
	return true
}

// Matrix returns the whole table as numbers, without an index or a first column
// of names. A gap is an error.
func (t *Table) Matrix() (*mat.Dense, error) {
	var columns []int
	for column := range t.width {
		if !t.IsIndex(column) && (column > 0 || t.width == 1 || t.IsNumeric(0)) {
			columns = append(columns, column)
		}
	}
	if columns == nil {
		return nil, errors.New(t.Source + " has no column of numbers")
	}
	numbers, err := t.Columns(columns...)
	if err != nil {
		return nil, err
	}
	m := mat.NewDense(t.rows, len(columns), nil)
	for i, column := range numbers {
		if row := slices.IndexFunc(column, math.IsNaN); row >= 0 {
			return nil, t.Errorf(row, "%s has no value", t.Name(columns[i]))
		}
		m.SetCol(i, column)
	}
	return m, nil
}

// Labels reads a column of names. It returns the distinct ones, numbers first
// and in order, and for each row its place among them, or -1 for a gap. "3" and
// "3.0" are one name.
func (t *Table) Labels(column int) (names []string, of []int32) {
	of = large.Make[int32](t.rows)
	if names, ok := t.numberedLabels(column, of); ok {
		return names, of
	}
	places, values := map[string]int32{}, map[string]float64{}
	placeOf := func(row int) int32 {
		name, x := t.label(row, column)
		if IsGap(name) {
			return -1
		}
		if _, known := places[name]; !known {
			places[name], values[name] = int32(len(names)), x
			names = append(names, name)
		}
		return places[name]
	}
	for row := range of {
		cell := t.Text(row, column)
		place, known := places[cell]
		if !known {
			place = placeOf(row)
			places[cell] = place
		}
		of[row] = place
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(values[a], values[b]), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	rank := make([]int32, len(names))
	for i, name := range names {
		rank[places[name]] = int32(i)
	}
	for row, place := range of {
		if place >= 0 {
			of[row] = rank[place]
		}
	}
	return names, of
}

// numberedLabels is the fast path of Labels, for whole numbers that are small.
func (t *Table) numberedLabels(column int, of []int32) (names []string, ok bool) {
	if t.inBlocks(func(from, to int) error {
		var numbers [batchRows]float64
		if row := t.convert(numbers[:to-from], from, column); row >= 0 {
			return cellError{t, row, column}
		}
		for i, x := range numbers[:to-from] {
			if !(x >= 0 && x <= float64(t.rows)) || x != float64(int32(x)) {
				return cellError{t, from + i, column}
			}
			of[from+i] = int32(x)
		}
		return nil
	}) != nil {
		return nil, false
	}
	rank := make([]int32, slices.Max(of)+1)
	for _, number := range of {
		rank[number] = 1
	}
	for number, used := range rank {
		rank[number] = int32(len(names))
		if used == 1 {
			names = append(names, strconv.Itoa(number))
		}
	}
	if len(names) < len(rank) { // or each number is its own rank
		for row, number := range of {
			of[row] = rank[number]
		}
	}
	return names, true
}

// label returns a cell's name, and its value for sorting.
func (t *Table) label(row, column int) (string, float64) {
	cell := t.Text(row, column)
	x, ok := t.Number(row, column)
	if !ok {
		return strings.ToValidUTF8(cell, "\uFFFD"), math.Inf(1)
	}
	if x == math.Trunc(x) && math.Abs(x) < 1<<53 {
		return strconv.FormatInt(int64(x), 10), x
	}
	return cell, x
}
