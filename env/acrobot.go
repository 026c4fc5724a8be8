package env

import (
	"math"
	"math/rand/v2"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/sim/robot"
	"github.com/caliber/caliber/vec"
)

// Acrobot is the task of swinging up from within 0.1 of hanging at rest, and
// balancing, for 400 steps. The observation is the cosine and sine of each angle,
// then the two spins. The reward is minus robot.Acrobot.Imbalance after the step.
// As in Gymnasium, the spins are limited to 4π and 9π rad/s.
type Acrobot robot.Acrobot

// Env implements Parameters.
func (p Acrobot) Env() (Env, error) {
	if err := settings.Check(p); err != nil {
		return nil, err
	}
	imbalance, cost, after := robot.Acrobot(p).Imbalance(1), []float64{0}, sim.NewBatch(4, 1)
	return Simulate(governed{robot.Acrobot(p)}, Rules{
		Judge: func(next, _, _ []float64) Outcome {
			cost[0] = 0
			after.Set(0, next)
			imbalance(cost, after)
			return Outcome{Reward: -cost[0]}
		},
		Scatter: func(state []float64, random *rand.Rand) {
			for i := range state {
				state[i] += within(0.1, random)
			}
		},
		Observe: func(dst, state []float64) []float64 {
			sin1, cos1 := math.Sincos(state[0])
			sin2, cos2 := math.Sincos(state[1])
			return append(dst, cos1, sin1, cos2, sin2, state[2], state[3])
		},
		EpisodeSteps: 400,
	})
}

// governed is an acrobot with limited spins. With no friction, a held torque would
// otherwise spin it faster than its steps can follow.
type governed struct{ robot.Acrobot }

func (g governed) Stepper(samples int) sim.Step {
	step := g.Acrobot.Stepper(samples)
	return func(next, x, u sim.Batch) {
		step(next, x, u)
		vec.Clamp(next[2], next[2], -4*math.Pi, 4*math.Pi)
		vec.Clamp(next[3], next[3], -9*math.Pi, 9*math.Pi)
	}
}
