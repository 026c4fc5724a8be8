package smarticle

import "math"

// Settings describe the robots, their ring and their drive. Lengths are in
// body lengths (5.2 cm on the real robots) and times in seconds.
type Settings struct {
	Robots    int         `yaml:"robots" help:"number of smarticles" min:"1" max:"2000"`
	Arm       float64     `yaml:"arm" help:"length of each arm, in body lengths" min:"0.1" max:"3"`
	Thickness float64     `yaml:"thickness" help:"width of each arm, in body lengths" min:"0.02" max:"0.4"`
	Width     float64     `yaml:"width" help:"width of the body, in body lengths; 0 makes it as thin as an arm" min:"0" max:"1"`
	Ring      float64     `yaml:"ring" help:"radius of the ring, in body lengths; 0 scales it to the robots" min:"0" max:"1e4"`
	Start     [][]float64 `yaml:"start" help:"x, y and heading (rad) of each robot; empty scatters them at random"`

	Drive      string                 `yaml:"drive" help:"square, A, B, random or one of tables; A+B mixes two"`
	Tables     map[string][][]float64 `yaml:"tables" help:"your own drives by name: a row per move, two arm angles (degrees) per robot"`
	Swap       float64                `yaml:"swap" help:"chance that mixed drives swap after a period" min:"0" max:"1"`
	Randomness float64                `yaml:"randomness" help:"chance, per arm and move, that a coin toss replaces the target" min:"0" max:"1"`
	Jitter     float64                `yaml:"jitter" help:"largest share by which an arm falls short of its target" min:"0" max:"1"`
	Move       float64                `yaml:"move" help:"seconds per move of the drive" min:"0.01" max:"1000"`
	ArmSpeed   float64                `yaml:"arm_speed" help:"speed of an unloaded arm, in rad/s" above:"0" max:"10"`

	FloorFriction float64 `yaml:"floor_friction" help:"force that slides a body, over the force that stalls a motor at one body length" min:"0" max:"10"`
	LinkFriction  float64 `yaml:"link_friction" help:"Coulomb coefficient where a link touches another or the ring" min:"0" max:"1"`
	Tau           float64 `yaml:"tau" help:"seconds in which a coasting body slows down; 0 is no inertia" min:"0" max:"100"`
	Dt            float64 `yaml:"dt" help:"seconds per step" min:"1e-4" max:"0.01"`
}

// Defaults returns three smarticles under the square gait. LinkFriction
// and Tau are fitted to recordings of real robots.
func Defaults() Settings {
	return Settings{
		Robots: 3, Arm: 0.9, Thickness: 0.06, Width: 0.56,
		Drive: "square", Swap: 0.2, Jitter: 0.005, Move: 0.5, ArmSpeed: 1.8 * math.Pi,
		FloorFriction: 0.1, LinkFriction: 0.55, Tau: 0.08, Dt: 0.01,
	}
}

// Radius returns the radius of the ring. Unless Ring sets it, each robot has the area that
// it has in the real ring of three, which is 1.85 in radius, scaled to its arms. The robots
// cover at most a third of the ring, and one in the middle has room to straighten its arms.
func (s Settings) Radius() float64 {
	if s.Ring > 0 {
		return s.Ring
	}
	n := float64(s.Robots)
	return max(1.85*math.Sqrt(n/3)*(1+2*s.Arm)/2.8, math.Sqrt(3*n*s.area()/math.Pi), s.span()/2+s.Thickness)
}

// span is the greatest length of a robot.
func (s Settings) span() float64 { return max(1+2*s.Arm, math.Hypot(1, s.coreWidth())) + s.Thickness }

// area is what a robot covers.
func (s Settings) area() float64 { return (1+2*s.Arm)*s.Thickness + s.coreWidth() }

// coreWidth is the width of the body without its rounded rim of half a thickness.
func (s Settings) coreWidth() float64 { return max(0, s.Width-s.Thickness) }
