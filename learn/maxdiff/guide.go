package maxdiff

import (
	"strconv"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// A guide is the default critic: a policy π and its value V. The planner's
// actions are corrections to the policy's, so every rollout has feedback. A
// rollout is worth the λ-return: the mean over h of its first h rewards plus
// V(x_h), discounted, with weights that fall by the factor Trace.
//
// The networks see rewards in standard units, so V = 0 means average rewards
// for ever, whatever their scale and offset.
type guide struct {
	*world
	policy, value *nn.Net // the value's second output is the log of its usual error
	policyAdam    *nn.Adam
	valueAdam     *nn.Adam // its Target is the V that rollouts and backups use
	lessons       []*lesson
	slope         float64 // the running mean size of the policy's gradient

	now     encoder // of the present state alone
	nowPass *nn.Pass
	state   sim.Batch
}

// valueUnit is the value network's unit, in standard deviations of the reward.
const valueUnit = 10

func newGuide(w *world, key rng.Key) *guide {
	g := &guide{
		world:  w,
		policy: nn.New(w.features, w.s.criticHidden(), w.actions, lastLayer, key.For("policy")),
		value:  nn.New(w.features, w.s.criticHidden(), 2, lastLayer, key.For("value")),
		now:    w.newEncoder(1), state: sim.NewBatch(w.states, 1),
	}
	g.policyAdam, g.valueAdam = newAdam(g.policy, w.s), newAdam(g.value, w.s)
	g.valueAdam.Target = g.value.Clone()
	g.nowPass = g.policy.NewPass(g.now.input)
	return g
}

// forever is the value of getting a reward, in the task's units, at every decision.
func (g *guide) forever(reward float64) float64 {
	return g.units[g.reward].apply(reward) / (1 - g.s.Discount)
}

// ended is the value after a termination. Nothing more is earned, and the part
// of the forfeited episode that the discount hides is charged at the present pace.
func (g *guide) ended() float64 {
	hidden := max(0, g.s.Dread*g.span*(1-g.s.Discount)-1) // in horizons of the discount
	return g.forever(-hidden * g.pace)
}

// appraise runs the value network and keeps its answers, which it returns,
// within what the rewards seen so far can add up to.
func (g *guide) appraise(value *nn.Pass) []float32 {
	value.Forward()
	reward := g.units[g.reward]
	low, high := reward.low/(1-g.s.Discount), reward.high/(1-g.s.Discount)
	if g.canEnd {
		ended := g.s.Discount * g.ended()
		low, high = min(low, ended+reward.low), max(high, ended+reward.high)
	}
	values := value.Output.Row(0)
	least, most := float32(low/valueUnit), float32(high/valueUnit)
	for k, v := range values {
		if v < least {
			values[k] = least
		} else if v > most {
			values[k] = most
		}
	}
	return values
}

// Roller implements mppi.Model. Worth is counted from the value after a
// termination, so a sample that has ended earns nothing more.
func (g *guide) Roller(samples int) func(*mppi.Block) {
	r := g.newRollout(samples)
	policy, value := g.rolloutPass(g.policy, r.input), g.rolloutPass(g.valueAdam.Target, r.input)
	action := sim.NewBatch(g.actions, samples)
	return func(b *mppi.Block) {
		vec.Fill(r.alive, 1)
		r.setState(b.States[0])
		weight, ended := 1.0, g.ended()
		for t, correction := range b.Actions {
			policy.Forward()
			for a := range action {
				kernel.AddSingle(action[a], correction[a], 1, policy.Output.Row(a), 0)
			}
			r.setAction(action)
			r.step(b.States[t+1], b.States[t])
			r.earn(b, weight, r.rewards(), -weight*(1-g.s.Discount)*ended)
			r.thin(b, t)

			r.setState(b.States[t+1])
			weight *= g.s.Discount
			stop := weight // the weight of the return that ends here
			if t < len(b.Actions)-1 {
				stop *= 1 - g.s.Trace
			}
			r.earn(b, stop*valueUnit, g.appraise(value), -stop*ended)
			weight -= stop
		}
	}
}

func (g *guide) steer(action, state []float64) {
	for c, x := range state {
		g.state[c][0] = x
	}
	g.now.setState(g.state)
	g.nowPass.Forward()
	for a := range action {
		action[a] += float64(g.nowPass.Output.Row(a)[0])
	}
}

// reach lets a correction carry the policy from one bound to the other.
func (*guide) reach() float64 { return 2 }

func (g *guide) round() {
	g.policy.Round()
	g.valueAdam.Target.Round()
}

func (g *guide) outputs() int         { return g.states + 1 }
func (g *guide) optimisers() nn.Group { return nn.Group{g.valueAdam, g.policyAdam} }

func (g *guide) save(state map[string]any) {
	g.valueAdam.State(state, "value")
	g.policyAdam.State(state, "policy")
	state["policy.slope"] = &g.slope
	for i, l := range g.lessons {
		state["value.pull"+strconv.Itoa(i)] = &l.pull
	}
}
