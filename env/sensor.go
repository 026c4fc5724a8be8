package env

import (
	"fmt"
	"maps"
	"slices"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/task/model"
)

// A Sensor turns a task's observations into states of a model.
type Sensor struct {
	system sim.System
	read   []func(observation []float64) float64 // for each state; nil where the model supplies it
}

// NewSensor takes each state from its formula in observe, or else from the number of
// the same name, or else, if the sizes agree, from the number in its place. The task may
// leave out the clock and whatever the other states determine.
func NewSensor(system sim.System, size int, names []string, observe map[string]string) (*Sensor, error) {
	states, needed := system.Spec().States, Observed(system)
	symbols := numbered("observation", size)
	for _, name := range slices.Sorted(maps.Keys(observe)) {
		if !slices.Contains(states, name) {
			return nil, fmt.Errorf("observe: unknown state %q%s", name, settings.Suggest(name, states))
		}
	}
	inOrder := (size == needed || size == len(states)) && !slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(states, name) && slices.Index(states, name) != slices.Index(names, name)
	})
	s := &Sensor{system: system, read: make([]func([]float64) float64, len(states))}
	for k, name := range states {
		place := slices.Index(names, name)
		if place < 0 && inOrder && k < size {
			place = k
		}
		switch text := observe[name]; {
		case text != "":
			program, err := formula.Compile("observe."+name, text, symbols, names) // the names are a second set of inputs
			if err != nil {
				return nil, err
			}
			value := model.Func(program).Single(sim.Spec{Start: make([]float64, size), Low: make([]float64, len(names))})
			s.read[k] = func(observation []float64) float64 { return value(observation, observation) }
		case place >= 0:
			s.read[k] = func(observation []float64) float64 { return observation[place] }
		case k < needed:
			if names == nil {
				return nil, fmt.Errorf("the observation has %d numbers, but the model's state is %v; if they differ, set observe.%s to a formula of observation[0] and so on", size, states[:needed], name)
			}
			return nil, fmt.Errorf("the observation is %v, which lacks the model's state %s; set observe.%[2]s to a formula of those names", names, name)
		}
	}
	return s, nil
}

// Observed returns how many of a model's first states an observation must give.
func Observed(system sim.System) int {
	states := system.Spec().States
	if remote, ok := system.(sim.Remote); ok {
		return remote.Independent()
	} else if states[len(states)-1] == sim.Clock {
		return len(states) - 1
	}
	return len(states)
}

// Measure overwrites the states that an observation gives or determines.
func (s *Sensor) Measure(state, observation []float64) {
	for k, read := range s.read {
		if read != nil {
			state[k] = read(observation)
		}
	}
	if remote, ok := s.system.(sim.Remote); ok && !slices.ContainsFunc(state, unusable) {
		remote.Derive(state)
	}
}
