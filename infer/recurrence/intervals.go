package recurrence

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/traj"
	"github.com/caliber/caliber/vec"
)

// A Timing says how events compare with a Poisson process.
type Timing string

// The timings.
const (
	Poisson      Timing = "consistent with Poisson"
	Regular      Timing = "more regular than Poisson"
	Clustered    Timing = "more clustered than Poisson"
	Correlated   Timing = "correlated, unlike Poisson"
	Undetermined Timing = "undetermined"
)

// IntervalStats describes the times between events. Numbers that the data
// cannot give are NaN.
type IntervalStats struct {
	Events int `json:"events"`
	// Mean is the intervals' mean, and CV their standard deviation over it: 0 for a
	// clock and 1 for a Poisson process.
	Mean float64 `json:"mean_interval"`
	CV   float64 `json:"cv"`
	// Distance is the Kolmogorov-Smirnov distance from the exponential law of
	// that mean, and Serial the correlation of each interval with the next.
	Distance float64 `json:"ks_distance"`
	Serial   float64 `json:"serial_correlation"`
	// PValue is the chance that a Poisson process deviates as far in either.
	PValue    float64   `json:"p_value"`
	Timing    Timing    `json:"timing"`
	Times     []float64 `json:"times"`
	Intervals []float64 `json:"intervals"`
}

// IntervalSettings are those of [Intervals].
type IntervalSettings struct {
	// Resolution is how well the times are known. If it is 0, and the intervals
	// are visibly rounded, it is taken from them.
	Resolution float64
	Seed       uint64 // of the draws from the null hypothesis
}

// Intervals tests trains of events, whose Values it ignores, against a Poisson
// process of one rate.
func Intervals(trains []traj.Path, s IntervalSettings) IntervalStats {
	const significance, enough = 0.01, 30
	nan := math.NaN()
	r := IntervalStats{Mean: nan, CV: nan, Distance: nan, Serial: nan, PValue: nan, Timing: Undetermined}
	var earlier, later []float64
	for _, train := range trains {
		times := slices.Sorted(slices.Values(train.Times))
		r.Events, r.Times = r.Events+len(times), append(r.Times, times...)
		for i := 1; i < len(times); i++ {
			r.Intervals = append(r.Intervals, times[i]-times[i-1])
			if i > 1 {
				earlier, later = append(earlier, times[i-1]-times[i-2]), append(later, times[i]-times[i-1])
			}
		}
	}
	if len(r.Intervals) == 0 {
		return r
	}
	r.Mean = stat.Mean(r.Intervals, nil)
	if len(r.Intervals) < 3 || r.Mean == 0 {
		return r
	}
	r.CV = stat.StdDev(r.Intervals, nil) / r.Mean
	sorted := slices.Sorted(slices.Values(r.Intervals))
	r.Distance = distanceFromExponential(sorted, cmp.Or(s.Resolution, rounding(sorted, r.Mean)))
	pShape, pSerial := lilliefors(r.Distance, len(r.Intervals), rng.Seed(s.Seed).For("poisson")), 1.0
	if len(later) >= enough && r.CV > 1e-6 {
		r.Serial = stat.Correlation(earlier, later, nil)
		pSerial = cmp.Or(math.Erfc(math.Abs(uniformCorrelation(earlier, later))*math.Sqrt(float64(len(later))/2)), math.SmallestNonzeroFloat64)
	}
	r.PValue = min(1, 2*pShape, 2*pSerial)
	switch {
	case 2*pShape <= significance && r.CV < 1:
		r.Timing = Regular
	case 2*pShape <= significance:
		r.Timing = Clustered
	case r.PValue <= significance:
		r.Timing = Correlated
	case len(r.Intervals) >= enough:
		r.Timing = Poisson
	}
	return r
}

// rounding returns the step between the levels of sorted intervals that often
// repeat, or 0 if they do not, or if the step is too coarse to be rounding.
func rounding(sorted []float64, mean float64) float64 {
	step, repeats := math.Inf(1), 0
	for i := 1; i < len(sorted); i++ {
		if d := sorted[i] - sorted[i-1]; d > 1e-6*mean {
			step = min(step, d)
		} else {
			repeats++
		}
	}
	if 2*repeats < len(sorted) || step > mean/4 {
		return 0
	}
	return step
}

// uniformCorrelation is the correlation after the intervals' own exponential law
// has made them uniform, which takes the weight off their long tail.
func uniformCorrelation(a, b []float64) float64 {
	uniform := func(x []float64) []float64 {
		u := make([]float64, len(x))
		vec.Scale(u, -1/stat.Mean(x, nil), x)
		vec.Exp(u, u)
		return u
	}
	if correlation := stat.Correlation(uniform(a), uniform(b), nil); !math.IsNaN(correlation) {
		return correlation
	}
	return 0
}

// distanceFromExponential gives each sorted interval the benefit of its resolution.
func distanceFromExponential(sorted []float64, resolution float64) (distance float64) {
	n, mean := float64(len(sorted)), stat.Mean(sorted, nil)
	law := func(x float64) float64 { return 1 - math.Exp(-max(x, 0)/mean) }
	for i, x := range sorted {
		distance = max(distance, float64(i+1)/n-law(x+resolution), law(x-2*resolution)-float64(i)/n)
	}
	return distance
}

// lilliefors returns the chance of so large a distance among n intervals when
// the mean is fitted, by simulation. Beyond 500 intervals, √n times the
// distance has all but reached its limiting law.
func lilliefors(distance float64, n int, key rng.Key) float64 {
	const draws = 1999
	size := min(n, 500)
	distances := make([]float64, draws)
	parallel.For(draws, func(draw int) {
		random, sorted, x := key.At(draw).Rand(), make([]float64, size), 0.0
		for i := range sorted {
			x += random.ExpFloat64() / float64(size-i) // Rényi's order statistics
			sorted[i] = x
		}
		distances[draw] = distanceFromExponential(sorted, 0)
	})
	scaled := distance * math.Sqrt(float64(n)/float64(size))
	return float64(1+len(slices.DeleteFunc(distances, func(d float64) bool { return d < scaled }))) / (draws + 1)
}
