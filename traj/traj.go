// Package traj holds recorded motion: paths, the tables they are stored in, and
// their resampling.
package traj

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/vec"
)

// A Path is the motion of one system during one run.
type Path struct {
	// Run and Track name the path. Paths of one run share a clock.
	Run, Track string
	// Times increase strictly, and need not be evenly spaced.
	Times []float64
	// Values is indexed [coordinate][sample]. NaN marks a gap. Angles are in
	// radians and unwrapped, so that they can be interpolated.
	Values [][]float64
}

// Len is the number of samples.
func (p Path) Len() int { return len(p.Times) }

// Duration is the time from the first sample to the last.
func (p Path) Duration() float64 {
	if p.Len() == 0 {
		return 0
	}
	return p.Times[p.Len()-1] - p.Times[0]
}

// Name identifies the path in a message.
func (p Path) Name() string {
	if p.Track == "" {
		return cmp.Or(p.Run, "the path")
	}
	return p.Run + ", track " + p.Track
}

// Check returns an error unless there are paths, and all keep Path's contract
// with the same number of coordinates.
func Check(paths []Path) error {
	if len(paths) == 0 || len(paths[0].Values) == 0 {
		return errors.New("there is no path with coordinates")
	}
	errs := make([]error, len(paths))
	parallel.For(len(paths), func(i int) { errs[i] = paths[i].check(len(paths[0].Values)) })
	return cmp.Or(errs...)
}

func (p Path) check(coordinates int) error {
	if len(p.Values) != coordinates {
		return fmt.Errorf("%s has %d coordinates, but the first path has %d", p.Name(), len(p.Values), coordinates)
	}
	for _, values := range p.Values {
		if len(values) != p.Len() {
			return fmt.Errorf("%s has %d times, but a coordinate with %d values", p.Name(), p.Len(), len(values))
		}
		if !isOrdinary(values) && slices.ContainsFunc(values, isHuge) {
			return fmt.Errorf("%s has a value beyond ±%g", p.Name(), huge)
		}
	}
	if k := firstNotRising(p.Times); k > 0 || p.Len() > 0 && !(math.Abs(p.Times[0])+p.Duration() < 3*huge) {
		return fmt.Errorf("the times of %s must be finite and increase, but sample %d is at %g", p.Name(), k, p.Times[k])
	}
	return nil
}

// huge limits times and values, so that sums of their squares are finite.
const huge = 1e100

func isHuge(x float64) bool { return math.Abs(x) > huge }

// isOrdinary is a fast proof that no value is huge or NaN.
func isOrdinary(values []float64) bool { return vec.Dot(values, values) < huge*huge }

// Even returns the path of coordinates sampled at times 0, step, 2 step, ...
func Even(step float64, values ...[]float64) Path {
	times := make([]float64, len(values[0]))
	for i := range times {
		times[i] = float64(i) * step
	}
	return Path{Times: times, Values: values}
}

// Complete returns the samples that have every coordinate. It shares p's memory
// if they all do.
func (p Path) Complete() Path {
	if !slices.ContainsFunc(p.Values, func(values []float64) bool { return !isOrdinary(values) }) {
		return p
	}
	var kept []int32
	for i := range p.Times {
		if !slices.ContainsFunc(p.Values, func(values []float64) bool { return math.IsNaN(values[i]) }) {
			kept = append(kept, int32(i))
		}
	}
	return p.pick(kept)
}

// pick returns a copy of these samples, in this order.
func (p Path) pick(samples []int32) Path {
	n := len(samples)
	block := make([]float64, n*(1+len(p.Values)))
	gather := func(from []float64) []float64 {
		to := block[:n:n]
		for i, sample := range samples {
			to[i] = from[sample]
		}
		block = block[n:]
		return to
	}
	picked := Path{Run: p.Run, Track: p.Track, Times: gather(p.Times), Values: make([][]float64, len(p.Values))}
	for c, values := range p.Values {
		picked.Values[c] = gather(values)
	}
	return picked
}

// A Body says how coordinates describe members that move in space: each member
// in turn has its position, then perhaps its heading. The zero Body stands for
// plain state coordinates.
type Body struct {
	Members int
	Axes    int
	Heading bool
}

// Size is the number of coordinates of one member.
func (b Body) Size() int {
	if b.Heading {
		return b.Axes + 1
	}
	return b.Axes
}

// A Recording is a set of paths with the same coordinates.
type Recording struct {
	Names  []string // of the coordinates
	Angles []bool   // which of them are angles
	Body   Body
	Paths  []Path
	// Frames is true if time is counted in frames, whose duration is not known.
	Frames bool
	// Counted is true if the files have no time, and their rows were counted.
	Counted bool
	// Step is the time between frames if they are numbered, and otherwise 0.
	Step float64
	// TimeUnit and LengthUnit are symbols such as "s", "frames", "µm" or "px", or
	// "" where neither the files nor the settings say.
	TimeUnit, LengthUnit string
	// LeftOut counts the rows that were dropped or became gaps, by reason.
	LeftOut []Omission
	// Choices says how the files were understood. Load repeats LeftOut in it, in words.
	Choices []Choice
}

// An Omission is the number of rows left out for one reason. Where a row holds
// several tracks side by side, it counts once for each track that it is missing from.
type Omission struct {
	Reason string `json:"reason"`
	Rows   int    `json:"rows"`
}

// A Choice is one decision about a file, such as "time" and "frame x 0.04".
type Choice struct{ What, How string }

// Tracks returns the recording with each member as a path of its own.
func (r Recording) Tracks() Recording {
	if r.Body.Members < 2 {
		return r
	}
	size, whole := r.Body.Size(), r.Paths
	r.Paths = nil
	for _, p := range whole {
		for member := range r.Body.Members {
			track := strconv.Itoa(member + 1)
			if p.Track != "" {
				track = p.Track + "/" + track
			}
			r.Paths = append(r.Paths, Path{p.Run, track, p.Times, p.Values[member*size : (member+1)*size]})
		}
	}
	r.Body.Members = 1
	r.Names, r.Angles = r.Body.names(), r.Angles[:size]
	return r
}

// Positions returns the recording without its members' headings.
func (r Recording) Positions() Recording {
	if !r.Body.Heading {
		return r
	}
	size := r.Body.Size()
	r.Paths = slices.Clone(r.Paths)
	for i, p := range r.Paths {
		r.Paths[i].Values = withoutEvery(size, size-1, p.Values)
	}
	r.Names, r.Angles, r.Body.Heading = withoutEvery(size, size-1, r.Names), withoutEvery(size, size-1, r.Angles), false
	return r
}

// withoutEvery returns the items whose index is not offset, modulo period.
func withoutEvery[T any](period, offset int, items []T) (kept []T) {
	for i, item := range items {
		if i%period != offset {
			kept = append(kept, item)
		}
	}
	return kept
}

func (b Body) names() (names []string) {
	own := []string{"x", "y", "z"}[:b.Axes]
	if b.Heading {
		own = append(own, "heading")
	}
	if b.Members == 1 {
		return own
	}
	for member := range b.Members {
		for _, name := range own {
			names = append(names, name+strconv.Itoa(member+1))
		}
	}
	return names
}

// Runs groups paths by their run, in order of first appearance.
func Runs(paths []Path) (runs [][]Path) {
	places := map[string]int{}
	for _, p := range paths {
		place, known := places[p.Run]
		if !known {
			place, places[p.Run], runs = len(runs), len(runs), append(runs, nil)
		}
		runs[place] = append(runs[place], p)
	}
	return runs
}

// Collective returns the recording with the tracks of each run joined into one
// path, at the times that they all share. Every run needs as many tracks.
func (r Recording) Collective() (Recording, error) {
	runs := Runs(r.Paths)
	members := len(runs[0])
	r.Paths, r.LeftOut = nil, slices.Clone(r.LeftOut)
	for _, tracks := range runs {
		if len(tracks) != members {
			return r, fmt.Errorf("%s has %d tracks but %s has %d; a collective needs the same members in every run",
				tracks[0].Run, len(tracks), runs[0][0].Run, members)
		}
		shared := slices.Clone(tracks[0].Times)
		for _, p := range tracks[1:] {
			shared = slices.DeleteFunc(shared, func(t float64) bool { _, found := slices.BinarySearch(p.Times, t); return !found })
			if len(shared) == 0 {
				return r, fmt.Errorf("%s shares no time with all the tracks before it, so they do not form one collective", p.Name())
			}
		}
		for _, p := range tracks {
			r.leaveOut(p.Len()-len(shared), "at a time that another member of the collective lacks")
		}
		joined, samples := Path{Run: tracks[0].Run, Times: shared}, make([]int32, len(shared))
		for _, p := range tracks {
			for i, t := range shared {
				at, _ := slices.BinarySearch(p.Times, t)
				samples[i] = int32(at)
			}
			joined.Values = append(joined.Values, p.pick(samples).Values...)
		}
		r.Paths = append(r.Paths, joined)
	}
	if members == 1 {
		return r, nil
	}
	var names []string
	for member := range members {
		for _, name := range r.Names {
			names = append(names, name+strconv.Itoa(member+1))
		}
	}
	r.Names, r.Angles, r.Body.Members = names, slices.Repeat(r.Angles, members), r.Body.Members*members
	return r, nil
}
