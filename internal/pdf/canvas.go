// Package pdf writes a drawing as a one-page PDF file (ISO 32000-1) with its font
// embedded. The text of gonum's vgpdf is Windows-1252, which has neither Greek
// letters nor a minus sign, and the library beneath it takes 10 ms for each file
// with a Unicode font, several times as long as the drawing.
package pdf

import (
	"errors"
	"fmt"
	"image"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// A Canvas is a vg.Canvas for text in one typeface, paths of lines and arcs, and
// opaque paletted images.
type Canvas struct {
	width, height vg.Length
	content       []byte
	font          subset
	opacities     []uint8
	images        []*image.Paletted
	err           error
}

// New returns an empty page.
func New(width, height vg.Length) *Canvas {
	c := &Canvas{width: width, height: height}
	c.op("j", 1) // round joins
	vg.Initialize(c)
	return c
}

// op writes an operator of a content stream after its operands.
func (c *Canvas) op(operator string, operands ...vg.Length) {
	for _, x := range operands {
		c.content = append(strconv.AppendFloat(c.content, math.Round(1000*float64(x))/1000, 'f', -1, 64), ' ')
	}
	c.content = append(append(c.content, operator...), '\n')
}

// Size implements vg.CanvasSizer.
func (c *Canvas) Size() (width, height vg.Length) { return c.width, c.height }

// SetLineWidth implements vg.Canvas.
func (c *Canvas) SetLineWidth(width vg.Length) { c.op("w", width) }

// Push implements vg.Canvas.
func (c *Canvas) Push() { c.op("q") }

// Pop implements vg.Canvas.
func (c *Canvas) Pop() { c.op("Q") }

// Translate implements vg.Canvas.
func (c *Canvas) Translate(p vg.Point) { c.op("cm", 1, 0, 0, 1, p.X, p.Y) }

// Scale implements vg.Canvas.
func (c *Canvas) Scale(x, y float64) { c.op("cm", vg.Length(x), 0, 0, vg.Length(y), 0, 0) }

// Stroke implements vg.Canvas.
func (c *Canvas) Stroke(path vg.Path) { c.paint(path, "S") }

// Fill implements vg.Canvas.
func (c *Canvas) Fill(path vg.Path) { c.paint(path, "f") }

// Rotate implements vg.Canvas.
func (c *Canvas) Rotate(angle float64) {
	sin, cos := math.Sincos(angle)
	c.op("cm", vg.Length(cos), vg.Length(sin), vg.Length(-sin), vg.Length(cos), 0, 0)
}

// SetLineDash implements vg.Canvas.
func (c *Canvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	c.op("[")
	c.op("]", pattern...)
	c.op("d", offset)
}

// SetColor implements vg.Canvas.
func (c *Canvas) SetColor(to color.Color) {
	if to == nil {
		to = color.Black
	}
	n := color.NRGBAModel.Convert(to).(color.NRGBA)
	r, g, b := vg.Length(n.R)/255, vg.Length(n.G)/255, vg.Length(n.B)/255
	c.op("rg", r, g, b)
	c.op("RG", r, g, b)
	c.op("/A" + strconv.Itoa(int(n.A)) + " gs")
	if !slices.Contains(c.opacities, n.A) {
		c.opacities = append(c.opacities, n.A)
	}
}

func (c *Canvas) paint(path vg.Path, operator string) {
	for _, part := range path {
		switch part.Type {
		case vg.MoveComp:
			c.op("m", part.Pos.X, part.Pos.Y)
		case vg.LineComp:
			c.op("l", part.Pos.X, part.Pos.Y)
		case vg.ArcComp:
			c.arc(part)
		case vg.CloseComp:
			c.op("h")
		default:
			c.err = errors.New("a figure has a curve, which only arcs may be")
		}
	}
	if len(path) > 0 {
		c.op(operator)
	}
}

// arc continues a path from the arc's start, by a Bézier curve for each quarter of it.
func (c *Canvas) arc(a vg.PathComp) {
	handle := vg.Length(4.0 / 3 * math.Tan(a.Angle/16))
	// at returns the end of a quarter, moved along the tangent there.
	at := func(quarter int, along vg.Length) vg.Point {
		sin, cos := math.Sincos(a.Start + a.Angle*float64(quarter)/4)
		x, y := a.Radius*vg.Length(cos), a.Radius*vg.Length(sin)
		return a.Pos.Add(vg.Point{X: x - along*y, Y: y + along*x})
	}
	for quarter := range 4 {
		p, q, end := at(quarter, handle), at(quarter+1, -handle), at(quarter+1, 0)
		c.op("c", p.X, p.Y, q.X, q.Y, end.X, end.Y)
	}
}

// FillString writes a question mark for each character that the font lacks.
func (c *Canvas) FillString(face font.Face, at vg.Point, text string) {
	c.op("BT /F")
	c.op("Tf", face.Font.Size)
	c.op("Td <", at.X, at.Y)
	for _, r := range text {
		c.content = fmt.Appendf(c.content, "%04x", c.font.code(face.Face, r))
	}
	c.op("> Tj ET")
}

// DrawImage implements vg.Canvas.
func (c *Canvas) DrawImage(r vg.Rectangle, picture image.Image) {
	cells, ok := picture.(*image.Paletted)
	if !ok {
		c.err = errors.New("a figure has an image with no palette")
		return
	}
	c.Push()
	c.SetColor(color.Black) // opaque
	c.op("cm", r.Size().X, 0, 0, r.Size().Y, r.Min.X, r.Min.Y)
	c.op(fmt.Sprintf("/I%d Do", len(c.images)))
	c.Pop()
	c.images = append(c.images, cells)
}
