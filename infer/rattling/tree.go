package rattling

import (
	"math"
	"math/bits"
	"slices"

	"github.com/caliber/caliber/vec"
)

// A tree finds nearest neighbours while skipping a range of the points' numbers.
// Whole branches are skipped at once, which a general k-d tree cannot do, and
// which matters because a window's nearest points are usually its own run's.
type tree struct {
	numbers []int     // of the points, in the tree's order
	leaves  []float64 // their coordinates, indexed [leaf][coordinate][point]
	boxes   []float64 // the bounds of the nodes, indexed [node][coordinate][low, high]
	nodes   []node
}

type node struct {
	from, to    int // its points
	least, most int // their numbers
	right       int // 0 in a leaf; the left child is the next node
}

// leafSize is the points in every leaf but the last.
const leafSize = 64

// newTree indexes those of the points that have these numbers.
func newTree(points [][]float64, numbers []int) *tree {
	t := &tree{numbers: slices.Clone(numbers), leaves: make([]float64, 0, len(numbers)*len(points[0]))}
	t.build(points, 0, len(numbers), make([]neighbour, len(numbers)))
	return t
}

func (t *tree) build(points [][]float64, from, to int, scratch []neighbour) {
	own, at := t.numbers[from:to], len(t.nodes)
	t.nodes = append(t.nodes, node{from: from, to: to, least: slices.Min(own), most: slices.Max(own)})
	widest, start, width := 0, 0.0, -1.0
	for c := range points[0] {
		low, high := math.Inf(1), math.Inf(-1)
		for _, number := range own {
			low, high = min(low, points[number][c]), max(high, points[number][c])
			if len(own) <= leafSize {
				t.leaves = append(t.leaves, points[number][c])
			}
		}
		t.boxes = append(t.boxes, low, high)
		if high-low > width {
			widest, start, width = c, low, high-low
		}
	}
	if len(own) <= leafSize {
		return
	}
	half := (len(own) + leafSize) / (2 * leafSize) * leafSize
	for i, number := range own {
		scratch[i] = neighbour{points[number][widest] - start, number}
	}
	selectNearest(scratch[:len(own)], half)
	for i := range own {
		own[i] = scratch[i].number
	}
	t.build(points, from, from+half, scratch)
	t.nodes[at].right = len(t.nodes)
	t.build(points, from+half, to, scratch)
}

type neighbour struct {
	square float64 // of the distance
	number int
}

// closer is 1 if a is closer than b, or as close with a lower number, and otherwise 0.
// It has no branch to mispredict: floats that are not negative sort as their bits do.
func closer(a, b neighbour) int {
	_, borrow := bits.Sub64(uint64(a.number), uint64(b.number), 0)
	_, borrow = bits.Sub64(math.Float64bits(a.square), math.Float64bits(b.square), borrow)
	return int(borrow)
}

// selectNearest moves the k nearest to the front, and the furthest of them to all[k-1].
func selectNearest(all []neighbour, k int) {
	for len(all) > 1 && k > 0 {
		last, below := len(all)-1, 0
		pivot := all[last/2]
		all[last/2] = all[last]
		for i, n := range all[:last] {
			all[i], all[below] = all[below], n
			below += closer(n, pivot)
		}
		all[last], all[below] = all[below], pivot
		if k <= below {
			all = all[:below]
		} else {
			all, k = all[below+1:], k-below-1
		}
	}
}

// A search finds the k points of a tree that are nearest to others. It is not safe
// for concurrent use.
type search struct {
	*tree
	k        int
	point    []float64
	from, to int // numbers to skip
	found    []neighbour
	bound    neighbour // k of those found are at least as close
	squares  [leafSize]float64
}

// nearest returns the neighbours, or as many as there are, in no order. They are
// valid until the next call.
func (s *search) nearest(point []float64, skipFrom, skipTo int) []neighbour {
	s.point, s.from, s.to = point, skipFrom, skipTo
	s.found, s.bound = s.found[:0], neighbour{math.Inf(1), math.MaxInt}
	s.visit(0, 0)
	if len(s.found) > s.k {
		s.tighten()
	}
	return s.found
}

func (s *search) tighten() {
	selectNearest(s.found, s.k)
	s.found, s.bound = s.found[:s.k], s.found[s.k-1]
}

// visit searches a node whose box is at this square distance.
func (s *search) visit(at int, square float64) {
	n := &s.nodes[at]
	if closer(s.bound, neighbour{square, n.least}) == 1 || s.from <= n.least && n.most < s.to {
		return
	}
	if n.right == 0 {
		s.scan(n)
		return
	}
	near, far, toNear, toFar := at+1, n.right, s.squareTo(at+1), s.squareTo(n.right)
	if toFar < toNear {
		near, far, toNear, toFar = far, near, toFar, toNear
	}
	s.visit(near, toNear)
	s.visit(far, toFar)
}

// scan adds the points of a leaf that are within the bound.
func (s *search) scan(leaf *node) {
	numbers, coordinates := s.numbers[leaf.from:leaf.to], s.leaves[leaf.from*len(s.point):]
	squares := s.squares[:len(numbers)]
	clear(squares)
	for c, x := range s.point {
		vec.AddSquare(squares, squares, 1, coordinates[c*len(squares):], x)
	}
	var near [leafSize]uint8 // a first pass with no branches leaves few
	passed, limit := uint64(0), math.Float64bits(s.bound.square)
	for i, square := range squares {
		near[passed%leafSize] = uint8(i)
		passed += (math.Float64bits(square) - limit - 1) >> 63
	}
	for _, i := range near[:passed] {
		candidate := neighbour{squares[i], numbers[i]}
		if closer(candidate, s.bound) == 1 && uint(candidate.number-s.from) >= uint(s.to-s.from) {
			s.found = append(s.found, candidate)
		}
	}
	if len(s.found) > s.k+s.k/2 || len(s.found) >= s.k && s.bound.number == math.MaxInt {
		s.tighten()
	}
}

// squareTo is the square distance to a node's box, less a margin for rounding.
func (s *search) squareTo(at int) (square float64) {
	box := s.boxes[2*at*len(s.point):][:2*len(s.point)]
	for c, x := range s.point {
		below, above := box[2*c]-x, x-box[2*c+1]
		twice := below + math.Abs(below) + (above + math.Abs(above)) // no branch to mispredict
		square += twice * twice
	}
	return square * (0.25 - 1e-13)
}
