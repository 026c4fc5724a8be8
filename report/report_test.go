package report

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/caliber/caliber/sim"
)

const hostile = `</script><img src=x onerror="document.title='run'">&`

func sampled(n int, f func(float64) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(float64(i))
	}
	return values
}

func crawler(i int) []sim.Shape {
	x, bend := float64(i)/20, 0.4*math.Sin(float64(i)/5)
	return []sim.Shape{{Form: sim.Line, Radius: 0.1, Colour: 1, Trail: true, Points: []sim.Point{{X: x, Y: bend / 2}, {X: x - 1, Y: -bend}, {X: x - 2, Y: bend}}}}
}

// gallery is a page with every kind of block.
func gallery() *Page {
	curve := func(shift float64) []float64 {
		return sampled(200, func(i float64) float64 { return 300*math.Tanh(i/60) + shift })
	}
	grid := Grid{Cols: 40, Values: sampled(40*30, func(i float64) float64 {
		if col, row := math.Mod(i, 40), math.Floor(i/40); col != 20 || row > 20 {
			return math.Hypot(col, row)
		}
		return math.Inf(1)
	})}
	wave := sampled(100000, func(i float64) float64 { return math.Sin(i/5000) + 0.1*math.Sin(i*i) })
	page := &Page{Title: "Gallery", Subtitle: hostile}
	page.Add(
		Summary{{"return", 341.234, "mean of 5"}, {"steps", 50000, ""}, {"missing", math.NaN(), hostile}},
		Warning(hostile), Text(hostile),
		Animation{Title: "Crawler", Frames: 1000, Dt: 0.04, Draw: crawler},
		Animation{Title: hostile, Frames: 30, Background: &grid, Draw: func(i int) []sim.Shape {
			return []sim.Shape{{Points: []sim.Point{{X: float64(i), Y: float64(i)}}, Radius: 1, Colour: 2, Trail: true}}
		}},
		Heading("Figures"),
		Plot{Title: "Curves", X: "step", Y: "return", Caption: hostile, Series: []Series{
			{Name: "maxdiff", Y: curve(0), Low: curve(-30), High: curve(20)}, {Name: hostile, Y: curve(-90), Style: Markers}, {Name: "fit", Y: curve(50), Style: Dashed, Colour: Grey}}},
		Plot{Title: "Log", X: "lag (s)", Y: "MSD", LogX: true, LogY: true, Series: []Series{{Y: sampled(500, func(i float64) float64 { return 1e-5 * i * i }), Style: Scatter}}},
		Plot{Title: "Counts", X: "value", Y: "count", Series: []Series{Histogram("wave", wave, 0)}},
		Plot{Title: "Orbit", X: "x", Y: "y", Equal: true, Series: []Series{{X: sampled(64, func(i float64) float64 { return math.Cos(i / 10) }), Y: sampled(64, func(i float64) float64 { return math.Sin(i / 10) })}}},
		Plot{Title: "Curves", X: "t", Y: "x", Series: []Series{{Y: wave}}},
		HeatMap{Title: "Map", X: "column", Y: "row", Scale: "cost to go", Grid: grid, Equal: true, Down: true,
			FlowX: sampled(1200, func(i float64) float64 { return -math.Mod(i, 40) }), FlowY: sampled(1200, func(i float64) float64 { return -i / 40 })},
		Table{Title: "Table", Header: []string{"name", "n", hostile}, Rows: [][]any{{hostile, 10, 1.23456}, {"b", 2, nil}}},
		Code{"Settings", hostile},
	)
	return page
}

func TestCSVKeepsTextAsText(t *testing.T) {
	var b bytes.Buffer
	out := NewCSV(&b, "=name", "x")
	out.Row("=1+1", " @a", "-2+3", "-0.5", "a,\"b\"", -3, []float64{0.1, math.NaN(), 1e6}, nil)
	if err := out.Flush(); err != nil {
		t.Fatal(err)
	}
	if want := "'=name,x\n'=1+1,' @a,'-2+3,-0.5,\"a,\"\"b\"\"\",-3,0.1,,1000000,\n"; b.String() != want {
		t.Errorf("got %q, want %q", &b, want)
	}
}

func wellFormed(svg []byte) error {
	if bytes.Contains(svg, []byte("NaN")) && !bytes.Contains(svg, []byte("base64")) {
		return errors.New("NaN in the drawing")
	}
	for d := xml.NewDecoder(bytes.NewReader(svg)); ; {
		if _, err := d.Token(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func TestFiguresAreFiles(t *testing.T) {
	dir := t.TempDir()
	if err := gallery().Write(filepath.Join(dir, "report.html")); err != nil {
		t.Fatal(err)
	}
	for _, name := range strings.Fields("curves curves_2 log counts orbit map crawler") {
		svg, err := os.ReadFile(filepath.Join(dir, "figures", name+".svg"))
		if err = errors.Join(err, wellFormed(svg)); err != nil || len(svg) > 200_000 {
			t.Errorf("%s: %d bytes, %v", name, len(svg), err)
		}
	}
}

func TestCountsGetWholeTicks(t *testing.T) {
	for last, halves := range map[float64]bool{3: false, 3.1: true} {
		svg := Plot{Series: []Series{{X: []float64{1, 2, last}, Y: []float64{10, 20, 30}, Style: Bars}}}.Drawing().SVG()
		if bytes.Contains(svg, []byte(">1.5<")) != halves || !bytes.Contains(svg, []byte(">2<")) {
			t.Errorf("bars at 1, 2 and %v have the wrong ticks", last)
		}
	}
}

func TestAnyNumbersCanBeDrawn(t *testing.T) {
	values := rapid.SliceOfN(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, math.NaN(), math.Inf(-1), math.MaxFloat64, -math.MaxFloat64})), 0, 6)
	path := filepath.Join(t.TempDir(), "report.html")
	rapid.Check(t, func(t *rapid.T) {
		x, y := values.Draw(t, "x"), values.Draw(t, "y")
		flag := func() bool { return rapid.Bool().Draw(t, "flag") }
		series := Series{Name: rapid.String().Draw(t, "name"), X: x, Y: y, Low: x, High: y, Style: Style(rapid.IntRange(0, int(Bars)).Draw(t, "style"))}
		plot := Plot{LogX: flag(), LogY: flag(), Equal: flag(), Series: []Series{series, Histogram("", y, 0)}}
		if err := wellFormed(plot.Drawing().SVG()); err != nil {
			t.Fatal(err)
		}
		page := Page{Blocks: []Block{
			HeatMap{Scale: "s", Grid: Grid{Values: y, Cols: 2, Log: flag()}, Equal: flag(), FlowX: y, FlowY: y},
			Animation{Frames: len(x), Draw: func(i int) []sim.Shape {
				return []sim.Shape{{Points: []sim.Point{{X: x[i]}}, Radius: x[0], Colour: 1}}
			}},
		}}
		if err := page.Write(path); err != nil {
			t.Fatal(err)
		}
	})
}

func TestThinningKeepsSpikesAndGaps(t *testing.T) {
	y := make([]float64, 1_000_000)
	y[123_457], y[600_001], y[800_003] = 7, -5, math.NaN()
	for _, style := range []Style{Line, Scatter} {
		trace := newTrace(Series{Y: y, Style: style}, false, false, 1, nil)
		var xs, ys span
		trace.extend(&xs, &ys)
		if len(trace.points) > plotPoints/2 || ys.low != -5 || ys.high != 7 {
			t.Errorf("%d points span %v", len(trace.points), ys)
		}
		if runs := runsOf(trace.points, point.ok); style == Line && len(runs) != 2 {
			t.Errorf("the line has %d pieces, want 2", len(runs))
		}
	}
}

func TestGridOrientation(t *testing.T) {
	for _, c := range []struct {
		y    [2]float64
		down bool
		want []uint8
	}{
		{[2]float64{}, false, []uint8{levels, levels - 1, 0, 0}},
		{[2]float64{}, true, []uint8{0, 0, levels, levels - 1}},
		{[2]float64{2, 0}, false, []uint8{0, 0, levels, levels - 1}},
	} {
		img, _ := Grid{Values: []float64{0, 0, math.NaN(), 1}, Cols: 2, Y: c.y}.picture(c.down)
		if !slices.Equal(img.Pix, c.want) {
			t.Errorf("%v: got %v", c, img.Pix)
		}
	}
}

func TestLongAnimationIsThinnedToItsEnd(t *testing.T) {
	f := Animation{Frames: 1_000_003, Draw: crawler}.film()
	total, x := 0, 0
	for i, frame := range f.Frames {
		total, x = total+f.Steps[i], x+frame[2]
	}
	if got := f.Origin[0] + float64(x)*f.Unit; len(f.Frames) > maxFrames+1 || total != 1_000_002 || math.Abs(got-50000.1) > 0.01 || !f.Follow {
		t.Errorf("%d frames end at step %d, x = %g, follow %v", len(f.Frames), total, got, f.Follow)
	}
}
