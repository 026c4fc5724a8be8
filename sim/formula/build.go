package formula

import (
	"fmt"
	"math"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// A builder makes a Model of a File, and keeps the first error.
type builder struct {
	scope
	path string
	err  error
}

// Model compiles the file with its present parameters.
func (f *File) Model() (_ *Model, err error) {
	d := &f.document
	if d.MuJoCo != "" {
		if d, err = f.withMechanism(); err != nil {
			return nil, err
		}
	} else if len(d.Start) > 0 {
		return nil, d.Start[0].Node.Errorf("start is for an MJCF model; write starting values as states: {%s: ...}", d.Start[0].Key)
	}
	if d.Dt == 0 || len(d.States) == 0 || len(d.Actions) == 0 {
		return nil, fmt.Errorf("%s: a model needs dt, states and actions, and has no %s", f.path, d.missing())
	}
	b := builder{path: f.path}
	starts, derivatives := b.declare(f, d)
	m := &Model{
		spec:         sim.Spec{States: b.states, Actions: b.actions, Dt: d.Dt},
		substeps:     d.Substeps,
		mechanism:    f.mechanism,
		EpisodeSteps: d.EpisodeSteps,
	}
	for _, start := range starts {
		m.spec.Start = append(m.spec.Start, b.finite(start.Value))
	}
	for _, a := range d.Actions {
		low, high := b.finite(a.Value[0]), b.finite(a.Value[1])
		if low > high {
			b.keep(a.Node.Errorf("actions.%s: the lower bound, %g, is above the upper, %g", a.Key, low, high))
		}
		m.spec.Low, m.spec.High = append(m.spec.Low, low), append(m.spec.High, high)
	}
	m.Angles, m.Diffuse = b.coordinates("angles", d.Angles), b.coordinates("diffuse", d.Diffuse)
	if m.mechanism != nil {
		m.mechanism.Derive(m.spec.Start)
		b.unused = m.mechanism.Unused()
		if d.Angles.IsZero() {
			m.Angles = m.mechanism.Angles()
		}
	}
	stepCost, tracked := d.Cost, b.declareReference(d, m.Angles)
	if tracking := b.track(m, &d.Reference, tracked); stepCost.terms == nil && tracked != nil {
		if tracking.terms == nil {
			b.keep(d.Reference.node.Errorf("reference: there is no cost, and none of %v is a state", tracked))
		}
		stepCost = tracking
	}
	for _, p := range d.Parameters {
		b.program(nothing, p.Value)
	}
	for _, e := range d.Define {
		b.program(stateAndAction, e.Value)
	}
	if m.mechanism == nil {
		if rates := b.program(stateAndAction, b.each("derivatives", derivatives, b.states, false)...); b.err == nil {
			m.substep = rates.integrate(integrators[d.Integrator], d.Dt/float64(d.Substeps))
		}
	}
	m.Cost, m.CostTerms = b.cost(stateAndAction, stepCost)
	m.FinalCost, _ = b.cost(state, d.FinalCost)
	if m.Done = b.program(state, d.Done); b.err == nil {
		b.sortEndings(m, d.Done)
	}
	if len(d.Backup) > 0 {
		m.Backup = b.program(state, b.each("backup", d.Backup, b.actions, false)...)
	}
	for _, e := range b.each("scatter", d.Scatter, b.states, true) {
		m.Scatter = append(m.Scatter, b.finite(e))
	}
	if len(d.Nominal) > 0 {
		for _, e := range b.each("nominal", d.Nominal, b.actions, true) {
			m.Nominal = append(m.Nominal, b.finite(e))
		}
	}
	safe := d.Safe
	b.program(state, safe) // as written, so that errors speak of what the user sees
	if b.err == nil {
		safe.tree = b.margin(safe.tree)
	}
	m.Safe = b.program(state, safe)
	if b.err != nil {
		return nil, b.err
	}
	return m, nil
}

func (d *document) missing() string {
	if len(d.States) == 0 {
		return "states"
	} else if len(d.Actions) == 0 {
		return "actions"
	}
	return "dt"
}

func (b *builder) keep(err error) {
	if b.err == nil {
		b.err = err
	}
}

// declare fills the scope. It returns the starts and derivatives of the states,
// with the clock's if it is needed.
func (b *builder) declare(f *File, d *document) (starts states, derivatives settings.Map[expression]) {
	b.numbers, b.definitions, b.curves = map[string]float64{}, map[string]expression{}, map[string]curve{}
	taken := map[string]bool{}
	take := func(name string, n settings.Node) string {
		switch {
		case !isName(name):
			b.keep(n.Errorf("%q cannot be a name in a formula", name))
		case name == sim.Clock:
			b.keep(n.Errorf("%q is the time; choose another name", name))
		case taken[name]:
			b.keep(n.Errorf("%q is declared twice", name))
		}
		taken[name] = true
		return name
	}
	for _, e := range d.States {
		b.states = append(b.states, take(e.Key, e.Node))
	}
	for _, e := range d.Actions {
		b.actions = append(b.actions, take(e.Key, e.Node))
	}
	for _, e := range slices.Concat(d.Parameters, d.Define) {
		if i := slices.Index(f.names, take(e.Key, e.Node)); i >= 0 {
			b.numbers[e.Key] = f.parameter(i).Float()
		} else {
			b.definitions[e.Key] = e.Value
		}
	}
	if !taken["dt"] {
		b.numbers["dt"] = d.Dt
	}

	if !slices.Contains(d.symbols(), sim.Clock) {
		return d.States, d.Derivatives
	}
	b.states = append(b.states, sim.Clock)
	return slices.Concat(d.States, states{{Key: sim.Clock, Value: literal(0)}}),
		slices.Concat(d.Derivatives, settings.Map[expression]{{Key: sim.Clock, Value: literal(1)}})
}

// given returns a section's formula for each of the names, with no tree where it has none.
func (b *builder) given(section string, entries settings.Map[expression], names []string) []expression {
	formulas := make([]expression, len(names))
	for _, e := range entries {
		if i := slices.Index(names, e.Key); i >= 0 {
			formulas[i] = e.Value
		} else {
			b.keep(e.Node.Errorf("%s: unknown name %q%s", section, e.Key, settings.Suggest(e.Key, names)))
		}
	}
	return formulas
}

// each returns a section's formula for each of the names. One that it leaves out
// is 0 if they are optional, and otherwise an error.
func (b *builder) each(section string, entries settings.Map[expression], names []string, optional bool) []expression {
	formulas := b.given(section, entries, names)
	for i, e := range formulas {
		if e.tree != nil {
			continue
		}
		formulas[i] = literal(0)
		if optional {
			continue
		}
		if len(entries) == 0 {
			b.keep(fmt.Errorf("%s: there are no %s", b.path, section))
		} else {
			b.keep(entries[0].Node.Errorf("%s has no formula for %q", section, names[i]))
		}
	}
	return formulas
}

func (b *builder) program(reach reach, formulas ...expression) *Program {
	p, err := b.compile(reach, formulas...)
	b.keep(err)
	return p
}

// cost compiles the sum of a cost's terms, and each by itself. The terms of a single
// formula are its summands, named as they are written.
func (b *builder) cost(reach reach, c cost) (sum *Program, terms []Term) {
	var whole expression
	for i, term := range c.terms {
		terms = append(terms, Term{term.Key, b.program(reach, term.Value)})
		if i == 0 {
			whole = term.Value
		} else {
			whole.tree = &ast.BinaryNode{Operator: "+", Left: whole.tree, Right: term.Value.tree}
		}
	}
	sum = b.program(reach, whole)
	if parts := summands(whole.tree); b.err == nil && !c.named && len(parts) <= maxTerms {
		terms = nil
		for _, part := range parts {
			whole.tree = part
			terms = append(terms, Term{part.String(), b.program(reach, whole)})
		}
	}
	return sum, terms
}

// maxTerms limits the summands of a formula that are told apart.
const maxTerms = 12

func summands(node ast.Node) []ast.Node {
	n, ok := node.(*ast.BinaryNode)
	switch {
	case node == nil:
		return nil
	case !ok || n.Operator != "+" && n.Operator != "-":
		return []ast.Node{node}
	case n.Operator == "+":
		return append(summands(n.Left), n.Right)
	}
	terms := summands(n.Left)
	last := &terms[len(terms)-1] // as in 1 - cos(angle), a difference is one term
	*last = &ast.BinaryNode{Operator: "-", Left: *last, Right: n.Right}
	return terms
}

func (b *builder) finite(e expression) float64 {
	x, err := b.number(e)
	b.keep(err)
	if math.IsInf(x, 0) {
		b.keep(e.errorf("it must be finite"))
	}
	return x
}

// coordinates numbers a list of the states' names.
func (b *builder) coordinates(key string, n settings.Node) (numbers []int) {
	var names []string
	b.keep(n.Decode(key, &names))
	for _, name := range names {
		numbers = append(numbers, slices.Index(b.states, name))
		if !slices.Contains(b.states, name) {
			b.keep(n.Errorf("%s: unknown state %q%s", key, name, settings.Suggest(name, b.states)))
		}
	}
	return numbers
}

// isName reports whether the parser takes all of a word for a symbol.
func isName(word string) bool {
	tree, err := parser.Parse(word)
	if err != nil {
		return false
	}
	symbol, ok := tree.Node.(*ast.IdentifierNode)
	return ok && symbol.Value == word
}
