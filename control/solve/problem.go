// Package solve reads problems as people write them, in YAML and tables, and
// hands them to the solvers. It is the solve command:
//
//	p, err := solve.Load("maze.yaml", "cost=0.1")
//	answer, err := p.KL(ctx)
//
// A program that already holds its chain, its points or its system can call packages
// kl, bridge, maxcal, pathint and pontryagin directly.
package solve

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caliber/caliber/control/bridge"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/internal/table"
	"github.com/caliber/caliber/traj"
)

// A Problem is a problem file. Each method solves one kind, and ignores the keys of the others.
type Problem struct {
	Transitions settings.Node `yaml:"transitions" help:"the passive chain: a matrix, or a table of from, to and probability"`
	Map         settings.Node `yaml:"map" help:"or a random walk on a picture or a text grid, where S and G mark starts and goals"`
	Rates       settings.Node `yaml:"rates" help:"or, for kl in continuous time, a matrix of rates, or a table of from, to and rate"`
	Horizon     *int          `yaml:"horizon" help:"number of steps; kl without it is first exit or average cost" min:"1" max:"1e7"`
	Duration    *float64      `yaml:"duration" help:"kl with rates: the time until the end" above:"0"`
	Cost        settings.Node `yaml:"cost" help:"kl: paid on leaving each state, or with rates per unit of time; 1 if a map with exits gives none"`
	FinalCost   settings.Node `yaml:"final_cost" help:"kl: paid at the horizon or on exit"`
	Terminal    settings.Node `yaml:"terminal" help:"kl: the states where a path exits"`
	Start       settings.Node `yaml:"start" help:"the first distribution, or with noise the first points"`
	End         settings.Node `yaml:"end" help:"bridge: the last distribution, or with noise the last points"`
	Noise       *float64      `yaml:"noise" help:"bridge between points: the variance that the prior gains in each coordinate, per unit of time" above:"0"`
	Snapshots   settings.Node `yaml:"snapshots" help:"in place of start and end: tables of points at several times, or one table with a time column"`
	Times       []float64     `yaml:"times" help:"of the snapshots, if not 0, 1, 2... or a column's"`
	Columns     columnList    `yaml:"columns" help:"the coordinates of the points; by default the columns of numbers that are nothing else"`
	Weight      string        `yaml:"weight" help:"the column of the points' weights, or none"`
	Label       string        `yaml:"label" help:"the column of labels to follow, or none"`
	ID          string        `yaml:"id" help:"the column that names the points, or none"`
	Time        string        `yaml:"time" help:"the column of times in one table of snapshots"`
	Unbalanced  settings.Node `yaml:"unbalanced" help:"lets mass appear and vanish at this price, POT's reg_m; or a price for start and one for end"`
	Strongest   int           `yaml:"strongest" help:"entries of the coupling to write for each point; 0 for all of a small one, or else 10" min:"0"`
	Coupling    bool          `yaml:"coupling" help:"put the whole coupling in the result"`
	Expect      []expectation `yaml:"expect" help:"maxcal: constraints, each with per_state or per_transition, and total"`
	Paths       int           `yaml:"paths" help:"sample paths to write" min:"0" max:"1e5"`
	Seed        uint64        `yaml:"seed" help:"seed of the sample paths"`
	Folder      string        `yaml:"folder" help:"that the paths of tables are relative to; by default that of the problem's file"`

	bridge.Settings `yaml:",inline"`
}

// A columnList is text for table.Select. It may be written as a list.
type columnList string

// UnmarshalSetting implements settings.Unmarshaler.
func (c *columnList) UnmarshalSetting(name string, n settings.Node) error {
	var list []string
	err := n.Decode(name, &list)
	*c = columnList(strings.Join(list, ","))
	return err
}

type expectation struct {
	PerState      settings.Node `yaml:"per_state"`
	PerTransition settings.Node `yaml:"per_transition"`
	Total         *float64      `yaml:"total"`
}

// Load reads a problem file, unless path is "", and then changes of the form key=value.
func Load(path string, changes ...string) (p *Problem, err error) {
	var file settings.Layers
	if path != "" {
		file, err = settings.Read(path)
	}
	if err != nil {
		return nil, err
	}
	for _, l := range file {
		if l.Value.IsBlank() { // or a forgotten cost would solve another problem
			return nil, l.Value.Errorf("%s has no value; give it one, or delete the line", l.Key)
		}
	}
	p = &Problem{Paths: 20, Settings: bridge.Defaults(), Folder: filepath.Dir(path)}
	return p, apply(p, file.Without("format", "version", "command"), changes)
}

// LoadSample is Load for [Problem.LearnKL]. A path that is not of a YAML file names the table of transitions.
func LoadSample(path string, changes ...string) (*Problem, error) {
	if ext := strings.ToLower(filepath.Ext(path)); path == "" || ext == ".yaml" || ext == ".yml" {
		return Load(path, changes...)
	}
	p, _ := Load("")
	p.Transitions = fileNode(path)
	return p, apply(p, nil, changes)
}

func apply(problem any, file settings.Layers, changes []string) error {
	set, err := settings.Parse(changes...)
	if err != nil {
		return err
	}
	return append(file, set...).Apply(problem)
}

// fileNode returns the value that names a file, or none for "".
func fileNode(path string) settings.Node {
	if path == "" {
		return settings.Node{}
	}
	return settings.Of("", path)[0].Value
}

// A reader reads a problem's tables, and records how.
type reader struct {
	*Problem
	choices []traj.Choice
}

func (r *reader) choose(what, format string, args ...any) {
	r.choices = append(r.choices, traj.Choice{What: what, How: fmt.Sprintf(format, args...)})
}

// open reads the table that a value names.
func (r *reader) open(n settings.Node) (*table.Table, error) {
	t, err := table.Open(r.path(n))
	if err != nil {
		return nil, err
	}
	if t.Commented > 0 {
		r.choose("left out", "%d rows of %s that are commented out", t.Commented, n.Text())
	}
	for _, row := range subheadings(t) {
		r.choose("left out", "the row %.60q of %s, taken for a heading", strings.Join(row, ","), n.Text())
	}
	return t, nil
}

// subheadings returns the rows between a table's names and its data, such as one of units.
func subheadings(t *table.Table) [][]string {
	if t.NameRow < 0 {
		return nil
	}
	return t.Preamble[t.NameRow+1:]
}

// openSamples is open for a table whose rows are samples. A spreadsheet's last row may sum them up.
func (r *reader) openSamples(n settings.Node) (*table.Table, error) {
	t, err := r.open(n)
	if err != nil {
		return nil, err
	}
	last := t.Len() - 1
	for column := range min(t.Width(), 2) {
		word := t.Text(last, column)
		isSummary := slices.Contains([]string{"total", "totals", "grandtotal", "sum", "mean", "average"}, table.Key(word))
		if isSummary && !slices.ContainsFunc(upTo(last), func(row int) bool { return t.Text(row, column) == word }) {
			return nil, t.Errorf(last, "the row %q looks like a summary of the others; delete it, or rename it if it is a sample", word)
		}
	}
	return t, nil
}

// path returns the file that a value names.
func (p *Problem) path(n settings.Node) string {
	if filepath.IsAbs(n.Text()) {
		return n.Text()
	}
	return filepath.Join(p.Folder, n.Text())
}

// locate says which key an error, if there is one, is about.
func locate(n settings.Node, key string, err error) error {
	if err == nil {
		return nil
	}
	return n.Errorf("%s: %w", key, err)
}

func missing(key, meaning string) error { return fmt.Errorf("the problem needs %s, %s", key, meaning) }
