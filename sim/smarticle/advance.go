package smarticle

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// advance moves every robot by its shift, and then slows down any two whose
// links have come closer than half a thickness. The solver is approximate; this
// is what guarantees that links never cross. It ends, because with every robot
// stopped the state is the last one, which was sound.
func (c *Collective) advance() {
	for i := range c.robots {
		r := &c.robots[i]
		r.before = r.figure
		c.move(r, 1)
	}
	for settled := false; !settled; {
		settled = true
		for i := range c.contacts {
			if k := &c.contacts[i]; c.breached(k) && c.slow(k.a.robot, k.other) {
				settled = false
			}
		}
	}
	for i := range c.robots {
		if r := &c.robots[i]; r.pace < 1 {
			c.lost += 1 - r.pace
			for i := range r.shift {
				r.shift[i] *= r.pace
			}
		}
	}
}

// move gives a robot that share of its shift, or less if a joint would travel
// beyond the stride within which contacts were looked for.
func (c *Collective) move(r *robot, pace float64) {
	for {
		q := r.before.q
		for i := range q {
			q[i] += pace * r.shift[i]
		}
		r.figure, r.pace = newFigure(q, c.settings.Arm), pace
		furthest := 0.0
		for i, p := range r.joints {
			furthest = max(furthest, r2.Norm2(r2.Sub(p, r.before.joints[i])))
		}
		if !(furthest > c.stride*c.stride) {
			return
		}
		pace *= 0.95 * c.stride / math.Sqrt(furthest)
	}
}

// breached reports whether the joint is now too close, or has passed through.
func (c *Collective) breached(k *contact) bool {
	p := k.a.joints[k.joint]
	if k.other == nil {
		return length(p) > c.radius-c.settings.Thickness/4
	}
	return r2.Dot(k.other.offset(k.link, p), k.normal) < c.settings.Thickness/2
}

// slow brings two robots to the pace of the slower, at which the solved gap
// holds again, or else halves both. It reports whether either was moving.
func (c *Collective) slow(a, b *robot) bool {
	if b == nil {
		b = a
	}
	if a.pace == 0 && b.pace == 0 {
		return false
	}
	pace := min(a.pace, b.pace)
	if a.pace == b.pace {
		pace = math.Floor(8*pace) / 16 // half, and 0 in the end
	}
	c.move(a, pace)
	c.move(b, pace)
	return true
}
