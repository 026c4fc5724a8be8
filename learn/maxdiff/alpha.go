package maxdiff

import (
	"math"

	"github.com/caliber/caliber/learn/internal/offpolicy"
)

// An alphaSchedule sets the weight of the path entropy as training goes.
type alphaSchedule struct {
	decisions         int     // those that count toward the fading
	costSD, entropySD float64 // over the samples of a plan, averaged over plans
}

// factor multiplies Alpha. It is EarlyAlpha for Early decisions, and n later
//
//	1 + (EarlyAlpha - 1)/(1 + (n/Fade)²).
func (a *alphaSchedule) factor(s *Settings) float64 {
	switch {
	case a.decisions < s.Early:
		return s.EarlyAlpha
	case s.Fade == 0:
		return 1
	}
	late := float64(a.decisions-s.Early) / float64(s.Fade)
	return 1 + (s.EarlyAlpha-1)/(1+late*late)
}

// perDecision is the weight of the states' entropy in the value, as a reward.
func (a *alphaSchedule) perDecision(s *Settings, m *offpolicy.Memory) float64 {
	alpha := s.Alpha * a.factor(s)
	if s.AlphaUnit == "spread" {
		return alpha / m.RewardUnit.Scale
	}
	return alpha
}

// advance counts a decision. The fading waits until there is something to exploit.
func (a *alphaSchedule) advance(s *Settings, m *offpolicy.Memory) {
	if a.decisions+1 < s.Early || !nothingToExploit(s, m) {
		a.decisions++
	}
}

// measure adds a plan to the averages.
func (a *alphaSchedule) measure(costSD, entropySD float64, decisions int) {
	share := max(0.02, 1/float64(decisions+1))
	a.costSD += share * (costSD - a.costSD)
	a.entropySD += share * (entropySD - a.entropySD)
}

// nothingToExploit reports whether no decision so far was better than any other.
func nothingToExploit(s *Settings, m *offpolicy.Memory) bool {
	least, most := m.RewardRange()
	return s.Normalise && !m.Terminates() && most-least <= 1e-12*math.Abs(most)
}
