package report

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Figures are drawn small, so that their text can be read on a phone and in one
// column of a paper.
const (
	figureWidth  vg.Length = 380
	figureHeight vg.Length = 250
	margin       vg.Length = 8
)

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// A span is the range of some numbers.
type span struct {
	low, high float64
	set       bool
}

func (s *span) include(x float64) {
	switch {
	case !finite(x):
	case s.set:
		s.low, s.high = min(s.low, x), max(s.high, x)
	default:
		*s = span{x, x, true}
	}
}

func (s span) size() float64   { return s.high - s.low }
func (s span) middle() float64 { return s.low/2 + s.high/2 }

// padded widens a span by a fraction of itself, and gives an empty one a size.
func (s span) padded(fraction float64) span {
	const largest = 1e300
	s.low, s.high = max(-largest, min(s.low, largest)), max(-largest, min(s.high, largest))
	pad := fraction * s.size()
	if magnitude := math.Abs(s.middle()); s.size() <= 1e-12*magnitude+1/largest {
		pad = max(0.1*magnitude, 0.5)
	}
	return span{s.low - pad, s.high + pad, true}
}

// newAxes returns labelled axes in the report's style.
func newAxes(xLabel, yLabel string, x, y span) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text, p.X.Min, p.X.Max = clip(xLabel, 60), x.low, x.high
	p.Y.Label.Text, p.Y.Min, p.Y.Max = clip(yLabel, 40), y.low, y.high
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font, a.Tick.Label.Font = sans(12), sans(11)
		a.Label.Padding, a.Padding, a.Tick.Length = 3, 0, 4
		a.Color, a.Tick.Color = rgb(0x666666), rgb(0x666666)
		a.Tick.Marker = plot.TickerFunc(linearTicks)
	}
	return p
}

// clip puts text on one line of at most n characters.
func clip(text string, n int) string {
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' }), " ")
	if runes := []rune(text); len(runes) > n {
		return string(runes[:n/2]) + "…" + string(runes[len(runes)-n/2+1:])
	}
	return text
}

// linearTicks marks three to seven multiples of 1, 2 or 5 times a power of ten.
func linearTicks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 6.9 {
			step *= factor
		}
	}
	unit, suffix := 1.0, ""
	if size := max(-low, high); step >= 5000 && size < 1e6 {
		unit, suffix = 1e3, "k"
	} else if step >= 5000 && size < 1e9 {
		unit, suffix = 1e6, "M"
	}
	for i := range 8 {
		if x := (math.Ceil(low/step) + float64(i)) * step; x <= high+1e-9*step {
			label := tickLabel(x)
			if x != 0 && unit > 1 {
				label = tickLabel(x/unit) + suffix
			}
			ticks = append(ticks, plot.Tick{Value: min(x, high), Label: label})
		}
	}
	return ticks
}

// wholeTicks marks an axis of counts.
func wholeTicks(low, high float64) (ticks []plot.Tick) {
	for _, t := range linearTicks(low, high) {
		if math.Abs(t.Value-math.Round(t.Value)) < 1e-9 {
			ticks = append(ticks, t)
		}
	}
	return ticks
}

func fractional(x float64) bool { return x != math.Trunc(x) }

// logTicks marks an axis that holds log10 of the values.
func logTicks(low, high float64) (ticks []plot.Tick) {
	if high-low < 1 {
		ticks = linearTicks(math.Pow(10, low), math.Pow(10, high))
		for i := range ticks {
			ticks[i].Value = math.Log10(ticks[i].Value)
		}
		return ticks
	}
	stride := math.Ceil((high - low) / 6)
	for e := stride * math.Floor(low/stride); e <= high; e += stride {
		for digit := 1.0; digit < 10 && (digit == 1 || stride == 1); digit++ {
			tick := plot.Tick{Value: e + math.Log10(digit)}
			if digit == 1 || high-low < 2.2 && (digit == 2 || digit == 5) {
				tick.Label = tickLabel(digit * math.Pow(10, e))
			}
			if tick.Value >= low && tick.Value <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	// One axis has one notation.
	if slices.ContainsFunc(ticks, func(t plot.Tick) bool { return strings.Contains(t.Label, "e") }) {
		for i, t := range ticks {
			if t.Label != "" {
				ticks[i].Label = scientific(math.Pow(10, t.Value), 0)
			}
		}
	}
	return ticks
}

func tickLabel(x float64) string {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 14, 64), 64)
	switch size := math.Abs(x); {
	case size == 0:
		return "0"
	case size >= 1e-3 && size < 1e6:
		return strings.Replace(strconv.FormatFloat(x, 'f', -1, 64), "-", "−", 1)
	}
	return scientific(x, -1)
}

func scientific(x float64, decimals int) string {
	return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e−", "-", "−").Replace(strconv.FormatFloat(x, 'e', decimals, 64))
}

// A painter is a plot.Plotter written in place.
type painter func(c draw.Canvas, p *plot.Plot)

func (f painter) Plot(c draw.Canvas, p *plot.Plot) { f(c, p) }
