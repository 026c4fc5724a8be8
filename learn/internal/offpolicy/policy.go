package offpolicy

import (
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

// The limits of a policy's log standard deviation.
const minLogSD, maxLogSD = -10, 2

// discreteEntropy is a discrete action's target entropy, as a share of its greatest.
const discreteEntropy = 0.5

// A Policy is a distribution over actions, for each sample of a graph. Continuous
// actions are the squashed Gaussian a = tanh(μ + σ ε) of SAC (Haarnoja and others,
// 2018), and each discrete one is categorical (Christodoulou, 2019).
type Policy struct {
	discrete    []Discrete
	space       *actionSpace
	mean, logSD *nn.Var
	logits      *nn.Var
}

// PolicyOutputs is the number of outputs of a policy's network: each continuous
// action's μ, each choice's logit, and each continuous action's log σ.
func (m *Memory) PolicyOutputs() int { return m.Actions + len(m.continuous) }

// TargetEntropy is the entropy for a policy to keep, given that of one continuous
// action.
func (m *Memory) TargetEntropy(perAction float64) float64 {
	entropy := perAction * float64(len(m.continuous))
	for _, d := range m.Discrete {
		entropy += discreteEntropy * math.Log(float64(d.Choices))
	}
	return entropy
}

// Policy returns the distribution that a network's output describes.
func (m *Memory) Policy(output *nn.Var) Policy {
	return Policy{
		discrete: m.Discrete, space: &m.actionSpace, mean: output.Slice(0, len(m.continuous)), logits: output,
		logSD: output.Slice(m.Actions, m.PolicyOutputs()).Clamp(minLogSD, maxLogSD),
	}
}

// Mode returns the action without noise.
func (p Policy) Mode() *nn.Var {
	action := p.space.narrow(p.mean.Tanh())
	for _, d := range p.discrete {
		choice := p.logProbabilities(d).Clone()
		oneHot(choice.Value())
		action = action.Append(choice)
	}
	return action
}

// Sample draws an action, whose continuous part is differentiable. It also returns
//
//	log π(a) = Σ -ε²/2 - log σ - log(2π)/2 - log(1 - a²),
//
// plus, for each discrete action, the exact mean Σ p log p in place of one draw's
// log p. For a = tanh u, log(1 - a²) = 2 (log 2 - u - softplus(-2u)), which is
// exact where tanh rounds to 1.
func (p Policy) Sample(key rng.Key) (action, logDensity *nn.Var) {
	g := p.mean.Graph()
	noise := g.Normal(p.mean.Len(), key)
	u := p.mean.Add(p.logSD.Exp().Mul(noise))
	gaussian := noise.Square().Affine(-0.5, -0.5*math.Log(2*math.Pi)).Sub(p.logSD)
	squashing := u.Add(u.Scale(-2).Softplus()).Affine(-2, 2*math.Ln2)
	action, logDensity = p.space.narrow(u.Tanh()), gaussian.Sub(squashing).Sum()
	for _, d := range p.discrete {
		logP := p.logProbabilities(d)
		choice := logP.Detach().Add(g.Gumbel(d.Choices, key.For("choice").At(d.First)))
		oneHot(choice.Value())
		action, logDensity = action.Append(choice), logDensity.Add(logP.Exp().Mul(logP).Sum())
	}
	return action, logDensity
}

// Expect estimates the mean of q over the policy, and its gradient, from an action
// that Sample drew. Each discrete action in turn is summed over all its choices,
// with the rest as drawn:
//
//	q(a) + Σ p(j) (q(a with choice j) - q(a))
func (p Policy) Expect(action *nn.Var, q func(action *nn.Var) *nn.Var) *nn.Var {
	drawn := q(action)
	mean := drawn
	for _, d := range p.discrete {
		probabilities := p.logProbabilities(d).Exp()
		for j := range d.Choices {
			changed := action.Clone()
			for i := range d.Choices {
				clear(changed.Row(d.First + i))
			}
			vec.Fill(changed.Row(d.First+j), 1)
			mean = mean.Add(probabilities.Slice(j, j+1).Mul(q(changed).Sub(drawn).Detach()))
		}
	}
	return mean
}

func (p Policy) logProbabilities(d Discrete) *nn.Var {
	return p.logits.Slice(d.First, d.First+d.Choices).LogSoftmax()
}
