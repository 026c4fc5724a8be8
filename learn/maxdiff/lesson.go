package maxdiff

import (
	"cmp"
	"math"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

const (
	// exactError is the model's error, as a share of the typical change, below
	// which the guide learns from the model alone.
	exactError = 0.025
	// A real target sums one more decision for every ripening decisions that came
	// before it, up to realSteps: early behaviour is far from the policy's.
	realSteps, ripening = 8, 4000
	// imitation pulls the policy toward the actions taken while the model is
	// inexact. Like Effort and wall, it is relative to the gradient's mean pull.
	imitation = 0.16
	// wariness is the share by which the value in use then follows more slowly.
	wariness = 0.85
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
	target, seen, weight []float64 // the value's target; its real part; the discount on V in that
	noise, logSigma      []float64 // scratch
	slope                float32   // Σ |dQ/du|
	pull                 float64   // the running mean size of the value's gradient
}

func (g *guide) trainer(s *shard) func() {
	n := len(s.picks)
	l := &lesson{
		guide: g, shard: s,
		policy: g.policyAdam.Shard(s.input, s.first), value: g.valueAdam.Shard(s.input, s.first),
		dream: g.newPrediction(n, (*nn.Net).NewPass), next: sim.NewBatch(g.states, n), after: g.newEncoder(n),
		byFeature: nn.NewMatrix(g.features, n), byAction: nn.NewMatrix(g.actions, n),
		target: make([]float64, n), seen: make([]float64, n), weight: make([]float64, n),
		noise: make([]float64, n), logSigma: make([]float64, n),
	}
	l.ahead = g.valueAdam.Target.NewPass(l.after.input)
	g.lessons = append(g.lessons, l)
	return func() {
		doubt := g.doubt()
		l.imagine()
		l.improvePolicy(doubt)
		if share := doubt * g.s.Real; share > 0 {
			l.recall()
			vec.Combine(l.target, 1-share, l.target, share, l.seen)
		}
		l.improveValue()
	}
}

// doubt is 0 while the model is exact, and rises to 1 at twice that error. A
// young model is allowed more error, since real steps taken at random would
// mislead the value more.
func (g *guide) doubt() float64 {
	allowed := exactError * max(1, 1000/float64(g.replay.Len()))
	return min(max(g.typicalError()/allowed-1, 0), 1)
}

// imagine takes the policy's action in the model, with jitter, for Q and its
// gradient by that action.
func (l *lesson) imagine() {
	l.policy.Forward()
	copy(l.dream.input.Data, l.shard.input.Data)
	for a := range l.actions {
		action := l.dream.input.Row(l.features + a)
		l.shard.key.At(a).Normals(l.noise)
		vec.Scale(l.noise, l.s.Jitter, l.noise)
		kernel.AddSingle(l.noise, l.noise, 1, l.policy.Output.Row(a), 0)
		kernel.ToSingle(action, 1, l.noise, 0, -1, 1)
	}
	l.dream.step(l.next, l.shard.state())
	l.after.setState(l.next)

	discount, ended, byOutput := l.s.Discount, l.ended(), l.dream.pass.OutputGradient
	rewards, byValue, byReward, byOdds := l.dream.rewards(), l.ahead.OutputGradient.Row(0), byOutput.Row(l.states), byOutput.Row(l.states+1)
	for k, v := range l.appraise(l.ahead) {
		survival, future := l.dream.survival[k], valueUnit*float64(v)-ended
		l.target[k] = float64(rewards[k]) + discount*(ended+survival*future)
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
	share, scale := 1/float32(l.s.Batch), float32(1/(l.guide.slope+1e-9))
	imitate, spare := float32(imitation*doubt), float32(l.s.Effort*l.typicalError())
	var total float32
	for a := range l.actions {
		action, taken, gradient := l.policy.Output.Row(a), l.shard.input.Row(l.features+a), l.policy.OutputGradient.Row(a)
		for k, slope := range l.byAction.Row(a) {
			u := action[k]
			gradient[k] = share * (imitate*(u-taken[k]) + spare*u + wall*(u-clip(u, 1)) - clip(scale*slope, 3))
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
		end := min(pick+min(1+pick/ripening, realSteps), l.replay.Len())
		for i := pick; i < end && (row == nil || row[l.ending] == continued); i++ {
			row = l.replay.Row(i)
			sum += weight * l.units[l.reward].apply(float64(row[l.reward]))
			weight *= l.s.Discount
		}
		if row[l.ending] == terminated {
			sum, weight = sum+weight*l.ended(), 0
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

// improveValue fits V by weighted least squares, and the log of its usual error
// σ by Gaussian likelihood. The weights σ^(-2 Balance) make V precise where it
// can be. They depend on the state alone, so V stays a mean: a loss that forgave
// large errors would overlook rare falls.
func (l *lesson) improveValue() {
	const lowest, highest, start, sigmaWeight = -9, 1, -2, 0.05 // of log σ
	l.value.Forward()
	logSigma, precision, weight := l.logSigma, l.noise, l.weight
	vec.Fill(logSigma, start)
	kernel.AddSingle(logSigma, logSigma, 1, l.value.Output.Row(1), 0)
	vec.Clamp(logSigma, logSigma, lowest, highest)
	vec.Scale(precision, -2, logSigma)
	vec.Scale(weight, l.s.Balance, precision)
	vec.Exp(precision, precision)
	vec.Exp(weight, weight)

	share, bySigma, pull := 1/float64(l.s.Batch), l.value.OutputGradient.Row(1), 0.0
	for k, v := range l.value.Output.Row(0) {
		miss := float64(v) - l.target[k]/valueUnit
		excess := 1 - min(miss*miss*precision[k], 10)
		if logSigma[k] == lowest && excess > 0 || logSigma[k] == highest && excess < 0 {
			excess = 0
		}
		bySigma[k] = float32(share * sigmaWeight * excess)
		weight[k] *= miss
		pull += math.Abs(weight[k]) / float64(len(weight))
	}
	// Dividing by a mean that includes this shard bounds what one surprise can do.
	l.pull = cmp.Or(l.pull, pull)
	l.pull += 0.05 * (pull - l.pull)
	kernel.ToSingle(l.value.OutputGradient.Row(0), share/(l.pull+1e-12), weight, 0, -math.MaxFloat32, math.MaxFloat32)
	l.value.Backward()
}

func (g *guide) conclude() {
	g.valueAdam.Follow = g.s.Follow * (1 - wariness*g.doubt())
	total := 0.0
	for _, l := range g.lessons {
		total += float64(l.slope)
	}
	g.slope += 0.1 * (total/float64(g.s.Batch*g.actions) - g.slope)
}

func clip(x, limit float32) float32 { return min(max(x, -limit), limit) }
