package run

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/caliber/caliber/env/process"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/internal/shell"
)

// A run folder may come from a stranger, so nothing that could name code is
// used on its word alone: a command, a module, or text in an outside task's
// arguments.

func (c Config) namesCode() bool {
	id, isGym := strings.CutPrefix(c.TaskName, "gym:")
	return process.Foreign(c.TaskName) && (!isGym || !gymID.MatchString(id))
}

// textArguments returns the keys of the arguments that hold text.
func (t Task) textArguments() []string {
	arguments := t.arguments()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(arguments)), func(key string) bool { return !hasText(arguments[key]) })
}

func hasText(value any) bool {
	switch v := value.(type) {
	case string, map[string]any:
		return true
	case []any:
		return slices.ContainsFunc(v, hasText)
	}
	return false
}

// checkRepeated requires the user to have repeated all that could name code.
// It drops the stored text arguments, so that only the user's own are used.
func (c Config) checkRepeated(named bool, changes Changes) error {
	repeated := Task{Parameters: map[string]any{}}
	if err := changes.Peek(&repeated); err != nil {
		return request(err)
	}
	missing := c.namesCode() && !named
	for _, key := range c.textArguments() {
		_, ok := repeated.arguments()[key]
		missing = missing || !ok
	}
	if missing {
		return requestf("the run's task can run code, which Caliber does not do on a folder's word; if you trust it, add:%s", c.repeat())
	}
	for _, key := range c.textArguments() {
		delete(c.arguments(), key)
	}
	return nil
}

// Arguments returns what follows "caliber eval" or "caliber train --resume" for
// this run in dir, quoted for a POSIX shell.
func (c Config) Arguments(dir string) string { return shown(dir) + c.repeat() }

func (c Config) repeat() string {
	var flags string
	if c.namesCode() {
		flags = " --task " + shown(c.TaskName)
	}
	for _, key := range c.textArguments() {
		flags += " --set " + shown("task."+key+"="+settings.Of(key, c.arguments()[key])[0].Value.String())
	}
	return flags
}

// shown quotes a word, with U+FFFD for a character that a terminal would hide.
func shown(word string) string {
	return shell.Quote(strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, word))
}
