package pdf

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	"golang.org/x/image/math/fixed"
)

// A subset is the characters that a page uses of a TrueType font. A character's
// code, which also numbers its glyph, is its index plus 1: glyph 0 is the missing one.
type subset struct {
	face       *sfnt.Font
	characters []rune
	buffer     sfnt.Buffer
}

// substitutes stand for characters that a font may lack.
var substitutes = map[rune]rune{'⟨': '<', '⟩': '>'}

// code adds a character, or a substitute for it, and returns its code.
func (s *subset) code(face *sfnt.Font, r rune) int {
	s.face = face
	if i := slices.Index(s.characters, r); i >= 0 {
		return i + 1
	}
	if glyph, _ := face.GlyphIndex(&s.buffer, r); r != '?' && (glyph == 0 || r > math.MaxUint16) {
		return s.code(face, cmp.Or(substitutes[r], '?'))
	}
	s.characters = append(s.characters, r)
	return len(s.characters)
}

// embed adds the font to a file, with the map by which its text can be copied.
func (s *subset) embed(f *file) (reference, error) {
	em := fixed.Int26_6(s.face.UnitsPerEm()) // at this size, lengths come in the font's own units
	box, errBox := s.face.Bounds(&s.buffer, em, font.HintingNone)
	metrics, errMetrics := s.face.Metrics(&s.buffer, em, font.HintingNone)
	name, errName := s.face.Name(&s.buffer, sfnt.NameIDPostScript)
	glyphs, errGlyphs := s.glyphs(em)
	if err := cmp.Or(errBox, errMetrics, errName, errGlyphs); err != nil {
		return 0, err
	}
	program := trueType(glyphs, em, box, metrics)
	tag := sha256.Sum256(program) // six capitals tell subsets apart
	for i := range tag {
		tag[i] = 'A' + tag[i]%26
	}
	name = string(tag[:6]) + "+" + name
	mille := func(length fixed.Int26_6) float64 { return 1000 * float64(length) / float64(em) }
	var widths []float64
	unicode := []byte("/CIDInit /ProcSet findresource begin 12 dict begin begincmap\n" +
		"/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def /CMapName /Adobe-Identity-UCS def /CMapType 2 def\n" +
		"1 begincodespacerange <0000> <ffff> endcodespacerange\n")
	for i, r := range s.characters {
		widths = append(widths, mille(glyphs[i+1].advance))
		unicode = fmt.Appendf(unicode, "1 beginbfchar <%04x> <%04x> endbfchar\n", i+1, r)
	}
	unicode = append(unicode, "endcmap CMapName currentdict /CMap defineresource pop end end"...)
	descriptor := f.object("/Type /FontDescriptor /FontName /%s /Flags 4 /FontBBox [%.0f %.0f %.0f %.0f] /ItalicAngle 0 /Ascent %.0f /Descent %.0f /CapHeight %.0f /StemV 80 /FontFile2 %s",
		name, mille(box.Min.X), mille(-box.Max.Y), mille(box.Max.X), mille(-box.Min.Y), mille(metrics.Ascent), mille(-metrics.Descent), mille(metrics.CapHeight),
		f.stream(fmt.Sprint("/Length1 ", len(program)), program))
	descendant := f.object("/Type /Font /Subtype /CIDFontType2 /BaseFont /%s /CIDSystemInfo <</Registry (Adobe) /Ordering (Identity) /Supplement 0>> /CIDToGIDMap /Identity /W [1 %.1f] /FontDescriptor %s",
		name, widths, descriptor)
	return f.object("/Type /Font /Subtype /Type0 /BaseFont /%s /Encoding /Identity-H /DescendantFonts [%s] /ToUnicode %s", name, descendant, f.stream("", unicode)), nil
}

// A glyph is an outline as TrueType stores it, with y upward.
type glyph struct {
	advance fixed.Int26_6
	ends    []uint16 // the last point of each contour
	onCurve []byte   // 1 for each point that is on the curve, and 0 for a control point
	x, y    []int16
}

// glyphs returns the outline for each code.
func (s *subset) glyphs(em fixed.Int26_6) ([]glyph, error) {
	glyphs := make([]glyph, 1+len(s.characters))
	for i, r := range s.characters {
		g := &glyphs[i+1]
		index, errIndex := s.face.GlyphIndex(&s.buffer, r)
		advance, errAdvance := s.face.GlyphAdvance(&s.buffer, index, em, font.HintingNone)
		segments, errLoad := s.face.LoadGlyph(&s.buffer, index, em, nil)
		if err := cmp.Or(errIndex, errAdvance, errLoad); err != nil {
			return nil, err
		}
		g.advance = advance
		for _, segment := range segments {
			g.add(segment)
		}
	}
	return glyphs, nil
}

func (g *glyph) add(segment sfnt.Segment) {
	point := func(p fixed.Point26_6, onCurve byte) {
		g.x, g.y, g.onCurve = append(g.x, int16(p.X)), append(g.y, int16(-p.Y)), append(g.onCurve, onCurve)
	}
	end := segment.Args[0]
	switch segment.Op {
	case sfnt.SegmentOpMoveTo:
		g.ends = append(g.ends, 0)
	case sfnt.SegmentOpQuadTo:
		point(segment.Args[0], 0)
		end = segment.Args[1]
	}
	point(end, 1)
	g.ends[len(g.ends)-1] = uint16(len(g.x) - 1)
}

// trueType returns a font program of the tables that a PDF reader needs, with no hints.
func trueType(glyphs []glyph, em fixed.Int26_6, box fixed.Rectangle26_6, metrics font.Metrics) []byte {
	var outlines, advances []byte
	offsets := []uint32{0}
	var mostPoints, mostContours int
	var widest fixed.Int26_6
	for _, g := range glyphs {
		var left int16
		if len(g.x) > 0 {
			left = slices.Min(g.x)
			outlines = append(outlines, aligned(pack(int16(len(g.ends)), left, slices.Min(g.y), slices.Max(g.x), slices.Max(g.y),
				g.ends, uint16(0), g.onCurve, differences(g.x), differences(g.y)))...)
		}
		advances, offsets = append(advances, pack(uint16(g.advance), left)...), append(offsets, uint32(len(outlines)))
		mostPoints, mostContours, widest = max(mostPoints, len(g.x)), max(mostContours, len(g.ends)), max(widest, g.advance)
	}
	const version, magic, longOffsets = uint32(0x10000), uint32(0x5f0f3cf5), uint16(1)
	count := uint16(len(glyphs))
	tables := map[string][]byte{
		"glyf": outlines, "hmtx": advances, "loca": pack(offsets),
		"head": pack(version, version, uint32(0), magic, []uint16{3, uint16(em)}, make([]byte, 16),
			[]int16{int16(box.Min.X), int16(-box.Max.Y), int16(box.Max.X), int16(-box.Min.Y), 0, 8, 2}, longOffsets, uint16(0)),
		"hhea": pack(version, []int16{int16(metrics.Ascent), int16(-metrics.Descent), 0, int16(widest), 0, 0, int16(widest), 1}, make([]byte, 14), count),
		"maxp": pack(version, []uint16{count, uint16(mostPoints), uint16(mostContours), 0, 0, 1}, make([]byte, 16)),
	}
	directory := pack(version, []uint16{6, 64, 2, 32}) // six tables, and the bounds of a binary search among them
	var body []byte
	for _, tag := range slices.Sorted(maps.Keys(tables)) {
		table, checksum := aligned(tables[tag]), uint32(0)
		for word := range slices.Chunk(table, 4) {
			checksum += binary.BigEndian.Uint32(word)
		}
		directory = append(directory, pack([]byte(tag), checksum, uint32(12+16*len(tables)+len(body)), uint32(len(tables[tag])))...)
		body = append(body, table...)
	}
	return append(directory, body...)
}

func pack(fields ...any) (packed []byte) {
	for _, field := range fields {
		packed, _ = binary.Append(packed, binary.BigEndian, field) // each has a fixed size
	}
	return packed
}

// aligned pads with zeros to a multiple of four bytes.
func aligned(data []byte) []byte { return append(data, make([]byte, -len(data)&3)...) }

func differences(x []int16) []int16 {
	d := slices.Clone(x)
	for i := 1; i < len(x); i++ {
		d[i] -= x[i-1]
	}
	return d
}
