package spread

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caliber/caliber/vec"
)

// The thresholds of the choice of motion.
const (
	minSigmas        = 3.0  // of a shape from its Brownian value
	minExponentShift = 0.05 // so that a great many samples do not make a trifle anomalous
	closeMisfit      = 4    // the difference in χ² within which another motion fits too
	significance     = 1e-3 // the p-value of a velocity
	maxWidening      = 1.5  // of D's upper limit by hidden confinement, for motion to count as Brownian
)

// An analysis is the state of one call of MSD. Its estimator works in frames, and in
// the tracks' own unit of length.
type analysis struct {
	*Diffusion
	estimator
	driftless *driftless
	step      float64
	best      *fit // nil if nothing could be fitted
	power     *fit // nil if the tracks are too short for an exponent
	trap, box *fit // nil unless the curve may level off
	// widening multiplies the upper limit of a Brownian D, to allow for confinement that the tracks cannot rule out.
	widening float64
}

func newAnalysis(d *Diffusion, tracks *driftless) *analysis {
	s := d.Settings
	d.OneBody = tracks.oneBody
	a := &analysis{Diffusion: d, driftless: tracks, step: s.Step, widening: 1}
	a.estimator = estimator{classes: classify(tracks, cmp.Or(s.FitLags, longSegment)), tracks: len(tracks.paths), exposure: s.Exposure / s.Step, kept: tracks.kept}
	if sigma := s.LocalisationError; sigma != nil {
		a.noise = new(*sigma * *sigma / a.perAxis())
	}
	variances := make([]float64, d.Dimensions)
	for _, c := range a.classes {
		d.FitLags = max(d.FitLags, c.lags[len(c.lags)-1])
		for _, s := range c.segments {
			vec.AddScaled(variances, variances, float64(s.steps), s.byCoordinate)
		}
	}
	a.dimensions = float64(d.Dimensions)
	if square := vec.Dot(variances, variances); square > 0 {
		a.dimensions = vec.Sum(variances) * vec.Sum(variances) / square
	}
	return a
}

// perAxis converts a term of the estimator's MSD to the recording's units, and
// divides it by twice the dimensions.
func (a *analysis) perAxis() float64 {
	return a.driftless.unit * a.driftless.unit / float64(2*a.Dimensions)
}

// perScale converts f's scale to a diffusion coefficient.
func (a *analysis) perScale(f *fit) float64 {
	if a.power != nil && f.law == a.power.law {
		return a.perAxis() / math.Pow(a.step, f.shape)
	}
	return a.perAxis() / a.step
}

// fitMotion fits each law, chooses one, and sets the results that follow from it.
func (a *analysis) fitMotion() {
	var steps, frames, squares float64
	for _, c := range a.classes {
		steps, frames, squares = steps+c.steps, frames+c.steps*c.step, squares+c.steps*c.squares[0]
	}
	if squares < 1e-16*steps { // nothing but drift and rounding
		a.Coefficient, a.CoefficientError, a.CoefficientInterval, a.Offset, a.LocalisationError = 0, 0, [2]float64{}, 0, 0
		a.Motion = Confined
		if a.testDrift(model{law: brownianLaw, scale: 1e-16}) {
			a.Motion = Directed
		}
		return
	}
	guess := model{law: brownianLaw, scale: squares / frames}
	start := &fit{weighted: guess, metrics: a.metrics(guess)}
	free := a.fit(brownianLaw, start)
	if free == nil { // single steps alone cannot tell noise from motion
		a.noise = new(0.0)
		free = a.fit(brownianLaw, start)
	}
	a.best = free
	if free == nil {
		return
	}
	if steps >= minSteps {
		a.power = a.fit(powerLaw(a.step), free)
	}
	if a.power != nil {
		a.setExponent()
		a.chooseMotion(free)
		a.describeMotion(free)
	}
	a.setCoefficient()
}

func (a *analysis) setExponent() {
	se, degrees := a.standardError(a.power, a.power.change)
	// An error beyond the whole range of exponents says no more than that range does.
	a.Exponent, a.ExponentError = a.power.shape, min(se/max(a.power.scale, 0), 2)
	half := critical(degrees) * a.ExponentError
	a.ExponentInterval = [2]float64{max(a.Exponent-half, 0), min(a.Exponent+half, 2)}
	se, _ = a.standardError(a.power, a.power.scaleTerm)
	a.PowerCoefficient, a.PowerCoefficientError = max(a.power.scale, 0)*a.perScale(a.power), se*a.perScale(a.power)
}

// chooseMotion keeps Brownian motion unless some law departs from it significantly.
// Then it takes the law with the least misfit.
func (a *analysis) chooseMotion(free *fit) {
	longest := a.longestLag()
	best, motion := a.power, Anomalous
	misfits := map[Motion]float64{Anomalous: 0} // the least of each kind, over that of the power law
	consider := func(f *fit, as Motion, penalty float64) {
		misfit := a.misfit(f, a.power) - a.misfit(a.power, f) + penalty
		if misfit < misfits[motion] {
			best, motion = f, as
		}
		if least, known := misfits[as]; !known || misfit < least {
			misfits[as] = misfit
		}
	}
	departs := a.exponentDeparts(free)
	if trap := a.fit(trapLaw(longest), free); trap != nil && trap.scale > 0 && trap.growth(longest) < 0.8*longest {
		se, _ := a.standardError(trap, trap.change) // of log T, times the scale
		departs = departs || trap.scale > minSigmas*se
		penalty := 0.0
		if a.Exponent < 2*a.power.law.low { // no power law is as flat as the curve
			penalty = math.Inf(-1)
		}
		consider(trap, Confined, penalty)
		a.trap = trap
		if departs {
			a.box = a.fit(boxLaw(longest), trap)
		}
		if a.box != nil && a.box.scale > 0 && a.flatness(trap) > 0 {
			consider(a.box, Confined, 0)
		}
	}
	if test := a.regress(ballisticLaw, 0, free.metrics); test.quadratic*longest > 0.25*test.scale {
		departs = departs || a.speedDeparts(test)
		if ballistic := a.fit(ballisticLaw, free); ballistic != nil && ballistic.quadratic > 0 {
			consider(ballistic, Directed, 0)
		}
	}
	if departs && a.Exponent > 1 {
		// These mimic a power law more easily than the others do, and the second has a further parameter.
		for i, f := range []*fit{a.fit(persistentLaw(longest, 0), a.power), a.fitActive()} {
			if f != nil && f.scale > 0 && math.Exp(f.shape) < 0.9*longest {
				consider(f, Directed, []float64{4, 16}[i])
			}
		}
	}
	a.Motion = Brownian
	if departs && (motion != Anomalous || math.Abs(a.Exponent-1) > minExponentShift && best.scale > 0) {
		a.best, a.Motion = best, motion
		for _, other := range []Motion{Anomalous, Confined, Directed} {
			if misfit, known := misfits[other]; known && other != motion && misfit < misfits[motion]+closeMisfit {
				a.Alternative = other
			}
		}
	}
}

// longestLag is the longest that is fitted, in frames.
func (a *analysis) longestLag() (longest float64) {
	for _, c := range a.classes {
		longest = max(longest, c.times[len(c.times)-1].mean)
	}
	return longest
}

// exponentDeparts is a Wald test of α = 1. Far from 1 the error of a short track's
// exponent can collapse, so the score test must agree.
func (a *analysis) exponentDeparts(free *fit) bool {
	score := a.regress(a.power.law, 1, free.metrics).change
	return math.Abs(a.Exponent-1) > minSigmas*a.ExponentError && math.Abs(score.value) > 2*math.Sqrt(score.gaussianVariance())
}

// speedDeparts is a score test of v² = 0. The estimate rests on one velocity a track, so
// it is skewed like χ². Its variance grows with the spread of the tracks' coefficients,
// which the fourth moment of the steps measures.
func (a *analysis) speedDeparts(test *fit) bool {
	var steps, squareSteps, second, fourth float64
	for _, c := range a.classes {
		steps, squareSteps = steps+c.steps, squareSteps+c.steps*c.length
		second, fourth = second+c.steps*c.squares[0], fourth+c.steps*c.fourth
	}
	variance := test.change.gaussianVariance() * max(1, fourth*steps/(second*second*(1+2/a.dimensions)))
	degrees := a.dimensions * max(steps*steps/squareSteps-1, 1)
	return degrees+test.quadratic*math.Sqrt(2*degrees/variance) > distuv.ChiSquared{K: degrees}.Quantile(1-significance)
}

// describeMotion sets the best law's own parameters and the drift. It also relabels
// Brownian motion that drifts, or that the tracks cannot show.
func (a *analysis) describeMotion(free *fit) {
	switch hasShape := a.best.law.hasShape(); {
	case a.Motion == Confined:
		a.describeConfinement()
	case a.Motion == Directed && hasShape:
		a.PersistenceTime = math.Exp(a.best.shape) * a.step
		a.Speed = a.driftless.unit / a.step * math.Sqrt((1-a.best.law.passive)*a.best.scale/(2*math.Exp(a.best.shape)))
		if passive := a.best.law.passive; passive > 0 {
			a.Translational = passive * a.best.scale * a.perScale(a.best)
		}
	case a.Motion == Directed:
		a.Speed = a.driftless.unit / a.step * math.Sqrt(a.best.quadratic)
	}
	drifts := a.testDrift(a.best.model)
	if a.Motion != Brownian {
		return
	}
	se, _ := a.standardError(free, free.scaleTerm)
	hidden := free.scale < 2*math.Sqrt(free.scaleTerm.gaussianVariance()) // by the noise
	immobile := hidden && free.scale > -minSigmas*se && (free.scale+2*se)*a.longestLag() < free.offset
	if !immobile {
		a.widening = a.hiddenConfinement(free)
	}
	switch {
	case drifts && immobile:
		a.Motion, a.Exponent, a.ExponentError, a.ExponentInterval = Directed, 2, math.NaN(), noInterval
	case drifts:
		a.Motion = Directed
	case immobile:
		a.Motion, a.Exponent, a.ExponentError, a.ExponentInterval = Confined, 0, math.NaN(), noInterval
	case hidden || a.ExponentError > 0.5 || a.widening > maxWidening:
		a.Motion = Undetermined
	}
}

// misfit compares f with a rival on equal terms: it is the geometric mean of f's χ²
// under the weights of each, whose differences are near those of the log-likelihood.
func (a *analysis) misfit(f, rival *fit) float64 {
	return math.Sqrt(a.chiSquare(f, f.metrics) * a.chiSquare(f, rival.metrics))
}

// testDrift sets Drift and DriftSpeed. It reports whether the runs' mean velocities
// are more than tracks of this model would have by chance.
func (a *analysis) testDrift(m model) bool {
	var chiSquare, squares, duration float64
	m.scale, m.offset = max(m.scale, 0), max(m.offset, 0)
	for _, v := range a.driftless.means {
		variance, square := 0.0, vec.Dot(v.components, v.components)
		for _, i := range v.tracks {
			variance += m.msd(a.driftless.paths[i].Duration() / a.step)
		}
		travel := v.duration / a.driftless.unit // at unit speed
		chiSquare += a.kept * a.dimensions * square * travel * travel / variance
		squares, duration = squares+square*v.duration, duration+v.duration
	}
	degrees := a.dimensions * float64(len(a.driftless.means))
	drifts := chiSquare > 0 && chiSquare > distuv.ChiSquared{K: degrees}.Quantile(1-significance)
	if drifts {
		a.Drift, a.DriftSpeed = ConstantDrift, math.Sqrt(squares/duration)
	}
	if a.driftless.varying {
		a.Drift = VaryingDrift
	}
	return drifts
}

// setCoefficient sets D and the noise from the best fit.
func (a *analysis) setCoefficient() {
	f := a.allowForPopulation(a.best)
	se, degrees := a.standardError(f, f.scaleTerm)
	se = math.Hypot(se, a.best.modelError)
	a.Offset = f.offset * a.driftless.unit * a.driftless.unit
	a.LocalisationError = math.Sqrt(max(f.offsetTerm.value, 0) * a.perAxis())
	if a.noise == nil {
		offsetError, degrees := a.standardError(f, f.offsetTerm)
		half := critical(degrees) * offsetError
		a.LocalisationInterval = [2]float64{math.Sqrt(max(f.offsetTerm.value-half, 0) * a.perAxis()), math.Sqrt(max(f.offsetTerm.value+half, 0) * a.perAxis())}
		a.Blurred = f.offsetTerm.value < -minSigmas*offsetError
	}
	half := critical(degrees) * se
	if f.scale < -minSigmas*se && f.quadratic == 0 {
		return // the MSD falls
	}
	a.Coefficient, a.CoefficientError = max(f.scale, 0)*a.perScale(f), se*a.perScale(f)
	a.CoefficientInterval = [2]float64{max(a.Coefficient-half*a.perScale(f), 0), a.Coefficient + half*a.perScale(f)}
	if half < 0.75*f.scale { // the error grows with D, so the interval is even in log D
		a.CoefficientInterval = [2]float64{a.Coefficient * math.Exp(-half/f.scale), a.Coefficient * math.Exp(half/f.scale)}
	}
	a.CoefficientInterval[1] *= a.widening
}

// checkFit sets Fitted and MisfitLag. It reports whether the model is within a factor of 2
// of the curve, or within its error, at every lag.
func (a *analysis) checkFit() (follows bool) {
	const tolerance, sigmas = 0.25, 4
	f := a.best
	seen, _ := blurred(f.growth, a.exposure)
	for _, lag := range a.Lag {
		a.Fitted = append(a.Fitted, f.msd(lag/a.step)*a.driftless.unit*a.driftless.unit)
	}
	var sums [len(fitLags)]struct{ steps, time, measured, fitted, variance float64 }
	for i, c := range a.classes {
		scale, offset := f.ofClass(i)
		expected := c.expected(func(tau float64) float64 { return scale*seen(tau) + f.quadratic*tau*tau + offset })
		for k := range c.lags {
			s := &sums[k]
			s.steps, s.time = s.steps+c.steps, s.time+c.steps*c.times[k].mean
			s.measured, s.fitted = s.measured+c.steps*c.squares[k], s.fitted+c.steps*expected[k]
			deviation := c.steps * f.metrics[i].deviations[k]
			s.variance += deviation * deviation
		}
	}
	follows = true
	for _, s := range slices.Backward(sums[:]) {
		if math.Abs(s.measured-s.fitted) > max(tolerance*s.fitted, sigmas*math.Sqrt(s.variance)) {
			a.MisfitLag = s.time / s.steps * a.step
			follows = follows && s.measured < 2*s.fitted && s.fitted < 2*s.measured
		}
	}
	return follows
}

// withdrawMotion clears the results that rest on the chosen model.
func (d *Diffusion) withdrawMotion() {
	nan := math.NaN()
	d.Motion, d.Alternative, d.Walls, d.Blurred, d.Populations = Undetermined, "", false, false, nil
	d.Coefficient, d.CoefficientError, d.CoefficientInterval = nan, nan, noInterval
	d.LocalisationError, d.LocalisationInterval = nan, noInterval
	d.ConfinementRadius, d.RelaxationTime, d.Speed, d.PersistenceTime, d.Translational = nan, nan, nan, nan, nan
	for i := range d.Tracks {
		t := &d.Tracks[i]
		t.Coefficient, t.CoefficientError, t.LocalisationError, t.Population = nan, nan, nan, 0
	}
}
