package smarticle

import "gonum.org/v1/gonum/spatial/r2"

// A contact is a vertex of one robot that may touch a link of another, or the
// ring, during this step. Two links always meet at a vertex of one of them.
type contact struct {
	a, b   jacobian // on the vertex and on the link; b.robot is nil for the ring
	normal r2.Vec   // from b to a
	gap    float64
	// mobility is the shift that a unit force gives along the normal and along the tangent,
	// stiffness its inverse, and coupling the shift across the force. Only an active contact has them.
	mobility, stiffness [2]float64
	coupling            float64
	active              bool
	load
}

// A load is the force at a contact, kept as the next step's first guess.
type load struct {
	other        *robot
	vertex, link int
	force        [2]float64 // along the normal and the tangent
}

// A jacobian relates the motion of a point of a robot to the robot's coordinates.
type jacobian struct {
	*robot
	arm int // the coordinate that swings the point
	// turn and swing are how far the point moves per radian of the heading and
	// of the arm, along the normal and along the tangent.
	turn, swing [2]float64
}

func (l *jacobian) attach(r *robot, link int, p, normal r2.Vec) {
	fromCentre := r2.Sub(p, r.centre())
	var fromHinge r2.Vec
	l.robot, l.arm = r, arm1
	switch link {
	case leftArm:
		fromHinge = r2.Sub(r.links[link].origin, p) // arm 1 swings clockwise
	case rightArm:
		l.arm, fromHinge = arm2, r2.Sub(p, r.links[link].origin)
	}
	l.turn = [2]float64{r2.Cross(fromCentre, normal), r2.Dot(fromCentre, normal)}
	l.swing = [2]float64{r2.Cross(fromHinge, normal), r2.Dot(fromHinge, normal)}
}

// findContacts lists every vertex within reach of a link or of the ring, by
// sweeping the robots' boxes from left to right.
func (c *Collective) findContacts() {
	c.contacts = c.contacts[:0]
	reach := c.settings.Thickness + 2*c.maxTravel
	for i, r := range c.leftToRight {
		r.box = r.bounds(reach)
		for ; i > 0 && c.leftToRight[i-1].box.Min.X > r.box.Min.X; i-- {
			c.leftToRight[i-1], c.leftToRight[i] = r, c.leftToRight[i-1]
		}
	}
	for i, a := range c.leftToRight {
		c.touchRing(a)
		for _, b := range c.leftToRight[i+1:] {
			if b.box.Min.X+reach > a.box.Max.X {
				break
			}
			if b.box.Min.Y+reach < a.box.Max.Y && a.box.Min.Y+reach < b.box.Max.Y {
				c.touchLinks(a, b, reach)
				c.touchLinks(b, a, reach)
			}
		}
	}
}

func (c *Collective) touchRing(a *robot) {
	wall := c.radius - c.settings.Thickness/2
	for vertex, p := range a.vertices() {
		if far := length(p); far > max(0, wall-c.maxTravel) {
			c.addContact(a, load{vertex: vertex}, r2.Scale(-1/far, p), wall-far)
		}
	}
}

func (c *Collective) touchLinks(a, b *robot, reach float64) {
	for vertex, p := range a.vertices() {
		if p.X < b.box.Min.X || p.X > b.box.Max.X || p.Y < b.box.Min.Y || p.Y > b.box.Max.Y {
			continue
		}
		for link := range links {
			if offset := b.links[link].offset(p); r2.Norm2(offset) < reach*reach {
				apart := length(offset)
				c.addContact(a, load{other: b, vertex: vertex, link: link}, r2.Scale(1/apart, offset), apart-c.settings.Thickness)
			}
		}
	}
}

func (c *Collective) addContact(a *robot, l load, normal r2.Vec, gap float64) {
	for _, old := range a.loads {
		if old.other == l.other && old.vertex == l.vertex && old.link == l.link {
			l = old
		}
	}
	c.contacts = append(c.contacts, contact{})
	k := &c.contacts[len(c.contacts)-1]
	k.normal, k.gap, k.load = normal, gap, l
	// The links rub at their surfaces, half a thickness from the centre lines.
	half := c.settings.Thickness / 2
	p := a.points[l.vertex]
	k.a.attach(a, linkOf[l.vertex], r2.Sub(p, r2.Scale(half, normal)), normal)
	if l.other != nil {
		k.b.attach(l.other, l.link, r2.Sub(p, r2.Scale(half+gap, normal)), normal)
	}
}
