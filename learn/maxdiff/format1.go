package maxdiff

import (
	"errors"
	"io/fs"
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

// teachers are the default method's networks in a checkpoint of format 1. The
// policy's action is its output, clipped. The first output of the value is V less
// the mean reward for ever, in units of ten standard deviations of the reward.
type teachers struct{ policy, value *nn.Net }

// Migrate implements offpolicy.Migrator. The model, the statistics and the
// thesis's critic are unchanged since format 1.
func (l *learner) Migrate(state learn.State, load func(learn.State) error) error {
	required := learn.State{}
	l.model.save(required)
	if _, ok := l.method.(*actorCritic); ok {
		features, hidden := l.memory.Features(), l.s.criticHidden()
		l.teachers = &teachers{nn.New(features, hidden, l.memory.Actions, 0, 0), nn.New(features, hidden, 2, 0, 0)}
		required["policy.parameters"], required["value.target"] = l.teachers.policy.Parameters, l.teachers.value.Parameters
	} else {
		l.method.save(required)
	}
	for name, array := range state {
		if err := load(learn.State{name: array}); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return load(required)
}

// MigrateReplay implements offpolicy.Migrator. The rows are unchanged.
func (l *learner) MigrateReplay(load func(*learn.Replay) error) error {
	if err := load(l.memory.Replay()); err != nil || l.teachers == nil || l.memory.Len() == 0 {
		return err
	}
	l.distil(l.method.(*actorCritic), *l.teachers)
	l.teachers = nil
	return nil
}

// distil fits the policy and the values to the teachers, on the replay's states and
// on states near them, by least squares.
func (l *learner) distil(c *actorCritic, old teachers) {
	const (
		steps, batch, rate = 3000, 128, 4e-3
		jitter             = 0.1 // on the features
		sd, beta           = 0.1, 1e-3
	)
	m, key := l.memory, rng.Seed(0)
	m.Refresh()
	students := []*nn.Adam{nn.NewAdam(c.policy.Net, batch), nn.NewAdam(c.values[0].Net, batch), nn.NewAdam(c.values[1].Net, batch)}
	trainer := nn.NewTrainer(l.team, batch, students, func(g *nn.Graph) *nn.Var {
		first, _ := g.Samples()
		indices := g.Indices()
		for k := range indices {
			indices[k] = key.At(first + k).IntN(m.Len())
		}
		b := m.Gather(g, indices)
		x := b.State().Add(g.Normal(m.Features(), key).Scale(jitter))
		output, value := g.Train(students[0], x), g.Apply(old.value, x).Slice(0, 1)
		mean, logSD := output.Slice(0, m.Actions), output.Slice(m.Actions, 2*m.Actions)
		return nn.SquaredError(mean.Tanh(), g.Apply(old.policy, x).Clamp(-0.995, 0.995)).Sum().
			Add(nn.SquaredError(logSD, g.Constant(math.Log(sd)).Repeat(m.Actions)).Sum()).
			Add(nn.SquaredError(g.Train(students[1], x), value)).
			Add(nn.SquaredError(g.Train(students[2], x), value))
	})
	for step := range steps {
		key = key.At(step)
		trainer.Step(rate * (1 - float64(step)/steps))
	}
	for _, v := range c.values {
		copy(v.Target.Parameters, v.Net.Parameters)
	}
	c.averaged.update(1)
	c.valueScale.centre, c.valueScale.scale = m.RewardUnit.Mean/(1-c.discount()), 10/m.RewardUnit.Scale
	c.twins = m.Terminates()
	c.logBeta.Set(math.Log(beta))
}
