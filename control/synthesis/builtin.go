package synthesis

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/formula"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/vec"
)

// A Recipe is a system before it is made, with the settings that suit it.
type Recipe struct {
	// Parameters points to the system's own settings, such as a *robot.Hopper.
	Parameters any      `yaml:"system" help:"the system's own parameters"`
	Settings   Settings `yaml:",inline"`

	plant func() (Plant, error)
}

// Plant checks the parameters and makes the plant, which serves one Run.
func (r *Recipe) Plant() (Plant, error) {
	if err := settings.Check(r.Parameters); err != nil {
		return Plant{}, err
	}
	return r.plant()
}

// New starts a run of the recipe.
func (r *Recipe) New() (*Run, error) {
	plant, err := r.Plant()
	if err != nil {
		return nil, err
	}
	return New(plant, r.Settings)
}

// Find returns the recipe of a built-in system, or of a model's YAML file.
func Find(name string) (*Recipe, error) {
	if formula.IsPath(name) {
		return readRecipe(name)
	}
	if builtins[name] == nil {
		return nil, fmt.Errorf("unknown system %q, and not a .yaml file%s", name, settings.Suggest(name, slices.Sorted(maps.Keys(builtins))))
	}
	return builtins[name](), nil
}

// readRecipe follows a model's cost, or explores if it has none.
func readRecipe(path string) (*Recipe, error) {
	file, err := formula.Read(path)
	if err != nil {
		return nil, err
	}
	m, err := file.Model()
	if err != nil {
		return nil, err
	}
	s, states := Defaults(), m.Spec().States
	if m.Cost == nil && m.FinalCost == nil {
		s = exploring()
	}
	s.Planner.Coordinates, s.Planner.Correlation = m.Diffuse, 0.7
	if x, y := slices.Index(states, "x"), slices.Index(states, "y"); len(m.Diffuse) == 0 && x >= 0 && y >= 0 {
		s.Planner.Coordinates = []int{x, y}
	}
	return &Recipe{Parameters: file, Settings: s, plant: func() (Plant, error) {
		m, err := file.Model()
		if err != nil {
			return Plant{}, err
		}
		return FromFormula(m), nil
	}}, nil
}

var builtins = map[string]func() *Recipe{
	"single-integrator": func() *Recipe {
		return recipe(robot.DefaultSingleIntegrator(), exploring(), bare)
	},
	"double-integrator": func() *Recipe {
		s := exploring()
		s.Planner.Forget = 0.4
		return recipe(robot.DefaultDoubleIntegrator(), s, doubleIntegrator)
	},
	"unicycle": func() *Recipe {
		return recipe(robot.DefaultUnicycle(), exploring(), bare)
	},
	"hopper": func() *Recipe {
		s := Defaults()
		s.Planner.Samples, s.Planner.Block, s.Planner.Alpha = 256, 128, 20
		s.Planner.Coordinates, s.Planner.Noise = []int{robot.HopperX, robot.HopperY}, []float64{0.3}
		s.Planner.Lambda, s.Planner.Forget, s.Planner.Windup = 1, 0.5, 0
		return recipe(robot.DefaultHopper(), s, hopper)
	},
	"acrobot": func() *Recipe {
		s := Defaults()
		s.Planner.Horizon, s.Planner.Noise, s.Planner.Lambda = 40, []float64{0.1}, 0.1
		return recipe(robot.DefaultAcrobot(), s, acrobot)
	},
	"pendulum": func() *Recipe {
		s := Defaults()
		s.Planner.Correlation = 0.7
		return recipe(robot.DefaultPendulum(), s, pendulum)
	},
	"pointmass": func() *Recipe {
		s := Defaults()
		s.Planner.Coordinates = []int{0, 1}
		return recipe(robot.PointMass{Beta: 1}, s, pointMass)
	},
	"swimmer":       func() *Recipe { return recipe(robot.Swimmer{TailMass: 1}, swimming(), swimmer) },
	"swimmer-light": func() *Recipe { return recipe(robot.Swimmer{TailMass: 0.1}, swimming(), swimmer) },
}

func recipe[S any](system S, s Settings, plant func(S) Plant) *Recipe {
	return &Recipe{Parameters: &system, Settings: s, plant: func() (Plant, error) { return plant(system), nil }}
}

// exploring returns settings for roaming the plane of the first two coordinates. Left
// and right are worth the same entropy, so a mean over many samples would go nowhere;
// and with a small ridge the most entropy lies in a circle, which covers no ground.
func exploring() Settings {
	s := Defaults()
	s.Planner.Samples, s.Planner.Alpha, s.Planner.Coordinates = 256, 10, []int{0, 1}
	s.Planner.Correlation, s.Planner.Forget, s.Planner.ESS, s.Planner.Ridge = 0.7, 0.1, 0.01, 0.1
	return s
}

func swimming() Settings {
	s := Defaults()
	s.Planner.Samples, s.Planner.Horizon, s.Planner.Knots, s.Planner.Coordinates = 32, 40, 6, []int{0, 1}
	return s
}

func bare[S sim.System](system S) Plant { return Plant{System: system} }

// squares is the term weight Σ x[c]².
func squares(weight float64, coordinates ...int) Term {
	return func(int) func([]float64, sim.Batch, sim.Batch) {
		return func(dst []float64, x, _ sim.Batch) {
			for _, c := range coordinates {
				vec.AddSquare(dst, dst, weight, x[c], 0)
			}
		}
	}
}

// braking is the plant of a state (x, y, vx, vy) whose action is an acceleration.
func braking(system sim.System, cost Term) Plant {
	dt := system.Spec().Dt
	return Plant{
		System: system, Cost: cost,
		Backup:  func(u, x []float64) { u[0], u[1] = -x[2]/dt, -x[3]/dt },
		Settled: func(x []float64) bool { return math.Hypot(x[2], x[3]) < 1e-9 },
	}
}

// doubleIntegrator pays for speed, which entropy alone would raise without end.
func doubleIntegrator(d robot.DoubleIntegrator) Plant { return braking(d, squares(0.2, 2, 3)) }

func pointMass(p robot.PointMass) Plant { return braking(p, squares(1, 0, 1)) }

// hopper pays for falling, for hopping too high or low, and for long strides.
func hopper(h robot.Hopper) Plant {
	fallen := 0.6 * h.Length
	return Plant{
		System: h,
		Cost: func(samples int) func([]float64, sim.Batch, sim.Batch) {
			surplus, row := h.Surplus(samples), make([]float64, samples)
			return func(dst []float64, x, _ sim.Batch) {
				vec.Affine(row, -1e9, x[robot.HopperZ], 1e9*fallen)
				vec.Clamp(row, row, 0, 100)
				vec.Add(dst, dst, row)
				surplus(row, x)
				vec.AddSquare(dst, dst, 0.1, row, 0)
				for axis := range 2 {
					vec.Sub(row, x[robot.HopperToeX+axis], x[2*axis])
					vec.AddSquare(dst, dst, 1, row, 0)
				}
			}
		},
		Safe:    barrier.Set{Margin: func(x []float64) float64 { return x[robot.HopperZ] - fallen }},
		Backup:  singlePolicy(h.Spec(), h.Brake(1)),
		Settled: func(x []float64) bool { return math.Hypot(x[robot.HopperVX], x[robot.HopperVY]) < 0.1 },
		Feet:    [][2]int{{robot.HopperToeX, robot.HopperToeY}},
	}
}

func acrobot(a robot.Acrobot) Plant {
	return Plant{System: a, Cost: func(samples int) func([]float64, sim.Batch, sim.Batch) {
		imbalance := a.Imbalance(samples)
		return func(dst []float64, x, _ sim.Batch) { imbalance(dst, x) }
	}}
}

// pendulum pays 2 (1 - cos angle) + 0.01 spin².
func pendulum(p robot.Pendulum) Plant {
	return Plant{System: p, Cost: func(samples int) func([]float64, sim.Batch, sim.Batch) {
		sin, cos := make([]float64, samples), make([]float64, samples)
		return func(dst []float64, x, _ sim.Batch) {
			vec.SinCos(sin, cos, x[0])
			vec.Affine(cos, -2, cos, 2)
			vec.AddSquare(cos, cos, 0.01, x[1], 0)
			vec.Add(dst, dst, cos)
		}
	}}
}

// swimmer gains how far along x its centre of mass ends up.
func swimmer(s robot.Swimmer) Plant {
	return Plant{System: s, Final: func(samples int) func([]float64, sim.Batch, sim.Batch) {
		progress, row := s.Progress(samples), make([]float64, samples)
		return func(dst []float64, x, _ sim.Batch) {
			progress(row, x)
			vec.Sub(dst, dst, row)
		}
	}}
}
