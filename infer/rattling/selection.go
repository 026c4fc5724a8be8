package rattling

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/traj"
	"github.com/caliber/caliber/vec"
)

// The test's fixed thresholds.
const (
	significance       = 0.005 // shifts of a short series understate the chance about twofold
	significanceSingle = 0.002 // blocks of one run are less independent than runs
	minWindows         = 200
	minWindowsSingle   = 800
	minRollouts        = 20
	singleRunBlocks    = 5
)

// A Result is the evidence for and against low-rattling selection. Numbers that
// the data cannot give are NaN.
type Result struct {
	Windows      `json:"-"`
	Density      `json:"-"` // empty if there are too few windows
	WindowCount  int        `json:"windows"`
	MeanRattling float64    `json:"mean_rattling"`
	// Gamma and Correlation come from the fit of -log p on R over all windows.
	Gamma       float64 `json:"gamma"`
	Correlation float64 `json:"correlation"`
	Selection   Verdict `json:"selection"`
	// Reason explains the verdict, and says what would settle an open one.
	Reason string `json:"reason"`
	// Interval is Gamma's 95% interval.
	Interval [2]float64 `json:"gamma_interval"`
	// NearGamma is the slope on NearR, which is less flattened by noise in R.
	NearGamma float64 `json:"gamma_neighbours"`
	// TestGamma and TestCorrelation come from the same fit within runs, once each has
	// lost its mean and trend and what Baseline accounts for. The verdict rests on
	// them. PValue is the chance of a correlation as large without selection.
	TestGamma       float64  `json:"test_gamma"`
	TestCorrelation float64  `json:"test_correlation"`
	PValue          float64  `json:"p_value"`
	Window          float64  `json:"window"` // duration
	Names           []string `json:"observables"`
	// StepCorrelation and StepPValue come from the same test of StepR.
	StepCorrelation float64 `json:"step_correlation"`
	StepPValue      float64 `json:"step_p_value"`
	// relaxes is true if Gamma is positive though single steps rule selection out.
	relaxes bool
}

// Fit returns the least-squares γ of log p = -γ R + constant, and the
// correlation of R with -log p.
func Fit(r, logP []float64) (gamma, correlation float64) {
	_, slope := stat.LinearRegression(r, logP, nil, false)
	return -slope, -stat.Correlation(r, logP, nil)
}

// Analyze measures rattling along paths, each an independent run, and tests
// for selection. If the automatic window seems to outlast relaxation in a trap, and the
// shortest usable one rules selection out, the result is that of the shortest.
func Analyze(paths []traj.Path, o Observables, s Settings) (Result, error) {
	w, err := Measure(paths, o, s)
	if err != nil {
		return Result{}, err
	}
	r := w.Test()
	if r.Selection != Undetermined || !r.relaxes || s.Window != 0 || noiseDominates(paths, w.Settings.Step) {
		return r, nil
	}
	s = w.Settings
	s.Window = float64(minLags(len(o.Names))) * s.Step
	w, err = Measure(paths, o, s)
	if err != nil {
		return r, nil //nolint:nilerr // gaps may leave no short window, and then r stands
	}
	short := w.Test()
	if short.Selection != NotSupported {
		return r, nil
	}
	short.Reason += fmt.Sprintf(". This is at the shortest usable window, %.4g. One of %.4g gives a gamma of %.2f, but only because it outlasts relaxation in a trap, as it would in equilibrium",
		short.Window, r.Window, r.Gamma)
	return short, nil
}

// noiseDominates reports whether successive steps undo each other, as they do if they
// are mostly errors of measurement: their correlation is then near -1/2.
func noiseDominates(paths []traj.Path, step float64) bool {
	products, squares := make([]float64, len(paths[0].Values)), make([]float64, len(paths[0].Values))
	for _, p := range paths {
		for _, piece := range p.Split(3 * step) {
			for c, x := range piece.Resample(step).Values {
				dx := make([]float64, len(x))
				vec.Sub(dx[1:], x[1:], x)
				products[c], squares[c] = products[c]+vec.Dot(dx[1:], dx), squares[c]+vec.Dot(dx, dx)
			}
		}
	}
	vec.AddScaled(products, products, 0.3, squares)
	return slices.Min(products) < 0
}

// A segment is a range of windows that counts as one run. Its density ignores
// the windows in [skipFrom, skipTo).
type segment struct{ from, to, skipFrom, skipTo int }

// segments returns the runs. A run that holds nearly all windows is cut into
// blocks, which ignore themselves and the blocks next to them.
func (w Windows) segments() (all []segment, single bool) {
	for from, to := 0, 1; to <= w.Len(); to++ {
		if to < w.Len() && w.Run[to] == w.Run[from] {
			continue
		}
		blocks := 1
		if n := to - from; 10*n > 9*w.Len() && n >= singleRunBlocks {
			blocks, single = singleRunBlocks, true
		}
		edge := func(block int) int { return from + min(max(block, 0), blocks)*(to-from)/blocks }
		for block := range blocks {
			all = append(all, segment{edge(block), edge(block + 1), edge(block - 1), edge(block + 2)})
		}
		from = to
	}
	return all, single
}

func (w Windows) independentDensity() (Density, error) {
	all, _ := w.segments()
	return w.densityAt(w, func(i int) (from, to int) {
		own := all[sort.Search(len(all), func(j int) bool { return all[j].to > i })]
		return own.skipFrom, own.skipTo
	})
}

func newResult(w Windows) Result {
	nan := math.NaN()
	return Result{Windows: w, Gamma: nan, Correlation: nan, Interval: [2]float64{nan, nan}, NearGamma: nan,
		TestGamma: nan, TestCorrelation: nan, PValue: nan, StepCorrelation: nan, StepPValue: nan, Selection: Undetermined,
		WindowCount: w.Len(), MeanRattling: stat.Mean(w.R, nil), Window: w.Settings.Window, Names: w.Observables.Names}
}

// Test decides whether windows that rattle less lie where other runs spend more
// time. Under the null hypothesis each run's R is shifted in time, which keeps
// its calm spells and breaks only their link with the configuration.
func (w Windows) Test() Result {
	r := newResult(w)
	runs, single := w.segments()
	least, level := minWindows, significance
	if single {
		least, level = minWindowsSingle, significanceSingle
	}
	var err error
	r.Density, err = w.independentDensity()
	if err == nil {
		r.fit(runs)
	}
	if err != nil || w.Len() < least {
		r.Reason = fmt.Sprintf("%d windows are too few to tell selection from calm spells; record %d in one run, or better %d spread over several independent runs",
			w.Len(), minWindowsSingle, 5*minWindows)
		return r
	}
	shift := func(a, b []float64, key rng.Key) (sum float64) {
		for i, run := range runs {
			a, b := a[run.from:run.to], b[run.from:run.to]
			shift := key.At(i).IntN(len(a))
			sum += vec.Dot(a[shift:], b[:len(a)-shift]) + vec.Dot(a[:shift], b[len(a)-shift:])
		}
		return sum
	}
	centre := func(series []float64) []float64 { return detrend(series, runs) }
	r.decide(nullHypothesis{centre, shift, level, "independent runs"}, w.shareBetween(runs))
	return r
}

// TestAgainst is Test for rollouts from independent starts, with the density
// taken from a recording of the steady state. The null hypothesis permutes R.
func (w Windows) TestAgainst(steady Windows) (Result, error) {
	r := newResult(w)
	if steady.Len() == 0 {
		r.Reason = "rollouts give rattling but no density; add a recording of the steady state"
		return r, nil
	}
	var err error
	r.Density, err = steady.DensityAt(w)
	if err != nil && !errors.Is(err, ErrTooFew) {
		return r, err
	}
	if r.LogP == nil || w.Len() < minRollouts || steady.Len() < minWindows {
		r.Reason = fmt.Sprintf("%d starts and %d windows of the steady state are too few; give at least %d and %d", w.Len(), steady.Len(), minRollouts, minWindows)
		return r, nil
	}
	starts, _ := w.segments()
	r.fit(starts)
	centre := func(series []float64) []float64 {
		rest := make([]float64, len(series))
		vec.Affine(rest, 1, series, -stat.Mean(series, nil))
		return rest
	}
	permute := func(a, b []float64, key rng.Key) (sum float64) {
		for i, j := range key.Rand().Perm(len(a)) {
			sum += a[j] * b[i]
		}
		return sum
	}
	r.decide(nullHypothesis{centre, permute, significance, "starts"}, 0)
	return r, nil
}

// fit sets the slopes. The interval comes from a jackknife over blocks: segments, or
// parts of them if they are few.
func (r *Result) fit(runs []segment) {
	r.Gamma, r.Correlation = Fit(r.R, r.LogP)
	r.NearGamma, _ = Fit(r.NearR, r.LogP)
	// Few blocks waste degrees of freedom, and short ones are not independent.
	fewest, most := min(max(r.Len()/100, 5), 15), 20
	var edges []int
	for i, run := range runs {
		for part, parts := 0, (fewest+len(runs)-1)/len(runs); part < parts && i%((len(runs)+most-1)/most) == 0; part++ {
			edges = append(edges, run.from+part*(run.to-run.from)/parts)
		}
	}
	slopes := make([]float64, len(edges))
	edges = append(edges, r.Len())
	for i := range slopes {
		slopes[i], _ = Fit(slices.Concat(r.R[:edges[i]], r.R[edges[i+1]:]), slices.Concat(r.LogP[:edges[i]], r.LogP[edges[i+1]:]))
	}
	// Each segment counts twice, in its own R and in the others' density, and
	// leaving it out removes only the first. So the variance is doubled.
	n := float64(len(slopes))
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * math.Sqrt(2*(n-1)*stat.PopVariance(slopes, nil))
	r.Interval = [2]float64{r.Gamma - half, r.Gamma + half}
}

// detrend returns what is left of a series after a straight line is taken from
// each segment. Runs that all warm up or run down would otherwise correlate.
func detrend(series []float64, runs []segment) []float64 {
	rest, ramp := slices.Clone(series), make([]float64, len(series))
	for _, run := range runs {
		y, x := rest[run.from:run.to], ramp[run.from:run.to]
		for i := range x {
			x[i] = float64(i) - float64(len(x)-1)/2
		}
		vec.Affine(y, 1, y, -stat.Mean(y, nil))
		if len(x) > 1 {
			vec.AddScaled(y, y, -vec.Dot(x, y)/vec.Dot(x, x), x)
		}
	}
	return rest
}

// shareBetween is the share of the configurations' variance between segments.
func (w Windows) shareBetween(runs []segment) float64 {
	points := w.points(w.units())
	var within, total float64
	for c := range points[0] {
		x := column(points, c)
		total += stat.PopVariance(x, nil) * float64(len(x))
		for _, run := range runs {
			within += stat.PopVariance(x[run.from:run.to], nil) * float64(run.to-run.from)
		}
	}
	return 1 - within/total
}

// Lowest returns up to n windows that rattle least, calmest first, each at least
// half the typical spread from those before it. Where there is a density, a
// window counts as no calmer than its neighbours, so that a place must be calm on
// independent visits and a frozen tracker does not win.
func (r Result) Lowest(n int) (lowest []int) {
	score, order := slices.Clone(r.R), make([]int, r.Len())
	if r.NearR != nil {
		vec.Max(score, r.R, r.NearR)
	}
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(score[a], score[b]), a-b) })
	r.Settings.Normalise = true
	points := r.points(r.units())
	for _, i := range order {
		isNear := func(j int) bool { return floats.Distance(points[i], points[j], 2) < math.Sqrt(float64(len(r.Q)))/2 }
		if len(lowest) < n && !slices.ContainsFunc(lowest, isNear) {
			lowest = append(lowest, i)
		}
	}
	return lowest
}
