package main

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"
)

const preface = `Caliber includes the software and fonts below, unmodified, under their own terms.
The source of each is at its module's path.

Of the two licences that Freetype-Go offers, Caliber takes the FreeType License.
This software is based in part on the work of the FreeType Team (https://freetype.org).
`

// elsewhere has patterns for the notices that modules keep below their roots.
var elsewhere = map[string]string{
	"github.com/golang/freetype": "licenses/ftl.txt",
	"golang.org/x/image":         "font/gofont/ttfs/README",
	"gonum.org/v1/gonum":         "THIRD_PARTY_LICENSES/*",
}

// notices returns the licences of Go and of every module in the platform's program.
func (p platform) notices() ([]byte, error) {
	root, err := p.run("env", "GOROOT")
	if err != nil {
		return nil, err
	}
	list, err := p.run("list", "-buildvcs=false", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Dir}}{{end}}{{end}}", program)
	if err != nil {
		return nil, err
	}
	text := []byte(preface)
	for _, line := range append([]string{"Go\t" + root}, slices.Compact(slices.Sorted(strings.SplitSeq(list, "\n")))...) {
		module, dir, _ := strings.Cut(line, "\t")
		if text, err = appendNotices(text, module, os.DirFS(dir)); err != nil {
			return nil, err
		}
	}
	return text, nil
}

func appendNotices(text []byte, module string, dir fs.FS) ([]byte, error) {
	isNotice := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.]\w+)*$`).MatchString
	names, _ := fs.Glob(dir, "*")
	names = slices.DeleteFunc(names, func(name string) bool { return !isNotice(name) })
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no licence file", module)
	}
	if pattern, ok := elsewhere[module]; ok {
		more, _ := fs.Glob(dir, pattern)
		if len(more) == 0 {
			return nil, fmt.Errorf("%s no longer has %s", module, pattern)
		}
		names = append(names, more...)
	}
	for _, name := range names {
		notice, err := fs.ReadFile(dir, name)
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n==== %s: %s\n\n%s", module, name, notice)
	}
	return text, nil
}
