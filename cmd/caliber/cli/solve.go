package cli

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/caliber/caliber/control/solve"
	"github.com/caliber/caliber/report"
)

type solveCmd struct {
	Kind    string  `arg:"" enum:"kl,bridge,maxcal,kl-learning,jarzynski,pathint,pontryagin" help:"kl, bridge, maxcal, kl-learning, jarzynski, pathint or pontryagin."`
	File    string  `arg:"" optional:"" help:"The problem, the table or the model."`
	Columns *string `placeholder:"LIST" help:"The coordinates of a bridge's points, or the column of the work."`
	seedFlag
	threadsFlag
	outFlag
	jsonFlag
	settingsFlags
}

func (*solveCmd) Help() string {
	return `The kinds, and the file that each takes:

    kl PROBLEM.yaml          KL control: finite horizon, first exit or average cost
    bridge PROBLEM.yaml      a Schrödinger bridge on a chain or through points
    maxcal PROBLEM.yaml      maximum caliber
    kl-learning STEPS.csv    KL control from observed transitions
    jarzynski WORK.csv       a free-energy difference from the work of repeats
    pathint MODEL.yaml       the cost-to-go and control by path integrals
    pontryagin MODEL.yaml    an optimal trajectory with its co-states

In a problem, each vector or matrix is given in place, or as the path of a table
next to the problem's file:

    transitions: [[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0.5, 0.5]]
    cost: [1, 0.5, 0]
    terminal: [2]

--print-config lists every key, and --set changes any of them.`
}

func (cmd *solveCmd) Run(ctx context.Context, c *console) error {
	switch cmd.Kind {
	case "kl":
		return runSolver(ctx, c, cmd, solve.Load, (*solve.Problem).KL, report.KL)
	case "bridge":
		return runSolver(ctx, c, cmd, solve.Load, (*solve.Problem).Bridge, report.Bridge)
	case "maxcal":
		return runSolver(ctx, c, cmd, solve.Load, (*solve.Problem).MaxCaliber, report.MaxCaliber)
	case "kl-learning":
		return runSolver(ctx, c, cmd, solve.LoadSample, (*solve.Problem).LearnKL, report.KL)
	case "jarzynski":
		return runSolver(ctx, c, cmd, solve.LoadWork, (*solve.Work).Jarzynski, report.FreeEnergy)
	case "pathint":
		return runSolver(ctx, c, cmd, solve.LoadPathIntegral, (*solve.PathIntegral).Solve, report.PathEstimate)
	}
	return runSolver(ctx, c, cmd, solve.LoadPontryagin, (*solve.Pontryagin).Solve, report.Extremal)
}

// runSolver prints and saves a solution, even one that comes with an error because it did not converge.
func runSolver[P any, R comparable](ctx context.Context, c *console, cmd *solveCmd,
	load func(string, ...string) (P, error), solver func(P, context.Context) (R, error), layOut func(R) report.Analysis,
) error {
	if cmd.File == "" && cmd.Config == "" && cmd.Set == nil && !cmd.PrintConfig {
		return usagef("solve %s needs a file; see caliber solve --help", cmd.Kind)
	}
	problem, err := load(cmd.File)
	if err != nil {
		return usage(err)
	}
	if err := cmd.load(problem, flag("seed", cmd.Seed), flag("columns", cmd.Columns)); err != nil {
		return err
	}
	if cmd.PrintConfig {
		return c.printConfig(problem)
	}
	dir, err := c.outFolder(cmd.Out, "")
	if err != nil {
		return err
	}
	bar := c.progress("solving", unknownTotal)
	if p, ok := any(problem).(*solve.Problem); ok {
		p.Progress = func(iterations int, residual float64) {
			bar.statusf("iteration %d, residual %.1e", iterations, residual)
		}
	}
	solution, unsolved := solver(problem, ctx)
	bar.stop()
	if solution == *new(R) {
		return unsolved
	}
	debug.FreeOSMemory() // or the output's garbage would pile up on the solver's
	a := layOut(solution)
	r := result{Value: solution, Text: []printer{a}, Dir: dir, Command: "solve " + cmd.Kind, Config: problem}
	if dir != "" {
		r.Page = a.Page()
		r.Page.Title, r.Page.Subtitle = a.Name, cmd.File
		if err := a.WriteTables(dir); err != nil {
			return err
		}
	}
	if cmd.JSON && len(a.Choices) > 1 {
		_ = a.PrintChoices(c.stderr)
	}
	if cmd.JSON && a.Verdict != "" {
		c.notef("%s", a.Verdict)
	}
	return errors.Join(cmd.publish(c, r), unsolved)
}
