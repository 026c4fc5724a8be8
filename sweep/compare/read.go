package compare

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
)

// sourceKey labels runs by the name that the user gave, or by their files'.
const sourceKey = "source"

// OfSweep compares the runs of a sweep in the given states.
func OfSweep(f *sweep.Folder, states sweep.States) (*Comparison, error) {
	runs, err := sweepRuns(f, states)
	if err != nil {
		return nil, err
	}
	return New(runs, f.Analysis)
}

func sweepRuns(f *sweep.Folder, states sweep.States) ([]Run, error) {
	runs, failures := make([]Run, len(f.Runs)), make([]error, len(f.Runs))
	parallel.For(len(runs), func(i int) {
		planned, s := f.Runs[i], states[i]
		r := Run{Name: planned.Name, Labels: planned.Labels, Seed: strconv.FormatUint(planned.Seed, 10), Status: s.Status, Error: s.Error}
		if planned.Trains() {
			if err := r.readTraining(filepath.Join(f.Dir, r.Name)); s.Status == sweep.Done {
				failures[i] = err
			}
			var evaluation Run
			evaluation.addResults("", s.Evaluation)
			if s.Evaluation != nil {
				r.Values = []Value{{evalReturn, evaluation.value("mean")}}
			}
		} else {
			r.addResults("", s.Result)
		}
		for k, words := range planned.Analyses {
			if k < len(s.Findings) && s.AnalysisDigest == planned.AnalysisDigest {
				r.addResults(words[0]+".", s.Findings[k])
			}
		}
		runs[i] = r
	})
	return runs, cmp.Or(failures...)
}

// readTraining reads the curves in a run folder.
func (r *Run) readTraining(dir string) (err error) {
	points, unreadable := run.ReadEvaluations(dir)
	for _, p := range points {
		r.Evaluations = append(r.Evaluations, run.Episode{Episode: learn.Episode{Step: p.Step, Return: p.Mean}, Seconds: p.Seconds})
	}
	r.own = true
	r.Curve, err = run.ReadEpisodes(dir)
	return cmp.Or(err, unreadable)
}

// verdictKeys name the results of analyses that are one of a few phrases.
var verdictKeys = []string{"selection", "motion", "timing"}

// addResults adds the numbers, truth values and verdicts of a JSON object, in
// order, with dotted names for those of inner objects. null is a number not known.
func (r *Run) addResults(prefix string, object json.RawMessage) {
	d := json.NewDecoder(bytes.NewReader(object))
	if open, _ := d.Token(); open != json.Delim('{') {
		return
	}
	for d.More() {
		var raw json.RawMessage
		token, _ := d.Token()
		if d.Decode(&raw) != nil {
			return
		}
		key, text := fmt.Sprint(token), ""
		x, err := strconv.ParseFloat(cmp.Or(map[string]string{"false": "0", "true": "1", "null": "NaN"}[string(raw)], string(raw)), 64)
		switch {
		case key == "seed":
		case slices.Contains(verdictKeys, key) && json.Unmarshal(raw, &text) == nil:
			r.Verdicts = append(r.Verdicts, sweep.Label{Key: prefix + key, Value: text})
		case err == nil:
			r.Values = append(r.Values, Value{prefix + key, x})
		default:
			r.addResults(prefix+key+".", raw)
		}
	}
}

// Found is what [Read] finds.
type Found struct {
	Runs []Run
	// Analysis is that of the first sweep.
	Analysis sweep.Analysis
	Notes    []string
}

// A source is a path with the name that the user gave it, if any.
type source struct {
	name, path string
	discovered bool // it was found in a folder and not named
}

// Compare compares what was found. What a leaves empty comes from Analysis.
func (f Found) Compare(a sweep.Analysis) (*Comparison, error) {
	a.Measure, a.Threshold, a.Score = cmp.Or(a.Measure, f.Analysis.Measure), cmp.Or(a.Threshold, f.Analysis.Threshold), cmp.Or(a.Score, f.Analysis.Score)
	c, err := New(f.Runs, a)
	if err != nil {
		return nil, err
	}
	c.Notes = slices.Concat(f.Notes, c.Notes)
	if len(f.Runs) == 1 && run.Is(f.Runs[0].Name) {
		c.training = f.Runs[0].Name
	}
	return c, nil
}

// Read gathers the runs at some paths: sweeps, training runs, tables of other
// programs, and folders that hold any of those. NAME=PATH names a group, and PATH
// may then be a pattern.
func Read(paths []string, columns Columns) (Found, error) {
	var s sources
	for _, path := range paths {
		if err := s.add(path); err != nil {
			return Found{}, err
		}
	}
	var found Found
	for i, at := range s.sweeps {
		folder, err := sweep.Open(at.path)
		if err != nil {
			return found, err
		}
		states, err := folder.States()
		if err != nil {
			return found, err
		}
		runs, err := sweepRuns(folder, states)
		if err != nil {
			return found, err
		}
		if i == 0 {
			found.Analysis = folder.Analysis
		}
		for _, r := range runs {
			r.Name = filepath.Join(at.path, r.Name)
			if len(s.sweeps) > 1 || at.name != "" || len(r.Labels) == 0 {
				r.Labels = slices.Concat([]sweep.Label{{Key: sourceKey, Value: cmp.Or(at.name, s.shortName(at.path))}}, r.Labels)
			}
			found.Runs = append(found.Runs, r)
		}
	}
	if err := cmp.Or(found.addTrainings(s.trainings), found.addTables(s.tables, columns)); err != nil {
		return found, err
	}
	if len(found.Runs) == 0 {
		return found, fmt.Errorf("found no training run, sweep or table of step and return in %s", strings.Join(paths, ", "))
	}
	return found, nil
}

// sources are paths sorted by kind, each once.
type sources struct {
	sweeps, trainings, tables []source
	seen                      map[string]bool
}

func (s *sources) add(argument string) error {
	name, paths := "", []string{argument}
	if _, err := os.Stat(argument); err != nil {
		pattern := argument
		paths, _ = filepath.Glob(pattern)
		if paths == nil && strings.Contains(argument, "=") {
			name, pattern, _ = strings.Cut(argument, "=")
			if _, err := os.Stat(pattern); err == nil {
				paths = []string{pattern}
			} else {
				paths, _ = filepath.Glob(pattern)
			}
		}
		if paths == nil {
			return fmt.Errorf("%s: no such file or folder", argument)
		}
	}
	for _, path := range paths {
		if err := s.visit(source{name: name, path: filepath.Clean(path)}); err != nil {
			return err
		}
	}
	return nil
}

func (s *sources) visit(at source) error {
	resolved, err := filepath.EvalSymlinks(at.path)
	if err != nil {
		if at.discovered && errors.Is(err, fs.ErrNotExist) { // a broken link
			return nil
		}
		return err
	}
	resolved, _ = filepath.Abs(resolved)
	if s.seen[resolved] {
		return nil
	} else if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[resolved] = true
	info, err := os.Stat(at.path)
	switch _, noReport := os.Stat(filepath.Join(at.path, "report.html")); {
	case err != nil:
		return err
	case !info.IsDir():
		if !at.discovered || slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(filepath.Ext(at.path))) {
			s.tables = append(s.tables, at)
		}
	case sweep.Is(at.path):
		s.sweeps = append(s.sweeps, at)
	case run.Is(at.path):
		s.trainings = append(s.trainings, at)
	case noReport != nil || !at.discovered: // other results of Caliber's hold no curve
		entries, err := os.ReadDir(at.path)
		for _, e := range entries {
			if err == nil && !strings.HasPrefix(e.Name(), ".") {
				err = s.visit(source{at.name, filepath.Join(at.path, e.Name()), true})
			}
		}
		return err
	}
	return nil
}

// shortName is a sweep's folder name, or its path if another has that name.
func (s *sources) shortName(path string) string {
	if slices.ContainsFunc(s.sweeps, func(other source) bool { return other.path != path && filepath.Base(other.path) == filepath.Base(path) }) {
		return path
	}
	return filepath.Base(path)
}
