package smarticle

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// The coordinates of one robot.
const (
	posX = iota
	posY
	heading
	arm1
	arm2
	coordinates
)

// The links of one robot.
const (
	leftArm = iota
	body
	rightArm
	links
)

// A link is a rectangle, or with no width a segment. Its surface lies half a
// thickness outside that.
type link struct {
	origin, axis      r2.Vec // a hinge, and the unit vector from it along the link
	length, halfWidth float64
}

// at returns the point that lies so far along the link, and to the left of its axis.
func (l *link) at(along, across float64) r2.Vec {
	return r2.Vec{X: l.origin.X + along*l.axis.X - across*l.axis.Y, Y: l.origin.Y + along*l.axis.Y + across*l.axis.X}
}

// local is the inverse of at.
func (l *link) local(p r2.Vec) (along, across float64) {
	x, y := p.X-l.origin.X, p.Y-l.origin.Y
	return l.axis.X*x + l.axis.Y*y, l.axis.X*y - l.axis.Y*x
}

// offset returns the vector to p from the nearest point of the link.
func (l *link) offset(p r2.Vec) r2.Vec {
	along, across := l.local(p)
	return r2.Sub(p, l.at(clamp(along, 0, l.length), clamp(across, -l.halfWidth, l.halfWidth)))
}

// A geometry is a robot's coordinates with the shape that they imply.
type geometry struct {
	q     [coordinates]float64
	links [links]link
	// points are the arms' tips, and then the body's corners in order around it.
	points [6]r2.Vec
}

// linkOf is the link to which each of a geometry's points belongs.
var linkOf = [6]int{leftArm, rightArm, body, body, body, body}

// newGeometry returns a robot of the size that the settings give.
func newGeometry(q [coordinates]float64, s *Settings) geometry {
	g := geometry{links: [links]link{{length: s.Arm}, {length: 1, halfWidth: s.coreWidth() / 2}, {length: s.Arm}}}
	g.set(q)
	return g
}

// set lays the body across the heading. Arm angles of zero are straight, and π/2
// makes a U that opens along the heading.
func (g *geometry) set(q [coordinates]float64) {
	sin, cos := math.Sincos(q[heading])
	sin1, cos1 := math.Sincos(q[arm1])
	sin2, cos2 := math.Sincos(q[arm2])
	left, trunk, right := &g.links[leftArm], &g.links[body], &g.links[rightArm]
	g.q = q
	trunk.origin, trunk.axis = r2.Vec{X: q[posX] + sin/2, Y: q[posY] - cos/2}, r2.Vec{X: -sin, Y: cos}
	left.origin, left.axis = trunk.at(1, 0), r2.Vec{X: sin1*cos - cos1*sin, Y: sin1*sin + cos1*cos}
	right.origin, right.axis = trunk.origin, r2.Vec{X: sin2*cos + cos2*sin, Y: sin2*sin - cos2*cos}
	w := trunk.halfWidth
	g.points = [6]r2.Vec{left.at(left.length, 0), right.at(right.length, 0), trunk.at(0, w), trunk.at(1, w), trunk.at(1, -w), trunk.at(0, -w)}
}

func (g *geometry) centre() r2.Vec { return r2.Vec{X: g.q[posX], Y: g.q[posY]} }

// vertices returns the distinct points, of which a body with no width has two.
func (g *geometry) vertices() []r2.Vec {
	if g.links[body].halfWidth == 0 {
		return g.points[:4]
	}
	return g.points[:]
}

// bounds returns the box that holds everything within margin of the links.
func (g *geometry) bounds(margin float64) r2.Box {
	box := r2.Box{Min: g.points[0], Max: g.points[0]}
	for _, p := range g.points[1:] {
		box.Min = r2.Vec{X: min(box.Min.X, p.X), Y: min(box.Min.Y, p.Y)}
		box.Max = r2.Vec{X: max(box.Max.X, p.X), Y: max(box.Max.Y, p.Y)}
	}
	pad := r2.Vec{X: margin, Y: margin}
	return r2.Box{Min: r2.Sub(box.Min, pad), Max: r2.Add(box.Max, pad)}
}

// A robot is a geometry in motion.
type robot struct {
	geometry
	before geometry   // at the start of the step
	target [2]float64 // of each arm
	box    r2.Box     // holds every vertex that can touch a link during the step

	shift     [coordinates]float64 // change of q over the step
	fraction  float64              // share of the shift that is carried out
	floor     [3]float64           // part of the shift that dry friction takes back
	stop      [2]float64           // part of each arm's shift that its end stop takes back
	lastSweep int                  // last sweep of the solver that changed the shift
	loads     []load               // on the vertices, in the last step
}

// length is r2.Norm without the cost of guarding against overflow.
func length(v r2.Vec) float64 { return math.Sqrt(r2.Norm2(v)) }

func clamp(x, low, high float64) float64 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}
