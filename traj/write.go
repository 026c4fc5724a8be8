package traj

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
)

// A Writer streams a table that Load reads with no options: the columns t and
// run, then the coordinates. Name a collective's x1, y1, heading1, x2, ...;
// other columns may stand among those. Name a single system's as you like, and
// begin with "action" those that are not part of its state.
type Writer struct {
	out   *bufio.Writer
	width int
	line  []byte
}

// NewWriter writes the header. A failure surfaces in Write or Flush.
func NewWriter(w io.Writer, names []string) *Writer {
	out := bufio.NewWriterSize(w, 1<<16)
	_ = csv.NewWriter(out).WriteAll([][]string{append([]string{"t", "run"}, names...)}) // out keeps the error
	return &Writer{out: out, width: len(names)}
}

// Write adds a row. Values keep every digit, and t keeps 14, so that three
// steps of 0.1 read 0.3. It panics unless there is one value for each name.
func (w *Writer) Write(t float64, run int, values []float64) error {
	if len(values) != w.width {
		panic(fmt.Sprintf("traj: %d values for %d names", len(values), w.width))
	}
	w.line = strconv.AppendFloat(w.line[:0], t, 'g', 14, 64)
	w.line = strconv.AppendInt(append(w.line, ','), int64(run), 10)
	for _, x := range values {
		w.line = strconv.AppendFloat(append(w.line, ','), x, 'g', -1, 64)
	}
	w.line = append(w.line, '\n')
	_, err := w.out.Write(w.line)
	return err
}

// Flush writes the rows that are still buffered.
func (w *Writer) Flush() error { return w.out.Flush() }
