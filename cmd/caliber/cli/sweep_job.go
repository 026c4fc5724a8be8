package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/caliber/caliber/internal/shell"
	"github.com/caliber/caliber/internal/version"
	"github.com/caliber/caliber/sweep"
)

// sweepJobCmd is what package sweep asks of this program.
type sweepJobCmd struct {
	Job      string `arg:""`
	Grammar  bool   `help:"Only describe the command whose words the argument lists."`
	Tethered bool   `help:"Stop when stdin closes."`
	Died     string `help:"Only record that the run's process ended in this way."`
}

// grammarOf describes the command that the words begin with.
func grammarOf(words []string) (in sweep.Grammar) {
	in.Version = version.String()
	node := commandNode(words)
	for _, f := range slices.Concat(node.AllFlags(true)...) {
		in.Flags = append(in.Flags, f.Name)
	}
	for _, argument := range node.Positional {
		in.Arguments = append(in.Arguments, argument.Name)
	}
	return in
}

func (cmd *sweepJobCmd) Run(ctx context.Context, c *console) error {
	if cmd.Grammar {
		var words []string
		return cmp.Or(usage(json.Unmarshal([]byte(cmd.Job), &words)), c.printJSON(grammarOf(words)))
	}
	var job sweep.Job
	if err := json.Unmarshal([]byte(cmd.Job), &job); err != nil {
		return usage(err)
	}
	if cmd.Died != "" {
		return job.Died(cmd.Died)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if cmd.Tethered {
		go func() {
			_, _ = io.Copy(io.Discard, c.stdin)
			cancel()
		}()
	}
	return job.Do(ctx, func(args []string) ([]byte, error) {
		c.notef("%s caliber %s", time.Now().Format(time.DateTime), shell.Quote(args...))
		var printed bytes.Buffer
		err := (&console{stdin: strings.NewReader(""), stdout: &printed, stderr: c.stderr}).execute(ctx, args)
		return printed.Bytes(), err
	})
}
