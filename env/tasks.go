package env

import (
	"math"
	"math/rand/v2"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim/robot"
)

// PointMass is the task of reaching the origin from (-1, -1). The observation
// is (x, y, vx, vy) and the reward is -(x² + y²). An episode is truncated after
// 1000 steps, or when |x| or |y| passes 5.
type PointMass robot.PointMass

// Env implements Parameters.
func (p PointMass) Env() (Env, error) {
	if err := settings.Check(p); err != nil {
		return nil, err
	}
	return Simulate(robot.PointMass(p), Rules{
		Judge: func(next, _, _ []float64) Outcome {
			x, y := next[0], next[1]
			return Outcome{Reward: -(x*x + y*y), Truncated: max(math.Abs(x), math.Abs(y)) > 5}
		},
		Scatter: func(state []float64, random *rand.Rand) {
			for i := range state {
				state[i] += 0.01 * random.NormFloat64()
			}
		},
		EpisodeSteps: 1000,
		Facts:        Facts{Diffuse: []int{0, 1, 2, 3}},
	})
}

// Pendulum is Gymnasium's Pendulum-v1: swing up from a random angle and
// balance for 200 steps. The observation is (cos angle, sin angle, spin) and the
// reward is -(angle² + 0.1 spin² + 0.001 torque²), before the step.
type Pendulum robot.Pendulum

// Env implements Parameters.
func (p Pendulum) Env() (Env, error) {
	if err := settings.Check(p); err != nil {
		return nil, err
	}
	return Simulate(robot.Pendulum(p), Rules{
		Judge: func(_, state, action []float64) Outcome {
			angle, spin, torque := math.Remainder(state[0], 2*math.Pi), state[1], action[0]
			return Outcome{Reward: -(angle*angle + 0.1*spin*spin + 0.001*torque*torque)}
		},
		Scatter: func(state []float64, random *rand.Rand) {
			state[0], state[1] = within(math.Pi, random), within(1, random)
		},
		Observe: func(dst, state []float64) []float64 {
			sin, cos := math.Sincos(state[0])
			return append(dst, cos, sin, state[1])
		},
		Names:        []string{"cos", "sin", "spin"},
		EpisodeSteps: 200,
	})
}

// Swimmer is Gymnasium's Swimmer-v5 with x and y kept in the observation, which
// is the state of robot.Swimmer. The reward is the velocity along x over the
// step, less 1e-4 |action|². An episode has 1000 steps.
type Swimmer robot.Swimmer

// Env implements Parameters.
func (p Swimmer) Env() (Env, error) {
	if err := settings.Check(p); err != nil {
		return nil, err
	}
	system := robot.Swimmer(p)
	dt := system.Spec().Dt
	return Simulate(system, Rules{
		Judge: func(next, state, u []float64) Outcome {
			return Outcome{Reward: (next[0]-state[0])/dt - 1e-4*(u[0]*u[0]+u[1]*u[1])}
		},
		Scatter: func(state []float64, random *rand.Rand) {
			for i := range state {
				state[i] = within(0.1, random)
			}
		},
		EpisodeSteps: 1000,
		Facts:        Facts{Angles: []int{2}, Diffuse: []int{0, 1, 5, 6}, Ignore: []int{0, 1}},
	})
}

// within returns a uniform number between -limit and limit.
func within(limit float64, random *rand.Rand) float64 { return limit * (2*random.Float64() - 1) }
