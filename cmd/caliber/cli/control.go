package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/run"
)

type controlCmd struct {
	System string  `arg:"" suggest:"acrobot,double-integrator,hopper,maze,pendulum,pointmass,single-integrator,swimmer,swimmer-light,unicycle" help:"acrobot, double-integrator, hopper, maze, pendulum, pointmass, single-integrator, swimmer, swimmer-light, unicycle, or a model's YAML file."`
	Task   string  `placeholder:"TASK" help:"Plan with the system as a model, and act on this task: any that train takes."`
	Stdin  bool    `help:"With --task, read changes such as system.goal_x=2 from standard input while it runs."`
	Steps  *int    `placeholder:"N" help:"Steps to take (default: 1000)."`
	Agents *int    `placeholder:"N" help:"Copies of the system to run at once (default: 1)."`
	Map    *string `placeholder:"FILE" help:"Floor plan to stay inside: a PNG picture, a text grid, or the built-in n or house."`
	seedFlag
	threadsFlag
	outFlag
	settingsFlags
	jsonFlag
}

type controlConfig struct {
	Steps             int `yaml:"steps" help:"steps to take" min:"1" max:"1e9"`
	*synthesis.Recipe `yaml:",inline"`
	Plant             any `yaml:",inline"` // a *run.Task, with --task
}

// A recorder is a synthesis.Run or Drive.
type recorder interface {
	Record(ctx context.Context, steps int, table io.Writer, progress func(steps int)) (*synthesis.Log, error)
}

func (cmd *controlCmd) Run(ctx context.Context, c *console) (err error) {
	recipe, err := synthesis.Find(cmd.System)
	if err != nil {
		return usage(err)
	}
	changes, err := cmd.layers(flag("steps", cmd.Steps), flag("agents", cmd.Agents), flag("map", cmd.Map), flag("seed", cmd.Seed))
	if err != nil {
		return err
	}
	config := controlConfig{Steps: 1000, Recipe: recipe}
	var plant env.Env
	if cmd.Task != "" {
		if plant, config.Plant, err = run.OpenPlant(cmd.Task, changes); err != nil {
			return err
		}
		if closer, ok := plant.(io.Closer); ok {
			defer func() { err = errors.Join(err, closer.Close()) }()
		}
		recipe.Settings.ForPlant()
	} else if cmd.Stdin {
		return usagef("--stdin changes a run on a plant, so it needs --task")
	}
	if err := changes.Apply(&config); err != nil {
		return usage(err)
	}
	controller, between, err := cmd.start(c, recipe, plant)
	if err != nil {
		return usage(err)
	}
	if cmd.PrintConfig {
		return c.printConfig(config)
	}
	dir, err := c.systemFolder(cmd.Out, "control", cmd.System, config)
	if err != nil {
		return err
	}
	table, err := os.Create(filepath.Join(dir, trajectoryFile))
	if err != nil {
		return err
	}
	bar := c.progress("control", config.Steps)
	log, stopped := controller.Record(ctx, config.Steps, table, func(steps int) { bar.set(steps); between() })
	bar.stop()
	stopped = errors.Join(stopped, table.Close())
	if log == nil {
		return stopped
	}
	return cmd.finish(c, dir, config, log, stopped)
}

// start returns the controller, and what to do between its steps.
func (cmd *controlCmd) start(c *console, recipe *synthesis.Recipe, plant env.Env) (recorder, func(), error) {
	if plant == nil {
		simulation, err := recipe.New()
		return simulation, func() {}, err
	}
	drive, err := recipe.Drive(plant)
	if err != nil {
		return nil, nil, err
	}
	drive.Notice = func(err error) { c.notef("caliber: %v", err) }
	lines := make(chan string, 64)
	go func() {
		for input := bufio.NewScanner(c.stdin); cmd.Stdin && input.Scan(); {
			if line := strings.TrimSpace(input.Text()); line != "" {
				lines <- strings.TrimPrefix(line, "set ")
			}
		}
	}()
	return drive, func() {
		runtime.Gosched() // with one thread, a plant that never waits would starve the reader
		for len(lines) > 0 {
			if err := drive.Set(<-lines); err != nil {
				drive.Notice(err)
			}
		}
	}, nil
}

// finish writes and prints the results. A run that stopped early still leaves what it did.
func (cmd *controlCmd) finish(c *console, dir string, config controlConfig, log *synthesis.Log, stopped error) error {
	if log.Coverages != nil {
		stopped = errors.Join(stopped, report.Coverage(log).WriteCSV(filepath.Join(dir, "coverage.csv")))
	}
	page := report.Control(cmd.System, log, stopped)
	page.Add(report.Code{Title: "Settings", Text: string(settings.Format(config))})
	if stopped != nil {
		return errors.Join(fmt.Errorf("%w; the steps before it are in %s", stopped, dir), page.Write(filepath.Join(dir, reportFile)))
	}
	text := []printer{report.ControlSummary(log)}
	if log.Plant != nil {
		text = append(text, report.ModelErrors(log))
	}
	return cmd.publish(c, result{Dir: dir, Page: page, Text: text, Value: struct {
		synthesis.Result
		Out string `json:"out"`
	}{log.Result, dir}})
}
