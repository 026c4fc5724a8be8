package sac

import (
	"fmt"
	"math"

	"github.com/caliber/caliber/internal/nn"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/vec"
)

// shardSize is the number of samples that one thread takes through a network
// at a time.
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

	shards                                        []*shard
	team                                          *parallel.Team
	proposing, judging, differentiating, stepping round
}

type figures struct{ loss, value, logDensity float64 }

// A shard is a part of the batch. Each input holds a state and an action.
type shard struct {
	taken, chosen, next nn.Matrix // the inputs (s, a), (s, π(s)) and (s', π(s'))
	reward, alive       []float64
	policy, nextPolicy  *policy
	critics             [2]*verdict
	value               float64 // the sum of min Q(s, π(s))
}

// A verdict is one critic's work on a shard.
type verdict struct {
	taken, chosen, next *nn.Pass  // on the shard's inputs; next is the target's
	slope               nn.Matrix // of chosen's output by the action
	firstAction         int
	loss                float64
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
	l.schedule()
	return l
}

// schedule divides an update into its four rounds.
func (l *learner) schedule() {
	for n, s := range l.shards {
		l.proposing.add(n, func() { l.propose(s, l.key.At(l.updates).At(n)) })
		for i, c := range s.critics {
			l.judging.add(i, c.judge)
			l.differentiating.add(i, func() { l.criticise(s, c) })
		}
	}
	for n, s := range l.shards {
		l.differentiating.add(n, func() { l.improve(s) })
	}
	for i, adam := range l.optimisers {
		for piece := range adam.Pieces() {
			side := i
			if i == 2 { // the actor's are shared
				side = piece
			}
			l.stepping.add(side, func() { adam.Apply(piece) })
		}
	}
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
		c := &verdict{
			taken:  l.optimisers[i].Shard(s.taken, first),
			chosen: critic.NewPass(s.chosen),
			next:   l.optimisers[i].Target.NewPass(s.next),
			slope:  nn.NewMatrix(l.layout.actions, samples), firstAction: features,
		}
		for j := range samples {
			c.chosen.OutputGradient.Data[j] = 1
		}
		s.critics[i] = c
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
	l.differentiate()
	l.optimisers.Advance()
	l.stepping.run(l.team)
	l.updates++
	if l.settings.Tune { // the loss is log temperature × (entropy - target)
		surplus := [1]float32{float32(-l.means.logDensity - l.settings.Entropy*float64(l.layout.actions))}
		nn.AdamStep(l.settings.Rate, 0, l.updates).Apply(l.heat[:1], surplus[:], l.heat[1:2], l.heat[2:])
		l.heat[0] = min(max(l.heat[0], -20), 20)
	}
}

func (l *learner) differentiate() {
	l.proposing.run(l.team)
	l.judging.run(l.team)
	l.differentiating.run(l.team)
	l.means = figures{}
	for _, s := range l.shards {
		l.means.loss += (s.critics[0].loss + s.critics[1].loss) / float64(l.settings.Batch)
		l.means.value += s.value / float64(l.settings.Batch)
		l.means.logDensity += vec.Sum(s.policy.logDensity) / float64(l.settings.Batch)
	}
}

// propose draws a shard's decisions from the replay, each equally likely, and
// the policy's actions in their states and in the next ones.
func (l *learner) propose(s *shard, key rng.Key) {
	rows, unit := key.For("rows"), l.senses.rewardUnit()
	for j := range s.reward {
		from, action, to, outcome := l.layout.split(l.replay.Row(rows.At(j).IntN(l.replay.Len())))
		l.senses.standardise(s.taken, j, from)
		l.senses.standardise(s.next, j, to)
		for i, u := range action {
			s.taken.Row(len(from) + i)[j] = u
		}
		s.reward[j], s.alive[j] = float64(outcome[0])/unit, float64(outcome[1])
	}
	copy(s.chosen.Data, s.taken.Data[:l.layout.features*s.taken.Stride])
	key.For("now").Normals(s.policy.noise)
	key.For("next").Normals(s.nextPolicy.noise)
	s.policy.sample()
	s.nextPolicy.sample()
}

// judge computes a critic's three values, and the slope of Q(s, π(s)) by the action.
func (c *verdict) judge() {
	c.taken.Forward()
	c.next.Forward()
	c.chosen.Forward()
	c.chosen.Backward()
	c.chosen.InputGradient(c.slope, c.firstAction)
}

// criticise carries back the gradient of a critic's loss, (Q(s, a) - y)²/2:
//
//	y = r + discount × alive × (min Q_target(s', a') - temperature × log π(a'|s'))
func (l *learner) criticise(s *shard, c *verdict) {
	temperature, loss := l.temperature(), 0.0
	first, second := s.critics[0].next.Output.Data, s.critics[1].next.Output.Data
	for j, reward := range s.reward {
		future := float64(min(first[j], second[j])) - temperature*s.nextPolicy.logDensity[j]
		miss := float64(c.taken.Output.Data[j]) - (reward + l.settings.Discount*s.alive[j]*future)
		c.taken.OutputGradient.Data[j] = float32(miss / float64(l.settings.Batch))
		loss += miss * miss / 2
	}
	c.loss = loss
	c.taken.Backward()
}

// improve carries back the gradient of the actor's loss,
//
//	temperature × log π(a|s) - min Q(s, a),  a drawn from π(s).
func (l *learner) improve(s *shard) {
	s.value = 0
	for j := range s.reward {
		lower := s.critics[0]
		if s.critics[1].chosen.Output.Data[j] < lower.chosen.Output.Data[j] {
			lower = s.critics[1]
		}
		s.value += float64(lower.chosen.Output.Data[j])
		for i := range l.layout.actions {
			s.policy.slope[i*len(s.reward)+j] = float64(lower.slope.Data[i*lower.slope.Stride+j])
		}
	}
	s.policy.descend(l.temperature(), 1/float64(l.settings.Batch))
}

func (l *learner) state(state learn.State) {
	for i := range l.critics {
		l.optimisers[i].State(state, fmt.Sprint("critic", i+1))
	}
	l.optimisers[2].State(state, "actor")
	state["temperature"], state["updates"] = l.heat[:], &l.updates
	state["last.loss"], state["last.value"], state["last.log_density"] = &l.means.loss, &l.means.value, &l.means.logDensity
}
