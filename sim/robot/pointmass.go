// Package robot has the equations of motion of the built-in robots. Each is a
// struct of physical parameters that is a sim.System and a sim.Drawer. Units
// are SI, and angles are radians, anticlockwise.
package robot

import (
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// PointMass is a planar double integrator whose x axis is hard to move along:
//
//	x' = Beta vx,  y' = vy,  v' = u
//
// in Euler steps of 0.1 s.
type PointMass struct {
	Beta float64 `yaml:"beta" help:"how readily x responds: 1 is like y, 0 is not at all" min:"0" max:"1000"`
}

const pointMassDt = 0.1

// Spec implements sim.System.
func (PointMass) Spec() sim.Spec {
	return sim.Spec{
		States:  []string{"x", "y", "vx", "vy"},
		Actions: []string{"ax", "ay"},
		Low:     []float64{-1, -1},
		High:    []float64{1, 1},
		Start:   []float64{-1, -1, 0, 0},
		Dt:      pointMassDt,
	}
}

// Stepper implements sim.System.
func (p PointMass) Stepper(int) sim.Step {
	return func(next, x, u sim.Batch) {
		vec.AddScaled(next[0], x[0], pointMassDt*p.Beta, x[2])
		vec.AddScaled(next[1], x[1], pointMassDt, x[3])
		vec.AddScaled(next[2], x[2], pointMassDt, u[0])
		vec.AddScaled(next[3], x[3], pointMassDt, u[1])
	}
}

// Draw implements sim.Drawer. The ring marks the origin.
func (PointMass) Draw(state []float64) []sim.Shape {
	return []sim.Shape{
		{Form: sim.Ring, Points: []sim.Point{{}}, Radius: 0.1},
		{Form: sim.Disc, Points: []sim.Point{{X: state[0], Y: state[1]}}, Radius: 0.06, Colour: 1, Trail: true},
	}
}
