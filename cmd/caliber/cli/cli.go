// Package cli is the command line. A command parses its flags, calls a library
// package and hands the result to package report.
//
// A command is a struct in [commands] that embeds the flag groups it needs and
// has the method
//
//	func (cmd *fooCmd) Run(ctx context.Context, c *console) error
//
// It ends with [jsonFlag.publish]. An interrupt, SIGTERM or a hang-up cancels ctx.
// An error or a failed write to stdout exits with status 1; an error from
// [usagef] or [usage], or a run.RequestError, with 2.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/link"
	"github.com/caliber/caliber/run"
)

// commands lists the commands in the order of the help.
type commands struct {
	Train      trainCmd      `cmd:"" help:"Train an agent on a task, or resume a run."`
	Eval       evalCmd       `cmd:"" help:"Score a trained agent, on its own task or another."`
	Act        actCmd        `cmd:"" help:"Serve a trained agent: observations on stdin, actions on stdout."`
	Export     exportCmd     `cmd:"" help:"Write a trained agent's policy as ONNX or as one C file."`
	Check      checkCmd      `cmd:"" help:"Test a task, and say what to fix before training on it."`
	Analyze    analyzeCmd    `cmd:"" help:"Analyse recorded motion: rattling, diffusion, recurrence, bursts or spread."`
	Control    controlCmd    `cmd:"" help:"Control a system whose equations are known: reach a goal, or explore a map."`
	Simulate   simulateCmd   `cmd:"" help:"Simulate smarticles, beating particles or the reference systems of rattling theory."`
	Design     designCmd     `cmd:"" help:"Search for the drive under which smarticles gather in a wanted configuration."`
	Solve      solveCmd      `cmd:"" help:"Solve KL control, Schrödinger bridges, maximum caliber and optimal control, or estimate a free energy."`
	Sweep      sweepCmd      `cmd:"" help:"Run every combination of seeds and settings, here or on Slurm."`
	Report     reportCmd     `cmd:"" help:"Compare runs, sweeps and other programs' learning curves."`
	Version    versionCmd    `cmd:"" help:"Print the version, the commit and the vector kernel in use."`
	Completion completionCmd `cmd:"" help:"Print a completion script for bash, zsh or fish."`
	Complete   completeCmd   `cmd:"" hidden:"" passthrough:""`
	Call       callCmd       `cmd:"" hidden:""`
	SweepJob   sweepJobCmd   `cmd:"" hidden:""`
}

// grammar returns the command that the words begin with or, if there is none, all
// commands. Reading the flags of all would take a third of the time of start-up.
func grammar(words []string) any {
	for command := range reflect.TypeFor[commands]().Fields() {
		if len(words) > 0 && strings.ReplaceAll(words[0], "-", "") == strings.ToLower(command.Name) {
			return reflect.New(reflect.StructOf([]reflect.StructField{command})).Interface()
		}
	}
	return new(commands)
}

// grammarTree returns the root of [grammar]'s commands, with their flags and arguments.
func grammarTree(words []string) *kong.Node {
	return kong.Must(grammar(words), wholeNumberFlags()).Model.Node
}

// commandNode returns the command or subcommand that the words name.
func commandNode(words []string) *kong.Node {
	node := grammarTree(words)
	for _, word := range words {
		if i := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	return node
}

// A console is what a command talks to. Results go to stdout; progress, notes
// and errors go to stderr.
type console struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	atExit         []func()
	caller         *link.Channel // if the Python package runs the command
}

// printf writes a result.
func (c *console) printf(format string, args ...any) { fmt.Fprintf(c.stdout, format, args...) }

// notef writes a line that is not a result.
func (c *console) notef(format string, args ...any) { fmt.Fprintf(c.stderr, format+"\n", args...) }

// A usageError is a wrong call: a flag, a setting or a name.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// usage marks an error, if there is one, as a wrong call.
func usage(err error) error {
	if err == nil {
		return nil
	}
	return usageError{err}
}

func usagef(format string, args ...any) error { return usage(fmt.Errorf(format, args...)) }

// isUsage reports whether an error is a wrong call.
func isUsage(err error) bool {
	return errors.As(err, new(usageError)) || errors.As(err, new(run.RequestError))
}

// Main runs a command line and returns the exit status.
func Main(args []string) int {
	stdout := &checkedWriter{Writer: os.Stdout}
	c := &console{stdin: os.Stdin, stdout: stdout, stderr: os.Stderr}
	err := cmp.Or(c.execute(untilSignal(), args), stdout.err)
	if err == nil {
		return 0
	}
	c.notef("caliber: %s", strings.TrimSpace(strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted")))
	if isUsage(err) {
		return 2
	}
	return 1
}

// untilSignal returns a context that ends when the program is told to stop. A
// second interrupt or SIGTERM ends the program at once. A second hang-up does
// not, because a closing terminal and its shell each send one.
func untilSignal() context.Context {
	ctx := context.Background()
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ctx, _ = signal.NotifyContext(ctx, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop()
		signal.Ignore(syscall.SIGPIPE) // the signal may have ended our reader too, and there is work to save
	})
	return ctx
}

// A checkedWriter remembers its first error.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(text []byte) (int, error) {
	n, err := w.Writer.Write(text)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// execute parses a command line and runs it.
func (c *console) execute(ctx context.Context, args []string) error {
	defer func() {
		for _, f := range c.atExit {
			f()
		}
	}()
	helped := false
	parser, err := kong.New(grammar(args),
		kong.Name("caliber"),
		kong.Description("Learn, plan, simulate and analyse with distributions over paths."),
		kong.Writers(c.stdout, c.stderr),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Exit(func(int) { helped = true }),
		kong.WithHyphenPrefixedParameters(true),
		wholeNumberFlags(),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Bind(c),
	)
	if err != nil {
		return err
	}
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:len(args):len(args)], "--help")
	case args[0] == "--version":
		args = []string{"version"}
	}
	call, err := parser.Parse(args)
	if helped {
		return nil
	}
	if wrong, ok := errors.AsType[*kong.ParseError](err); ok && wrong.Context != nil && strings.HasPrefix(err.Error(), "unexpected argument") && !strings.Contains(err.Error(), "did you mean") {
		if names := subcommands(cmp.Or(wrong.Context.Selected(), parser.Model.Node)); len(names) > 0 {
			return usagef("%w; the choices are %s", err, strings.Join(names, ", "))
		}
	}
	if err := cmp.Or(err, kernel.Err()); err != nil {
		return usage(err)
	}
	return call.Run()
}
