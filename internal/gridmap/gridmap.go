// Package gridmap reads a floor plan from a PNG picture or a text grid.
//
// In a picture each pixel is a cell, and a wall if it is darker than mid grey on
// a white background. In text, each of # X x @ * █ 1 is a wall, and . _ 0 are
// floor, as are S, a start, and G, a goal. Spaces are floor too, unless the grid
// spells its floor with one of . _ 0: then they only separate cells, as commas,
// semicolons and tabs do.
package gridmap

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/draw"
	"image/png"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxCells is the size of the largest map.
const MaxCells = 1 << 26

// A Map is a grid of cells, numbered row*Width + column from the top left.
type Map struct {
	Width, Height int
	Wall          []bool
	Starts, Goals []int // the cells marked S and G, in order
}

// Free reports whether there is floor at a place. Outside the map there is none.
func (m *Map) Free(row, column int) bool {
	return 0 <= row && row < m.Height && 0 <= column && column < m.Width && !m.Wall[row*m.Width+column]
}

// Read reads a picture or a text grid, whichever the file holds.
func Read(path string) (*Map, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, 4*MaxCells+1))
	if err != nil {
		return nil, err
	}
	m, err := decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func decode(data []byte) (*Map, error) {
	if len(data) > 4*MaxCells {
		return nil, fmt.Errorf("the file is larger than %d MB, the limit for a map", 4*MaxCells>>20)
	}
	if !bytes.HasPrefix(data, []byte("\x89PNG")) {
		text, _ := io.ReadAll(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
		if !utf8.Valid(text) || slices.Contains(text, 0) {
			return nil, errors.New("a map must be a PNG picture or UTF-8 text")
		}
		return Parse(string(text))
	}
	size, err := png.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if err := checkSize(size.Width, size.Height); err != nil {
		return nil, err
	}
	picture, err := png.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return fromImage(picture)
}

func checkSize(width, height int) error {
	if float64(width)*float64(height) > MaxCells {
		return fmt.Errorf("the map has %d x %d cells; the limit is %d in all", width, height, MaxCells)
	}
	return nil
}

// fromImage makes a cell of each pixel.
func fromImage(picture image.Image) (*Map, error) {
	bounds := picture.Bounds()
	m := &Map{Width: bounds.Dx(), Height: bounds.Dy(), Wall: make([]bool, 0, bounds.Dx()*bounds.Dy())}
	row := image.NewRGBA(image.Rect(0, 0, m.Width, 1))
	for y := bounds.Min.Y; y < bounds.Max.Y; y++ {
		draw.Draw(row, row.Rect, picture, image.Pt(bounds.Min.X, y), draw.Src)
		for p := range slices.Chunk(row.Pix, 4) {
			luma := (299*int(p[0])+587*int(p[1])+114*int(p[2]))/1000 + 255 - int(p[3]) // premultiplied, over white
			m.Wall = append(m.Wall, luma < 128)
		}
	}
	return m.checked()
}

func (m *Map) checked() (*Map, error) {
	if !slices.Contains(m.Wall, false) {
		return nil, errors.New("the map has no floor")
	}
	return m, nil
}

const walls, floors, separators = "#Xx@*█1", "._0", " \u00a0\t,;"

// Parse reads a text grid. Blank lines before and after it do not count.
func Parse(text string) (*Map, error) {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
	spelled := strings.ContainsAny(text, floors)
	m, first := &Map{}, -1
	for i, line := range lines {
		if line = strings.TrimRight(line, separators); spelled {
			line = strings.Map(dropSeparator, line)
		}
		if lines[i] = line; line != "" {
			if first < 0 {
				first = i
			}
			m.Width, m.Height = max(m.Width, utf8.RuneCountInString(line)), i+1-first
		}
	}
	if err := checkSize(m.Width, m.Height); err != nil {
		return nil, err
	}
	m.Wall = make([]bool, m.Width*m.Height)
	for row := range m.Height {
		cell := row * m.Width
		for _, c := range lines[first+row] {
			switch {
			case strings.ContainsRune(walls, c):
				m.Wall[cell] = true
			case c == 'S' || c == 's':
				m.Starts = append(m.Starts, cell)
			case c == 'G' || c == 'g':
				m.Goals = append(m.Goals, cell)
			case !strings.ContainsRune(floors+" \u00a0", c):
				return nil, fmt.Errorf("line %d has %q; a map has # for a wall, . for floor, S for a start and G for a goal", first+row+1, c)
			}
			cell++
		}
		// Where spaces are floor, an editor may have trimmed them.
		if n, want := cell-row*m.Width, utf8.RuneCountInString(lines[first]); spelled && n != want {
			return nil, fmt.Errorf("line %d has %d cells, but line %d has %d", first+row+1, n, first+1, want)
		}
	}
	return m.checked()
}

func dropSeparator(c rune) rune {
	if strings.ContainsRune(separators, c) {
		return -1
	}
	return c
}
