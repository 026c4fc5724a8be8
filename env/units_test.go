package env_test

import (
	"slices"
	"testing"

	"github.com/caliber/caliber/env"
	"github.com/caliber/caliber/internal/must"
)

func TestPlacesSpanTheBounds(t *testing.T) {
	s := env.Spec{Low: []float64{2, 3}, High: []float64{10, 3}}
	for place, action := range map[float64]float64{-1: 2, 0.5: 8, 1: 10} {
		must.Near(t, "action", s.ActionAt(0, place), action, 0)
		must.Near(t, "place", s.PlaceOf(0, action), place, 0)
		must.Near(t, "fixed action", s.ActionAt(1, place), 3, 0)
	}
	must.Near(t, "action beyond the bounds", s.ActionAt(0, 7), 10, 0)
	must.Near(t, "fixed action's place", s.PlaceOf(1, 3), 0, 0)
}

func TestAnIgnoredAngleIsLeftOut(t *testing.T) {
	plain, angles := env.Facts{Angles: []int{3, 1}, Ignore: []int{0, 3}}.Split(5)
	if !slices.Equal(plain, []int{2, 4}) || !slices.Equal(angles, []int{1}) {
		t.Errorf("plain %v, angles %v", plain, angles)
	}
}
