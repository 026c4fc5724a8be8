package chain

import (
	"errors"
	"fmt"

	"github.com/caliber/caliber/internal/sparse"
)

// A Grid is the random walk on the free cells of a map. Each step goes up, down,
// left or right with probability 1/4, and a blocked step stays put. States are
// the free cells in reading order; rows and columns count from 0 at the top left.
type Grid struct {
	*Chain
	Rows, Columns int
	states, cells []int32
}

// NewGrid returns the walk on a map whose walls are the cells that are not free.
func NewGrid(rows, columns int, free func(row, column int) bool) (*Grid, error) {
	if rows < 1 || columns < 1 || rows > MaxStates/columns {
		return nil, fmt.Errorf("the map has %d rows and %d columns; it must have 1 to %d cells", rows, columns, MaxStates)
	}
	g := &Grid{Rows: rows, Columns: columns, states: make([]int32, rows*columns)}
	for cell := range g.states {
		g.states[cell] = -1
		if free(cell/columns, cell%columns) {
			g.states[cell] = int32(len(g.cells))
			g.cells = append(g.cells, int32(cell))
		}
	}
	n := len(g.cells)
	if n == 0 {
		return nil, errors.New("the map has no free cell")
	}
	m := sparse.Collect(n, func(yield func(sparse.Entry) bool) {
		for x := range n {
			row, column := g.Cell(x)
			for _, step := range [...][2]int{{-1, 0}, {0, -1}, {0, 1}, {1, 0}} {
				y, ok := g.State(row+step[0], column+step[1])
				if !ok {
					y = x
				}
				if !yield(sparse.Entry{From: int32(x), To: int32(y), Weight: 0.25}) {
					return
				}
			}
		}
	})
	g.Chain = wrap(m, func(x int) string {
		row, column := g.Cell(x)
		return fmt.Sprintf("state %d (row %d, column %d)", x, row, column)
	})
	return g, nil
}

// State returns the state of a cell, or false for a wall or a cell off the map.
func (g *Grid) State(row, column int) (x int, ok bool) {
	if row < 0 || row >= g.Rows || column < 0 || column >= g.Columns {
		return -1, false
	}
	x = int(g.states[row*g.Columns+column])
	return x, x >= 0
}

// Cell returns where state x is.
func (g *Grid) Cell(x int) (row, column int) {
	return int(g.cells[x]) / g.Columns, int(g.cells[x]) % g.Columns
}
