// Package docs_test keeps the manual true to the product.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
)

// root is the repository.
const root = ".."

// A page is a Markdown file, split into fenced blocks and the rest.
type page struct {
	path   string
	blocks []block
	prose  string
}

type block struct{ language, text string }

var fence = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readPage(path string) page {
	text := strings.ReplaceAll(string(must.Get(os.ReadFile(path))), "\r\n", "\n")
	p := page{path: path, prose: fence.ReplaceAllString(text, "")}
	for _, found := range fence.FindAllStringSubmatch(text, -1) {
		p.blocks = append(p.blocks, block{found[1], found[2]})
	}
	return p
}

// spans returns the page's inline code, each on one line.
func (p page) spans() (spans []string) {
	for _, found := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(p.prose, -1) {
		spans = append(spans, strings.Join(strings.Fields(found[1]), " "))
	}
	return spans
}

func eachPage(t *testing.T, test func(*testing.T, page)) {
	for _, pattern := range []string{"*.md", "docs/*.md", "python/*.md"} {
		for _, path := range must.Get(filepath.Glob(filepath.Join(root, pattern))) {
			t.Run(must.Get(filepath.Rel(root, path)), func(t *testing.T) { test(t, readPage(path)) })
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		for _, link := range regexp.MustCompile(`(?:\]\(|src=")([\w./-]*)(?:#([^)]+))?[)"]`).FindAllStringSubmatch(p.prose, -1) {
			target := p.path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(p.path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if link[2] != "" && !slices.Contains(readPage(target).anchors(), link[2]) {
				t.Errorf("%s has no heading #%s", target, link[2])
			}
		}
	})
}

// anchors names the headings as GitHub does.
func (p page) anchors() (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(p.prose, -1) {
		words := regexp.MustCompile(`[^\pL\pN _-]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestTheReadmeAndTheIndexListEveryPage(t *testing.T) {
	readme, index := readPage(filepath.Join(root, "README.md")).prose, readPage("README.md").prose
	for _, name := range must.Get(filepath.Glob("*.md")) {
		if !strings.Contains(readme, "(docs/"+name+")") {
			t.Errorf("the README lacks %s", name)
		}
		if name != "README.md" && !strings.Contains(index, "("+name) {
			t.Errorf("the index lacks %s", name)
		}
	}
}

func TestTheIndexListsEveryCommand(t *testing.T) {
	help, index := desk{t, t.TempDir()}.run(t, "caliber", "--help"), readPage("README.md").prose
	_, commands, _ := strings.Cut(help, "Commands:")
	names := regexp.MustCompile(`(?m)^  (\w+)`).FindAllStringSubmatch(commands, -1)
	if len(names) == 0 {
		t.Errorf("no commands in\n%s", help)
	}
	for _, name := range names {
		if !strings.Contains(index, "| `"+name[1]+"`") {
			t.Errorf("the index lacks %s", name[1])
		}
	}
}
