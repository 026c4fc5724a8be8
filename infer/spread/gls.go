package spread

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/vec"
)

// An estimator fits models to classes by generalised least squares, with the
// covariance that the fitted model itself implies. With two lags and a Brownian law
// that is the covariance estimator; with all, it is as efficient as maximum
// likelihood, and unlike that stays unbiased for steps that are not Gaussian.
//
// Every class has its own scale and offset while a shape is fitted, so tracks that
// differ in speed as well as in length do not bend the curve.
type estimator struct {
	classes    []*class
	tracks     int
	dimensions float64  // the effective number, which is lower if the motion is anisotropic
	exposure   float64  // in frames
	noise      *float64 // the offset from localisation error, if it is known
	spread     float64  // the variance of the scale between tracks, once it is known to matter
	kept       float64  // the share of the information that tracks with a common motion have
}

// A metric is the covariance of a class's squares, in a form that whitens them.
type metric struct {
	deviations []float64
	whitening  *mat.TriDense // the inverse Cholesky factor of the correlations
}

func (e *estimator) metric(c *class, m model) *metric {
	n, v := len(c.lags), c.covariance(m, e.dimensions)
	w := &metric{deviations: make([]float64, n)}
	for i := range n {
		w.deviations[i] = math.Sqrt(v[i*n+i])
	}
	correlations := mat.NewSymDense(n, v)
	for i := range v {
		v[i] /= w.deviations[i/n] * w.deviations[i%n]
	}
	// Ballistic motion makes the matrix nearly singular. Failing every ridge, the lags
	// count as independent.
	w.whitening = mat.NewTriDense(n, mat.Lower, nil)
	for i := range n {
		w.whitening.SetTri(i, i, 1)
	}
	var cholesky mat.Cholesky
	for ridge := 1e-12; ridge < 1; ridge *= 30 {
		for i := range n {
			v[i*n+i] = 1 + ridge
		}
		if cholesky.Factorize(correlations) {
			cholesky.LTo(w.whitening)
			_ = w.whitening.InverseTri(w.whitening) // its only error is a large condition number
			break
		}
	}
	return w
}

func (e *estimator) metrics(m model) []*metric {
	all := make([]*metric, len(e.classes))
	for i, c := range e.classes {
		all[i] = e.metric(c, m)
	}
	return all
}

// whiten makes the errors of x independent, with unit variance.
func (w *metric) whiten(x []float64) []float64 {
	white, rows := make([]float64, len(x)), w.whitening.RawTriangular()
	for i := range x {
		for j := range i + 1 {
			white[i] += rows.Data[i*rows.Stride+j] * x[j] / w.deviations[j]
		}
	}
	return white
}

// weights returns u such that u·x = white·whiten(x).
func (w *metric) weights(white []float64) []float64 {
	u, rows := make([]float64, len(white)), w.whitening.RawTriangular()
	for i := range white {
		for j := range i + 1 {
			u[j] += rows.Data[i*rows.Stride+j] * white[i] / w.deviations[j]
		}
	}
	return u
}

// orthogonal returns the part of x that is orthogonal to the others, which must be
// orthogonal to each other. A part that is only rounding is zero.
func orthogonal(x []float64, others ...[]float64) []float64 {
	rest := slices.Clone(x)
	for _, other := range others {
		if square := vec.Dot(other, other); square > 0 {
			vec.AddScaled(rest, rest, -vec.Dot(rest, other)/square, other)
		}
	}
	if vec.Dot(rest, rest) < 1e-16*vec.Dot(x, x) {
		clear(rest)
	}
	return rest
}

// A design is one class's linear regression at one shape, whitened. The columns of
// a term that is absent or known are zero.
type design struct {
	data                  []float64 // less the known noise
	scale, offset, change []float64 // columns; change is the law's derivative
	// The same, each less what the terms that it must not depend on explain.
	onlyScale, onlyOffset, onlyChange []float64
}

func (e *estimator) design(c *class, w *metric, l *law, shape float64) design {
	column := func(f func(tau, shape float64) float64) []float64 {
		seen, _ := blurred(func(tau float64) float64 { return f(tau, shape) }, e.exposure)
		return w.whiten(c.expected(seen))
	}
	d := design{data: w.whiten(c.squares), scale: column(l.growth), change: make([]float64, len(c.lags))}
	d.offset = w.whiten(c.expected(func(float64) float64 { return 1 }))
	if e.noise != nil {
		vec.AddScaled(d.data, d.data, -*e.noise, d.offset)
		clear(d.offset)
	}
	if l.derivative != nil {
		d.change = column(l.derivative)
	}
	d.onlyScale, d.onlyOffset = orthogonal(d.scale, d.offset), orthogonal(d.offset, d.scale)
	d.onlyChange = orthogonal(d.change, d.offset, d.onlyScale)
	return d
}

// An estimate is a linear function of the classes' whitened data. Its value is NaN
// if they hold no information on it.
type estimate struct {
	value   float64
	weights [][]float64 // by class
}

// A fit is a law's regression at one shape.
type fit struct {
	model
	weighted model // whose covariance gives the metrics
	metrics  []*metric
	designs  []design
	// change is the coefficient of the law's derivative, which is 0 at the best shape.
	// The other two allow for it.
	scaleTerm, offsetTerm, change estimate
	// modelError is the standard deviation of the scale that comes from not knowing the law exactly.
	modelError float64
}

// regress pools the classes' estimates, each weighted by its information.
func (e *estimator) regress(l *law, shape float64, metrics []*metric) *fit {
	f := &fit{model: model{law: l, shape: shape}, metrics: metrics}
	for i, c := range e.classes {
		f.designs = append(f.designs, e.design(c, metrics[i], l, shape))
	}
	pool := func(column func(design) []float64, spread float64) (pooled estimate, ofChange float64) {
		discounts, information := make([]float64, len(f.designs)), 0.0
		for i, d := range f.designs {
			own := vec.Dot(column(d), column(d))
			discounts[i] = 1 / (1 + spread*own/float64(len(e.classes[i].segments)))
			information += discounts[i] * own
		}
		for i, d := range f.designs {
			weights := make([]float64, len(d.data))
			vec.Scale(weights, discounts[i]/information, column(d))
			pooled.value, pooled.weights = pooled.value+vec.Dot(weights, d.data), append(pooled.weights, weights)
			ofChange += vec.Dot(weights, d.change)
		}
		return pooled, ofChange
	}
	f.change, _ = pool(func(d design) []float64 { return d.onlyChange }, 0)
	// A change that the law cannot make, past a bound of its shape or to a negative
	// v², is left out of the value. Its uncertainty still counts.
	allowed := 0.0
	if !l.hasShape() && f.change.value > 0 {
		allowed = f.change.value
	}
	adjusted := func(column func(design) []float64, spread float64) estimate {
		pooled, ofChange := pool(column, spread)
		pooled.value -= ofChange * allowed
		for i, weights := range pooled.weights {
			if !math.IsNaN(f.change.value) {
				vec.AddScaled(weights, weights, -ofChange, f.change.weights[i])
			}
		}
		return pooled
	}
	f.scaleTerm = adjusted(func(d design) []float64 { return d.onlyScale }, e.spread)
	f.offsetTerm = adjusted(func(d design) []float64 { return d.onlyOffset }, 0)
	if e.noise != nil {
		f.offsetTerm.value = *e.noise
	}
	_, lost := blurred(f.growth, e.exposure)
	f.scale, f.offset, f.quadratic = f.scaleTerm.value, f.offsetTerm.value-f.scaleTerm.value*lost, allowed
	return f
}

// ofClass returns the scale and the offset from localisation error of class i alone, or
// the pooled ones where it has no information.
func (f *fit) ofClass(i int) (scale, offset float64) {
	d := f.designs[i]
	own := func(column []float64, pooled float64) float64 {
		if information := vec.Dot(column, column); information > 0 {
			return (vec.Dot(column, d.data) - f.quadratic*vec.Dot(column, d.change)) / information
		}
		return pooled
	}
	return own(d.onlyScale, f.scale), own(d.onlyOffset, f.offsetTerm.value)
}

// allowForPopulation refits with random effects if the tracks' scales plainly differ. A
// track then counts by 1/(its variance + the variance between tracks), so one long track
// that is stuck counts as one particle, and not as most of the data.
func (e estimator) allowForPopulation(f *fit) *fit {
	const sigmas = 6 // of a score that is skewed like χ²
	var score, information float64
	for i, c := range e.classes {
		d := f.designs[i]
		own := vec.Dot(d.onlyScale, d.onlyScale)
		if own == 0 {
			continue
		}
		weights, slopes := f.metrics[i].weights(d.onlyScale), c.slopes(f.msd)
		scale, _ := f.ofClass(i)
		for _, s := range c.segments {
			precision := own * float64(s.steps) / c.steps
			deviation := scale - f.scale + (vec.Dot(weights, s.squares)-vec.Dot(weights, c.squares)-c.timeShift(s, weights, slopes))/own
			score, information = score+precision*(precision*deviation*deviation-1), information+precision*precision
		}
	}
	if !(score > sigmas*math.Sqrt(2*information)) {
		return f
	}
	e.spread = score / information
	return e.regress(f.law, f.shape, f.metrics)
}

// solve finds the shape at which the data ask for no change, or else a bound.
func (e *estimator) solve(l *law, metrics []*metric) *fit {
	low, high := l.low, l.high
	for high-low > 1e-4 {
		middle := (low + high) / 2
		if e.regress(l, middle, metrics).change.value > 0 {
			low = middle
		} else {
			high = middle
		}
	}
	return e.regress(l, (low+high)/2, metrics)
}

// fit alternates between solving and reweighting, from the weights of an earlier fit.
// It returns nil if the data are too few to separate the law's terms.
func (e *estimator) fit(l *law, start *fit) *fit {
	const rounds = 6
	guess, metrics := start.weighted, start.metrics
	var f *fit
	for round := range rounds {
		f = e.solve(l, metrics)
		if math.IsNaN(f.scale+f.offset) || l.derivative != nil && math.IsNaN(f.change.value) {
			return nil
		}
		next := f.model
		if next.scale <= 0 { // noise hides the motion; weight as if it were slower still
			next.scale = (guess.scale*guess.growth(1) + 1e-9) / (10 * next.growth(1))
		}
		settled := round == rounds-1 || e.alike(guess, next)
		guess, metrics = next, e.metrics(next)
		if settled {
			break
		}
	}
	f = e.regress(l, f.shape, metrics)
	f.weighted = guess
	return f
}

// alike reports whether two models would give about the same weights.
func (e *estimator) alike(a, b model) bool {
	a, b = a.realisable(1), b.realisable(1)
	longest := e.classes[len(e.classes)-1]
	return !slices.ContainsFunc(longest.times, func(q quadrature) bool {
		return math.Abs(math.Log(a.msd(q.mean)/a.msd(1)*b.msd(1)/b.msd(q.mean))) > 0.1
	})
}

// chiSquare is the misfit of f's curve under some weights.
func (e *estimator) chiSquare(f *fit, metrics []*metric) float64 {
	return e.regress(f.law, f.shape, metrics).residual()
}

// residual is f's χ² under its own weights.
func (f *fit) residual() (sum float64) {
	for _, d := range f.designs {
		rest := make([]float64, len(d.data))
		vec.AddScaled(rest, d.data, -f.quadratic, d.change)
		rest = orthogonal(rest, d.offset, d.onlyScale)
		sum += vec.Dot(rest, rest)
	}
	return sum
}
