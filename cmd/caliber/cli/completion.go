package cli

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Add one line to the shell's start-up file:

    eval "$(caliber completion bash)"    # ~/.bashrc
    eval "$(caliber completion zsh)"     # ~/.zshrc, after compinit
    caliber completion fish | source     # ~/.config/fish/config.fish`
}

// Each script passes the words up to the cursor to "caliber complete" and falls
// back on file names.
var completionScripts = map[string]string{
	"bash": `_caliber() {
  local IFS=$'\n'
  COMPREPLY=($(caliber complete "${COMP_WORDS[@]:1:COMP_CWORD}"))
}
complete -o default -F _caliber caliber
`,
	"zsh": `_caliber() {
  local -a found=(${(f)"$(caliber complete "${(@)words[2,CURRENT]}")"})
  compadd -a found || { compset -P '--*='; _files }
}
compdef _caliber caliber
`,
	"fish": `function _caliber
  set -l last (commandline -ct)
  caliber complete (commandline -opc)[2..-1] "$last" | string match -r '.+'
end
complete -c caliber -n '_caliber >/dev/null' -f -a '(_caliber)'
`,
}

func (cmd *completionCmd) Run(c *console) error {
	c.printf("%s", completionScripts[cmd.Shell])
	return nil
}

// completeCmd prints what the last word could become. An argument or flag
// offers the words of its enum tag and of its suggest tag (comma-separated).
type completeCmd struct {
	Words []string `arg:"" optional:""`
}

func (cmd *completeCmd) Run(c *console) error {
	words := cmd.Words
	if len(words) == 0 {
		words = []string{""}
	}
	before, last, prefix := rejoin(words[:len(words)-1]), words[len(words)-1], ""
	if name, value, ok := strings.Cut(last, "="); ok && name == "" { // bash, just after a flag's =
		last = value
	} else if ok && strings.HasPrefix(name, "--") {
		before, last, prefix = append(before, name), value, name+"="
	}
	for _, word := range candidates(grammarTree(nil), before, strings.HasPrefix(last, "-")) {
		if word != "" && strings.HasPrefix(word, last) {
			c.printf("%s%s\n", prefix, word)
		}
	}
	return nil
}

// rejoin undoes bash's splitting of words at = and :. A flag stays apart from its value.
func rejoin(words []string) (joined []string) {
	open := false
	for _, word := range words {
		last, mark := len(joined)-1, word == "=" || word == ":"
		switch {
		case mark && last >= 0 && strings.HasPrefix(joined[last], "--"):
		case last >= 0 && (mark || open):
			joined[last] += word
			open = mark
		default:
			joined = append(joined, word)
		}
	}
	return joined
}

// candidates lists the flags, or else the other words, that may follow before.
func candidates(node *kong.Node, before []string, wantFlag bool) (words []string) {
	var awaited *kong.Value // the flag whose value comes next
	position := 0
	if len(before) > 0 && before[0] == "help" {
		before = before[1:]
	}
	for _, word := range before {
		flags := slices.Concat(node.AllFlags(true)...)
		if awaited != nil {
			awaited = nil
		} else if i := slices.IndexFunc(flags, func(f *kong.Flag) bool { return "--"+f.Name == word && !f.IsBool() }); i >= 0 {
			awaited = flags[i].Value
		} else if i := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word }); i >= 0 {
			node = node.Children[i]
		} else if !strings.HasPrefix(word, "-") {
			position++
		}
	}
	offers := func(v *kong.Value) []string {
		return append(v.EnumSlice(), strings.Split(v.Tag.Get("suggest"), ",")...)
	}
	switch {
	case awaited != nil:
		return offers(awaited)
	case wantFlag:
		for _, f := range slices.Concat(node.AllFlags(true)...) {
			words = append(words, "--"+f.Name)
		}
	case position < len(node.Positional):
		return offers(node.Positional[position])
	default:
		return subcommands(node)
	}
	return words
}

func subcommands(node *kong.Node) (names []string) {
	for _, child := range node.Children {
		if !child.Hidden {
			names = append(names, child.Name)
		}
	}
	return names
}
