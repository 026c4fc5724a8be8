package report

import (
	"bytes"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/caliber/caliber/internal/pdf"
)

// A Drawing is a figure laid out, ready for a canvas of any format.
type Drawing struct {
	Width, Height vg.Length
	paint         func(draw.Canvas)
}

func newDrawing(height vg.Length, paint func(draw.Canvas)) Drawing {
	return Drawing{figureWidth, height, paint}
}

// Draw paints the figure on a canvas of its size, inside the margins.
func (d Drawing) Draw(c draw.Canvas) { d.paint(draw.Crop(c, 2, -margin, 2, -margin)) }

// SVG returns the figure as an SVG file, whose text stays text.
func (d Drawing) SVG() []byte {
	canvas := vgsvg.New(d.Width, d.Height)
	d.Draw(draw.New(canvas))
	var b bytes.Buffer
	_, _ = canvas.WriteTo(&b)
	// Arial has the same widths as the font that laid the text out. A browser that has
	// neither scales its substitute to the same width of a digit.
	out := bytes.ReplaceAll(b.Bytes(), []byte("font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal"),
		[]byte("font-family:Arial,Liberation Sans,Helvetica,sans-serif;font-size-adjust:ch-width 0.556"))
	out = bytes.ReplaceAll(out, []byte(`xlink:href="data:image/jpg`), []byte(`preserveAspectRatio="none" style="image-rendering:pixelated" xlink:href="data:image/png`))
	_, out, _ = bytes.Cut(out, []byte("<svg"))
	return append([]byte(`<svg style="background:#fff"`), out...) // black text needs it in a dark viewer
}

// PDF returns the figure as one page of vector graphics, with its font embedded.
// The same figure gives the same bytes.
func (d Drawing) PDF() ([]byte, error) {
	canvas := pdf.New(d.Width, d.Height)
	d.Draw(draw.New(canvas))
	return canvas.Bytes()
}
