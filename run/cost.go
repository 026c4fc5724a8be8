package run

import (
	"path/filepath"

	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
	"github.com/caliber/caliber/sim"
)

// pursue turns a restored agent to the setting cost, and returns that as a function. It
// returns nil if there is no such setting.
func (s Saved) pursue(c Config, agent learn.Agent) (cost func(next, action []float64) float64, err error) {
	if c.Cost == "" {
		return nil, nil
	}
	planner, ok := agent.(*maxdiff.Agent)
	if !ok {
		return nil, requestf("cost needs an agent with a model, maxdiff or mppi, and this is %s", c.AgentName())
	}
	spec := c.Spec.Env()
	formula, err := spec.Formula("cost", c.Cost)
	if err != nil {
		return nil, request(err)
	}
	err = c.readAgent(filepath.Join(s.Dir, checkpointFile), func(a archive) error { return learn.LoadReplay(agent, a.loadReplay) })
	if err != nil {
		return nil, err
	}
	return formula.Single(sim.Spec{Start: make([]float64, spec.Observations), Low: spec.Low}), planner.Pursue(formula)
}
