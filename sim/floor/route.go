package floor

import (
	"container/heap"
	"math"
	"slices"

	"github.com/caliber/caliber/sim"
)

var unreached = float32(math.Inf(1))

// Routes hold the length of the shortest way from every point to the nearest of
// some targets. They may be used concurrently.
type Routes struct{ length field }

// Routes finds the ways for a disc of that radius, by fast marching.
func (p *Plan) Routes(radius float64, targets ...sim.Point) *Routes {
	f := p.clearance
	f.values = slices.Repeat([]float32{unreached}, len(f.values))
	var front front
	offer := func(node int, length float64) {
		if clearance := p.clearance.values[node]; clearance > 0 && clearance >= float32(radius) && float32(length) < f.values[node] {
			f.values[node] = float32(length)
			heap.Push(&front, arrival{node, float32(length)})
		}
	}
	for _, target := range targets {
		node, _, _ := f.locate(target.X, target.Y)
		for _, corner := range f.corners(node) {
			offer(corner, math.Hypot(f.point(corner).X-target.X, f.point(corner).Y-target.Y))
		}
	}
	for len(front) > 0 {
		first := heap.Pop(&front).(arrival)
		if first.length > f.values[first.node] {
			continue
		}
		for _, node := range [...]int{first.node - 1, first.node + 1, first.node - f.columns, first.node + f.columns} {
			if p.clearance.values[node] > 0 && f.values[node] > first.length {
				offer(node, f.eikonal(node))
			}
		}
	}
	return &Routes{f}
}

func (f *field) corners(node int) [4]int {
	return [...]int{node, node + 1, node + f.columns, node + f.columns + 1}
}

// eikonal returns the value at an inner node that gives the field a slope of 1.
func (f *field) eikonal(node int) float64 {
	a := float64(min(f.values[node-1], f.values[node+1]))
	b := float64(min(f.values[node-f.columns], f.values[node+f.columns]))
	if math.Abs(a-b) >= f.spacing {
		return min(a, b) + f.spacing
	}
	return (a + b + math.Sqrt(2*f.spacing*f.spacing-(a-b)*(a-b))) / 2
}

// From returns the length of the way from a point, or +Inf if there is none.
func (r *Routes) From(x, y float64) float64 {
	f := &r.length
	if length := f.at(x, y); length <= math.MaxFloat64 {
		return length
	}
	node, _, _ := f.locate(x, y)
	nearest := unreached
	for _, corner := range f.corners(node) {
		nearest = min(nearest, f.values[corner])
	}
	return float64(nearest) + f.spacing
}

type arrival struct {
	node   int
	length float32
}

// A front is a heap of arrivals, the earliest first.
type front []arrival

func (f front) Len() int           { return len(f) }
func (f front) Less(i, j int) bool { return f[i].length < f[j].length }
func (f front) Swap(i, j int)      { f[i], f[j] = f[j], f[i] }
func (f *front) Push(x any)        { *f = append(*f, x.(arrival)) }

func (f *front) Pop() any {
	last := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return last
}
