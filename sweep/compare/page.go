package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caliber/caliber/report"
	"github.com/caliber/caliber/sweep"
)

// Write puts the tables, the page and its figures in a folder. The page of a
// single training run ends with that run's own report.
func (c *Comparison) Write(dir, title string) error {
	page := c.page(title)
	if c.training != "" {
		own, err := report.Training(c.training)
		if err != nil {
			return err
		}
		page.Add(report.Heading(own.Title))
		page.Add(own.Blocks...)
	}
	return cmp.Or(
		c.runTable().WriteCSV(filepath.Join(dir, "summary.csv")),
		c.groupTable().WriteCSV(filepath.Join(dir, "groups.csv")),
		c.testTable().WriteCSV(filepath.Join(dir, "tests.csv")),
		page.Write(filepath.Join(dir, "report.html")))
}

const (
	groupsPerPlot = 7  // as many as there are colours
	plottedGroups = 70 // more are only in the tables
	shownMeasures = 4  // of control and simulate
)

func (c *Comparison) page(title string) *report.Page {
	page := &report.Page{Title: title, Subtitle: report.Count(len(c.Runs), "run") + " in " + report.Count(len(c.Groups), "group")}
	for _, note := range c.Notes {
		page.Add(report.Warning(note))
	}
	about := "Each run gives one value, and statistics are over seeds. The IQM is the mean of the middle half, with its 95 % interval."
	if slices.Contains(c.Measures, finalReturn) {
		about += " A final return is the mean over the last tenth of a run's steps."
	}
	if c.Score == sweep.ByEvaluations {
		about += " Returns are those of the evaluations during training, and a threshold is reached when one of them does."
	} else if slices.Contains(c.Measures, thresholdSteps) {
		about += " A threshold is reached when the mean of the last five returns is; the table gives the median."
	}
	page.Add(c.Overview(), report.Text(about))

	measures := c.varying()
	if slices.Contains(c.Measures, finalReturn) {
		measures = slices.DeleteFunc(measures, func(m string) bool { return m != finalReturn && m != evalReturn })
	}
	if slices.Contains(c.Measures, c.Measure) {
		measures = slices.Insert(slices.DeleteFunc(measures, func(m string) bool { return m == c.Measure }), 0, c.Measure)
	}
	measures = measures[:min(len(measures), shownMeasures)]
	for _, p := range c.panels() {
		page.Add(p.curves("steps", "step", bySteps, c.Threshold)...)
		page.Add(p.curves("seconds", "wall time (s)", bySeconds, c.Threshold)...)
		for _, m := range measures {
			page.Add(p.bySeed(m))
		}
	}
	for _, key := range c.Keys {
		for _, m := range measures {
			page.Add(c.againstNumber(key, m)...)
		}
		for _, verdict := range c.Verdicts {
			page.Add(c.verdictShares(key, verdict)...)
		}
	}
	if len(c.Groups) > plottedGroups {
		page.Add(report.Text(fmt.Sprintf("Only the first %d groups are plotted one by one.", plottedGroups)))
	}
	if len(c.Tests) > 0 {
		page.Add(c.TestTable(), report.Text("Holm's p allows for the number of tests in this table."))
	}
	runs := c.runTable()
	runs.Title = "Runs"
	page.Add(runs)
	return page
}

// A panel is groups that share their plots.
type panel struct {
	suffix string // of the plots' titles
	groups []Group
}

// panels keeps tasks apart, since their returns have different scales, and splits
// too many groups by their first label.
func (c *Comparison) panels() (panels []panel) {
	groups := c.Groups[:min(len(c.Groups), plottedGroups)]
	key := ""
	if i := slices.IndexFunc(c.Keys, func(k string) bool { return k == "task" || k == "task_name" }); i >= 0 && len(c.Keys) > 1 {
		key = c.Keys[i]
	} else if len(groups) > groupsPerPlot && len(c.Keys) > 1 {
		key = c.Keys[0]
	}
	var values []string
	for _, g := range groups {
		values = appendNew(values, label(g.Labels, key))
	}
	for _, value := range values {
		var members []Group
		for _, g := range groups {
			if label(g.Labels, key) == value {
				g.Name = groupName(without(g.Labels, key))
				members = append(members, g)
			}
		}
		suffix := ""
		if value != "" {
			suffix = ": " + groupName([]sweep.Label{{Key: key, Value: value}})
		}
		parts := (len(members) + groupsPerPlot - 1) / groupsPerPlot
		for part := range slices.Chunk(members, (len(members)+parts-1)/parts) {
			panels = append(panels, panel{suffix, part})
		}
	}
	return panels
}

func without(labels []sweep.Label, key string) []sweep.Label {
	return slices.DeleteFunc(slices.Clone(labels), func(l sweep.Label) bool { return l.Key == key })
}

// curves returns those of the finished runs or, while there are none, of the rest.
func (g Group) curves(along axis) (curves []Curve, finished bool) {
	finished = slices.ContainsFunc(g.Runs, func(r Run) bool { return r.Status == sweep.Done })
	for _, r := range g.Runs {
		if len(r.Curve) > 0 && !math.IsNaN(along(r.Curve[0])) && (r.Status == sweep.Done || !finished) {
			curves = append(curves, r.Curve)
		}
	}
	return curves, finished
}

func (p panel) curves(against, axisLabel string, along axis, threshold *float64) []report.Block {
	plot := report.Plot{Title: "Return against " + against + p.suffix, X: axisLabel, Y: "return",
		Caption: "Mean over seeds, with a band of one standard deviation between them."}
	var all []float64
	for i, g := range p.groups {
		curves, finished := g.curves(along)
		if len(curves) == 0 {
			continue
		}
		s := report.Series{Name: g.Name, Colour: i + 1}
		if !finished {
			s.Name += " (unfinished)"
		}
		var sd []float64
		s.X, s.Y, sd = band(curves, along)
		for k, mean := range s.Y {
			s.Low, s.High = append(s.Low, mean-sd[k]), append(s.High, mean+sd[k])
		}
		if len(s.X) < 2 { // the runs have no stretch in common, so each is drawn
			s = report.Series{Name: s.Name, Colour: s.Colour}
			for _, curve := range curves {
				for _, e := range curve {
					s.X, s.Y = append(s.X, along(e)), append(s.Y, e.Return)
				}
				s.X, s.Y = append(s.X, s.X[len(s.X)-1]), append(s.Y, math.NaN())
			}
		}
		plot.Series, all = append(plot.Series, s), append(all, s.X...)
	}
	if len(all) == 0 {
		return nil
	}
	if threshold != nil {
		plot.Series = append(plot.Series, report.Series{Name: "threshold", Style: report.Dashed, Colour: report.Grey,
			X: []float64{slices.Min(all), slices.Max(all)}, Y: []float64{*threshold, *threshold}})
	}
	return []report.Block{plot}
}

// names returns those of the groups or, if all are KEY=VALUE with one key, that key and the values.
func (p panel) names() (key string, names []string) {
	var values []string
	key, _, _ = strings.Cut(p.groups[0].Name, "=")
	for _, g := range p.groups {
		names = append(names, g.Name)
		if value := label(g.Labels, key); g.Name == key+"="+value {
			values = append(values, value)
		}
	}
	if len(values) < len(names) {
		return "", names
	}
	return key, values
}

// bySeed shows every seed's value beside its group's IQM.
func (p panel) bySeed(measure string) report.Plot {
	plot := report.Plot{Title: "Seeds and their " + words(measure) + p.suffix, Y: words(measure),
		Caption: "Grey: one seed each. Colour: the interquartile mean and its 95 % interval."}
	seeds := report.Series{Style: report.Scatter, Colour: report.Grey, X: []float64{}}
	key, names := p.names()
	plot.X = cmp.Or(key, "group")
	named := !slices.ContainsFunc(names, func(name string) bool { return len(name) > 52/len(names) })
	for i, g := range p.groups {
		sample, s := g.sample(measure), g.Stats[measure]
		for k, y := range sample {
			seeds.X, seeds.Y = append(seeds.X, float64(i)-0.25+0.2*float64(k)/float64(len(sample))), append(seeds.Y, y)
		}
		iqm := report.Series{Style: report.Scatter, Colour: i + 1,
			X: []float64{float64(i) + 0.1}, Y: []float64{s.IQM}, Low: []float64{s.Low}, High: []float64{s.High}}
		category := names[i]
		if !named {
			category = strconv.Itoa(i + 1)
			iqm.Name = category + ": " + names[i]
		}
		plot.Series, plot.Categories = append(plot.Series, iqm), append(plot.Categories, category)
	}
	plot.Series = append(plot.Series, seeds)
	return plot
}

// A scan is the groups that differ only in one key, in order of its value.
type scan struct {
	name   string // "" if there is no other scan
	x      []float64
	groups []Group
}

// scans returns axes for a key and a scan for each combination of the other keys.
// If the key's values are words they become categories, or else there is no scan.
func (c *Comparison) scans(key string, allowWords bool) (axes report.Plot, scans []scan) {
	groups := slices.DeleteFunc(slices.Clone(c.Groups), func(g Group) bool { return label(g.Labels, key) == "" })
	axes.X = key
	place := map[string]float64{}
	for _, g := range groups {
		text := label(g.Labels, key)
		axes.Categories = appendNew(axes.Categories, text)
		if x, err := strconv.ParseFloat(text, 64); err == nil {
			place[text] = x
		}
	}
	if len(place) == len(axes.Categories) && len(place) > 0 {
		all := slices.Collect(maps.Values(place))
		axes.Categories, axes.LogX = nil, slices.Min(all) > 0 && slices.Max(all) > 20*slices.Min(all)
	} else if !allowWords {
		return axes, nil
	}
	for i, text := range axes.Categories {
		place[text] = float64(i)
	}
	x := func(g Group) float64 { return place[label(g.Labels, key)] }
	var names []string
	for _, g := range groups {
		names = appendNew(names, groupName(without(g.Labels, key)))
	}
	if len(names) == len(groups) || len(names) > 4*groupsPerPlot {
		return axes, nil
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return cmp.Compare(x(a), x(b)) })
	scans = make([]scan, len(names))
	for _, g := range groups {
		i := slices.Index(names, groupName(without(g.Labels, key)))
		scans[i].x, scans[i].groups = append(scans[i].x, x(g)), append(scans[i].groups, g)
		if len(names) > 1 {
			scans[i].name = names[i]
		}
	}
	return axes, scans
}

// againstNumber plots a measure against a key whose values are all numbers.
func (c *Comparison) againstNumber(key, measure string) []report.Block {
	plot, scans := c.scans(key, false)
	if scans == nil {
		return nil
	}
	plot.Title, plot.Y = "Effect of "+key+" on "+words(measure), words(measure)
	plot.Caption = "Interquartile mean over seeds and its 95 % interval."
	for _, scan := range scans {
		s := report.Series{Name: scan.name, X: scan.x, Style: report.Markers}
		for _, g := range scan.groups {
			stats := g.Stats[measure]
			s.Y, s.Low, s.High = append(s.Y, stats.IQM), append(s.Low, stats.Low), append(s.High, stats.High)
		}
		plot.Series = append(plot.Series, s)
	}
	return []report.Block{plot}
}

// verdictShares plots the share of seeds that reach each verdict against a key.
func (c *Comparison) verdictShares(key, verdictKey string) (plots []report.Block) {
	var verdicts []string
	for _, r := range c.Runs {
		if verdict := label(r.Verdicts, verdictKey); verdict != "" {
			verdicts = appendNew(verdicts, verdict)
		}
	}
	slices.Sort(verdicts)
	axes, scans := c.scans(key, true)
	axes.Share = true
	for _, scan := range scans {
		plot := axes
		plot.Title, plot.Y = strings.TrimSuffix("Effect of "+key+" on "+words(verdictKey)+": "+scan.name, ": "), "share of seeds"
		for _, verdict := range verdicts {
			s := report.Series{Name: verdict, X: scan.x, Style: report.Markers}
			for _, g := range scan.groups {
				counts, all := g.verdicts(verdictKey)
				s.Y = append(s.Y, float64(counts[verdict])/float64(all))
			}
			plot.Series = append(plot.Series, s)
		}
		plots = append(plots, plot)
	}
	return plots
}
