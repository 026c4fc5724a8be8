package floor

import (
	"math"

	"github.com/caliber/caliber/sim"
)

// Coverage counts the square tiles of a plan that have been visited, among those
// whose centre can be reached.
type Coverage struct {
	tile           float64
	columns        int
	waiting        map[int]bool
	reachableTiles int
}

// Coverage returns an empty count of tiles of that width, for a disc of that
// radius which sets out from the starts.
func (p *Plan) Coverage(tile, radius float64, starts ...sim.Point) *Coverage {
	width, height := p.Size()
	tile = max(tile, p.clearance.spacing)
	c := &Coverage{tile: tile, columns: int(math.Ceil(width / tile)), waiting: map[int]bool{}}
	routes := p.Routes(radius, starts...)
	for i := range c.columns * int(math.Ceil(height/tile)) {
		if !math.IsInf(routes.From((float64(i%c.columns)+0.5)*tile, (float64(i/c.columns)+0.5)*tile), 1) {
			c.waiting[i] = true
		}
	}
	c.reachableTiles = len(c.waiting)
	return c
}

// Visit counts the tile of a point on the floor.
func (c *Coverage) Visit(x, y float64) { delete(c.waiting, int(y/c.tile)*c.columns+int(x/c.tile)) }

// Share is the visited part, from 0 to 1.
func (c *Coverage) Share() float64 {
	return 1 - float64(len(c.waiting))/float64(max(1, c.reachableTiles))
}
