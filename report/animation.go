package report

import (
	"bytes"
	"cmp"
	"fmt"
	"image/png"
	"math"
	"slices"

	"github.com/caliber/caliber/sim"
)

// An Animation plays drawings, with controls to pause, scrub and change speed.
// Of a long run it keeps evenly spaced frames: at most 3000, and about 1 MB.
type Animation struct {
	Title, Caption string
	Frames         int
	// Draw returns a frame, from 0 to Frames-1. Trails join the shapes that have
	// the same place among those with Trail set.
	Draw func(frame int) []sim.Shape
	// Start is the time of the first frame and Dt the time between frames, in
	// seconds. If Dt is 0, frames are shown as steps.
	Start, Dt float64
	// Scenery and, behind it, Background are drawn under every frame.
	Scenery    []sim.Shape
	Background *Grid
	// Follow keeps the camera on the coloured shapes. It does so unasked when they
	// travel much further than the size of a frame.
	Follow bool
}

const (
	maxFrames  = 3000
	maxNumbers = 400_000
	resolution = 2000 // distinct positions across a frame
)

// A film is an animation as page.js reads it. Lengths are whole multiples of
// Unit, measured from Origin.
type film struct {
	Unit    float64    `json:"unit"`
	Origin  [2]float64 `json:"origin"`
	Start   float64    `json:"start"`
	Dt      float64    `json:"dt"`
	Seconds float64    `json:"seconds"` // that it takes to play
	Steps   []int      `json:"steps"`   // how many of the run's frames lie between each kept one and the last
	Colours []string   `json:"colours"`
	// A layout lists form, colour, trail and number of points for each shape.
	Layouts [][]int `json:"layouts"`
	// A frame is its layout's index and then, for each shape, the radius and the
	// points. If the previous frame has the same layout, it holds the differences.
	Frames  [][]int `json:"frames"`
	Scenery []int   `json:"scenery"`
	// Whole holds all that is ever drawn, as left, bottom, right, top. Near is the
	// size of the view that follows the body.
	Whole  [4]int `json:"whole"`
	Near   int    `json:"near"`
	Follow bool   `json:"follow"`
	// Picture is the background as PNG, and Edges is where it lies.
	Picture []byte `json:"picture"`
	Edges   [4]int `json:"edges"`

	shapes  [][]sim.Shape // of each frame, before encoding
	scenery []sim.Shape
}

// A box bounds shapes.
type box struct{ x, y span }

func (b *box) include(s sim.Shape) {
	for _, p := range s.Points {
		b.x.include(p.X - s.Radius)
		b.x.include(p.X + s.Radius)
		b.y.include(p.Y - s.Radius)
		b.y.include(p.Y + s.Radius)
	}
}

func (b box) size() float64 { return max(b.x.size(), b.y.size()) }

func (a Animation) view() (string, any) {
	if a.Frames < 1 {
		return "text", a.Title + ": nothing to show."
	}
	film := a.film()
	return "animation", &figure{Title: a.Title, Caption: a.Caption, Film: &film}
}

// seconds is the time to play: real time, unless that would be over too soon or take too long.
func (a Animation) seconds() float64 {
	natural := float64(a.Frames-1) * cmp.Or(a.Dt, 1.0/30)
	if natural > 120 {
		return 60
	}
	return max(natural, 2)
}

// sample draws the frames to keep, the first and the last among them, leaving
// out shapes that are not finite.
func (a Animation) sample() (frames [][]sim.Shape, steps []int) {
	numbers := 1
	for _, s := range a.Draw(a.Frames - 1) {
		numbers += 1 + 2*len(s.Points)
	}
	stride, _ := blocks(a.Frames, max(50, min(maxFrames, maxNumbers/numbers)))
	frames, steps = [][]sim.Shape{drawable(a.Draw(0))}, []int{0}
	for previous := 0; previous < a.Frames-1; previous += stride {
		i := min(previous+stride, a.Frames-1)
		frames, steps = append(frames, drawable(a.Draw(i))), append(steps, i-previous)
	}
	return frames, steps
}

// drawable copies the shapes whose numbers are all finite.
func drawable(shapes []sim.Shape) (kept []sim.Shape) {
	for _, s := range shapes {
		if len(s.Points) > 0 && finite(s.Radius) && !slices.ContainsFunc(s.Points, func(p sim.Point) bool { return !finite(p.X + p.Y) }) {
			s.Points = slices.Clone(s.Points)
			kept = append(kept, s)
		}
	}
	return kept
}

func (a Animation) film() film {
	frames, steps := a.sample()
	f := film{Start: a.Start, Dt: a.Dt, Seconds: a.seconds(), Steps: steps, shapes: frames, scenery: drawable(a.Scenery)}
	for _, c := range palette {
		f.Colours = append(f.Colours, fmt.Sprintf("#%06x", c))
	}

	var fixed, ground box
	if a.Background != nil {
		x, y := a.Background.edges()
		ground = box{between(x), between(y)}
		fixed = ground
		img, _ := a.Background.picture(false)
		var b bytes.Buffer
		_ = png.Encode(&b, img) // a buffer takes every write
		f.Picture = b.Bytes()
	}
	for _, s := range f.scenery {
		fixed.include(s)
	}
	whole, largestFrame, largestBody := fixed, 0.0, 0.0
	for _, shapes := range frames {
		frame, body := fixed, box{}
		for _, s := range shapes {
			whole.include(s)
			frame.include(s)
			if s.Colour > 0 {
				body.include(s)
			}
		}
		largestFrame, largestBody = max(largestFrame, frame.size()), max(largestBody, body.size())
	}
	whole = box{whole.x.padded(0), whole.y.padded(0)}
	f.Follow = largestBody > 0 && (a.Follow || whole.size() > 4*largestFrame && isBody(frames[0]))
	f.Unit, f.Origin = whole.size()/resolution, [2]float64{whole.x.low, whole.y.low}
	if largestBody > 0 {
		f.Unit = max(min(f.Unit, 4*largestBody/resolution), whole.size()*1e-12)
	}
	f.Whole, f.Edges, f.Near = f.corners(whole), f.corners(ground), f.round(2.5*largestBody)

	f.Scenery = f.encode(f.scenery)
	var previous []int
	for _, shapes := range frames {
		frame := f.encode(shapes)
		stored := slices.Clone(frame)
		for i := 1; previous != nil && previous[0] == frame[0] && i < len(frame); i++ {
			stored[i] -= previous[i]
		}
		f.Frames, previous = append(f.Frames, stored), frame
	}
	return f
}

// isBody tells a jointed body, whose gait is worth a close view, from particles,
// whose path is.
func isBody(shapes []sim.Shape) bool {
	return slices.ContainsFunc(shapes, func(s sim.Shape) bool { return s.Colour > 0 && s.Form >= sim.Line })
}

func (f *film) round(length float64) int {
	return int(math.Round(max(-1e15, min(length/f.Unit, 1e15))))
}

func (f *film) corners(b box) [4]int {
	return [4]int{f.round(b.x.low - f.Origin[0]), f.round(b.y.low - f.Origin[1]), f.round(b.x.high - f.Origin[0]), f.round(b.y.high - f.Origin[1])}
}

func (f *film) encode(shapes []sim.Shape) []int {
	layout, frame := []int{}, []int{0}
	for _, s := range shapes {
		trail := 0
		if s.Trail {
			trail = 1
		}
		layout = append(layout, int(s.Form), max(0, s.Colour), trail, len(s.Points))
		frame = append(frame, f.round(math.Abs(s.Radius)))
		for _, p := range s.Points {
			frame = append(frame, f.round(p.X-f.Origin[0]), f.round(p.Y-f.Origin[1]))
		}
	}
	frame[0] = slices.IndexFunc(f.Layouts, func(l []int) bool { return slices.Equal(l, layout) })
	if frame[0] < 0 {
		frame[0], f.Layouts = len(f.Layouts), append(f.Layouts, layout)
	}
	return frame
}
