package beating

import (
	"strconv"

	"github.com/caliber/caliber/sim"
)

// Columns names the entries of State: x1, y1, x2, ...; then the radius of the
// bubble that each particle feeds and the lowest number among those who feed
// it, as bubble1, cluster1, bubble2, ...; then the current, in nA, and the
// stroke of a fuel cell and actuator on particle 1.
func (c *Collective) Columns() []string {
	var places, bubbles []string
	for i := range c.particles {
		n := strconv.Itoa(i + 1)
		places = append(places, "x"+n, "y"+n)
		bubbles = append(bubbles, "bubble"+n, "cluster"+n)
	}
	return append(append(places, bubbles...), "current", "stroke")
}

// State appends the present state to dst. Lengths are in mm, from the apex.
func (c *Collective) State(dst []float64) []float64 {
	for i := range c.particles {
		dst = append(dst, c.particles[i].position.X, c.particles[i].position.Y)
	}
	for i := range c.particles {
		b, first := c.particles[i].bubble, i
		for j := 0; b.shared() && j < first; j++ {
			if c.particles[j].bubble == b {
				first = j
			}
		}
		dst = append(dst, b.radius, float64(first+1))
	}
	return append(dst, c.current(), c.stroke)
}

// Draw returns the disc, patch and bubble of each particle in a State.
func (c *Collective) Draw(state []float64) []sim.Shape {
	n := len(c.particles)
	shapes, bubbles := make([]sim.Shape, 3*n), state[2*n:]
	type total struct{ x, y, owners float64 }
	clusters := map[float64]total{}
	for i := range n {
		sum := clusters[bubbles[2*i+1]]
		clusters[bubbles[2*i+1]] = total{sum.x + state[2*i], sum.y + state[2*i+1], sum.owners + 1}
	}
	for i := range n {
		place, sum := []sim.Point{{X: state[2*i], Y: state[2*i+1]}}, clusters[bubbles[2*i+1]]
		centre := []sim.Point{{X: sum.x / sum.owners, Y: sum.y / sum.owners}}
		shapes[i] = sim.Shape{Form: sim.Disc, Points: place, Radius: discRadius}
		shapes[n+i] = sim.Shape{Form: sim.Disc, Points: place, Radius: c.particles[i].patch, Colour: 2}
		shapes[2*n+i] = sim.Shape{Form: sim.Ring, Points: centre, Radius: bubbles[2*i], Colour: 1}
	}
	return shapes
}
