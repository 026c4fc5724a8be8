package beating

import (
	"math"

	"gonum.org/v1/gonum/spatial/r2"
)

// Properties of the fuel, the drop and the discs, in mm, mg and s.
const (
	density        = 1.04
	viscosity      = 1
	surfaceTension = 73000
	gravity        = 9810
	curvature      = 0.01756 // of the drop at its apex
	discRadius     = 0.25
	discMass       = 0.00236
)

// gas returns the particle's share of the volume of its bubble.
func (p *particle) gas() float64 { return p.bubble.volume / float64(len(p.bubble.owners)) }

// move takes one step of Eq. 4.3, m dv/dt = buoyancy + capillarity + drag.
// Drag stops a particle within a step, so the step is the exact solution for
// constant forces.
func (c *Collective) move() {
	for i := range c.particles {
		p := &c.particles[i]
		p.lift = density * gravity * p.gas()
		p.force = r2.Scale(-curvature*p.lift, p.position)
		for j := range i {
			q := &c.particles[j]
			apart := r2.Sub(p.position, q.position)
			pull := r2.Scale(p.lift*q.lift/(2*math.Pi*surfaceTension*max(r2.Norm2(apart), discRadius*discRadius)), apart)
			p.force, q.force = r2.Sub(p.force, pull), r2.Add(q.force, pull)
		}
	}
	dt := c.settings.Dt
	for i := range c.particles {
		p := &c.particles[i]
		radius := p.bubble.radius
		if p.bubble.shared() {
			radius = sphereRadius(p.gas())
		}
		drag := viscosity * (16*discRadius/3 + 4*math.Pi*radius)
		tau := (discMass + density*p.gas()/2) / drag
		decay := math.Exp(-dt / tau)
		terminal := r2.Scale(1/drag, p.force)
		excess := r2.Sub(r2.Add(p.velocity, r2.Scale(1/tau, p.glide)), terminal)
		p.position = r2.Add(p.position, r2.Add(r2.Scale(dt, terminal), r2.Scale(tau*(1-decay), excess)))
		p.velocity, p.glide = r2.Add(terminal, r2.Scale(decay, excess)), r2.Vec{}
	}
}

// separate pushes overlapping discs apart, all pairs at once.
func (c *Collective) separate() {
	const passes, slack = 4, 1e-6
	for range passes {
		touching := false
		for i := range c.particles {
			p := &c.particles[i]
			p.nudge = r2.Vec{}
			for j := range i {
				q := &c.particles[j]
				if beyond(p.position, q.position, 2*discRadius-slack) {
					continue
				}
				push := r2.Scale(discRadius/max(slack, distance(p.position, q.position))-0.5, r2.Sub(p.position, q.position))
				p.nudge, q.nudge, touching = r2.Add(p.nudge, push), r2.Sub(q.nudge, push), true
			}
		}
		if !touching {
			return
		}
		for i := range c.particles {
			p := &c.particles[i]
			p.position = r2.Add(p.position, p.nudge)
		}
	}
}
