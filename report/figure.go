package report

import (
	"cmp"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"

	"github.com/caliber/caliber/internal/atomicfile"
	"github.com/caliber/caliber/internal/parallel"
)

const figuresDir = "figures"

// A figure is a plot, a heat map or an animation on a page.
type figure struct {
	Title, Caption string
	layOut         func() Drawing
	Film           *film // in place of layOut, for an animation

	// Set by saveFigures:
	File string // without the extension
	SVG  template.HTML
}

// saveFigures names and draws the figures, and writes each as SVG and, if it is still, as PDF.
func saveFigures(dir *os.Root, figures []*figure) error {
	used := map[string]int{}
	for _, f := range figures {
		name := strings.Join(strings.FieldsFunc(strings.ToLower(f.Title), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) }), "-")
		f.File = cmp.Or(strings.Trim(fmt.Sprintf("%.50s", name), "-"), "figure")
		used[f.File]++
		if n := used[f.File]; n > 1 {
			f.File += "_" + strconv.Itoa(n)
		}
	}
	failures := make([]error, len(figures))
	parallel.For(len(figures), func(i int) { failures[i] = figures[i].save(dir) })
	return cmp.Or(failures...)
}

func (f *figure) save(dir *os.Root) error {
	var drawing Drawing
	if f.Film == nil {
		drawing = f.layOut()
		f.SVG = template.HTML(drawing.SVG())
	}
	if err := dir.MkdirAll(figuresDir, 0o777); err != nil {
		return fmt.Errorf("writing figures in %s: %w", dir.Name(), err)
	}
	name := filepath.Join(figuresDir, f.File)
	if f.Film != nil {
		return atomicfile.WriteUnsynced(dir, name+".svg", f.Film.svg())
	}
	pdf, err := drawing.PDF()
	if err != nil {
		return fmt.Errorf("drawing %q: %w", f.Title, err)
	}
	return cmp.Or(atomicfile.WriteUnsynced(dir, name+".svg", []byte(f.SVG)), atomicfile.WriteUnsynced(dir, name+".pdf", pdf))
}
