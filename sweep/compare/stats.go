package compare

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/caliber/caliber/internal/rng"
)

// Stats describe one number over seeds. What the sample is too small for is NaN.
type Stats struct {
	N      int     `json:"n"`
	Mean   float64 `json:"mean"`
	SD     float64 `json:"sd"` // with the divisor n-1
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	// IQM is the interquartile mean, and Low and High its 95 % interval.
	IQM  float64 `json:"iqm"`
	Low  float64 `json:"iqm_low"`
	High float64 `json:"iqm_high"`
}

const (
	resamples = 10_000
	// leastForInterval is the fewest seeds that get an interval; that of two would
	// be just their range.
	leastForInterval = 3
	// leastForBootstrap is the fewest seeds whose bootstrap covers about what it
	// claims. With three it covers 75 %.
	leastForBootstrap = 10
)

func describe(sample []float64) Stats {
	nan := math.NaN()
	s := Stats{len(sample), nan, nan, nan, nan, nan, nan, nan, nan}
	if s.N == 0 {
		return s
	}
	sorted := slices.Sorted(slices.Values(sample))
	s.Mean, s.SD = stat.MeanStdDev(sorted, nil)
	s.Median, s.Min, s.Max = quantile(sorted, 0.5), sorted[0], sorted[s.N-1]
	s.IQM = interquartileMean(sorted, slices.Repeat([]int{1}, s.N))
	switch {
	case s.N >= leastForBootstrap:
		s.Low, s.High = bootstrap(sorted)
	case s.N >= leastForInterval:
		margin := yuenMargin(sorted)
		s.Low, s.High = s.IQM-margin, s.IQM+margin
	}
	return s
}

// bootstrap returns the 95 % percentile interval of the interquartile mean.
func bootstrap(sorted []float64) (low, high float64) {
	random, means, counts := rng.Seed(0).For("bootstrap").Rand(), make([]float64, resamples), make([]int, len(sorted))
	for i := range means {
		clear(counts)
		for range sorted {
			counts[random.IntN(len(sorted))]++
		}
		means[i] = interquartileMean(sorted, counts)
	}
	slices.Sort(means)
	return quantile(means, 0.025), quantile(means, 0.975)
}

// yuenMargin is half the 95 % t interval of the interquartile mean. With h of n
// values kept, its variance is the winsorised variance times (n-1)/(h(h-1)).
func yuenMargin(sorted []float64) float64 {
	n, winsorised := len(sorted), make([]float64, len(sorted))
	for i := range sorted {
		winsorised[i] = sorted[min(max(i, n/4), n-1-n/4)]
	}
	h := float64(n - n/4*2)
	return distuv.StudentsT{Sigma: 1, Nu: h - 1}.Quantile(0.975) * math.Sqrt(stat.Variance(winsorised, nil)*float64(n-1)/(h*(h-1)))
}

// interquartileMean drops the lowest and the highest floor(n/4) of a sample of n
// that holds sorted[i] counts[i] times, and averages the rest.
func interquartileMean(sorted []float64, counts []int) float64 {
	n := len(sorted)
	first, end, rank, sum := n/4, n-n/4, 0, 0.0
	for i, x := range sorted {
		if kept := min(rank+counts[i], end) - max(rank, first); kept > 0 {
			sum += float64(kept) * x
		}
		rank += counts[i]
	}
	return sum / float64(end-first)
}

// quantile interpolates between order statistics, as NumPy does by default.
func quantile(sorted []float64, p float64) float64 {
	whole, part := math.Modf(p * float64(len(sorted)-1))
	if part == 0 {
		return sorted[int(whole)]
	}
	return (1-part)*sorted[int(whole)] + part*sorted[int(whole)+1]
}

// A Test is Welch's two-sided t-test of the difference in means, A less B.
type Test struct {
	A          string  `json:"a"`
	B          string  `json:"b"`
	Difference float64 `json:"difference"`
	Low        float64 `json:"low"` // of the difference's 95 % interval
	High       float64 `json:"high"`
	T          float64 `json:"t"`
	DF         float64 `json:"df"`
	P          float64 `json:"p"`
	// Holm is P adjusted for all the tests of a comparison.
	Holm float64 `json:"p_holm"`
}

// welch needs two seeds in each sample. If neither varies there is no test.
func welch(a, b Stats) Test {
	nan := math.NaN()
	t := Test{Difference: a.Mean - b.Mean, Low: nan, High: nan, T: nan, DF: nan, P: nan, Holm: nan}
	va, vb := a.SD*a.SD/float64(a.N), b.SD*b.SD/float64(b.N)
	if share := va / (va + vb); !math.IsNaN(share) {
		t.T = t.Difference / math.Sqrt(va+vb)
		t.DF = 1 / (share*share/float64(a.N-1) + (1-share)*(1-share)/float64(b.N-1))
		student := distuv.StudentsT{Sigma: 1, Nu: t.DF}
		t.P = 2 * student.Survival(math.Abs(t.T))
		margin := student.Quantile(0.975) * math.Sqrt(va+vb)
		t.Low, t.High = t.Difference-margin, t.Difference+margin
	}
	return t
}

// holm fills in the step-down adjustment, which bounds the chance of any false
// finding among the tests.
func holm(tests []Test) {
	var order []*Test
	for i := range tests {
		if !math.IsNaN(tests[i].P) {
			order = append(order, &tests[i])
		}
	}
	slices.SortFunc(order, func(a, b *Test) int { return cmp.Compare(a.P, b.P) })
	floor := 0.0
	for rank, t := range order {
		floor = max(floor, min(1, float64(len(order)-rank)*t.P))
		t.Holm = floor
	}
}
