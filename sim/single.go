package sim

import "github.com/caliber/caliber/vec"

// Get copies sample i to dst.
func (b Batch) Get(dst []float64, i int) {
	for c, row := range b {
		dst[c] = row[i]
	}
}

// Set copies x to sample i.
func (b Batch) Set(i int, x []float64) {
	for c, row := range b {
		row[i] = x[c]
	}
}

// Fill copies x to every sample.
func (b Batch) Fill(x []float64) {
	for c, row := range b {
		vec.Fill(row, x[c])
	}
}

// Single returns a system's step for one sample, in which next may be x. It
// serves one goroutine.
func Single(system System) func(next, x, u []float64) {
	spec, step := system.Spec(), system.Stepper(1)
	to, from, action := NewBatch(len(spec.States), 1), NewBatch(len(spec.States), 1), NewBatch(len(spec.Actions), 1)
	return func(next, x, u []float64) {
		from.Set(0, x)
		action.Set(0, u)
		step(to, from, action)
		to.Get(next, 0)
	}
}

// Plain returns the System of a function that steps one sample. The function may
// be called from several threads at once.
func Plain(spec Spec, step func(next, x, u []float64)) System { return plain{spec, step} }

type plain struct {
	spec Spec
	step func(next, x, u []float64)
}

func (p plain) Spec() Spec { return p.spec }

func (p plain) Stepper(samples int) Step {
	n := len(p.spec.States)
	to, from, action := make([]float64, n), make([]float64, n), make([]float64, len(p.spec.Actions))
	return func(next, x, u Batch) {
		for i := range samples {
			x.Get(from, i)
			u.Get(action, i)
			p.step(to, from, action)
			next.Set(i, to)
		}
	}
}
