package traj

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strings"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/table"
	"github.com/caliber/caliber/internal/tracker"
	"github.com/caliber/caliber/internal/unit"
)

// Settings says how to understand a table. Columns are given by name or by
// number from 1, and those left empty are recognised by their usual names.
type Settings struct {
	Time       string  `yaml:"time" help:"column of times or frame numbers; none takes the rows in order"`
	Group      string  `yaml:"group" help:"column that names each row's track; none for one track"`
	Run        string  `yaml:"run" help:"column, or columns, naming each row's run; none for one run per file"`
	Columns    string  `yaml:"columns" help:"columns of coordinates, such as x,y or 3-11; none for a list of events"`
	Angles     string  `yaml:"angles" help:"those of the coordinates that are angles, besides headings; by default those that wrap at one turn, or none"`
	Member     string  `yaml:"member" help:"how the coordinates repeat for each member: x,y or x,y,z or x,y,heading"`
	Collective bool    `yaml:"collective" help:"whether the tracks of a run form one collective"`
	Degrees    bool    `yaml:"degrees" help:"whether angles are in degrees even though the file does not show it"`
	Dt         float64 `yaml:"dt" help:"time between frames; 0 keeps the file's own times" min:"0"`
	Scale      float64 `yaml:"scale" help:"length of one unit of the file's coordinates" above:"0"`
	Skip       float64 `yaml:"skip" help:"time left out at the start of each path" min:"0"`

	LengthUnit    string  `yaml:"length_unit" help:"unit of lengths after scale, such as um; files that state another are converted to it"`
	TimeUnit      string  `yaml:"time_unit" help:"unit of times and of dt, such as ms; files that state another are converted to it"`
	MinLikelihood float64 `yaml:"min_likelihood" help:"confidence below which a position is a gap; 0 takes 0.6 for a likelihood and 0.2 for a score, and -1 keeps all" min:"-1" max:"1"`
	KeepGlitches  bool    `yaml:"keep_glitches" help:"whether to keep positions that jump far away and straight back"`
	// Velocities takes a lone member's v, vx, vy, ... as coordinates too.
	Velocities bool `yaml:"-"`
}

// ErrNoCoordinates means that a table holds nothing but times and labels.
var ErrNoCoordinates = errors.New("no column of coordinates")

// Defaults returns the settings that take everything from the file.
func Defaults() Settings { return Settings{Scale: 1} }

// Load reads delimited text, NumPy files or LAMMPS dumps. Each file is at least
// one run, and is converted to the units of the first.
func Load(s Settings, files ...string) (r Recording, err error) {
	if len(files) == 0 {
		return r, errors.New("no file is given")
	}
	var seen []os.FileInfo
	for _, file := range files {
		t, err := table.Open(file)
		if err != nil {
			return Recording{}, err
		}
		if info, err := os.Stat(file); err == nil {
			if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
				return Recording{}, fmt.Errorf("%s is given twice, and would count as two independent runs", file)
			}
			seen = append(seen, info)
		}
		if err := r.add(t, s, files[0]); err != nil {
			return Recording{}, err
		}
	}
	return r.finish(s)
}

// Read is Load for one stream, which messages will call source.
func Read(s Settings, stream io.Reader, source string) (r Recording, err error) {
	t, err := table.Read(stream, source)
	if err != nil {
		return r, err
	}
	if err := r.add(t, s, source); err != nil {
		return Recording{}, err
	}
	return r.finish(s)
}

// add appends a table's paths to those of the tables before it, which began with first.
func (r *Recording) add(t *table.Table, s Settings, first string) error {
	if err := limits.Check(s); err != nil {
		return err
	}
	s.LengthUnit, s.TimeUnit = cmp.Or(unit.Symbol(s.LengthUnit, unit.Length), s.LengthUnit), cmp.Or(unit.Symbol(s.TimeUnit, unit.Time), s.TimeUnit)
	l, err := findLayout(t, s)
	if err != nil {
		return err
	}
	part, err := l.record(s)
	if err != nil {
		return err
	}
	if r.Paths != nil && part.Frames != r.Frames {
		return fmt.Errorf("of %s and %s, one counts frames and the other has times; set dt", first, t.Source)
	}
	if err := part.matchUnits(r, s, t.Source, first); err != nil {
		return err
	}
	if err := part.skip(s.Skip, t.Source); err != nil {
		return err
	}
	part.convertAngles(l, s.Degrees)
	if !s.Collective && s.Member == "" && l.body.Members > 1 && l.points[0].Name != "" {
		part.separate(l.points)
	}
	if r.Paths == nil {
		*r = part
		return nil
	}
	return r.merge(part, t.Source, first)
}

// record returns the table's paths, in its own units.
func (l *layout) record(s Settings) (r Recording, err error) {
	labels := l.owners()
	rows, err := l.read(labels.of)
	if err != nil {
		return r, err
	}
	r.leaveOutUnplaced(l, rows, labels.of)
	if !l.events {
		if err := r.markGaps(l, rows, labels.of, s.MinLikelihood); err != nil {
			return r, err
		}
		if s.Columns == "" && s.Member == "" {
			r.leaveOutColumns(l, &rows, labels.of, s)
		}
	}
	if err := r.describe(l, s); err != nil {
		return r, err
	}
	if err := r.readLengthUnit(l, rows); err != nil {
		return r, err
	}
	if err := r.divide(l, rows, labels); err != nil {
		return r, err
	}
	if s.Angles == "" && r.Body.Members == 0 && !l.isOurs() {
		r.findAngles()
	}
	if !s.KeepGlitches && !l.events && (r.Body.Axes > 1 || !l.isOurs()) {
		r.dropGlitches()
	}
	if s.Run == "" {
		if err := l.checkReuse(rows, labels.of, r.Paths); err != nil {
			return r, err
		}
	}
	if err := r.setClock(l, s); err != nil {
		return r, err
	}
	if l.format.Name != "" {
		r.Choices = slices.Insert(r.Choices, 0, Choice{"format", l.format.Name})
	}
	if !l.events {
		r.choose("coordinates", "%s", list(r.Names))
	}
	return r, nil
}

// skip leaves out the start of each path.
func (r *Recording) skip(duration float64, source string) error {
	if duration == 0 {
		return nil
	}
	skipped := 0
	for i, p := range r.Paths {
		from := sort.SearchFloat64s(p.Times, p.Times[0]+duration)
		r.Paths[i], skipped = p.Slice(from, p.Len()), skipped+from
	}
	r.Paths = slices.DeleteFunc(r.Paths, func(p Path) bool { return p.Len() == 0 })
	if len(r.Paths) == 0 {
		return fmt.Errorf("skipping %g leaves nothing of %s", duration, source)
	}
	r.leaveOut(skipped, "in the first %g of a path", duration)
	return nil
}

// separate makes independent tracks of named points that stand side by side.
func (r *Recording) separate(points []tracker.Point) {
	var names []string
	for _, p := range points {
		names = append(names, p.Name)
	}
	*r = r.Tracks()
	for i, p := range r.Paths {
		r.Paths[i].Track = p.Track[:strings.LastIndex(p.Track, "/")+1] + names[i%len(names)]
	}
	r.choose("tracks", "%s", list(names))
}

func (r *Recording) merge(part Recording, source, first string) error {
	sameNames := slices.EqualFunc(part.Names, r.Names, func(a, b string) bool {
		a, _ = unit.Cut(a, unit.Length)
		b, _ = unit.Cut(b, unit.Length)
		return table.Key(a) == table.Key(b)
	})
	if part.Body != r.Body || r.Body.Members == 0 && !sameNames {
		return fmt.Errorf("%s has the coordinates %s, but %s has %s", source, list(part.Names), first, list(r.Names))
	}
	r.Paths = append(r.Paths, part.Paths...)
	if part.Step != r.Step {
		r.Step = 0
	}
	for _, choice := range part.Choices {
		if !slices.Contains(r.Choices, choice) {
			r.Choices = append(r.Choices, Choice{choice.What, choice.How + " in " + source})
		}
	}
	for _, omission := range part.LeftOut {
		r.leaveOut(omission.Rows, "%s", omission.Reason)
	}
	return nil
}

// finish applies the settings that concern all the files together.
func (r Recording) finish(s Settings) (_ Recording, err error) {
	if s.Scale != 1 {
		r.scaleLengths(s.Scale)
		r.LengthUnit = cmp.Or(unit.Symbol(s.LengthUnit, unit.Length), s.LengthUnit)
		r.choose("lengths", "times %g", s.Scale)
	}
	r.dropFlatAxis()
	if s.Collective && r.Body.Members < 2 {
		r, err = r.Collective()
	}
	for _, omission := range r.LeftOut {
		rows := "rows"
		if omission.Rows == 1 {
			rows = "row"
		}
		r.choose("left out", "%d %s: %s", omission.Rows, rows, omission.Reason)
	}
	return r, err
}

// leaveOut adds to the count of rows left out for a reason.
func (r *Recording) leaveOut(rows int, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	if i := slices.IndexFunc(r.LeftOut, func(o Omission) bool { return o.Reason == reason }); i >= 0 {
		r.LeftOut[i].Rows += rows
	} else if rows > 0 {
		r.LeftOut = append(r.LeftOut, Omission{reason, rows})
	}
}

// dropFlatAxis removes a z that never changes, which planar trackers write.
func (r *Recording) dropFlatAxis() {
	for _, p := range r.Paths {
		for c := 2; r.Body.Axes == 3 && c < len(p.Values); c += 3 {
			if low, high := extent(p.Values[c]); high > low {
				return
			}
		}
	}
	if r.Body.Axes != 3 {
		return
	}
	for i, p := range r.Paths {
		r.Paths[i].Values = withoutEvery(3, 2, p.Values)
	}
	r.choose("left out", "%s, which never changes", r.Names[2])
	r.Names, r.Angles, r.Body.Axes = withoutEvery(3, 2, r.Names), withoutEvery(3, 2, r.Angles), 2
}

func (r *Recording) choose(what, format string, args ...any) {
	r.Choices = append(r.Choices, Choice{what, fmt.Sprintf(format, args...)})
}

func list(names []string) string {
	if n := len(names); n > 12 {
		return fmt.Sprintf("%s, ..., %s (%d in all)", strings.Join(names[:6], ", "), names[n-1], n)
	}
	return strings.Join(names, ", ")
}

// describe sets the names of the coordinates and what they stand for.
func (r *Recording) describe(l *layout, s Settings) error {
	r.Body = l.body
	member, n := table.Key(s.Member), len(l.columns)
	if member == "" && s.Collective && n > 0 && r.Body.Members == 0 {
		switch {
		case l.track >= 0 && n == 2:
			member = "xy"
		case n%3 == 0 && (l.track >= 0 || n%2 != 0):
			member = "xyheading"
		case l.track < 0:
			return fmt.Errorf("%s has no tracks, and its %d coordinates do not show where each member begins; set member to x,y or x,y,heading", l.Source, n)
		}
	}
	if member != "" && n > 0 {
		body, known := map[string]Body{"xy": {Axes: 2}, "xyz": {Axes: 3}, "xyheading": {Axes: 2, Heading: true}}[member]
		if !known {
			return fmt.Errorf("member is %q; it must be x,y or x,y,z or x,y,heading", s.Member)
		}
		body.Members = n / body.Size()
		if n%body.Size() != 0 {
			return fmt.Errorf("the %d coordinates of %s do not divide into members of %d", n, l.Source, body.Size())
		}
		r.Body = body
		r.choose("members", "%d, each as %s", body.Members, list(Body{1, body.Axes, body.Heading}.names()))
	}
	for i, column := range l.columns {
		r.Names, r.Angles = append(r.Names, l.Name(column)), append(r.Angles, r.Body.Heading && i%3 == 2)
	}
	if s.Angles == "" || s.Angles == "none" {
		return nil
	}
	angles, err := l.Select(s.Angles)
	for _, column := range angles {
		i := slices.Index(l.columns, column)
		if i < 0 {
			return fmt.Errorf("the angle %s is not among the coordinates, %s; add it to columns", l.Name(column), list(r.Names))
		}
		r.Angles[i] = true
	}
	return err
}
