// Package compare sets runs side by side. The seed is the unit of evidence: each
// run gives one value of each measure, and statistics are over the finished runs
// that differ only in their seed.
package compare

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/settings"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
)

// The measures of a training run.
const (
	finalReturn      = "final_return"
	evalReturn       = "eval_return"
	lastEvaluation   = "last_evaluation"
	bestEvaluation   = "best_evaluation"
	thresholdSeconds = "threshold_seconds"
	thresholdSteps   = "threshold_steps"
	steps            = "steps"
	seconds          = "seconds"
)

// A Run is one run's results, whatever program made them.
type Run struct {
	Name   string
	Labels []sweep.Label // the same for all seeds of a group
	Seed   string
	Status sweep.Status
	Error  string
	Curve  Curve
	// Evaluations are those that Caliber made during training, if any.
	Evaluations Curve
	// Values are further results, such as the last evaluation's.
	Values []Value
	// Verdicts are results in words, such as whether selection is supported.
	Verdicts []sweep.Label

	own bool // Caliber trained it
}

// A Value is a named result.
type Value struct {
	Name   string
	Number float64
}

// value returns NaN if the run has no such result.
func (r Run) value(name string) float64 {
	for _, v := range r.Values {
		if v.Name == name {
			return v.Number
		}
	}
	return math.NaN()
}

func label(labels []sweep.Label, key string) string {
	for _, l := range labels {
		if l.Key == key {
			return l.Value
		}
	}
	return ""
}

// Labels are the settings that name a group. As JSON they are an object.
type Labels []sweep.Label

// MarshalJSON implements json.Marshaler.
func (labels Labels) MarshalJSON() ([]byte, error) {
	object := map[string]string{}
	for _, l := range labels {
		object[l.Key] = l.Value
	}
	return json.Marshal(object)
}

// A Group is the runs that differ only in their seed.
type Group struct {
	Name   string           `json:"name"`
	Labels Labels           `json:"settings"`
	Runs   []Run            `json:"-"`
	Stats  map[string]Stats `json:"measures"` // of each measure, over the finished runs
}

// sample returns a measure of the finished runs that have it.
func (g Group) sample(measure string) (values []float64) {
	for _, r := range g.Runs {
		if x := r.value(measure); r.Status == sweep.Done && !math.IsNaN(x) {
			values = append(values, x)
		}
	}
	return values
}

// A Comparison is runs, their groups and the tests between those.
type Comparison struct {
	sweep.Analysis
	Runs     []Run
	Groups   []Group
	Tests    []Test   // of Measure
	Keys     []string // of the groups' labels
	Measures []string // that any run has
	Verdicts []string // their keys
	// Notes are what a reader should know before trusting the figures.
	Notes []string

	training string // the folder of the only run, if it is Caliber's
}

// Check finds what is wrong with an analysis before there are runs. Only those of
// training have measures that are known beforehand.
func Check(a sweep.Analysis, training bool) error {
	known := []string{finalReturn, evalReturn, lastEvaluation, bestEvaluation, steps, seconds}
	if a.Threshold != nil {
		known = append(known, thresholdSeconds, thresholdSteps)
	}
	switch {
	case a.Score != "" && a.Score != "episodes" && a.Score != sweep.ByEvaluations:
		return fmt.Errorf("score is %q; it must be episodes or evaluations", a.Score)
	case !training && (a.Threshold != nil || a.Score != ""):
		return errors.New("threshold and score apply only to train")
	case training && a.Measure != "" && !slices.Contains(known, a.Measure):
		return fmt.Errorf("unknown measure %q%s", a.Measure, settings.Suggest(a.Measure, known))
	}
	return nil
}

// New compares runs.
func New(runs []Run, a sweep.Analysis) (*Comparison, error) {
	if a.Threshold != nil && !finite(*a.Threshold) {
		return nil, errors.New("the threshold must be finite")
	}
	c := &Comparison{Analysis: a, Runs: slices.Clone(runs)}
	index := map[string]int{}
	for i := range c.Runs {
		r := &c.Runs[i]
		if a.Score == sweep.ByEvaluations && r.own {
			if len(r.Evaluations) == 0 && r.Status == sweep.Done {
				return nil, fmt.Errorf("%s has no evaluations to score it by; train with eval_every", r.Name)
			}
			r.Curve = r.Evaluations
		}
		r.Values = r.measured(a)
		for _, v := range r.Verdicts {
			c.Verdicts = appendNew(c.Verdicts, v.Key)
		}
		for _, l := range r.Labels {
			c.Keys = appendNew(c.Keys, l.Key)
		}
		for _, v := range r.Values {
			c.Measures = appendNew(c.Measures, v.Name)
		}
		key := fmt.Sprintf("%q", r.Labels)
		if _, ok := index[key]; !ok {
			index[key], c.Groups = len(c.Groups), append(c.Groups, Group{Name: groupName(r.Labels), Labels: r.Labels})
		}
		c.Groups[index[key]].Runs = append(c.Groups[index[key]].Runs, *r)
	}
	parallel.For(len(c.Groups), func(i int) {
		g := &c.Groups[i]
		g.Stats = map[string]Stats{}
		for _, m := range c.Measures {
			g.Stats[m] = describe(g.sample(m))
		}
	})
	if err := c.chooseMeasure(); err != nil {
		return nil, err
	}
	c.test()
	c.note()
	return c, nil
}

// headlines are the main result of training and of each analysis.
var headlines = []string{finalReturn, "rattling.gamma", "msd.diffusion", "recurrence.period", "bursts.mean_interval", "spread.entropy"}

// chooseMeasure settles Measure. That of an analysis may lack its prefix.
func (c *Comparison) chooseMeasure() error {
	var candidates []string
	switch {
	case c.Measure == "":
		candidates = slices.Concat(headlines, c.varying(), c.Measures)
	case slices.Contains(c.Measures, c.Measure) || c.count(sweep.Done) == 0:
		return nil
	default:
		candidates = slices.DeleteFunc(slices.Clone(c.Measures), func(m string) bool { return !strings.HasSuffix(m, "."+c.Measure) })
		if len(candidates) != 1 {
			return fmt.Errorf("the runs have no measure %q%s", c.Measure, settings.Suggest(c.Measure, c.Measures))
		}
	}
	if i := slices.IndexFunc(candidates, func(m string) bool { return slices.Contains(c.Measures, m) }); i >= 0 {
		c.Measure = candidates[i]
	}
	return nil
}

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// measured returns the run's values together with those of its curve. A threshold
// that is never reached takes an infinite time.
func (r Run) measured(a sweep.Analysis) []Value {
	if len(r.Curve) == 0 {
		return r.Values
	}
	last := r.Curve[len(r.Curve)-1]
	values := append([]Value{{finalReturn, run.FinalReturn(r.Curve)}}, r.Values...)
	if n := len(r.Evaluations); n > 0 {
		best := slices.MaxFunc(r.Evaluations, func(a, b run.Episode) int { return cmp.Compare(a.Return, b.Return) })
		values = append(values, Value{lastEvaluation, r.Evaluations[n-1].Return}, Value{bestEvaluation, best.Return})
	}
	if a.Threshold != nil {
		window := 5
		if a.Score == sweep.ByEvaluations {
			window = 1 // each is a mean already
		}
		time, step := math.Inf(1), math.Inf(1)
		if e, ok := r.Curve.reaches(*a.Threshold, window); ok {
			time, step = e.Seconds, float64(e.Step)
		} else if math.IsNaN(last.Seconds) {
			time = math.NaN()
		}
		values = append(values, Value{thresholdSeconds, time}, Value{thresholdSteps, step})
	}
	return append(values, Value{steps, float64(last.Step)}, Value{seconds, last.Seconds})
}

// groupName leaves out the keys of values that explain themselves.
func groupName(labels []sweep.Label) string {
	var parts []string
	for _, l := range labels {
		_, notNumber := strconv.ParseFloat(l.Value, 64)
		if notNumber != nil && (slices.Contains(groupColumns, l.Key) || slices.Contains([]string{"task_name", "system", sourceKey}, l.Key)) {
			parts = append(parts, l.Value)
		} else {
			parts = append(parts, l.Key+"="+l.Value)
		}
	}
	if len(parts) == 0 {
		return "all"
	}
	return strings.Join(parts, ", ")
}

// varying lists the measures that differ between runs, other than timings and
// the varied settings themselves. Headlines come first. Those that are the same for
// all seeds of each group, and so may only follow from the settings, come last.
func (c *Comparison) varying() []string {
	var bySeed, byGroup []string
	for _, m := range c.Measures {
		if m == steps || m == seconds || strings.Contains(m, "_ms") || slices.Contains(c.Keys, m) {
			continue
		}
		var all []float64
		for _, g := range c.Groups {
			all = append(all, g.sample(m)...)
		}
		if slices.ContainsFunc(c.Groups, func(g Group) bool { return len(slices.Compact(g.sample(m))) > 1 }) {
			bySeed = append(bySeed, m)
		} else if len(slices.Compact(all)) > 1 {
			byGroup = append(byGroup, m)
		}
	}
	varying := slices.Concat(bySeed, byGroup)
	first := slices.DeleteFunc(slices.Clone(headlines), func(m string) bool { return !slices.Contains(varying, m) })
	return append(first, slices.DeleteFunc(varying, func(m string) bool { return slices.Contains(first, m) })...)
}

// verdicts counts the group's finished runs by what they found for a key.
func (g Group) verdicts(key string) (counts map[string]int, all int) {
	counts = map[string]int{}
	for _, r := range g.Runs {
		if verdict := label(r.Verdicts, key); verdict != "" && r.Status == sweep.Done {
			counts[verdict]++
			all++
		}
	}
	return counts, all
}

// count returns the number of runs with a status.
func (c *Comparison) count(status sweep.Status) (n int) {
	for _, r := range c.Runs {
		if r.Status == status {
			n++
		}
	}
	return n
}

// Up to allPairs groups, every two are tested; up to nearPairs, those that differ
// in one setting; beyond that, each against the first.
const (
	allPairs  = 6
	nearPairs = 60
)

func (c *Comparison) test() {
	for i, a := range c.Groups {
		for _, b := range c.Groups[i+1:] {
			differences := 0
			for _, key := range c.Keys {
				if label(a.Labels, key) != label(b.Labels, key) {
					differences++
				}
			}
			wanted := len(c.Groups) <= allPairs || len(c.Groups) > nearPairs || differences == 1
			if sa, sb := a.Stats[c.Measure], b.Stats[c.Measure]; wanted && sa.N > 1 && sb.N > 1 {
				t := welch(sa, sb)
				t.A, t.B = a.Name, b.Name
				c.Tests = append(c.Tests, t)
			}
		}
		if len(c.Groups) > nearPairs {
			break
		}
	}
	holm(c.Tests)
}

func (c *Comparison) note() {
	if missing := len(c.Runs) - c.count(sweep.Done); missing > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("%d of %d runs have not finished or have failed, and are left out of the statistics.", missing, len(c.Runs)))
	}
	fewest, uneven := math.MaxInt, ""
	for _, g := range c.Groups {
		if n := g.Stats[c.Measure].N; n > 0 {
			fewest = min(fewest, n)
		}
		if s := g.Stats[steps]; s.Min < 0.8*s.Max {
			uneven = fmt.Sprintf("The runs of %q end between steps %.0f and %.0f, so their final returns follow unequal training.", g.Name, s.Min, s.Max)
		}
	}
	if uneven != "" {
		c.Notes = append(c.Notes, uneven)
	}
	if fewest == 1 && len(c.Groups) > 1 {
		c.Notes = append(c.Notes, "A group with one seed has no spread and gets no test.")
	}
}
