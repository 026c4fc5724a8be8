package smarticle

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// advance moves every robot by its shift, and then slows down any two whose
// links have come closer than half a thickness. The solver is approximate; this
// is what guarantees that links never cross. It ends, because with every robot
// stopped the state is the last one, which was valid.
func (c *Collective) advance() {
	for i := range c.robots {
		r := &c.robots[i]
		r.before = r.geometry
		c.move(r, 1)
	}
	for settled := false; !settled; {
		settled = true
		for i := range c.contacts {
			if k := &c.contacts[i]; c.penetrates(k) && c.slow(k.a.robot, k.other) {
				settled = false
			}
		}
	}
	for i := range c.robots {
		if r := &c.robots[i]; r.fraction < 1 {
			c.lost += 1 - r.fraction
			for i := range r.shift {
				r.shift[i] *= r.fraction
			}
		}
	}
}

// move gives a robot that share of its shift, or less if a vertex would travel
// beyond maxTravel, within which contacts were looked for.
func (c *Collective) move(r *robot, fraction float64) {
	for {
		q := r.before.q
		for i := range q {
			q[i] += fraction * r.shift[i]
		}
		r.set(q)
		r.fraction = fraction
		furthest := 0.0
		for i, p := range &r.points {
			furthest = max(furthest, r2.Norm2(r2.Sub(p, r.before.points[i])))
		}
		if !(furthest > c.maxTravel*c.maxTravel) {
			return
		}
		fraction *= 0.95 * c.maxTravel / math.Sqrt(furthest)
	}
}

// penetrates reports whether the vertex is now too close, or has passed through.
func (c *Collective) penetrates(k *contact) bool {
	p := k.a.points[k.vertex]
	if k.other == nil {
		return length(p) > c.radius-c.settings.Thickness/4
	}
	return r2.Dot(k.other.links[k.link].offset(p), k.normal) < c.settings.Thickness/2
}

// slow brings two robots to the smaller of their fractions, at which the solved gap
// holds again, or else halves both. It reports whether either was moving.
func (c *Collective) slow(a, b *robot) bool {
	if b == nil {
		b = a
	}
	if a.fraction == 0 && b.fraction == 0 {
		return false
	}
	fraction := min(a.fraction, b.fraction)
	if a.fraction == b.fraction {
		fraction = math.Floor(8*fraction) / 16 // half, and 0 in the end
	}
	c.move(a, fraction)
	c.move(b, fraction)
	return true
}
