package sac

import (
	"cmp"
	"context"
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/sim"
)

// A learner is the offpolicy.Method: the networks and their losses.
type learner struct {
	s        Settings
	memory   *offpolicy.Memory
	actor    *nn.Adam
	critics  [2]*nn.Adam
	logAlpha nn.Scalar
	trainer  *nn.Trainer

	acting  *nn.Graph // of one sample
	present sim.Batch
	// Means over the last batch.
	criticLossMean, valueMean, logDensityMean float64
}

func newLearner(m *offpolicy.Memory, s Settings, key rng.Key) *learner {
	l := &learner{s: s, memory: m, acting: nn.NewGraph(1), present: sim.NewBatch(m.States, 1)}
	l.logAlpha.Set(math.Log(s.Temperature))
	for i := range l.critics {
		q := nn.New(m.Features()+m.Actions, s.Hidden, 1, 0, key.For("critic").At(i))
		l.critics[i] = nn.NewAdam(q, s.Batch)
		l.critics[i].Target, l.critics[i].Tau = q.Clone(), s.Tau
	}
	l.actor = nn.NewAdam(nn.New(m.Features(), s.Hidden, m.PolicyOutputs(), 3e-3, key.For("actor")), s.Batch)
	optimisers := []*nn.Adam{l.critics[0], l.critics[1], l.actor}
	l.trainer = nn.NewTrainer(parallel.NewTeam(0), s.Batch, optimisers, l.criticLoss, l.actorLoss)
	return l
}

// criticLoss is the soft Bellman error of both critics, with the clipped double Q
// of TD3 (Fujimoto and others, 2018):
//
//	L = Σ (Q(s, a) - y)²/2
//	y = r + γ (1 - terminated) (min Q_target(s', a') - α log π(a'|s')),  a' ~ π(s')
func (l *learner) criticLoss(g *nn.Graph) *nn.Var {
	b := l.memory.Sample(g)
	reward, discount, _ := b.Return(1, l.s.Discount, 1/l.rewardUnit(), 0)
	next := b.Next()
	nextAction, logDensity := l.memory.Policy(g.Apply(l.actor.Net, next)).Sample(b.Key.For("next"))
	nextQ := g.Apply(l.critics[0].Target, next, nextAction).Min(g.Apply(l.critics[1].Target, next, nextAction))
	nextQ = l.memory.Pessimistic(nextQ, l.rewardUnit(), next, nextAction)
	y := reward.Add(discount.Mul(nextQ.Sub(logDensity.Scale(l.alpha()))))

	state, action := b.State(), b.Action()
	first := nn.SquaredError(g.Train(l.critics[0], state, action), y)
	second := nn.SquaredError(g.Train(l.critics[1], state, action), y)
	return first.Add(second).Report(&l.criticLossMean)
}

// actorLoss is, up to a constant, the divergence of π from exp(Q/α):
//
//	L = α log π(a|s) - min Q(s, a),  a ~ π(s)
func (l *learner) actorLoss(g *nn.Graph) *nn.Var {
	b := l.memory.Sample(g)
	state := b.State()
	policy := l.memory.Policy(g.Train(l.actor, state))
	action, logDensity := policy.Sample(b.Key.For("now"))
	q := policy.Expect(action, func(a *nn.Var) *nn.Var {
		least := g.Apply(l.critics[0].Net, state, a).Min(g.Apply(l.critics[1].Net, state, a))
		return l.memory.Pessimistic(least, l.rewardUnit(), state, a)
	})
	return logDensity.Report(&l.logDensityMean).Scale(l.alpha()).Sub(q.Report(&l.valueMean))
}

// Update steps the critics, the actor and the temperature together, each by its
// gradient on one batch. The temperature's loss is
//
//	L = log α (entropy - target)
func (l *learner) Update(t int) {
	l.trainer.Step(l.s.Rate)
	if l.s.Tune {
		l.logAlpha.Step(-l.logDensityMean-l.memory.TargetEntropy(l.s.Entropy), l.s.Rate, t)
		l.logAlpha.Set(min(max(l.logAlpha.Value(), -20), 20))
	}
}

// alpha is the temperature.
func (l *learner) alpha() float64 {
	if !l.s.Tune {
		return l.s.Temperature
	}
	return math.Exp(l.logAlpha.Value())
}

// rewardUnit is the reward that the critics count as 1: the largest so far.
func (l *learner) rewardUnit() float64 {
	least, most := l.memory.RewardRange()
	return cmp.Or(max(-least, most), 1)
}

// Decide draws from the policy or, outside training, takes its mode.
func (l *learner) Decide(_ context.Context, d *offpolicy.Decision) error {
	g := l.acting
	g.Reset()
	l.present.Set(0, d.State)
	policy := l.memory.Policy(g.Apply(l.actor.Net, l.memory.Encode(g, l.present)))
	action := policy.Mode()
	if d.Training {
		action, _ = policy.Sample(d.Key)
	}
	sim.Batch(action.Value()).Get(d.Action, 0)
	return nil
}

func (l *learner) State() learn.State {
	state := learn.State{
		"temperature": l.logAlpha[:],
		"last.loss":   &l.criticLossMean, "last.value": &l.valueMean, "last.log_density": &l.logDensityMean,
	}
	l.critics[0].State(state, "critic1")
	l.critics[1].State(state, "critic2")
	l.actor.State(state, "actor")
	return state
}

// Measures returns the figures of the last update.
func (l *learner) Measures() []learn.Measure {
	if l.criticLossMean == 0 {
		return nil
	}
	return []learn.Measure{
		{Name: "critic_loss", Value: l.criticLossMean},
		{Name: "value", Value: l.valueMean * l.rewardUnit()},
		{Name: "entropy", Value: -l.logDensityMean / float64(l.memory.TaskActions())},
		{Name: "temperature", Value: l.alpha()},
	}
}
