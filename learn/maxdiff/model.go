package maxdiff

import (
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
)

// A model is the learned dynamics of one decision, a probabilistic network as in
// PETS (Chua and others, 2018) but with constant variances. From the features of
// a state x and an action u it predicts, in this order,
//
//	Δ(x, u)  the change of each coordinate beyond any reversion to its mean, standardised
//	r(x, u)  the reward, standardised
//	d(x, u)  the log odds of termination
//
// The planner's rollouts follow the means.
type model struct {
	s       *Settings
	memory  *offpolicy.Memory
	changes int // coordinates in Δ
	adam    *nn.Adam
	noise   *nn.Gaussian // the learned σ of Δ and r
}

func newModel(m *offpolicy.Memory, s *Settings, key rng.Key) *model {
	changes := len(m.ChangeUnits)
	net := nn.New(m.Features()+m.Actions, s.Hidden, changes+2, lastLayer, key)
	noise := nn.NewGaussian(changes+1, s.Batch)
	noise.Beta = s.BetaNLL
	return &model{s: s, memory: m, changes: changes, adam: newAdam(net, s), noise: noise}
}

// lastLayer bounds the initial parameters of every network's last layer.
const lastLayer = 3e-3

func newAdam(net *nn.Net, s *Settings) *nn.Adam {
	adam := nn.NewAdam(net, s.Batch)
	adam.Decay, adam.WeightDecay = s.Decay, s.WeightDecay
	return adam
}

// A prediction is the model's output for some samples.
type prediction struct {
	m      *model
	output *nn.Var
}

// predict returns the prediction for features x and actions u.
func (m *model) predict(x, u *nn.Var) prediction {
	return prediction{m, x.Graph().Apply(m.adam.Net, x, u)}
}

// train is predict for a batch, with gradients for the model's parameters.
func (m *model) train(b *offpolicy.Batch) prediction {
	x := b.State()
	return prediction{m, x.Graph().Train(m.adam, x, b.Action())}
}

func (p prediction) detach() prediction { return prediction{p.m, p.output.Detach()} }

// change is Δ.
func (p prediction) change() *nn.Var { return p.output.Slice(0, p.m.changes) }

// sample draws a change from the Gaussian around Δ, as a constant.
func (p prediction) sample(key rng.Key) *nn.Var { return p.m.noise.Sample(p.change(), key) }

// reward is r in the task's units.
func (p prediction) reward() *nn.Var {
	unit := p.m.memory.RewardUnit
	return p.output.Slice(p.m.changes, p.m.changes+1).Affine(unit.SD, unit.Mean)
}

func (p prediction) logOdds() *nn.Var { return p.output.Slice(p.m.changes+1, p.m.changes+2) }

// survival is the chance of not terminating: 1/(1 + exp d), or 1 in a task that never has.
func (p prediction) survival() *nn.Var {
	if !p.m.memory.Terminates() {
		return p.output.Graph().Constant(1)
	}
	return p.logOdds().Complement()
}

const (
	// terminationWeight is that of d in the loss, next to one coordinate of Δ.
	terminationWeight = 5
	// priorTermination is the chance that d learns until an episode has terminated,
	// so that the first one does not find it at even odds.
	priorTermination = 1e-3
)

// loss is the negative log likelihood of a decision, per Gaussian output:
//
//	L = 1/n Σ w σ^(2β) [(ŷ - y)²/(2σ²) + log σ] + 5/n CrossEntropy(d, terminated)
//
// The n outputs y are the changes and the reward, each with its own σ. The factor
// σ^(2β), a constant with β = BetaNLL, keeps the outputs that are hard to predict
// from being ignored (Seitzer and others, 2022). w is 1 for a change and √n for
// the reward. The thesis's method fits no reward. noise.Loss includes the 1/n. A
// decision that the episode's end cut short says nothing of a whole one's change.
func (m *model) loss(b *offpolicy.Batch, predicted prediction) *nn.Var {
	g := predicted.output.Graph()
	y, known := b.Change(), b.Complete().Repeat(m.changes)
	if m.s.Critic != "short" {
		unit := m.memory.RewardUnit
		y, known = y.Append(b.Reward().Affine(unit.Scale, unit.Shift)), known.Append(g.Constant(1))
	}
	n := y.Len()
	terms := m.noise.Loss(predicted.output.Slice(0, n), y, known)
	loss := terms.Slice(0, m.changes).Sum()
	if n > m.changes {
		loss = loss.Add(terms.Slice(m.changes, n).Scale(math.Sqrt(float64(n))))
	}
	terminated := b.Terminated()
	if !m.memory.Terminates() {
		if m.s.Critic == "short" {
			return loss
		}
		terminated = g.Constant(priorTermination)
	}
	return loss.Add(nn.CrossEntropy(predicted.logOdds(), terminated, terminationWeight).Div(n))
}

// stepNoise takes step t of each log σ. In standard units they follow the
// network's errors closely.
func (m *model) stepNoise(t int) {
	rate := m.s.Rate
	if m.s.Normalise {
		rate *= 10
	}
	m.noise.Step(rate, m.s.Decay, t)
}

// relativeError is the geometric mean of the changes' σ.
func (m *model) relativeError() float64 { return m.noise.MeanSD(0, m.changes) }

func (m *model) save(state learn.State) {
	m.adam.State(state, "model")
	m.noise.State(state, "model.log_sd")
}
