package cli

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/run"
)

// savedFlags name a trained agent.
type savedFlags struct {
	Folder string `arg:"" name:"run" help:"Folder of a training run or, for act, a model's YAML file."`
	Best   bool   `help:"Use the agent with the best median of five returns in a row, not the latest."`
	seedFlag
	threadsFlag
	settingsFlags
}

func (f *savedFlags) saved() (run.Saved, error) {
	changes, err := f.layers(flag("seed", f.Seed))
	return run.Saved{Dir: f.Folder, Best: f.Best, Changes: changes}, err
}

type evalCmd struct {
	savedFlags
	Task     string `placeholder:"TASK" suggest:"pointmass,pendulum,acrobot,maze,swimmer,swimmer-light,cheetah,ant" help:"Task to try the agent in (default: its own). One that runs a program must be repeated here."`
	Episodes int    `default:"10" placeholder:"N" help:"Episodes to run (default: 10)."`
	Record   bool   `help:"Write every step to steps.csv in --out, in the form that train --data reads."`
	outFlag
	jsonFlag
}

func checkEpisodes(n int) error {
	const most = 1_000_000
	if n < 1 || n > most {
		return usagef("--episodes is %d; it must be from 1 to %d", n, most)
	}
	return nil
}

func (cmd *evalCmd) Run(ctx context.Context, c *console) error {
	saved, err := cmd.saved()
	if err := cmp.Or(err, checkEpisodes(cmd.Episodes)); err != nil {
		return err
	}
	if cmd.Record && cmd.Out == "" {
		return usagef("--record needs a folder; name one with --out")
	}
	e, err := saved.Evaluate(cmd.Task, cmd.Out != "")
	if err != nil {
		return err
	}
	defer e.Close()
	if cmd.PrintConfig {
		return c.printConfig(e.Config)
	}
	dir, err := c.outFolder(cmd.Out, "")
	if err != nil {
		return err
	}
	if dir != "" {
		e.Film = filepath.Join(dir, "episode.gif")
	}
	if cmd.Record {
		e.Record = filepath.Join(dir, "steps.csv")
	}
	bar := c.progress("evaluating", cmd.Episodes)
	score, err := e.Run(ctx, cmd.Episodes, func(episode *learn.Episode) {
		bar.add(1)
		bar.statusf("return %.1f", episode.Return)
	})
	bar.stop()
	if err := cmp.Or(err, e.Close()); err != nil {
		return err
	}
	if e.FilmError != nil {
		c.notef("No film: %v", e.FilmError)
	}
	r := result{Value: score, Text: []printer{report.ScoreSummary(score)}, Dir: dir}
	if dir != "" {
		if err := report.Returns(score).WriteCSV(filepath.Join(dir, "returns.csv")); err != nil {
			return err
		}
		if r.Page, err = report.Evaluation(cmd.Folder, e, score); err != nil {
			return err
		}
	}
	return cmd.publish(c, r)
}
