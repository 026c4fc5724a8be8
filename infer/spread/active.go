package spread

import "math"

// fitActive fits active Brownian motion: a persistent velocity, plus translational diffusion
// that makes up a share of the long-time coefficient. That share is a second shape, found
// from the profile χ² over its log-odds. It returns nil if the best share is 0 or 1.
func (a *analysis) fitActive() *fit {
	const lowest, highest = -8.0, 3.0
	lawAt := func(logOdds float64) *law { return persistentLaw(a.longestLag(), 1/(1+math.Exp(-logOdds))) }
	f, best, least := a.power, lowest, math.Inf(1)
	for logOdds := lowest; logOdds <= highest; logOdds++ {
		if misfit := a.solve(lawAt(logOdds), f.metrics).residual(); misfit < least {
			best, least = logOdds, misfit
		}
	}
	if best == lowest || best == highest {
		return nil
	}
	for _, h := range []float64{0.5, 0.2} { // Newton's steps, each with new weights
		below, at, above := a.solve(lawAt(best-h), f.metrics), a.solve(lawAt(best), f.metrics), a.solve(lawAt(best+h), f.metrics)
		curvature := (below.residual() - 2*at.residual() + above.residual()) / (h * h)
		if !(curvature > 0) {
			return nil
		}
		best += max(-0.5, min((below.residual()-above.residual())/(2*h*curvature), 0.5))
		f = a.fit(lawAt(best), f)
		if f == nil {
			return nil
		}
		f.modelError = math.Abs(above.scale-below.scale) / (2 * h) * math.Sqrt(2/curvature)
	}
	return f
}
