package traj

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/caliber/caliber/internal/must"
)

func TestAColumnThatWrapsAtOneTurnIsAnAngle(t *testing.T) {
	for _, c := range []struct {
		name, angles string
		value        func(phase float64) float64
		isAngle      bool
	}{
		{"radians", "", func(phase float64) float64 { return math.Remainder(phase, 2*math.Pi) }, true},
		{"degrees", "", func(phase float64) float64 { return math.Mod(phase*180/math.Pi, 360) }, true},
		{"turned off", "none", func(phase float64) float64 { return math.Mod(phase, 2*math.Pi) }, false},
		{"another sawtooth", "", func(phase float64) float64 { return math.Mod(phase, 5) }, false},
		{"two levels", "", func(phase float64) float64 { return math.Copysign(math.Pi, math.Sin(phase)) }, false},
	} {
		table := []byte("t,phi\n")
		for k := range 1001 {
			table = fmt.Appendf(table, "%d,%g\n", k, c.value(0.05*float64(k)))
		}
		s := Defaults()
		s.Angles = c.angles
		r := must.Get(Read(s, strings.NewReader(string(table)), c.name))
		if r.Angles[0] != c.isAngle {
			t.Errorf("%s: the angles are %v", c.name, r.Angles)
		} else if c.isAngle {
			must.Near(t, c.name, r.Paths[0].Values[0][1000], 50, 1e-9)
		}
	}
}
