package env_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
)

// A rig is a plant that the shield is told nothing of.
type rig struct {
	name     string
	spec     env.Spec
	guard    env.Guard
	start    []float64
	step     func(x, u []float64)
	margin   func(x []float64) float64 // 1 at the start
	delay    int
	noise    float64
	glitchAt int
}

func box(names []string, bound float64, actions int, angles ...int) env.Spec {
	s := env.Spec{Observations: len(names), Names: names, Facts: env.Facts{Angles: angles}}
	for range actions {
		s.Low, s.High = append(s.Low, -bound), append(s.High, bound)
	}
	return s
}

func rigs() []rig {
	cart := func(name string, dt, pole float64) rig {
		return rig{
			name: name, spec: box([]string{"x", "v", "angle", "spin"}, 10, 1, 2), start: []float64{0, 0, math.Pi, 0},
			guard:  env.Guard{Safe: "abs(x) < 2", Backup: []string{"-5*v"}},
			margin: func(x []float64) float64 { return 1 - math.Abs(x[0])/2 },
			step: func(x, u []float64) {
				for range 5 {
					sin, cos := math.Sincos(x[2])
					push := (u[0] + pole/2*x[3]*x[3]*sin) / (1 + pole)
					swing := (9.81*sin - push*cos) / (2.0/3 - pole/2*cos*cos/(1+pole))
					x[1], x[3] = x[1]+dt/5*(push-pole/2*swing*cos/(1+pole)), x[3]+dt/5*(swing-0.1*x[3])
					x[0], x[2] = x[0]+dt/5*x[1], math.Remainder(x[2]+dt/5*x[3], 2*math.Pi)
				}
			},
		}
	}
	delayed, noisy, glitching, blind, switched := cart("delay", 0.05, 0.1), cart("noise", 0.05, 0.1), cart("glitch", 0.05, 0.1), cart("no pole seen", 0.05, 0.1), cart("discrete", 0.02, 0.1)
	delayed.delay, noisy.noise, glitching.glitchAt = 2, 0.02, 300
	blind.spec = box([]string{"x", "v"}, 10, 1)
	push := switched.step
	switched.spec.Low, switched.spec.High, switched.spec.Discrete = []float64{0}, []float64{1}, []int{0}
	switched.guard.Backup, switched.step = []string{"v < 0"}, func(x, u []float64) { push(x, []float64{20*u[0] - 10}) }
	return []rig{
		cart("cart-pole", 0.05, 0.1), cart("brief steps", 0.01, 0.1), cart("heavy pole", 0.05, 0.5), delayed, noisy, glitching, blind, switched,
		{
			name: "unicycle", spec: box([]string{"x", "y", "heading", "v"}, 2, 2, 2), start: make([]float64, 4),
			guard:  env.Guard{Safe: "sqrt(x^2 + y^2) < 1", Backup: []string{"-5*v", "0"}},
			margin: func(x []float64) float64 { return 1 - math.Hypot(x[0], x[1]) },
			step: func(x, u []float64) {
				x[0], x[1], x[2], x[3] = x[0]+0.05*x[3]*math.Cos(x[2]), x[1]+0.05*x[3]*math.Sin(x[2]), x[2]+0.05*u[1], x[3]+0.05*u[0]
			},
		},
		{
			name: "heater", spec: box([]string{"load", "element"}, 1, 1), start: []float64{300, 300},
			guard:  env.Guard{Safe: "load < 350", Backup: []string{"-1"}},
			margin: func(x []float64) float64 { return (350 - x[0]) / 50 },
			step: func(x, u []float64) {
				x[0], x[1] = x[0]+0.05*(x[1]-x[0])-0.005*(x[0]-300), x[1]+5*(u[0]+1)-0.05*(x[1]-x[0])-1e-10*(math.Pow(x[1], 4)-81e8)
			},
		},
	}
}

// fling drives a rig from bound to bound through its shield, and returns its least true margin.
func (r rig) fling(seed uint64, steps int) (least float64, filtered int) {
	shield, random := must.Get(env.NewShield(r.spec, r.guard)), rand.New(rand.NewPCG(seed, 1))
	x, seen, request := make([]float64, len(r.start)), make([]float64, r.spec.Observations), make([]float64, len(r.spec.Low))
	var sent [][]float64
	least = 1
	for step := range steps {
		if step%400 == 0 {
			shield.Reset()
			copy(x, r.start)
			sent = nil
		}
		for i := range request {
			if step == 0 || random.IntN(15) == 0 {
				request[i] = r.spec.ActionAt(i, 4*random.Float64()-2)
			}
		}
		for c := range seen {
			seen[c] = x[c] + r.noise*random.NormFloat64()
		}
		if step > 0 && step == r.glitchAt {
			seen[1] = 9999
		}
		u := make([]float64, len(request))
		_, _ = r.spec.Confine(request, request), copy(u, request)
		if _ = shield.Filter(u, seen); u[0] != request[0] {
			filtered++
		}
		if sent = append(sent, u); len(sent) > r.delay {
			r.step(x, sent[len(sent)-1-r.delay])
		}
		least = min(least, r.margin(x))
	}
	return least, filtered
}

func TestALearnedFilterKeepsUnknownPlantsSafeAndLetsThemMove(t *testing.T) {
	for _, r := range rigs() {
		if least, filtered := r.fling(0, 800); !(least > 0 && least < 0.6) {
			t.Errorf("%s: the least margin is %.3f of the first, with %d interventions", r.name, least, filtered)
		}
	}
}

func TestAShieldRefusesAnIncompleteGuard(t *testing.T) {
	spec := box([]string{"x", "v"}, 1, 2)
	for want, g := range map[string]env.Guard{
		"need each other":    {Safe: "x < 1"},
		`unknown symbol "y"`: {Safe: "y < 1", Backup: []string{"0"}},
		"each of the 2":      {Safe: "x < 1", Backup: []string{"0", "0", "0"}},
		"backup: unknown":    {Safe: "x < 1", Backup: []string{"action[0]"}},
	} {
		_, err := env.NewShield(spec, g)
		must.Fail(t, err, want)
	}
}
