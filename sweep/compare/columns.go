package compare

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/caliber/caliber/internal/table"
	"github.com/caliber/caliber/learn"
	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/run"
	"github.com/caliber/caliber/sweep"
)

// Columns name those of other programs' tables, by name or by number from 1. One
// left empty is looked for under its usual names.
type Columns struct {
	Step, Return, Seconds, Seed string
	Group                       string // a comma-separated list
}

const runningMean = "rollout/ep_rew_mean"

// The names under which other programs write columns, the likeliest first.
var (
	stepColumns    = strings.Fields("step steps timestep timesteps global_step total_timesteps time/total_timesteps env_step env_steps _step")
	returnColumns  = strings.Fields("return returns mean_return episode_return episodic_return episode_reward charts/episodic_return reward " + runningMean + " value")
	secondsColumns = strings.Fields("seconds wall_time time_elapsed time/time_elapsed elapsed _runtime")
	seedColumns    = strings.Fields("seed run trial")
	groupColumns   = strings.Fields("task env agent algorithm algo method model policy variant condition experiment group label name")
)

var errNoCurve = errors.New("it needs columns named step and return, or to be told which they are")

// findColumn returns the column that the user named, or else the first that has a
// usual name, or -1.
func findColumn(t *table.Table, named string, usual ...string) (int, error) {
	if named == "" {
		return t.Find(usual...), nil
	}
	columns, err := t.Select(named)
	if err != nil {
		return -1, err
	} else if len(columns) != 1 {
		return -1, fmt.Errorf("%s: %q names %d columns, not one", t.Source, named, len(columns))
	}
	return columns[0], nil
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func checkPoint(t *table.Table, row int, step, value float64) error {
	if !finite(value) || !(step >= 0 && step < 1e15 && step == math.Trunc(step)) {
		return t.Errorf(row, "the step must be a whole number and the return finite, not %g and %g", step, value)
	}
	return nil
}

// readTimes returns NaN for each row if the column is -1.
func readTimes(t *table.Table, column int) ([]float64, error) {
	if column < 0 {
		return slices.Repeat([]float64{math.NaN()}, t.Len()), nil
	}
	return t.Times(column)
}

// A layout is the columns of a table of curves. seed and clock may be -1.
type layout struct {
	*table.Table
	step, value, seed, clock int
	keys                     []int // that name groups
}

func findLayout(t *table.Table, named Columns) (l layout, err error) {
	var errs [4]error
	l.Table = t
	l.step, errs[0] = findColumn(t, named.Step, stepColumns...)
	l.value, errs[1] = findColumn(t, named.Return, returnColumns...)
	l.seed, errs[2] = findColumn(t, named.Seed, seedColumns...)
	l.clock, errs[3] = findColumn(t, named.Seconds, secondsColumns...)
	if min(l.step, l.value) < 0 {
		return l, fmt.Errorf("%w: %w", cmp.Or(errs[0], errs[1], fmt.Errorf("%s: %s", t.Source, t.Listing())), errNoCurve)
	}
	if named.Group != "" {
		l.keys, err = t.Select(named.Group)
		return l, cmp.Or(errs[2], errs[3], err)
	}
	for column := range t.Width() {
		if slices.Contains(groupColumns, table.Key(t.Name(column))) && !l.uses(column) {
			l.keys = append(l.keys, column)
		}
	}
	return l, cmp.Or(errs[2], errs[3])
}

func (l layout) uses(column int) bool {
	return slices.Contains([]int{l.step, l.value, l.seed, l.clock}, column) || slices.Contains(l.keys, column)
}

// What spreadsheets and data frames call the rows that sum up the others.
var (
	totalWord     = regexp.MustCompile(`(?i)^(.* )?(sub)?totals?:?$`)
	statisticWord = regexp.MustCompile(`(?i)^(sum|mean|average|avg|median|std|stdev|sd|min|max|overall|all)[.:]?$`)
)

// summaryRows marks the rows that sum up others. Such a word may also name a real
// group, as in pooling=mean, which then has seeds or a curve of its own.
func (l layout) summaryRows() []bool {
	marked := make([]bool, l.Len())
	columns := slices.Concat([]int{0, l.step, max(l.seed, 0)}, l.keys)
	slices.Sort(columns)
	for _, column := range slices.Compact(columns) {
		rowsOf, text, sumsUp := map[string][]int{}, "", false
		for row := range l.Len() {
			if cell := l.Text(row, column); cell != text {
				text, sumsUp = cell, isSummaryWord(cell)
			}
			if sumsUp {
				rowsOf[text] = append(rowsOf[text], row)
			}
		}
		for word, rows := range rowsOf {
			total := totalWord.MatchString(word)
			lone := len(rows) == 1 && (total || !l.namesEachRow(column))
			for _, row := range rows {
				seedless := l.seed >= 0 && table.IsGap(l.Text(row, l.seed)) || l.seed < 0 && total
				marked[row] = marked[row] || column == l.step || column == l.seed || lone || seedless || table.IsGap(l.Text(row, l.step))
			}
		}
	}
	return marked
}

func isSummaryWord(text string) bool {
	endsInDigit := text != "" && unicode.IsDigit(rune(text[len(text)-1])) // as most cells do
	return !endsInDigit && (totalWord.MatchString(text) || statisticWord.MatchString(text))
}

// namesEachRow reports whether a column has a different word in every row.
func (l layout) namesEachRow(column int) bool {
	words := map[string]bool{}
	for row := range l.Len() {
		if _, isNumber := l.Number(row, column); !isNumber {
			words[l.Text(row, column)] = true
		}
	}
	return len(words) == l.Len()
}

// readCurves reads a table of steps and returns, which may hold several runs.
func readCurves(t *table.Table, named Columns) (found log, err error) {
	l, err := findLayout(t, named)
	if err != nil {
		return found, err
	}
	times, err := readTimes(t, l.clock)
	if err != nil {
		return found, err
	}
	var rows, summaries []int
	episodes := make([]run.Episode, t.Len())
	for row, isSummary := range l.summaryRows() {
		step, stepOK := t.Number(row, l.step)
		x, valueOK := t.Number(row, l.value)
		switch {
		case isSummary:
			summaries = append(summaries, row)
		case !stepOK || !valueOK:
			return found, t.Errorf(row, "the step and the return must be numbers, not %.40q and %.40q", t.Text(row, l.step), t.Text(row, l.value))
		case !math.IsNaN(x): // loggers leave gaps in rows that hold other figures
			if err := checkPoint(t, row, step, x); err != nil {
				return found, err
			}
			episodes[row], rows = run.Episode{Episode: learn.Episode{Step: int(step), Return: x}, Seconds: times[row]}, append(rows, row)
		}
	}
	if len(summaries) > 0 {
		found.notes = []string{fmt.Sprintf("%s: %s of totals or means left out, from %s.", t.Source, report.Count(len(summaries), "row"), t.Where(summaries[0]))}
	}
	if len(rows) == 0 {
		return found, fmt.Errorf("%s: the column %q is empty", t.Source, t.Name(l.value))
	}
	found.runs, err = l.runs(rows, episodes, named.Group == "")
	return found, err
}

// runs sorts rows into runs. While a run has a step twice, and if guess is set,
// other columns are taken as settings too: those before that of steps, then any
// later one that tells the two rows apart and does not look like a measurement.
func (l layout) runs(rows []int, episodes []run.Episode, guess bool) ([]Run, error) {
	t := l.Table
	var spare []int
	for column := range t.Width() {
		if guess && !l.uses(column) && !t.IsIndex(column) && table.Key(t.Name(column)) != "episode" {
			spare = append(spare, column)
		}
	}
	for {
		runs, first, again := split(t, rows, episodes, l.keys, l.seed)
		if runs != nil {
			return runs, nil
		}
		i := slices.IndexFunc(spare, func(column int) bool {
			return column < l.step || t.Text(first, column) != t.Text(again, column) && isSetting(t, rows, column)
		})
		switch {
		case i < 0 && l.seed < 0:
			return nil, t.Errorf(again, "step %d comes twice; if the file holds several runs, name them in a column called seed", episodes[again].Step)
		case i < 0:
			return nil, t.Errorf(again, "step %d comes twice for %s %.40s; if the file holds several experiments, name them in a column called variant",
				episodes[again].Step, t.Name(l.seed), t.Text(again, l.seed))
		}
		l.keys = append(l.keys, spare[i])
		spare = slices.Delete(spare, i, i+1)
	}
}

// isSetting reports whether each of a column's values is in several of the rows.
func isSetting(t *table.Table, rows []int, column int) bool {
	counts := map[string]int{}
	for _, row := range rows {
		counts[t.Text(row, column)]++
	}
	return !slices.Contains(slices.Collect(maps.Values(counts)), 1)
}

// split sorts rows into runs, or else returns the first two rows of one run and one step.
func split(t *table.Table, rows []int, episodes []run.Episode, keys []int, seed int) (runs []Run, first, again int) {
	var rowsOf [][]int
	var id []byte
	index := map[string]int{}
	for _, row := range rows {
		id = id[:0]
		if seed >= 0 {
			id = append(id, t.Text(row, seed)...)
		}
		for _, column := range keys {
			id = append(append(id, 0), t.Text(row, column)...)
		}
		i, known := index[string(id)]
		if !known {
			i, index[string(id)] = len(runs), len(runs)
			runs, rowsOf = append(runs, runOfRow(t, row, keys, seed)), append(rowsOf, nil)
		}
		rowsOf[i] = append(rowsOf[i], row)
	}
	first, again = -1, t.Len()
	for i, own := range rowsOf {
		slices.SortStableFunc(own, func(a, b int) int { return cmp.Compare(episodes[a].Step, episodes[b].Step) })
		runs[i].Curve = make(Curve, len(own))
		for k, row := range own {
			runs[i].Curve[k] = episodes[row]
			if k > 0 && episodes[row].Step == episodes[own[k-1]].Step && row < again {
				first, again = own[k-1], row
			}
		}
		runs[i].Curve.order()
	}
	if first >= 0 {
		return nil, first, again
	}
	return runs, -1, -1
}

// runOfRow returns a run with the row's labels and seed.
func runOfRow(t *table.Table, row int, keys []int, seed int) (r Run) {
	for _, column := range keys {
		if text := t.Text(row, column); text != "" {
			r.Labels = append(r.Labels, sweep.Label{Key: strings.ToLower(t.Name(column)), Value: text})
		}
	}
	if seed >= 0 {
		r.Seed = t.Text(row, seed)
	}
	return r
}
