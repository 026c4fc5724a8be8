package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/caliber/caliber/sim"
)

// The limits of an animation's SVG file. Browsers interpolate between its frames.
const (
	svgFrames  = 500
	svgNumbers = 30_000
	svgPixels  = 640
)

// An svgWriter draws a film as an SVG file that plays in a loop, by SMIL
// animation. A viewer without SMIL shows the last frame. Lengths are in the
// film's units, with y negated.
type svgWriter struct {
	bytes.Buffer
	*film
	kept   []int   // the frames that are shown
	pixel  float64 // its length
	timing string  // attributes of every animate element
}

func (f *film) svg() []byte {
	w, last := svgWriter{film: f}, len(f.shapes)-1
	stride, _ := blocks(last, max(25, min(svgFrames, svgNumbers/len(f.Frames[last]))))
	for i := 0; i < last; i += stride {
		w.kept = append(w.kept, i)
	}
	w.kept = append(w.kept, last)
	w.timing = fmt.Sprintf(`dur="%.4gs" repeatCount="indefinite"`, f.Seconds)
	if slices.ContainsFunc(f.Frames, func(frame []int) bool { return frame[0] != f.Frames[0][0] }) {
		w.timing += ` calcMode="discrete"` // shapes come and go, so none can be followed between frames
	}

	views := w.views()
	width, height := views[0][2], views[0][3]
	w.pixel = max(width/svgPixels, height/(0.75*svgPixels))
	boxes := make([]string, len(views))
	for i, v := range views {
		boxes[i] = fmt.Sprintf("%.0f %.0f %.0f %.0f", v[0], v[1], v[2], v[3])
	}
	w.open("svg", fmt.Sprintf(`xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%.0f" style="background:#fff" stroke-linecap="round" stroke-linejoin="round"`,
		width/w.pixel, height/w.pixel), track{"viewBox", boxes})
	w.backdrop(width)
	for _, s := range f.scenery {
		w.shape([]sim.Shape{s})
	}
	w.trails()
	w.bodies()
	w.WriteString("</svg>\n")
	return w.Bytes()
}

// views returns the camera's left, top, width and height in each kept frame.
func (w *svgWriter) views() (views [][4]float64) {
	if !w.Follow {
		left, bottom, right, top := float64(w.Whole[0]), float64(w.Whole[1]), float64(w.Whole[2]), float64(w.Whole[3])
		margin := 1 + 0.04*max(right-left, top-bottom)
		return [][4]float64{{left - margin, -top - margin, right - left + 2*margin, top - bottom + 2*margin}}
	}
	width := 1.2*float64(w.Near) + 2
	for _, now := range w.kept {
		// The camera averages nearby frames so that it does not shake with the gait.
		reach := min(now, len(w.shapes)-1-now, 8)
		var x, y, n float64
		for _, s := range slices.Concat(w.shapes[now-reach : now+reach+1]...) {
			for _, p := range s.Points {
				if s.Colour > 0 {
					px, py := w.place(p)
					x, y, n = x+float64(px), y+float64(py), n+1
				}
			}
		}
		views = append(views, [4]float64{x/max(n, 1) - width/2, y/max(n, 1) - width/5, width, 2 * width / 5})
	}
	return views
}

func (w *svgWriter) place(p sim.Point) (x, y int) {
	return w.round(p.X - w.Origin[0]), -w.round(p.Y - w.Origin[1])
}

// backdrop draws the background, and a grid against which a moving camera is seen to move.
func (w *svgWriter) backdrop(width float64) {
	if e := w.Edges; w.Picture != nil {
		fmt.Fprintf(w, `<image x="%d" y="%d" width="%d" height="%d" preserveAspectRatio="none" style="image-rendering:pixelated" href="data:image/png;base64,%s"/>`+"\n",
			e[0], -e[3], e[2]-e[0], e[3]-e[1], base64.StdEncoding.EncodeToString(w.Picture))
	}
	if e := w.Whole; w.Follow {
		fmt.Fprintf(w, `<pattern id="grid" patternUnits="userSpaceOnUse" width="%.1[1]f" height="%.1[1]f"><path d="M0 0h%.1[1]fM0 0v%.1[1]f" stroke="#ddd" stroke-width="%.1[2]f"/></pattern>`, width/10, 2*w.pixel)
		fmt.Fprintf(w, `<rect x="%.0f" y="%.0f" width="%.0f" height="%.0f" fill="url(#grid)"/>`+"\n",
			float64(e[0])-width, -float64(e[3])-width, float64(e[2]-e[0])+2*width, float64(e[3]-e[1])+2*width)
	}
}

// trails draws each trail whole, as one dash that lengthens.
func (w *svgWriter) trails() {
	type trail struct {
		path          []byte
		x, y, colour  int
		lengthByFrame []float64
	}
	var trails []*trail
	for now, shapes := range w.shapes {
		for k, s := range slices.DeleteFunc(slices.Clone(shapes), func(s sim.Shape) bool { return !s.Trail }) {
			x, y := w.place(s.Points[0])
			if k == len(trails) {
				trails = append(trails, &trail{appendPair(nil, 'M', x, y), x, y, s.Colour, []float64{0}})
			}
			t := trails[k]
			length := t.lengthByFrame[len(t.lengthByFrame)-1] + math.Hypot(float64(x-t.x), float64(y-t.y))
			t.path, t.x, t.y = appendPair(t.path, 'l', x-t.x, y-t.y), x, y
			for len(t.lengthByFrame) <= now {
				t.lengthByFrame = append(t.lengthByFrame, length)
			}
		}
	}
	for _, t := range trails {
		end := len(t.lengthByFrame) - 1
		whole, hidden := math.Ceil(t.lengthByFrame[end]), make([]string, len(w.kept))
		for i, now := range w.kept {
			hidden[i] = strconv.Itoa(int(whole - t.lengthByFrame[min(now, end)]))
		}
		w.open("path", fmt.Sprintf(`d="%s" fill="none" stroke="%s" opacity="0.45" stroke-width="%.1f" stroke-dasharray="%.0f"`,
			t.path, hexColour(t.colour), 2*w.pixel, whole+1), track{"stroke-dashoffset", hidden})
		w.WriteString("</path>\n")
	}
}

// bodies draws one element for each place in the frames' lists, and for each form
// and colour that the place takes.
func (w *svgWriter) bodies() {
	type slot struct {
		place, colour int
		form          sim.Form
	}
	var order []slot
	byFrame := map[slot][]sim.Shape{}
	for i, now := range w.kept {
		for place, s := range w.shapes[now] {
			key := slot{place, s.Colour, s.Form}
			if byFrame[key] == nil {
				order, byFrame[key] = append(order, key), slices.Repeat([]sim.Shape{{Form: s.Form, Colour: s.Colour}}, len(w.kept))
			}
			byFrame[key][i] = s
		}
	}
	for _, key := range order {
		w.shape(byFrame[key])
	}
}

// shape draws one element through its frames. A disc is a line of no length with round ends.
func (w *svgWriter) shape(frames []sim.Shape) {
	paths, widths := make([]string, len(frames)), make([]string, len(frames))
	for i, s := range frames {
		radius, width := w.round(math.Abs(s.Radius)), 1.5*w.pixel
		var d []byte
		for k, p := range s.Points {
			x, y := w.place(p)
			switch {
			case s.Form == sim.Disc:
				d, width = append(appendPair(d, 'M', x, y), "h0"...), max(2*float64(radius), 4*w.pixel)
			case s.Form == sim.Ring:
				d = fmt.Appendf(appendPair(d, 'M', x-radius, y), "a%[1]d %[1]d 0 0 0 %[2]d 0a%[1]d %[1]d 0 0 0-%[2]d 0", radius, 2*radius)
			case k == 0:
				d = appendPair(d, 'M', x, y)
			default:
				d, width = appendPair(d, 'L', x, y), max(2*float64(radius), width)
			}
		}
		if d == nil {
			d = []byte("M0 0")
		}
		paths[i], widths[i] = string(d), strconv.Itoa(int(math.Ceil(width)))
	}
	paint := `fill="none" stroke="%s"`
	if frames[0].Form == sim.Polygon {
		paint = `fill="%s"`
	}
	w.open("path", fmt.Sprintf(paint, hexColour(frames[0].Colour)), track{"d", paths}, track{"stroke-width", widths})
	w.WriteString("</path>\n")
}

// A track is an attribute's value in each frame.
type track struct {
	name   string
	values []string
}

// open starts an element, and animates those of its tracks that change.
func (w *svgWriter) open(tag, attributes string, tracks ...track) {
	fmt.Fprintf(w, "<%s %s", tag, attributes)
	for _, t := range tracks {
		fmt.Fprintf(w, ` %s="%s"`, t.name, t.values[len(t.values)-1])
	}
	w.WriteByte('>')
	for _, t := range tracks {
		if slices.Min(t.values) != slices.Max(t.values) {
			fmt.Fprintf(w, `<animate attributeName="%s" %s values="%s"/>`, t.name, w.timing, strings.Join(t.values, ";"))
		}
	}
}

func appendPair(path []byte, command byte, x, y int) []byte {
	path = strconv.AppendInt(append(path, command), int64(x), 10)
	if y >= 0 {
		path = append(path, ' ')
	}
	return strconv.AppendInt(path, int64(y), 10)
}

func hexColour(n int) string {
	c := colourOf(n)
	return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
}
