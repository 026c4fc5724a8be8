package env

import "slices"

// ActionAt returns the value of action i at a place between its bounds, which
// are at -1 and 1.
func (s Spec) ActionAt(i int, place float64) float64 {
	low, high := s.Low[i], s.High[i]
	return min(max((low+high)/2+place*(high-low)/2, low), high)
}

// PlaceOf is the inverse of ActionAt, and 0 for an action whose bounds are equal.
func (s Spec) PlaceOf(i int, action float64) float64 {
	if low, high := s.Low[i], s.High[i]; high > low {
		return (2*action - low - high) / (high - low)
	}
	return 0
}

// Split sorts the coordinates of an observation of that size into angles and
// plain numbers, leaving out those to ignore.
func (f Facts) Split(size int) (plain, angles []int) {
	for c := range size {
		switch {
		case slices.Contains(f.Ignore, c):
		case slices.Contains(f.Angles, c):
			angles = append(angles, c)
		default:
			plain = append(plain, c)
		}
	}
	return plain, angles
}
