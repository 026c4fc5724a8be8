// Package spread measures how paths spread out: their mean squared displacement and
// the motion that fits it, their covariance, which is the controllability Gramian,
// and whether time averages agree with ensemble averages (Berrueta, Robot
// Thermodynamics, section 2.3).
package spread

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/traj"
)

// maxWork limits the samples times the lags of one MSD.
const maxWork = 1e12

// Settings of MSD, in the recording's units. Those that are 0 come from the data.
type Settings struct {
	Step              float64   `yaml:"step" help:"time from one lag to the next; 0 takes the frame step" min:"0"`
	MaxLag            int       `yaml:"max_lag" help:"take every lag up to this many steps; 0 takes every one to 100, then 10 a decade to a quarter of the longest track" min:"0" max:"1e7"`
	FitLags           int       `yaml:"fit_lags" help:"longest lag, in samples, to which models are fitted; 0 takes a quarter of each track, up to 1024" min:"0"`
	RemoveDrift       bool      `yaml:"remove_drift" help:"whether to subtract the mean step of each run's tracks from the curve as well; by default only the fits are freed of drift"`
	KeepDrift         bool      `yaml:"keep_drift" help:"whether the fits include the motion that tracks have in common"`
	MinLength         int       `yaml:"min_length" help:"fewest samples of a track that is used" min:"0"`
	Exposure          float64   `yaml:"exposure" help:"time for which each frame is exposed; without it, blur hides some of the localisation error" min:"0"`
	LocalisationError *float64  `yaml:"localisation_error" help:"standard deviation of a position along one axis, if it is known; by default it is estimated" min:"0"`
	Box               []float64 `yaml:"box" help:"side of a periodic box from which positions are unwrapped, or a side for each axis; 0 is not periodic"`
	Radius            float64   `yaml:"radius" help:"radius of the beads in µm, for the moduli G' and G''" min:"0"`
	Temperature       float64   `yaml:"temperature" help:"temperature in K, for the moduli" min:"0"`
}

// Defaults returns settings that suit any recording.
func Defaults() Settings { return Settings{} }

// A Diffusion is the MSD of some tracks and the motion that fits it, in the
// recording's units. Intervals are at 95%. Numbers that the tracks cannot give, or
// that belong to another kind of motion, are NaN.
type Diffusion struct {
	// Curve is the mean over all pairs. All else but its error, Slope
	// and the tracks' curves describes what remains without the drift.
	Curve
	// Exponent is α in MSD = 2 d K lag^α + Offset, for d coordinates. With fewer than
	// 16 steps it is Slope.
	Exponent              float64    `json:"exponent"`
	ExponentError         float64    `json:"exponent_error"`
	ExponentInterval      [2]float64 `json:"exponent_interval"`
	PowerCoefficient      float64    `json:"power_coefficient"` // K, whichever motion fits
	PowerCoefficientError float64    `json:"power_coefficient_error"`
	// Coefficient is D under Motion, averaged over the tracks by their information. For
	// anomalous motion it is K. It is NaN if the MSD falls, or no model follows it. Where
	// the fit is Brownian, the interval reaches up to the D of any trap or box that fits too, which may be +Inf.
	Coefficient         float64    `json:"diffusion"`
	CoefficientError    float64    `json:"diffusion_error"` // the standard error
	CoefficientInterval [2]float64 `json:"diffusion_interval"`
	// LocalisationError is the standard deviation of a position along one axis.
	LocalisationError    float64    `json:"localisation_error"`
	LocalisationInterval [2]float64 `json:"localisation_interval"`
	// Offset is the MSD's constant term. Blurred is true if it is lower than
	// Settings.Exposure explains, which leaves the localisation error unknown.
	Offset  float64 `json:"offset"`
	Blurred bool    `json:"blurred"`

	Motion Motion `json:"motion"`
	// Alternative is another departure from Brownian motion that fits about as well, or "".
	Alternative Motion `json:"alternative"`
	// Confined tracks relax in RelaxationTime to a root mean square distance of
	// ConfinementRadius from their centres.
	ConfinementRadius float64 `json:"confinement_radius"`
	RelaxationTime    float64 `json:"relaxation_time"`
	Walls             bool    `json:"walls"` // whether a box confines them, rather than a harmonic trap
	// Speed is the root mean square speed of directed tracks that each go their own way.
	// If they lose their direction, they do so in PersistenceTime.
	Speed           float64 `json:"speed"`
	PersistenceTime float64 `json:"persistence_time"`
	// Translational is the part of Coefficient that such tracks would have without their speed, if they show one.
	Translational float64 `json:"translational_diffusion"`
	Drift         Drift   `json:"drift"`
	DriftSpeed    float64 `json:"drift_speed"` // of the runs' mean velocities, if they are significant
	// OneBody is true if tracks keep their places on one body, whose motion is then no drift.
	OneBody bool `json:"one_body"`
	// MisfitLag is the first lag at which the model is significantly off by a quarter.
	MisfitLag float64 `json:"misfit_lag"`
	// Slope is that of log MSD on log lag over the first 10 lags, or as few as 3 for
	// short tracks. Noise lowers it, and blur and drift raise it.
	Slope       float64      `json:"slope"`
	Populations []Population `json:"populations"` // slowest first

	MSDError            []float64   `json:"msd_error"` // the standard error of Curve.MSD
	VanHove             []VanHove   `json:"van_hove"`
	VelocityCorrelation Correlation `json:"velocity_autocorrelation"`
	// Moduli, and for Brownian motion Viscosity in Pa s, need a radius and a temperature.
	Moduli    *Moduli `json:"moduli,omitempty"`
	Viscosity float64 `json:"viscosity"`

	Dimensions int             `json:"dimensions"`
	FitLags    int             `json:"fit_lags"` // the longest lag that was fitted, in samples
	TimeUnit   string          `json:"time_unit"`
	LengthUnit string          `json:"length_unit"`
	LeftOut    []traj.Omission `json:"left_out"`
	TrackCount int             `json:"tracks"`
	Tracks     []Track         `json:"per_track,omitempty"`
	// Even is false if frames are too uneven to number. Pairs are then binned by
	// their time apart, and each lag is its bin's mean.
	Even bool `json:"-"`
	// Settings and Recording are those that were used.
	Settings  Settings       `json:"-"`
	Recording traj.Recording `json:"-"`
	// Fitted is the model's MSD at each lag, if there is a model.
	Fitted []float64 `json:"-"`
}

var noInterval = [2]float64{math.NaN(), math.NaN()}

// MSD measures the mean squared displacement and fits models of motion to it. It pairs
// samples by their times, so missing frames add no error. Each member of a collective
// is a track, and headings are left out.
func MSD(ctx context.Context, r traj.Recording, s Settings) (Diffusion, error) {
	if err := errors.Join(limits.Check(s), traj.Check(r.Paths)); err != nil {
		return Diffusion{}, err
	}
	if s.RemoveDrift && s.KeepDrift {
		return Diffusion{}, errors.New("remove_drift and keep_drift contradict each other; set only one")
	}
	bead, err := newBead(r, s)
	if err != nil {
		return Diffusion{}, err
	}
	r, paths := longTracks(r.Tracks().Positions(), s.MinLength)
	frame, even := r.Step, true
	if frame == 0 {
		frame, even = traj.FrameStep(paths)
	}
	if !slices.ContainsFunc(paths, func(p traj.Path) bool { return p.Len() > 1 }) {
		return Diffusion{}, fmt.Errorf("no track has %d complete samples", max(s.MinLength, 2))
	}
	paths, err = unwrap(paths, s.Box)
	if err != nil {
		return Diffusion{}, err
	}
	s.Step = cmp.Or(s.Step, frame)
	if math.Abs(s.Step/frame-1) > 1e-6 {
		even = onGrid(paths, s.Step)
	}
	if s.Exposure > 1.01*frame {
		return Diffusion{}, fmt.Errorf("exposure is %g, but frames are only %g apart", s.Exposure, frame)
	}
	d := newDiffusion(r, paths, s, even)
	// Twice, a stage that takes one thread runs beside one that takes all.
	var beside sync.WaitGroup
	var tracks *driftless
	beside.Go(func() { tracks = withoutDrift(paths, even, s) })
	sums, err := d.measureCurves(ctx, paths)
	beside.Wait()
	if err != nil {
		return Diffusion{}, err
	}
	a := newAnalysis(&d, tracks)
	a.fitMotion()
	shape := model{law: brownianLaw, scale: 1}
	if a.best != nil && a.best.scale > 0 {
		shape = a.best.realisable(1)
	}
	if a.best != nil {
		beside.Go(a.measureDisplacements)
		follows := a.checkFit()
		a.fitTracks()
		a.findPopulations()
		if !follows {
			d.withdrawMotion()
		}
	}
	d.MSDError = sums.standardErrors(shape, a.dimensions)
	beside.Wait()
	if bead != nil {
		a.measureModuli(ctx, *bead, sums.lags, shape)
	}
	return d, ctx.Err()
}

// longTracks leaves out the tracks with fewer than least complete samples. It also
// returns the others without their gaps.
func longTracks(r traj.Recording, least int) (_ traj.Recording, complete []traj.Path) {
	all, rows := r.Paths, 0
	r.Paths, complete = make([]traj.Path, 0, len(all)), make([]traj.Path, 0, len(all))
	for _, p := range all {
		if whole := p.Complete(); whole.Len() >= least {
			r.Paths, complete = append(r.Paths, p), append(complete, whole)
		} else {
			rows += whole.Len()
		}
	}
	if len(r.Paths) < len(all) {
		reason := fmt.Sprintf("in a track of under %d samples", least)
		r.LeftOut = append(slices.Clip(r.LeftOut), traj.Omission{Reason: reason, Rows: rows})
		r.Choices = append(slices.Clip(r.Choices), traj.Choice{What: "left out", How: fmt.Sprintf("%d rows: %s (%d of the %d tracks)", rows, reason, len(all)-len(r.Paths), len(all))})
	}
	return r, complete
}

func newDiffusion(r traj.Recording, paths []traj.Path, s Settings, even bool) Diffusion {
	nan := math.NaN()
	d := Diffusion{
		ExponentError: nan, ExponentInterval: noInterval, PowerCoefficient: nan, PowerCoefficientError: nan,
		Coefficient: nan, CoefficientError: nan, CoefficientInterval: noInterval,
		LocalisationError: nan, LocalisationInterval: noInterval, Offset: nan, Motion: Undetermined, ConfinementRadius: nan,
		RelaxationTime: nan, Speed: nan, PersistenceTime: nan, Translational: nan, Drift: NoDrift, DriftSpeed: nan, MisfitLag: nan, Viscosity: nan,
		Dimensions: len(paths[0].Values), TimeUnit: r.TimeUnit, LengthUnit: r.LengthUnit, LeftOut: r.LeftOut,
		TrackCount: len(paths), Tracks: make([]Track, len(paths)), Even: even, Settings: s, Recording: r,
	}
	for i, p := range paths {
		d.Tracks[i] = Track{Run: p.Run, Track: p.Track, Samples: p.Len(), Coefficient: nan, CoefficientError: nan, Exponent: nan, LocalisationError: nan}
	}
	return d
}

// measureCurves sets the pooled curve, its slope, and the tracks' curves.
func (d *Diffusion) measureCurves(ctx context.Context, paths []traj.Path) (sums curveSums, err error) {
	s := d.Settings
	samples, longest := 0.0, 0.0
	for _, p := range paths {
		samples, longest = samples+float64(p.Len()), max(longest, p.Duration())
	}
	span := int(min(math.Round(longest/s.Step), 1e15))
	lags := s.lags(span)
	if samples*float64(len(lags)) > maxWork {
		return sums, fmt.Errorf("%d lags of %.0f samples are past the limit of %g pairs; lower max_lag", len(lags), samples, float64(maxWork))
	}
	if s.RemoveDrift {
		paths, err = subtractMeanSteps(paths, s.Step)
		if err != nil {
			return sums, err
		}
	}
	sums = newCurveSums(ctx, paths, lags, s.Step, d.Even)
	d.Curve = sums.appendMeans(Curve{}, sums.total)
	if len(d.Lag) == 0 {
		return sums, cmp.Or(ctx.Err(), fmt.Errorf("no two samples of a track are 1 to %d steps of %g apart", len(lags), s.Step))
	}
	for i, c := range sums.trackCurves() {
		d.Tracks[i].Curve = c
	}
	d.Slope = d.Curve.Exponent(cmp.Or(s.FitLags, min(max(span/4, 3), 10)))
	d.Exponent = d.Slope
	return sums, ctx.Err()
}
