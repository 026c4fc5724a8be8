package design

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/rng"
	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// maxSymmetries is as many as three robots have: 3! orders, 2³ reversals and a reflection.
const maxSymmetries = 96

// A symmetry describes the same motion differently. The robots are alike, each has the same
// shape from the front and from behind, and the ring is round. So the image of a run is a run
// under the image of its drive.
type symmetry struct {
	robots   []int // robot i of the image is robots[i]
	reversed uint  // bit i swaps that robot's front and back
	mirrored bool
}

// symmetriesOf returns all the symmetries of two or three robots, and a random choice for more.
func symmetriesOf(robots int, key rng.Key) (all []symmetry) {
	count := 2
	for n := range robots {
		count = min(2*(n+1)*count, maxSymmetries)
	}
	for random := key.Rand(); len(all) < count; {
		s := symmetry{random.Perm(robots), random.UintN(1 << robots), false}
		if !slices.ContainsFunc(all, func(t symmetry) bool { return s.reversed == t.reversed && slices.Equal(s.robots, t.robots) }) {
			all = append(all, s, symmetry{s.robots, s.reversed, true})
		}
	}
	return all
}

// angles returns the image of some moves, each with two angles for each robot.
func (s symmetry) angles(moves []float64) (image []float64) {
	for move := range slices.Chunk(moves, 2*len(s.robots)) {
		for i, robot := range s.robots {
			left, right := move[2*robot], move[2*robot+1]
			if s.reversed>>i&1 == 1 {
				left, right = -right, -left
			}
			if s.mirrored {
				left, right = right, left
			}
			image = append(image, left, right)
		}
	}
	return image
}

// poses returns the image of x1, y1, heading1, x2, ...
func (s symmetry) poses(poses sim.Batch) sim.Batch {
	image, sign := sim.NewBatch(len(poses), len(poses[0])), 1.0
	if s.mirrored {
		sign = -1
	}
	for i, robot := range s.robots {
		copy(image[3*i], poses[3*robot])
		vec.Scale(image[3*i+1], sign, poses[3*robot+1])
		vec.Affine(image[3*i+2], sign, poses[3*robot+2], math.Pi*float64(s.reversed>>i&1))
	}
	return image
}
