package traj

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/internal/unit"
	"github.com/caliber/caliber/vec"
)

// WrapSpan returns the range of a coordinate that wraps around it, as in a periodic box, and
// otherwise 0. Its steps cross nearly the whole range but seldom half of it, and it visits
// the middle, unlike a signal that hops between two levels.
func WrapSpan(paths []Path, coordinate int) float64 {
	low, high := math.Inf(1), math.Inf(-1)
	for _, stride := range []int{1 + len(paths)/64, 1} { // the range of a few paths usually settles it
		for i := 0; i < len(paths); i += stride {
			least, most := extent(paths[i].Values[coordinate])
			low, high = min(low, least), max(high, most)
		}
		crosses := make([]bool, len(paths))
		parallel.For(len(paths), func(i int) { crosses[i] = changesBy(paths[i].Values[coordinate], 0.75*(high-low)) })
		if !slices.Contains(crosses, true) {
			return 0
		}
	}
	span := high - low
	var across, halfway, inMiddle, samples int
	for _, p := range paths {
		values := p.Values[coordinate]
		for k, x := range values {
			if step := math.Abs(x - values[max(k-1, 0)]); step > 0.75*span {
				across++
			} else if step > 0.35*span && step < 0.65*span {
				halfway++
			}
			if math.Abs(x-(low+high)/2) < span/4 {
				inMiddle++
			}
		}
		samples += len(values)
	}
	if across < 3 || across <= 10*halfway || 10*inMiddle <= samples {
		return 0
	}
	return span
}

// findAngles marks the coordinates that wrap around at one turn, in radians or degrees.
func (r *Recording) findAngles() {
	for c, name := range r.Names {
		span := WrapSpan(r.Paths, c)
		if slices.ContainsFunc([]float64{2 * math.Pi, 360}, func(turn float64) bool { return span > 0.98*turn && span < 1.002*turn }) {
			r.Angles[c] = true
			r.choose("angle", "%s, which wraps around", name)
		}
	}
}

// convertAngles makes angles unwrapped radians.
func (r *Recording) convertAngles(l *layout, degrees bool) {
	if !slices.Contains(r.Angles, true) {
		return
	}
	for c, isAngle := range r.Angles {
		degrees = degrees || isAngle && (angleUnit(l, l.columns[c]) == unit.Degree ||
			slices.ContainsFunc(r.Paths, func(p Path) bool { return wrapsInDegrees(p.Values[c]) }))
	}
	name, radians := "radians", 1.0
	if degrees {
		name, radians = "degrees", math.Pi/180
	}
	for _, p := range r.Paths {
		for c, values := range p.Values {
			if r.Angles[c] {
				vec.Scale(values, radians, values)
				Unwrap(values)
			}
		}
	}
	r.choose("angles", "in %s", name)
}

// wrapJump is the least step that shows an angle wrapping at 360.
const wrapJump = 300

// wrapsInDegrees reports whether angles stay within 360 and jump by nearly as much.
func wrapsInDegrees(angles []float64) bool {
	before := math.NaN()
	for _, angle := range angles {
		if math.Abs(angle-before) > wrapJump {
			low, high := extent(angles)
			return high-low <= 360
		}
		if isNumber(angle) {
			before = angle
		}
	}
	return false
}
