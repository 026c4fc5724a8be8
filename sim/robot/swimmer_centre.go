package robot

import (
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// Progress returns a function that writes, for batches of that size, the x of the
// centre of mass. Unlike the state's own x, it cannot be gained by changing shape.
func (s Swimmer) Progress(samples int) func(dst []float64, x sim.Batch) {
	r := sim.NewBatch(3, samples)
	sin, cos, angle := r[0], r[1], r[2]
	return func(dst []float64, x sim.Batch) {
		copy(dst, x[0])
		clear(angle)
		for link := range 3 {
			vec.Add(angle, angle, x[2+link])
			vec.SinCos(sin, cos, angle)
			reach := swimmerReach[0][link] + swimmerReach[1][link] + s.TailMass*swimmerReach[2][link]
			vec.AddScaled(dst, dst, reach/(2+s.TailMass), cos)
		}
	}
}
