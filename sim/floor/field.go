package floor

import (
	"math"

	"github.com/caliber/caliber/internal/gridmap"
	"github.com/caliber/caliber/sim"
)

// A field holds a number at each node of a square lattice, row by row from y = 0.
type field struct {
	values           []float32
	columns          int
	spacing, density float64 // density = 1/spacing
	right, top       float64 // the last node's place, in spacings
}

func (f *field) point(node int) sim.Point {
	return sim.Point{X: float64(node%f.columns) * f.spacing, Y: float64(node/f.columns) * f.spacing}
}

// locate returns the node below and left of a point and the point's offset from
// it, in spacings. Outside the lattice it gives node 0, which is on a wall.
func (f *field) locate(x, y float64) (node int, dx, dy float64) {
	x, y = x*f.density, y*f.density
	if !(x >= 0 && x < f.right && y >= 0 && y < f.top) {
		return 0, 0, 0
	}
	column, row := int(x), int(y)
	return row*f.columns + column, x - float64(column), y - float64(row)
}

// at interpolates bilinearly.
func (f *field) at(x, y float64) float64 {
	node, dx, dy := f.locate(x, y)
	v := f.values[node:]
	below := float64(v[0]) + dx*float64(v[1]-v[0])
	above := float64(v[f.columns]) + dx*float64(v[f.columns+1]-v[f.columns])
	return below + dy*(above-below)
}

// clearances returns the distance to the nearest wall on a lattice that divides
// each cell's side into that many parts. The nearest point of a wall is itself a
// node, so the distances are exact.
func clearances(m *gridmap.Map, cell float64, parts int) field {
	columns, rows := m.Width*parts+1, m.Height*parts+1
	f := field{
		values: make([]float32, columns*rows), columns: columns,
		spacing: cell / float64(parts), density: float64(parts) / cell,
		right: float64(columns - 1), top: float64(rows - 1),
	}
	// Count the nodes to a wall within each column, upward and then downward.
	for y := 1; y < rows-1; y++ {
		below, above := m.Height-1-(y-1)/parts, m.Height-1-y/parts
		for x := 1; x < columns-1; x++ {
			left, right := (x-1)/parts, x/parts
			if m.Free(below, left) && m.Free(below, right) && m.Free(above, left) && m.Free(above, right) {
				f.values[y*columns+x] = f.values[(y-1)*columns+x] + 1
			}
		}
	}
	for node := len(f.values) - columns - 1; node >= 0; node-- {
		f.values[node] = min(f.values[node], f.values[node+columns]+1)
	}

	// Along a row, the squared distance is the lower envelope of the parabolas
	// (x - column)² + count² (Felzenszwalb and Huttenlocher's transform).
	type parabola struct{ column, height, from float64 }
	var envelope []parabola
	for y := range rows {
		row := f.values[y*columns:][:columns]
		envelope = append(envelope[:0], parabola{from: math.Inf(-1)})
		for x := 1; x < columns; x++ {
			p := parabola{column: float64(x), height: float64(row[x]) * float64(row[x])}
			for {
				q := envelope[len(envelope)-1]
				if p.from = ((p.height-q.height)/(p.column-q.column) + p.column + q.column) / 2; p.from > q.from {
					break
				}
				envelope = envelope[:len(envelope)-1]
			}
			envelope = append(envelope, p)
		}
		for x := columns - 1; x >= 0; x-- {
			for envelope[len(envelope)-1].from > float64(x) {
				envelope = envelope[:len(envelope)-1]
			}
			p := envelope[len(envelope)-1]
			row[x] = float32(f.spacing * math.Sqrt((float64(x)-p.column)*(float64(x)-p.column)+p.height))
		}
	}
	return f
}
