package offpolicy

import (
	"math"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/nn"
)

// A Unit standardises a quantity: z = Scale x + Shift.
type Unit struct {
	Scale, Shift float64
	Mean, SD     float64 // x = Mean + SD z; SD is 0 for a constant
	// The range of z so far. Inputs are kept within it, since beyond it a network
	// could only extrapolate.
	Low, High float64
}

// Standardise returns z.
func (u *Unit) Standardise(x float64) float64 { return u.Scale*x + u.Shift }

// A normaliser turns states into features. Unless it is enabled, it leaves
// numbers as they are.
type normaliser struct {
	// The units of each coordinate of the state, of the observation's change in a
	// decision, and of a decision's reward.
	StateUnits, ChangeUnits []Unit
	RewardUnit              *Unit
	// The features are the Plain coordinates, standardised, then the sine and cosine
	// of each of the Angles, and then each coordinate of desired - achieved goal.
	Plain, Angles     []int
	achieved, desired []int

	enabled, reverts bool
	reversion        []float64   // κ of each coordinate of the observation; see revert
	periodic         []bool      // by coordinate
	statistics       *statistics // indexed like a row
	units            []Unit      // likewise
}

func newNormaliser(l layout, spec env.Spec, c Config) normaliser {
	units := split(l, make([]Unit, l.width()))
	n := normaliser{
		StateUnits: units.state, ChangeUnits: units.change, RewardUnit: units.reward,
		enabled: c.Normalise, reverts: c.Normalise && c.MeanReversion,
		reversion: make([]float64, l.Observations), periodic: make([]bool, l.Observations),
		statistics: newStatistics(l.measured()), units: units.state[:l.measured()],
	}
	if !n.enabled {
		spec = env.Spec{}
	}
	n.Plain, n.Angles = spec.Split(l.States)
	n.achieved, n.desired = spec.Achieved, spec.Desired
	for _, c := range n.Angles {
		n.periodic[c] = true
	}
	return n
}

// Features is the number of a state's features.
func (n *normaliser) Features() int { return len(n.Plain) + 2*len(n.Angles) + len(n.desired) }

// offset returns the row and the scale of feature k of the way to the goal. Success
// is a small part of its range, so that is stretched beyond standard units.
func (n *normaliser) offset(k int) (row int, scale float64) {
	const stretch = 3
	return len(n.Plain) + 2*len(n.Angles) + k, stretch * n.StateUnits[n.achieved[k]].Scale
}

// RewardRange returns the least and the greatest reward so far, in the task's
// units. Without normalising, both are 0.
func (n *normaliser) RewardRange() (least, most float64) {
	reward := len(n.units) - 1
	return n.statistics.least[reward], n.statistics.most[reward]
}

// EncodeState writes the features of states, indexed [coordinate][sample], to the
// first rows of dst.
func (n *normaliser) EncodeState(dst nn.Features, states [][]float64) {
	for row, c := range n.Plain {
		u := &n.StateUnits[c]
		dst.Set(row, u.Scale, states[c], u.Shift, u.Low, u.High)
	}
	for i, c := range n.Angles {
		dst.SetSinCos(len(n.Plain)+2*i, states[c])
	}
	for k, c := range n.desired {
		row, scale := n.offset(k)
		dst.SetDifference(row, scale, states[c], states[n.achieved[k]])
	}
}

// EncodeAction writes actions, clipped to their bounds, to the rows of dst that
// follow the state's.
func (n *normaliser) EncodeAction(dst nn.Features, actions [][]float64) {
	for i, u := range actions {
		dst.Set(n.Features()+i, 1, u, 0, -1, 1)
	}
}

// count adds a decision to the statistics.
func (n *normaliser) count(decision []float64) {
	if n.enabled {
		n.statistics.add(decision)
	}
}

// refresh derives the units from the statistics.
func (n *normaliser) refresh() {
	s := n.statistics
	for i := range n.units {
		u := Unit{Scale: 1, Mean: s.mean[i], SD: s.sd(i), Low: -math.MaxFloat32, High: math.MaxFloat32}
		if u.SD > 1e-12*math.Abs(u.Mean) {
			u.Scale = 1 / u.SD
		}
		u.Shift = -u.Scale * u.Mean
		if n.enabled {
			u.Low, u.High = u.Standardise(s.least[i]), u.Standardise(s.most[i])
		}
		n.units[i] = u
	}
	if n.reverts {
		n.revert()
	}
}

// revert finds the share κ of its distance from the mean that each plain coordinate
// loses in a decision, on average. In a stationary series,
//
//	κ = 1 - autocorrelation = Var(change)/(2 Var(x)).
//
// A model then predicts only the rest of the change. Where κ is large, a far value is
// a spike, such as a contact force, and not a place to tell from others. It would swamp
// the other features, so z is kept within ±spikeLimit/√κ.
func (n *normaliser) revert() {
	const spikeLimit = 4
	for _, c := range n.Plain {
		if c < len(n.reversion) {
			u := &n.StateUnits[c]
			root := min(n.ChangeUnits[c].SD*u.Scale/math.Sqrt2, 1)
			n.reversion[c] = root * root
			u.Low, u.High = max(u.Low, -spikeLimit/root), min(u.High, spikeLimit/root)
		}
	}
}
