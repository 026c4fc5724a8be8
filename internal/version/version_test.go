package version

import (
	"runtime/debug"
	"testing"
)

func TestCommit(t *testing.T) {
	clone := []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}}
	for want, info := range map[string]debug.BuildInfo{
		"0123456789abcdef": {Main: debug.Module{Version: "v1.0.0"}, Settings: clone},
		"0123456789ab":     {Main: debug.Module{Version: "v1.0.1-0.20260102030405-0123456789ab"}},
		"tagged v1.0.0":    {Main: debug.Module{Version: "v1.0.0"}},
		"unknown":          {Main: debug.Module{Version: "(devel)"}},
	} {
		if got := commit(&info); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
