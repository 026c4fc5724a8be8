package cli

import (
	"context"

	"github.com/caliber/caliber/infer/rattling"
	"github.com/caliber/caliber/infer/recurrence"
	"github.com/caliber/caliber/infer/spread"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/traj"
)

type rattlingCmd struct {
	recordingFlags
	seedFlag
	Observables  *string  `placeholder:"KIND" suggest:"columns,invariant,unlabelled" help:"columns; invariant, which ignores a collective's place and rotation; or unlabelled, which ignores permutations too."`
	Window       *float64 `placeholder:"S" help:"Duration of a window."`
	Stride       *float64 `placeholder:"S" help:"Time between the starts of windows."`
	Starts       []string `placeholder:"FILE" sep:"none" xor:"column,rollouts,mix" help:"List of times at which windows start: one for all files, or one for each."`
	StartsColumn string   `placeholder:"COL" xor:"column,column-rollouts" help:"Column of each file that lists those times, perhaps padded with zeros."`
	Rollouts     bool     `xor:"rollouts,column-rollouts,rollouts-mix" help:"The files hold short rollouts; those with the same first sample are pooled."`
	Steady       []string `placeholder:"FILE" sep:"none" help:"With --rollouts, a recording of the steady state. Repeatable."`
	Mix          []string `placeholder:"FILE" sep:"none" xor:"mix,rollouts-mix" help:"Recording under a second drive; predicts the steady state under a mix of both. Repeatable."`
	Mixed        []string `placeholder:"FILE" sep:"none" help:"With --mix, a recording under the mixed drive to check the prediction. Repeatable."`
}

func (cmd *rattlingCmd) Run(ctx context.Context, c *console) error {
	switch {
	case cmd.Steady != nil && !cmd.Rollouts:
		return usagef("--steady needs --rollouts")
	case cmd.Mixed != nil && cmd.Mix == nil:
		return usagef("--mixed needs --mix")
	case len(cmd.Starts) > 1 && len(cmd.Starts) != len(cmd.Files):
		return usagef("give --starts once, or once for each of the %d files", len(cmd.Files))
	}
	s := rattling.DefaultStudy()
	s.Starts, s.StartsColumn, s.Rollouts, s.Steady, s.Mix, s.Mixed = cmd.Starts, cmd.StartsColumn, cmd.Rollouts, cmd.Steady, cmd.Mix, cmd.Mixed
	return cmd.run(ctx, c, &s, func() (any, report.Analysis, error) {
		r, err := s.Run(ctx, cmd.Files...)
		return layOut(r, err, report.Rattling)
	}, flag("seed", cmd.Seed), flag("observables", cmd.Observables), flag("window", cmd.Window), flag("stride", cmd.Stride))
}

type msdCmd struct {
	recordingFlags
	MaxLag      *int     `placeholder:"N" help:"Take every lag up to this many frames."`
	MinLength   *int     `placeholder:"N" help:"Leave out tracks with fewer samples."`
	RemoveDrift *bool    `help:"Subtract the mean motion of each run's tracks from the curve, as well as from the fits."`
	Exposure    *float64 `placeholder:"S" help:"Time for which each frame is exposed."`
	Radius      *float64 `placeholder:"MICRONS" help:"Radius of the beads, for the viscosity and the shear moduli."`
	Temperature *float64 `placeholder:"KELVIN" help:"Temperature, for the moduli."`
	PerTrack    bool     `help:"Add each track's curve and estimates to the JSON."`
}

func (cmd *msdCmd) Run(ctx context.Context, c *console) error {
	s := analysisSettings[spread.Settings]{traj.Defaults(), spread.Defaults()}
	return cmd.run(ctx, c, &s, func() (any, report.Analysis, error) {
		recording, err := traj.Load(s.Input, cmd.Files...)
		if err != nil {
			return nil, report.Analysis{}, err
		}
		d, err := spread.MSD(ctx, recording, s.Method)
		if err != nil {
			return nil, report.Analysis{}, err
		}
		analysis := report.MSD(d)
		if !cmd.PerTrack {
			d.Tracks = nil
		}
		return d, analysis, nil
	}, flag("max_lag", cmd.MaxLag), flag("min_length", cmd.MinLength), flag("remove_drift", cmd.RemoveDrift),
		flag("exposure", cmd.Exposure), flag("radius", cmd.Radius), flag("temperature", cmd.Temperature))
}

type recurrenceCmd struct {
	recordingFlags
	Dimension *int     `placeholder:"M" help:"Delayed copies in the embedding."`
	Delay     *float64 `placeholder:"S" help:"Time between the copies."`
	Radius    *float64 `placeholder:"EPSILON" help:"Distance below which two states recur, in standard deviations."`
}

func (cmd *recurrenceCmd) Run(ctx context.Context, c *console) error {
	s := analysisSettings[recurrence.Settings]{traj.Defaults(), recurrence.Defaults()}
	return cmd.run(ctx, c, &s, func() (any, report.Analysis, error) {
		recording, err := traj.Load(s.Input, cmd.Files...)
		if err != nil {
			return nil, report.Analysis{}, err
		}
		r, err := recurrence.Analyze(ctx, recording, s.Method)
		return layOut(r, err, report.Recurrence)
	}, flag("dimension", cmd.Dimension), flag("delay", cmd.Delay), flag("radius", cmd.Radius))
}

type burstsCmd struct {
	recordingFlags
	seedFlag
	Events    bool     `help:"Each row is an event, not a sample of a signal."`
	Threshold *float64 `placeholder:"X" help:"Level that the signal passes in an event."`
}

func (cmd *burstsCmd) Run(ctx context.Context, c *console) error {
	if cmd.Events {
		cmd.Columns = new("none")
	}
	s := analysisSettings[recurrence.BurstSettings]{traj.Defaults(), recurrence.BurstDefaults()}
	return cmd.run(ctx, c, &s, func() (any, report.Analysis, error) {
		recording, err := recurrence.LoadBursts(s.Input, cmd.Files...)
		if err != nil {
			return nil, report.Analysis{}, err
		}
		r, err := recurrence.Bursts(recording, s.Method)
		return layOut(r, err, report.Bursts)
	}, flag("threshold", cmd.Threshold), flag("seed", cmd.Seed))
}

type spreadCmd struct {
	recordingFlags
	Horizon *float64 `placeholder:"S" help:"Duration of the short paths."`
}

func (cmd *spreadCmd) Run(ctx context.Context, c *console) error {
	s := struct {
		Input   traj.Settings `yaml:",inline"`
		Horizon float64       `yaml:"horizon" help:"duration of the short paths; 0 takes the paths whole if there are 10 per coordinate, and otherwise 10 frames" min:"0"`
	}{Input: traj.Defaults()}
	s.Input.Velocities = true
	return cmd.run(ctx, c, &s, func() (any, report.Analysis, error) {
		recording, err := traj.Load(s.Input, cmd.Files...)
		if err != nil {
			return nil, report.Analysis{}, err
		}
		r, err := spread.Analyze(recording, s.Horizon)
		return layOut(r, err, report.Spread)
	}, flag("horizon", cmd.Horizon))
}
