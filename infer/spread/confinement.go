package spread

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/vec"
)

// describeConfinement chooses between the harmonic trap and the box, and
// sets its parameters. Walls bend the curve from the first instant and a spring does
// not, so the two give different D from much the same curve. The error of D counts the
// other kind by its probability.
func (a *analysis) describeConfinement() {
	trap, box := a.trap, a.box
	a.best = trap
	if box != nil && box.scale > 0 {
		logOdds := (a.misfit(trap, box) - a.misfit(box, trap) + a.flatness(trap)) / 2
		if logOdds > 0 {
			a.best, a.Walls = box, true
		}
		a.best.modelError = math.Abs(box.scale-trap.scale) / math.Sqrt(1+math.Exp(math.Abs(logOdds)))
	}
	t := math.Exp(a.best.shape)
	a.RelaxationTime, a.ConfinementRadius = t*a.step, a.driftless.unit*math.Sqrt(a.best.scale*a.best.growth(100*t)/2)
}

// flatness is the χ² of the positions' kurtosis under a trap, less that under walls. Along
// an axis, the excess kurtosis is 0 in a trap, -1.2 in a box and -1 in a disc. In a track
// that is short against the relaxation time, both tend to that of free diffusion.
func (a *analysis) flatness(trap *fit) (difference float64) {
	const walls, free = -1.05, -0.6
	t := math.Exp(trap.shape)
	signal := trap.scale * t / (trap.scale*t + max(trap.offset, 0)) // the share of the variance that is not noise
	var scratch []float64
	for i, track := range a.Tracks {
		if track.Samples < minSteps {
			continue
		}
		p := a.driftless.path(i, &scratch)
		times := p.Duration() / (t*a.step + p.Duration()/float64(p.Len())) // how many it lasts
		mixed := math.Exp(-8 / times)                                      // fitted to simulated tracks of 1 to 250 times
		inTrap, variance := free*(1-mixed), min(12/times, 0.3)
		inBox := inTrap + walls*mixed*signal*signal
		for _, x := range p.Values {
			vec.Affine(x, 1, x, -stat.Mean(x, nil))
			vec.Mul(x, x, x)
			if sum := vec.Sum(x); sum > 0 {
				// One odd track must not outvote the rest.
				excess := min(max(float64(len(x))*vec.Dot(x, x)/(sum*sum)-3, -1.5), 1)
				difference += (inBox - inTrap) * (2*excess - inTrap - inBox) / variance
			}
		}
	}
	return difference
}

// hiddenConfinement returns the factor by which D's upper limit rises if the tracks may be
// in a trap or a box. Over a few lags confinement passes for noise plus slower diffusion,
// so free, the Brownian fit, can follow the curve with a D that is far too low. The limit
// is that of the profile χ² over the relaxation time, and +Inf if that may be under a frame.
func (a *analysis) hiddenConfinement(free *fit) float64 {
	const timeRatio = 1.5 // between the relaxation times that are tried
	se, _ := a.standardError(a.power, a.power.change)
	allowance := 1.96 * 1.96 * max(se*se/a.power.change.gaussianVariance(), 1)
	var rivals []*fit
	var misfits []float64
	least := free.residual()
	for _, growth := range []func(tau, logT float64) float64{relaxation, boxGrowth} {
		l := &law{growth: growth}
		for t := minRelaxation; t < 100*a.longestLag(); t *= timeRatio {
			f := a.regress(l, math.Log(t), free.metrics)
			rivals, misfits = append(rivals, f), append(misfits, f.residual())
			if _, possible := a.highestScale(f, 1); possible {
				least = min(least, misfits[len(misfits)-1])
			}
		}
	}
	own, ratio := free.scale+math.Sqrt(allowance*free.scaleTerm.gaussianVariance()), 1.0
	for i, f := range rivals {
		highest, possible := a.highestScale(f, least+allowance-misfits[i])
		switch {
		case !possible || own <= 0:
		case f.shape == math.Log(minRelaxation):
			return math.Inf(1)
		default:
			ratio = max(ratio, highest/own)
		}
	}
	return ratio
}

// highestScale returns the highest scale at f's shape that raises χ² by at most rise and
// needs no negative variance of the noise, and whether there is one.
func (a *analysis) highestScale(f *fit, rise float64) (scale float64, possible bool) {
	variance := f.scaleTerm.gaussianVariance()
	scale = f.scale + math.Sqrt(rise*variance)
	if a.noise != nil || !(rise >= 0) {
		return scale, rise >= 0
	}
	blur := 0.0 // what an exposure that was not given may have taken from the offset, per unit scale
	if a.exposure == 0 {
		_, blur = blurred(f.growth, 1)
	}
	covariance := 0.0
	for i, weights := range f.scaleTerm.weights {
		covariance += vec.Dot(weights, f.offsetTerm.weights[i])
	}
	noise, noiseVariance := f.offsetTerm.value+blur*f.scale, f.offsetTerm.gaussianVariance()+2*blur*covariance+blur*blur*variance
	covariance += blur * variance
	if noise+covariance/variance*(scale-f.scale) >= 0 {
		return scale, true
	}
	rise -= noise * noise / noiseVariance // the highest has no noise
	return f.scale - noise*covariance/noiseVariance + math.Sqrt(rise*(variance-covariance*covariance/noiseVariance)), rise >= 0
}
