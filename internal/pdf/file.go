package pdf

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"image"
	"strings"
	"sync"
)

// Bytes returns the file. The same drawing gives the same bytes.
func (c *Canvas) Bytes() ([]byte, error) {
	f := &file{text: []byte("%PDF-1.4\n%\xff\xff\xff\xff\n")}
	var fonts, opacities, images strings.Builder
	if c.font.face != nil {
		font, err := c.font.embed(f)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&fonts, "/F %s", font)
	}
	for _, alpha := range c.opacities {
		fmt.Fprintf(&opacities, "/A%d <</CA %.3f /ca %.3[2]f>>", alpha, float64(alpha)/255)
	}
	for i, cells := range c.images {
		fmt.Fprintf(&images, "/I%d %s ", i, f.image(cells))
	}
	content := f.stream("", c.content)
	page := f.object("/Type /Page /Parent %s /MediaBox [0 0 %.2f %.2f] /Contents %s /Resources <</Font <<%s>> /ExtGState <<%s>> /XObject <<%s>>>>",
		content+2, c.width, c.height, content, &fonts, &opacities, &images)
	pages := f.object("/Type /Pages /Kids [%s] /Count 1", page)
	return f.end(f.object("/Type /Catalog /Pages %s", pages)), c.err
}

// A file is a series of objects, which are numbered from 1.
type file struct {
	text    []byte
	offsets []int
}

// A reference is the number of an object.
type reference int

func (r reference) String() string { return fmt.Sprintf("%d 0 R", int(r)) }

func (f *file) add(body []byte) reference {
	f.offsets = append(f.offsets, len(f.text))
	f.text = fmt.Appendf(f.text, "%d 0 obj\n%s\nendobj\n", len(f.offsets), body)
	return reference(len(f.offsets))
}

// object adds a dictionary.
func (f *file) object(format string, values ...any) reference {
	return f.add(fmt.Appendf(nil, "<<%s>>", fmt.Sprintf(format, values...)))
}

// compressors are reused because each holds a megabyte of tables.
var compressors = sync.Pool{New: func() any {
	w, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return w
}}

// stream adds compressed data, with further entries for its dictionary.
func (f *file) stream(entries string, data []byte) reference {
	var packed bytes.Buffer
	w := compressors.Get().(*zlib.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	_, _ = w.Write(data) // a buffer cannot fail
	_ = w.Close()
	return f.add(fmt.Appendf(nil, "<</Filter /FlateDecode /Length %d %s>>\nstream\n%s\nendstream", packed.Len(), entries, packed.Bytes()))
}

// image adds a picture, enlarged if it is small, since many viewers would blur its cells.
func (f *file) image(cells *image.Paletted) reference {
	const sharp = 256                                            // pixels
	factor := func(n int) int { return 1 + sharp/n*min(n-1, 1) } // a single row has no edges
	size := cells.Rect.Size()
	across, down := factor(size.X), factor(size.Y)
	pixels, row := make([]byte, 0, size.X*across*size.Y*down), make([]byte, size.X*across)
	for y := range size.Y {
		for x := range row {
			row[x] = cells.Pix[y*cells.Stride+x/across]
		}
		pixels = append(pixels, bytes.Repeat(row, down)...)
	}
	var palette []byte
	for _, colour := range cells.Palette {
		r, g, b, _ := colour.RGBA()
		palette = append(palette, byte(r>>8), byte(g>>8), byte(b>>8))
	}
	return f.stream(fmt.Sprintf("/Type /XObject /Subtype /Image /Width %d /Height %d /BitsPerComponent 8 /ColorSpace [/Indexed /DeviceRGB %d <%x>]",
		len(row), size.Y*down, len(cells.Palette)-1, palette), pixels)
}

// end adds the table of the objects' offsets, and returns the whole.
func (f *file) end(catalogue reference) []byte {
	start, size := len(f.text), len(f.offsets)+1
	text := fmt.Appendf(f.text, "xref\n0 %d\n0000000000 65535 f \n", size)
	for _, offset := range f.offsets {
		text = fmt.Appendf(text, "%010d 00000 n \n", offset)
	}
	return fmt.Appendf(text, "trailer\n<</Size %d /Root %s>>\nstartxref\n%d\n%%%%EOF\n", size, catalogue, start)
}
