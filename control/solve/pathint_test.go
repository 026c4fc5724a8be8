package solve_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/caliber/caliber/control/solve"
	"github.com/caliber/caliber/internal/must"
)

// The end of a free path is N(0, 1), and exp(-φ) is two Gaussians of variance 0.1 at 6 and -6.2,
// which plain sampling never reaches. So exp(-J) and its slope are sums of two Gaussians.
func TestPathIntegralsCountEveryFamilyOfPaths(t *testing.T) {
	path := filepath.Join(t.TempDir(), "wells.yaml")
	must.Succeed(t, os.WriteFile(path, []byte(`dt: 0.1
states: [x]
actions: {u: [-10, 10]}
derivatives: {x: u}
final_cost: 5 * min((x - 6)^2, (x + 6.2)^2)`), 0o666))
	r := must.Get(must.Get(solve.LoadPathIntegral(path, "horizon=10", "noise=1")).Solve(t.Context()))
	right, left := math.Exp(-6*6/2.2), math.Exp(-6.2*6.2/2.2)
	must.Near(t, "the cost-to-go", r.CostToGo, -math.Log((right+left)*math.Sqrt(0.1/1.1)), 4*r.CostToGoError)
	must.Near(t, "the control", r.Control[0], (6*right-6.2*left)/1.1/(right+left), 4*r.ControlError[0])
	must.Near(t, "the error", r.CostToGoError, 0, 0.02)
}

func TestAHangingPoleHasNoSideToPrefer(t *testing.T) {
	r := must.Get(must.Get(solve.LoadPathIntegral("../../examples/models/cartpole.yaml")).Solve(t.Context()))
	must.Near(t, "the control", r.Control[0], 0, 4*r.ControlError[0])
	must.Near(t, "its error", r.ControlError[0], 0, 1)
}
