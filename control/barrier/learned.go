package barrier

import (
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
	"github.com/caliber/caliber/vec"
)

// A Plant is what a Learned filter is told of a system: all but its dynamics.
type Plant struct {
	States    int
	Angles    []int // states with a period of 2π
	Low, High []float64
	Discrete  []int // actions that are whole numbers
	// Safe is the margin h of a state, and Backup gives each action of the backup policy.
	Safe   task.Func
	Backup []task.Func
}

const (
	// probeShare is the share of an action that is tried where the model cannot vouch for
	// any, while probeMargin of the margin at the episode's start is predicted to remain.
	probeShare, probeMargin = 0.25, 2.0 / 3
	// leastReserve is the share of that first margin which a prediction must always keep.
	leastReserve = 0.03
	// widestPlant limits the numbers in a state and an action together.
	widestPlant = 200
)

// Learned is the Backup filter for a plant with no model. It fits one to the steps that
// it filters, and allows an action only if the backup policy is safe after it in every one
// of several predictions, which differ by the model's uncertainty and its past errors.
//
// Otherwise it tries half and a quarter of the way from the backup's action. Far inside the
// safe set it takes that quarter on trust, or the model would never have anything to learn
// from. Call Filter once a step, with the states of an episode in order.
type Learned struct {
	plant  Plant
	model  *regression
	margin func(dst []float64, x, u sim.Batch)
	backup []func(dst []float64, x, u sim.Batch)

	present, predicted *particles
	margins            []float64
	requested          []float64
	fallback           []float64
	age                int     // steps of the episode
	home               float64 // the margin at its start
}

// NewLearned returns a filter that knows nothing yet of how the plant moves.
func NewLearned(p Plant) (*Learned, error) {
	if len(p.Backup) != len(p.Low) {
		return nil, fmt.Errorf("the backup policy has %d formulas; it needs one for each of the %d actions", len(p.Backup), len(p.Low))
	}
	if size := p.States + len(p.Low); size > widestPlant {
		return nil, fmt.Errorf("a safety filter with no model takes up to %d observations and actions, not %d", widestPlant, size)
	}
	f := &Learned{
		plant: p, model: newRegression(p), margin: p.Safe.Batch(predictions),
		present: newParticles(p, predictions), predicted: newParticles(p, predictions), margins: make([]float64, predictions),
		requested: make([]float64, len(p.Low)), fallback: make([]float64, len(p.Low)),
	}
	for _, action := range p.Backup {
		f.backup = append(f.backup, action.Batch(predictions))
	}
	return f, nil
}

// Reset starts an episode.
func (f *Learned) Reset() { f.age = 0 }

// Applied corrects the action that the plant took after the last call of Filter.
func (f *Learned) Applied(u []float64) { f.present.action.Fill(u) }

// Memory returns the steps that the model is fitted to. To restore a filter, overwrite
// them and call Refit.
func (f *Learned) Memory() []float64 { return f.model.memory }

// Refit fits the model to its Memory.
func (f *Learned) Refit() error { return f.model.restore() }

// Filter implements Filter. ErrNoSafeAction means that the model vouches for none.
func (f *Learned) Filter(u, x []float64) error {
	margin := f.observe(x)
	defer f.Applied(u)
	clip(f.requested, u, f.plant.Low, f.plant.High)
	f.act(f.present)
	f.present.action.Get(f.fallback, 0)

	reserve := max(PlantReserve*margin, leastReserve*f.home, 0)
	for share := 1.0; share >= probeShare && f.model.ready(); share /= 2 {
		f.blend(u, share)
		if f.leastMargin(u, predictions, reserve) >= reserve {
			return nil
		}
	}
	if !f.probe(u, margin) {
		copy(u, f.fallback)
	}
	return ErrNoSafeAction
}

// observe learns from the step that led to x, and returns the margin there. A step that
// reaches the limit may have met a wall, and is left out.
func (f *Learned) observe(x []float64) (margin float64) {
	next := f.predicted
	next.state.Fill(x)
	f.margin(f.margins, next.state, nil)
	margin = f.margins[0]
	if f.age == 0 {
		f.home = margin
	}
	if f.age > 0 && margin > 0 && f.model.learn(f.present, x) {
		f.present.moveTo(next.state)
	} else {
		f.present.start(x)
	}
	f.age++
	return margin
}

// blend writes the action that is a share of the way from the backup's to the one requested.
// A discrete action has no such middle: it is the one requested in that share of the steps.
func (f *Learned) blend(u []float64, share float64) {
	copy(u, f.requested)
	for i, fallback := range f.fallback {
		switch {
		case share == 1:
		case !slices.Contains(f.plant.Discrete, i):
			u[i] = fallback + share*(u[i]-fallback)
		case math.Mod(float64(f.age)*share, 1) >= share:
			u[i] = fallback
		}
	}
}

// probe writes a small step away from the backup, and reports whether the mean prediction
// leaves it far inside the safe set, or no nearer the limit than the backup would.
func (f *Learned) probe(u []float64, margin float64) bool {
	if !f.model.ready() {
		f.blend(u, probeShare*min(1, float64(f.model.steps()+1)/16))
		return margin > 0 && margin >= probeMargin*f.home
	}
	f.blend(u, probeShare)
	least := f.leastMargin(u, 1, math.Inf(-1))
	return least > 0 && least >= probeMargin*f.home || least > f.leastMargin(f.fallback, 1, math.Inf(-1))
}

// act writes the backup policy's actions.
func (f *Learned) act(p *particles) {
	for i, row := range p.action {
		f.backup[i](row, p.state, nil)
		vec.Clamp(row, row, f.plant.Low[i], f.plant.High[i])
	}
	for _, i := range f.plant.Discrete {
		for k, u := range p.action[i] {
			p.action[i][k] = math.Round(u)
		}
	}
}

// leastMargin takes the action and then the backup policy, for as long as Backup does. It
// returns the least margin of that many predictions, or the first that is below enough.
func (f *Learned) leastMargin(u []float64, count int, enough float64) float64 {
	const longest = 5 * BackupSteps
	p, least, before := f.predicted, math.Inf(1), 0.0
	p.copy(f.present)
	p.action.Fill(u)
	for t := range longest {
		f.model.step(p, t)
		f.margin(f.margins, p.state, nil)
		mean := f.margins[0]
		if least = min(least, slices.Min(f.margins[:count])); !(least >= enough) {
			break
		}
		if t >= BackupSteps && BackupSteps*(before-mean) <= mean-max(enough, 0) {
			break
		}
		before = mean
		f.act(p)
	}
	return least
}
