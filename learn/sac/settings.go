package sac

// Settings are those of an Agent. A decision is one action, held for Hold steps.
type Settings struct {
	Hidden   []int   `yaml:"hidden"   help:"widths of the hidden layers of the actor and of each critic" min:"1" max:"8192"`
	Batch    int     `yaml:"batch"    help:"decisions in each update" min:"1" max:"65536"`
	Rate     float64 `yaml:"rate"     help:"Adam's learning rate" above:"0" max:"1"`
	Updates  int     `yaml:"updates"  help:"updates per decision" min:"0" max:"1000"`
	Warmup   int     `yaml:"warmup"   help:"decisions taken at random before the first update" min:"1" max:"1e9"`
	Search   bool    `yaml:"search" help:"after the warm-up, follow random linear policies until five decisions have terminated or changed the reward"`
	Replay   int     `yaml:"replay"   help:"decisions remembered" min:"1" max:"1e8"`
	Hold     int     `yaml:"hold"     help:"steps for which each action is held" min:"1" max:"1000"`
	History  int     `yaml:"history" help:"observations that the agent sees, of the present decision and those before; 0 finds out whether the past helps" min:"0" max:"100"`
	Delay    int     `yaml:"delay" help:"steps between sending an action and its taking effect, if that is known" min:"0" max:"1000"`
	Discount float64 `yaml:"discount" help:"discount per decision" min:"0" max:"1"`
	Tau      float64 `yaml:"tau"   help:"share by which the target critics move toward the critics in each update" above:"0" max:"1"`

	Temperature float64 `yaml:"temperature" help:"weight of the policy's entropy, or its first value if it is tuned" above:"0" max:"1e6"`
	Tune        bool    `yaml:"tune"        help:"tune the temperature to keep the entropy at its target"`
	Entropy     float64 `yaml:"entropy"     help:"target entropy per action in nats, with the bounds scaled to -1 and 1" min:"-10" max:"0.69"`
	Normalise   bool    `yaml:"normalise"   help:"standardise observations, use the task's facts, and divide rewards by the largest seen"`
}

// Defaults returns settings for a task about which nothing more is known.
func Defaults() Settings {
	return Settings{
		Hidden: []int{128, 128}, Batch: 128, Rate: 1e-3, Updates: 2, Warmup: 500, Replay: 1_000_000,
		Hold: 1, Discount: 0.99, Tau: 0.005,
		Temperature: 0.1, Tune: true, Search: true, Entropy: -1, Normalise: true,
	}
}

// Thesis returns the settings of the thesis's baseline on the swimmer. It
// multiplied rewards by 100, which is a fixed temperature of 1/100.
func Thesis() Settings {
	s := Defaults()
	s.Hidden, s.Rate, s.Updates, s.Warmup = []int{256, 256}, 3e-4, 1, s.Batch
	s.Temperature, s.Tune, s.Normalise, s.Search, s.History = 1.0/100, false, false, false, 1
	return s
}
