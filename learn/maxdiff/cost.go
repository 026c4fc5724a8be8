package maxdiff

import (
	"context"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

const (
	rehearsals                    = 6000 // updates in which Pursue learns
	trialEpisodes, trialDecisions = 4, 120
)

// Pursue gives a trained agent a new objective, with no step of the task: to minimise the
// sum of a cost of each action and the observation after it. The replay's rewards are
// overwritten, so the agent is then for acting, not for more training.
//
// It tries two ways in its model, and keeps the one that costs less there. A value and
// a policy that are learned anew from the replay see far ahead. Plain MPPI on the cost
// sees only its horizon, but also coordinates that the networks ignore, and costs unlike
// any in the replay.
func (a *Agent) Pursue(cost task.Func) error {
	l := a.learner
	worst, err := l.memory.Relabel(cost)
	if err != nil {
		return err
	}
	// What followed a decision served another end, so a target sums only its own reward.
	// No new data will come, so there is nothing to explore for.
	l.s.NStep, l.s.Alpha, l.s.Anneal = 1, 0, rehearsals/8
	if err := l.begin(); err != nil {
		return err
	}
	l.memory.Rehearse(rehearsals, l.Update)
	planning, learned := l.s.Settings, l.trial(cost, worst)
	if err := l.planFor(formula{l.model, cost}, forFormula(planning)); err != nil {
		return err
	}
	if a.plain = l.trial(cost, worst) < learned; a.plain {
		return nil
	}
	return l.planFor(l.method, planning)
}

// trial returns the cost of some episodes in the model, with its noise, from where the
// last real ones began. A decision after a termination costs worst.
func (l *learner) trial(cost task.Func, worst float64) (total float64) {
	m, g, evaluate := l.memory, nn.NewGraph(1), cost.Batch(1)
	action, paid := sim.NewBatch(m.TaskActions(), 1), []float64{0}
	for episode, start := range m.Starts(trialEpisodes) {
		d, alive := offpolicy.Decision{State: start, Action: make([]float64, m.Actions)}, 1.0
		for t := range trialDecisions {
			d.Key = rng.Seed(0).At(episode).At(t)
			if l.Decide(context.Background(), &d) != nil {
				return math.Inf(1)
			}
			g.Reset()
			x, u := sim.View(slices.Clone(d.State), m.States), g.Zeros(m.Actions)
			vec.Clamp(d.Action, d.Action, -1, 1)
			sim.Batch(u.Value()).Set(0, d.Action)
			m.Choose(u.Value())
			predicted, next := l.model.predict(m.Encode(g, x), u), sim.View(d.State, m.States)
			m.Follow(next, x, u.Value(), predicted.sample(d.Key.For("model")))
			m.ToTask(action, u.Value())
			evaluate(paid, next, action)
			alive *= predicted.survival().Row(0)[0]
			total += alive*paid[0] + (1-alive)*max(worst, paid[0])
		}
	}
	return total
}
