package smarticle

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/spatial/r2"

	"github.com/caliber/caliber/internal/rng"
)

// checkRing refuses a ring in which the robots could not exist or work.
func (s Settings) checkRing() error {
	radius := s.Radius()
	if radius < s.span()/2 {
		return fmt.Errorf("ring is %g; a robot with straight arms needs a radius of %.4g", radius, s.span()/2)
	}
	if need, have := float64(s.Robots)*s.area(), math.Pi*radius*radius; need > have {
		return fmt.Errorf("ring is %.4g; its area is %.4g, and %d robots cover %.4g", radius, have, s.Robots, need)
	}
	return nil
}

// placeAt puts the robots where Settings.Start says.
func (c *Collective) placeAt(start [][]float64) error {
	if len(start) != len(c.robots) {
		return fmt.Errorf("start has %d rows; it needs one for each of the %d robots", len(start), len(c.robots))
	}
	for i, pose := range start {
		if len(pose) != 3 {
			return fmt.Errorf("start: robot %d has %d numbers; it needs x, y and heading", i+1, len(pose))
		}
		c.place(i, pose[0], pose[1], pose[2])
		if !c.inRing(i) {
			return fmt.Errorf("start: robot %d reaches outside the ring of radius %.4g", i+1, c.radius)
		}
		if other := c.overlapped(i); other >= 0 {
			return fmt.Errorf("start: robots %d and %d overlap", other+1, i+1)
		}
	}
	return nil
}

// scatter drops the robots one by one at uniformly random free poses, and
// starts again if the first ones leave no room for the rest.
func (c *Collective) scatter(key rng.Key) error {
	const dropsPerRobot, allDrops = 20_000, 1_000_000
	random := key.Rand()
	placed, most, failures := 0, 0, 0
	for range allDrops {
		sin, cos := math.Sincos(2 * math.Pi * random.Float64())
		far := c.radius * math.Sqrt(random.Float64())
		if len(c.robots) == 1 {
			far = 0 // clear of the ring, which it could push against
		}
		c.place(placed, far*cos, far*sin, math.Pi*(2*random.Float64()-1))
		if c.inRing(placed) && c.overlapped(placed) < 0 {
			placed, failures = placed+1, 0
		} else {
			failures++
		}
		if failures == dropsPerRobot {
			placed, failures = 0, 0
		}
		most = max(most, placed)
		if most == len(c.robots) {
			return nil
		}
	}
	return fmt.Errorf("ring is %.4g; at most %d of the %d robots fitted in it at random: widen it or set start", c.radius, most, len(c.robots))
}

func (c *Collective) place(i int, x, y, angle float64) {
	arms := c.drive.rest(i)
	c.robots[i].geometry = newGeometry([coordinates]float64{x, y, angle, arms[0], arms[1]}, &c.settings)
}

func (c *Collective) inRing(i int) bool {
	return !slices.ContainsFunc(c.robots[i].points[:], func(p r2.Vec) bool {
		return length(p) > c.radius-c.settings.Thickness/2
	})
}

// overlapped returns an earlier robot that robot i overlaps, or -1.
func (c *Collective) overlapped(i int) int {
	a, span := &c.robots[i].geometry, c.settings.span()
	for j := range i {
		b := &c.robots[j].geometry
		if r2.Norm2(r2.Sub(a.centre(), b.centre())) < span*span && a.overlaps(b, c.settings.Thickness) {
			return j
		}
	}
	return -1
}

func (g *geometry) overlaps(other *geometry, thickness float64) bool {
	for i := range links {
		a := &g.links[i]
		for j := range links {
			if b := &other.links[j]; !a.separates(b) && !b.separates(a) {
				return true
			}
		}
	}
	return g.reaches(other, thickness) || other.reaches(g, thickness)
}

// reaches reports whether a vertex is within some distance of the other's links.
func (g *geometry) reaches(other *geometry, distance float64) bool {
	for _, p := range g.vertices() {
		for i := range links {
			if length(other.links[i].offset(p)) < distance {
				return true
			}
		}
	}
	return false
}

// separates reports whether the other link lies wholly beyond one of this one's sides.
// Rectangles overlap unless one of them separates the other.
func (l *link) separates(other *link) bool {
	low, high := r2.Vec{X: math.Inf(1), Y: math.Inf(1)}, r2.Vec{X: math.Inf(-1), Y: math.Inf(-1)}
	for _, end := range [2]float64{0, other.length} {
		for _, side := range [2]float64{-other.halfWidth, other.halfWidth} {
			along, across := l.local(other.at(end, side))
			low, high = r2.Vec{X: min(low.X, along), Y: min(low.Y, across)}, r2.Vec{X: max(high.X, along), Y: max(high.Y, across)}
		}
	}
	return low.X > l.length || high.X < 0 || low.Y > l.halfWidth || high.Y < -l.halfWidth
}
