package maxdiff

import (
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// Roller implements mppi.Model.
func (c *actorCritic) Roller(samples int) func(*mppi.Block) {
	rollers := map[*networks]func(*mppi.Block){}
	for _, n := range []*networks{&c.latest, &c.averaged.networks} {
		rollers[n] = c.roller(n, samples)
	}
	return func(b *mppi.Block) { rollers[c.deciding](b) }
}

// prepare chooses the networks of a decision, and its backups. Where it is best to stay, the
// peak of V is true and flat. Backups and the small differences between rollouts are then only
// noise, which could push the agent into a fall, so outside training it ignores both.
func (c *actorCritic) prepare(d *offpolicy.Decision) (minLambda float64) {
	if c.deciding = &c.averaged.networks; d.Training {
		c.deciding = &c.latest
	}
	if c.staying = !d.Training && c.bestToStay(d); c.staying {
		least, most := c.rewardRange()
		d.Notes, minLambda = d.Notes[:0], negligible*(most-least)*c.memory.RewardUnit.Scale
	}
	c.completeBackup(d)
	return minLambda
}

// These are shares of the range of the rewards.
const (
	nearGreatest = 0.05
	negligible   = 0.01
)

// bestToStay reports whether a task can terminate and the policy earns about its greatest reward.
func (c *actorCritic) bestToStay(d *offpolicy.Decision) bool {
	if !c.memory.Terminates() {
		return false
	}
	x := c.features(d)
	least, most := c.rewardRange()
	return c.reward(x, c.memory.Policy(x.Graph().Apply(c.deciding.policy, x)).Centre()) >= most-nearGreatest*(most-least)
}

// reward is r(x, u) for the features of one state. It replaces the scores of discrete actions by their choices.
func (c *actorCritic) reward(x, u *nn.Var) float64 {
	c.memory.Choose(u.Value())
	return prediction{c.model, x.Graph().Apply(c.deciding.model, x, u)}.reward().Row(0)[0]
}

// roller rolls out through the networks n. The planner's actions are residuals added to the
// policy's, so every rollout has feedback, and rollouts end in V as in POLO (Lowrey
// and others, 2019). A rollout returns the λ-return (Sutton, 1988), with λ = TDLambda:
//
//	G[t] = r[t] + γ p[t] ((1 - λ) V(x[t+1]) + λ G[t+1]),  and λ = 0 at the last step.
//
// V is the least of the values, bounded, and with any backups. The policy's
// action is its Centre, tanh μ, and the model clips the sum to the bounds.
func (c *actorCritic) roller(n *networks, samples int) func(*mppi.Block) {
	r, g := c.model.newRollout(n.model, samples), nn.NewGraph(samples)
	policy := c.model.rolloutPass(n.policy, r.input)
	var values [len(c.values)]*nn.Pass
	for i, v := range n.values {
		values[i] = c.model.rolloutPass(v, r.input)
	}
	return func(b *mppi.Block) {
		g.Reset()
		vec.Fill(r.alive, 1)
		r.setState(b.States[0])
		gamma := c.discount()
		weight := c.memory.RewardUnit.Scale // (γλ)^t, in the reward's standard units
		for t, residual := range b.Actions {
			action := sim.Batch(c.memory.Policy(g.Run(policy)).Centre().Value())
			for i := range action {
				vec.Add(action[i], action[i], residual[i])
			}
			predicted := r.step(g, b.States[t+1], b.States[t], action)
			r.earn(b, weight, predicted.reward())
			r.survive(b, t, predicted)

			r.setState(b.States[t+1])
			output := g.Run(values[0])
			for _, v := range values[1:len(c.valuesInUse())] {
				output = output.Min(g.Run(v))
			}
			lambda := c.s.TDLambda
			if t == len(b.Actions)-1 {
				lambda = 0
			}
			value := c.bounded(c.valueScale.value(output))
			if len(c.backups) > 0 {
				value = value.Add(c.backups.correction(c.memory.Encode(g, b.States[t+1])))
			}
			r.earn(b, weight*gamma*(1-lambda), value)
			weight *= gamma * lambda
		}
	}
}

// act adds the policy's action to the planner's residual and, in training, the
// share PolicyNoise of the policy's own noise.
func (c *actorCritic) act(d *offpolicy.Decision) {
	x := c.features(d)
	policy := c.memory.Policy(x.Graph().Apply(c.deciding.policy, x))
	action := policy.Centre()
	if d.Training {
		drawn, _ := policy.Sample(d.Key)
		action = action.Add(drawn.Sub(action).Scale(c.s.PolicyNoise))
	}
	for i := range d.Action {
		d.Action[i] += action.Row(i)[0]
	}
	if !d.Training && !c.staying && !c.memory.PartlyObserved() { // where δ would be mostly noise
		c.beginBackup(d, x)
	}
}

// features begins a computation on the state of a decision.
func (c *actorCritic) features(d *offpolicy.Decision) *nn.Var {
	g := c.acting
	g.Reset()
	state := sim.Batch(g.Zeros(len(d.State)).Value())
	state.Set(0, d.State)
	return c.memory.Encode(g, state)
}

// bound lets a residual carry the policy from one bound to the other.
func (*actorCritic) bound() float64 { return 2 }
