package learn

import (
	"fmt"
	"maps"
	"slices"

	"github.com/caliber/caliber/env"
)

// Under returns the same memory with every name put in a folder.
func (s State) Under(folder string) State {
	named := make(State, len(s))
	for name, value := range s {
		named[folder+"/"+name] = value
	}
	return named
}

// Clone returns a copy that shares no memory with s.
func (s State) Clone() State {
	clone := make(State, len(s))
	for name, value := range s {
		switch v := value.(type) {
		case []float32:
			clone[name] = slices.Clone(v)
		case []float64:
			clone[name] = slices.Clone(v)
		case *float64:
			clone[name] = new(*v)
		case *int:
			clone[name] = new(*v)
		case *uint64:
			clone[name] = new(*v)
		case *bool:
			clone[name] = new(*v)
		default:
			panic(fmt.Sprintf("learn: state %q is a %T", name, value))
		}
	}
	return clone
}

// Snapshot returns a copy of all that Resume needs, apart from the agent's
// replay: the states of the loop, the agent and, if it is an env.Saver, the
// task, under "loop", "agent" and "task".
func (l *Loop) Snapshot() State {
	state := l.state()
	if saver, ok := l.task.(env.Saver); ok {
		state["task/state"] = saver.Save()
	}
	return state.Clone()
}

// Resume continues in a new loop, with a new agent, from a Snapshot that load
// copies into the State that it is given. If this is the same task and it is an
// env.Saver, the run goes on exactly as if it had not stopped. Otherwise a new
// episode begins, and cut reports whether one was left unfinished.
func (l *Loop) Resume(load func(State) error, sameTask bool) (cut bool, err error) {
	if err := load(l.state()); err != nil {
		return false, err
	}
	saver, ok := l.task.(env.Saver)
	if !ok || !sameTask || !l.underway {
		cut = l.underway
		l.abandon()
		return cut, nil
	}
	saved := saver.Save()
	if err := load(State{"task/state": saved}); err != nil {
		return false, err
	}
	return false, saver.Restore(saved)
}

func (l *Loop) state() State {
	state := State{
		"steps": &l.steps, "episodes": &l.episodes, "misses": &l.misses,
		"underway": &l.underway, "length": &l.length, "return": &l.total,
		"observation": l.observation,
	}.Under("loop")
	maps.Copy(state, l.agent.State().Under("agent"))
	return state
}
