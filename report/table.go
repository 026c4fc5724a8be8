package report

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/caliber/caliber/internal/atomicfile"
)

// A Table is rows of values under a header. As a block it shows its first 1000
// rows; it can also be printed and written as CSV.
type Table struct {
	Title  string
	Header []string
	Rows   [][]any
	// Stream, if set, writes further rows to the CSV file alone, which saves holding a large table.
	Stream func(*CSV)
}

const maxShownRows = 1000

// Add appends a row.
func (t *Table) Add(row ...any) { t.Rows = append(t.Rows, row) }

func (t Table) view() (string, any) {
	hidden := max(0, len(t.Rows)-maxShownRows)
	t.Rows = t.Rows[:len(t.Rows)-hidden]
	// A column without text is aligned right.
	numeric := slices.Repeat([]bool{true}, len(t.Header))
	for _, row := range t.Rows {
		for i, value := range row {
			if i == len(numeric) {
				numeric = append(numeric, true)
			}
			if _, isText := value.(string); isText {
				numeric[i] = false
			}
		}
	}
	return "table", struct {
		Table
		Numeric []bool
		Hidden  int
	}{t, numeric, hidden}
}

// Print writes the table in aligned columns for a terminal.
func (t Table) Print(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, strings.Join(t.Header, "\t"))
	for _, row := range t.Rows {
		cells := make([]string, len(row))
		for i, value := range row {
			cells[i] = strings.Join(strings.Fields(Cell(value)), " ")
		}
		fmt.Fprintln(out, strings.Join(cells, "\t"))
	}
	return out.Flush()
}

// WriteCSV writes the whole table to a file through a [CSV], replacing the file
// in one step.
func (t Table) WriteCSV(path string) error {
	return atomicfile.StreamTo(path, func(w io.Writer) error {
		out := NewCSV(w, t.Header...)
		for _, row := range t.Rows {
			out.Row(row...)
		}
		if t.Stream != nil {
			t.Stream(out)
		}
		return out.Flush()
	})
}

// A CSV streams a table. Numbers keep all their digits; NaN and nil are empty.
// Text that a spreadsheet would run as a formula gets a leading apostrophe.
type CSV struct {
	w    *bufio.Writer
	line []byte // the unfinished row, with a comma after each cell
}

// NewCSV starts a table. Call [CSV.Flush] at its end.
func NewCSV(w io.Writer, header ...string) *CSV {
	c := &CSV{w: bufio.NewWriterSize(w, 1<<16)}
	for _, name := range header {
		c.text(name)
	}
	c.Row()
	return c
}

// Cells adds to the row that Row will end. A []float64 among the values fills a
// cell per element.
func (c *CSV) Cells(values ...any) {
	for _, value := range values {
		switch x := value.(type) {
		case nil:
			c.text("")
		case string:
			c.text(x)
		case int:
			c.line = append(strconv.AppendInt(c.line, int64(x), 10), ',')
		case float64:
			c.number(x)
		case []float64:
			for _, x := range x {
				c.number(x)
			}
		default:
			c.text(fmt.Sprint(x))
		}
	}
}

// Row adds cells and ends the row.
func (c *CSV) Row(values ...any) {
	c.Cells(values...)
	if len(c.line) > 0 {
		c.line[len(c.line)-1] = '\n'
		_, _ = c.w.Write(c.line) // Flush reports a failure
		c.line = c.line[:0]
	}
}

// Flush writes what is buffered and returns the first error of any write.
func (c *CSV) Flush() error { return c.w.Flush() }

func (c *CSV) number(x float64) {
	if x == math.Trunc(x) && math.Abs(x) < 1e15 {
		c.line = strconv.AppendInt(c.line, int64(x), 10)
	} else if !math.IsNaN(x) {
		c.line = strconv.AppendFloat(c.line, x, 'g', -1, 64)
	}
	c.line = append(c.line, ',')
}

// text quotes as RFC 4180 says. Package csv would too, but it takes only whole
// rows of strings, which triples the time of a table of numbers.
func (c *CSV) text(cell string) {
	cell = escapeFormula(cell)
	if strings.ContainsAny(cell, "\",\r\n") || cell != strings.TrimSpace(cell) {
		cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	c.line = append(append(c.line, cell...), ',')
}

// encoded is cells as a CSV writes them, for values that many rows repeat.
type encoded []byte

func encode(values ...any) encoded {
	var c CSV
	c.Cells(values...)
	return c.line
}

// numberRow writes a row of cells and then numbers, with no allocation.
func (c *CSV) numberRow(cells []encoded, numbers ...float64) {
	for _, cell := range cells {
		c.line = append(c.line, cell...)
	}
	for _, x := range numbers {
		c.number(x)
	}
	c.Row()
}

func escapeFormula(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if trimmed == "" || !strings.ContainsRune("=+-@", rune(trimmed[0])) {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text
	}
	return "'" + text
}
