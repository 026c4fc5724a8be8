package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
)

func TestEveryExperimentIsOnThePage(t *testing.T) {
	const largestPicture = 60_000 // bytes
	page := strings.ReplaceAll(string(must.Get(os.ReadFile("../docs/results.md"))), "\r\n", "\n")
	for _, e := range registry {
		_, section, _ := strings.Cut(page, "\n### "+e.name+"\n")
		section, _, _ = strings.Cut(section, "\n##")
		command, size := e.name, e.small
		if strings.Contains(section, e.name+" --full`:") {
			command, size = e.name+" --full", e.full
		}
		for _, part := range []string{"](results/" + e.name + ".png)", "`go run ./experiments " + command + "`", size} {
			if !strings.Contains(section, part) {
				t.Errorf("the section on %s lacks %q", e.name, part)
			}
		}
		row := fmt.Sprintf("| [%s](#%[1]s) | %s | %s | ", e.name, e.source, e.claim)
		summary := regexp.MustCompile(regexp.QuoteMeta(row) + `(Reproduced|Partly|Assumed|Not reproduced) \|`).FindStringSubmatch(page)
		if summary == nil || !strings.Contains(section, "**"+summary[1]+".**") {
			t.Errorf("the summary needs %q and the verdict of that section", row)
		}
		if picture, err := os.Stat("../docs/results/" + e.name + ".png"); err != nil {
			t.Error(err)
		} else if picture.Size() > largestPicture {
			t.Errorf("the picture of %s has %d bytes", e.name, picture.Size())
		}
	}
	if pictures := must.Get(filepath.Glob("../docs/results/*")); len(pictures) != len(registry) {
		t.Errorf("there are %d pictures for %d experiments", len(pictures), len(registry))
	}
}
