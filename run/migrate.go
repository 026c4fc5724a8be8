package run

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caliber/caliber/internal/atomicfile"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/learn"
)

// Format numbers the layout of the run folders that this version writes. It
// reads all earlier ones, by upgrading their settings and their agent in memory.
const Format = 2

func checkFormat(path string, format int) error {
	switch {
	case format > Format:
		return fmt.Errorf("%s has format %d, and this Caliber reads formats up to %d; use a newer Caliber", path, format, Format)
	case format < 1:
		return fmt.Errorf("%s is not from a training run", path)
	}
	return nil
}

// renamed maps the agents' settings of format 1 to their names today.
var renamed = map[string]string{"narrow": "int8", "trace": "td_lambda", "follow": "tau"}

// upgradeSettings returns a config.yaml of format 1 in today's terms.
func upgradeSettings(old Changes) Changes {
	upgraded := old.Without("balance", "real", "jitter", "effort", "dread")
	if slices.ContainsFunc(old, func(s settings.Layer) bool { return s.Key == "critic" }) {
		// MaxDiff's follow suited another critic, and its model predicted whole changes.
		upgraded = append(upgraded.Without("follow"), settings.Of("mean_reversion", false)...)
	}
	for i, setting := range upgraded {
		upgraded[i].Key = cmp.Or(renamed[setting.Key], setting.Key)
	}
	return upgraded
}

// readAgent is readCheckpoint for a reader of the agent's arrays or replay, which
// it finds in today's layout whatever the file's.
func (c Config) readAgent(path string, read func(archive) error) error {
	return readCheckpoint(path, func(a archive) error {
		if a.format == Format {
			return read(a)
		}
		upgraded, err := c.upgradeAgent(a)
		if err != nil {
			return err
		}
		return read(upgraded)
	})
}

func (c Config) upgradeAgent(old archive) (archive, error) {
	c.Seed = 0 // so that evaluating and resuming get the same agent
	agent, err := c.newAgent()
	if err != nil {
		return old, err
	}
	if err := learn.Load(agent, old.load); err != nil {
		return old, err
	}
	if err := learn.LoadReplay(agent, old.loadReplay); err != nil {
		return old, err
	}
	var file bytes.Buffer
	w := zip.NewWriter(&file)
	err = checkpoint{state: agent.State().Under("agent"), replay: replayOf(agent)}.addTo(w)
	for _, array := range old.File {
		if !strings.HasPrefix(array.Name, "agent/") && array.Name != "replay.npy" {
			err = cmp.Or(err, w.Copy(array))
		}
	}
	if err := cmp.Or(err, w.Close()); err != nil {
		return old, err
	}
	r, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	return archive{r, old.format}, err
}

// keepOriginals copies the settings and the checkpoint of an earlier format to
// names such as checkpoint.format1.npz, before training replaces them.
func (f *folder) keepOriginals(format int) error {
	for _, name := range []string{configFile, checkpointFile} {
		original, err := atomicfile.Open(filepath.Join(f.Name(), name))
		if err != nil {
			return err
		}
		kept := strings.Replace(name, ".", fmt.Sprintf(".format%d.", format), 1)
		err = atomicfile.Stream(f.Root, kept, func(w io.Writer) error {
			_, err := io.Copy(w, original)
			return err
		})
		if err := cmp.Or(err, original.Close()); err != nil {
			return err
		}
	}
	return nil
}
