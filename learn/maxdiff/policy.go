package maxdiff

import (
	"math"

	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

type guide struct {
	*world
	value, policy         *nn.Net
	valueAdam, policyAdam *nn.Adam
	slope                 float64
	slopes                []*float64
	one                   encoder
	onePass               *nn.Pass
	oneState              sim.Batch
	unit                  float64
}

func newGuide(w *world, key rng.Key) *guide {
	g := &guide{world: w, unit: w.s.x("unit", 10)}
	g.value = nn.New(w.features, w.s.criticHidden(), 1, lastLayer, key.For("value"))
	ph := int(w.s.x("ph", 64))
	g.policy = nn.New(w.features, []int{ph, ph}, w.actions, lastLayer, key.For("policy"))
	g.valueAdam, g.policyAdam = newAdam(g.value, w.s), newAdam(g.policy, w.s)
	g.valueAdam.Target, g.valueAdam.Follow = g.value.Clone(), w.s.x("follow", 0.02)
	g.valueAdam.Rate *= w.s.x("vrate", 1)
	g.policyAdam.Rate *= w.s.x("prate", 1)
	g.one, g.oneState = w.newEncoder(1), sim.NewBatch(w.states, 1)
	g.onePass = g.policy.NewPass(g.one.input)
	return g
}

func (g *guide) ended() float64 { return g.units[g.reward][1] / (1 - g.s.Discount) }

func (g *guide) Roller(samples int) func(*mppi.Block) {
	r := g.newRollout(samples)
	policy, value := g.rolloutPass(g.policy, r.input), g.rolloutPass(g.valueAdam.Target, r.input)
	action := sim.NewBatch(g.actions, samples)
	lam := g.s.x("lam", 1)
	return func(b *mppi.Block) {
		vec.Fill(r.alive, 1)
		weight := g.scaler.Unit(g.reward)
		r.setState(b.States[0])
		for t, u := range b.Actions {
			policy.Forward()
			for a := range u {
				kernel.AddSingle(action[a], u[a], 1, policy.Output.Row(a), 0)
			}
			r.setAction(action)
			r.step(b.States[t+1], b.States[t])
			r.earn(b, weight, r.rewards(), -weight*g.units[g.reward][1])
			r.thin(b, t)
			r.setState(b.States[t+1])
			weight *= g.s.Discount
			stop := 1 - lam
			if t == len(b.Actions)-1 {
				stop = 1
			}
			if stop > 0 {
				value.Forward()
				r.earn(b, stop*weight*g.unit, value.Output.Row(0), -stop*weight*g.ended())
				weight *= 1 - stop
			}
		}
	}
}

func (g *guide) steer(action, state []float64) {
	for c, x := range state {
		g.oneState[c][0] = x
	}
	g.one.setState(g.oneState)
	g.onePass.Forward()
	for a := range action {
		action[a] += float64(g.onePass.Output.Row(a)[0])
	}
}

func (g *guide) trainer(s *shard) func() {
	n := len(s.picks)
	value, policy := g.valueAdam.Shard(s.input, s.first), g.policyAdam.Shard(s.input, s.first)
	dream, after, next := g.newPrediction(n, (*nn.Net).NewPass), g.newEncoder(n), sim.NewBatch(g.states, n)
	ahead := g.valueAdam.Target.NewPass(after.input)
	byFeature, byAction := nn.NewMatrix(g.features, n), nn.NewMatrix(g.actions, n)
	target, weight, dreamt := make([]float64, n), make([]float64, n), make([]float64, n)
	slope := new(float64)
	g.slopes = append(g.slopes, slope)
	nstep, imagine, tau := int(g.s.x("n", 3)), g.s.x("imagine", 0.5), g.s.x("tau", 0.5)
	bc, svg := float32(g.s.x("bc", 0.5)), g.s.x("svg", 1)
	gamma, share := g.s.Discount, 1/float32(g.s.Batch)
	return func() {
		ended := g.ended()
		// policy
		policy.Forward()
		copy(dream.input.Data, s.input.Data)
		for a := range g.actions {
			dst := dream.input.Row(g.features + a)
			for k, u := range policy.Output.Row(a) {
				dst[k] = min(max(u, -1), 1)
			}
		}
		dream.step(next, s.state())
		after.setState(next)
		ahead.Forward()
		for k, v := range ahead.Output.Row(0) {
			p := dream.survival[k]
			future := g.unit*float64(v) - ended
			dreamt[k] = float64(dream.rewards()[k]) + gamma*(ended+p*future)
			ahead.OutputGradient.Row(0)[k] = float32(gamma * p * g.unit)
			dream.pass.OutputGradient.Row(g.states)[k] = 1
			dream.pass.OutputGradient.Row(g.states + 1)[k] = float32(-gamma * future * p * (1 - p))
		}
		ahead.Backward()
		ahead.InputGradient(byFeature, 0)
		after.chain(dream.pass.OutputGradient, byFeature)
		dream.pass.Backward()
		dream.pass.InputGradient(byAction, g.features)
		scale, total := float32(svg/(g.slope+1e-9)), float32(0)
		for a := range g.actions {
			out, taken, grad := policy.Output.Row(a), s.input.Row(g.features+a), policy.OutputGradient.Row(a)
			for k, d := range byAction.Row(a) {
				total += max(d, -d)
				u := out[k]
				grad[k] = share * (-min(max(scale*d, -3), 3) + bc*(u-taken[k]) + 4*(u-min(max(u, -1), 1)))
			}
		}
		*slope = float64(total)
		policy.Backward()

		// value
		if imagine < 1 {
			for k, pick := range s.picks {
				target[k], weight[k] = 0, 1
				var row []float32
				for j := 0; j < nstep && pick+j < g.replay.Len(); j++ {
					row = g.replay.Row(pick + j)
					target[k] += weight[k] * (g.units[g.reward][0]*float64(row[g.reward]) + g.units[g.reward][1])
					weight[k] *= gamma
					if row[g.ending] != continued {
						break
					}
				}
				if row[g.ending] == terminated {
					target[k], weight[k] = target[k]+weight[k]*ended, 0
				}
				for c := range next {
					next[c][k] = float64(row[c]) + float64(row[g.change+c])
				}
			}
			after.setState(next)
			ahead.Forward()
		}
		value.Forward()
		for k, v := range value.Output.Row(0) {
			real := target[k] + weight[k]*g.unit*float64(ahead.Output.Row(0)[k])
			miss := float64(v) - real/g.unit
			if miss > 0 {
				miss *= 2 * (1 - tau)
			} else {
				miss *= 2 * tau
			}
			miss = (1-imagine)*miss + imagine*(float64(v)-dreamt[k]/g.unit)
			value.OutputGradient.Row(0)[k] = share * float32(min(max(miss, -1), 1))
		}
		value.Backward()
	}
}

func (g *guide) conclude() {
	total := 0.0
	for _, s := range g.slopes {
		total += *s
	}
	g.slope += 0.1 * (total/float64(g.s.Batch*g.actions) - g.slope)
	if math.IsNaN(g.slope) {
		g.slope = 1
	}
}

func (*guide) reach() float64         { return 2 }
func (g *guide) round()               { g.policy.Round(); g.valueAdam.Target.Round() }
func (g *guide) outputs() int         { return g.states + 1 }
func (g *guide) optimisers() nn.Group { return nn.Group{g.valueAdam, g.policyAdam} }
func (g *guide) save(state map[string]any) {
	g.valueAdam.State(state, "value")
	g.policyAdam.State(state, "policy")
	state["policy.slope"] = &g.slope
}
