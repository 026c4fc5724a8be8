package spread

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/traj"
)

// A Curve is the mean squared displacement by time lag. Lags with no pair of
// samples are left out.
type Curve struct {
	Lag   []float64 `json:"lag"`
	MSD   []float64 `json:"msd"`
	Pairs []int     `json:"pairs"`
}

// onGrid reports whether all steps between samples are whole multiples of step.
func onGrid(paths []traj.Path, step float64) bool {
	for _, p := range paths {
		for i := 1; i < p.Len(); i++ {
			if steps := (p.Times[i] - p.Times[i-1]) / step; math.Abs(steps-max(1, math.Round(steps))) > 1e-3 {
				return false
			}
		}
	}
	return true
}

// lags returns the lags in steps, for tracks of up to span steps.
func (s Settings) lags(span int) (lags []int) {
	for lag := 1; lag <= min(cmp.Or(s.MaxLag, 100), span); lag++ {
		lags = append(lags, lag)
	}
	for power := 21; s.MaxLag == 0 && math.Pow(10, float64(power)/10) <= float64(span)/4; power++ {
		lags = append(lags, int(math.Round(math.Pow(10, float64(power)/10))))
	}
	return lags
}

// trackCurves returns each track's curve. They share one block of memory, since
// many small ones would cost more than the sums.
func (s curveSums) trackCurves() []Curve {
	size := 0
	for _, sums := range s.tracks {
		size += len(sums)
	}
	curves, rest := make([]Curve, len(s.tracks)), Curve{large.Make[float64](size), large.Make[float64](size), large.Make[int](size)}
	for i, sums := range s.tracks {
		c := s.appendMeans(Curve{rest.Lag[:0], rest.MSD[:0], rest.Pairs[:0]}, sums)
		n := len(c.Lag)
		curves[i] = Curve{c.Lag[:n:n], c.MSD[:n:n], c.Pairs[:n:n]}
		rest = Curve{rest.Lag[n:], rest.MSD[n:], rest.Pairs[n:]}
	}
	return curves
}

// appendMeans extends a curve by the means of one track's sums, or of the total.
func (s curveSums) appendMeans(c Curve, sums []sum) Curve {
	for k, own := range sums {
		lag := float64(s.lags[k]) * s.step
		if !s.even {
			lag = own.time / float64(own.pairs)
		}
		if own.pairs > 0 {
			c.Lag, c.MSD, c.Pairs = append(c.Lag, lag), append(c.MSD, own.square/float64(own.pairs)), append(c.Pairs, own.pairs)
		}
	}
	return c
}

// Exponent is the least-squares slope of log MSD on log lag over the first
// lags, or NaN if there are not two with a positive MSD.
func (c Curve) Exponent(lags int) float64 {
	var x, y []float64
	for k := range min(lags, len(c.Lag)) {
		if c.MSD[k] > 0 {
			x, y = append(x, math.Log(c.Lag[k])), append(y, math.Log(c.MSD[k]))
		}
	}
	if len(x) < 2 {
		return math.NaN()
	}
	_, slope := stat.LinearRegression(x, y, nil, false)
	return slope
}

// curveSums holds the pairs of each track, and of all, at each lag in steps.
type curveSums struct {
	lags   []int
	step   float64
	even   bool
	tracks [][]sum
	total  []sum
}

func newCurveSums(ctx context.Context, paths []traj.Path, lags []int, step float64, even bool) curveSums {
	s := curveSums{lags, step, even, sumPairs(ctx, paths, lags, step, even), make([]sum, len(lags))}
	for _, own := range s.tracks {
		for k, part := range own {
			s.total[k].add(part)
		}
	}
	return s
}

// standardErrors returns those of the pooled curve. m gives the shape of the MSD, in
// steps, from which follows how far overlapping pairs are from independent.
func (s curveSums) standardErrors(m model, dimensions float64) (errs []float64) {
	influence, shares := make([]float64, 0, len(s.tracks)), make([]float64, 0, len(s.tracks))
	spanning := slices.Clone(s.tracks)
	var overlap, overlapLag float64
	for k, total := range s.total {
		if total.pairs == 0 {
			continue
		}
		spanning = slices.DeleteFunc(spanning, func(own []sum) bool { return len(own) <= k })
		pairs, perTrack := float64(total.pairs), 0.0
		mean := total.square / pairs
		influence, shares = influence[:0], shares[:0]
		for _, own := range spanning {
			n := float64(own[k].pairs)
			influence, shares, perTrack = append(influence, (own[k].square-n*mean)/pairs), append(shares, n), perTrack+n*n/pairs
		}
		lag := float64(s.lags[k])
		if lag > 1.1*overlapLag || perTrack < lag {
			overlap, overlapLag = m.overlap(lag, perTrack), lag
		}
		variance, _ := robustVariance(2/dimensions*mean*mean*overlap/pairs, influence, shares)
		errs = append(errs, math.Sqrt(variance))
	}
	return errs
}

// overlap is how many of a track's squared displacements over a lag count as one: the
// sum of the squared correlations of one displacement with all.
func (m model) overlap(lag, pairs float64) float64 {
	sum := 1.0
	for from := 1.0; from < min(pairs, 8*lag); {
		width := max(1, math.Floor(min(from, 2*lag)/4))
		h := from + (width-1)/2
		correlation := (m.msd(h+lag) + m.msd(math.Abs(h-lag)) - 2*m.msd(h)) / (2 * m.msd(lag))
		sum += 2 * width * max(1-h/pairs, 0) * correlation * correlation
		from += width
	}
	return sum
}
