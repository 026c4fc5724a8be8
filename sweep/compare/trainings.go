package compare

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
)

// A training is a run outside a sweep, with all its settings.
type training struct {
	Run
	name   string
	config []sweep.Label
}

// modelFile is a run's copy of its YAML model.
const modelFile = "model.yaml"

// addTrainings groups runs by their settings. A seed that is repeated with the
// same settings is no new evidence, so only its first run counts.
func (f *Found) addTrainings(from []source) error {
	all, failures := make([]training, len(from)), make([]error, len(from))
	parallel.For(len(from), func(i int) { all[i], failures[i] = newTraining(from[i]) })
	if err := cmp.Or(failures...); err != nil {
		return err
	}
	keys, first := distinguishingKeys(all), map[string]string{}
	for _, t := range all {
		if t.name != "" {
			t.Labels = []sweep.Label{{Key: sourceKey, Value: t.name}}
		}
		for _, key := range keys[t.name] {
			if value := label(t.config, key); value != "" {
				t.Labels = append(t.Labels, sweep.Label{Key: key, Value: value})
			}
		}
		id := fmt.Sprintf("%q %s", t.Labels, t.Seed)
		if other, repeated := first[id]; repeated && t.Status == sweep.Done {
			f.Notes = append(f.Notes, fmt.Sprintf("%s is left out: it has the seed and settings of %s. To compare them, write NAME=PATH for each.", t.Name, other))
			continue
		} else if t.Status == sweep.Done {
			first[id] = t.Name
		}
		f.Runs = append(f.Runs, t.Run)
	}
	return nil
}

func newTraining(at source) (training, error) {
	t := training{Run: Run{Name: at.path, Status: sweep.Stopped}, name: at.name}
	config, err := settings.Read(filepath.Join(at.path, "config.yaml"))
	if err != nil {
		return t, err
	}
	var head struct {
		Format, Steps int
		Seed          string
		Spec          struct {
			EpisodeSteps int `yaml:"episode_steps"`
		}
	}
	if err := config.Peek(&head); err != nil {
		return t, err
	}
	if head.Format < 1 || head.Format > run.Format {
		return t, fmt.Errorf("%s has format %d, and this Caliber reads up to format %d", at.path, head.Format, run.Format)
	}
	for _, l := range config.Without("format", "version", "seed", "checkpoint_seconds").Flat() {
		t.config = append(t.config, sweep.Label{Key: l.Key, Value: l.Value.String()})
	}
	// Files of one name may hold different models.
	if model, err := os.ReadFile(filepath.Join(at.path, modelFile)); err == nil {
		t.config = append(t.config, sweep.Label{Key: modelFile, Value: fmt.Sprintf("#%08x", crc32.ChecksumIEEE(model))})
	} else if !errors.Is(err, fs.ErrNotExist) {
		return t, err
	}
	if err := t.readTraining(at.path); err != nil {
		return t, err
	}
	// The run is over if no further episode need end within its steps, or it ended early.
	reached, longest := 0, head.Spec.EpisodeSteps
	for _, e := range t.Curve {
		reached, longest = e.Step, max(longest, e.Length)
	}
	t.Seed = head.Seed
	if reached+longest > head.Steps || run.Finished(at.path) {
		t.Status = sweep.Done
	}
	return t, nil
}

// distinguishingKeys returns, for each name that the user gave, few keys that tell all
// its runs' settings apart. A key that follows from earlier ones, as an agent's
// defaults do from the agent, is left out.
func distinguishingKeys(all []training) map[string][]string {
	byName := map[string][]training{}
	for _, t := range all {
		byName[t.name] = append(byName[t.name], t)
	}
	distinguishing := map[string][]string{}
	for name, runs := range byName {
		var keys []string
		for _, t := range runs {
			for _, l := range t.config {
				keys = appendNew(keys, l.Key)
			}
		}
		classes, count := make([]string, len(runs)), 1
		for _, key := range keys {
			finer := make([]string, len(runs))
			for i, t := range runs {
				finer[i] = classes[i] + strconv.Quote(label(t.config, key))
			}
			if n := len(slices.Compact(slices.Sorted(slices.Values(finer)))); n > count {
				classes, count, distinguishing[name] = finer, n, append(distinguishing[name], key)
			}
		}
		if name == "" && distinguishing[name] == nil {
			distinguishing[name] = []string{"task_name", "agent"}
		}
	}
	return distinguishing
}
