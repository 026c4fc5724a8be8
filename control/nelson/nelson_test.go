package nelson_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/control/nelson"
	ct "github.com/caliber/caliber/internal/chaintest"
	"github.com/caliber/caliber/internal/must"
)

const hbar, omega = 0.5, 2.0

func Example() {
	ground := nelson.Diffusion{Hbar: 1, Wave: func(x []float64, t float64) complex128 {
		return cmplx.Exp(complex(-x[0]*x[0]/2, -t/2))
	}}
	_, osmotic := ground.Velocities([]float64{0.3}, 0)
	fmt.Printf("%.3f\n", osmotic)
	// Output: [-0.300]
}

// packet is a Gaussian whose phase carries its moving centre and changing width.
func packet(shape func(t float64) (centre, speed, sd, growth float64)) nelson.Diffusion {
	return nelson.Diffusion{Hbar: hbar, Wave: func(x []float64, t float64) complex128 {
		centre, speed, sd, growth := shape(t)
		y := x[0] - centre
		return cmplx.Exp(complex(-y*y/(4*sd*sd)-math.Log(2*math.Pi*sd*sd)/4, (speed*y+growth/sd*y*y/2)/hbar))
	}}
}

var (
	groundSD = math.Sqrt(hbar / (2 * omega))
	coherent = packet(func(t float64) (_, _, _, _ float64) {
		return math.Cos(omega * t), -omega * math.Sin(omega*t), groundSD, 0
	})
)

func expect(d nelson.Diffusion, t float64, f func(x []float64, potential float64) float64) float64 {
	return quad.Fixed(func(x float64) float64 { return d.Density(ct.Of(x), t) * f(ct.Of(x), omega*omega*x*x/2) }, -4, 4, 120, nil, 0)
}

func runningCost(d nelson.Diffusion, t float64) float64 {
	return expect(d, t, func(x []float64, potential float64) float64 { return d.Lagrangian(x, t, potential) })
}

func TestCoherentStateWorkedCase(t *testing.T) {
	v, u := coherent.Velocities(ct.Of(0.3), 0.4)
	ct.Near(t, "ρ, v, u, drift", 1e-8, ct.Of(coherent.Density(ct.Of(0.3), 0.4), v[0], u[0], v[0]+u[0]), 0.6012631328, -1.434712182, 0.7934134187, -0.6412987631)
	energy := expect(coherent, 0.4, func(x []float64, potential float64) float64 {
		v, u := coherent.Velocities(x, 0.4)
		return (v[0]*v[0]+u[0]*u[0])/2 + potential
	})
	ct.Near(t, "energy, cost", 1e-8, ct.Of(energy, runningCost(coherent, 0.4)), 2.5, -0.4416009554)
}

func TestTheGroundStateIsASaddle(t *testing.T) {
	for j, want := range []float64{-0.5, -0.5027935675, -0.4855179646} {
		k := float64(j) * math.Pi
		d := packet(func(t float64) (_, _, _, _ float64) {
			return 0, 0, groundSD + 0.05*math.Sin(k*t), 0.05 * k * math.Cos(k*t)
		})
		ct.Near(t, "cost", 1e-8, ct.Of(quad.Fixed(func(t float64) float64 { return runningCost(d, t) }, 0, 1, 24, nil, 0)), want)
	}
}

func TestVelocitiesInAnyUnits(t *testing.T) {
	d := nelson.Diffusion{Hbar: 1e-4, Wave: func(x []float64, _ float64) complex128 {
		return cmplx.Exp(complex(-x[0]*x[0]/2e-20, 3e10*x[1]))
	}}
	v, u := d.Velocities(ct.Of(1e-10, 0), 0)
	ct.Near(t, "v, u", 1e-7, append(v, u...), 0, 3e6, -1e6, 0)
}

func ends(d nelson.Diffusion, low, high, dt float64, steps int) (x []float64) {
	start := must.Get(d.Draw(4000, ct.Of(low), ct.Of(high), 0, 1))
	for _, path := range must.Get(d.Simulate(start, 0, dt, steps, 1)) {
		x = append(x, path.At(steps, 0))
	}
	return x
}

func TestWalkersFollowTheDensity(t *testing.T) {
	ct.Near(t, "coherent", 0.015, ct.Of(stat.MeanStdDev(ends(coherent, -2, 4, 0.04, 25), nil)), math.Cos(omega), groundSD)

	box := nelson.Diffusion{Hbar: 1, Wave: func(x []float64, _ float64) complex128 { // hard walls and a node
		if math.Abs(x[0]) >= 1 {
			return 0
		}
		return complex(math.Sin(math.Pi*x[0]), 0)
	}}
	ct.Near(t, "box", 0.025, ct.Of(stat.MeanStdDev(ends(box, -1, 1, 0.002, 100), nil)), 0, math.Sqrt(1.0/3-1/(2*math.Pi*math.Pi)))
	_, err := box.Simulate(mat.NewDense(1, 1, ct.Of(2)), 0, 0.1, 1, 1)
	must.Fail(t, err, "path 0: the wave function is 0")
}
