package cli

import (
	"context"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/traj"
)

type analyzeCmd struct {
	Rattling   rattlingCmd   `cmd:"" help:"Test whether a system settles into the configurations that rattle least."`
	MSD        msdCmd        `cmd:"" name:"msd" help:"Mean squared displacement, the kind of motion, its exponent and the diffusion coefficient."`
	Recurrence recurrenceCmd `cmd:"" help:"Period, recurrence entropy and determinism of a signal or a collective."`
	Bursts     burstsCmd     `cmd:"" help:"Events in a signal or a list, and a test of their timing against a Poisson process."`
	Spread     spreadCmd     `cmd:"" help:"Covariance of short paths, and time averages against ensemble averages."`
}

// recordingFlags are what every analysis takes.
type recordingFlags struct {
	Files      []string `arg:"" optional:"" name:"file" help:"Tables: delimited text, a tracker's export, .npy or .npz, or a LAMMPS dump. Each is at least one run."`
	Time       *string  `placeholder:"COL" help:"Column of times or frames, by name or number from 1; none takes the rows in order."`
	Group      *string  `placeholder:"COL" help:"Column that names each row's track."`
	RunColumn  *string  `name:"run" placeholder:"COL" help:"Column, or columns, naming each row's run."`
	Columns    *string  `placeholder:"COLS" help:"Columns of coordinates, such as x,y or 3-11."`
	Angles     *string  `placeholder:"COLS" help:"Those of the coordinates that are angles."`
	Member     *string  `placeholder:"x,y[,z|,heading]" help:"How the coordinates repeat for each member of a collective."`
	Collective *bool    `help:"The tracks of a run form one collective."`
	Dt         *float64 `placeholder:"S" help:"Seconds between frames."`
	Scale      *float64 `placeholder:"L" help:"Length of one unit of the file's coordinates."`
	LengthUnit *string  `placeholder:"UNIT" help:"Unit of lengths after --scale, such as um."`
	TimeUnit   *string  `placeholder:"UNIT" help:"Unit of times and of --dt, such as ms."`
	Skip       *float64 `placeholder:"S" help:"Time to leave out at the start of each path."`
	threadsFlag
	outFlag
	settingsFlags
	jsonFlag
}

// analysisSettings are how to read the files, and the settings of the method.
type analysisSettings[T any] struct {
	Input  traj.Settings `yaml:",inline"`
	Method T             `yaml:",inline"`
}

// layOut adds its report to a result, unless there is an error.
func layOut[R any](r R, err error, layout func(R) report.Analysis) (any, report.Analysis, error) {
	if err != nil {
		return nil, report.Analysis{}, err
	}
	return r, layout(r), nil
}

// run loads the settings that s points to, calls analyze, and prints and saves its result.
func (cmd *recordingFlags) run(ctx context.Context, c *console, s any, analyze func() (any, report.Analysis, error), flags ...settings.Layers) error {
	flags = append(flags, flag("time", cmd.Time), flag("group", cmd.Group), flag("run", cmd.RunColumn), flag("columns", cmd.Columns),
		flag("angles", cmd.Angles), flag("member", cmd.Member), flag("collective", cmd.Collective),
		flag("dt", cmd.Dt), flag("scale", cmd.Scale), flag("length_unit", cmd.LengthUnit), flag("time_unit", cmd.TimeUnit), flag("skip", cmd.Skip))
	if err := cmd.load(s, flags...); err != nil {
		return err
	}
	if cmd.Dt != nil && *cmd.Dt == 0 {
		return usagef("--dt is 0; it must be above 0")
	}
	if cmd.PrintConfig {
		return c.printConfig(s)
	}
	if len(cmd.Files) == 0 {
		return usagef("name at least one file to analyze")
	}
	dir, err := c.outFolder(cmd.Out, "")
	if err != nil {
		return err
	}
	// An analysis writes nothing, so an interrupt need not wait even for its reading.
	var value any
	var analysis report.Analysis
	done := make(chan error, 1)
	go func() {
		var err error
		value, analysis, err = analyze()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return err
		}
	}
	r := result{Value: value, Text: []printer{analysis}, Dir: dir, Command: "analyze " + analysis.Name, Config: s}
	if dir != "" {
		r.Page = analysis.Page(cmd.Files...)
		r.Page.Add(report.Code{Title: "Settings", Text: string(settings.Format(s))})
		err = analysis.WriteTables(dir)
	}
	if err == nil && cmd.JSON {
		err = analysis.PrintChoices(c.stderr)
	}
	if err != nil {
		return err
	}
	return cmd.publish(c, r)
}
