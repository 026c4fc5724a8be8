package offpolicy

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"

	"github.com/caliber/caliber/learn"
)

// A Migrator is a Method whose checkpoints of format 1 need converting.
type Migrator interface {
	// Migrate fills state, which is the whole agent's, from what load can read.
	Migrate(state learn.State, load func(learn.State) error) error
	// MigrateReplay fills the Memory, through Restore, from what load can read.
	MigrateReplay(load func(*learn.Replay) error) error
}

func (a *Agent) stateOfFormat1() learn.State {
	m, state := a.memory, a.method.State()
	state["hold"], state["decisions"], state["can_end"] = &m.repeat, &m.decisions, &m.terminates
	state["updates"], state["due"] = &a.updates, &a.due
	state["probe.trace"], state["probe.age"], state["probe.steps"] = a.probe.trace, a.probe.age, &a.probe.steps
	m.statistics.save(state, "scaler")
	return state
}

func (w *window) state() learn.State {
	return learn.State{"history.changes": &w.changes, "history.actions": &w.actions, "history.ramp": &w.ramp}
}

// State implements learn.Agent.
func (a *Agent) State() learn.State {
	state := a.stateOfFormat1()
	maps.Copy(state, a.memory.state())
	state["origin"], state["fences"], state["distinct"] = a.memory.origin, a.memory.fenceState, &a.memory.distinct
	state["terminations"] = &a.memory.terminations
	state["history.tested"], state["probe.episode"] = &a.tested, a.probe.episode
	if state["offline"] = new(a.memory.Offline()); a.memory.Offline() {
		a.memory.support.adam.State(state, "support")
	}
	return state
}

// Load implements learn.Loader. The window and whether the agent is offline come first,
// since they size the rest.
func (a *Agent) Load(load func(learn.State) error) error {
	var w window
	err := load(w.state())
	if errors.Is(err, fs.ErrNotExist) {
		return a.loadFormat1(load)
	} else if err != nil {
		return err
	}
	if w.changes < 0 || w.actions < w.changes || w.actions > a.config.longestWindow() {
		return errors.New("the agent was trained with a longer history than the settings allow")
	}
	if err := a.setWindow(w); err != nil {
		return err
	}
	var offline bool
	if err := load(learn.State{"offline": &offline}); err != nil {
		return err
	}
	a.setOffline(offline)
	if err := load(a.State()); err != nil {
		return err
	}
	if stated := a.config.window(a.memory.repeat); w.changes < stated.changes || w.actions < stated.actions {
		return errors.New("the agent was trained with a shorter history or delay than the settings state")
	}
	return a.checkCounts()
}

func (a *Agent) loadFormat1(load func(learn.State) error) error {
	a.format1, a.tested, a.memory.distinct = true, true, enoughDistinct
	if migrator, ok := a.method.(Migrator); ok {
		return cmp.Or(migrator.Migrate(a.State(), load), a.checkCounts())
	}
	return cmp.Or(load(a.stateOfFormat1()), a.checkCounts())
}

// checkCounts refuses loaded counts that no run could have reached.
func (a *Agent) checkCounts() error {
	m, probing := a.memory, a.memory.repeat == 0
	if min(m.repeat, m.decisions, m.terminations, m.statistics.count, a.updates, a.probe.steps) < 0 || probing && a.probe.steps >= probeSteps || !(a.due < 1e12) {
		return errors.New("the agent's counts of steps and updates are impossible")
	}
	return nil
}

// LoadReplay implements learn.Loader.
func (a *Agent) LoadReplay(load func(*learn.Replay) error) error {
	m := a.memory
	var err error
	if migrator, ok := a.method.(Migrator); ok && a.format1 {
		err = migrator.MigrateReplay(load)
	} else {
		err = load(m.replay)
	}
	m.decisions = max(m.decisions, m.Len())
	if a.format1 {
		m.upgrade()
	}
	m.findOutliers()
	return err
}

// upgrade completes a replay of format 1, which has no fences, counted its
// outliers in the statistics, and marks its newest row as continued in advance.
func (m *Memory) upgrade() {
	if n := m.Len(); n > 0 && *m.row(n - 1).ending == continued {
		*split(m.layout, m.replay.Edit(n-1)).ending = truncated
	}
	m.fitFences()
	if m.findOutliers() {
		m.recount()
	}
}

// Restore adds a decision of format 1 to the replay, and not to the statistics.
// Its state is measured from the origin.
func (m *Memory) Restore(state, change, action []float32, reward float32, terminates bool) {
	row := split(m.layout, m.replay.Add())
	copy(row.state, state)
	copy(row.change, change)
	copy(row.action, action)
	copy(row.nextAction, action)
	*row.reward, *row.ending, *row.brief = reward, truncated, 0
	if terminates {
		*row.ending, m.terminates = terminated, true
	}
}
