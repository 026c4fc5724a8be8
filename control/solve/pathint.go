package solve

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/caliber/caliber/chain"
	"github.com/caliber/caliber/control/pathint"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// A PathIntegral problem asks for the optimal cost-to-go and control of a model
// whose actions are disturbed by white noise.
type PathIntegral struct {
	Model   `yaml:",inline"`
	Noise   settings.Node `yaml:"noise" help:"ν, the noise's variance per second: a number, one for each action, or a matrix; by default one step's deviation is a quarter of the action's range"`
	Lambda  float64       `yaml:"lambda" help:"λ, the temperature; an action costs λ u'ν⁻¹u/2 per second" above:"0"`
	Samples int           `yaml:"samples" help:"paths in each round" min:"100" max:"1e8"`
	Rounds  int           `yaml:"rounds" help:"most rounds of adaptive importance sampling before the estimate; 0 for plain sampling" min:"0" max:"1e5"`
}

// LoadPathIntegral reads a model's file or built-in name, and then changes of the form key=value.
func LoadPathIntegral(name string, changes ...string) (*PathIntegral, error) {
	p := &PathIntegral{Lambda: 1, Samples: 10_000, Rounds: 100}
	return p, p.load(p, name, changes)
}

// A PathEstimate is a path-integral estimate at the start, with standard errors.
type PathEstimate struct {
	CostToGo      float64     `json:"cost_to_go"`
	CostToGoError float64     `json:"cost_to_go_error"`
	Control       []float64   `json:"control"`
	ControlError  []float64   `json:"control_error"`
	ESS           float64     `json:"ess"`
	Lambda        float64     `json:"lambda"`
	Noise         [][]float64 `json:"noise"`
	Samples       int         `json:"samples"`
	Converged     bool        `json:"converged"`
	Rounds        []Round     `json:"rounds"`
	Trajectory                // under the first feedback, without noise

	Spec sim.Spec `json:"-"`
}

// A Round is one batch of adaptive importance sampling.
type Round struct {
	Lambda float64 `json:"lambda"`
	ESS    float64 `json:"ess"`
}

// Solve adapts an affine feedback around each of the likeliest paths, and then estimates from
// fresh paths under their mixture. If too few paths count, or the only feedback is unfinished, it
// returns the estimate along with an error that wraps chain.ErrNotConverged.
func (p *PathIntegral) Solve(ctx context.Context) (*PathEstimate, error) {
	t, start, err := p.task(p)
	if err != nil {
		return nil, err
	}
	spec := t.System.Spec()
	noise, err := covariance(p.Noise, spec)
	if err != nil {
		return nil, err
	}
	problem, r := pathint.FromTask(t, noise, p.Lambda, p.Horizon), &PathEstimate{Samples: p.Samples, Lambda: p.Lambda, Noise: rowsOf(noise), Spec: spec}
	optima, err := p.likeliest(ctx, problem, start)
	if err != nil {
		return nil, err
	}
	controllers, err := p.mixture(ctx, optima, problem, start, r)
	if err != nil {
		return nil, err
	}
	e, err := pathint.SampleMixture(problem, start, controllers, pathint.Settings{Samples: p.Samples, Seed: p.Seed})
	if err != nil {
		return nil, err
	}
	r.CostToGo, r.CostToGoError, r.Control, r.ControlError, r.ESS = e.CostToGo, e.CostToGoError, e.Control, e.ControlError, e.ESS
	r.Trajectory = rollOut(t.System, start, controllers[0], p.Horizon)
	const advice = "raise lambda, samples or rounds, or shorten the horizon"
	if last := len(r.Rounds) - 1; optima == nil && last >= 0 && r.Rounds[last].Lambda > p.Lambda {
		return r, fmt.Errorf("%w: adaptation got down only to a lambda of %.3g; %s", chain.ErrNotConverged, r.Rounds[last].Lambda, advice)
	}
	if e.ESS < minESS {
		return r, fmt.Errorf("%w: the effective sample size is %.3g, and must be %d; %s", chain.ErrNotConverged, e.ESS, minESS, advice)
	}
	r.Converged = true
	return r, nil
}

// covariance reads a variance for all actions, one for each, or a matrix.
func covariance(value settings.Node, spec sim.Spec) (mat.Symmetric, error) {
	n := len(spec.Actions)
	if value.IsZero() {
		variances := make([]float64, n)
		for a, name := range spec.Actions {
			deviation := (spec.High[a] - spec.Low[a]) / 4
			variances[a] = spec.Dt * deviation * deviation
			if variances[a] == 0 {
				return nil, fmt.Errorf("the action %s is locked, but path integrals need noise in every action; make it a parameter", name)
			}
		}
		return mat.NewDiagDense(n, variances), nil
	}
	m, err := matrix("noise", value)
	if err != nil {
		return nil, err
	}
	rows, columns := m.Dims()
	switch data := m.RawMatrix().Data; {
	case rows == n && columns == n && mat.Equal(m, m.T()):
		return mat.NewSymDense(n, data), nil
	case min(rows, columns) == 1 && (len(data) == 1 || len(data) == n):
		return mat.NewDiagDense(n, slices.Repeat(data, n/len(data))), nil
	}
	return nil, value.Errorf("noise must be one variance, one for each of the %d actions, or a symmetric matrix of that size", n)
}

// rollOut follows a controller, which may be nil, without noise.
func rollOut(system sim.System, start []float64, controller pathint.Controller, steps int) Trajectory {
	spec, step, states := system.Spec(), system.Stepper(1), [][]float64{start}
	var actions [][]float64
	for k := range steps {
		u, next := make([]float64, len(spec.Actions)), make([]float64, len(start))
		if controller != nil {
			controller(u, states[k], k)
		}
		step(sim.View(next, len(next)), sim.View(states[k], len(next)), sim.View(u, len(u)))
		states, actions = append(states, next), append(actions, u)
	}
	return newTrajectory(spec, states, actions)
}
