package env

import (
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/caliber/caliber/control/barrier"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/task"
)

// FromTask returns the environment of a task. Unless its episodes define a reward, that
// is minus the cost of a step and, at a state that is done, minus the final cost as well.
// If the task has a safe set, every action passes through its safety filter.
func FromTask(t task.Task) (Env, error) {
	if t.Episode.Reward == nil && t.Cost == nil && (t.Final == nil || t.Done == nil) {
		return nil, errors.New("the model has no cost, so there is nothing to learn")
	}
	spec, episode := t.System.Spec(), t.Episode
	cost, final, done := t.Cost.Sum().Single(spec), t.Final.Sum().Single(spec), t.Done.Single(spec)
	margin := t.Safe.Single(spec)
	filter, err := barrier.FromTask(t)
	if err != nil {
		return nil, err
	}
	reward := func(next, state, action []float64) Outcome {
		o := Outcome{Terminated: done(next, action) != 0, Truncated: episode.Truncated != nil && episode.Truncated(next)}
		o.Unsafe = !(margin(next, nil) >= 0)
		switch {
		case episode.Reward != nil:
			o.Reward = episode.Reward(next, state, action)
		case o.Terminated:
			o.Reward = -cost(next, action) - final(next, action)
		default:
			o.Reward = 0 - cost(next, action) // never -0
		}
		return o
	}
	return Simulate(t.System, Rules{
		Reward: reward, InitialState: safeStarts(t), Observe: episode.Observe, Names: episode.Names,
		EpisodeSteps: episode.Steps, Facts: factsOf(t), Filter: filter,
	})
}

// safeStarts draws an episode's start again, up to 1000 times, while it is unsafe. After
// that it is the system's usual start.
func safeStarts(t task.Task) func([]float64, *rand.Rand) {
	draw, spec := t.Episode.InitialState, t.System.Spec()
	if draw == nil || t.Safe == nil {
		return draw
	}
	margin := t.Safe.Single(spec)
	return func(state []float64, random *rand.Rand) {
		for range 1000 {
			draw(state, random)
			if margin(state, nil) >= 0 {
				return
			}
			copy(state, spec.Start)
		}
	}
}

// factsOf returns what a task says of its state, if that is the observation. By default
// the entropy is over all but the angles and the clock.
func factsOf(t task.Task) Facts {
	if t.Episode.Observe != nil {
		return Facts{}
	}
	facts := Facts{Angles: t.Angles, Diffuse: t.Diffuse, Ignore: t.Ignore}
	for c, name := range t.System.Spec().States {
		if len(t.Diffuse) == 0 && name != sim.Clock && !slices.Contains(t.Angles, c) {
			facts.Diffuse = append(facts.Diffuse, c)
		}
	}
	return facts
}
