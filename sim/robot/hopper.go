package robot

import (
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// Hopper is the spring-loaded inverted pendulum in three dimensions: a mass at
// (x, y, z) on a massless leg that reaches to a toe on the ground z = 0. With
// d = (x - toe_x, y - toe_y, z), it stands while |d| < Length and flies otherwise:
//
//	stance:  acceleration = (k (Length - |d|) + thrust) d / (m |d|) - g,  toe at rest
//	flight:  acceleration = -g,  toe velocity = (vx + swing_x, vy + swing_y)
//
// A step is several of leapfrog, each in one mode.
type Hopper struct {
	Mass      float64 `yaml:"mass"       help:"kg" min:"1e-6" max:"1e6"`
	Stiffness float64 `yaml:"stiffness"  help:"of the leg, N/m" above:"0" max:"1e9"`
	Length    float64 `yaml:"length"     help:"of the leg at rest, m" min:"1e-3" max:"1e3"`
	Gravity   float64 `yaml:"gravity"    help:"m/s²" above:"0" max:"1000"`
	MaxThrust float64 `yaml:"max_thrust" help:"along the leg in stance, N" above:"0" max:"1e9"`
	MaxSwing  float64 `yaml:"max_swing"  help:"speed of the toe relative to the body in flight, along each axis, m/s" above:"0" max:"1e6"`
	Dt        float64 `yaml:"dt"         help:"seconds per step" above:"0" max:"1"`
	Substeps  int     `yaml:"substeps"   help:"leapfrog steps per step" min:"1" max:"1e6"`
}

// The coordinates of a Hopper's state.
const (
	HopperX = iota
	HopperVX
	HopperY
	HopperVY
	HopperZ
	HopperVZ
	HopperToeX
	HopperToeY
)

// DefaultHopper returns one of 1 kg on a leg of 1 m, which hops every 0.7 s.
func DefaultHopper() Hopper {
	return Hopper{Mass: 1, Stiffness: 200, Length: 1, Gravity: 9.81, MaxThrust: 30, MaxSwing: 5, Dt: 0.05, Substeps: 5}
}

// Apex is the height of the body at the top of a usual hop.
func (h Hopper) Apex() float64 { return 1.25 * h.Length }

// Spec implements sim.System. The hopper starts at rest at its Apex.
func (h Hopper) Spec() sim.Spec {
	return sim.Spec{
		States:  []string{"x", "vx", "y", "vy", "z", "vz", "toe_x", "toe_y"},
		Actions: []string{"thrust", "swing_x", "swing_y"},
		Low:     []float64{-h.MaxThrust, -h.MaxSwing, -h.MaxSwing},
		High:    []float64{h.MaxThrust, h.MaxSwing, h.MaxSwing},
		Start:   []float64{HopperZ: h.Apex(), HopperToeY: 0},
		Dt:      h.Dt,
	}
}

// A leg holds the horizontal part of d, and |d|.
type leg struct{ dx, dy, length []float64 }

func newLeg(samples int) leg {
	r := sim.NewBatch(3, samples)
	return leg{r[0], r[1], r[2]}
}

func (l *leg) measure(x sim.Batch) {
	vec.Sub(l.dx, x[HopperX], x[HopperToeX])
	vec.Sub(l.dy, x[HopperY], x[HopperToeY])
	vec.Mul(l.length, x[HopperZ], x[HopperZ])
	vec.AddProduct(l.length, l.length, 1, l.dx, l.dx)
	vec.AddProduct(l.length, l.length, 1, l.dy, l.dy)
	vec.Sqrt(l.length, l.length)
}

// Stepper implements sim.System.
func (h Hopper) Stepper(samples int) sim.Step {
	const steep = 0x1p200 // turns a clamped ramp into a switch
	r, leg := sim.NewBatch(4, samples), newLeg(samples)
	flying, preload, push, swing := r[0], r[1], r[2], r[3]

	// kick changes the velocities of x over dt, into next.
	kick := func(next, x sim.Batch, dt float64) {
		leg.measure(x)
		vec.Affine(flying, steep, leg.length, -steep*h.Length)
		vec.Clamp(flying, flying, 0, 1)
		vec.Div(push, preload, leg.length)
		vec.Affine(push, 1/h.Mass, push, -h.Stiffness/h.Mass)
		vec.AddProduct(push, push, -1, flying, push)
		vec.AddProduct(next[HopperVX], x[HopperVX], dt, push, leg.dx)
		vec.AddProduct(next[HopperVY], x[HopperVY], dt, push, leg.dy)
		vec.AddProduct(next[HopperVZ], x[HopperVZ], dt, push, x[HopperZ])
		vec.Affine(next[HopperVZ], 1, next[HopperVZ], -dt*h.Gravity)
	}
	// drift moves the positions of x at the velocities of next, into next.
	drift := func(next, x, u sim.Batch, dt float64) {
		for axis := range 3 {
			vec.AddScaled(next[2*axis], x[2*axis], dt, next[2*axis+1])
		}
		for axis := range 2 {
			vec.Add(swing, next[2*axis+1], u[1+axis])
			vec.AddProduct(next[HopperToeX+axis], x[HopperToeX+axis], dt, flying, swing)
		}
	}

	dt := h.Dt / float64(h.Substeps)
	return func(next, x, u sim.Batch) {
		vec.Affine(preload, 1, u[0], h.Stiffness*h.Length)
		kick(next, x, dt/2)
		drift(next, x, u, dt)
		for range h.Substeps - 1 {
			kick(next, next, dt)
			drift(next, next, u, dt)
		}
		kick(next, next, dt/2)
	}
}

// Surplus returns a function that writes, for batches of that size, how much more
// energy per kilogram each state has than a usual hop. Horizontal motion does not
// count.
func (h Hopper) Surplus(samples int) func(dst []float64, x sim.Batch) {
	leg := newLeg(samples)
	return func(dst []float64, x sim.Batch) {
		leg.measure(x)
		vec.Clamp(leg.length, leg.length, 0, h.Length)
		vec.Affine(dst, h.Gravity, x[HopperZ], -h.Gravity*h.Apex())
		vec.AddSquare(dst, dst, 0.5, x[HopperVZ], 0)
		vec.AddSquare(dst, dst, h.Stiffness/h.Mass/2, leg.length, h.Length)
	}
}

// Brake returns the policy that ends up hopping on the spot, for batches of that
// size. It plants the toe ahead of the body, and pumps the leg toward the energy
// of a usual hop.
func (h Hopper) Brake(samples int) func(u, x sim.Batch) {
	surplus := h.Surplus(samples)
	return func(u, x sim.Batch) {
		surplus(u[0], x)
		vec.Clamp(u[1], x[HopperVZ], -1, 1)
		vec.Mul(u[0], u[0], u[1])
		vec.Scale(u[0], -5*h.Mass, u[0])
		vec.Clamp(u[0], u[0], -h.MaxThrust, h.MaxThrust)
		for axis := range 2 {
			swing := u[1+axis]
			vec.Scale(swing, 0.2, x[2*axis+1])
			vec.Clamp(swing, swing, -h.Length/2, h.Length/2)
			vec.Add(swing, swing, x[2*axis]) // where the toe should be
			vec.Combine(swing, 1/h.Dt, swing, -1/h.Dt, x[HopperToeX+axis])
			vec.Clamp(swing, swing, -h.MaxSwing, h.MaxSwing)
		}
	}
}

// Draw implements sim.Drawer, from above. The body looks larger the higher it is.
func (h Hopper) Draw(state []float64) []sim.Shape {
	body, toe := disc(state[HopperX], state[HopperY]), sim.Point{X: state[HopperToeX], Y: state[HopperToeY]}
	body.Radius *= max(0.2, state[HopperZ]/h.Length)
	return []sim.Shape{{Form: sim.Line, Points: []sim.Point{body.Points[0], toe}, Radius: Radius / 4, Colour: 1}, body}
}
