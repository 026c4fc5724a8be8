package formula_test

import (
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
)

func TestAnUnpricedEndingMustBeAGoal(t *testing.T) {
	for text, refused := range map[string]string{
		"cost: x^2\ndone: abs(x) > 0.3":                                     "abs(x) > 0.3",
		"cost: u^2\ndone: abs(x) > 0.3":                                     "abs(x) > 0.3",
		"cost: 1 + x^2\ndone: abs(x) > 0.3":                                 "abs(x) > 0.3",
		"cost: (x - 3)^2\ndone: abs(y) > 2":                                 "abs(y) > 2",
		"cost: (x - 3)^2\ndone: abs(x - 2) < 0.1":                           "abs(x - 2) < 0.1", // an obstacle on the way
		"cost: 1\ndone: x > 5 or y < -1":                                    "x > 5",
		"cost: (x - 3)^2\ndefine: {over: x > 2.9 or y < -1}\ndone: over":    "y < -1",
		"cost: x^2\ndone: abs(x) > 0.3\nfinal_cost: 0":                      "",
		"cost: x^2 - 1\ndone: abs(x) > 0.3":                                 "",
		"cost: x^2\ndone: t > k":                                            "",
		"cost: 1 + 0.1 * y^2 + u^2\ndone: x > 5":                            "",
		"cost: hypot(x - 3, y + 2)\ndone: hypot(x - 3, y + 2) < 0.01":       "",
		"cost: (x - 4e5)^2 + (x - y)^2\ndone: abs(y - 4e5) < 1 or t > 9":    "",
		"cost: (x - 2e-9)^2\ndone: abs(x - 2e-9) < 1e-11 and abs(y) < 1e-9": "",
	} {
		err := must.Get(formula.Parse("m.yaml", head+text)).CheckEnding()
		if (err == nil) != (refused == "") || err != nil && !strings.Contains(err.Error(), "seek "+refused+".") {
			t.Errorf("%s\ngives %v", text, err)
		}
	}
}

func TestAFailureIsAnEndingThatLosesAndIsNoGoal(t *testing.T) {
	for text, want := range map[string]float64{ // the margin at x = 1, y = 0, or 0 for none
		"cost: x^2 - 1\ndone: x > 3":                                                  2,
		"cost: x^2\ndone: x > 3\nfinal_cost: 50":                                      2,
		"cost: (x - 3)^2\ndone: x > 2.9 or y < -4\nfinal_cost: where(y < -4, 500, 0)": 4,
		"cost: x^2\ndone: x > 3\nfinal_cost: 0":                                       0,
		"cost: u^2\ndone: x > 3\nfinal_cost: where(x > 3, -100, 0)":                   0,
		"cost: (x - 3)^2\ndone: abs(x - 3) < 0.1 and y > 1\nfinal_cost: (x - 3)^2":    0,
	} {
		got := []float64{0}
		if viable := must.Get(read(t.TempDir(), head+text)).Viable; viable != nil {
			viable.Adder(1)(got, sim.Batch{{1}, {0}}, nil)
		}
		must.Near(t, text, got[0], want, 1e-12)
	}
}
