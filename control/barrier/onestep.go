package barrier

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/sim"
)

// Settings configure a filter. Rate and Order are for a OneStep, and Reserve for a Backup.
type Settings struct {
	Rate    float64 `yaml:"rate"  help:"share of its margin that the system may lose in one step" above:"0" max:"1"`
	Order   int     `yaml:"order" help:"steps that an action takes to reach the margin" min:"1" max:"8"`
	Reserve float64 `yaml:"reserve" help:"share of its margin that the backup policy must leave, to allow for an error in the model" min:"0" max:"0.99"`
}

// Defaults returns the settings for a system whose action is a velocity.
func Defaults() Settings { return Settings{Rate: 0.5, Order: 1} }

// OneStep is the discrete-time control barrier filter. It looks for the action
// nearest to the one asked for, measured in half-ranges, such that
//
//	h(next) >= (1 - Rate) h(x)
//
// For a higher Order it filters h(next) - (1 - Rate) h(x) in the place of h, and so
// on, which holds if all those functions start out at 0 or above.
type OneStep struct {
	set              Set
	settings         Settings
	step             func(next, x, u []float64)
	low, high, scale []float64

	path                                     sim.Batch // states, the present one first
	margins                                  []float64
	requested, trial, previous, slope, found []float64
}

// NewOneStep returns the filter that keeps a system in the set.
func NewOneStep(system sim.System, set Set, s Settings) (*OneStep, error) {
	if err := limits.Check(s); err != nil {
		return nil, err
	}
	spec := system.Spec()
	r := sim.NewBatch(6, len(spec.Low))
	f := &OneStep{
		set: set, settings: s, step: sim.Single(system), low: spec.Low, high: spec.High,
		path: sim.NewBatch(s.Order+1, len(spec.States)), margins: make([]float64, s.Order+1),
		scale: r[0], requested: r[1], trial: r[2], previous: r[3], slope: r[4], found: r[5],
	}
	for i := range f.scale {
		f.scale[i] = (f.high[i] - f.low[i]) / 2
		if math.IsInf(f.scale[i], 0) {
			f.scale[i] = 1
		}
	}
	return f, nil
}

// slack is at least 0 for a safe action.
func (f *OneStep) slack(u []float64) float64 {
	h := f.margins
	for t, x := range f.path {
		if t > 0 {
			f.step(x, f.path[t-1], u)
		}
		h[t] = f.set.Margin(x)
	}
	for ; len(h) > 1; h = h[:len(h)-1] {
		for t := range len(h) - 1 {
			h[t] = h[t+1] - (1-f.settings.Rate)*h[t]
		}
	}
	if f.set.Passage != nil {
		return min(h[0], f.set.Passage(f.path[0], f.path[1]))
	}
	return h[0]
}

// Filter implements Filter.
func (f *OneStep) Filter(u, x []float64) error {
	copy(f.path[0], x)
	clip(f.requested, u, f.low, f.high)
	copy(u, f.requested)
	met := f.slack(u) >= 0 || f.descend(u) || f.retreat(u)
	if !met && f.settings.Order == 1 { // no action loses so little, but the best may still be safe
		met = !math.IsNaN(f.slack(u))
	}
	if !met || !f.set.Holds(x, f.path[1]) {
		return ErrNoSafeAction
	}
	return nil
}

// descend solves the linearised problem again and again about its last solution,
// and reports whether that ends at a safe action.
func (f *OneStep) descend(u []float64) bool {
	const spare = 1e-10
	for range 40 {
		slack, reach := f.slack(u), 0.0 // reach is what the actions can do to the slack
		for i := range u {
			delta := 1e-6 * cmp.Or(f.scale[i], 1)
			copy(f.trial, u)
			f.trial[i] += delta
			ahead := f.slack(f.trial)
			f.trial[i] -= 2 * delta
			f.slope[i] = (ahead - f.slack(f.trial)) / (2 * delta)
			reach += math.Abs(f.slope[i]) * f.scale[i]
		}
		if floats.HasNaN(f.slope) {
			break
		}
		copy(f.previous, u)
		f.project(u, floats.Dot(f.slope, u)-slack+10*spare*reach)
		if floats.EqualApprox(u, f.previous, spare) {
			break
		}
	}
	return f.slack(u) >= 0
}

// project sets u to the action nearest to the one requested with slope·u >= least, or as
// near to that as the bounds allow. Each round leaves one more action at its bound.
func (f *OneStep) project(u []float64, least float64) {
	copy(u, f.requested)
	for range u {
		direction := f.trial
		for i, a := range f.slope {
			direction[i] = a * f.scale[i] * f.scale[i]
			if a > 0 && u[i] >= f.high[i] || a < 0 && u[i] <= f.low[i] {
				direction[i] = 0
			}
		}
		deficit, gain := least-floats.Dot(f.slope, u), floats.Dot(f.slope, direction)
		if !(deficit > 0 && gain > 0) {
			return
		}
		floats.AddScaled(u, deficit/gain, direction)
		clip(u, u, f.low, f.high)
	}
}

// retreat serves where the margin has kinks or plateaus. It finds the safest of a
// few plain actions, and goes from there toward the one requested for as long as is safe.
func (f *OneStep) retreat(u []float64) bool {
	best := f.slack(u)
	copy(f.found, u)
	try := func() {
		clip(f.trial, f.trial, f.low, f.high)
		if slack := f.slack(f.trial); slack > best || math.IsNaN(best) {
			best = slack
			copy(f.found, f.trial)
		}
	}
	clear(f.trial)
	try()
	for i := range u {
		for _, halfRanges := range [...]float64{-2, -1, 1, 2} {
			copy(f.trial, f.found)
			f.trial[i] += halfRanges * f.scale[i]
			try()
		}
	}
	copy(u, f.found)
	for share, stride := 0.0, 0.5; best >= 0 && stride > 1e-6; stride /= 2 {
		for i := range u {
			f.trial[i] = f.found[i] + (share+stride)*(f.requested[i]-f.found[i])
		}
		if f.slack(f.trial) >= 0 {
			share += stride
			copy(u, f.trial)
		}
	}
	return f.slack(u) >= 0
}
