package maxdiff

import (
	"slices"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/learn/internal/offpolicy"
	"github.com/caliber/caliber/vec"
)

// backups correct V near the states of the present episode, as in real-time dynamic
// programming (Barto and others, 1995):
//
//	V'(x) = V(x) + η Σ δ[t] exp(-|x - x[t]|²/(2 n ℓ²)),  δ[t] = r(x[t], u[t]) + γ V'(x[t+1]) - V'(x[t])
//
// for n features. A network has false peaks, where a greedy agent would stay for
// ever. In training the updates wear them down. Outside training these do, and they
// last only for the episode.
//
// The numbers are an actor's. Each decision has x[t] and then δ[t].
type backups []float64

const (
	backupsKept = 64
	backupReach = 0.6  // ℓ
	backupRate  = 0.25 // η; at 1, the noise of δ spoils a gait
)

// correction returns V' - V.
func (b backups) correction(x *nn.Var) *nn.Var {
	g, n := x.Graph(), x.Len()
	sum, kernel := g.Zeros(1), g.Zeros(1).Row(0)
	for backup := range slices.Chunk(b, n+1) {
		clear(kernel)
		for i, centre := range backup[:n] {
			vec.AddSquare(kernel, kernel, -0.5/(float64(n)*backupReach*backupReach), x.Row(i), centre)
		}
		vec.Exp(kernel, kernel)
		vec.AddScaled(sum.Row(0), sum.Row(0), backupRate*backup[n], kernel)
	}
	return sum
}

// corrected returns V'(x) for the features of one state.
func (c *actorCritic) corrected(x *nn.Var) float64 {
	return c.bounded(c.valueScale.value(c.leastValue(c.deciding, x))).Add(c.backups.correction(x)).Row(0)[0]
}

// completeBackup completes the backup of the episode's last decision, and gives the
// planner all of them.
func (c *actorCritic) completeBackup(d *offpolicy.Decision) {
	c.backups = nil
	if len(d.Notes) == 0 {
		return
	}
	x := c.features(d)
	c.backups = d.Notes[:len(d.Notes)-x.Len()-1]
	d.Notes[len(d.Notes)-1] += c.discount() * c.corrected(x)
	c.backups = d.Notes
}

// beginBackup notes r(x, u) - V'(x) for a decision that has been taken at the features x.
func (c *actorCritic) beginBackup(d *offpolicy.Decision, x *nn.Var) {
	u := x.Graph().Zeros(len(d.Action))
	for i, a := range d.Action {
		u.Row(i)[0] = min(max(a, -1), 1)
	}
	if width := x.Len() + 1; len(d.Notes) == backupsKept*width {
		d.Notes = slices.Delete(d.Notes, 0, width)
	}
	for i := range x.Len() {
		d.Notes = append(d.Notes, x.Row(i)[0])
	}
	d.Notes = append(d.Notes, c.reward(x, u)-c.corrected(x))
}
