package process

import (
	"io"
	"strings"
	"sync"
	"unicode"
)

// How much of a task's output an error shows.
const (
	keptBytes = 2000
	keptLines = 12
)

// A transcript keeps the end of what a task prints, and copies all to a log.
type transcript struct {
	log   io.Writer // may be nil
	mutex sync.Mutex
	tail  []byte
}

func (t *transcript) Write(text []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.log != nil {
		_, _ = t.log.Write(text) // a full disk must not block the task
	}
	t.tail = append(t.tail, text...)
	t.tail = t.tail[max(len(t.tail)-keptBytes, 0):]
	return len(text), nil
}

// last returns the last lines, indented, or "" if there are none.
func (t *transcript) last() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	lines := strings.FieldsFunc(string(t.tail), func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[max(len(lines)-keptLines, 0):]
	for i, line := range lines {
		lines[i] = "  " + printable(line)
	}
	return strings.Join(lines, "\n")
}

// printable puts a space for each character that would command a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
