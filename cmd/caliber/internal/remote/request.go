package remote

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/caliber/caliber/internal/settings"
)

// A Request is a call of a command from Python.
type Request struct {
	Command   []string  `json:"command"` // such as analyze, msd
	Arguments []string  `json:"arguments"`
	Keywords  []Keyword `json:"keywords"`
}

// A Keyword argument stands for the command's flag of that name if it has one,
// and otherwise for a setting, so it carries its value in both forms.
type Keyword struct {
	Name  string   `json:"name"`
	Words []string `json:"words"` // nil for a map, which is always a setting
	YAML  string   `json:"yaml"`
}

// CommandLine returns the words of the request, given the grammar of its command.
func (r Request) CommandLine(command *kong.Node) []string {
	words, flags := slices.Clone(r.Command), flagsOf(command)
	if flags["json"] != nil {
		words = append(words, "--json")
	}
	for _, k := range r.Keywords {
		switch f := flags[k.Name]; {
		case f == nil || k.Words == nil:
			words = append(words, "--set="+k.Name+"="+k.YAML)
		case f.IsCumulative():
			for _, word := range k.Words {
				words = append(words, "--"+f.Name+"="+word)
			}
		default:
			words = append(words, "--"+f.Name+"="+strings.Join(k.Words, ","))
		}
	}
	return slices.Concat(words, []string{"--"}, r.Arguments)
}

// flagsOf returns a command's flags by their names in Python.
func flagsOf(command *kong.Node) map[string]*kong.Flag {
	flags := map[string]*kong.Flag{}
	for _, f := range command.Flags {
		flags[strings.ReplaceAll(f.Name, "-", "_")] = f
	}
	return flags
}

// Reword turns the flags that an error names into keyword arguments. For an
// unknown keyword it suggests the nearest among flags and settings alike.
func (r Request) Reword(message string, command *kong.Node) string {
	flags := flagsOf(command)
	unknown := regexp.MustCompile(`unknown setting "(\w+)"(?:; did you mean "([^"]+)"\?|; the choices are (.*))?`)
	if found := unknown.FindStringSubmatch(message); found != nil && slices.ContainsFunc(r.Keywords, func(k Keyword) bool { return k.Name == found[1] }) {
		known := strings.FieldsFunc(found[2]+found[3], func(r rune) bool { return r == ',' })
		for i := range known {
			known[i] = strings.TrimSpace(known[i])
		}
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			if name != "json" && name != "set" && !slices.Contains(known, name) {
				known = append(known, name)
			}
		}
		return `unknown argument "` + found[1] + `"` + settings.Suggest(found[1], known)
	}
	return regexp.MustCompile(`\B--(set |[a-z][a-z-]*\b)`).ReplaceAllStringFunc(message, func(flag string) string {
		name := strings.ReplaceAll(flag[2:], "-", "_")
		switch {
		case name == "set ":
			return ""
		case name == "task":
			return "env"
		case flags[name] != nil:
			return name
		}
		return flag // it is another program's
	})
}
