package smarticle

import (
	"strconv"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/caliber/caliber/sim"
)

// Columns names the entries of State: x1, y1, heading1, x2, ... and then the
// arm angles left1, right1, left2, ...
func (c *Collective) Columns() []string {
	var poses, arms []string
	for i := range c.robots {
		n := strconv.Itoa(i + 1)
		poses = append(poses, "x"+n, "y"+n, "heading"+n)
		arms = append(arms, "left"+n, "right"+n)
	}
	return append(poses, arms...)
}

// State appends the present state to dst. Positions are measured from the
// centre of the ring. Angles are in radians, and headings are not wrapped.
func (c *Collective) State(dst []float64) []float64 {
	for i := range c.robots {
		dst = append(dst, c.robots[i].q[:arm1]...)
	}
	for i := range c.robots {
		dst = append(dst, c.robots[i].q[arm1:]...)
	}
	return dst
}

// Draw returns the ring, then the three links of each robot, and then the rim and
// the inside of each body, in a State.
func (c *Collective) Draw(state []float64) []sim.Shape {
	shapes := []sim.Shape{{Form: sim.Ring, Points: []sim.Point{{}}, Radius: c.radius}}
	var bodies []sim.Shape
	arms := state[3*len(c.robots):]
	for i := range c.robots {
		pose := state[3*i:]
		g := newGeometry([coordinates]float64{pose[0], pose[1], pose[2], arms[2*i], arms[2*i+1]}, &c.settings)
		line := func(points ...r2.Vec) sim.Shape {
			s := sim.Shape{Form: sim.Line, Radius: c.settings.Thickness / 2, Colour: i + 1}
			for _, p := range points {
				s.Points = append(s.Points, sim.Point(p))
			}
			return s
		}
		corners := g.points[2:]
		shapes = append(shapes, line(g.points[0], g.links[leftArm].origin, g.links[rightArm].origin, g.points[1]))
		rim := line(append(corners, corners[0])...)
		bodies = append(bodies, rim, sim.Shape{Form: sim.Polygon, Points: rim.Points, Colour: rim.Colour})
	}
	return append(shapes, bodies...)
}
