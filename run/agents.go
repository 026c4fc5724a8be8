package run

import (
	"fmt"
	"strings"

	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/learn/maxdiff"
	"github.com/caliber/caliber/learn/sac"
)

// customAgent is the Config.Agent of a Go program's own agent.
const customAgent = "custom"

type customSettings struct {
	Name string `yaml:"agent_name" help:"what the Go program calls its agent"`
}

// AgentName is the name of the agent, also of a custom one.
func (c Config) AgentName() string {
	if custom, ok := c.AgentSettings.(*customSettings); ok {
		return custom.Name
	}
	return c.Agent
}

// presetSettings returns a pointer to the settings that c's agent has under its
// preset, in its task.
func (c Config) presetSettings() any {
	switch {
	case c.Agent == customAgent:
		return new(customSettings)
	case c.Agent == "sac" && c.Preset == "thesis":
		return new(c.thesisSAC())
	case c.Agent == "sac":
		return new(c.defaultSAC())
	}
	s := maxdiff.Defaults(c.Spec.Env())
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
	if len(c.Spec.Discrete) == len(c.Spec.Low) && c.Spec.Observations <= 16 {
		s.Hidden, s.Tau = []int{64, 64}, 0.02
	}
	switch strings.Replace(c.TaskName, "python:", "gym:", 1) { // a live environment is labelled by its ID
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
	spec, err := c.limitedSpec()
	if err != nil {
		return nil, err
	}
	switch s := c.AgentSettings.(type) {
	case *sac.Settings:
		return sac.New(spec, *s, c.Seed)
	case *maxdiff.Settings:
		if c.Agent == "mppi" && s.Alpha != 0 {
			return nil, fmt.Errorf("alpha is %g, but mppi is the agent whose alpha is 0; use maxdiff", s.Alpha)
		}
		return maxdiff.New(spec, *s, c.Seed)
	}
	if c.supplied.agent == nil {
		return nil, requestf("the agent is a Go program's own, so only a program that has its code can run it")
	}
	return c.supplied.agent, nil
}

// Mode says how the agent acts outside training.
func (c Config) Mode() string {
	switch s := c.AgentSettings.(type) {
	case *sac.Settings:
		return "no exploration noise"
	case *maxdiff.Settings:
		if c.Cost != "" {
			return "planning for, and scored by, the cost " + c.Cost
		}
		if s.Alpha != 0 {
			return fmt.Sprintf("path-entropy bonus on (alpha %g)", s.Alpha)
		}
		return "path-entropy bonus off"
	}
	return "not training"
}

// replayOf returns a snapshot of an agent's replay, or nil if it has none.
func replayOf(agent learn.Agent) *learn.Replay {
	if replayer, ok := agent.(learn.Replayer); ok {
		return replayer.Replay().Snapshot()
	}
	return nil
}

func measuresOf(agent learn.Agent) []learn.Measure {
	if measurer, ok := agent.(learn.Measurer); ok {
		return measurer.Measures()
	}
	return nil
}
