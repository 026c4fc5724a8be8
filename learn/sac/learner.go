package sac

import (
	"fmt"
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
)

// shardSize is the number of samples that one thread takes through all the
// networks at a time.
const shardSize = 32

// A learner has the networks and their update.
type learner struct {
	settings Settings
	layout   layout
	replay   *learn.Replay
	senses   *senses
	key      rng.Key

	actor      *nn.Net
	critics    [2]*nn.Net
	optimisers nn.Group   // of the two critics and the actor
	heat       [3]float32 // the log temperature and Adam's two moments of its gradient
	updates    int
	means      figures // over the last batch

	shards          []*shard
	team            *parallel.Team
	gradient, apply func(worker, piece int)
}

type figures struct{ loss, value, logDensity float64 }

// A shard is a part of the batch. Each input holds a state and an action.
type shard struct {
	taken, chosen, next     nn.Matrix // the inputs (s, a), (s, π(s)) and (s', π(s'))
	reward, alive           []float64
	policy, nextPolicy      *policy
	critics, judges, target [2]*nn.Pass // on taken, chosen and next
	slopes                  [2]nn.Matrix
	sums                    figures
}

func newLearner(s Settings, shape layout, replay *learn.Replay, senses *senses, key rng.Key) *learner {
	l := &learner{settings: s, layout: shape, replay: replay, senses: senses, key: key, team: parallel.NewTeam(0)}
	l.heat[0] = float32(math.Log(s.Temperature))
	for i := range l.critics {
		l.critics[i] = nn.New(shape.features+shape.actions, s.Hidden, 1, 0, key.For("critic").At(i))
		adam := nn.NewAdam(l.critics[i], s.Batch, s.Rate)
		adam.Target, adam.Follow = l.critics[i].Clone(), s.Follow
		l.optimisers = append(l.optimisers, adam)
	}
	l.actor = nn.New(shape.features, s.Hidden, 2*shape.actions, 3e-3, key.For("actor"))
	l.optimisers = append(l.optimisers, nn.NewAdam(l.actor, s.Batch, s.Rate))
	for first := 0; first < s.Batch; first += shardSize {
		l.shards = append(l.shards, l.newShard(first, min(shardSize, s.Batch-first)))
	}
	l.gradient = func(_, i int) { l.differentiate(l.shards[i], l.key.At(l.updates).At(i)) }
	l.apply = l.optimisers.Apply
	return l
}

func (l *learner) newShard(first, samples int) *shard {
	features, inputs := l.layout.features, l.layout.features+l.layout.actions
	s := &shard{
		taken: nn.NewMatrix(inputs, samples), chosen: nn.NewMatrix(inputs, samples), next: nn.NewMatrix(inputs, samples),
		reward: make([]float64, samples), alive: make([]float64, samples),
	}
	s.policy = newPolicy(l.optimisers[2].Shard(s.chosen, first), s.chosen.SliceRows(features, inputs))
	s.nextPolicy = newPolicy(l.actor.NewPass(s.next), s.next.SliceRows(features, inputs))
	for i, critic := range l.critics {
		s.critics[i] = l.optimisers[i].Shard(s.taken, first)
		s.judges[i] = critic.NewPass(s.chosen)
		s.target[i] = l.optimisers[i].Target.NewPass(s.next)
		s.slopes[i] = nn.NewMatrix(l.layout.actions, samples)
	}
	return s
}

func (l *learner) temperature() float64 {
	if !l.settings.Tune {
		return l.settings.Temperature
	}
	return math.Exp(float64(l.heat[0]))
}

// update steps the critics, the actor and the temperature together, each by its
// gradient on one batch.
func (l *learner) update() {
	l.team.For(len(l.shards), l.gradient)
	l.team.For(l.optimisers.Advance(), l.apply)
	l.updates++

	l.means = figures{}
	for _, s := range l.shards {
		l.means.loss += s.sums.loss / float64(l.settings.Batch)
		l.means.value += s.sums.value / float64(l.settings.Batch)
		l.means.logDensity += s.sums.logDensity / float64(l.settings.Batch)
	}
	if l.settings.Tune { // the loss is log temperature × (entropy - target)
		surplus := [1]float32{float32(-l.means.logDensity - l.settings.Entropy*float64(l.layout.actions))}
		nn.AdamStep(l.settings.Rate, 0, l.updates).Apply(l.heat[:1], surplus[:], l.heat[1:2], l.heat[2:])
		l.heat[0] = min(max(l.heat[0], -20), 20)
	}
}

func (l *learner) differentiate(s *shard, key rng.Key) {
	l.draw(s, key.For("rows"))
	key.For("next").Normals(s.nextPolicy.noise)
	key.For("now").Normals(s.policy.noise)
	s.sums = figures{}
	temperature, weight := l.temperature(), 1/float64(l.settings.Batch)
	s.criticise(l.settings.Discount, temperature, weight)
	s.improve(temperature, weight)
}

// draw fills a shard with decisions from the replay, each equally likely.
func (l *learner) draw(s *shard, key rng.Key) {
	unit := l.senses.rewardUnit()
	for j := range s.reward {
		from, action, to, outcome := l.layout.split(l.replay.Row(key.At(j).IntN(l.replay.Len())))
		l.senses.standardise(s.taken, j, from)
		l.senses.standardise(s.next, j, to)
		for i, u := range action {
			s.taken.Row(len(from) + i)[j] = u
		}
		s.reward[j], s.alive[j] = float64(outcome[0])/unit, float64(outcome[1])
	}
	copy(s.chosen.Data, s.taken.Data)
}

// criticise carries back the gradient of each critic's loss, (Q(s, a) - y)²/2:
//
//	y = r + discount × alive × (min Q_target(s', a') - temperature × log π(a'|s'))
func (s *shard) criticise(discount, temperature, weight float64) {
	s.nextPolicy.sample()
	for i := range 2 {
		s.target[i].Forward()
		s.critics[i].Forward()
	}
	for j, reward := range s.reward {
		future := float64(min(s.target[0].Output.Data[j], s.target[1].Output.Data[j])) - temperature*s.nextPolicy.logDensity[j]
		y := reward + discount*s.alive[j]*future
		for _, critic := range s.critics {
			miss := float64(critic.Output.Data[j]) - y
			critic.OutputGradient.Data[j] = float32(weight * miss)
			s.sums.loss += miss * miss / 2
		}
	}
	for _, critic := range s.critics {
		critic.Backward()
	}
}

// improve carries back the gradient of the actor's loss,
//
//	temperature × log π(a|s) - min Q(s, a),  a drawn from π(s).
func (s *shard) improve(temperature, weight float64) {
	s.policy.sample()
	for _, judge := range s.judges {
		judge.Forward()
	}
	for j, logDensity := range s.policy.logDensity {
		lower := 0
		if s.judges[1].Output.Data[j] < s.judges[0].Output.Data[j] {
			lower = 1
		}
		s.judges[lower].OutputGradient.Data[j], s.judges[1-lower].OutputGradient.Data[j] = 1, 0
		s.sums.value += float64(s.judges[lower].Output.Data[j])
		s.sums.logDensity += logDensity
	}
	for i, judge := range s.judges {
		judge.Backward()
		judge.InputGradient(s.slopes[i], s.chosen.Rows-s.slopes[i].Rows)
	}
	s.policy.descend(s.slopes, temperature, weight)
}

func (l *learner) state(state learn.State) {
	for i := range l.critics {
		l.optimisers[i].State(state, fmt.Sprint("critic", i+1))
	}
	l.optimisers[2].State(state, "actor")
	state["temperature"], state["updates"] = l.heat[:], &l.updates
	state["last.loss"], state["last.value"], state["last.log_density"] = &l.means.loss, &l.means.value, &l.means.logDensity
}
