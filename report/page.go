// Package report writes results for people: one self-contained HTML page made
// of blocks, figures as SVG and PDF files, and CSV files for spreadsheets.
// The results of the other packages each have a function that lays them out, such
// as [Training] and [MSD]. A page of your own is made like this:
//
//	page := report.Page{Title: "Swimmer", Subtitle: "maxdiff, seed 1"}
//	page.Add(
//		report.Summary{{Label: "final return", Value: 341.2}},
//		report.Plot{Title: "Learning curve", X: "step", Y: "return",
//			Series: []report.Series{{X: steps, Y: returns}}},
//		report.Animation{Title: "Last episode", Frames: len(states), Dt: 0.04,
//			Draw: func(i int) []sim.Shape { return robot.Draw(states[i]) }},
//	)
//	err := page.Write(path)
//
// The blocks are [Heading], [Text], [Warning], [Code], [Summary], [Table],
// [Plot], [HeatMap] and [Animation]. Neighbouring figures share a row on a wide
// screen. All text is escaped, and numbers that are not finite are left out.
package report

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"

	"github.com/caliber/caliber/internal/atomicfile"
)

// A Page is a report.
type Page struct {
	Title, Subtitle string
	Blocks          []Block
}

// A Block is one part of a page.
type Block interface {
	// view names the block's template and gives it its data.
	view() (template string, data any)
}

// A Heading starts a section.
type Heading string

// A Text is a paragraph.
type Text string

// A Warning is a paragraph that stands out.
type Warning string

// A Code is preformatted text, such as settings, folded away under its title.
type Code struct{ Title, Text string }

// A Summary shows a few results in large type.
type Summary []Stat

// A Stat is one result. Value is shown by [Cell].
type Stat struct {
	Label string
	Value any
	Note  string // units or an interval
}

// Print writes the results as aligned lines of text.
func (b Summary) Print(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, stat := range b {
		fmt.Fprintf(aligned, "%s\t%s\n", stat.Label, strings.TrimSpace(Cell(stat.Value)+" "+stat.Note))
	}
	return aligned.Flush()
}

// Print writes the paragraph as a line.
func (b Text) Print(w io.Writer) error {
	_, err := fmt.Fprintln(w, b)
	return err
}

func (b Heading) view() (string, any) { return "heading", b }
func (b Text) view() (string, any)    { return "text", b }
func (b Warning) view() (string, any) { return "warning", b }
func (b Code) view() (string, any)    { return "code", b }
func (b Summary) view() (string, any) { return "summary", b }

// Add appends blocks.
func (p *Page) Add(blocks ...Block) { p.Blocks = append(p.Blocks, blocks...) }

//go:embed page.html page.css page.js
var assets embed.FS

var templates = sync.OnceValue(func() *template.Template {
	asset := func(name string) []byte {
		text, _ := assets.ReadFile(name)
		return text
	}
	return template.Must(template.New("").Funcs(template.FuncMap{
		"cell":   Cell,
		"style":  func() template.CSS { return template.CSS(asset("page.css")) },
		"script": func() template.JS { return template.JS(asset("page.js")) },
	}).ParseFS(assets, "page.html"))
})

// Write writes the page to a file. Each plot and heat map also goes into the
// folder figures beside it, as SVG and PDF files named after its title, and each
// animation as an SVG file that plays itself. Every file is replaced in one step,
// and no link leads a write out of the page's folder.
func (p *Page) Write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	names, data := make([]string, len(p.Blocks)), make([]any, len(p.Blocks))
	var figures []*figure
	for i, b := range p.Blocks {
		names[i], data[i] = b.view()
		if f, ok := data[i].(*figure); ok {
			figures = append(figures, f)
		}
	}
	unsaved := saveFigures(dir, figures) // the page is of use without them

	var body, out bytes.Buffer
	for i, name := range names {
		if err := templates().ExecuteTemplate(&body, name, data[i]); err != nil {
			return err
		}
	}
	err = templates().ExecuteTemplate(&out, "page", struct {
		*Page
		Body template.HTML
	}{p, template.HTML(body.String())})
	if err != nil {
		return err
	}
	return cmp.Or(atomicfile.WriteIn(dir, filepath.Base(path), out.Bytes()), unsaved)
}

// Cell formats a value for reading: a float to four significant digits, nil and
// NaN as a dash, and anything else as fmt.Sprint does.
func Cell(value any) string {
	switch x := value.(type) {
	case nil:
		return "-"
	case float32:
		return Cell(float64(x))
	case float64:
		switch size := math.Abs(x); {
		case math.IsNaN(x):
			return "-"
		case size >= 1000 && size < 1e9:
			return strconv.FormatFloat(x, 'f', 0, 64)
		}
		return strconv.FormatFloat(x, 'g', 4, 64)
	}
	return fmt.Sprint(value)
}

// Count returns "1 run" or "3 runs".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
