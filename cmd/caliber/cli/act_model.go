package cli

import (
	"context"

	"github.com/caliber/caliber/cmd/caliber/internal/remote"
	"github.com/caliber/caliber/control/synthesis"
	"github.com/caliber/caliber/run"
)

// serveModel is act for a model's file.
func (cmd *actCmd) serveModel(ctx context.Context, c *console) error {
	if cmd.Best {
		return usagef("--best is for a training run; a model has no agent to choose")
	}
	recipe, err := synthesis.Find(cmd.Folder)
	if err != nil {
		return usage(err)
	}
	recipe.Settings.ForPlant()
	if err := cmd.load(recipe, flag("seed", cmd.Seed)); err != nil {
		return err
	}
	live, err := recipe.Live()
	if err != nil {
		return usage(err)
	}
	switch spec := live.Spec(); {
	case cmd.PrintConfig:
		return c.printConfig(recipe)
	case cmd.Describe:
		return c.printJSON(map[string]any{"observations": len(spec.States), "names": spec.States, "low": spec.Low, "high": spec.High})
	}
	live.Notice = func(err error) { c.notef("caliber: %v", err) }
	if c.caller != nil {
		return remote.Control(c.caller, live)
	}
	return run.Serve(ctx, live, c.stdin, c.stdout)
}
