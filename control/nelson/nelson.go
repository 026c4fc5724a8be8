// Package nelson turns a solution of Schrödinger's equation into a diffusion.
//
// For unit mass and Ψ = √ρ exp(iS/ħ), the process
//
//	dx = (v + u) dt + √ħ dB,   v = ∇S,   u = (ħ/2) ∇log ρ
//
// has the density ρ = |Ψ|² at all times. It is a stationary point of a control
// cost, but a saddle: a minimiser of that cost will not find it.
package nelson

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/chain"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

// A Diffusion is Nelson's process for a wave function.
type Diffusion struct {
	// Wave is Ψ, which need not be normalised. Several threads may call it at once.
	Wave func(x []float64, t float64) complex128
	Hbar float64 // for a mass m, give ħ/m
}

// Density returns |Ψ|².
func (d Diffusion) Density(x []float64, t float64) float64 {
	psi := d.Wave(x, t)
	return real(psi)*real(psi) + imag(psi)*imag(psi)
}

// Velocities returns the current velocity v = ħ Im ∇Ψ/Ψ and the osmotic velocity
// u = ħ Re ∇Ψ/Ψ. The forward drift is v + u and the backward one v - u. Where Ψ
// is 0 they are NaN.
func (d Diffusion) Velocities(x []float64, t float64) (current, osmotic []float64) {
	current, osmotic = make([]float64, len(x)), make([]float64, len(x))
	d.velocities(current, osmotic, slices.Clone(x), t)
	return current, osmotic
}

// velocities takes central differences over a span so short that Ψ hardly
// changes, whatever the units. It moves x and puts it back.
func (d Diffusion) velocities(current, osmotic, x []float64, t float64) {
	psi := d.Wave(x, t)
	for k, centre := range x {
		slope := cmplx.NaN()
		for h := 1e-5 * (1 + math.Abs(centre)); psi != 0 && h > 1e-40 && centre+h != centre; h /= 16 {
			x[k] = centre + h
			after := d.Wave(x, t) / psi
			x[k] = centre - h
			before := d.Wave(x, t) / psi
			slope = (after - before) / complex((centre+h)-(centre-h), 0)
			if cmplx.Abs(after-1)+cmplx.Abs(before-1) < 2e-4 {
				break
			}
		}
		x[k], current[k], osmotic[k] = centre, d.Hbar*imag(slope), d.Hbar*real(slope)
	}
}

// Lagrangian returns (v + u)·(v - u)/2 - V, given the potential V at x. Its mean
// under ρ is the running cost of which the process is a stationary point.
func (d Diffusion) Lagrangian(x []float64, t, potential float64) float64 {
	v, u := d.Velocities(x, t)
	return (vec.Dot(v, v)-vec.Dot(u, u))/2 - potential
}

// Draw returns count points, a row each, from the density at time t within the
// box between two corners. It resamples uniform points, which suits a few
// dimensions, and fails if too few of them find the density.
func (d Diffusion) Draw(count int, low, high []float64, t float64, seed uint64) (*mat.Dense, error) {
	if count < 1 || len(low) < 1 || len(low) != len(high) {
		return nil, fmt.Errorf("cannot draw %d points between %v and %v", count, low, high)
	}
	key, x := rng.Seed(seed).For("draw"), make([]float64, len(low))
	candidate := func(i int) []float64 {
		for k := range x {
			x[k] = low[k] + (high[k]-low[k])*key.At(i).At(k).Uniform()
		}
		return x
	}
	var weights []float64
	for size := 16 * count; size <= 1<<24+16*count; size *= 2 {
		for i := len(weights); i < size; i++ {
			weights = append(weights, d.Density(candidate(i), t))
		}
		if total := vec.Sum(weights); total > float64(count)*slices.Max(weights) { // then none is drawn twice
			vec.Scale(weights, 1/total, weights)
			points := mat.NewDense(count, len(x), nil)
			for row, i := range chain.Resample(weights, count, key.Uniform()) {
				points.SetRow(row, candidate(i))
			}
			return points, nil
		}
	}
	return nil, errors.New("the density fills too little of the box, or is not finite")
}

// Simulate returns a path from each row of start, with a row for each of the
// times t, t + dt, ..., t + steps dt. It uses Heun's method.
func (d Diffusion) Simulate(start mat.Matrix, t, dt float64, steps int, seed uint64) ([]*mat.Dense, error) {
	if !(d.Hbar > 0 && dt > 0) || steps < 0 {
		return nil, fmt.Errorf("ħ is %g, dt is %g and there are %d steps; all must be positive", d.Hbar, dt, steps)
	}
	count, dims := start.Dims()
	paths, errs := make([]*mat.Dense, count), make([]error, count)
	for i := range paths {
		paths[i] = mat.NewDense(steps+1, dims, nil)
		mat.Row(paths[i].RawRowView(0), i, start)
	}
	parallel.For(count, func(i int) { errs[i] = d.walk(paths[i], t, dt, rng.Seed(seed).For("walk").At(i)) })
	if i := slices.IndexFunc(errs, func(err error) bool { return err != nil }); i >= 0 {
		return nil, fmt.Errorf("path %d: %w", i, errs[i])
	}
	return paths, nil
}

func (d Diffusion) walk(path *mat.Dense, t, dt float64, key rng.Key) error {
	rows, dims := path.Dims()
	first, second, osmotic := make([]float64, dims), make([]float64, dims), make([]float64, dims)
	// The osmotic velocity is infinite at a node, and would throw a walker far away.
	fastest := math.Sqrt(2 * d.Hbar * float64(dims) / dt)
	drift := func(dst, x []float64, t float64) {
		d.velocities(dst, osmotic, x, t)
		vec.AddScaled(dst, dst, min(1, fastest/floats.Norm(osmotic, 2)), osmotic)
	}
	for step := range rows - 1 {
		x, next, now := path.RawRowView(step), path.RawRowView(step+1), t+float64(step)*dt
		key.At(step).Normals(next)
		vec.AddScaled(next, x, math.Sqrt(d.Hbar*dt), next)
		drift(first, x, now)
		vec.AddScaled(next, next, dt, first)
		drift(second, next, now+dt)
		if floats.HasNaN(second) { // the guess went through a hard wall, so stay
			copy(next, x)
		} else {
			vec.Sub(second, second, first)
			vec.AddScaled(next, next, dt/2, second)
		}
		if floats.HasNaN(first) {
			return fmt.Errorf("the wave function is 0 or not finite at %v, at time %g", x, now)
		}
		if d.Wave(next, now+dt) == 0 {
			copy(next, x)
		}
	}
	return nil
}
