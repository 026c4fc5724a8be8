package recurrence

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/traj"
	"github.com/caliber/caliber/vec"
)

// BurstSettings say what counts as an event in a signal. Those that are nil
// come from the data.
type BurstSettings struct {
	Detect    string   `yaml:"detect" help:"an event is the signal going high or low, or a sudden rise or fall; auto takes whichever stands out most" oneof:"auto high low rise fall"`
	Threshold *float64 `yaml:"threshold" help:"level, or rate of change, that an event passes; by default 6 noise deviations from the median, kept between a quarter and half of the way to the peaks"`
	MaxGap    *float64 `yaml:"max_gap" help:"longest time without samples that an interval may span; by default 5.5 frames" above:"0"`
}

// BurstDefaults returns settings that suit any signal.
func BurstDefaults() BurstSettings { return BurstSettings{Detect: "auto"} }

// Events are the bursts of some signals.
type Events struct {
	// Settings are those that were used, with nothing left open.
	Settings BurstSettings
	// Trains holds the times of the events in each gapless piece of the signals.
	Trains []traj.Path
	// Resolution is the time between frames.
	Resolution float64
}

// A feature is a signal, or its rate of change, with the sign that makes events high.
type feature struct {
	name   string
	sign   float64
	ofRate bool
}

func (f feature) of(p traj.Path) []float64 {
	x := slices.Clone(p.Values[0])
	if f.ofRate {
		vec.Sub(x[1:], p.Values[0][1:], p.Values[0])
		for i := 1; i < len(x); i++ {
			x[i] /= p.Times[i] - p.Times[i-1]
		}
		x[0] = x[1]
	}
	vec.Scale(x, f.sign, x)
	return x
}

// sortedFeatures returns all values of the signal, and of its rate, in ascending order.
func sortedFeatures(pieces []traj.Path) (values, rates []float64) {
	var sorted [2][]float64
	parallel.For(2, func(i int) {
		for _, p := range pieces {
			sorted[i] = append(sorted[i], feature{sign: 1, ofRate: i == 1}.of(p)...)
		}
		slices.Sort(sorted[i])
	})
	return sorted[0], sorted[1]
}

// levels returns a feature's median, the height of its peaks above that, and a
// standard deviation of its noise that ignores the peaks, given sortedFeatures.
func (f feature) levels(values, rates []float64) (median, height, noise float64) {
	sorted, n := values, len(values)
	if f.ofRate {
		sorted = rates
	}
	at := func(rank int) float64 {
		if f.sign < 0 {
			return 0 - sorted[n-1-rank]
		}
		return sorted[rank]
	}
	median, noise = at(n/2), (at(3*n/4)-at(n/4))/1.349
	// The third highest value is safe from a stray sample or two.
	return median, cmp.Or(at(max(n-3, n/2))-median, at(n-1)-median), noise
}

// Bursts finds the events in paths of one coordinate. After an event, the signal
// must come halfway back to its median before there can be another.
func Bursts(paths []traj.Path, s BurstSettings) (Events, error) {
	if err := errors.Join(settings.Check(s), traj.Check(paths)); err != nil {
		return Events{}, err
	}
	if n := len(paths[0].Values); n != 1 {
		return Events{}, fmt.Errorf("bursts need one signal, but there are %d coordinates", n)
	}
	frame, _ := traj.FrameStep(paths)
	s.MaxGap = cmp.Or(s.MaxGap, new(5.5*frame))
	var pieces []traj.Path
	for _, p := range paths {
		pieces = append(pieces, slices.DeleteFunc(p.Split(*s.MaxGap), func(p traj.Path) bool { return p.Len() < 2 })...)
	}
	if len(pieces) == 0 {
		return Events{}, errors.New("the signal has no two samples within max_gap of each other")
	}
	values, rates := sortedFeatures(pieces)
	var chosen feature
	var median, threshold, best float64
	for _, f := range []feature{{"high", 1, false}, {"low", -1, false}, {"rise", 1, true}, {"fall", -1, true}} {
		if s.Detect != f.name && (s.Detect != "auto" || s.Threshold != nil && f.ofRate) {
			continue
		}
		middle, height, noise := f.levels(values, rates)
		level := middle + min(max(6*noise, height/4), height/2)
		contrast := height / (noise + height/100) // past 100 to 1, the simpler feature will do
		if s.Threshold != nil {
			level = f.sign * *s.Threshold
			contrast = math.Copysign(1, level-middle)
		}
		if chosen.name == "" || contrast > 1.5*best && (contrast > 4 || !f.ofRate) { // noise alone reaches 3
			chosen, median, threshold, best = f, middle, level, contrast
		}
	}
	s.Detect, s.Threshold = chosen.name, new(chosen.sign*threshold)
	events := Events{Settings: s, Resolution: frame}
	for _, p := range pieces {
		train, armed := traj.Path{Run: p.Run, Track: p.Track}, false
		for i, x := range chosen.of(p) {
			if armed && x > threshold {
				train.Times, armed = append(train.Times, p.Times[i]), false
			}
			armed = armed || x <= min(threshold, (median+threshold)/2)
		}
		events.Trains = append(events.Trains, train)
	}
	return events, nil
}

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
	Events    int
	Intervals []float64
	// Mean is their mean, and CV their standard deviation over it: 0 for a
	// clock and 1 for a Poisson process.
	Mean, CV float64
	// Distance is the Kolmogorov-Smirnov distance from the exponential law of
	// that mean, and Serial the correlation of each interval with the next.
	Distance, Serial float64
	// PValue is the chance that a Poisson process strays as far in either.
	PValue float64
	Timing Timing
}

// Intervals tests trains of events, whose Values it ignores, against a Poisson
// process of one rate. Their times are known to within resolution; if that is
// 0, and the intervals are visibly rounded, it is taken from them.
func Intervals(trains []traj.Path, resolution float64, seed uint64) IntervalStats {
	const significance, enough = 0.01, 30
	nan := math.NaN()
	r := IntervalStats{Mean: nan, CV: nan, Distance: nan, Serial: nan, PValue: nan, Timing: Undetermined}
	var earlier, later []float64
	for _, train := range trains {
		times := slices.Sorted(slices.Values(train.Times))
		r.Events += len(times)
		for i := 1; i < len(times); i++ {
			if r.Intervals = append(r.Intervals, times[i]-times[i-1]); i > 1 {
				earlier, later = append(earlier, times[i-1]-times[i-2]), append(later, times[i]-times[i-1])
			}
		}
	}
	if len(r.Intervals) == 0 {
		return r
	}
	if r.Mean = stat.Mean(r.Intervals, nil); len(r.Intervals) < 3 || r.Mean == 0 {
		return r
	}
	r.CV = stat.StdDev(r.Intervals, nil) / r.Mean
	sorted := slices.Sorted(slices.Values(r.Intervals))
	r.Distance = distanceFromExponential(sorted, cmp.Or(resolution, rounding(sorted, r.Mean)))
	pShape, pSerial := lilliefors(r.Distance, len(r.Intervals), rng.Seed(seed).For("poisson")), 1.0
	if len(later) >= enough && r.CV > 1e-6 {
		r.Serial = stat.Correlation(earlier, later, nil)
		pSerial = cmp.Or(math.Erfc(math.Abs(uniformCorrelation(earlier, later))*math.Sqrt(float64(len(later))/2)), math.SmallestNonzeroFloat64)
	}
	switch r.PValue = min(1, 2*pShape, 2*pSerial); {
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
