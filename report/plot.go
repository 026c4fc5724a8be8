package report

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Plot draws series on shared axes. Named series get a legend below it.
type Plot struct {
	Title, Caption string
	X, Y           string // labels of the axes, with units
	LogX, LogY     bool   // values that are not positive are left out
	Equal          bool   // a unit is as long on both axes
	// Share makes the y axis reach from 0 to 1 at least.
	Share bool
	// Categories, if given, name the positions 0, 1, 2... of the x axis.
	Categories []string
	Series     []Series
}

// A Series is one set of points. Long ones are thinned without losing a graph's
// extremes or cutting a path's corners, and a point that is not finite leaves a gap.
type Series struct {
	Name  string
	X, Y  []float64 // a nil X counts 0, 1, 2...
	Style Style
	// Low and High, if given, are a band around a line, or error bars on markers
	// and bars.
	Low, High []float64
	// Colour is 0 for a colour of the series' own. Series with the same positive
	// number match, and [Grey] is for references.
	Colour int
}

// Style is how a series is drawn.
type Style int

// The styles of a Series.
const (
	Line    Style = iota
	Dashed        // a fit or a reference
	Faint         // a thin, pale line: one of many
	Markers       // a line with a marker at each point
	Scatter       // markers alone
	Bars          // bars from zero, as wide as the nearest two are apart
)

// Histogram returns bars that count the finite values, in a number of equal
// bins or, if that is 0, in as many as suit the sample.
func Histogram(name string, values []float64, bins int) Series {
	var s span
	for _, x := range values {
		s.include(x)
	}
	if bins < 1 {
		bins = min(60, 1+int(2*math.Cbrt(float64(len(values)))))
	}
	s = s.padded(0)
	h := Series{Name: name, X: make([]float64, bins), Y: make([]float64, bins), Style: Bars}
	for i := range h.X {
		h.X[i] = s.low + s.size()*(float64(i)+0.5)/float64(bins)
	}
	for _, x := range values {
		if finite(x) {
			h.Y[max(0, min(bins-1, int((x-s.low)/s.size()*float64(bins))))]++
		}
	}
	return h
}

func (p Plot) view() (string, any) {
	return "figure", &figure{Title: p.Title, Caption: p.Caption, layOut: p.Drawing}
}

// Drawing lays the plot out, without its title and caption.
func (p Plot) Drawing() Drawing {
	traces := newTraces(p, nil)
	var x, y span
	for _, t := range traces {
		t.extend(&x, &y)
	}
	if p.Share {
		y.include(0)
		y.include(1)
	}
	if len(p.Categories) > 0 {
		x.include(-0.4)
		x.include(float64(len(p.Categories)) - 0.6)
	}
	axes := newAxes(p.X, p.Y, x.padded(0.02), y.padded(0.04))
	if y.low == 0 && slices.ContainsFunc(p.Series, func(s Series) bool { return s.Style == Bars }) && !p.LogY {
		axes.Y.Min = 0
	}
	if !p.Equal && !slices.ContainsFunc(p.Series, func(s Series) bool { return slices.ContainsFunc(s.X, fractional) }) {
		axes.X.Tick.Marker = plot.TickerFunc(wholeTicks)
	}
	if p.LogX {
		axes.X.Tick.Marker = plot.TickerFunc(logTicks)
	}
	if p.LogY {
		axes.Y.Tick.Marker = plot.TickerFunc(logTicks)
	}
	if len(p.Categories) > 0 {
		axes.X.Tick.Marker = categoryTicks(p.Categories)
	}
	axes.Add(painter(drawGrid), painter(func(c draw.Canvas, axes *plot.Plot) {
		for _, t := range traces {
			t.drawBand(c, axes)
		}
		for _, t := range traces {
			t.draw(c, axes)
		}
	}))
	legend := newLegend(traces, axes.X.Tick.Label)
	height := figureHeight
	if p.Equal {
		height = vg.Length(max(0.5, min(y.padded(0).size()/x.padded(0).size(), 0.9))) * figureWidth
	}
	return newDrawing(height+legend.height, func(c draw.Canvas) {
		legend.draw(c)
		c = draw.Crop(c, 0, 0, legend.height, 0)
		if p.Equal {
			equalise(axes, c)
		}
		axes.Draw(c)
	})
}

func categoryTicks(names []string) (ticks plot.ConstantTicks) {
	stride := (len(names) + 11) / 12
	for i := 0; i < len(names); i += stride {
		ticks = append(ticks, plot.Tick{Value: float64(i), Label: clip(names[i], max(4, 54*stride/len(names)))})
	}
	return ticks
}

// equalise widens one axis until both have the same scale. The ticks' labels
// change the room that is left, hence the repeats.
func equalise(p *plot.Plot, c draw.Canvas) {
	for range 3 {
		size := p.DataCanvas(c).Size()
		unit := max((p.X.Max-p.X.Min)/float64(size.X), (p.Y.Max-p.Y.Min)/float64(size.Y))
		for a, length := range map[*plot.Axis]vg.Length{&p.X: size.X, &p.Y: size.Y} {
			middle, half := (a.Min+a.Max)/2, unit*float64(length)/2
			a.Min, a.Max = middle-half, middle+half
		}
	}
}

func drawGrid(c draw.Canvas, p *plot.Plot) {
	style := draw.LineStyle{Color: rgb(0xe8e9ec), Width: 0.6}
	x, y := p.Transforms(&c)
	for _, t := range p.X.Tick.Marker.Ticks(p.X.Min, p.X.Max) {
		if !t.IsMinor() {
			c.StrokeLine2(style, x(t.Value), c.Min.Y, x(t.Value), c.Max.Y)
		}
	}
	for _, t := range p.Y.Tick.Marker.Ticks(p.Y.Min, p.Y.Max) {
		if !t.IsMinor() {
			c.StrokeLine2(style, c.Min.X, y(t.Value), c.Max.X, y(t.Value))
		}
	}
}

// A legend lists the named series in rows below the axes, where it hides nothing.
type legend struct {
	entries []legendEntry
	height  vg.Length
	text    draw.TextStyle
}

type legendEntry struct {
	trace
	at vg.Point // from the legend's top left corner
}

const (
	legendRow    vg.Length = 15
	legendSample vg.Length = 20
)

func newLegend(traces []trace, text draw.TextStyle) legend {
	text.XAlign, text.YAlign = draw.XLeft, draw.YCenter
	l := legend{text: text}
	at := vg.Point{X: margin, Y: legendRow}
	for _, t := range traces {
		t.Name = clip(t.Name, 58)
		if t.Name == "" {
			continue
		}
		width := legendSample + 4 + 1.15*text.Width(t.Name) // a browser may substitute a wider font
		if at.X > margin && at.X+width > figureWidth-2*margin {
			at = vg.Point{X: margin, Y: at.Y + legendRow}
		}
		l.entries, l.height = append(l.entries, legendEntry{t, at}), at.Y+legendRow/2
		at.X += width + 12
	}
	return l
}

func (l legend) draw(c draw.Canvas) {
	for _, e := range l.entries {
		x, y := c.Min.X+e.at.X, c.Min.Y+l.height-e.at.Y
		if e.Style == Bars {
			c.FillPolygon(faded(colourOf(e.Colour), 0.75), rectangle(x+4, y-4, x+legendSample-4, y+4))
		} else if e.Style != Scatter {
			c.StrokeLine2(e.line(), x, y, x+legendSample, y)
		}
		if e.Style == Scatter || e.Style == Markers {
			c.DrawGlyphNoClip(e.glyph(1), vg.Point{X: x + legendSample/2, Y: y})
		}
		c.FillText(l.text, vg.Point{X: x + legendSample + 4, Y: y + 1}, e.Name)
	}
}

func rectangle(x0, y0, x1, y1 vg.Length) []vg.Point {
	return []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}}
}
