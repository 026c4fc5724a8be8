package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/caliber/caliber/control/solve"
)

// header and label give the columns that identify a state in a table.
func (s stateView) header(prefix string) []string {
	if s.Grid != nil {
		return []string{prefix + "row", prefix + "column"}
	}
	return []string{cmp.Or(strings.TrimSuffix(prefix, "_"), "state")}
}

func (s stateView) label(x int) []any {
	switch {
	case s.Grid != nil:
		return []any{s.Row[x], s.Column[x]}
	case s.Names != nil:
		return []any{s.Names[x]}
	}
	return []any{x}
}

func (s stateView) stateRow(x int, columns []stateColumn) []any {
	row := s.label(x)
	for _, c := range columns {
		row = append(row, c.values[x])
	}
	return row
}

// preview returns the first few rows of a table of states.
func (s stateView) preview(columns []stateColumn) Table {
	const most = 20
	t := Table{Title: "States", Header: s.header("")}
	for _, c := range columns {
		t.Header = append(t.Header, c.name)
	}
	for x := range min(s.count, most) {
		t.Add(s.stateRow(x, columns)...)
	}
	if s.count > most {
		t.Title = fmt.Sprintf("The first %d of %d states", most, s.count)
	}
	return t
}

// tables returns the controlled transitions and, where there are any, the columns,
// the marginals and the sample paths.
func (s stateView) tables(columns ...stateColumn) map[string]Table {
	tables := map[string]Table{"controlled.csv": s.transitionTable()}
	if columns != nil {
		tables["states.csv"] = Table{Header: s.preview(columns).Header, Stream: func(w *CSV) {
			for x := range s.count {
				w.Row(s.stateRow(x, columns)...)
			}
		}}
	}
	marginals, paths := s.Run()
	if marginals != nil {
		tables["marginal.csv"] = s.tableOverTime("marginal", marginals)
	}
	if len(paths) > 0 {
		tables["trajectory.csv"] = Table{Header: append([]string{"t", "run"}, s.header("")...), Stream: func(w *CSV) {
			for run, path := range paths {
				for k, x := range path.States {
					if path.Times == nil {
						w.Cells(k, run)
					} else {
						w.Cells(path.Times[k], run)
					}
					w.Row(s.label(x)...)
				}
			}
		}}
	}
	return tables
}

// keptSteps returns the steps whose transitions fit in a table.
func (s stateView) keptSteps() []int {
	return evenTimes(max(0, s.Horizon-1), solve.MaxRows/len(s.Passive.Sparse().To))
}

func (s stateView) transitionTable() Table {
	header := slices.Concat([]string{"t"}, s.header("from_"), s.header("to_"), []string{s.edgeWeight()})
	if s.Horizon == 0 {
		header = header[1:]
	}
	return Table{Header: header, Stream: func(w *CSV) {
		labels := s.encodedLabels()
		for _, t := range s.keptSteps() {
			var time encoded
			if s.Horizon > 0 {
				time = encode(s.time(t))
			}
			for e := range s.Edges(t) {
				w.numberRow([]encoded{time, labels[e.From], labels[e.To]}, e.Probability)
			}
		}
	}}
}

func (s stateView) encodedLabels() []encoded {
	labels := make([]encoded, s.count)
	for x := range labels {
		labels[x] = encode(s.label(x)...)
	}
	return labels
}

func (s stateView) tableOverTime(name string, values [][]float64) Table {
	return Table{Header: slices.Concat([]string{"t"}, s.header(""), []string{name}), Stream: func(w *CSV) {
		labels := s.encodedLabels()
		for _, t := range evenTimes(len(values)-1, solve.MaxRows/s.count) {
			time := encode(s.time(t))
			for x, v := range values[t] {
				w.numberRow([]encoded{time, labels[x]}, v)
			}
		}
	}}
}
