package smarticle

import (
	"math"
)

// Forces are measured by the distance that they slide a free body in one step.
const (
	// turnMobility is the turn per unit of torque. At 8, a push at a distance x
	// turns a body about the point -1/8x, as dry friction under a rod does.
	turnMobility = 8
	// armMobility is the swing that a motor loses per unit of torque. It also sets a body's
	// mass: in a step of 0.01 s, a stalled motor's force moves a body by 0.19.
	armMobility = 0.3

	// wedgeLoad is the normal force, in motors' stall forces, past which friction grows
	// no more. Under Coulomb's law alone, rigid links that wedge would never come free.
	wedgeLoad = 20

	maxSweeps     = 32
	sweepsPerScan = 8 // between searches for contacts that have closed
	// tolerance ends the sweeps, as a share of the swing of a free arm.
	tolerance = 2e-3
)

// solve finds each robot's shift over the coming step, by projected
// Gauss-Seidel sweeps over the contact forces. At the solution no gap closes
// past zero, only closed gaps bear force, and friction obeys Coulomb's law.
func (c *Collective) solve() {
	swing := c.settings.ArmSpeed * c.settings.Dt
	for i := range c.robots {
		c.robots[i].coast(c.retention, swing)
	}
	c.active = c.active[:0]
	for i := range c.contacts {
		if k := &c.contacts[i]; k.force[0] > 0 {
			c.activate(k)
			k.push(k.force[0], k.force[1])
		}
	}
	// Few contacts close in any one step, so sweeps cover only those that have been seen to.
	busy := true
	for sweep := range maxSweeps {
		if !busy || sweep%sweepsPerScan == 0 {
			if found := c.scan(sweep); !found && !busy {
				break
			}
		}
		busy = c.sweep(sweep, swing)
	}
	for _, k := range c.active {
		if k.force[0] > 0 {
			k.a.loads = append(k.a.loads, k.load)
		}
	}
}

// scan activates the contacts that the present shifts would close, and reports whether there were any.
func (c *Collective) scan(sweep int) (found bool) {
	for i := range c.contacts {
		if k := &c.contacts[i]; !k.active && k.changedSince(sweep-sweepsPerScan) {
			if opening, _ := k.relativeShift(); k.gap+opening < 0 {
				c.activate(k)
				k.wake(sweep)
				found = true
			}
		}
	}
	return found
}

// sweep corrects each force once, and reports whether any changed by more than the tolerance.
// It skips robots that have come to rest, so that one jam does not cost sweeps over a large collective.
func (c *Collective) sweep(sweep int, swing float64) (busy bool) {
	stall := swing / armMobility
	for i := range c.robots {
		if r := &c.robots[i]; r.lastSweep >= sweep-1 && r.applyFriction((1-c.retention)*c.settings.FloorFriction*stall) > tolerance*swing {
			r.lastSweep, busy = sweep, true
		}
	}
	for _, k := range c.active {
		if k.changedSince(sweep-1) && k.relax(c.settings.LinkFriction, wedgeLoad*stall) > tolerance*swing {
			k.wake(sweep)
			busy = true
		}
	}
	return busy
}

// changedSince reports whether the shift of either robot has changed in that sweep or a later one.
func (k *contact) changedSince(sweep int) bool {
	return k.a.lastSweep >= sweep || k.other != nil && k.other.lastSweep >= sweep
}

func (k *contact) wake(sweep int) {
	k.a.lastSweep = sweep
	if k.other != nil {
		k.other.lastSweep = sweep
	}
}

// activate adds a contact to those that are swept.
func (c *Collective) activate(k *contact) {
	k.active, c.active = true, append(c.active, k)
	for axis := range k.mobility {
		k.mobility[axis] = k.a.response(axis, axis) + k.b.response(axis, axis)
		k.stiffness[axis] = 1 / k.mobility[axis]
	}
	k.coupling = k.a.response(0, 1) + k.b.response(0, 1)
}

// coast sets the shift that the robot would make if it touched nothing.
func (r *robot) coast(retention, swing float64) {
	for i := range r.floor {
		r.shift[i] = retention*r.shift[i] - r.floor[i]
	}
	for i, target := range r.target {
		r.shift[arm1+i] = clamp(target-r.q[arm1+i], -swing, swing)
	}
	r.stop, r.lastSweep, r.loads = [2]float64{}, -1, r.loads[:0]
}

// applyFriction applies the floor's dry friction, which takes up to maxFriction off the
// body's shift, and the arms' end stops. It returns the size of the change.
func (r *robot) applyFriction(maxFriction float64) (change float64) {
	var free [3]float64
	for i := range free {
		free[i] = r.shift[i] + r.floor[i]
	}
	share := 1.0
	if effort := free[posX]*free[posX] + free[posY]*free[posY] + free[heading]*free[heading]/turnMobility; effort > maxFriction*maxFriction {
		share = maxFriction / math.Sqrt(effort)
	}
	for i := range free {
		change += math.Abs(share*free[i] - r.floor[i])
		r.floor[i], r.shift[i] = share*free[i], (1-share)*free[i]
	}
	for i := range r.stop {
		angle, free := r.q[arm1+i], r.shift[arm1+i]+r.stop[i]
		allowed := clamp(free, -math.Pi/2-angle, math.Pi/2-angle)
		change += math.Abs(allowed - r.shift[arm1+i])
		r.stop[i], r.shift[arm1+i] = free-allowed, allowed
	}
	return change
}

// relax corrects the contact's force and returns how far that moved the links.
func (k *contact) relax(friction, maxLoad float64) (change float64) {
	opening, slip := k.relativeShift()
	normal := clamp(k.force[0]-(k.gap+opening)*k.stiffness[0], 0, math.MaxFloat64)
	slip += k.coupling * (normal - k.force[0])
	limit := friction * clamp(normal, 0, maxLoad)
	tangential := clamp(k.force[1]-slip*k.stiffness[1], -limit, limit)
	k.push(normal-k.force[0], tangential-k.force[1])
	change = math.Abs(normal-k.force[0])*k.mobility[0] + math.Abs(tangential-k.force[1])*k.mobility[1]
	k.force = [2]float64{normal, tangential}
	return change
}

// relativeShift returns the shift of the vertex relative to the link, along the normal and the tangent.
func (k *contact) relativeShift() (opening, slip float64) {
	x, y := k.a.shift[posX], k.a.shift[posY]
	opening, slip = k.a.rotation()
	if k.other != nil {
		normal, tangential := k.b.rotation()
		x, y, opening, slip = x-k.other.shift[posX], y-k.other.shift[posY], opening-normal, slip-tangential
	}
	return opening + (k.normal.X*x + k.normal.Y*y), slip + (k.normal.X*y - k.normal.Y*x)
}

// push applies a force to the vertex, and its opposite to the link.
func (k *contact) push(normal, tangential float64) {
	x, y := normal*k.normal.X-tangential*k.normal.Y, normal*k.normal.Y+tangential*k.normal.X
	k.a.push(x, y, normal, tangential)
	if k.other != nil {
		k.b.push(-x, -y, -normal, -tangential)
	}
}

// rotation returns the part of the point's shift that comes from the heading and the arm.
func (l *jacobian) rotation() (normal, tangential float64) {
	turn, swing := l.shift[heading], l.shift[l.arm]
	return l.turn[0]*turn + l.swing[0]*swing, l.turn[1]*turn + l.swing[1]*swing
}

// push applies a force, given both along x and y and along the normal and the tangent.
func (l *jacobian) push(x, y, normal, tangential float64) {
	shift := &l.shift
	shift[posX] += x
	shift[posY] += y
	shift[heading] += turnMobility * (normal*l.turn[0] + tangential*l.turn[1])
	shift[l.arm] += armMobility * (normal*l.swing[0] + tangential*l.swing[1])
}

// response returns the point's shift along one axis under a unit push along another.
func (l *jacobian) response(along, push int) float64 {
	shift := turnMobility*l.turn[along]*l.turn[push] + armMobility*l.swing[along]*l.swing[push]
	if l.robot != nil && along == push {
		shift++
	}
	return shift
}
