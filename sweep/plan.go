// Package sweep runs every combination of seeds and settings in a sweep file,
// on this machine or through Slurm, and keeps their state in a folder so that
// running the file again does only what is missing.
//
// [Load] turns a file into a [Plan], [Plan.Validate] tries each combination,
// [Plan.In] gives the plan a [Folder], and [Folder.Run] does its runs, each in a
// process of the caliber program. Package compare has their statistics.
package sweep

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/caliber/caliber/internal/settings"
)

// maxRuns is the limit on the runs of one sweep.
const maxRuns = 100_000

// A Plan is the runs of a sweep file.
type Plan struct {
	Source string `json:"source"` // the file's absolute path; runs start in its folder
	Runs   []Run  `json:"runs"`
	Analysis
	Slurm Slurm `json:"-"`

	file    file
	program string // that validated it
	version string // of that program
}

// A Run is one combination with one seed.
type Run struct {
	Name   string  `json:"name"` // also of its folder
	Labels []Label `json:"labels"`
	Seed   uint64  `json:"seed"`
	// Args is the command line, less --seed, --threads and --out. Until the plan
	// is validated it is the file's command alone.
	Args []string `json:"args"`
	// Eval is what follows "eval RUN" after training, or nil for no evaluation.
	Eval []string `json:"eval,omitempty"`
	// Digest stands for everything that decides the result.
	Digest string `json:"digest"`
	// Analyses are what follows "analyze" for each analysis of the run's table, and
	// AnalysisDigest stands for their settings.
	Analyses       [][]string `json:"analyses,omitempty"`
	AnalysisDigest string     `json:"analysis_digest,omitempty"`

	assignments []assignment
	inputs      []input
}

// Settings returns what the file's set, variants and vary give the run, each as
// KEY=VALUE. Of two with one key, the later counts.
func (r Run) Settings() (all []string) {
	for _, a := range r.assignments {
		all = append(all, setting(a))
	}
	return all
}

func setting(a assignment) string { return strings.TrimLeft(a.Key, "-") + "=" + a.Value.String() }

// A Label is the value that a run gives to something that is varied.
type Label struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Trains reports whether the run is one of "train", and so can be resumed.
func (r Run) Trains() bool { return len(r.Args) > 0 && r.Args[0] == "train" }

// Load reads a sweep file.
func Load(path string) (*Plan, error) {
	f := file{Seeds: seeds{0}, EvalEpisodes: 5, Slurm: defaultSlurm()}
	if err := settings.Load(path, &f); err != nil {
		return nil, err
	}
	if len(f.Command) == 0 {
		return nil, fmt.Errorf("%s needs a command, such as \"command: train swimmer\"", path)
	}
	if err := f.Slurm.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if f.Command[0] == "train" && len(f.Analyze) > 0 {
		return nil, fmt.Errorf("%s: analyze follows simulate or control, whose runs are tables of motion", path)
	}
	source, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	p := &Plan{Source: source, Analysis: f.Analysis, Slurm: f.Slurm, file: f}
	combinations, err := f.combinations()
	if err != nil {
		return nil, err
	}
	// Seeds are outermost, so that an unfinished sweep compares all combinations.
	names := folderNames(combinations)
	for _, seed := range f.Seeds {
		for i, c := range combinations {
			p.Runs = append(p.Runs, Run{Name: fmt.Sprintf("%sseed=%d", names[i], seed), Labels: c.labels, Seed: seed, Args: f.Command, assignments: c.assignments})
		}
	}
	return p, nil
}

// A choice is some assignments and the labels that name them.
type choice struct {
	labels      []Label
	assignments []assignment
}

// combinations multiplies the variants by the values of each varied key.
func (f *file) combinations() ([]choice, error) {
	all := []choice{{assignments: f.Set}}
	multiply := func(at settings.Node, options []choice) error {
		if len(all)*len(options)*len(f.Seeds) > maxRuns {
			return at.Errorf("more than %d runs, the limit for one sweep", maxRuns)
		}
		var product []choice
		for _, a := range all {
			for _, b := range options {
				product = append(product, choice{slices.Concat(a.labels, b.labels), slices.Concat(a.assignments, b.assignments)})
			}
		}
		all = product
		return nil
	}
	if len(f.Variants) > 0 {
		options, err := f.variantChoices()
		if err != nil {
			return nil, err
		}
		if err := multiply(f.Variants[0].Node, options); err != nil {
			return nil, err
		}
	}
	for _, varied := range f.Vary {
		options, err := valueChoices(varied)
		if err != nil {
			return nil, err
		}
		if err := multiply(varied.Node, options); err != nil {
			return nil, err
		}
	}
	for _, c := range all {
		for _, a := range c.assignments {
			if advice, own := ownFlags[flagName(a.Key)]; own {
				return nil, a.Node.Errorf("%s cannot be set here; %s", a.Key, advice)
			}
		}
	}
	return all, nil
}

func (f *file) variantChoices() (options []choice, err error) {
	for _, v := range f.Variants {
		for _, e := range v.Value {
			if slices.ContainsFunc(f.Vary, func(varied assignment) bool { return flagName(varied.Key) == flagName(e.Key) }) {
				return nil, e.Node.Errorf("%s is set by the variant %q and is also under vary", e.Key, v.Key)
			}
		}
		options = append(options, choice{[]Label{{"variant", v.Key}}, v.Value})
	}
	return options, nil
}

func valueChoices(varied assignment) (options []choice, err error) {
	values := []settings.Node{varied.Value}
	switch {
	case varied.Value.IsMap():
		return nil, varied.Node.Errorf("vary.%s must be a list of values; name a setting in a section as %s.NAME", varied.Key, varied.Key)
	case varied.Value.IsScalar() && strings.Contains(varied.Value.String(), ","):
		return nil, varied.Node.Errorf("put the values of vary.%s in brackets: [%s]", varied.Key, varied.Value)
	case !varied.Value.IsScalar():
		if err := varied.Value.Decode("vary."+varied.Key, &values); err != nil {
			return nil, err
		}
	}
	if len(values) == 0 {
		return nil, varied.Node.Errorf("vary.%s has no values", varied.Key)
	}
	seen := map[string]bool{}
	for _, value := range values {
		var text string
		if value.Decode("", &text) != nil {
			text = value.String()
		}
		if seen[text] {
			return nil, value.Errorf("vary.%s lists %s twice", varied.Key, text)
		}
		seen[text] = true
		options = append(options, choice{[]Label{{varied.Key, text}}, []assignment{{Key: varied.Key, Value: value, Node: value}}})
	}
	return options, nil
}

type assignment = settings.Entry[settings.Node]

func flagName(key string) string { return strings.ReplaceAll(strings.TrimLeft(key, "-"), "_", "-") }

// ownFlags are the flags that the sweep gives or that make no sense in one.
var ownFlags = map[string]string{
	"seed": "list the seeds under seeds", "out": "the sweep names each run's folder",
	"threads": "give --threads and --jobs to caliber sweep, or slurm.cores",
	"resume":  "running the sweep again resumes its runs",
	"json":    "leave it out", "print-config": "use caliber sweep --dry-run", "help": "leave it out",
}

// folderNames returns "key=value," for each label of each combination. Where that
// is not safe in a shell and on every file system, or not distinct on those that
// ignore case, it is cleaned and ends in a digest.
func folderNames(combinations []choice) []string {
	const longest = 120
	unsafe := regexp.MustCompile(`[^\pL\pN_.+-]+`)
	names, used := make([]string, len(combinations)), map[string]bool{}
	for i, c := range combinations {
		var name, exact string
		for _, l := range c.labels {
			l = Label{norm.NFC.String(l.Key), norm.NFC.String(l.Value)}
			key := strings.TrimLeft(unsafe.ReplaceAllString(l.Key, "_"), "-.")
			name += fmt.Sprintf("%s=%.40s,", key, strings.Trim(unsafe.ReplaceAllString(l.Value, "_"), "_"))
			exact += l.Key + "=" + l.Value + ","
		}
		if name != exact || len(name) > longest || used[strings.ToLower(name)] {
			name = strings.ToValidUTF8(name[:min(len(name), longest)], "") + digest(c.labels)[:8] + ","
		}
		names[i], used[strings.ToLower(name)] = name, true
	}
	return names
}

func digest(parts ...any) string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}
