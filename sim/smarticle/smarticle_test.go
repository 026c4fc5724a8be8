package smarticle

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/spatial/r2"
	"pgregory.net/rapid"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
)

func start(t testing.TB, seed uint64, change func(*Settings)) *Collective {
	t.Helper()
	s := Defaults()
	change(&s)
	c, err := New(s, seed)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestGeometry(t *testing.T) {
	// Heading up the y axis, with the left arm forward and the right one straight.
	s := Defaults()
	got := newGeometry([coordinates]float64{1, 2, math.Pi / 2, math.Pi / 2, 0}, &s)
	for i, want := range []r2.Vec{{X: 0.5, Y: 2.9}, {X: 2.4, Y: 2}, {X: 1.5, Y: 1.75}, {X: 0.5, Y: 1.75}, {X: 0.5, Y: 2.25}, {X: 1.5, Y: 2.25}} {
		if length(r2.Sub(got.points[i], want)) > 1e-12 {
			t.Errorf("vertex %d is at %v, want %v", i, got.points[i], want)
		}
	}
	for p, want := range map[r2.Vec]r2.Vec{{X: 1.2, Y: 3}: {Y: 0.75}, {X: 0, Y: 1}: {X: -0.5, Y: -0.75}, {X: 1, Y: 2.1}: {}} {
		if offset := got.links[body].offset(p); length(r2.Sub(offset, want)) > 1e-12 {
			t.Errorf("%v is %v from the body, want %v", p, offset, want)
		}
	}
	if got := s.Radius(); math.Abs(got-1.85) > 1e-12 {
		t.Errorf("the ring of three has radius %v", got)
	}
}

func TestJacobiansMatchFiniteDifferences(t *testing.T) {
	s := Defaults()
	r := &robot{geometry: newGeometry([coordinates]float64{0.3, -0.2, 0.7, 0.4, -1.1}, &s)}
	r.shift = [coordinates]float64{1e-7, -2e-7, 3e-7, 5e-7, -4e-7}
	moved := *r
	moved.before = r.geometry
	start(t, 1, func(*Settings) {}).move(&moved, 1)
	normal := r2.Vec{X: 0.6, Y: 0.8}
	for link := range links {
		point := func(r *robot) r2.Vec { return r.links[link].at(0.4, 0.1) }
		k := contact{normal: normal}
		k.a.attach(r, link, point(r), normal)
		opening, slip := k.relativeShift()
		shift := r2.Sub(point(&moved), point(r))
		if math.Abs(opening-r2.Dot(normal, shift)) > 1e-12 || math.Abs(slip-r2.Cross(normal, shift)) > 1e-12 {
			t.Errorf("link %d: the shifts along the normal and the tangent are %g and %g, but the point moves by %v", link, opening, slip, shift)
		}
	}
}

// cross solves a + s (b - a) = c + u (d - c) by Cramer's rule.
func cross(a, b, c, d sim.Point) bool {
	det := (b.X-a.X)*(c.Y-d.Y) - (b.Y-a.Y)*(c.X-d.X)
	s := ((c.X-a.X)*(c.Y-d.Y) - (c.Y-a.Y)*(c.X-d.X)) / det
	u := ((b.X-a.X)*(c.Y-a.Y) - (b.Y-a.Y)*(c.X-a.X)) / det
	return 0 <= s && s <= 1 && 0 <= u && u <= 1
}

// fault looks at a drawing, by brute force, for links that cross or leave the ring.
func fault(shapes []sim.Shape) string {
	for i, a := range shapes[1:] {
		for _, p := range a.Points {
			if !(math.Hypot(p.X, p.Y) < shapes[0].Radius) {
				return fmt.Sprintf("robot %d is outside the ring", a.Colour)
			}
		}
		for _, b := range shapes[1 : i+1] {
			for k := range len(a.Points) - 1 {
				for l := range len(b.Points) - 1 {
					if a.Colour != b.Colour && cross(a.Points[k], a.Points[k+1], b.Points[l], b.Points[l+1]) {
						return fmt.Sprintf("robots %d and %d cross", b.Colour, a.Colour)
					}
				}
			}
		}
	}
	return ""
}

func TestLinksNeverCross(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := Defaults()
		s.Robots = rapid.IntRange(2, 7).Draw(t, "robots")
		s.Arm = rapid.Float64Range(0.1, 3).Draw(t, "arm")
		s.Thickness = rapid.Float64Range(0.02, 0.1).Draw(t, "thickness")
		s.Width = rapid.SampledFrom([]float64{0, 0.2, 0.56, 1}).Draw(t, "width")
		s.Drive = rapid.SampledFrom([]string{"square", "A+B", "random"}).Draw(t, "drive")
		s.Tau = rapid.SampledFrom([]float64{0, 0.1, 100}).Draw(t, "tau")
		s.ArmSpeed = rapid.Float64Range(4, 10).Draw(t, "speed")
		s.LinkFriction = rapid.Float64Range(0, 1).Draw(t, "friction")
		c, err := New(s, rapid.Uint64().Draw(t, "seed"))
		if err != nil {
			t.Fatal(err)
		}
		for step := range 400 {
			c.AdvanceTo(float64(step) * s.Dt)
			if fault := fault(c.Draw(c.State(nil))); fault != "" {
				t.Fatalf("step %d: %s", step, fault)
			}
		}
	})
}

func TestRobotsAreSeldomSlowed(t *testing.T) {
	c := start(t, 1, func(s *Settings) { s.Robots, s.Drive = 15, "random" })
	c.AdvanceTo(30)
	if share := c.lost / float64(15*c.steps); share > 0.002 {
		t.Errorf("a share of %g of all steps was undone", share)
	}
}

// The random drive now and then wedges the robots across the ring.
func TestWedgesComeFree(t *testing.T) {
	for seed := range uint64(8) {
		c := start(t, seed, func(s *Settings) { s.Drive = "random" })
		c.AdvanceTo(100)
		if share := c.lost / float64(3*c.steps); share > 0.02 {
			t.Errorf("seed %d: a share of %g of all steps was undone", seed, share)
		}
	}
}

func TestALoneRobotMovesOnlyByPushingTheRing(t *testing.T) {
	for x, wantStill := range map[float64]bool{0: true, 0.45: false} {
		c := start(t, 1, func(s *Settings) { s.Robots, s.Start = 1, [][]float64{{x, 0, 1}} })
		before := c.State(nil)
		c.AdvanceTo(20.3)
		after := c.State(nil)
		if still := slices.Equal(before[:3], after[:3]); still != wantStill || slices.Equal(before[3:], after[3:]) {
			t.Errorf("from %v to %v", before, after)
		}
	}
}

func TestCoastingCoversSpeedTimesTau(t *testing.T) {
	c := start(t, 1, func(s *Settings) { s.Robots, s.Ring, s.Tau, s.FloorFriction, s.Dt = 1, 10, 0.5, 0, 1e-3 })
	c.robots[0].shift[posX] = 2 * c.settings.Dt
	c.AdvanceTo(1)
	if got, want := c.State(nil)[0], 2*0.5*(1-math.Exp(-1/0.5)); math.Abs(got-want) > 2e-3 {
		t.Errorf("it coasted %g, want %g", got, want)
	}
}

// Two robots stand back to back and swing their arms at each other. By symmetry
// they part along x with their tips at the midline, unless the floor holds more
// than the 2/0.9 that two motors can give, in which case the arms stall there.
func TestPushingOff(t *testing.T) {
	for friction, wantStall := range map[float64]bool{0.05: false, 1.8: false, 4: true} {
		c := start(t, 1, func(s *Settings) {
			s.Robots, s.Ring, s.Jitter, s.LinkFriction, s.FloorFriction, s.Tau = 2, 10, 0, 0, friction, 0
			s.Drive, s.Tables = "push", map[string][][]float64{"push": {{-90, -90}, {0, 0}}}
			s.Width, s.Start = 0, [][]float64{{0.2, 0, 0}, {-0.2, 0, math.Pi}}
		})
		c.AdvanceTo(0.2)
		q := c.State(nil)
		stalled, tips := math.Abs(q[0]-0.2) < 0.02, q[0]+0.9*math.Sin((q[6]+q[7])/2)
		if stalled != wantStall || math.Abs(tips-0.03) > 0.005 || math.Abs(q[0]+q[3]) > 0.005 {
			t.Errorf("floor friction %g: the state is %.4f", friction, q)
		}
	}
}

// signs plays a drive and spells each move as the signs of its targets.
func signs(t *testing.T, moves int, change func(*Settings)) (spelt []string) {
	c := start(t, 1, change)
	for move := range moves {
		c.drive.next(c.robots, &c.settings, rng.Seed(2).At(move))
		var word string
		for _, r := range c.robots {
			for _, angle := range r.target {
				word += map[bool]string{true: "+", false: "-"}[angle > 0]
			}
		}
		spelt = append(spelt, word)
	}
	return spelt
}

func TestDrives(t *testing.T) {
	for name, want := range map[string]string{
		"square": "+-+-+- ------ -+-+-+ ++++++ +-+-+-",
		"A":      "---+-- --+++- ++++++ ---+-- --+++-",
		"B":      "---+-- ++-++- ++++++ ---+-- ++-++-",
	} {
		if got := strings.Join(signs(t, 5, func(s *Settings) { s.Drive = name }), " "); got != want {
			t.Errorf("drive %s is %s, want %s", name, got, want)
		}
	}

	const periods = 3000
	mixed, swaps := signs(t, 3*periods, func(s *Settings) { s.Drive = "A+B" }), 0.0
	for i := 4; i < len(mixed); i += 3 {
		if mixed[i] != mixed[i-3] {
			swaps++
		}
	}
	if share := swaps / periods; math.Abs(share-0.2) > 0.025 {
		t.Errorf("mixed drives swap after %g of the periods", share)
	}

	wrong := strings.Count(strings.Join(signs(t, periods, func(s *Settings) {
		s.Drive, s.Tables, s.Randomness = "up", map[string][][]float64{"up": {{45, 90}}}, 0.4
	}), ""), "-")
	if share := float64(wrong) / (6 * periods); math.Abs(share-0.2) > 0.01 {
		t.Errorf("at a randomness of 0.4, %g of the targets are wrong", share)
	}
}

// wander returns the median change, from one period to the next, in the
// distances between three robots that have had a minute to settle.
func wander(t *testing.T, change func(*Settings)) float64 {
	var changes []float64
	for seed := range uint64(5) {
		c := start(t, seed, change)
		sides := func(time float64) (d []float64) {
			c.AdvanceTo(time)
			for i := range 3 {
				d = append(d, length(r2.Sub(c.robots[i].centre(), c.robots[(i+1)%3].centre())))
			}
			return d
		}
		changes = append(changes, floats.Distance(sides(60), sides(62), 2))
	}
	slices.Sort(changes)
	return changes[len(changes)/2]
}

func TestARegularDriveGivesDances(t *testing.T) {
	regular, random := wander(t, func(*Settings) {}), wander(t, func(s *Settings) { s.Randomness = 1 })
	if regular > random/3 {
		t.Errorf("the shape changes by %g per period under the square gait, and by %g at random", regular, random)
	}
}

func TestSamplingDoesNotChangeARun(t *testing.T) {
	noisy := func(s *Settings) { s.Randomness = 0.3 }
	whole, pieces, other := start(t, 4, noisy), start(t, 4, noisy), start(t, 5, noisy)
	whole.AdvanceTo(7)
	other.AdvanceTo(7)
	for i := range 101 {
		pieces.AdvanceTo(0.07 * float64(i))
	}
	if !slices.Equal(whole.State(nil), pieces.State(nil)) || slices.Equal(whole.State(nil), other.State(nil)) {
		t.Error("the seed alone must fix the run")
	}
}

func TestRefusals(t *testing.T) {
	table := func(rows ...[]float64) func(*Settings) {
		return func(s *Settings) { s.Tables = map[string][][]float64{"mine": rows} }
	}
	for want, change := range map[string]func(*Settings){
		"needs a radius of 1.43":      func(s *Settings) { s.Ring = 1.2 },
		"100 robots cover 66.8":       func(s *Settings) { s.Ring, s.Robots = 2, 100 },
		"of the 9 robots fitted":      func(s *Settings) { s.Ring, s.Robots = 1.5, 9 },
		"robots 1 and 2 overlap":      func(s *Settings) { s.Robots, s.Start = 2, [][]float64{{0, 0, 0}, {0.2, 0.1, 1}} },
		"robots 2 and 3 overlap":      func(s *Settings) { s.Ring, s.Start = 9, [][]float64{{5, 0, 0}, {0, 0, 0}, {-0.5, 0, math.Pi}} },
		"robot 1 reaches outside":     func(s *Settings) { s.Robots, s.Start = 1, [][]float64{{1.2, 0, 0}} },
		"start has 1 rows":            func(s *Settings) { s.Start = [][]float64{{0, 0, 0}} },
		"it needs x, y and heading":   func(s *Settings) { s.Robots, s.Start = 1, [][]float64{{0, 0}} },
		"one of A, B, random, square": func(s *Settings) { s.Drive = "C" },
		"or two of them":              func(s *Settings) { s.Drive = "A+B+square" },
		"cannot be called":            func(s *Settings) { s.Tables = map[string][][]float64{"A": {{0, 0}}} },
		"table mine: it has no moves": table(),
		"move 2 has 3 angles":         table([]float64{0, 0}, []float64{0, 0, 0}),
		"move 1 has the angle 120":    table([]float64{0, 120}),
		"give degrees":                table([]float64{1.57, -1.57}),
		"robots is 0":                 func(s *Settings) { s.Robots = 0 },
	} {
		s := Defaults()
		change(&s)
		if _, err := New(s, 1); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func BenchmarkSecond(b *testing.B) {
	for _, robots := range []int{3, 15, 150} {
		b.Run(fmt.Sprint(robots), func(b *testing.B) {
			c := start(b, 1, func(s *Settings) { s.Robots = robots })
			for t := 1.0; b.Loop(); t++ {
				c.AdvanceTo(t)
			}
		})
	}
}
