package sweep

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/caliber/caliber/internal/atomicfile"
)

// A sweep's folder holds a folder for each run, and these.
const (
	planFile = "sweep.json"
	logsDir  = "logs"   // NAME.log: all that a run printed
	stateDir = ".state" // NAME.json and NAME.lock for each run, inputs-DIGEST.json and slurm.json
)

// format numbers the layout of a sweep's folder.
const format = 1

// A Folder is a sweep's place on disk. Its plan is only ever used to read
// results: what runs comes from the sweep file.
type Folder struct {
	Dir    string `json:"-"`
	Format int    `json:"format"`
	Plan
}

// Is reports whether dir is the folder of a sweep.
func Is(dir string) bool {
	return exists(filepath.Join(dir, planFile))
}

// Open reads the folder of a sweep.
func Open(dir string) (*Folder, error) {
	f := &Folder{Dir: dir}
	if err := readJSON(filepath.Join(dir, planFile), f); err != nil {
		return nil, err
	}
	if f.Format != format {
		return nil, fmt.Errorf("%s has format %d, and this Caliber reads format %d", dir, f.Format, format)
	}
	for _, r := range f.Runs {
		if !filepath.IsLocal(r.Name) || filepath.Base(r.Name) != r.Name {
			return nil, fmt.Errorf("%s: %q is not the name of a run", filepath.Join(dir, planFile), r.Name)
		}
	}
	return f, nil
}

// In returns the plan in a folder: a new one, or one to continue.
func (p *Plan) In(dir string) *Folder { return &Folder{dir, format, *p} }

// save records the plan, and the inputs of its runs.
func (f *Folder) save() error {
	err := cmp.Or(writeJSON(filepath.Join(f.Dir, planFile), f), os.MkdirAll(filepath.Join(f.Dir, logsDir), 0o777), os.MkdirAll(filepath.Join(f.Dir, stateDir), 0o777))
	for _, r := range f.Runs {
		if err == nil && r.Seed == f.Runs[0].Seed && len(r.inputs) > 0 {
			err = writeJSON(inputsPath(f.Dir, r.Digest), r.inputs)
		}
	}
	return err
}

// checkLinks refuses a folder in which a link would lead one of the plan's writes
// outside, as in a folder from someone else. Runs are written by other processes
// and logs by Slurm, so this cannot be left to the writes themselves.
func (p *Plan) checkLinks(dir string) error {
	root, err := os.OpenRoot(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer root.Close()
	written := map[string]bool{logsDir: true, "figures": true}
	for _, r := range p.Runs {
		written[r.Name] = true
	}
	for _, folder := range []string{".", stateDir, logsDir} {
		entries, _ := fs.ReadDir(root.FS(), folder) // it may be missing
		for _, e := range entries {
			ours := folder != "." || written[e.Name()] || strings.HasPrefix(e.Name(), ".")
			if e.Type()&fs.ModeSymlink == 0 || !ours {
				continue
			}
			name := filepath.Join(folder, e.Name())
			if _, err := root.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%s is a link that leads out of the sweep's folder; remove it, or move what it names to its place", filepath.Join(dir, name))
			}
		}
	}
	return nil
}

// Latest returns the first of some folders that holds a sweep of the plan's file
// and that it [Plan.Fits]. If there is none it returns "", with the first Conflict, if any.
func (p *Plan) Latest(ctx context.Context, dirs []string) (dir string, err error) {
	var first error
	for _, dir := range dirs {
		if !Is(dir) {
			continue
		}
		old, err := Open(dir)
		if err != nil {
			return "", err
		}
		if old.Source != p.Source && exists(old.Source) {
			continue // it is of another file with this name
		}
		err = p.Fits(ctx, dir)
		if !errors.As(err, new(Conflict)) {
			return dir, err
		}
		first = cmp.Or(first, fmt.Errorf("%s: %w", dir, err))
	}
	return "", first
}

// A Conflict says why a plan does not fit a folder.
type Conflict string

func (c Conflict) Error() string { return string(c) }

// Fits returns a Conflict unless the sweep in dir can go on under the plan without
// losing or mislabelling a result, or pooling those of two versions of the program.
// The plan may add runs, and may drop those
// that are neither done nor under way; their folders stay.
func (p *Plan) Fits(ctx context.Context, dir string) error {
	f, err := Open(dir)
	if err := cmp.Or(err, p.checkLinks(dir)); err != nil {
		return err
	}
	changed := func(name, digest string) error {
		if path, _ := changedInput(dir, digest, false); path != "" {
			return Conflict(path + " has changed since its run " + name + " began")
		}
		return Conflict("its run " + name + " has other settings or input files")
	}
	old, err := f.Survey(ctx)
	if err != nil {
		return err
	}
	planned, unfinished := map[string]Run{}, false
	var otherVersion error
	for _, r := range p.Runs {
		planned[r.Name] = r
		record, err := f.job(r).record()
		if err != nil {
			return err
		}
		if record.Digest != r.Digest && !isEmpty(f.job(r).out()) {
			return changed(r.Name, record.Digest)
		}
		if record.Status != Done || isEmpty(f.job(r).out()) {
			unfinished = true
		} else if record.Version != p.version {
			otherVersion = Conflict("its run " + r.Name + " was done by another version of Caliber, so new runs would not compare with it")
		}
	}
	if unfinished && otherVersion != nil {
		return otherVersion
	}
	for i, r := range f.Runs {
		now, kept := planned[r.Name]
		switch status := old[i].Status; {
		case status == Waiting || status == Failed || status == Stopped:
		case !kept:
			return Conflict("its run " + r.Name + " is not in " + filepath.Base(p.Source))
		case now.Digest != r.Digest:
			return changed(r.Name, r.Digest)
		}
	}
	return nil
}

func isEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) == 0
}

func readJSON(path string, dst any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, dst); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	return nil
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(text, '\n'))
}
