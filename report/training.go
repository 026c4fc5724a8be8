package report

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sim"
)

// Training returns the report of a training run, from its folder alone.
func Training(dir string) (*Page, error) {
	in, err := run.Inspect(dir)
	if err != nil {
		return nil, err
	}
	config, episodes := in.Config, in.Episodes
	page := &Page{
		Title:    "Training on " + config.TaskName,
		Subtitle: fmt.Sprintf("%s, %s preset, seed %d", config.AgentName(), config.Preset, config.Seed),
	}
	if config.SingleShot {
		page.Subtitle += ", single-shot"
	}
	page.Add(RunSummary(in.Summary))
	if len(episodes) == 0 {
		page.Add(Text("No episode has ended yet."))
	} else {
		addLearningCurves(page, in)
	}
	if len(in.Evaluations) > 0 {
		page.Add(evaluationCurve(in.Evaluations))
	}
	addOutcomes(page, in)
	addModel(page, in)
	if len(in.Pictures) > 0 || len(in.Observations) > 1 {
		page.Add(Heading("The last episode"))
	}
	if in.CheckpointError != nil {
		page.Add(Warning("The last episode cannot be shown: " + in.CheckpointError.Error()))
	}
	addEpisode(page, in.Pictures, config)
	addTrace(page, in)
	page.Add(Code{Title: "Settings", Text: string(settings.Format(config))})
	return page, nil
}

// WriteTraining writes a run's report into its folder, as report.html. Call it from
// run.Training.AfterCheckpoint to follow a run as it goes.
func WriteTraining(dir string) error {
	page, err := Training(dir)
	if err != nil {
		return err
	}
	return page.Write(filepath.Join(dir, "report.html"))
}

// RunSummary gives the main figures of a training run.
func RunSummary(s run.Summary) Summary {
	stats := Summary{
		{Label: "steps", Value: s.Steps, Note: fmt.Sprintf("in %.1f s", s.Seconds)},
		{Label: "episodes", Value: s.Episodes},
	}
	if s.Episodes > 0 {
		stats = append(stats,
			Stat{Label: "final return", Value: s.FinalReturn, Note: "(mean over the last tenth)"},
			Stat{Label: "best return", Value: s.BestReturn})
	}
	if e := s.Evaluation; e != nil {
		stats = append(stats, Stat{Label: "last evaluation", Value: e.Mean, Note: fmt.Sprintf("at step %d", e.Step)})
	}
	if s.Stopped == run.StopUntil || s.Stopped == run.StopSeconds {
		stats = append(stats, Stat{Label: "stopped by", Value: string(s.Stopped)})
	}
	stats = append(stats, outcomeStats(s.SuccessRate, s.Counts)...)
	if s.Repeat > 0 {
		stats = append(stats, Stat{Label: "action repeat", Value: s.Repeat})
	}
	if s.History > 1 || s.PastActions > 0 {
		stats = append(stats, Stat{Label: "history", Value: Count(s.History, "observation"), Note: "and " + Count(s.PastActions, "past action")})
	} else if s.History == 1 {
		stats = append(stats, Stat{Label: "history", Value: "none"})
	}
	if s.Outliers > 0 {
		stats = append(stats, Stat{Label: "outliers", Value: s.Outliers, Note: "(absurd readings or rewards: kept, but limited)"})
	}
	if s.Misses != nil {
		stats = append(stats, Stat{Label: "late actions", Value: *s.Misses})
	}
	return stats
}

// ScoreSummary gives the main figures of an evaluation.
func ScoreSummary(s run.Score) Summary {
	stats := Summary{
		{Label: "agent", Value: s.Agent, Note: fmt.Sprintf("on %s after %d steps, %s", s.Task, s.Trained, s.Mode)},
		{Label: "returns", Value: fmt.Sprintf("%.1f", s.Returns)},
		{Label: "mean", Value: s.Mean},
	}
	if len(s.Returns) > 1 {
		stats = append(stats, Stat{Label: "sd", Value: s.SD})
	}
	stats = append(stats, outcomeStats(s.SuccessRate, s.Counts)...)
	if s.Misses != nil {
		stats = append(stats, Stat{Label: "late actions", Value: *s.Misses})
	}
	return stats
}

func outcomeStats(successRate *float64, counts *run.Counts) (stats Summary) {
	if successRate != nil {
		stats = append(stats, Stat{Label: "success rate", Value: *successRate})
	}
	if counts != nil {
		stats = append(stats,
			Stat{Label: "violations", Value: counts.Violations, Note: "(steps outside the safe set)"},
			Stat{Label: "interventions", Value: counts.Interventions, Note: "(actions that the safety filter changed)"})
	}
	return stats
}

func addLearningCurves(page *Page, in run.Inspection) {
	steps, returns := episodeValues(in.Episodes, func(e run.Episode) float64 { return e.Return })
	whole := learningCurve(steps, returns)
	whole.Title, whole.Caption = "Learning curve", "Returns during training, exploration included."
	if in.Config.SingleShot {
		whole.Caption = fmt.Sprintf("The task is never reset; each point sums %d steps.", in.Episodes[0].Length)
	}
	page.Add(whole)
	if near, far := closeUp(returns); far > 0 {
		plot := learningCurve(steps, near)
		plot.Title, plot.Caption = "Learning curve, close up", "Without "+Count(far, "episode")+" far from the later ones, which would flatten it."
		page.Add(plot)
	}
}

// closeUp returns the returns with NaN for those that would squeeze the later half's into
// under a tenth of an axis, and their number. That is 0 if none would.
func closeUp(returns []float64) (near []float64, far int) {
	if len(returns) < 6 {
		return nil, 0
	}
	later := slices.Sorted(slices.Values(returns[len(returns)/2:]))
	low, high := stat.Quantile(0.1, stat.Empirical, later, nil), stat.Quantile(0.9, stat.Empirical, later, nil)
	span := high - low
	if span == 0 || slices.Max(returns)-slices.Min(returns) < 10*span {
		return nil, 0
	}
	near = slices.Clone(returns)
	for i, r := range near {
		if r < low-2*span || r > high+2*span {
			near[i] = math.NaN()
			far++
		}
	}
	return near, far
}

func learningCurve(steps, returns []float64) Plot {
	plot := Plot{X: "step", Y: "return", Series: []Series{{X: steps, Y: returns, Style: Markers}}}
	if window := max(5, len(returns)/50); len(returns) >= 4*window {
		plot.Series = []Series{
			{Name: "episode", X: steps, Y: returns, Style: Faint, Colour: 1},
			{Name: fmt.Sprintf("mean of the last %d", window), X: steps, Y: runningMean(returns, window), Colour: 1},
		}
	}
	return plot
}

// runningMean passes over NaN.
func runningMean(values []float64, window int) []float64 {
	means := make([]float64, len(values))
	for i := range means {
		means[i] = stat.Mean(slices.DeleteFunc(slices.Clone(values[max(0, i+1-window):i+1]), math.IsNaN), nil)
	}
	return means
}

func episodeValues(episodes []run.Episode, value func(run.Episode) float64) (steps, values []float64) {
	for _, e := range episodes {
		steps, values = append(steps, float64(e.Step)), append(values, value(e))
	}
	return steps, values
}

// addOutcomes plots success and safety over the run, in a task that has them.
func addOutcomes(page *Page, in run.Inspection) {
	if len(in.Episodes) == 0 {
		return
	}
	if in.Summary.SuccessRate != nil {
		steps, successes := episodeValues(in.Episodes, func(e run.Episode) float64 { return map[bool]float64{true: 1}[e.Success] })
		window := max(10, len(steps)/50)
		page.Add(Plot{
			Title: "Success rate", X: "step", Y: "share of episodes", Caption: fmt.Sprintf("Over the last %d episodes of training.", window),
			Series: []Series{{X: steps, Y: runningMean(successes, window)}},
		})
	}
	if in.Summary.Counts != nil {
		steps, violations := episodeValues(in.Episodes, func(e run.Episode) float64 { return float64(e.Violations) })
		_, interventions := episodeValues(in.Episodes, func(e run.Episode) float64 { return float64(e.Interventions) })
		page.Add(Plot{
			Title: "Safety", X: "step", Y: "steps in an episode", Caption: "Interventions should fall as the agent learns where the filter acts.",
			Series: []Series{{Name: "interventions", X: steps, Y: interventions}, {Name: "violations", X: steps, Y: violations}},
		})
	}
}

func evaluationCurve(points []run.EvaluationPoint) Plot {
	curve := Series{Style: Markers}
	if len(points) > 30 {
		curve.Style = Line
	}
	for _, p := range points {
		curve.X, curve.Y = append(curve.X, float64(p.Step)), append(curve.Y, p.Mean)
		curve.Low, curve.High = append(curve.Low, p.Mean-p.SD), append(curve.High, p.Mean+p.SD)
	}
	return Plot{
		Title: "Evaluations", X: "step", Y: "return", Series: []Series{curve},
		Caption: "Mean and standard deviation over the same starts each time, with no learning.",
	}
}

func addEpisode(page *Page, pictures [][]sim.Shape, config run.Config) {
	if len(pictures) > 0 {
		page.Add(Animation{
			Title: "Last episode", Frames: len(pictures), Start: config.Spec.Dt, Dt: config.Spec.Dt,
			Draw: func(frame int) []sim.Shape { return pictures[frame] },
		})
	}
}

// Evaluation returns the report of the episodes that e has played with the agent in runDir.
func Evaluation(runDir string, e *run.Evaluation, result run.Score) (*Page, error) {
	page := &Page{
		Title:    "Evaluation on " + result.Task,
		Subtitle: fmt.Sprintf("%s from %s after %d steps, %s", result.Agent, runDir, result.Trained, result.Mode),
	}
	numbers := make([]float64, len(result.Returns))
	for i := range numbers {
		numbers[i] = float64(i + 1)
	}
	page.Add(Summary{
		{Label: "mean return", Value: result.Mean},
		{Label: "standard deviation", Value: result.SD},
		{Label: "episodes", Value: len(result.Returns)},
	}, Plot{
		Title: "Returns", X: "episode", Y: "return",
		Series: []Series{{X: numbers, Y: result.Returns, Style: Bars}},
	})
	pictures, err := e.Pictures()
	if err != nil {
		return nil, err
	}
	addEpisode(page, pictures, e.Config)
	if _, err := os.Stat(e.Film); err == nil {
		page.Add(Text("The last episode is filmed in " + filepath.Base(e.Film) + ", beside this page."))
	}
	page.Add(Code{Title: "Settings", Text: string(settings.Format(e.Config))})
	return page, nil
}

// Returns lists the episodes of a score.
func Returns(score run.Score) Table {
	table := Table{Header: []string{"episode", "return", "length"}}
	for i, r := range score.Returns {
		table.Add(i+1, r, score.Lengths[i])
	}
	return table
}
