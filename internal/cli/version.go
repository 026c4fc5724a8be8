package cli

import (
	"runtime"

	"github.com/caliber/caliber/internal/version"
)

type versionCmd struct{ jsonFlag }

func (cmd *versionCmd) Run(c *console) error {
	v := struct {
		Version  string `json:"version"`
		Commit   string `json:"commit"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{version.String(), version.Commit(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if cmd.JSON {
		return c.printJSON(v)
	}
	c.printf("caliber %s\ncommit  %s\nbuilt   %s %s\n", v.Version, v.Commit, v.Go, v.Platform)
	return nil
}
