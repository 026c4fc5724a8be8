package spread

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/unit"
	"github.com/caliber/caliber/traj"
)

// Moduli are the shear moduli of the medium around a bead, in Pa, by angular
// frequency in rad/s.
type Moduli struct {
	Frequency []float64 `json:"frequency"`
	Storage   []float64 `json:"storage"` // G'
	Loss      []float64 `json:"loss"`    // G''
}

const boltzmann = 1.380649e-23 // J/K

// A bead converts a recording's MSD to moduli.
type bead struct {
	radius, energy  float64 // m, and kT in J
	metres, seconds float64 // in the recording's units
}

// newBead returns nil if the settings ask for no moduli.
func newBead(r traj.Recording, s Settings) (*bead, error) {
	if s.Radius == 0 && s.Temperature == 0 {
		return nil, nil
	}
	if s.Radius == 0 || s.Temperature == 0 {
		return nil, errors.New("the moduli need both the bead's radius, in µm, and the temperature, in K")
	}
	if s.Temperature < 100 {
		return nil, fmt.Errorf("temperature is %g; it must be in kelvin, in which %[1]g °C is %g", s.Temperature, s.Temperature+273.15)
	}
	b := &bead{radius: s.Radius * 1e-6, energy: boltzmann * s.Temperature,
		metres: unit.Ratio(r.LengthUnit, "m", unit.Length), seconds: unit.Ratio(r.TimeUnit, "s", unit.Time)}
	if b.metres == 0 {
		return nil, errors.New("the moduli need positions in a known unit of length; set length_unit, and scale if they are in pixels")
	}
	if b.seconds == 0 {
		return nil, errors.New("the moduli need times in a known unit; set dt, or time_unit")
	}
	return b, nil
}

// measureModuli sets Moduli and Viscosity, from the curve without the drift.
func (a *analysis) measureModuli(ctx context.Context, b bead, lags []int, shape model) {
	paths := make([]traj.Path, len(a.Tracks))
	for i := range paths {
		paths[i] = a.driftless.path(i, new([]float64))
	}
	sums, length := newCurveSums(ctx, paths, lags, a.step, a.Even), a.driftless.unit
	if a.Motion == Brownian || a.Motion == Directed && math.IsNaN(a.Speed) {
		a.Viscosity = b.viscosity(a.Coefficient)
	}
	b.metres *= length
	a.Moduli = b.moduli(sums.appendMeans(Curve{}, sums.total), sums.standardErrors(shape, a.dimensions), a.Offset/(length*length), a.Dimensions)
}

// moduli applies Mason's form of the generalised Stokes-Einstein relation,
//
//	|G*(ω)| = kT / (π a MSD₃(1/ω) Γ(1 + α)),  G' + iG'' = |G*| exp(iπα/2),
//
// where MSD₃ is the MSD in three dimensions, less its offset, and α its local slope on
// logarithmic axes. It uses the lags at which that MSD is known to 20%.
func (b bead) moduli(c Curve, errs []float64, offset float64, dimensions int) *Moduli {
	const bandwidth = 0.5 // of the local fits, in log lag
	var logLag, logMSD []float64
	for k, msd := range c.MSD {
		distinct := len(logLag) == 0 || math.Log(c.Lag[k]*b.seconds) > logLag[len(logLag)-1]+0.1
		if distinct && 5*errs[k] < msd-offset {
			logLag = append(logLag, math.Log(c.Lag[k]*b.seconds))
			logMSD = append(logMSD, math.Log((msd-offset)*b.metres*b.metres*3/float64(dimensions)))
		}
	}
	m, weights := &Moduli{}, make([]float64, len(logLag))
	for k := len(logLag) - 1; k >= 0 && len(logLag) > 1; k-- {
		for j, x := range logLag {
			distance := (x - logLag[k]) / bandwidth
			weights[j] = math.Exp(-distance*distance/2) + 1e-9
		}
		_, slope := stat.LinearRegression(logLag, logMSD, weights, false)
		alpha := min(max(slope, 0), 1)
		size := b.energy / (math.Pi * b.radius * math.Exp(logMSD[k]) * math.Gamma(1+alpha))
		m.Frequency = append(m.Frequency, math.Exp(-logLag[k]))
		m.Storage, m.Loss = append(m.Storage, size*math.Sin(math.Pi*(1-alpha)/2)), append(m.Loss, size*math.Sin(math.Pi*alpha/2))
	}
	return m
}

// viscosity is the Stokes-Einstein viscosity in Pa s.
func (b bead) viscosity(coefficient float64) float64 {
	return b.energy / (6 * math.Pi * b.radius * coefficient * b.metres * b.metres / b.seconds)
}
