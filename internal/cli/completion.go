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

    source <(caliber completion bash)    # ~/.bashrc
    source <(caliber completion zsh)     # ~/.zshrc, after compinit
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
  compadd -a found || _files
}
compdef _caliber caliber
`,
	"fish": `complete -c caliber -a '(caliber complete (commandline -opc)[2..] "$(commandline -ct)")'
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

func (cmd *completeCmd) Run(c *console, call *kong.Context) error {
	words := cmd.Words
	if len(words) == 0 {
		words = []string{""}
	}
	last := words[len(words)-1]
	for _, word := range candidates(call.Model.Node, words[:len(words)-1], strings.HasPrefix(last, "-")) {
		if word != "" && strings.HasPrefix(word, last) {
			c.printf("%s\n", word)
		}
	}
	return nil
}

// candidates lists the flags, or else the other words, that may follow before.
func candidates(node *kong.Node, before []string, wantFlag bool) (words []string) {
	var awaited *kong.Value // the flag whose value comes next
	position := 0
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
