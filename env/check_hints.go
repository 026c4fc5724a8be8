package env

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// This file has the facts that Check suggests from what it sees.

const (
	hintEpisodes = 8
	hintSteps    = 1000 // of each, at most
)

// suggestFacts plays more episodes beside the first, and names the coordinates that
// look like angles or grow without bound and that the Spec says nothing of.
func (c *checker) suggestFacts(first []moment, steps int) error {
	episodes := [][]moment{first[:min(len(first), hintSteps+1)]}
	before := c.stepping
	for i := 1; i < hintEpisodes && c.stepping-before < checkedTime; i++ {
		episode, err := c.play(c.seed+uint64(i), c.key.For("hints").At(i), min(steps, hintSteps))
		if err != nil {
			return err
		}
		episodes = append(episodes, episode)
	}
	var angles, unbounded []int
	for i := range c.spec.Observations {
		switch {
		case slices.Contains(c.spec.Angles, i), slices.Contains(c.spec.Ignore, i):
		case wraps(episodes, i):
			angles = append(angles, i)
		case wanders(episodes, i):
			unbounded = append(unbounded, i)
		}
	}
	if angles != nil {
		c.note("angles", Hinted, "if they are angles, set spec.angles="+listed(c.spec.Angles, angles),
			"these coordinates jump by a whole turn: %s", c.named(angles))
	}
	if unbounded != nil {
		c.note("unbounded", Hinted, "if neither the dynamics nor the reward depends on them, set spec.ignore="+
			listed(c.spec.Ignore, unbounded)+"; list any that is an angle in spec.angles instead",
			"these coordinates spread without bound: %s", c.named(unbounded))
	}
	return nil
}

// wraps reports whether a coordinate stays within one turn, jumps by about 2π
// at times, and otherwise moves by less than a quarter turn in a step.
func wraps(episodes [][]moment, i int) bool {
	const quarter = math.Pi / 2
	low, high, jumps := math.Inf(1), math.Inf(-1), 0
	for _, episode := range episodes {
		for t, m := range episode[1:] {
			x := m.observation[i]
			low, high = min(low, x), max(high, x)
			if change := math.Abs(x - episode[t].observation[i]); change > 3*quarter {
				jumps++
			} else if change > quarter {
				return false
			}
		}
	}
	const slack = 1e-5 // for float32
	signed, positive := max(-low, high) < math.Pi+slack, low > -slack && high < 2*math.Pi+slack
	return jumps > 0 && (signed || positive)
}

// wanders reports whether a coordinate leaves the range of its starts, and its
// mean squared displacement still grows between an eighth and a half of an
// episode. That ratio is 4 for free diffusion and 1 for bounded motion. Episodes
// that terminate do not count, since whatever falls over is seen to grow.
func wanders(episodes [][]moment, i int) bool {
	const minSteps, minRatio, minEscape = 40, 2.5, 3
	var start, farthest, short, long float64
	for _, episode := range episodes {
		if len(episode) <= minSteps || episode[len(episode)-1].Terminated {
			continue
		}
		start = max(start, math.Abs(episode[0].observation[i]))
		for _, m := range episode {
			farthest = max(farthest, math.Abs(m.observation[i]))
		}
		short += meanSquaredChange(episode, i, len(episode)/8)
		long += meanSquaredChange(episode, i, len(episode)/2)
	}
	// A sine or a cosine that turns slowly would pass the other tests.
	return long > minRatio*short && farthest > max(minEscape*start, 1)
}

func meanSquaredChange(episode []moment, i, lag int) (mean float64) {
	for t, m := range episode[lag:] {
		change := m.observation[i] - episode[t].observation[i]
		mean += change * change / float64(len(episode)-lag)
	}
	return mean
}

// named lists coordinates with their names.
func (c *checker) named(coordinates []int) string {
	words := make([]string, len(coordinates))
	for k, i := range coordinates {
		words[k] = strconv.Itoa(i)
		if c.spec.Names != nil {
			words[k] += " (" + c.spec.Names[i] + ")"
		}
	}
	return strings.Join(words, ", ")
}

// listed returns the union of two lists as a setting's value.
func listed(known, found []int) string {
	return strings.ReplaceAll(fmt.Sprint(slices.Sorted(slices.Values(slices.Concat(known, found)))), " ", ",")
}
