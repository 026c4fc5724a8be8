package synthesis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// A Result sums up a run. A number that does not apply is NaN.
type Result struct {
	Steps   int `json:"steps"`
	Agents  int `json:"agents"`
	Horizon int `json:"horizon"`
	// Ended counts the agents that met the task's condition for ending.
	Ended int `json:"ended"`
	// Cost is summed over the steps, per agent. Terms divide it by name.
	Cost  float64            `json:"cost"`
	Terms map[string]float64 `json:"terms"`
	// Coverage is that of all the agents together, and GoalDistance their mean at the end.
	Coverage     float64 `json:"coverage"`
	GoalDistance float64 `json:"goal_distance"`
	// Spread is the root mean square about the mean, in the chosen coordinates, and
	// TrackingError that about the task's reference.
	Spread        float64 `json:"spread"`
	TrackingError float64 `json:"tracking_error"`
	// Filtered is the share of actions that the filter changed, Unsafe the number of unsafe
	// steps, and Margin the least value of the barrier function.
	Filtered float64 `json:"filtered"`
	Unsafe   int     `json:"unsafe"`
	Margin   float64 `json:"margin"`
	ESS      float64 `json:"ess"`
	Clipped  float64 `json:"clipped"`
	// StepMs and StepMs99 are the median and the 99th percentile of a step's computing time.
	StepMs   float64      `json:"step_ms"`
	StepMs99 float64      `json:"step_ms_99"`
	States   []string     `json:"states"`
	Final    [][]float64  `json:"final"`
	Plant    *PlantResult `json:"plant,omitempty"`
}

// A PlantResult holds what only a Drive measures.
type PlantResult struct {
	Period      float64   `json:"period"` // s, or 0 if the plant waits
	Missed      int       `json:"missed"`
	BadReadings int       `json:"bad_readings"`
	Jumps       int       `json:"jumps"`
	Delay       int       `json:"delay"` // steps, as given or found
	Gains       []float64 `json:"gains"` // how strongly each action acts, next to the model
	Return      float64   `json:"return"`
	// ModelError is the root mean square error of each state's prediction one step ahead.
	ModelError map[string]float64 `json:"model_error"`
}

// summarise completes the log's Result.
func (l *Log) summarise() {
	run, r := l.run, &l.Result
	l.Task, l.Settings, l.Floor, l.Goals = run.task, run.settings, run.Floor, run.Goals
	r.Steps, r.Agents, r.Horizon, r.States = run.Steps, len(run.Agents), run.settings.Planner.Horizon, run.spec.States
	r.Coverage, r.Spread, r.StepMs, r.StepMs99 = math.NaN(), math.NaN(), math.NaN(), math.NaN()
	r.ESS, r.Clipped = stat.Mean(l.Sampling.ESS, nil), stat.Mean(l.Sampling.Clipped, nil)
	steps := 0
	for _, a := range run.Agents {
		r.Cost += a.Cost / float64(r.Agents)
		r.GoalDistance += run.GoalDistance(a.State) / float64(r.Agents)
		r.Filtered, r.Unsafe, steps = r.Filtered+float64(a.Filtered), r.Unsafe+a.Unsafe, steps+a.Steps
		if run.done(a.State, a.Action) != 0 {
			r.Ended++
		}
		r.Final = append(r.Final, a.State)
	}
	r.Filtered /= float64(steps)
	r.TrackingError = math.Sqrt(l.offTrack / float64(steps))
	if len(run.task.Reference) == 0 {
		r.TrackingError = math.NaN()
	}
	if run.Coverage != nil {
		r.Coverage = run.Coverage.Share()
	}
	if len(run.Chosen) > 0 {
		variance := 0.0
		for _, c := range run.Chosen {
			var pooled []float64
			for _, states := range l.Paths {
				pooled = append(pooled, states[c]...)
			}
			variance += stat.PopVariance(pooled, nil)
		}
		r.Spread = math.Sqrt(variance)
	}
	if sorted := slices.Sorted(slices.Values(l.stepMs)); len(sorted) > 0 {
		r.StepMs, r.StepMs99 = stat.Quantile(0.5, stat.Empirical, sorted, nil), stat.Quantile(0.99, stat.Empirical, sorted, nil)
	}
}
