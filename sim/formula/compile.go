package formula

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/ast"
	exprfile "github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/parser/lexer"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/sim"
)

// maxInstructions limits one program, far above any model that is written by hand.
const maxInstructions = 100_000

// An expression is a formula with its place in the file.
type expression struct {
	name  string // its key, for errors
	node  settings.Node
	tree  ast.Node // nil if the file does not give it
	words []string // the identifiers in it
}

// UnmarshalSetting implements settings.Unmarshaler.
func (e *expression) UnmarshalSetting(name string, n settings.Node) error {
	var text string
	if err := n.Decode(name, &text); err != nil {
		return err
	}
	*e = expression{name: name, node: n}
	return e.parse(text)
}

// Compile returns the program of a formula over the names of states and actions, which
// may have forms such as goal[0] and tip.z. Errors begin with the formula's own name.
func Compile(name, text string, states, actions []string) (*Program, error) {
	e := expression{name: name}
	if err := e.parse(text); err != nil {
		return nil, err
	}
	return (&scope{states: states, actions: actions}).compile(stateAndAction, e)
}

// CompileMargin is Compile for a condition on the states, such as abs(x) < 2. Its result
// is at least 0 where the condition holds.
func CompileMargin(name, text string, states []string) (*Program, error) {
	s, e := &scope{states: states}, expression{name: name}
	if err := e.parse(text); err != nil {
		return nil, err
	}
	if _, err := s.compile(state, e); err != nil { // as written, so that errors speak of what the user sees
		return nil, err
	}
	e.tree = s.margin(e.tree)
	return s.compile(state, e)
}

func (e *expression) parse(text string) error {
	text = strings.NewReplacer("−", "-", "–", "-", "×", "*", "·", "*", "≤", "<=", "≥", ">=").Replace(text) // as pasted from a paper
	if strings.Contains(text, "//") || strings.Contains(text, "/*") {                                      // the parser would drop the rest
		return e.errorf("// and /* are not operators; for a whole quotient write floor(a / b)")
	}
	tree, err := parser.Parse(text)
	if syntax, ok := errors.AsType[*exprfile.Error](err); ok {
		return e.errorf("%s at character %d of %.80q", syntax.Message, syntax.From+1, text)
	} else if err != nil {
		return e.errorf("%w", err)
	}
	tokens, _ := lexer.Lex(exprfile.NewSource(text)) // the text has been parsed
	for _, token := range tokens {
		if token.Is(lexer.String) {
			return e.errorf("%.80q is text, not arithmetic", token.Value)
		} else if token.Is(lexer.Identifier) {
			e.words = append(e.words, token.Value)
		}
	}
	if grouped, err := parser.Parse(groupNegations(tokens)); err == nil { // it fails on "not in", which is refused later
		tree = grouped
	}
	e.tree = tree.Node
	return nil
}

// groupNegations brackets what follows each "not", up to the next "and" or "or".
// The parser alone would read "not x < 1" as "(not x) < 1".
func groupNegations(tokens []lexer.Token) string {
	var out strings.Builder
	open := []int{0} // brackets that we added, within each of the text's own
	for _, token := range tokens {
		last := len(open) - 1
		closes := token.Is(lexer.Bracket, ")", "]", "}")
		if closes || token.Is(lexer.EOF) || token.Is(lexer.Operator, "and", "&&", "or", "||", "?", ":", ",") {
			out.WriteString(strings.Repeat(")", open[last]))
			open[last] = 0
		}
		out.WriteString(" " + token.Value)
		switch {
		case token.Is(lexer.Operator, "not", "!"):
			out.WriteString("(")
			open[last]++
		case closes:
			open = open[:last]
		case token.Is(lexer.Bracket):
			open = append(open, 0)
		}
	}
	return out.String()
}

func (e expression) errorf(format string, args ...any) error {
	return e.node.Errorf("%s: %w", e.name, fmt.Errorf(format, args...))
}

// A scope holds the symbols that formulas may use.
type scope struct {
	states, actions []string
	numbers         map[string]float64
	definitions     map[string]expression
	curves          map[string]curve // of the clock
	unused          []string         // further names to suggest
}

// What a formula may depend on.
type reach int

const (
	nothing reach = iota
	state
	stateAndAction
)

// A compiler turns syntax trees into one Program.
type compiler struct {
	*Program
	scope   *scope
	reach   reach
	within  []expression // the formula at hand, after those that led to it
	defined map[string]value
	visits  int   // to nodes, of which a chain such as a < b < c shares some
	err     error // the first
}

// compile returns the program with one result per formula, or nil for a first
// formula that the file does not give.
func (s *scope) compile(reach reach, formulas ...expression) (*Program, error) {
	if len(formulas) == 0 || formulas[0].tree == nil {
		return nil, nil
	}
	p := &Program{states: len(s.states), actions: len(s.actions), emitted: map[instruction]int{}}
	c := compiler{Program: p, scope: s, reach: reach, defined: map[string]value{}}
	for _, e := range formulas {
		p.results = append(p.results, c.formula(e))
	}
	return p, c.err
}

// number evaluates a formula of parameters alone.
func (s *scope) number(e expression) (float64, error) {
	p, err := s.compile(nothing, e)
	if err != nil {
		return 0, err
	}
	return p.results[0].offset, nil
}

func (c *compiler) fail(format string, args ...any) value {
	if c.err == nil {
		c.err = c.within[len(c.within)-1].errorf(format, args...)
	}
	return constant(0)
}

func (c *compiler) formula(e expression) value {
	c.within = append(c.within, e)
	v := c.tree(e.tree)
	if math.IsNaN(v.offset) || math.IsNaN(v.scale) || math.IsInf(v.scale, 0) {
		c.fail("it is undefined, as after a division by zero")
	}
	c.within = c.within[:len(c.within)-1]
	return v
}

func (c *compiler) tree(node ast.Node) value {
	c.visits++
	if c.err != nil || max(len(c.code), c.visits/10) > maxInstructions {
		return c.fail("the formulas need more than %d operations", maxInstructions)
	}
	switch n := node.(type) {
	case *ast.IntegerNode:
		return constant(float64(n.Value))
	case *ast.FloatNode:
		return constant(n.Value)
	case *ast.BoolNode:
		return constant(map[bool]float64{true: 1}[n.Value])
	case *ast.IdentifierNode, *ast.MemberNode:
		if name := symbolName(n); name != "" {
			return c.symbol(name)
		}
	case *ast.UnaryNode:
		switch v := c.tree(n.Node); n.Operator {
		case "+":
			return v
		case "-":
			return v.times(-1)
		default:
			return c.apply("==", v, constant(0))
		}
	case *ast.BinaryNode:
		return c.operator(n.Operator, c.tree(n.Left), c.tree(n.Right))
	case *ast.ConditionalNode:
		return c.call("where", []ast.Node{n.Cond, n.Exp1, n.Exp2})
	case *ast.BuiltinNode:
		return c.call(n.Name, n.Arguments)
	case *ast.CallNode:
		return c.call(symbolName(n.Callee), n.Arguments)
	}
	return c.fail("it has a part that is not arithmetic, such as a list or a computed index")
}

// symbolName returns a name such as x, goal[0] or tip.z, or "" if the node is none.
func symbolName(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.MemberNode:
		owner := symbolName(n.Node)
		if index, ok := n.Property.(*ast.IntegerNode); ok && owner != "" {
			return fmt.Sprintf("%s[%d]", owner, index.Value)
		} else if field, ok := n.Property.(*ast.StringNode); ok && owner != "" {
			return owner + "." + field.Value
		}
	}
	return ""
}

func (c *compiler) operator(op string, v, w value) value {
	op = cmp.Or(map[string]string{"and": "&&", "or": "||"}[op], op)
	switch op {
	case "+":
		return c.add(v, w)
	case "-":
		return c.add(v, w.times(-1))
	case "*":
		return c.multiply(v, w)
	case "/":
		return c.divide(v, w)
	case "^", "**":
		return c.power(v, w)
	}
	if _, ok := primitives[op]; !ok {
		return c.fail("%q is not an arithmetic operator", op)
	}
	return c.apply(op, v, w)
}

func (c *compiler) call(name string, arguments []ast.Node) value {
	f, ok := primitives[name]
	if !ok {
		functions := slices.DeleteFunc(slices.Sorted(maps.Keys(primitives)), func(op string) bool { return !unicode.IsLetter(rune(op[0])) })
		return c.fail("unknown function %q; the functions are %s", name, strings.Join(functions, ", "))
	}
	var args []value
	for _, argument := range arguments {
		args = append(args, c.tree(argument))
	}
	for (name == "min" || name == "max") && len(args) > 2 {
		args = append(args[2:], c.apply(name, args[0], args[1]))
	}
	if len(args) != f.arity {
		return c.fail("%s is given %d arguments; it takes %d", name, len(args), f.arity)
	}
	if name == "pow" {
		return c.power(args[0], args[1])
	}
	return c.apply(name, args...)
}

func (c *compiler) symbol(name string) value {
	s := c.scope
	if x, ok := s.numbers[name]; ok {
		return constant(x)
	}
	if i := slices.Index(s.states, name); i >= 0 {
		if c.reach < state {
			return c.fail("%q is a state, but %s must be a constant", name, c.within[0].name)
		}
		return value{row: i, scale: 1}
	}
	if i := slices.Index(s.actions, name); i >= 0 {
		if c.reach < stateAndAction {
			return c.fail("%q is an action, which %s cannot depend on", name, c.within[0].name)
		}
		return value{row: len(s.states) + i, scale: 1}
	}
	if curve, ok := s.curves[name]; ok {
		if _, done := c.defined[name]; !done {
			c.defined[name] = c.emit(instruction{op: "interpolate", x: c.symbol(sim.Clock).row, a: float64(len(c.curves))})
			c.curves = append(c.curves, curve)
		}
		return c.defined[name]
	}
	if definition, ok := s.definitions[name]; ok {
		if _, done := c.defined[name]; !done {
			if slices.ContainsFunc(c.within, func(e expression) bool { return e.name == definition.name }) {
				return c.fail("%q is defined by way of itself", name)
			}
			c.defined[name] = c.formula(definition)
		}
		return c.defined[name]
	}
	if x, ok := map[string]float64{"pi": math.Pi, "inf": math.Inf(1)}[name]; ok {
		return constant(x)
	}
	known := slices.Concat(s.states, s.actions, slices.Sorted(maps.Keys(s.numbers)), slices.Sorted(maps.Keys(s.definitions)), slices.Sorted(maps.Keys(s.curves)), s.unused)
	return c.fail("unknown symbol %q%s", name, settings.Suggest(name, known))
}

// margin rewrites a condition as a number that is at least 0 where it holds, so
// that a filter can tell how near it is to failing. A number is left as it is.
func (s *scope) margin(node ast.Node) ast.Node {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		if definition, ok := s.definitions[n.Value]; ok {
			twin := "margin of " + n.Value
			if _, done := s.definitions[twin]; !done {
				s.definitions[twin] = definition // ends a cycle, which compile reports
				definition.tree = s.margin(definition.tree)
				s.definitions[twin] = definition
			}
			return &ast.IdentifierNode{Value: twin}
		}
	case *ast.UnaryNode:
		if n.Operator == "not" || n.Operator == "!" {
			return &ast.UnaryNode{Operator: "-", Node: s.margin(n.Node)}
		}
	case *ast.BinaryNode:
		both := func(f string) ast.Node {
			return &ast.BuiltinNode{Name: f, Arguments: []ast.Node{s.margin(n.Left), s.margin(n.Right)}}
		}
		switch n.Operator {
		case ">", ">=":
			return &ast.BinaryNode{Operator: "-", Left: n.Left, Right: n.Right}
		case "<", "<=":
			return &ast.BinaryNode{Operator: "-", Left: n.Right, Right: n.Left}
		case "==", "!=":
			return &ast.BinaryNode{Operator: "-", Left: n, Right: &ast.FloatNode{Value: 0.5}}
		case "and", "&&":
			return both("min")
		case "or", "||":
			return both("max")
		}
	}
	return node
}
