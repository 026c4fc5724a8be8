// Experiments regenerates the results of Berrueta's thesis and Kappen's slides.
// Each prints its measured figures beside the published ones and draws a picture.
// From the repository's root:
//
//	go run ./experiments                            # list them
//	go run ./experiments NAME... [--full] [--out DIR]
//	go run ./experiments all
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/alecthomas/kong"

	"github.com/caliber/caliber/internal/atomicfile"
)

// A command is the command line.
type command struct {
	Names []string `arg:"" optional:"" name:"name" help:"Experiments to run, or all. Without one, list them."`
	Full  bool     `help:"Run at the full size."`
	Out   string   `default:"runs/experiments" placeholder:"DIR" help:"Folder for the pictures (${default})."`
}

func main() {
	var c command
	parser := kong.Parse(&c, kong.Name("experiments"), kong.Description("Regenerate the results of the thesis and the slides."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends what does not watch the context
	parser.FatalIfErrorf(c.run(ctx, os.Stdout))
}

func (c command) run(ctx context.Context, w io.Writer) error {
	if len(c.Names) == 0 {
		return list(w)
	}
	chosen, err := choose(c.Names)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.Out, 0o777); err != nil {
		return err
	}
	for _, e := range chosen {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.reproduce(ctx, w, e); err != nil {
			return fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return nil
}

func choose(names []string) (chosen []experiment, err error) {
	for _, name := range names {
		switch i := slices.IndexFunc(registry, func(e experiment) bool { return e.name == name }); {
		case name == "all":
			chosen = append(chosen, registry...)
		case i < 0:
			return nil, fmt.Errorf("no experiment is called %q; run without a name to list them", name)
		default:
			chosen = append(chosen, registry[i])
		}
	}
	return chosen, nil
}

func list(w io.Writer) error {
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, e := range registry {
		fmt.Fprintf(aligned, "%s\t%s\t%s\n", e.name, e.source, e.claim)
	}
	return aligned.Flush()
}

// reproduce runs an experiment, prints its comparison and saves its picture.
func (c command) reproduce(ctx context.Context, w io.Writer, e experiment) error {
	s := size{full: c.Full && e.full != ""}
	fmt.Fprintf(w, "%s (%s): %s\nSize: %s\n\n", e.name, e.source, e.claim, pick(s, e.small, e.full))
	start := time.Now()
	r, err := e.run(ctx, s)
	if err != nil {
		return err
	}
	printRows(w, r.rows)
	picture, err := encodePanels(r.panels)
	if err != nil {
		return err
	}
	path := filepath.Join(c.Out, e.name+".png")
	if err := atomicfile.Write(path, picture); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "\nPicture: %s (%.1f s)\n\n", path, time.Since(start).Seconds())
	return err
}
