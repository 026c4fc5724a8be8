package robot

import (
	"math"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// Radius is that of the disc drawn for a robot that roams the plane, in metres.
const Radius = 0.1

func disc(x, y float64) sim.Shape {
	return sim.Shape{Form: sim.Disc, Points: []sim.Point{{X: x, Y: y}}, Radius: Radius, Colour: 1, Trail: true}
}

// SingleIntegrator is a point in the plane whose action is its velocity.
type SingleIntegrator struct {
	MaxSpeed float64 `yaml:"max_speed" help:"along each axis, m/s" above:"0" max:"1e6"`
	Dt       float64 `yaml:"dt"        help:"seconds per step" above:"0" max:"1e3"`
}

// DefaultSingleIntegrator returns one that moves at up to 1 m/s along each axis.
func DefaultSingleIntegrator() SingleIntegrator { return SingleIntegrator{MaxSpeed: 1, Dt: 0.1} }

// Spec implements sim.System.
func (s SingleIntegrator) Spec() sim.Spec {
	return sim.Spec{
		States:  []string{"x", "y"},
		Actions: []string{"vx", "vy"},
		Low:     []float64{-s.MaxSpeed, -s.MaxSpeed},
		High:    []float64{s.MaxSpeed, s.MaxSpeed},
		Start:   make([]float64, 2),
		Dt:      s.Dt,
	}
}

// Stepper implements sim.System.
func (s SingleIntegrator) Stepper(int) sim.Step {
	return func(next, x, u sim.Batch) {
		vec.AddScaled(next[0], x[0], s.Dt, u[0])
		vec.AddScaled(next[1], x[1], s.Dt, u[1])
	}
}

// Draw implements sim.Drawer.
func (SingleIntegrator) Draw(state []float64) []sim.Shape {
	return []sim.Shape{disc(state[0], state[1])}
}

// DoubleIntegrator is a point in the plane whose action is its acceleration. Its
// steps are exact.
type DoubleIntegrator struct {
	MaxAcceleration float64 `yaml:"max_acceleration" help:"along each axis, m/s²" above:"0" max:"1e6"`
	Dt              float64 `yaml:"dt"               help:"seconds per step" above:"0" max:"1e3"`
}

// DefaultDoubleIntegrator returns one that accelerates at up to 2 m/s² along each axis.
func DefaultDoubleIntegrator() DoubleIntegrator { return DoubleIntegrator{MaxAcceleration: 2, Dt: 0.1} }

// Spec implements sim.System.
func (d DoubleIntegrator) Spec() sim.Spec {
	return sim.Spec{
		States:  []string{"x", "y", "vx", "vy"},
		Actions: []string{"ax", "ay"},
		Low:     []float64{-d.MaxAcceleration, -d.MaxAcceleration},
		High:    []float64{d.MaxAcceleration, d.MaxAcceleration},
		Start:   make([]float64, 4),
		Dt:      d.Dt,
	}
}

// Stepper implements sim.System.
func (d DoubleIntegrator) Stepper(int) sim.Step {
	return func(next, x, u sim.Batch) {
		for i := range 2 {
			vec.AddScaled(next[i], x[i], d.Dt, x[2+i])
			vec.AddScaled(next[i], next[i], d.Dt*d.Dt/2, u[i])
			vec.AddScaled(next[2+i], x[2+i], d.Dt, u[i])
		}
	}
}

// Draw implements sim.Drawer.
func (DoubleIntegrator) Draw(state []float64) []sim.Shape {
	return []sim.Shape{disc(state[0], state[1])}
}

// Unicycle is a differential drive, in Euler steps:
//
//	x' = speed cos(heading),  y' = speed sin(heading),  heading' = turn
type Unicycle struct {
	MaxSpeed float64 `yaml:"max_speed" help:"forward or back, m/s" above:"0" max:"1e6"`
	MaxTurn  float64 `yaml:"max_turn"  help:"rad/s" above:"0" max:"1e6"`
	Dt       float64 `yaml:"dt"        help:"seconds per step" above:"0" max:"1e3"`
}

// DefaultUnicycle returns one that drives at up to 1 m/s and turns at up to 2 rad/s.
func DefaultUnicycle() Unicycle { return Unicycle{MaxSpeed: 1, MaxTurn: 2, Dt: 0.1} }

// Spec implements sim.System.
func (c Unicycle) Spec() sim.Spec {
	return sim.Spec{
		States:  []string{"x", "y", "heading"},
		Actions: []string{"speed", "turn"},
		Low:     []float64{-c.MaxSpeed, -c.MaxTurn},
		High:    []float64{c.MaxSpeed, c.MaxTurn},
		Start:   make([]float64, 3),
		Dt:      c.Dt,
	}
}

// Stepper implements sim.System.
func (c Unicycle) Stepper(int) sim.Step {
	return func(next, x, u sim.Batch) {
		vec.SinCos(next[1], next[0], x[2])
		vec.AddProduct(next[0], x[0], c.Dt, u[0], next[0])
		vec.AddProduct(next[1], x[1], c.Dt, u[0], next[1])
		vec.AddScaled(next[2], x[2], c.Dt, u[1])
	}
}

// Draw implements sim.Drawer. The line points ahead.
func (Unicycle) Draw(state []float64) []sim.Shape {
	body := disc(state[0], state[1])
	sin, cos := math.Sincos(state[2])
	nose := sim.Point{X: state[0] + 2*Radius*cos, Y: state[1] + 2*Radius*sin}
	return []sim.Shape{body, {Form: sim.Line, Points: []sim.Point{body.Points[0], nose}, Radius: Radius / 4, Colour: 1}}
}
