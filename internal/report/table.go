package report

import (
	"bytes"
	"encoding/csv"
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
	var b bytes.Buffer
	out := NewCSV(&b, t.Header...)
	for _, row := range t.Rows {
		out.Row(row...)
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return atomicfile.Write(path, b.Bytes())
}

// A CSV streams a table. Numbers keep all their digits; NaN and nil are empty.
// Text that a spreadsheet would run as a formula gets a leading apostrophe.
type CSV struct {
	w      *csv.Writer
	record []string
}

// NewCSV starts a table. Call [CSV.Flush] at its end.
func NewCSV(w io.Writer, header ...string) *CSV {
	c := &CSV{w: csv.NewWriter(w)}
	for _, name := range header {
		c.record = append(c.record, inert(name))
	}
	c.endRow()
	return c
}

// Row writes one row. A []float64 among the values fills a cell per element.
func (c *CSV) Row(values ...any) {
	for _, value := range values {
		switch x := value.(type) {
		case nil:
			c.record = append(c.record, "")
		case float64:
			c.number(x)
		case []float64:
			for _, x := range x {
				c.number(x)
			}
		default:
			c.record = append(c.record, inert(fmt.Sprint(x)))
		}
	}
	c.endRow()
}

// Flush writes what is buffered and returns the first error of any write.
func (c *CSV) Flush() error {
	c.w.Flush()
	return c.w.Error()
}

func (c *CSV) number(x float64) {
	switch {
	case math.IsNaN(x):
		c.record = append(c.record, "")
	case x == math.Trunc(x) && math.Abs(x) < 1e15:
		c.record = append(c.record, strconv.FormatInt(int64(x), 10))
	default:
		c.record = append(c.record, strconv.FormatFloat(x, 'g', -1, 64))
	}
}

func (c *CSV) endRow() {
	if len(c.record) > 0 {
		_ = c.w.Write(c.record) // Flush reports it
	}
	c.record = c.record[:0]
}

func inert(text string) string {
	trimmed := strings.TrimLeft(text, " \t\r\n")
	if trimmed == "" || !strings.ContainsRune("=+-@", rune(trimmed[0])) {
		return text
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return text
	}
	return "'" + text
}
