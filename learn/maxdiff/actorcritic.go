package maxdiff

import (
	"math"
	"slices"
	"strconv"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
)

// actorCritic is the default method: a stochastic policy π, as in SAC (Haarnoja
// and others, 2018), and an action value that is built on the dynamics model,
//
//	Q(x, u) = r(x, u) + γ p(x, u) V(x + Δ(x, u)),
//
// where p is the chance of not terminating. V is thus the value of an afterstate
// (Sutton and Barto, 2018, section 6.8). The model carries the effect of an
// action, as in SVG (Heess and others, 2015), but Q is fitted to what really
// followed, so V also learns to make up for the model's bias.
//
// Q and V are in the task's units of reward.
type actorCritic struct {
	s      *Settings
	memory *offpolicy.Memory
	model  *model
	alpha  *alphaSchedule

	imagined *imagination

	policy *nn.Adam
	// The second value is used once the task has terminated: where an error of
	// optimism ends the episode, the lesser of two is safer (Fujimoto and others, 2018).
	values     [2]*nn.Adam
	twins      bool                                    // whether it is
	trainers   [2]struct{ real, imagined *nn.Trainer } // for one value, and for two
	valueScale popArt
	logBeta    nn.Scalar // β is the weight of the policy's entropy

	meanLogDensity float64 // of π, over the last batch

	latest   networks // the model, the policy and the values' targets
	averaged averaged

	acting   *nn.Graph // of one sample
	deciding *networks // latest in training, and otherwise averaged
	backups  backups   // of the actor that is deciding
	staying  bool      // whether that actor is outside training, and does best to stay
}

const (
	firstBeta = 0.03
	betaRate  = 2e-3 // Adam's rate for log β
	lifetimes = 2    // in the discount's horizon, at most
)

func newActorCritic(m *model, alpha *alphaSchedule, team *parallel.Team, key rng.Key) *actorCritic {
	c := &actorCritic{s: m.s, memory: m.memory, model: m, alpha: alpha, imagined: newImagination(m.memory, m.s), acting: nn.NewGraph(1)}
	network := func(outputs int, key rng.Key) *nn.Adam {
		net := nn.New(m.memory.Features(), m.s.criticHidden(), outputs, lastLayer, key)
		net.Normalised = true
		return newAdam(net, m.s)
	}
	c.policy = network(m.memory.PolicyOutputs(), key.For("policy"))
	for i := range c.values {
		v := network(1, key.For("value").At(i))
		v.Target, v.Tau = v.Net.Clone(), m.s.Tau
		c.values[i] = v
		trained := append([]*nn.Adam{m.adam, c.policy}, c.values[:i+1]...)
		c.trainers[i].real = nn.NewTrainer(team, m.s.Batch, trained, c.realLoss)
		c.trainers[i].imagined = nn.NewTrainer(team, m.s.Batch, trained[1:], c.imaginedLoss)
	}
	c.latest = networks{m.adam.Net, c.policy.Net, [2]*nn.Net{c.values[0].Target, c.values[1].Target}}
	c.averaged = newAveraged(&c.latest)
	c.valueScale.networks = slices.Concat([]*nn.Net{c.values[0].Net, c.values[1].Net}, c.latest.values[:], c.averaged.values[:])
	c.logBeta.Set(math.Log(firstBeta))
	return c
}

func (c *actorCritic) valuesInUse() []*nn.Adam {
	if c.twins {
		return c.values[:]
	}
	return c.values[:1]
}

// update takes a step on real decisions and then one on imagined ones. Then log β
// steps by
//
//	L = log β (the policy's entropy - its target).
func (c *actorCritic) update(t int) {
	if c.memory.Terminates() && !c.twins {
		c.twins = true
		if t > 1 { // an untrained twin would drag the minimum down
			copy(c.values[1].Net.Parameters, c.values[0].Target.Parameters)
			copy(c.values[1].Target.Parameters, c.values[0].Target.Parameters)
			copy(c.averaged.values[1].Parameters, c.averaged.values[0].Parameters)
		}
	}
	trainers := c.trainers[len(c.valuesInUse())-1]
	c.valueScale.atLeast(c.memory.RewardUnit, c.discount())
	trainers.real.Step(c.s.rate(t))
	c.valueScale.adapt()
	c.logBeta.Step(-c.meanLogDensity-c.memory.TargetEntropy(c.s.Entropy), betaRate, t)
	c.logBeta.Set(min(max(c.logBeta.Value(), -20), 5))
	if c.imagined.due(t) {
		c.imagined.turn(t)
		trainers.imagined.Step(c.s.rate(t))
	}
	c.averaged.update(c.s.Averaging)
}

// realLoss is the sum of the three losses on a batch of decisions (x, u). The
// policy trains on the states x' that came NStep decisions later, so that one
// evaluation of Q_target(x', π(x')) serves both it and the values.
func (c *actorCritic) realLoss(g *nn.Graph) *nn.Var {
	b := c.memory.Sample(g)
	predicted := c.model.train(&b)
	rewards, discount, last := b.Return(c.s.NStep, c.discount(), 1, 0) // in the task's units

	raw, next := last.RawNext(), last.Next()
	policy := c.memory.Policy(g.Train(c.policy, next))
	action, logDensity := policy.Sample(b.Key)
	nextQ := policy.Expect(action, func(u *nn.Var) *nn.Var { return c.targetQ(raw, u, c.model.predict(next, u)) })

	target := c.bounded(rewards.Add(c.entropyBonus(discount, next)).Add(discount.Mul(nextQ.Detach())))
	return c.model.loss(&b, predicted).
		Add(c.valueLoss(&b, predicted.detach(), target)).
		Add(c.policyLoss(logDensity.Report(&c.meanLogDensity), nextQ))
}

// imaginedLoss trains the policy and the values on states z of the policy's rollouts
// in the model, as in Dyna (Sutton, 1990), and moves those rollouts on by a decision:
//
//	L = policyLoss + Σ valueError(V(z), y),  y = α H(z) + Q_target(z, u),  u ~ π(z)
func (c *actorCritic) imaginedLoss(g *nn.Graph) *nn.Var {
	raw, key := c.imagined.states(g)
	z := c.memory.Encode(g, raw)
	policy := c.memory.Policy(g.Train(c.policy, z))
	action, logDensity := policy.Sample(key)
	q := policy.Expect(action, func(u *nn.Var) *nn.Var {
		predicted := c.model.predict(z, u)
		if u == action {
			c.imagined.advance(raw, u, predicted, key.For("model"))
		}
		return c.targetQ(raw, u, predicted)
	})

	y := c.bounded(q.Detach().Add(c.entropyBonus(g.Constant(c.discount()), z)))
	loss := c.policyLoss(logDensity, q)
	for _, v := range c.valuesInUse() {
		loss = loss.Add(c.valueError(g.Train(v, z), c.valueScale.standardise(y)))
	}
	return loss
}

// q returns Q = r + γ p V, from the model's prediction and a value network's output.
func (c *actorCritic) q(predicted prediction, output *nn.Var) *nn.Var {
	return predicted.reward().Add(predicted.survival().Mul(c.valueScale.value(output)).Scale(c.discount()))
}

// targetQ is Q(x, u) by the least of the values' Polyak averages. raw is x in the
// task's units. The gradient by u passes through the model's prediction.
func (c *actorCritic) targetQ(raw [][]float64, u *nn.Var, predicted prediction) *nn.Var {
	after := c.memory.Afterstate(raw, u, predicted.change()) // x + Δ, with u added to any history
	return c.memory.Pessimistic(c.q(predicted, c.leastValue(&c.latest, after)), 1, after, u)
}

// leastValue is the least output of the values in use.
func (c *actorCritic) leastValue(n *networks, x *nn.Var) *nn.Var {
	g := x.Graph()
	output := g.Apply(n.values[0], x)
	for _, v := range n.values[1:len(c.valuesInUse())] {
		output = output.Min(g.Apply(v, x))
	}
	return output
}

// entropyBonus is α H(x) for each of n decisions, Σ γ^i α H(x). discount is γ^n, or
// 0 after a termination, which earns no bonus.
func (c *actorCritic) entropyBonus(discount, x *nn.Var) *nn.Var {
	horizon, alpha := 1/(1-c.discount()), c.alpha.perDecision(c.s, c.memory)
	if alpha == 0 {
		return x.Graph().Zeros(1)
	}
	weight := discount.Affine(-horizon, horizon) // Σ γ^i
	for k, d := range discount.Row(0) {
		if d == 0 {
			weight.Row(0)[k] = 0
		}
	}
	return weight.Mul(stateEntropy(x)).Scale(alpha)
}

// bounded keeps a value or its target within what the rewards so far, give or take 2α
// each, can add up to.
func (c *actorCritic) bounded(y *nn.Var) *nn.Var {
	horizon, alpha := 1/(1-c.discount()), c.alpha.perDecision(c.s, c.memory)
	least, most := c.rewardRange()
	return y.Clamp(horizon*(least-2*alpha), horizon*(most+2*alpha))
}

// rewardRange is that of the rewards so far, with the 0 that follows any termination.
func (c *actorCritic) rewardRange() (least, most float64) {
	least, most = c.memory.RewardRange()
	if c.memory.Terminates() {
		return min(least, 0), max(most, 0)
	}
	return least, most
}

// valueLoss fits each value network, and not the model, to the n-step return with a
// bonus for entropy. Unlike SAC's target it has no term in log π.
//
//	L = Σ valueError(Q(x, u), y),  y = Σ γ^i (r[i] + α H(x')) + γ^n Q_target(x', u'),  u' ~ π(x')
func (c *actorCritic) valueLoss(b *offpolicy.Batch, predicted prediction, y *nn.Var) *nn.Var {
	g := y.Graph()
	after := c.memory.Afterstate(b.RawState(), b.Action(), predicted.change())
	target, loss := c.valueScale.measure(y), g.Zeros(1)
	for _, v := range c.valuesInUse() {
		q := c.q(predicted, g.Train(v, after))
		loss = loss.Add(c.valueError(c.valueScale.standardise(q), target))
	}
	return loss
}

// valueError is the loss of a value v with the target y, both in standard units:
//
//	L = w (v - y)²/2,  w = 1/(1 + min(v, 0)²), held constant
//
// A cost such as a squared distance gives a few states values far below the rest, whose
// errors would drown those near the goal. w does not depend on y, so v still tends to its
// mean. Where episodes terminate, w is 1: the low values there foresee a fall.
func (c *actorCritic) valueError(v, y *nn.Var) *nn.Var {
	loss := nn.SquaredError(v, y)
	if !c.s.RelativeError || c.memory.Terminates() {
		return loss
	}
	w := v.Graph().Zeros(1)
	for k, value := range v.Row(0) {
		below := min(value, 0)
		w.Row(0)[k] = 1 / (1 + below*below)
	}
	return w.Mul(loss)
}

// policyLoss is SAC's, in the values' standard units:
//
//	L = β log π(u'|x') - Q_target(x', u')/scale,  u' ~ π(x')
func (c *actorCritic) policyLoss(logDensity, nextQ *nn.Var) *nn.Var {
	beta := math.Exp(c.logBeta.Value())
	return logDensity.Scale(beta).Sub(nextQ.Scale(1 / c.valueScale.scale))
}

// discount is γ. Unless it is set, the horizon 1/(1 - γ) is 100 decisions without a
// repeat, and otherwise 25 for each step of it, since a task that is smooth enough
// for a long repeat also takes long to show what an action is worth. It is twice
// that once the task has terminated, for a fall is decided long before it ends.
//
// While episodes terminate soon, the horizon is only a few of their lengths. With a
// longer one, putting off a penalty that is sure to come would gain next to nothing.
func (c *actorCritic) discount() float64 {
	if c.s.Discount > 0 {
		return c.s.Discount
	}
	var horizon float64
	switch repeat := float64(c.memory.Repeat()); {
	case repeat < 2:
		horizon = 100
	case c.memory.Terminates():
		horizon = 50 * repeat
	default:
		horizon = 25 * repeat
	}
	return 1 - 1/min(horizon, max(lifetimes*c.memory.Lifetime(), 10))
}

func (c *actorCritic) save(state learn.State) {
	c.policy.State(state, "actor")
	c.averaged.save(state)
	state["imagined"] = c.imagined.numbers
	for i, v := range c.values {
		v.State(state, "value"+strconv.Itoa(i+1))
	}
	state["value.centre"], state["value.scale"] = &c.valueScale.centre, &c.valueScale.scale
	state["log_beta"], state["twins"] = c.logBeta[:], &c.twins
}
