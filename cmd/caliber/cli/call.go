package cli

import (
	"context"
	"encoding/json"
	"os/signal"
	"syscall"

	"github.com/caliber/caliber/cmd/caliber/internal/remote"
	"github.com/caliber/caliber/control/mppi"
	"github.com/caliber/caliber/internal/link"
)

// callCmd runs any command for the Python package, with which it shares a link.
type callCmd struct {
	Serve callServeCmd `cmd:"" default:"1"`
	Table callTableCmd `cmd:""`
	Plan  callPlanCmd  `cmd:""`
}

type callServeCmd struct{}

func (*callServeCmd) Run(ctx context.Context, c *console) error {
	signal.Ignore(syscall.SIGPIPE) // if Python dies, there may be work to save
	l, ctx := link.Open(ctx, c.stdin, c.stdout)
	link.Caller = l
	inner := &console{stdin: l.NewChannel().Reader("input"), stdout: l.Writer("text"), stderr: l.Writer("note"), caller: l.NewChannel()}
	answer, err := inner.caller.Ask("request", nil)
	if err != nil {
		return err
	}
	var request remote.Request
	if err := json.Unmarshal(answer.Text, &request); err != nil {
		return err
	}
	command := commandNode(request.Command)
	if err := inner.execute(ctx, request.CommandLine(command)); err != nil {
		return l.Tell("error", map[string]any{"message": request.Reword(err.Error(), command), "usage": isUsage(err)})
	}
	return nil
}

// consult gives the Python package, if it is the caller, a value and the
// chance to interrupt.
func (c *console) consult(op string, value any) {
	if c.caller != nil {
		_, _ = c.caller.Ask(op, value) // a failure has cancelled the context
	}
}

type callTableCmd struct {
	File string `arg:""`
}

func (cmd *callTableCmd) Run(c *console) error {
	columns, err := remote.ReadTable(cmd.File)
	if err != nil {
		return err
	}
	return c.printJSON(map[string]any{"columns": columns})
}

type callPlanCmd struct{ settingsFlags }

func (cmd *callPlanCmd) Run(ctx context.Context, c *console) error {
	s := remote.PlannerSettings{Planner: mppi.Defaults()}
	if err := cmd.load(&s); err != nil {
		return err
	}
	if c.caller == nil {
		return usagef("only the Python package can call this")
	}
	return remote.Plan(ctx, c.caller, s)
}
