package offpolicy

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/vec"
)

const (
	testAfter      = 512  // decisions
	testedAtMost   = 2048 // of them
	widestTested   = 1000 // numbers in an observation
	longestLag     = 8    // of past actions
	longestAverage = 4    // of past observations

	// The least evidence of a hidden state. Fully observed robots give up to 0.03, 0.02 and 0.005.
	minGain, minShare, minReversal = 0.05, 0.15, 0.025

	// noisyRepeat is the automatic repeat with noisy sensors. An agent sees only the
	// observations at which it decides, so a longer one leaves it too few to average.
	noisyRepeat = 1

	// The predictor's training.
	testWidth, testBatch, testUpdates, testRate = 64, 64, 600, 1e-2
)

// A markovTest asks whether the past improves the prediction of the next
// observation, by the residual analysis of system identification (Ljung, 1999).
// A small network predicts each change from the present alone, and its errors are
// regressed on what came before.
//
// A network that is merely inexact also has errors that persist, so that alone
// shows little. Three things do show a hidden state:
//
//   - Errors that past actions explain: a delay, or a velocity that is not observed.
//   - Errors that reverse at the next decision: a noisy sensor.
//   - Errors that persist and are much of the change: a velocity again.
type markovTest struct {
	m       *Memory
	key     rng.Key
	adam    *nn.Adam
	trainer *nn.Trainer
	updates int
}

func newMarkovTest(m *Memory, key rng.Key) *markovTest {
	net := nn.New(m.Features()+m.Actions, []int{testWidth, testWidth}, m.Observations, 0, key.For("network"))
	t := &markovTest{m: m, key: key, adam: nn.NewAdam(net, testBatch)}
	t.trainer = nn.NewTrainer(parallel.NewTeam(1), testBatch, []*nn.Adam{t.adam}, func(g *nn.Graph) *nn.Var {
		b := m.Sample(g)
		return nn.SquaredError(g.Train(t.adam, b.State(), b.Action()), b.Change()).Mul(b.Complete())
	})
	return t
}

// train takes one update, and reports whether any remain.
func (t *markovTest) train() bool {
	t.m.key = t.key.At(t.updates)
	t.trainer.Step(testRate * (1 - float64(t.updates)/testUpdates))
	t.updates++
	return t.updates < testUpdates
}

// evidence is what the past explains of the errors, averaged over the coordinates.
type evidence struct {
	// By the number of past decisions used, the log of the ratio by which the
	// errors' variance falls.
	actions, errors []float64
	reversing       float64 // the last of errors, counting only coordinates whose errors reverse
	share           float64 // of the change's variance that past errors explain
}

// noisy reports whether the sensors are.
func (e evidence) noisy() bool { return e.reversing > minReversal }

// window returns the history that the evidence calls for.
func (e evidence) window() (w window) {
	// enough is the least number of decisions that has most of the gain.
	enough := func(gain []float64) int {
		return slices.IndexFunc(gain, func(g float64) bool { return g >= 0.9*slices.Max(gain) })
	}
	if slices.Max(e.actions) > minGain {
		w.changes, w.actions = 1, enough(e.actions)
	}
	if e.noisy() || e.share > minShare {
		w.changes = enough(e.errors)
	}
	w.actions = max(w.actions, w.changes)
	return w
}

func (t *markovTest) evidence() evidence {
	m := t.m
	errors, actions, before := t.errors()
	n := len(before)
	if n < testAfter/4 { // the episodes are too short to have a past
		return evidence{actions: []float64{0}}
	}
	past := func(rows [][]float64, lags int) (lagged [][]float64) {
		for range lags {
			previous := rows
			rows = make([][]float64, len(previous))
			for i, row := range previous {
				rows[i] = make([]float64, n)
				for k, j := range before {
					if j >= 0 {
						rows[i][k] = row[j]
					}
				}
			}
			lagged = append(lagged, rows...)
		}
		return lagged
	}

	lags := min(longestLag, n/4/m.Actions)
	e := evidence{actions: make([]float64, 1+lags), errors: make([]float64, 1+longestAverage)}
	byActions, moving := newRegression(past(actions, lags)), 0.0
	for _, u := range m.ChangeUnits {
		if u.SD*u.Scale > 0.5 {
			moving++
		}
	}
	for lag := range e.actions {
		e.actions[lag] = -0.5 * float64(lag*m.Actions) / float64(n) // each regressor must earn its place
	}
	for c, y := range errors {
		if u := m.ChangeUnits[c]; u.SD*u.Scale <= 0.5 {
			continue
		}
		const negligible = 0.02 // of the change's variance
		gain := func(variance []float64, regressors int) float64 {
			return math.Log((variance[0]+negligible)/(variance[regressors]+negligible)) / moving
		}
		variance := byActions.unexplained(y)
		for lag := range e.actions {
			e.actions[lag] += gain(variance, lag*m.Actions)
		}
		own := past(errors[c:c+1], longestAverage)
		variance = newRegression(own).unexplained(y)
		for lag := range e.errors {
			e.errors[lag] += gain(variance, lag)
		}
		e.share += (variance[0] - variance[longestAverage]) / moving
		if vec.Dot(own[0], y) < 0 {
			e.reversing += gain(variance, longestAverage)
		}
	}
	return e
}

// errors returns the predictor's errors and the actions of the latest decisions,
// indexed [coordinate][decision], and each decision's predecessor among them or -1.
func (t *markovTest) errors() (errors, actions [][]float64, before []int) {
	m, place := t.m, map[int]int{}
	var indices []int
	predecessors := m.predecessors()
	for i := max(0, m.Len()-testedAtMost); i < m.Len(); i++ {
		if !m.unusable(i) && *m.row(i).brief == 0 {
			indices, before = append(indices, i), append(before, place[predecessors[i]]-1)
			place[i] = len(indices)
		}
	}
	if len(indices) == 0 {
		return nil, nil, nil
	}
	g := nn.NewGraph(len(indices))
	b := m.Gather(g, indices)
	errors = b.Change().Sub(g.Apply(t.adam.Net, b.State(), b.Action())).Value()
	// An impulse, such as a contact force, changes by minus its present value. The network is too
	// narrow to pass that on for many coordinates, and their errors would reverse like a sensor's noise.
	for c, y := range errors {
		x := b.RawState()[c]
		if intercept, slope := stat.LinearRegression(x, y, nil, false); !math.IsNaN(slope) {
			vec.AddScaled(y, y, -slope, x)
			vec.Affine(y, 1, y, -intercept)
		}
	}
	return errors, b.Action().Value(), before
}

// A regression is nested least squares, on the first k of its regressors for each k.
type regression struct {
	regressors [][]float64
	factor     mat.TriDense // L, where L L' is the regressors' Gram matrix
}

func newRegression(regressors [][]float64) *regression {
	r := &regression{regressors: regressors}
	if len(regressors) == 0 {
		return r
	}
	gram := mat.NewSymDense(len(regressors), nil)
	for i, x := range regressors {
		for j, other := range regressors[:i+1] {
			gram.SetSym(j, i, vec.Dot(x, other))
		}
		gram.SetSym(i, i, gram.At(i, i)*(1+1e-6)+1e-6) // one-hot actions are collinear
	}
	var cholesky mat.Cholesky
	if cholesky.Factorize(gram) {
		cholesky.LTo(&r.factor)
	}
	return r
}

// unexplained returns, for each k from 0, the unbiased variance of y's residuals.
func (r *regression) unexplained(y []float64) []float64 {
	squares, projections := vec.Dot(y, y), make([]float64, len(r.regressors))
	variance := []float64{squares / float64(len(y))}
	for k, x := range r.regressors {
		if !r.factor.IsEmpty() {
			z := vec.Dot(x, y)
			for j, earlier := range projections[:k] {
				z -= r.factor.At(k, j) * earlier
			}
			projections[k] = z / r.factor.At(k, k)
		}
		squares -= projections[k] * projections[k]
		variance = append(variance, max(squares, 0)/float64(len(y)-k-1))
	}
	return variance
}
