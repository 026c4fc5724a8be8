package rattling

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/vec"
)

// ErrTooFew means that some window has fewer possible neighbours than it needs.
var ErrTooFew = errors.New("too few windows to estimate a density")

// A Density is the steady state at each of some windows, estimated from the
// volume that holds their nearest neighbours: that of a ball or, if it is smaller
// and Settings.Normalise is set, of an ellipsoid shaped like the data nearby.
type Density struct {
	LogP []float64
	// NearR is the mean rattling of those neighbours.
	NearR []float64
	// Reach is their mean square distance over that of any two windows. It is near 0
	// where windows are dense, and nears 1 in many dimensions.
	Reach float64
}

// Density estimates the steady state at each window from the windows of other
// runs, and those of its own run that are more than theiler away in time. Only
// theiler = +Inf is safe from mistaking a calm spell for a favoured place.
func (w Windows) Density(theiler float64) (Density, error) {
	return w.densityAt(w, func(i int) (from, to int) {
		from = sort.Search(i, func(j int) bool { return w.Run[j] == w.Run[i] && w.Time[i]-w.Time[j] <= theiler })
		to = i + sort.Search(w.Len()-i, func(j int) bool { return w.Run[i+j] != w.Run[i] || w.Time[i+j]-w.Time[i] > theiler })
		return from, to
	})
}

// DensityAt estimates w's steady state at the windows of an independent recording.
func (w Windows) DensityAt(other Windows) (Density, error) {
	if len(other.Q) != len(w.Q) {
		return Density{}, fmt.Errorf("one recording has %d observables and the other %d", len(w.Q), len(other.Q))
	}
	return w.densityAt(other, func(int) (from, to int) { return 0, 0 })
}

// points returns each window's place, with each angle on a unit circle.
func (w Windows) points(units []float64) [][]float64 {
	dimensions := len(units)
	for c := range units {
		if w.Observables.isAngle(c) {
			dimensions++
		}
	}
	points := grid(w.Len(), dimensions)
	for i := range points {
		point := points[i][:0]
		for c, q := range w.Q {
			if w.Observables.isAngle(c) {
				point = append(point, math.Cos(q[i]), math.Sin(q[i]))
			} else {
				point = append(point, q[i]/units[c])
			}
		}
	}
	return points
}

// densityAt estimates w's density at each window of at, without the windows of
// w in the range that skip gives.
func (w Windows) densityAt(at Windows, skip func(i int) (from, to int)) (Density, error) {
	k, units := w.Settings.Neighbours, w.units()
	pool := make([]int, min(w.Len(), w.Settings.Pool))
	for i := range pool {
		pool[i] = i * w.Len() / len(pool)
	}
	var varying []int // a constant is no dimension
	var steps []float64
	logUnit, finest := 0.0, rounding
	for c, q := range w.Q {
		if slices.Max(q) > slices.Min(q) {
			step := resolution(q, units[c])
			varying, steps = append(varying, c), append(steps, step)
			logUnit, finest = logUnit+math.Log(units[c]), max(finest, step)
		}
	}
	d, sought := float64(len(varying)), k
	if w.Settings.Normalise && d > 1 {
		sought = shapeNeighbours(k, len(varying))
	}
	logGamma, _ := math.Lgamma(d/2 + 1)
	logUnitBall := d/2*math.Log(math.Pi) - logGamma + logUnit

	points, reaches := w.points(units), make([]float64, at.Len())
	index, queries := newTree(points, pool), at.points(units)
	density := Density{LogP: make([]float64, at.Len()), NearR: make([]float64, at.Len())}
	const block = 256
	parallel.For((at.Len()+block-1)/block, func(piece int) {
		search, cloud := &search{tree: index, k: sought}, newEllipsoidFit(steps, sought)
		for i := piece * block; i < min((piece+1)*block, at.Len()); i++ {
			from, to := skip(i)
			found := search.nearest(queries[i], from, to)
			if len(found) < k {
				density.LogP[i] = math.NaN()
				return
			}
			selectNearest(found, k)
			square := found[k-1].square
			for _, near := range found[:k] {
				density.NearR[i] += w.R[near.number] / float64(k)
				reaches[i] += near.square / float64(k)
			}
			logVolume := d / 2 * math.Log(square)
			if w.Settings.Normalise && square < rounding*rounding || square == 0 {
				logVolume = d * math.Log(finest/2) // a repeated configuration is as dense as the data can show
			} else if sought > k && len(found) == sought {
				for row, c := range varying {
					w.offsets(cloud.offsets[row], c, found, at.Q[c][i], units[c])
				}
				logVolume = min(logVolume, cloud.logVolume(k))
			}
			others := len(pool) - sort.SearchInts(pool, to) + sort.SearchInts(pool, from)
			density.LogP[i] = math.Log(float64(k)/float64(others)) - logVolume - logUnitBall
		}
	})
	if floats.HasNaN(density.LogP) {
		return Density{}, ErrTooFew
	}
	variance := 0.0
	for c := range points[0] {
		variance += stat.PopVariance(column(points, c), nil)
	}
	density.Reach = stat.Mean(reaches, nil) / (2 * variance)
	return density, nil
}

// offsets writes how far some windows lie from an origin along one observable.
func (w Windows) offsets(dst []float64, observable int, windows []neighbour, origin, unit float64) {
	q, isAngle := w.Q[observable], w.Observables.isAngle(observable)
	for j, window := range windows {
		dst[j] = q[window.number] - origin
	}
	vec.Scale(dst, 1/unit, dst)
	for j := 0; isAngle && j < len(dst); j++ {
		dst[j] = math.Remainder(dst[j], 2*math.Pi)
	}
}

// rounding is the distance, in units, below which two configurations are the same.
const rounding = 1e-6

// resolution is the least step between different values, such as a pixel, in
// units and at most 1.
func resolution(values []float64, unit float64) float64 {
	least, sorted := 1.0, slices.Clone(values)
	slices.Sort(sorted)
	for i := 1; i < len(sorted); i++ {
		if step := (sorted[i] - sorted[i-1]) / unit; step > rounding {
			least = min(least, step)
		}
	}
	return least
}

// MixLog returns log p, up to a constant, under a drive that switches at random
// between two others: 1/p = 1/pA + 1/pB (Eq. 3.4).
func MixLog(logA, logB float64) float64 { return -floats.LogSumExp([]float64{-logA, -logB}) }

// A Mixture predicts the steady state under a mix of two drives.
type Mixture struct {
	// LogA, LogB and LogMixed are the densities under each drive and their mix,
	// at the windows of A followed by those of B. LogMixed is normalised.
	LogA, LogB, LogMixed []float64 `json:"-"`
	// Overlap is 2 ∫ pA pB / (pA + pB): 1 for equal steady states, and near 0
	// where they share no configuration and the prediction means little.
	Overlap float64 `json:"overlap"`
	A, B    Windows `json:"-"`
}

// Mix predicts the steady state under a mix of the drives of a and b.
func Mix(a, b Windows) (Mixture, error) {
	m := Mixture{A: a, B: b}
	ownA, errA := a.independentDensity()
	ownB, errB := b.independentDensity()
	aAtB, errAB := a.DensityAt(b)
	bAtA, errBA := b.DensityAt(a)
	for _, err := range []error{errA, errB, errAB, errBA} {
		if err != nil {
			return m, err
		}
	}
	m.LogA, m.LogB = slices.Concat(ownA.LogP, aAtB.LogP), slices.Concat(bAtA.LogP, ownB.LogP)
	for i := range m.LogA {
		m.LogMixed = append(m.LogMixed, MixLog(m.LogA[i], m.LogB[i]))
		if i < a.Len() { // each drive's windows give one estimate of the integral
			m.Overlap += math.Exp(m.LogMixed[i]-m.LogA[i]) / float64(a.Len())
		} else {
			m.Overlap += math.Exp(m.LogMixed[i]-m.LogB[i]) / float64(b.Len())
		}
	}
	floats.AddConst(-math.Log(m.Overlap/2), m.LogMixed)
	return m, nil
}

// Compare returns the predicted and the observed log density at the windows of
// a recording made under the mixed drive.
func (m Mixture) Compare(mixed Windows) (predicted, observed []float64, err error) {
	a, errA := m.A.DensityAt(mixed)
	b, errB := m.B.DensityAt(mixed)
	own, errOwn := mixed.independentDensity()
	for _, err := range []error{errA, errB, errOwn} {
		if err != nil {
			return nil, nil, err
		}
	}
	for i := range a.LogP {
		predicted = append(predicted, MixLog(a.LogP[i], b.LogP[i])-math.Log(m.Overlap/2))
	}
	return predicted, own.LogP, nil
}
