package run

import (
	"fmt"

	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
	"github.com/caliber/caliber/learn/sac"
)

// presetSettings returns a pointer to the settings that c's agent has under its
// preset, in its task.
func (c Config) presetSettings() any {
	switch {
	case c.Agent == "sac" && c.Preset == "thesis":
		return new(c.thesisSAC())
	case c.Agent == "sac":
		return new(c.defaultSAC())
	}
	s := maxdiff.Defaults(c.Spec.env())
	if c.Preset == "thesis" {
		s = c.thesisMaxDiff(s)
	}
	if c.Agent == "mppi" {
		s.Alpha = 0
	}
	return &s
}

// defaultSAC suits the horizon to the task, which SAC cannot do for itself.
func (c Config) defaultSAC() sac.Settings {
	s := sac.Defaults()
	switch c.TaskName {
	case "pendulum", "gym:Pendulum-v1":
		s.Hidden, s.Updates = []int{64, 64}, 1
	case "swimmer", "swimmer-light", "gym:Swimmer-v5":
		s.Hidden, s.Hold, s.Updates, s.Discount = []int{64, 64}, 4, 4, 0.9996 // 0.9999 per step
	case "pointmass":
		s.Hidden, s.Hold, s.Updates, s.Discount, s.Warmup = []int{64, 64}, 4, 4, 0.96, 128
	case "cheetah":
		s.Updates, s.Warmup = 3, 5000
	case "ant":
		s.Warmup = 5000
	}
	return s
}

func (c Config) newAgent() (learn.Agent, error) {
	if s, ok := c.AgentSettings.(*sac.Settings); ok {
		return sac.New(c.Spec.env(), *s, c.Seed)
	}
	s := c.AgentSettings.(*maxdiff.Settings)
	if c.Agent == "mppi" && s.Alpha != 0 {
		return nil, fmt.Errorf("alpha is %g, but mppi is the agent whose alpha is 0; use maxdiff", s.Alpha)
	}
	return maxdiff.New(c.Spec.env(), *s, c.Seed)
}

// Mode says how the agent acts outside training.
func (c Config) Mode() string {
	switch s, plans := c.AgentSettings.(*maxdiff.Settings); {
	case !plans:
		return "no exploration noise"
	case s.Alpha != 0:
		return fmt.Sprintf("path-entropy bonus on (alpha %g)", s.Alpha)
	}
	return "path-entropy bonus off"
}
