package rattling

import (
	"math"

	"github.com/caliber/caliber/vec"
)

// shapeNeighbours is how many neighbours give the shape of a cloud in d
// dimensions, when k give its density.
func shapeNeighbours(k, d int) int { return max(2*k+10, 4*d) }

// An ellipsoidFit fits ellipsoids to the cloud around a point. A ball around a point of
// a thin cloud is mostly empty, and so understates the density by a factor that
// grows with the thinness, which is just what low rattling brings. It is not safe for concurrent use.
type ellipsoidFit struct {
	offsets [][]float64 // of the neighbours from the point, indexed [dimension][neighbour]
	squares []float64
	ranked  []neighbour
	steps   []float64 // the resolution along each dimension; no cloud is thinner than rounding to it
}

func newEllipsoidFit(steps []float64, neighbours int) *ellipsoidFit {
	return &ellipsoidFit{grid(len(steps), neighbours), make([]float64, neighbours), make([]neighbour, neighbours), steps}
}

// logVolume returns the logarithm of the volume, in unit balls, of the ellipsoid
// that is centred on the point, has the shape of the offsets' covariance and
// holds k of them. It overwrites the offsets.
func (m *ellipsoidFit) logVolume(k int) (logVolume float64) {
	n := float64(len(m.squares))
	clear(m.squares)
	for i, row := range m.offsets { // Gram-Schmidt, with the covariance as the product
		mean := vec.Sum(row) / n
		variance := max(vec.Dot(row, row)/n-mean*mean, m.steps[i]*m.steps[i]/12)
		for _, later := range m.offsets[i+1:] {
			covariance := (vec.Dot(row, later) - mean*vec.Sum(later)) / n
			vec.AddScaled(later, later, -covariance/variance, row)
		}
		vec.AddProduct(m.squares, m.squares, 1/variance, row, row)
		logVolume += math.Log(variance) / 2
	}
	for i, square := range m.squares {
		m.ranked[i] = neighbour{square, i}
	}
	selectNearest(m.ranked, k)
	return logVolume + float64(len(m.offsets))/2*math.Log(m.ranked[k-1].square)
}
