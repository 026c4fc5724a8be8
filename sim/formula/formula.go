// Package formula makes a system of equations written in a YAML file:
//
//	dt: 0.05
//	parameters: {goal_x: 3, goal_y: 2}
//	states: {x: 0, y: 0, heading: 0}          # with their starting values
//	actions: {speed: [-1, 1], turn: [-1, 1]}  # with their bounds
//	derivatives:
//	  x: speed * cos(heading)
//	  y: speed * sin(heading)
//	  heading: turn
//	cost: (x - goal_x)^2 + (y - goal_y)^2
//
// The formulas are compiled to calls of package vec, on a row of samples each.
// docs/models.md lists every key and function.
package formula

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// document is the layout of the file.
type document struct {
	Dt          float64                     `yaml:"dt" min:"0" max:"1e6"`
	Integrator  string                      `yaml:"integrator" oneof:"rk4 euler"`
	Substeps    int                         `yaml:"substeps" min:"1" max:"1e4"`
	Parameters  settings.Map[expression]    `yaml:"parameters"`
	States      states                      `yaml:"states"`
	Actions     settings.Map[[2]expression] `yaml:"actions"`
	Define      settings.Map[expression]    `yaml:"define"`
	Derivatives settings.Map[expression]    `yaml:"derivatives"`
	Cost        cost                        `yaml:"cost"`
	FinalCost   cost                        `yaml:"final_cost"`
	Done        expression                  `yaml:"done"`
	Safe        expression                  `yaml:"safe"`
	Backup      settings.Map[expression]    `yaml:"backup"`
	Nominal     settings.Map[expression]    `yaml:"nominal"`

	MuJoCo string                   `yaml:"mujoco"`
	Start  settings.Map[expression] `yaml:"start"`

	Reference      reference `yaml:"reference"`
	ReferenceSpeed float64   `yaml:"reference_speed" min:"0"`

	Scatter      settings.Map[expression] `yaml:"scatter"`
	Angles       settings.Node            `yaml:"angles"`
	Diffuse      settings.Node            `yaml:"diffuse"`
	EpisodeSteps int                      `yaml:"episode_steps" min:"1" max:"1e9"`
}

// symbols lists the names that the formulas of states and actions use.
func (d *document) symbols() []string {
	words := slices.Concat(d.Done.words, d.Safe.words)
	for _, e := range slices.Concat(d.Define, d.Derivatives, d.Backup, d.Cost.terms, d.FinalCost.terms) {
		words = append(words, e.Value.words...)
	}
	for _, e := range d.Reference.formulas {
		words = append(append(words, e.Value.words...), e.Key)
	}
	if d.Reference.columns != nil {
		words = append(append(words, d.Reference.names...), sim.Clock)
	}
	return words
}

// states is a map of names to starting values, or a list of names that start at 0.
type states settings.Map[expression]

// UnmarshalSetting implements settings.Unmarshaler.
func (s *states) UnmarshalSetting(name string, n settings.Node) error {
	if n.IsMap() {
		return n.Decode(name, (*settings.Map[expression])(s))
	}
	var names []string
	if err := n.Decode(name, &names); err != nil {
		return err
	}
	for _, key := range names {
		*s = append(*s, settings.Entry[expression]{Key: key, Value: literal(0), Node: n})
	}
	return nil
}

// A cost is one formula, or a map of names to the formulas that are added.
type cost struct {
	terms settings.Map[expression]
	named bool
}

// UnmarshalSetting implements settings.Unmarshaler.
func (c *cost) UnmarshalSetting(name string, n settings.Node) error {
	*c = cost{named: n.IsMap()}
	if c.named {
		return n.Decode(name, &c.terms)
	}
	c.terms = settings.Map[expression]{{Key: name, Node: n}}
	return n.Decode(name, &c.terms[0].Value)
}

// A Term is a named part of a cost.
type Term struct {
	Name    string
	Program *Program
}

func literal(x float64) expression { return expression{tree: &ast.FloatNode{Value: x}} }

// A File is a model as it was read, with parameters that can still be changed.
type File struct {
	// Parameters points to a struct with one float64 for each parameter that is a
	// plain number, tagged with its name, so that it can stand among settings.
	Parameters any `yaml:",inline"`

	path      string
	document  document
	names     []string  // of the fields of Parameters
	mechanism Mechanism // once MuJoCo has been started
}

// Read reads a model and checks all of it. An error names the line and the symbol.
func Read(path string) (*File, error) {
	return load(path, func(d *document) error { return settings.Load(path, d) })
}

// Parse is Read for a text, such as Source returns, which errors call by a name.
func Parse(name, text string) (*File, error) {
	return load(name, func(d *document) error {
		layers, err := settings.ReadText(name, text)
		return cmp.Or(err, layers.Apply(d))
	})
}

func load(path string, decode func(*document) error) (*File, error) {
	f := &File{path: path, document: document{Integrator: "rk4", Substeps: 1, EpisodeSteps: 200}}
	if err := decode(&f.document); err != nil {
		return nil, err
	}
	if r := &f.document.Reference; r.path != "" {
		if err := r.read(f.beside(r.path)); err != nil {
			return nil, err
		}
	}
	var fields []reflect.StructField
	var values []float64
	for _, p := range f.document.Parameters {
		if x, err := new(scope).number(p.Value); err == nil && !math.IsInf(x, 0) { // the others follow from these
			tag := reflect.StructTag(fmt.Sprintf(`yaml:%q help:"a parameter of the model"`, p.Key))
			fields = append(fields, reflect.StructField{Name: "P" + strconv.Itoa(len(fields)), Type: reflect.TypeFor[float64](), Tag: tag})
			f.names, values = append(f.names, p.Key), append(values, x)
		}
	}
	f.Parameters = reflect.New(reflect.StructOf(fields)).Interface()
	for i, x := range values {
		f.parameter(i).SetFloat(x)
	}
	if _, err := f.Model(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) parameter(i int) reflect.Value { return reflect.ValueOf(f.Parameters).Elem().Field(i) }

// Set changes a parameter, for the models made afterwards.
func (f *File) Set(name string, x float64) error {
	return settings.Of(name, x).Apply(f)
}

// SetDt changes the seconds per step, for the models made afterwards. Substeps are added
// so that none is longer than the file's.
func (f *File) SetDt(dt float64) {
	d := &f.document
	if d.MuJoCo == "" {
		d.Substeps = int(min(max(math.Ceil(float64(d.Substeps)*dt/d.Dt-1e-6), 1), 1e4))
	} else if f.mechanism != nil && f.mechanism.Spec().Dt != dt {
		f.mechanism = nil
	}
	d.Dt = dt
}

// A Model is a sim.System with the other formulas of its file. Those that the file
// does not give are nil.
type Model struct {
	// Cost prices one step, from its action and the state after it.
	// CostTerms sum to it.
	Cost      *Program
	CostTerms []Term
	// FinalCost prices the last state of a rollout. Done is not 0 at a state that
	// ends one.
	FinalCost, Done *Program
	// Viable is below 0 where an ending is a failure: it is no goal, and it has a price or
	// forfeits a bonus.
	Viable *Program
	// Safe is at least 0 in safe states. Backup gives the actions of a policy that
	// stays in them.
	Safe, Backup *Program
	// Nominal is the action at which the system rests. Reference gives the value that some
	// coordinates of the state are to follow.
	Nominal   []float64
	Reference map[int]*Program

	// Scatter is how far each coordinate of an episode's start may lie from the usual one.
	Scatter []float64
	// Angles and Diffuse list the coordinates that are angles, and those whose
	// path entropy counts.
	Angles, Diffuse []int
	EpisodeSteps    int

	spec      sim.Spec
	mechanism Mechanism // in place of the substep
	substep   *Program  // the state after one of the substeps
	substeps  int
	ambiguous error // of CheckEnding
}

// Spec implements sim.System.
func (m *Model) Spec() sim.Spec {
	s := m.spec
	s.Low, s.High, s.Start = slices.Clone(s.Low), slices.Clone(s.High), slices.Clone(s.Start)
	return s
}

// Stepper implements sim.System.
func (m *Model) Stepper(samples int) sim.Step {
	if m.mechanism != nil {
		return m.mechanism.Stepper(samples)
	}
	return sim.Repeat(m.substep.evaluator(samples), m.substeps, len(m.spec.States), samples)
}

// IsPath reports whether a name is that of a YAML file.
func IsPath(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".yaml") || strings.HasSuffix(name, ".yml")
}
