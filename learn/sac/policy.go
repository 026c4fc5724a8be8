package sac

import (
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/vec"
)

// The limits of the log standard deviation.
const leastLogSD, greatestLogSD = -10, 2

// A policy draws a = tanh(u), u = μ + σ ε, for a batch of states. The actor's
// outputs are each action's μ and then each action's log σ. Its slices are
// indexed [action*samples + sample].
type policy struct {
	pass   *nn.Pass
	output nn.Matrix // where the critics read the action

	noise      []float64 // ε, for the caller to fill
	slope      []float64 // of Q by the action, for the caller to fill
	action     []float64
	logDensity []float64 // of each sample's action

	logSD, spread, u, decay, scratch []float64 // log σ, σ ε, u, exp(-2|u|)
}

func newPolicy(pass *nn.Pass, output nn.Matrix) *policy {
	p := &policy{pass: pass, output: output, logDensity: make([]float64, output.Cols)}
	for _, slice := range []*[]float64{&p.noise, &p.slope, &p.action, &p.logSD, &p.spread, &p.u, &p.decay, &p.scratch} {
		*slice = make([]float64, output.Rows*output.Cols)
	}
	return p
}

// sample computes the actions and their log densities,
//
//	log π = Σ -ε²/2 - log σ - log(2π)/2 - log(1 - a²),
//
// with log(1 - a²) = 2 (log 2 - |u| - log(1 + exp(-2|u|))), which is exact
// where tanh rounds to 1.
func (p *policy) sample() {
	p.pass.Forward()
	actions, n := p.output.Rows, p.output.Cols
	for i := range actions {
		for j, logSD := range p.pass.Output.Row(actions + i) {
			p.logSD[i*n+j], p.u[i*n+j] = float64(logSD), float64(p.pass.Output.Row(i)[j])
		}
	}
	vec.Clamp(p.logSD, p.logSD, leastLogSD, greatestLogSD)
	vec.Exp(p.spread, p.logSD)
	vec.Mul(p.spread, p.spread, p.noise)
	vec.Add(p.u, p.u, p.spread)
	vec.Abs(p.decay, p.u)
	vec.Scale(p.decay, -2, p.decay)
	vec.Exp(p.decay, p.decay)
	vec.Affine(p.scratch, 1, p.decay, 1)
	vec.Log(p.scratch, p.scratch)

	const constant = 0.9189385332046727 + 2*math.Ln2 // log(2π)/2 + 2 log 2
	clear(p.logDensity)
	for i := range actions {
		row := p.output.Row(i)
		for j := range row {
			k := i*n + j
			p.action[k] = math.Copysign((1-p.decay[k])/(1+p.decay[k]), p.u[k])
			row[j] = float32(p.action[k])
			p.logDensity[j] += 2*(math.Abs(p.u[k])+p.scratch[k]) - p.noise[k]*p.noise[k]/2 - p.logSD[k] - constant
		}
	}
}

// descend carries back the gradient of weight × Σ (temperature log π - Q).
func (p *policy) descend(temperature, weight float64) {
	actions, n := p.output.Rows, p.output.Cols
	for i := range actions {
		byMean, byLogSD := p.pass.OutputGradient.Row(i), p.pass.OutputGradient.Row(actions+i)
		for j := range byMean {
			k := i*n + j
			a := p.action[k]
			byU := 2*temperature*a - p.slope[k]*(1-a*a)
			byLog := byU*p.spread[k] - temperature
			if p.logSD[k] == leastLogSD && byLog > 0 || p.logSD[k] == greatestLogSD && byLog < 0 {
				byLog = 0 // at a limit, only a pull back inside counts
			}
			byMean[j], byLogSD[j] = float32(weight*byU), float32(weight*byLog)
		}
	}
	p.pass.Backward()
}
