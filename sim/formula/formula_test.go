package formula_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/expr-lang/expr"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/caliber/caliber/internal/must"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
)

const head = "dt: 0.1\nparameters: {k: 2, half: k/2}\nstates: [x, y]\nactions: {u: [-1, 1]}\nderivatives: {x: y, y: u - k*x}\n"

func read(dir, text string) (*formula.Model, error) {
	path := filepath.Join(dir, "m.yaml")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		return nil, err
	}
	f, err := formula.Read(path)
	if err != nil {
		return nil, err
	}
	return f.Model()
}

// at evaluates a program for one sample and in a batch, both directly and added to 1. It returns
// NaN unless the four agree.
func at(p *formula.Program, x, y, u float64) float64 {
	var values []float64
	for _, samples := range []int{1, 19} {
		dst, states, actions := sim.NewBatch(2, samples), sim.NewBatch(2, samples), sim.NewBatch(1, samples)
		dst.Fill([]float64{1, 1})
		states.Fill([]float64{x, y})
		actions.Fill([]float64{u})
		p.Evaluator(samples)(dst[:1], states, actions)
		p.Adder(samples)(dst[1], states, actions)
		values = append(values, dst[0][0], dst[1][0]-1)
	}
	if !floats.EqualApprox(values[1:], values[:3], 1e-12) {
		return math.NaN()
	}
	return values[0]
}

func TestFormulas(t *testing.T) {
	const x, y, u = 0.3, -1.7, 0.5
	dir := t.TempDir()
	for text, want := range map[string]float64{
		"-x^2": -x * x, "2^-x": math.Pow(2, -x), "2^3^2": 512, "y**-3": 1 / (y * y * y), "1/2": 0.5, "x^0.5": math.Sqrt(x),
		"y % 1": 0.3, "half*pi + dt": math.Pi + 0.1, "1e-1 + .5": 0.6, "tan(x) * cos(x) - sin(x)": 0, "atan2(y, x)": math.Atan2(y, x),
		"hypot(x, y)": math.Hypot(x, y), "max(y, u, x)": u, "clamp(y, -1, 1)": -1, "wrap(7*y)": 7*y + 4*math.Pi, "sign(y) + floor(y)": -3,
		"where(y > 0, sqrt(y), 4)": 4, "x < 1 ? 5 : 6": 5, "y < x < u": 1, "not (x > 0 and y > 0)": 1, "10 * (x > u or u == 0.5)": 10,
		"exp(log(x)) + tanh(u)": x + math.Tanh(u), "where(x > 1, inf, 0)": 0, "−x – 2·y × (x ≤ u)": -x - 2*y,
		"not x < 1": 0, "not x > 1": 1, "!x < 1": 0, "(not x) < 1": 1, "not x > 1 and y > 0": 0, "not x < 1 or y < 0": 1, "not not x < 0": 0,
		"where(not min(x, u) + 1 < 2, 3, 4)": 4, "not x < 1 ? 5 : 6": 6, "not y < x < u": 0,
	} {
		m, err := read(dir, head+fmt.Sprintf("cost: %q", text))
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := at(m.Cost, x, y, u); !(math.Abs(got-want) < 1e-12) {
			t.Errorf("%s is %v, want %v", text, got, want)
		}
	}
}

// draw returns a random formula.
func draw(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"x", "y", "u", "k", "0.0", "1.0", "0.7"}).Draw(t, "leaf")
	}
	form := rapid.SampledFrom([]string{
		"(A + B)", "(A - B)", "A * B", "-(A)", "(A)^2", "(A)^3", "A / (1 + abs(B))", "min(A, B)", "sin(A) * cos(B)", "(A > 0.123 ? B : x)",
	}).Draw(t, "form")
	return strings.NewReplacer("A", draw(t, depth-1), "B", draw(t, rapid.IntRange(0, depth-1).Draw(t, "depth"))).Replace(form)
}

// The library's own interpreter shares nothing with our compiler but the parser.
func TestRandomFormulasAgreeWithAnInterpreter(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		text := draw(t, 3)
		want, err := expr.Eval(text, map[string]any{"x": 0.3, "y": -1.1, "u": 0.6, "k": 2.0, "sin": math.Sin, "cos": math.Cos})
		if err != nil {
			t.Fatal(err)
		}
		m, err := read(dir, head+fmt.Sprintf("cost: %q", text))
		if err != nil {
			t.Fatal(err)
		}
		if got := at(m.Cost, 0.3, -1.1, 0.6); !floats.EqualApprox([]float64{got}, []float64{want.(float64)}, 1e-10) {
			t.Fatalf("%s is %v, want %v", text, got, want)
		}
	})
}

// A step is compiled whole, so it is held to package sim's integrator on the interpreter's rates.
func TestRandomStepsAgreeWithAnIntegrator(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		rates := []any{draw(t, rapid.IntRange(0, 2).Draw(t, "depth")), draw(t, 2)}
		field := func(rate, x, u sim.Batch) {
			for k, text := range rates {
				rate[k][0] = must.Get(expr.Eval(text.(string), map[string]any{"x": x[0][0], "y": x[1][0], "u": u[0][0], "k": 2.0, "sin": math.Sin, "cos": math.Cos})).(float64)
			}
		}
		want := make([]float64, 2)
		sim.RK4(field, 1e-3, 2, 1)(sim.View(want, 2), sim.Batch{{0.3}, {-1.1}}, sim.Batch{{0.6}})
		m := must.Get(read(dir, fmt.Sprintf("dt: 1e-3\nparameters: {k: 2}\nstates: [x, y]\nactions: {u: [-1, 1]}\nderivatives: {x: %q, y: %q}", rates...)))
		for _, samples := range []int{1, 19} {
			next, x, u := sim.NewBatch(2, samples), sim.NewBatch(2, samples), sim.NewBatch(1, samples)
			x.Fill([]float64{0.3, -1.1})
			u.Fill([]float64{0.6})
			m.Stepper(samples)(next, x, u)
			if got := []float64{next[0][0], next[1][0]}; !floats.EqualApprox(got, want, 1e-12) {
				t.Fatalf("%v gives %v for %d samples, want %v", rates, got, samples, want)
			}
		}
	})
}

func TestOscillatorAndClock(t *testing.T) {
	m, err := read(t.TempDir(), "dt: 1\nsubsteps: 100\nstates: {x: 1, v: 0, s: 0}\nactions: {u: [0, 1]}\nderivatives: {x: v, v: -4*x, s: 2*t}")
	if err != nil {
		t.Fatal(err)
	}
	x := m.Spec().Start
	sim.Single(m)(x, x, []float64{0})
	if want := []float64{math.Cos(2), -2 * math.Sin(2), 1, 1}; !floats.EqualApprox(x, want, 1e-7) {
		t.Errorf("got %v, want %v", x, want)
	}
}

func TestSafeConditionsBecomeMargins(t *testing.T) {
	for text, want := range map[string]float64{"1 - x": 0.75, "y != 2": -0.5, "x < 1 and y > 1.5": 0.5, "not inside or x > 3": -2} {
		m, err := read(t.TempDir(), head+"define: {inside: y < 4}\nsafe: "+text)
		if err != nil {
			t.Fatal(err)
		}
		if got := at(m.Safe, 0.25, 2, 0); got != want {
			t.Errorf("%s has the margin %v, want %v", text, got, want)
		}
	}
}

func TestErrorsNameTheLineAndTheSymbol(t *testing.T) {
	for text, want := range map[string]string{
		head + "cost: x + hal":      `m.yaml:6: cost: unknown symbol "hal"; did you mean "half"?`,
		head + "cost: sine(x)":      `m.yaml:6: cost: unknown function "sine"`,
		head + "cost: sin(x, y)":    "m.yaml:6: cost: sin is given 2 arguments",
		head + "cost: 2 x":          "m.yaml:6: cost: unexpected token",
		head + "cost: x // 2":       "floor(a / b)",
		head + "cost: x / (k - 2)":  "division by zero",
		head + "cost: x[0]":         `unknown symbol "x[0]"`,
		head + "cost: x[y]":         "not arithmetic",
		head + "cost: erf(x)":       `unknown function "erf"; the functions are abs, acos, asin`,
		head + "cost: {a: x, b: z}": `m.yaml:6: cost.b: unknown symbol "z"`,
		head + "cost: " + strings.Repeat("0 < (", 40) + "x" + strings.Repeat(") < 1", 40): "operations",
		head + "done: u > 0":                              `m.yaml:6: done: "u" is an action`,
		head + "define:\n  a: b\n  b: a + 1\nsafe: a > b": `m.yaml:8: define.b: "a" is defined by way of itself`,
		head + "define: {x: 1}":                           `m.yaml:6: "x" is declared twice`,
		head + "define: {in: 1}":                          `"in" cannot be a name`,
		head + "angles: [z]":                              `m.yaml:6: angles: unknown state "z"`,
		head + "costs: x":                                 `did you mean "cost"?`,
		strings.Replace(head, "x: y, ", "", 1):            `m.yaml:5: derivatives has no formula for "x"`,
		strings.Replace(head, "[-1, 1]", "[1, -1]", 1):    "m.yaml:4: actions.u: the lower bound",
		strings.Replace(head, "[-1, 1]", "[-1, x]", 1):    `"x" is a state, but actions.u[1] must be a constant`,
		strings.Replace(head, "dt: 0.1", "", 1):           "has no dt",
	} {
		if _, err := read(t.TempDir(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func ExampleRead() {
	file, err := formula.Read("../../examples/models/unicycle.yaml")
	if err != nil {
		panic(err)
	}
	if err := file.Set("goal_x", 1); err != nil {
		panic(err)
	}
	model, err := file.Model()
	if err != nil {
		panic(err)
	}
	cost := sim.NewBatch(1, 2)
	model.Cost.Evaluator(2)(cost, sim.Batch{{0, 1}, {0, 2}, {0, 0}}, sim.NewBatch(2, 2))
	fmt.Println(model.Spec().States, cost)
	// Output: [x y heading] [[5 0]]
}

func TestCostTerms(t *testing.T) {
	for text, want := range map[string]string{
		"1 - x + 2*y^2 + u - 1":      "1 - x=0.5; 2 * y ^ 2=18; u - 1=0; sum=18.5",
		"{near: x + y, effort: u^2}": "near=3.5; effort=1; sum=4.5",
	} {
		m, got := must.Get(read(t.TempDir(), head+"cost: "+text)), ""
		for _, term := range m.CostTerms {
			got += fmt.Sprintf("%s=%g; ", term.Name, at(term.Program, 0.5, 3, 1))
		}
		if got += fmt.Sprintf("sum=%g", at(m.Cost, 0.5, 3, 1)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestCompileTakesStructuredNames(t *testing.T) {
	p := must.Get(formula.Compile("cost", "goal[0] - 2*tip.z + action[0]", []string{"goal[0]", "tip.z"}, []string{"action[0]"}))
	must.Near(t, "the value", at(p, 1, 10, 100), 81, 0)
}

// Any text is either refused or gives a model whose programs run.
func FuzzFormula(f *testing.F) {
	for _, text := range []string{
		"not x < 1 and y > k ? -u^2 : hypot(x, t)", "min(x, y, 1) % 2 + half - 1e400", "x.y[0] in [1, 2]", "let a = 1; a", "x | abs()", "{a: 1}?.a ?? 'b'", "(1)(2)",
	} {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(_ *testing.T, text string) {
		if p, err := formula.Compile("cost", text, []string{"x", "y"}, []string{"u"}); err == nil {
			at(p, 0.3, -1, 2)
		}
		m, err := read(dir, head+fmt.Sprintf("define: {d: %q}\ncost: %[1]q\nsafe: d", text))
		if err == nil && len(m.Spec().States) == 2 {
			at(m.Cost, 0.3, -1, 2)
			at(m.Safe, 0.3, -1, 2)
		}
	})
}
