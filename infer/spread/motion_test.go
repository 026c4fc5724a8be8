package spread

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/traj"
)

func fitted(t *testing.T, s synthetic, settings Settings) Diffusion {
	t.Helper()
	return must.Get(MSD(t.Context(), s.record(1), settings))
}

// For a Gaussian vector, Cov(x'Ax, x'Bx) = 2 tr(AΣBΣ).
func TestCovarianceOfSquaresAgreesWithMatrices(t *testing.T) {
	const n = 20
	m := model{law: powerLaw(1), shape: 0.7, scale: 2, offset: 0.5}
	c := &class{lags: fitLags[:5], length: n, steps: n, step: 1}
	sigma, forms := mat.NewDense(n+1, n+1, nil), make([]*mat.Dense, len(c.lags))
	for i := range n + 1 {
		for j := range n + 1 {
			sigma.Set(i, j, -m.msd(math.Abs(float64(i-j)))/2)
		}
	}
	for k, lag := range c.lags {
		differences := mat.NewDense(n+1-lag, n+1, nil)
		for i := range n + 1 - lag {
			differences.Set(i, i, -1)
			differences.Set(i, i+lag, 1)
		}
		forms[k] = &mat.Dense{}
		forms[k].Product(differences.T(), differences, sigma)
		forms[k].Scale(1/float64(n+1-lag), forms[k])
	}
	for i, got := range c.covariance(m, 1) {
		var product mat.Dense
		product.Mul(forms[i/len(forms)], forms[i%len(forms)])
		must.Near(t, "covariance", got, 2*product.Trace(), 1e-10)
	}
}

// The bounds are Michalet and Berglund's: √(6/dN) if the noise is unknown, and √(2/dN) if it is known.
func TestScatterIsNearTheCramerRaoBound(t *testing.T) {
	clean := synthetic{tracks: 10, samples: 41}
	for factor, s := range map[float64]Settings{6: {MaxLag: 3}, 2: {MaxLag: 3, LocalisationError: new(0.0)}} {
		var estimates []float64
		for seed := range max(*sets, 200) {
			estimates = append(estimates, must.Get(MSD(t.Context(), clean.record(*firstSeed+seed), s)).Coefficient)
		}
		ratio := stat.StdDev(estimates, nil) / (0.5 * math.Sqrt(factor/(2*400)))
		t.Logf("%.2f times the bound of √(%g/dN)", ratio, factor)
		must.Near(t, "scatter over the bound", ratio, 1, 0.2)
	}
}

func TestTwoLagsGiveTheCovarianceEstimator(t *testing.T) {
	r := synthetic{tracks: 1, samples: 20_000, noise: 0.7, dimensions: 1}.record(1)
	x := r.Paths[0].Values[0]
	steps := floats.SubTo(make([]float64, len(x)-1), x[1:], x[:len(x)-1])
	covariance := stat.Covariance(steps[1:], steps[:len(steps)-1], nil)
	d := must.Get(MSD(t.Context(), r, Settings{FitLags: 2}))
	must.Near(t, "D", d.Coefficient, stat.Variance(steps, nil)/2+covariance, 1e-3)
	must.Near(t, "localisation error", d.LocalisationError, math.Sqrt(-covariance), 1e-3)
}

func TestExposureUncoversTheLocalisationError(t *testing.T) {
	s := synthetic{tracks: 50, samples: 400, blur: true, noise: 0.25}
	if d := fitted(t, s, Defaults()); !d.Blurred || d.LocalisationError != 0 {
		t.Error(d.Blurred, d.LocalisationError)
	}
	d := fitted(t, s, Settings{Exposure: 1})
	must.Near(t, "localisation error", d.LocalisationError, 0.25, 0.02)
	must.Near(t, "offset", d.Offset, 4*(0.25*0.25-0.5/3), 0.03)
}

func TestEachMotionHasItsParameters(t *testing.T) {
	trap := fitted(t, synthetic{tracks: 20, samples: 1000, relaxation: 8}, Defaults())
	must.Near(t, "relaxation time", trap.RelaxationTime, 8, 0.6)
	must.Near(t, "confinement radius", trap.ConfinementRadius, math.Sqrt(8), 0.1)
	box := fitted(t, synthetic{tracks: 40, samples: 1000, box: 10}, Defaults())
	must.Near(t, "radius of a box", box.ConfinementRadius, 10/math.Sqrt(6), 0.1)
	if !box.Walls || trap.Walls {
		t.Error("walls:", box.Walls, trap.Walls)
	}
	must.Near(t, "the two forms of a box's MSD", boxGrowth(0.1-1e-12, 0), boxGrowth(0.1+1e-12, 0), 1e-10)
	must.Near(t, "speed", fitted(t, synthetic{tracks: 50, samples: 200, speed: 2}, Defaults()).Speed, 2, 0.1)
	persistent := fitted(t, synthetic{tracks: 20, samples: 1000, persistence: 4}, Defaults())
	must.Near(t, "persistence time", persistent.PersistenceTime, 4, 0.3)
	must.Near(t, "its speed", persistent.Speed, 0.5, 0.03)
	active := fitted(t, synthetic{tracks: 40, samples: 1000, persistence: 10, passive: 0.2}, Defaults())
	must.Near(t, "an active particle's persistence time", active.PersistenceTime, 10, 1.5)
	must.Near(t, "its speed", active.Speed, math.Sqrt(0.08), 0.01)
	must.Near(t, "its translational diffusion", active.Translational, 0.1, 0.01)
	drifting := fitted(t, synthetic{tracks: 50, samples: 200, drift: func(t float64) float64 { return t }}, Defaults())
	must.Near(t, "drift speed", drifting.DriftSpeed, math.Sqrt2, 0.04)
}

func TestCirclingHasNoCoefficient(t *testing.T) {
	recording := synthetic{tracks: 20, samples: 500, noise: 0.02, coefficient: func(*rand.Rand, int) float64 { return 1e-4 }}.record(0)
	for i, p := range recording.Paths {
		for k, time := range p.Times {
			sin, cos := math.Sincos(0.3*time + float64(i))
			p.Values[0][k], p.Values[1][k] = p.Values[0][k]+3*cos, p.Values[1][k]+3*sin
		}
	}
	if d := must.Get(MSD(t.Context(), recording, Defaults())); d.Motion != Undetermined || !math.IsNaN(d.Coefficient) {
		t.Errorf("%s, D %g", d.Motion, d.Coefficient)
	}
}

func TestPeriodicBox(t *testing.T) {
	const side = 30
	s := synthetic{tracks: 10, samples: 500, missing: 0.1}
	wrapped := s.record(0)
	free := must.Get(MSD(t.Context(), s.record(0), Defaults()))
	for _, p := range wrapped.Paths {
		for k, y := range p.Values[1] {
			p.Values[1][k] = math.Remainder(y, side)
		}
	}
	for _, box := range [][]float64{nil, {1, 2, 3}, {-side}, {2}} {
		if _, err := MSD(t.Context(), wrapped, Settings{Box: box}); err == nil {
			t.Errorf("the box %v is accepted", box)
		}
	}
	for _, box := range [][]float64{{side}, {0, side}} {
		must.Near(t, "D", must.Get(MSD(t.Context(), wrapped, Settings{Box: box})).Coefficient, free.Coefficient, 1e-9)
	}
	if d := must.Get(MSD(t.Context(), wrapped, Settings{Box: []float64{0}})); d.MSD[0] < 2*free.MSD[0] {
		t.Error("a box of 0 removed the jumps")
	}
}

func TestTracksThatDoNotDiffuse(t *testing.T) {
	still := func(*rand.Rand, int) float64 { return 0 }
	forward := func(t float64) float64 { return 3 * t }
	for _, c := range []struct {
		synthetic
		motion   Motion
		exponent float64
	}{
		{synthetic{tracks: 1, drift: forward}, Directed, 2},
		{synthetic{tracks: 1, drift: forward, noise: 0.1}, Directed, 2},
		{synthetic{tracks: 10, speed: 1}, Directed, 2},
		{synthetic{tracks: 10, speed: 1, noise: 0.1}, Directed, 2},
		{synthetic{tracks: 10, noise: 1}, Confined, 0},
	} {
		c.samples, c.coefficient = 200, still
		d := fitted(t, c.synthetic, Defaults())
		if d.Motion != c.motion || !(math.Abs(d.Exponent-c.exponent) < 0.02 && d.Coefficient < 1e-3) {
			t.Errorf("%+v: %s, exponent %g, D %g", c.synthetic, d.Motion, d.Exponent, d.Coefficient)
		}
	}
}

func TestMarkersOnOneBodyKeepItsMotion(t *testing.T) {
	body := synthetic{tracks: 1, samples: 2000, dimensions: 1}.record(2).Paths[0].Values[0]
	markers := synthetic{tracks: 4, samples: 2000, dimensions: 1, noise: 0.3, drift: func(t float64) float64 { return body[int(t)] },
		coefficient: func(*rand.Rand, int) float64 { return 0 }}
	d := fitted(t, markers, Defaults())
	must.Near(t, "D", d.Coefficient, 0.5, 0.06)
	must.Near(t, "its error, which is that of one track", d.CoefficientError, 0.5*math.Sqrt(6.0/2000), 0.005)
	must.Near(t, "D without the common motion", fitted(t, markers, Settings{RemoveDrift: true}).Coefficient, 0, 1e-3)
	markers.coefficient = nil
	must.Near(t, "D of free tracks on a moving stage", fitted(t, markers, Defaults()).Coefficient, 0.5, 0.04)
	must.Near(t, "D with the stage", fitted(t, markers, Settings{KeepDrift: true}).Coefficient, 1, 0.1)
}

func TestOneLongStuckTrackIsOneParticle(t *testing.T) {
	d := fitted(t, synthetic{tracks: 500, noise: 0.1,
		lengths:     func(_ *rand.Rand, track int) int { return []int{3000, 6}[min(track, 1)] },
		coefficient: func(_ *rand.Rand, track int) float64 { return []float64{0, 0.5}[min(track, 1)] },
	}, Defaults())
	must.Near(t, "D", d.Coefficient, 0.5, 0.06)
	if d.Motion != Brownian || len(d.Populations) != 2 || !math.IsNaN(d.MisfitLag) {
		t.Error(d.Motion, d.Populations, d.MisfitLag)
	}
}

// Slow particles stay in view for longer, which bends the pooled curve.
func TestLongSlowTracksAreNotSubdiffusion(t *testing.T) {
	s := synthetic{tracks: 1050, noise: 0.1,
		lengths:     func(_ *rand.Rand, track int) int { return []int{101, 11}[min(track/50, 1)] },
		coefficient: func(_ *rand.Rand, track int) float64 { return []float64{0.05, 1}[min(track/50, 1)] },
	}
	d := fitted(t, s, Settings{})
	if d.Motion != Brownian || len(d.Populations) != 2 {
		t.Fatal(d.Motion, d.Populations)
	}
	must.Near(t, "exponent", d.Exponent, 1, 0.1)
	must.Near(t, "slow share", d.Populations[0].Share, 50.0/1050, 0.005)
	must.Near(t, "slow D", d.Populations[0].Coefficient, 0.05, 0.005)
	must.Near(t, "fast D", d.Populations[1].Coefficient, 1, 0.05)
	if d.Tracks[49].Population != 1 || d.Tracks[50].Population != 2 {
		t.Error(d.Tracks[49].Population, d.Tracks[50].Population)
	}
	if d = fitted(t, s, Settings{MinLength: 12}); d.TrackCount != 50 || d.LeftOut[0].Rows != 11_000 {
		t.Error(d.TrackCount, d.LeftOut)
	}
}

func TestEachTrackHasItsOwnEstimates(t *testing.T) {
	truth := func(_ *rand.Rand, track int) float64 { return []float64{0.02, 1}[track%2] }
	d := fitted(t, synthetic{tracks: 400, samples: 200, noise: 0.3, missing: 0.1, coefficient: truth}, Defaults())
	var ratios, scores, exponents, noises [2][]float64
	for i, track := range d.Tracks {
		scores[i%2] = append(scores[i%2], (track.Coefficient-truth(nil, i))/track.CoefficientError)
		ratios[i%2] = append(ratios[i%2], track.Coefficient/truth(nil, i))
		exponents[i%2], noises[i%2] = append(exponents[i%2], track.Exponent), append(noises[i%2], track.LocalisationError)
	}
	for i, z := range scores {
		must.Near(t, "D over the truth", stat.Mean(ratios[i], nil), 1, 0.05)
		must.Near(t, "deviation of the error over its estimate", stat.StdDev(z, nil), 1, 0.2)
	}
	must.Near(t, "exponent", stat.Mean(exponents[1], nil), 1, 0.04)
	must.Near(t, "localisation error", stat.Mean(noises[0], nil), 0.3, 0.01)
}

func TestErrorBandsMatchTheScatter(t *testing.T) {
	for _, s := range []synthetic{{tracks: 1, samples: 600, noise: 0.5}, {tracks: 80, samples: 25, coefficient: twoPopulations}} {
		var values, errs []float64
		for seed := range 100 {
			d := must.Get(MSD(t.Context(), s.record(seed), Settings{MaxLag: 16, FitLags: 16}))
			values, errs = append(values, d.MSD[15]), append(errs, d.MSDError[15])
		}
		must.Near(t, "error over scatter", stat.Mean(errs, nil)/stat.StdDev(values, nil), 1, 0.2)
	}
}

func TestDisplacements(t *testing.T) {
	for _, missing := range []float64{0, 0.2} {
		d := fitted(t, synthetic{tracks: 50, samples: 1000, noise: 0.5, missing: missing, drift: func(t float64) float64 { return t }}, Defaults())
		for _, v := range d.VanHove[:2] {
			variance := v.Lag + 0.5
			must.Near(t, "variance", v.Variance/variance, 1, 0.04)
			must.Near(t, "peak", v.Density[len(v.Density)/2]*math.Sqrt(2*math.Pi*variance), 1, 0.08)
			must.Near(t, "α₂", v.NonGaussian, 0, 0.05)
		}
		if got := d.VelocityCorrelation.Value[:3]; !floats.EqualApprox(got, []float64{3, -0.5, 0}, 0.04) {
			t.Error(got)
		}
	}
	mixed := fitted(t, synthetic{tracks: 400, samples: 100, coefficient: twoPopulations}, Defaults())
	must.Near(t, "α₂ of two populations", mixed.VanHove[0].NonGaussian, 0.64, 0.12)
}

func TestModuli(t *testing.T) {
	const radius, temperature = 0.5, 300
	for _, exponent := range []float64{1, 0.5} {
		r := synthetic{tracks: 30, samples: 1000, exponent: exponent, noise: 0.3}.record(1)
		s := Settings{Radius: radius, Temperature: temperature}
		_, err := MSD(t.Context(), r, s)
		must.Fail(t, err, "length_unit")
		r.LengthUnit, r.TimeUnit = "nm", "ms"
		d := must.Get(MSD(t.Context(), r, s))
		// MSD₃ = 3 (t/ms)^α nm² has the transform that gives G* = kT (iω ms)^α / (3 nm² π a Γ(1+α)).
		k := len(d.Moduli.Frequency) - 5
		size := boltzmann * temperature * math.Pow(d.Moduli.Frequency[k]*1e-3, exponent) / (3e-18 * math.Pi * radius * 1e-6 * math.Gamma(1+exponent))
		must.Near(t, "G'", d.Moduli.Storage[k]/size, math.Cos(math.Pi*exponent/2), 0.06)
		must.Near(t, "G''", d.Moduli.Loss[k]/size, math.Sin(math.Pi*exponent/2), 0.06)
		if exponent == 1 {
			must.Near(t, "viscosity", d.Viscosity*d.Moduli.Frequency[k]/size, 1, 0.04)
		}
	}
}

func TestUnitsAndThreadsChangeNothing(t *testing.T) {
	s := synthetic{tracks: 20, samples: 200, exponent: 0.6, noise: 0.3, missing: 0.1}
	before := fitted(t, s, Defaults())
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	if again := fitted(t, s, Defaults()); fmt.Sprint(again) != fmt.Sprint(before) {
		t.Error("the threads change the result")
	}
	r := s.record(1)
	for _, p := range r.Paths {
		floats.Scale(0.01, p.Times)
		floats.Scale(1e-9, p.Values[0])
		floats.Scale(1e-9, p.Values[1])
	}
	after := must.Get(MSD(t.Context(), r, Defaults()))
	must.Near(t, "exponent", after.Exponent, before.Exponent, 1e-4)
	must.Near(t, "K", after.Coefficient*1e18*math.Pow(0.01, after.Exponent), before.Coefficient, 1e-4)
}

// Any valid tracks, however few, odd or degenerate, give a result or an error.
func TestOddTracksDoNoHarm(t *testing.T) {
	value := rapid.OneOf(rapid.Float64Range(-3, 3), rapid.SampledFrom([]float64{0, 1, math.NaN(), 1e12, -1e99}))
	interval := rapid.SampledFrom([]float64{1, 1, 1, 1, 2, 0.3, 1e-6, 1e6})
	rapid.Check(t, func(t *rapid.T) {
		r, regular := traj.Recording{LengthUnit: "m", TimeUnit: "s"}, rapid.Bool().Draw(t, "regular")
		for range rapid.IntRange(1, 4).Draw(t, "tracks") {
			p := traj.Even(1, rapid.SliceOfN(value, rapid.IntRange(0, 30).Draw(t, "least"), 60).Draw(t, "x"))
			for k := 1; !regular && k < p.Len(); k++ {
				p.Times[k] = p.Times[k-1] + interval.Draw(t, "interval")
			}
			r.Paths = append(r.Paths, p)
		}
		s := rapid.SampledFrom([]Settings{{}, {RemoveDrift: true}, {FitLags: 1}, {Step: 3}, {Exposure: 1e-6, LocalisationError: new(1.0)}, {Radius: 1, Temperature: 300}}).Draw(t, "settings")
		d, err := MSD(t.Context(), r, s)
		if err == nil && (d.Coefficient < 0 || d.CoefficientError < 0 || len(d.MSDError) != len(d.MSD) || !slices.IsSorted(d.Lag)) {
			t.Fatal(d.Coefficient, d.CoefficientError, d.Lag, d.MSDError)
		}
	})
}
