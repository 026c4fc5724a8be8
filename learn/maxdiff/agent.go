// Package maxdiff is maximum diffusion reinforcement learning (Berrueta, Robot
// Thermodynamics, Eq. 2.92): MPPI on a dynamics model learned from scratch, with
// the entropy of each rollout's path added to its return:
//
//	score = return + α ½ log det(covariance of the rollout's states + ridge I)
//
// The term stays on in evaluation. At α = 0 the thesis's method is NN-MPPI
// (Williams and others, 2017).
//
// The model and its loss are in model.go. A method learns what the model's
// rollouts return: the thesis's is in thesis.go, and the default in actorcritic.go.
package maxdiff

import (
	"context"
	"slices"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
)

// An Agent is a learn.Agent, Replayer, Measurer, Loader, Forecaster and Exporter.
// It uses all cores, and its results do not depend on their number.
type Agent struct {
	*offpolicy.Agent
	learner *learner
	plain   bool // whether Pursue has chosen plain MPPI
}

// New returns an agent that knows nothing yet. The seed determines its initial
// networks and its training batches.
func New(spec env.Spec, s Settings, seed uint64) (*Agent, error) {
	if err := s.check(spec); err != nil {
		return nil, err
	}
	a := new(Agent)
	var err error
	config := offpolicy.Config{
		Seed: seed, Repeat: s.Hold, History: s.History, Delay: s.Delay, Warmup: s.Warmup, WarmupNoise: warmupNoise,
		UpdateAfter: max(s.Batch+1, s.Warmup/2), Updates: s.Updates, Replay: s.Replay, Recency: s.Recency,
		Normalise: s.Normalise, MeanReversion: s.MeanReversion,
		PlanSize: s.Horizon * offpolicy.ActionSize(spec), SARSA: s.Critic == "short",
	}
	a.Agent, err = offpolicy.New(spec, config, func(m *offpolicy.Memory) (offpolicy.Method, error) {
		l, err := newLearner(m, s, spec.Limits.Safe, rng.Seed(seed))
		if err == nil {
			a.learner = l
		}
		return l, err
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Policy implements learn.Exporter. The thesis's method has no network to give,
// nor has plain MPPI on a formula.
func (a *Agent) Policy() learn.Policy {
	if c, ok := a.learner.method.(*actorCritic); ok && !a.plain {
		return c.memory.Export(c.averaged.policy)
	}
	return a.learner.memory.Export(nil)
}

// warmupNoise gives a task that is smooth enough for repeated actions large,
// persistent ones, and a jumpy task small ones, which seldom overturn it.
func warmupNoise(repeat int) (size, persistence float64) {
	if repeat == 1 {
		return 0.6, 0
	}
	return 1.5, 0.5
}

// An objective is what the planner minimises.
type objective interface {
	mppi.Model
	// bound is the bound on the planner's actions.
	bound() float64
	// prepare comes before the planner runs for a decision, and gives its least temperature.
	prepare(*offpolicy.Decision) (minLambda float64)
	// act turns the planner's action into the action to take.
	act(*offpolicy.Decision)
}

// A method trains the model, and learns what its rollouts return. As an objective it
// charges each rollout minus its return, in the reward's standard units.
type method interface {
	objective
	// update takes gradient step t, counted from 1.
	update(t int)
	save(learn.State)
}

// A learner is the offpolicy.Method.
type learner struct {
	s         *Settings
	memory    *offpolicy.Memory
	model     *model
	method    method
	objective objective // the method or a formula, within any safe set
	safe      task.Func // or nil
	key       rng.Key
	single    *nn.Graph // for Predict
	planner   *mppi.Planner
	team      *parallel.Team
	teachers  *teachers // while a checkpoint of format 1 is loaded

	alpha alphaSchedule
	noise noiseSchedule
	last  struct { // the last plan in training
		mppi.Stats
		alpha float64
	}
}

// sharedThreads has the planner use the threads that train, which are still awake.
type sharedThreads struct {
	mppi.Model
	team *parallel.Team
}

func (s sharedThreads) Team() *parallel.Team { return s.team }

func newLearner(m *offpolicy.Memory, s Settings, safe task.Func, key rng.Key) (*learner, error) {
	if err := nn.CheckSize(m.Features()+m.Actions, s.Hidden, max(s.Batch, s.Block)); err != nil {
		return nil, err
	}
	l := &learner{s: &s, memory: m, model: newModel(m, &s, key.For("model")), team: parallel.NewTeam(s.Threads), single: nn.NewGraph(1), safe: safe, key: key}
	return l, l.begin()
}

// begin gives the model a method that has learned nothing, and a planner.
func (l *learner) begin() error {
	if l.s.Critic == "short" {
		l.method = newSARSA(l.model, l.team, l.key.For("value"))
	} else {
		l.method = newActorCritic(l.model, &l.alpha, l.team, l.key)
	}
	return l.planFor(l.method, l.s.Settings)
}

// planFor makes the planner of an objective.
func (l *learner) planFor(o objective, planning mppi.Settings) (err error) {
	m := l.memory
	l.objective, l.s.Settings = o, planning
	planning.Delay = 0 // the actions in flight are in the state
	if planning.Alpha == 0 {
		planning.Coordinates, planning.Weights = nil, nil
	} else if len(planning.Weights) == 0 {
		planning.Weights = make([]float64, len(planning.Coordinates))
	}
	if l.safe != nil {
		l.objective = constrained{l.objective, l.safe, m.Observations}
	}
	bound := l.objective.bound()
	low, high := slices.Repeat([]float64{-bound}, m.Actions), slices.Repeat([]float64{bound}, m.Actions)
	l.planner, err = mppi.New(sharedThreads{l.objective, l.team}, m.States, low, high, planning)
	return err
}

// Decide improves the actor's plan, and takes its first action.
func (l *learner) Decide(ctx context.Context, d *offpolicy.Decision) error {
	l.tune()
	l.planner.MinLambda = l.objective.prepare(d)
	clear(l.planner.Plan()) // a formula's is longer than an actor's first
	copy(l.planner.Plan(), d.Plan)
	if err := l.planner.Act(ctx, d.Action, d.State, int(d.Key)); err != nil {
		return err
	}
	d.Plan = append(d.Plan[:0], l.planner.Plan()...)
	l.objective.act(d)
	if d.Training {
		l.last.Stats, l.last.alpha = l.planner.Stats(), l.planner.Alpha
		l.noise.measure(l.last.Stats)
		if l.s.AlphaUnit == "spread" {
			l.alpha.measure(l.planner.EliteSD(), l.last.EntropySD, l.memory.Decisions())
		}
	}
	return nil
}

// tune sets the noise, alpha and lambda, and measures the entropy's coordinates in their
// typical change unless the settings give their weights.
func (l *learner) tune() {
	p, m := l.planner, l.memory
	for i, sd := range l.s.Noise {
		p.Noise[i] = l.noise.factor() * sd
	}
	perReward := m.RewardUnit.Scale // the planner's costs are in standard units
	p.Lambda = l.s.Lambda * perReward
	p.Alpha = l.s.Alpha * l.alpha.factor(l.s)
	if l.s.AlphaUnit == "reward" {
		p.Alpha *= perReward
	} else if l.alpha.entropySD > 0 {
		p.Alpha *= l.alpha.costSD / l.alpha.entropySD
	}
	if len(l.s.Weights) == 0 {
		for i := range p.Weights {
			p.Weights[i] = m.ChangeUnits[l.s.Coordinates[i]].Scale
		}
	}
}

// Predict implements offpolicy.Model.
func (l *learner) Predict(next, x, u sim.Batch) {
	g := l.single
	g.Reset()
	action := g.Zeros(len(u))
	for i := range u {
		copy(action.Row(i), u[i])
	}
	l.memory.Follow(next, x, u, l.model.predict(l.memory.Encode(g, x), action).change())
}

// Observe implements offpolicy.Observer.
func (l *learner) Observe() { l.alpha.advance(l.s, l.memory) }

// Update implements offpolicy.Method.
func (l *learner) Update(t int) {
	l.method.update(t)
	l.model.stepNoise(t)
}

func (l *learner) State() learn.State {
	state := learn.State{"maturity": &l.alpha.decisions, "cost_spread": &l.alpha.costSD, "entropy_spread": &l.alpha.entropySD}
	state["log_noise"] = &l.noise.logFactor
	l.model.save(state)
	l.method.save(state)
	return state
}

func (l *learner) Measures() []learn.Measure {
	return []learn.Measure{
		{Name: "alpha", Value: l.last.alpha},
		{Name: "lambda", Value: l.last.Lambda},
		{Name: "noise", Value: l.noise.factor()},
		{Name: "ess", Value: l.last.ESS},
		{Name: "clipped", Value: l.last.Clipped},
		{Name: "non_finite", Value: float64(l.last.NonFinite)},
		{Name: "entropy", Value: l.last.Entropy},
		{Name: "model_error", Value: l.model.relativeError()},
	}
}
