package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on a YAML file, far above any that is written by hand.
const (
	maxFileBytes = 8 << 20
	maxValues    = 4 << 20 // with aliases expanded
)

// A Node is a value as the user wrote it. A field of this type puts off the
// decoding, for a value that may take several forms.
type Node struct {
	kind   kind
	text   string // of a scalar
	quoted bool
	blank  bool     // null because nothing is written
	items  []Node   // of a list or a map
	keys   []string // of a map
	size   int      // the number of values below this one
	file   string   // "" on the command line
	line   int
}

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// IsZero reports whether the value is absent or null.
func (n Node) IsZero() bool { return n.kind == null }

// IsBlank reports whether a key has nothing after it, not even null.
func (n Node) IsBlank() bool { return n.blank }

// IsScalar reports whether the value is one word or number.
func (n Node) IsScalar() bool { return n.kind == scalar }

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.kind == list }

// IsMap reports whether the value is a map.
func (n Node) IsMap() bool { return n.kind == mapping }

// Decode stores the value in what dst points to. Errors call it name.
func (n Node) Decode(name string, dst any) error { return decoder{}.into(dst, name, n) }

// Errorf returns an error that starts with the value's file and line.
func (n Node) Errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if n.file == "" {
		return err
	}
	return fmt.Errorf("%s:%d: %w", n.file, n.line, err)
}

// String returns the value as it would follow "--set key=".
func (n Node) String() string {
	if n.kind == scalar && (!n.quoted || parseValue(strings.TrimSpace(n.text)).natural() == any(n.text)) {
		return n.text
	}
	return n.flow()
}

// flow returns the value as YAML on one line.
func (n Node) flow() string {
	parts := make([]string, len(n.items))
	for i, item := range n.items {
		parts[i] = item.flow()
		if n.kind == mapping {
			parts[i] = quote(n.keys[i]) + ": " + parts[i]
		}
	}
	switch n.kind {
	case null:
		return "null"
	case list:
		return "[" + strings.Join(parts, ", ") + "]"
	case mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	if _, isText := n.natural().(string); isText {
		return quote(n.text)
	}
	return n.text
}

// readNode parses a YAML file in UTF-8, or in UTF-16 with a byte order mark.
func readNode(path string) (Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return Node{}, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	switch {
	case err != nil:
		return Node{}, err
	case len(text) > maxFileBytes:
		return Node{}, fmt.Errorf("%s is larger than %d MB, the limit for a YAML file", path, maxFileBytes>>20)
	case !utf8.Valid(text) || slices.Contains(text, 0):
		return Node{}, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	case len(bytes.TrimSpace(text)) == 0: // as a failed export leaves it
		return Node{}, fmt.Errorf("%s is empty", path)
	}
	return parseNode(path, string(text))
}

func parseNode(file, text string) (Node, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if strings.Contains(text, "\u00a0") { // web pages lay text out with no-break spaces
		text = regexp.MustCompile(`(?m)(^|[:,-])[ \x{a0}]+`).ReplaceAllStringFunc(text, strings.NewReplacer("\u00a0", " ").Replace)
	}
	tree, err := parser.ParseBytes([]byte(text), 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		problem := syntax.GetMessage()
		if strings.Contains(problem, "'\t'") {
			problem = "it is indented with a tab; use spaces"
		}
		return Node{}, Node{file: file, line: syntax.GetToken().Position.Line}.Errorf("not valid YAML: %s", problem)
	} else if err != nil {
		return Node{}, Node{file: file, line: 1}.Errorf("not valid YAML: %w", err)
	}
	root := Node{file: file, line: 1}
	for _, doc := range tree.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		}
		n, err := (&converter{file, map[string]Node{}}).convert(doc.Body)
		if err != nil {
			return Node{}, err
		}
		if !root.IsZero() {
			return Node{}, n.Errorf("a second YAML document starts here; the file must hold one")
		}
		root = n
	}
	return root, nil
}

// A converter turns the parser's tree into Nodes, resolving aliases and merges.
type converter struct {
	file    string
	anchors map[string]Node
}

func (c *converter) convert(from ast.Node) (Node, error) {
	n := Node{file: c.file, line: from.GetToken().Position.Line}
	switch from := from.(type) {
	case *ast.NullNode:
		n.blank = from.Token.Type == token.ImplicitNullType
	case *ast.TagNode:
		inner, err := c.convert(from.Value)
		inner.quoted = from.Start.Value == "!!str"
		return inner, err
	case *ast.AnchorNode:
		inner, err := c.convert(from.Value)
		c.anchors[from.Name.GetToken().Value] = inner
		return inner, err
	case *ast.AliasNode:
		inner, ok := c.anchors[from.Value.GetToken().Value]
		if !ok {
			return n, n.Errorf("%s refers to no anchor; put text that starts with * in quotes", from)
		}
		return inner, nil
	case *ast.LiteralNode:
		n.kind, n.text, n.quoted = scalar, from.Value.Value, true
	case *ast.SequenceNode:
		n.kind = list
		for _, value := range from.Values {
			item, err := c.convert(value)
			if err != nil {
				return n, err
			}
			n.items, n.size = append(n.items, item), n.size+1+item.size
		}
	case ast.MapNode:
		n.kind = mapping
		if err := c.convertMap(&n, from); err != nil {
			return n, err
		}
	default:
		t := from.GetToken()
		n.kind, n.text, n.quoted = scalar, t.Value, t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType
	}
	if n.size > maxValues {
		return n, n.Errorf("more than %d values, the limit for a YAML file", maxValues)
	}
	return n, nil
}

func (c *converter) convertMap(n *Node, from ast.MapNode) error {
	add := func(key string, item Node) {
		n.keys, n.items, n.size = append(n.keys, key), append(n.items, item), n.size+1+item.size
	}
	var merged []Node
	for pairs := from.MapRange(); pairs.Next(); {
		item, err := c.convert(pairs.Value())
		if err != nil {
			return err
		}
		key := pairs.Key().GetToken()
		switch {
		case !pairs.Key().IsMergeKey():
			if item.kind != scalar {
				item.line = key.Position.Line
			}
			add(key.Value, item)
		case item.kind == list:
			merged = append(merged, item.items...)
		default:
			merged = append(merged, item)
		}
	}
	for _, m := range merged {
		if m.kind != mapping {
			return m.Errorf("<< merges maps only")
		}
		for i, key := range m.keys {
			if !slices.Contains(n.keys, key) {
				add(key, m.items[i])
			}
		}
	}
	return nil
}

// parseValue reads what follows "--set key=". It is YAML if it starts like a
// list, a map or a quotation, and otherwise taken as typed, so that paths and
// commands need no second layer of quotes.
func parseValue(text string) Node {
	if text == "null" {
		return Node{}
	}
	if text != "" && strings.ContainsRune(`[{"'`, rune(text[0])) {
		if n, err := parseNode("", text); err == nil {
			return n
		}
	}
	return Node{kind: scalar, text: text}
}
