package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
)

// A checker runs the compiler's front end alone, which finds what a platform
// lacks in a small part of the time of a build.
type checker struct {
	positions *token.FileSet
	parsed    map[string]*ast.File // for all platforms
	checked   importer             // for the present one
}

type importer map[string]*types.Package

func (i importer) Import(path string) (*types.Package, error) {
	for _, prefix := range []string{"", "vendor/"} { // the standard library vendors some packages
		if p := i[prefix+path]; p != nil {
			return p, nil
		}
	}
	return nil, fmt.Errorf("%s is not listed", path)
}

// listed is a package as "go list" describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	DepOnly         bool
}

// check type-checks every package of the module for each platform.
func check(platforms []platform) error {
	c := checker{positions: token.NewFileSet(), parsed: map[string]*ast.File{}}
	for _, p := range platforms {
		list, err := p.run("list", "-buildvcs=false", "-deps", "-json=ImportPath,Dir,GoFiles,DepOnly", "./...")
		c.checked = importer{"unsafe": types.Unsafe}
		for packages := json.NewDecoder(strings.NewReader(list)); err == nil && packages.More(); {
			var l listed
			if err = packages.Decode(&l); err == nil && l.ImportPath != "unsafe" {
				err = c.add(l, p)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
	}
	return nil
}

// add checks a package whose imports have been checked.
func (c checker) add(l listed, p platform) (err error) {
	var files []*ast.File
	for _, name := range l.GoFiles {
		path := filepath.Join(l.Dir, name)
		if c.parsed[path] == nil {
			if c.parsed[path], err = parser.ParseFile(c.positions, path, nil, parser.SkipObjectResolution); err != nil {
				return err
			}
		}
		files = append(files, c.parsed[path])
	}
	config := types.Config{Importer: c.checked, IgnoreFuncBodies: l.DepOnly, Sizes: types.SizesFor("gc", p.goarch)}
	c.checked[l.ImportPath], err = config.Check(l.ImportPath, c.positions, files, nil)
	return err
}
