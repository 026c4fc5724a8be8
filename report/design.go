package report

import (
	"fmt"

	"github.com/caliber/caliber/infer/design"
	"github.com/caliber/caliber/infer/simulate"
)

// DriveDesign lays out a designed drive and its confirmation. Its tables are the
// drive, as drive.csv and, for the second of a mix, drive2.csv.
func DriveDesign(r design.Result) Simulation {
	study := r.Study
	s := Simulation{Plan: simulate.Plan{Seed: study.Seed, Runs: study.Runs, Duration: study.Duration}, Tables: map[string]Table{}}
	verdict := Stat{Label: "confirmed", Value: "yes"}
	if !r.Confirmed {
		verdict.Value, verdict.Note = "no", "(try more candidates, more runs or a wider within; no drive may favour this target)"
	}
	s.Summary = Summary{
		{Label: "time near the target", Value: 100 * r.Share, Note: fmt.Sprintf("%% ± %.2g", 100*r.ShareError)},
		{Label: "best random drive", Value: 100 * r.BestBaseline, Note: fmt.Sprintf("%%, of %d", len(r.Baselines))},
		{Label: "rattling at the target", Value: r.TargetRattling},
		{Label: "rattling elsewhere", Value: r.OtherRattling},
		verdict,
	}
	costs := Plot{Title: "Approach to the target", X: "time (s)", Y: "cost", Caption: "Each line is a run from a random start."}
	if len(study.Target) > 0 {
		costs.Y = "distance from the target"
	}
	for _, run := range r.Costs[:min(len(r.Costs), 24)] {
		costs.Series = append(costs.Series, Series{X: r.Times, Y: run, Style: Faint, Colour: 1})
	}
	costs.Series = append(costs.Series, Series{Name: "near", X: []float64{0, study.Duration}, Y: []float64{study.Within, study.Within}, Style: Dashed, Colour: Grey})
	shares := Plot{Title: "Designed and random drives", X: "random drive", Y: "time near the target (%)", Series: []Series{
		{Name: "designed", X: []float64{0, float64(len(r.Baselines) + 1)}, Y: []float64{100 * r.Share, 100 * r.Share}},
		{Name: "random", Style: Scatter},
	}}
	for i, share := range r.Baselines {
		random := &shares.Series[1]
		random.X, random.Y = append(random.X, float64(i+1)), append(random.Y, 100*share)
	}
	s.Figures = []Block{Film("The end of a typical run", r.Drawer, r.Example), costs, shares}
	for i, moves := range r.Drive {
		file := []string{"drive.csv", "drive2.csv"}[i]
		table := Table{Title: file + ": arm angles in degrees"}
		for robot := range study.Robots {
			table.Header = append(table.Header, fmt.Sprint("left", robot+1), fmt.Sprint("right", robot+1))
		}
		for _, move := range moves {
			table.Add(numberCells(move)...)
		}
		s.Tables[file], s.Figures = table, append(s.Figures, table)
	}
	return s
}
