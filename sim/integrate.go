package sim

import "github.com/caliber/caliber/vec"

// A Field writes to rate the time derivatives of the states x under the actions u.
type Field func(rate, x, u Batch)

// Euler returns the step x + dt f(x, u).
func Euler(f Field, dt float64) Step {
	return func(next, x, u Batch) {
		f(next, x, u)
		next.addScaled(x, dt, next)
	}
}

// RK4 returns the classical Runge-Kutta step of dt, with the actions held, for
// batches of that size.
func RK4(f Field, dt float64, coordinates, samples int) Step {
	rate, trial := NewBatch(coordinates, samples), NewBatch(coordinates, samples)
	return func(next, x, u Batch) {
		f(rate, x, u)
		next.addScaled(x, dt/6, rate)
		for _, stage := range [...]struct{ reach, weight float64 }{{0.5, 2}, {0.5, 2}, {1, 1}} {
			trial.addScaled(x, stage.reach*dt, rate)
			f(rate, trial, u)
			next.addScaled(next, stage.weight*dt/6, rate)
		}
	}
}

// Repeat returns the step that takes the given one n times, with the actions held.
func Repeat(step Step, n, coordinates, samples int) Step {
	if n == 1 {
		return step
	}
	spare := NewBatch(coordinates, samples)
	return func(next, x, u Batch) {
		for left := n; left > 0; left-- {
			to := [...]Batch{spare, next}[left%2]
			step(to, x, u)
			x = to
		}
	}
}

// addScaled sets b = x + a y.
func (b Batch) addScaled(x Batch, a float64, y Batch) {
	for i := range b {
		vec.AddScaled(b[i], x[i], a, y[i])
	}
}
