package synthesis

import (
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A correction makes a model step more like its plant: f(x, gains u) + drift. Its numbers may
// change between steps. The zero value is none.
type correction struct{ gains, drift []float64 }

// corrected returns the system with the correction. One that another process simulates has no drift.
func (c correction) corrected(system sim.System) sim.System {
	if c.gains == nil {
		return system
	} else if remote, ok := system.(sim.Remote); ok {
		return correctedRemote{remote, correction{gains: c.gains}}
	}
	return correctedSystem{system, c}
}

func (c correction) stepper(system sim.System, samples int) sim.Step {
	step, effective := system.Stepper(samples), sim.NewBatch(len(c.gains), samples)
	if samples == 1 {
		return func(next, x, u sim.Batch) {
			for i, gain := range c.gains {
				effective[i][0] = gain * u[i][0]
			}
			step(next, x, effective)
			for k, drift := range c.drift {
				next[k][0] += drift
			}
		}
	}
	return func(next, x, u sim.Batch) {
		step(next, x, c.scale(effective, u))
		for k, drift := range c.drift {
			if drift != 0 {
				vec.Affine(next[k], 1, next[k], drift)
			}
		}
	}
}

func (c correction) scale(dst, u sim.Batch) sim.Batch {
	for i, gain := range c.gains {
		vec.Scale(dst[i], gain, u[i])
	}
	return dst
}

type correctedSystem struct {
	sim.System
	correction
}

func (s correctedSystem) Stepper(samples int) sim.Step { return s.stepper(s.System, samples) }

type correctedRemote struct {
	sim.Remote
	correction
}

func (s correctedRemote) Stepper(samples int) sim.Step { return s.stepper(s.Remote, samples) }

func (s correctedRemote) Rollout(states, actions []sim.Batch) {
	effective := make([]sim.Batch, len(actions))
	for t, u := range actions {
		effective[t] = s.scale(sim.NewBatch(len(u), len(u[0])), u)
	}
	s.Remote.Rollout(states, effective)
}
