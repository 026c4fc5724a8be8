package maxdiff

import (
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/sim"
)

const (
	// exactError is the model's error, as a share of the typical change, below
	// which the guide learns from the model alone.
	exactError = 0.025
	// realSteps is the number of real decisions in that target.
	realSteps = 3
	// imitation pulls the policy toward the actions taken, in step with the
	// share of real steps. It is relative to the mean pull of the gradient.
	imitation = 0.3
	// wall pulls a policy's action that is out of bounds back to them.
	wall = 4
)

// A lesson takes the guide's gradients on one shard. The policy climbs
//
//	Q(x, π(x)) = r + discount V(x')
//
// through the model, and the value learns that Q. An inexact model has errors
// that both would exploit, so they then also learn from what really happened.
type lesson struct {
	*guide
	shard                *shard
	policy, value, ahead *nn.Pass
	dream                *prediction // of the policy's action
	next                 sim.Batch
	after                encoder // of next
	byFeature, byAction  nn.Matrix
	dreamt, seen, weight []float64 // the two targets; the discount on V in the second
	slope                float32   // Σ |dQ/du|
}

func (g *guide) trainer(s *shard) func() {
	n := len(s.picks)
	l := &lesson{
		guide: g, shard: s,
		policy: g.policyAdam.Shard(s.input, s.first), value: g.valueAdam.Shard(s.input, s.first),
		dream: g.newPrediction(n, (*nn.Net).NewPass), next: sim.NewBatch(g.states, n), after: g.newEncoder(n),
		byFeature: nn.NewMatrix(g.features, n), byAction: nn.NewMatrix(g.actions, n),
		dreamt: make([]float64, n), seen: make([]float64, n), weight: make([]float64, n),
	}
	l.ahead = g.valueAdam.Target.NewPass(l.after.input)
	g.lessons = append(g.lessons, l)
	return func() {
		doubt := g.doubt()
		l.imagine()
		l.improvePolicy(doubt)
		if doubt > 0 {
			l.recall()
		}
		l.improveValue(doubt)
	}
}

// doubt is the share of real steps in the value's target: none while the model
// is exact, rising to a half at twice that error. A young model is allowed
// more error, since real steps taken at random would mislead the value more.
func (g *guide) doubt() float64 {
	allowed := exactError * max(1, 1000/float64(g.replay.Len()))
	return min(max(g.typicalError()/allowed-1, 0), 1) / 2
}

// imagine takes the policy's action in the model, for Q and its gradient by
// that action.
func (l *lesson) imagine() {
	l.policy.Forward()
	copy(l.dream.input.Data, l.shard.input.Data)
	for a := range l.actions {
		action := l.dream.input.Row(l.features + a)
		for k, u := range l.policy.Output.Row(a) {
			action[k] = clip(u, 1)
		}
	}
	l.dream.step(l.next, l.shard.state())
	l.after.setState(l.next)

	discount, ended, byOutput := l.s.Discount, l.forever(0), l.dream.pass.OutputGradient
	rewards, byValue, byReward, byOdds := l.dream.rewards(), l.ahead.OutputGradient.Row(0), byOutput.Row(l.states), byOutput.Row(l.states+1)
	for k, v := range l.appraise(l.ahead) {
		survival, future := l.dream.survival[k], valueUnit*float64(v)-ended
		l.dreamt[k] = float64(rewards[k]) + discount*(ended+survival*future)
		byValue[k] = float32(discount * survival * valueUnit)
		byReward[k] = 1
		byOdds[k] = float32(-discount * future * survival * (1 - survival))
	}
	l.ahead.Backward()
	l.ahead.InputGradient(l.byFeature, 0)
	l.after.chain(byOutput, l.byFeature)
	l.dream.pass.Backward()
	l.dream.pass.InputGradient(l.byAction, l.features)
}

func (l *lesson) improvePolicy(doubt float64) {
	share, scale, imitate := 1/float32(l.s.Batch), float32(1/(l.guide.slope+1e-9)), float32(imitation*doubt)
	var total float32
	for a := range l.actions {
		action, taken, gradient := l.policy.Output.Row(a), l.shard.input.Row(l.features+a), l.policy.OutputGradient.Row(a)
		for k, slope := range l.byAction.Row(a) {
			u := action[k]
			gradient[k] = share * (imitate*(u-taken[k]) + wall*(u-clip(u, 1)) - clip(scale*slope, 3))
			total += max(slope, -slope)
		}
	}
	l.slope = total
	l.policy.Backward()
}

// recall sums the rewards that really followed each decision, and the value of
// where they led.
func (l *lesson) recall() {
	for k, pick := range l.shard.picks {
		sum, weight := 0.0, 1.0
		var row []float32
		for i := pick; i < min(pick+realSteps, l.replay.Len()) && (row == nil || row[l.ending] == continued); i++ {
			row = l.replay.Row(i)
			sum += weight * l.units[l.reward].apply(float64(row[l.reward]))
			weight *= l.s.Discount
		}
		if row[l.ending] == terminated {
			sum, weight = sum+weight*l.forever(0), 0
		}
		l.seen[k], l.weight[k] = sum, weight
		for c, x := range l.next {
			x[k] = float64(row[c]) + float64(row[l.change+c])
		}
	}
	l.after.setState(l.next)
	for k, v := range l.appraise(l.ahead) {
		l.seen[k] += l.weight[k] * valueUnit * float64(v)
	}
}

func (l *lesson) improveValue(doubt float64) {
	l.value.Forward()
	share, gradient := 1/float32(l.s.Batch), l.value.OutputGradient.Row(0)
	for k, v := range l.value.Output.Row(0) {
		target := l.dreamt[k]
		if doubt > 0 {
			target += doubt * (l.seen[k] - target)
		}
		if l.shard.columns[l.ending][k] == strayed { // nothing would correct a guess at what lies beyond
			target = l.forever(l.shard.columns[l.reward][k])
		}
		gradient[k] = share * clip(v-float32(target/valueUnit), 1) // Huber's loss
	}
	l.value.Backward()
}

func (g *guide) conclude() {
	total := 0.0
	for _, l := range g.lessons {
		total += float64(l.slope)
	}
	g.slope += 0.1 * (total/float64(g.s.Batch*g.actions) - g.slope)
}

func clip(x, limit float32) float32 { return min(max(x, -limit), limit) }
