// Package version names the build, for "caliber version" and stored results.
package version

import (
	"regexp"
	"runtime/debug"
	"strings"
)

const module = "github.com/caliber/caliber"

// String returns Caliber's module version, which between releases ends in the
// commit, or "devel" if the build recorded none.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}

// Commit returns the commit that the program was built from, or "unknown".
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return commit(info)
	}
	return "unknown"
}

func commit(info *debug.BuildInfo) string {
	for _, s := range info.Settings {
		if s.Key == "vcs.revision" {
			return s.Value
		}
	}
	// "go install ...@version" records only the module's version.
	if found := regexp.MustCompile(`\d{14}-([0-9a-f]{12})$`).FindStringSubmatch(info.Main.Version); found != nil {
		return found[1]
	}
	if strings.HasPrefix(info.Main.Version, "v") {
		return "tagged " + info.Main.Version
	}
	return "unknown"
}
