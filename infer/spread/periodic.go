package spread

import (
	"fmt"
	"math"
	"slices"

	"github.com/caliber/caliber/traj"
)

// unwrap returns paths as they would be without a periodic box of these sides, by taking
// each step to the nearest image. A side of 0 is not periodic, and a lone side holds for
// every axis. With no sides, paths that seem to wrap are an error.
func unwrap(paths []traj.Path, sides []float64) ([]traj.Path, error) {
	axes := len(paths[0].Values)
	switch len(sides) {
	case 0:
		for c := range axes {
			if span := traj.WrapSpan(paths, c); span > 0 {
				return nil, fmt.Errorf("steps cross nearly the whole range of coordinate %d, which is %.4g, as in a periodic box; set box to its side, or to 0 if the jumps are real", c+1, span)
			}
		}
		return paths, nil
	case 1:
		sides = slices.Repeat(sides, axes)
	}
	if len(sides) != axes || slices.ContainsFunc(sides, func(side float64) bool { return !(side >= 0) || math.IsInf(side, 1) }) {
		return nil, fmt.Errorf("box is %v; it must be one length, or one for each of the %d axes", sides, axes)
	}
	paths = slices.Clone(paths)
	for i, p := range paths {
		paths[i].Values = slices.Clone(p.Values)
		for c, x := range p.Values {
			if sides[c] == 0 {
				continue
			}
			unwrapped := slices.Clone(x)
			for k := 1; k < len(x); k++ {
				step := math.Remainder(x[k]-x[k-1], sides[c])
				if math.Abs(step) > 0.45*sides[c] {
					return nil, fmt.Errorf("%s moves about half the box of %g at time %g, so it cannot be unwrapped; check box, which is in the units of the result", p.Name(), sides[c], p.Times[k])
				}
				unwrapped[k] = unwrapped[k-1] + step
			}
			paths[i].Values[c] = unwrapped
		}
	}
	return paths, nil
}
