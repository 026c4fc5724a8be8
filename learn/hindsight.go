package learn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

const (
	// An episode yields one new goal for every stepsPerGoal of its steps. Each is shown
	// from at least lead steps before it is reached until tail steps after.
	stepsPerGoal, lead, tail = 8, 6, 3
	// alignment is divided by the usual action repeats, so that a part of an episode
	// that starts at a multiple of it starts with a decision.
	alignment = 12
	// longestRelabelled divides long episodes.
	longestRelabelled = 20 * alignment
)

// A hindsight shows an agent parts of each episode again, as if the aim had been a
// goal that it happened to reach: hindsight experience replay (Andrychowicz and
// others, 2017). Actors see each part as an episode with one goal.
type hindsight struct {
	actor Actor
	goals env.GoalRewarder
	spec  env.Spec

	// The episode so far, in one block of memory.
	length                int
	memory                []float64
	observations, actions sim.Batch // by step
	rewards               []float64
}

func newHindsight(actor Actor, goals env.GoalRewarder, spec env.Spec) *hindsight {
	steps := min(cmp.Or(spec.EpisodeSteps, longestRelabelled), longestRelabelled)
	observed, acted := (steps+1)*spec.Observations, steps*len(spec.Low)
	memory := make([]float64, observed+acted+steps)
	return &hindsight{
		actor: actor, goals: goals, spec: spec, memory: memory,
		observations: sim.View(memory[:observed], steps+1), actions: sim.View(memory[observed:][:acted], steps), rewards: memory[observed+acted:],
	}
}

// add notes the run's step of that number, and relabels the episode at its end.
func (h *hindsight) add(r Record, key rng.Key, number int) error {
	if h.length < 0 || h.length >= len(h.rewards) { // from a damaged checkpoint
		h.length = 0
	}
	copy(h.observations[h.length], r.Observation)
	copy(h.observations[h.length+1], r.Next)
	copy(h.actions[h.length], r.Action)
	h.rewards[h.length] = r.Reward
	h.length++
	if !r.Terminated && !r.Truncated && h.length < len(h.rewards) {
		return nil
	}
	steps := h.length
	h.length = 0
	parts := make([]part, (steps+stepsPerGoal-1)/stepsPerGoal)
	for i := range parts {
		reached := 1 + key.At(i).IntN(steps)
		parts[i] = part{from: max(0, reached-lead) / alignment * alignment, to: min(steps, reached+tail), goal: h.observations[reached]}
	}
	if err := h.reward(parts); err != nil {
		return &TaskError{number, fmt.Errorf("rewarding other goals: %w", err)}
	}
	for i, p := range parts {
		h.actor.Begin(uint64(key.At(i)), true)
		// Unless it met the task's own goal, a termination would have come with any.
		if err := h.show(p, p.to == steps && r.Terminated && !r.Outcome.Success); err != nil {
			return fmt.Errorf("step %d: %w", number, err)
		}
	}
	return nil
}

// A part is steps [from, to) of the episode, with the goal that an observation achieved.
type part struct {
	from, to int
	goal     []float64
	rewards  []float64
}

// reward sets the parts' rewards, in one call to the task. A step's changes by as
// much as its reward for the goal does, so whatever else it paid for is kept.
func (h *hindsight) reward(parts []part) error {
	var achieved, desired []float64
	for _, p := range parts {
		for step := p.from; step < p.to; step++ {
			reached := pick(h.observations[step+1], h.spec.Achieved)
			achieved = append(append(achieved, reached...), reached...)
			desired = append(append(desired, pick(p.goal, h.spec.Achieved)...), pick(h.observations[step], h.spec.Desired)...)
		}
	}
	pairs := make([]float64, len(achieved)/len(h.spec.Achieved))
	if err := h.goals.GoalRewards(pairs, achieved, desired); err != nil {
		return err
	}
	for i, p := range parts {
		for _, reward := range h.rewards[p.from:p.to] {
			reward += pairs[0] - pairs[1]
			if err := env.Finite(nil, env.Outcome{Reward: reward}); err != nil {
				return err
			}
			parts[i].rewards, pairs = append(parts[i].rewards, reward), pairs[2:]
		}
	}
	return nil
}

func (h *hindsight) show(p part, terminates bool) error {
	relabelled := func(step int) []float64 {
		observation := slices.Clone(h.observations[step])
		for k, c := range h.spec.Desired {
			observation[c] = p.goal[h.spec.Achieved[k]]
		}
		return observation
	}
	for step := p.from; step < p.to; step++ {
		last := step == p.to-1
		err := h.actor.Observe(Transition{relabelled(step), h.actions[step], relabelled(step + 1), p.rewards[step-p.from], last && terminates, last, false})
		if err != nil {
			return err
		}
	}
	return nil
}

func pick(observation []float64, coordinates []int) (numbers []float64) {
	for _, c := range coordinates {
		numbers = append(numbers, observation[c])
	}
	return numbers
}
