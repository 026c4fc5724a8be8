package recurrence

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/caliber/caliber/internal/limits"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/traj"
	"github.com/caliber/caliber/vec"
)

// BurstSettings say what counts as an event in a signal. Those that are nil
// come from the data.
type BurstSettings struct {
	Detect    string   `yaml:"detect" help:"an event is the signal going high or low, or a sudden rise or fall; auto takes whichever stands out most" oneof:"auto high low rise fall"`
	Threshold *float64 `yaml:"threshold" help:"level, or rate of change, that an event passes; by default 6 noise deviations from the median, kept between a quarter and half of the way to the peaks"`
	MaxGap    *float64 `yaml:"max_gap" help:"longest time without samples that an interval may span; by default 5.5 frames" above:"0"`
	Seed      uint64   `yaml:"seed" help:"seed of the draws from the null hypothesis"`
}

// BurstDefaults returns settings that suit any signal.
func BurstDefaults() BurstSettings { return BurstSettings{Detect: "auto"} }

// Events are the bursts of a recording, and how they are timed.
type Events struct {
	IntervalStats
	TimeUnit string          `json:"time_unit"`
	LeftOut  []traj.Omission `json:"left_out"`
	// Trains holds the times of the events in each gapless piece of the recording.
	Trains []traj.Path `json:"-"`
	// Settings are those that were used. For a signal, nothing is left automatic.
	Settings BurstSettings `json:"-"`
	// Recording holds the signal, or no coordinates if it was a list of events.
	Recording traj.Recording `json:"-"`
}

// LoadBursts is [traj.Load] for a signal or for lists of events, which have no
// coordinates. Times with nothing beside them are events, and so is a lone column
// that only rises. Glitches are kept, since a burst may look like one, and so are the
// falls of a phase that wraps around, unless it is named as an angle.
func LoadBursts(s traj.Settings, files ...string) (traj.Recording, error) {
	s.KeepGlitches, s.Angles = true, cmp.Or(s.Angles, "none")
	r, err := traj.Load(s, files...)
	falls := func(p traj.Path) bool { return !slices.IsSorted(p.Complete().Values[0]) }
	if errors.Is(err, traj.ErrNoCoordinates) || err == nil && r.Counted && len(r.Names) == 1 && !slices.ContainsFunc(r.Paths, falls) {
		s.Columns = "none"
		return traj.Load(s, files...)
	}
	if err != nil || len(r.Names) != 1 || s.Columns != "" {
		return r, err
	}
	if _, even := traj.FrameStep(r.Paths); !even && Intervals(r.Paths[:1], IntervalSettings{}).CV > 0.5 {
		return r, fmt.Errorf("the times are very uneven; set columns to none if each row is an event, or to %s if that is a signal", r.Names[0])
	}
	return r, nil
}

// Bursts tests the timing of events against a Poisson process. The recording is
// a list of events, one signal, or a collective, which counts as its [BreathingRadius].
func Bursts(r traj.Recording, s BurstSettings) (Events, error) {
	if len(r.Paths) > 0 && len(r.Paths[0].Values) == 0 {
		return Events{Intervals(r.Paths, IntervalSettings{Seed: s.Seed}), r.TimeUnit, r.LeftOut, r.Paths, s, r}, nil
	}
	if err := errors.Join(limits.Check(s), traj.Check(r.Paths)); err != nil {
		return Events{}, err
	}
	if r.Body.Members > 1 {
		r = signals(r)
	}
	if n := len(r.Paths[0].Values); n > 1 {
		return Events{}, fmt.Errorf("bursts need one signal, but there are %d (%s); set columns to one of them, or to none if each row is an event", n, strings.Join(r.Names, ", "))
	}
	frame, _ := traj.FrameStep(r.Paths)
	trains, err := s.detect(r.Paths, frame)
	if err != nil {
		return Events{}, err
	}
	return Events{Intervals(trains, IntervalSettings{frame, s.Seed}), r.TimeUnit, r.LeftOut, trains, s, r}, nil
}

// A feature is a signal, or its rate of change, with the sign that makes events high.
type feature struct {
	name   string
	sign   float64
	ofRate bool
}

func (f feature) of(p traj.Path) []float64 {
	x := slices.Clone(p.Values[0])
	if f.ofRate {
		vec.Sub(x[1:], p.Values[0][1:], p.Values[0])
		for i := 1; i < len(x); i++ {
			x[i] /= p.Times[i] - p.Times[i-1]
		}
		x[0] = x[1]
	}
	vec.Scale(x, f.sign, x)
	return x
}

// sortedFeatures returns all values of the signal, and of its rate, in ascending order.
func sortedFeatures(pieces []traj.Path) (values, rates []float64) {
	var sorted [2][]float64
	parallel.For(2, func(i int) {
		for _, p := range pieces {
			sorted[i] = append(sorted[i], feature{sign: 1, ofRate: i == 1}.of(p)...)
		}
		slices.Sort(sorted[i])
	})
	return sorted[0], sorted[1]
}

// levels returns a feature's median, the height of its peaks above that, and a
// standard deviation of its noise that ignores the peaks, given sortedFeatures.
func (f feature) levels(values, rates []float64) (median, height, noise float64) {
	sorted, n := values, len(values)
	if f.ofRate {
		sorted = rates
	}
	at := func(rank int) float64 {
		if f.sign < 0 {
			return 0 - sorted[n-1-rank]
		}
		return sorted[rank]
	}
	median, noise = at(n/2), (at(3*n/4)-at(n/4))/1.349
	// The third highest value is safe from an outlier or two.
	return median, cmp.Or(at(max(n-3, n/2))-median, at(n-1)-median), noise
}

// detect finds the events in paths of one coordinate, and fills in s. After an
// event, the signal must come halfway back to its median before there can be another.
func (s *BurstSettings) detect(paths []traj.Path, frame float64) (trains []traj.Path, err error) {
	s.MaxGap = cmp.Or(s.MaxGap, new(5.5*frame))
	var pieces []traj.Path
	for _, p := range paths {
		pieces = append(pieces, slices.DeleteFunc(p.Split(*s.MaxGap), func(p traj.Path) bool { return p.Len() < 2 })...)
	}
	if len(pieces) == 0 {
		return nil, errors.New("the signal has no two samples within max_gap of each other")
	}
	values, rates := sortedFeatures(pieces)
	var chosen feature
	var median, threshold, best float64
	for _, f := range []feature{{"high", 1, false}, {"low", -1, false}, {"rise", 1, true}, {"fall", -1, true}} {
		if s.Detect != f.name && (s.Detect != "auto" || s.Threshold != nil && f.ofRate) {
			continue
		}
		middle, height, noise := f.levels(values, rates)
		level := middle + min(max(6*noise, height/4), height/2)
		contrast := height / (noise + height/100) // past 100 to 1, the simpler feature will do
		if s.Threshold != nil {
			level = f.sign * *s.Threshold
			contrast = math.Copysign(1, level-middle)
		}
		if chosen.name == "" || contrast > 1.5*best && (contrast > 4 || !f.ofRate) { // noise alone reaches 3
			chosen, median, threshold, best = f, middle, level, contrast
		}
	}
	s.Detect, s.Threshold = chosen.name, new(chosen.sign*threshold)
	for _, p := range pieces {
		train, armed := traj.Path{Run: p.Run, Track: p.Track}, false
		for i, x := range chosen.of(p) {
			if armed && x > threshold {
				train.Times, armed = append(train.Times, p.Times[i]), false
			}
			armed = armed || x <= min(threshold, (median+threshold)/2)
		}
		trains = append(trains, train)
	}
	return trains, nil
}
