package beating

import "math"

// The platinum-ruthenium fuel cell of thesis section 4.2.4.
const (
	cellCurrent       = 56.7 // nA, short-circuited and with no bubble
	cellConcentration = 25.8 // % by weight, at which that was measured
	leakage           = 1e-6 // share of the current that a full bubble lets through
)

// current returns the current of a fuel cell on particle 1, in nA. It follows
// the share of the electrodes that the particle's bubble leaves open.
func (c *Collective) current() float64 {
	p := &c.particles[0]
	sealed := p.bubble.burstRadius()
	if !p.bubble.shared() {
		sealed = min(sealed, smothering*p.patch)
	}
	return cellCurrent * c.settings.activity(cellConcentration) * max(leakage, exposed(p.bubble.radius, sealed))
}

// actuate lets the stroke follow the current with a lag. A stroke of 1 is the
// actuator's extension under a steady cellCurrent.
func (c *Collective) actuate() {
	c.stroke -= math.Expm1(-c.settings.Dt/c.settings.ActuatorLag) * (c.current()/cellCurrent - c.stroke)
}
