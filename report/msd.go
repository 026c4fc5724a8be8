package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caliber/caliber/infer/spread"
)

// MSD lays out a mean squared displacement and the motion that fits it.
func MSD(d spread.Diffusion) Analysis {
	a := newAnalysis("msd", d.Recording)
	a.choose("lags", "%d, from %.6g to %.6g %s", len(d.Lag), d.Lag[0], d.Lag[len(d.Lag)-1], d.TimeUnit)
	if !d.Even {
		a.choose("uneven frames", "pairs are binned by their time apart")
	}
	if d.Settings.RemoveDrift {
		a.choose("drift", "removed from the curve too")
	}
	if slices.ContainsFunc(d.Settings.Box, func(side float64) bool { return side > 0 }) {
		a.choose("periodic box", "unwrapped from %v %s", d.Settings.Box, d.LengthUnit)
	}
	a.choose("fit", "up to %s apart, in %s", Count(d.FitLags, "sample"), Count(d.Dimensions, "dimension"))
	a.Summary, a.Verdict = msdSummary(d), strings.Join(msdRemarks(d), " ")
	if len(d.Populations) > 1 {
		populations := Table{Title: "Populations", Header: []string{"population", "share of tracks", withUnit("diffusion", coefficientUnit(d))}}
		for i, p := range d.Populations {
			populations.Add(i+1, p.Share, p.Coefficient)
		}
		a.Details = append(a.Details, populations)
	}
	first := Table{Title: "First lags", Header: []string{withUnit("lag", d.TimeUnit), withUnit("msd", unitRatio(d, "²", "")), "error", "pairs"}}
	for k := range min(10, len(d.Lag)) {
		first.Add(d.Lag[k], d.MSD[k], d.MSDError[k], d.Pairs[k])
	}
	a.Details = append(a.Details, first)
	a.Figures = func() []Block { return msdFigures(d) }
	a.Tables = func() map[string]Table { return msdTables(d) }
	return a
}

// unitRatio is a power of the unit of length over one of the unit of time, such as
// µm²/s, or "" if the units are not known. A power of time of "" leaves time out.
func unitRatio(d spread.Diffusion, lengthPower, timePower string) string {
	if d.LengthUnit == "" && (timePower == "" || d.TimeUnit == "") {
		return ""
	}
	length := cmp.Or(d.LengthUnit, "length") + lengthPower
	if timePower == "" {
		return length
	}
	return length + "/" + cmp.Or(strings.NewReplacer("frames", "frame", "steps", "step").Replace(d.TimeUnit), "time") + strings.TrimPrefix(timePower, "¹")
}

func coefficientUnit(d spread.Diffusion) string {
	if d.Motion == spread.Anomalous {
		return unitRatio(d, "²", fmt.Sprintf("^%.2f", d.Exponent))
	}
	return unitRatio(d, "²", "¹")
}

// uncertainty writes a standard error, a unit and a 95% interval, as far as there are any.
func uncertainty(se float64, unit string, interval [2]float64) string {
	if !math.IsNaN(se) {
		unit = fmt.Sprintf("± %.2g %s", se, unit)
	}
	if math.IsInf(interval[1], 1) {
		unit = fmt.Sprintf("%s (95%%: over %.3g)", strings.TrimSpace(unit), interval[0])
	} else if !math.IsNaN(interval[0]) {
		unit = fmt.Sprintf("%s (95%%: %.3g to %.3g)", strings.TrimSpace(unit), interval[0], interval[1])
	}
	return strings.TrimSpace(unit)
}

func msdSummary(d spread.Diffusion) Summary {
	s := Summary{
		{Label: "motion", Value: d.Motion},
		{Label: "exponent", Value: d.Exponent, Note: cmp.Or(uncertainty(d.ExponentError, "", d.ExponentInterval), "(1 is diffusive, 2 is ballistic)")},
		{Label: "diffusion coefficient", Value: d.Coefficient, Note: uncertainty(d.CoefficientError, coefficientUnit(d), d.CoefficientInterval)},
	}
	for _, stat := range []Stat{
		{"localisation error", d.LocalisationError, uncertainty(math.NaN(), d.LengthUnit, d.LocalisationInterval)},
		{"confinement radius", d.ConfinementRadius, d.LengthUnit},
		{"relaxation time", d.RelaxationTime, d.TimeUnit},
		{"speed", d.Speed, unitRatio(d, "", "¹")},
		{"persistence time", d.PersistenceTime, d.TimeUnit},
		{"translational diffusion", d.Translational, coefficientUnit(d)},
		{"drift speed", d.DriftSpeed, unitRatio(d, "", "¹")},
		{"viscosity", d.Viscosity, "Pa s"},
	} {
		if !math.IsNaN(stat.Value.(float64)) {
			s = append(s, stat)
		}
	}
	return s
}

// msdRemarks says what the numbers mean for this motion, and what to doubt.
func msdRemarks(d spread.Diffusion) (remarks []string) {
	add := func(applies bool, format string, args ...any) {
		if applies {
			remarks = append(remarks, fmt.Sprintf(format, args...))
		}
	}
	fewSteps, trapped := math.IsNaN(d.ExponentError) && d.Motion == spread.Undetermined, !math.IsNaN(d.RelaxationTime)
	add(math.IsNaN(d.Coefficient) && d.Fitted != nil,
		"The MSD falls or is far from every model, as for circling or oscillation, so there is no diffusion coefficient. Check the choice of time and tracks.")
	add(fewSteps, "The tracks are too short to tell the kind of motion, so the exponent is the plain slope of the curve.")
	add(d.Motion == spread.Undetermined && !fewSteps && !math.IsNaN(d.Coefficient), "The tracks are too short or too noisy to tell the kind of motion; the coefficient and its error assume that it is Brownian, and its interval allows for confinement.")
	add(d.Motion == spread.Anomalous, "The motion is not Brownian, so the coefficient is K in MSD = %d K lag^α.", 2*d.Dimensions)
	add(trapped, "The MSD levels off as in a %s, and the coefficient is that of diffusion within it.", map[bool]string{true: "box", false: "harmonic trap"}[d.Walls])
	add(d.Motion == spread.Confined && !trapped, "The tracks do not move beyond their localisation error. A trap that relaxes within a frame or two looks the same, and the coefficient is not that within it.")
	add(!math.IsNaN(d.PersistenceTime), "The tracks keep their direction for a while, and the coefficient is that of longer times.")
	add(!math.IsNaN(d.Speed) && math.IsNaN(d.PersistenceTime), "Each track keeps a velocity of its own, and the coefficient is that of the diffusion around it.")
	add(d.Motion == spread.Brownian && (d.ExponentInterval[0] > 1 || d.ExponentInterval[1] < 1),
		"The exponent's interval misses 1, but by too little to give up Brownian motion.")
	add(d.Alternative != "", "The tracks could as well be %s, which would change the coefficient.", d.Alternative)
	add(d.Drift == spread.ConstantDrift, "A constant drift was removed before fitting.")
	add(d.Drift == spread.VaryingDrift, "The tracks' common motion was removed frame by frame before fitting; keep_drift keeps it.")
	add(d.OneBody, "The tracks move as one body, whose motion was fitted; remove_drift takes it for drift instead.")
	add(d.Blurred, "The steps are smoothed, as by motion blur; set exposure to estimate the localisation error.")
	add(d.Moduli != nil && d.Offset > d.MSD[0]/2,
		"Most of the MSD at the first lag was taken for localisation error and left out of the moduli. An elastic plateau looks the same, so measure the error on fixed beads and set localisation_error.")
	add(len(d.Populations) > 1, "The tracks form %d populations, and the coefficient is their mean.", len(d.Populations))
	add(!math.IsNaN(d.MisfitLag), "No model follows the curve: the best is off by over a quarter at lag %.3g.", d.MisfitLag)
	return remarks
}

func msdTables(d spread.Diffusion) map[string]Table {
	pooled, fitted := Table{Header: []string{"lag", "msd", "pairs"}}, Table{Header: []string{"lag", "msd", "msd_error", "fitted"}}
	for k, lag := range d.Lag {
		pooled.Add(lag, d.MSD[k], d.Pairs[k])
		if d.Fitted != nil {
			fitted.Add(lag, d.MSD[k], d.MSDError[k], d.Fitted[k])
		}
	}
	curves := Table{Header: []string{"run", "track", "lag", "msd", "pairs"}, Stream: func(out *CSV) {
		for _, t := range d.Tracks {
			names := []encoded{encode(t.Run, t.Track)}
			for k := range t.Lag {
				out.numberRow(names, t.Lag[k], t.MSD[k], float64(t.Pairs[k]))
			}
		}
	}}
	tracks := Table{Header: []string{"run", "track", "samples", "diffusion", "diffusion_error", "exponent", "localisation_error", "population"}}
	for _, t := range d.Tracks {
		tracks.Add(t.Run, t.Track, t.Samples, t.Coefficient, t.CoefficientError, t.Exponent, t.LocalisationError, t.Population)
	}
	vanHove, correlation := Table{Header: []string{"lag", "displacement", "density"}}, Table{Header: []string{"lag", "value", "pairs"}}
	for _, v := range d.VanHove {
		for bin, dx := range v.Displacement {
			vanHove.Add(v.Lag, dx, v.Density[bin])
		}
	}
	for k, lag := range d.VelocityCorrelation.Lag {
		correlation.Add(lag, d.VelocityCorrelation.Value[k], d.VelocityCorrelation.Pairs[k])
	}
	tables := map[string]Table{"msd.csv": pooled, "msd_fit.csv": fitted, "msd_tracks.csv": curves, "tracks.csv": tracks,
		"van_hove.csv": vanHove, "velocity_autocorrelation.csv": correlation}
	if m := d.Moduli; m != nil {
		moduli := Table{Header: []string{"frequency", "storage", "loss"}}
		for k, frequency := range m.Frequency {
			moduli.Add(frequency, m.Storage[k], m.Loss[k])
		}
		tables["moduli.csv"] = moduli
	}
	return tables
}
