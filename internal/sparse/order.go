package sparse

import (
	"math"
	"slices"

	"github.com/caliber/caliber/internal/large"
)

// A quotient graph is what remains of an undirected graph during elimination.
// Eliminating a state joins all its neighbours; that clique is kept as one
// element in place of its edges, so the graph never grows. States that come to
// have the same neighbours merge and are eliminated together.
type quotient struct {
	nodes   []node
	links   []int32 // each state's elements, then its neighbouring states
	members []int32 // each element's states
	buckets []int32 // by degree, the first of a doubly linked list of states
	lowest  int32   // no lower bucket holds a state
	left    int32   // states not yet eliminated
	round   int32
	hashes  []uint64
}

// A node is a state until it is eliminated, and an element afterwards.
type node struct {
	start, size int32 // its part of links or members
	elements    int32 // how many of a state's links are elements
	weight      int32 // states that it stands for; 0 once merged or eliminated
	degree      int32 // a bound on a state's neighbours; an element's weight, 0 once absorbed
	outside     int32 // an element's weight outside the newest element
	seen        int32 // the last round that reached it
	prev, next  int32 // in its bucket
	twin        int32 // the next in a ring of merged states
}

const none = -1

// minimumDegree orders the states so that elimination makes few new edges, by
// the approximate minimum degree rule of Amestoy, Davis and Duff. It calls emit
// with each group of states in turn, and gives up if a group and its neighbours
// number more than maxFront.
func minimumDegree(graph lists, emit func(group []int32)) bool {
	n := graph.len()
	q := quotient{nodes: large.Make[node](n), links: slices.Clone(graph.items), buckets: slices.Repeat([]int32{none}, n+1)}
	q.members = large.Make[int32](2 * len(graph.items))[:0]
	// Hubs would be scanned in every round. They go last in any case.
	var hubs, group []int32
	hubDegree := int32(max(16, 10*math.Sqrt(float64(n))))
	degrees := peel(graph, func(x int32) {
		group = append(group[:0], x)
		emit(group)
	})
	for x, degree := range degrees {
		x := int32(x)
		size := graph.start[x+1] - graph.start[x]
		if degree == none {
			continue
		} else if size > hubDegree {
			hubs = append(hubs, x)
			continue
		}
		q.nodes[x] = node{start: graph.start[x], size: size, weight: 1, degree: degree, twin: x}
		q.insert(x)
		q.left++
	}
	for q.left > 0 {
		for q.buckets[q.lowest] == none {
			q.lowest++
		}
		pivot := q.buckets[q.lowest]
		q.eliminate(pivot)
		group = append(group[:0], pivot)
		for x := q.nodes[pivot].twin; x != pivot; x = q.nodes[x].twin {
			group = append(group, x)
		}
		if len(group)+int(q.nodes[pivot].degree)+len(hubs) > maxFront {
			return false
		}
		emit(group)
	}
	if len(hubs) > 0 {
		emit(hubs)
	}
	return len(hubs) <= maxFront
}

// peel emits the dead ends from their tips. They add no edges, so they need no
// quotient graph. It returns the degrees that are left, or none.
func peel(graph lists, emit func(x int32)) []int32 {
	degree := large.Make[int32](graph.len())
	for x := range degree {
		degree[x] = graph.start[x+1] - graph.start[x]
	}
	for x := range degree {
		tip := int32(x)
		for degree[tip] == 1 {
			neighbours := graph.at(int(tip))
			parent := neighbours[slices.IndexFunc(neighbours, func(y int32) bool { return degree[y] != none })]
			emit(tip)
			degree[tip] = none
			degree[parent]--
			tip = parent
		}
	}
	return degree
}

func (q *quotient) eliminate(pivot int32) {
	q.round++
	clique := q.gather(pivot)
	for _, x := range clique {
		state := &q.nodes[x]
		for _, e := range q.links[state.start:][:state.elements] {
			element := &q.nodes[e]
			if element.seen != q.round {
				element.seen, element.outside = q.round, element.degree
			}
			element.outside -= state.weight
		}
	}
	q.hashes = q.hashes[:0]
	for _, x := range clique {
		q.prune(x, pivot)
	}
	q.mergeTwins()

	element := &q.nodes[pivot]
	element.size, element.degree = 0, 0
	for _, x := range clique {
		if weight := q.nodes[x].weight; weight > 0 {
			clique[element.size] = x
			element.size++
			element.degree += weight
		}
	}
	q.members = q.members[:element.start+element.size]
	for _, x := range clique[:element.size] {
		state := &q.nodes[x]
		state.degree = min(state.degree+element.degree, q.left) - state.weight
		q.insert(x)
	}
}

// gather turns the pivot into an element that absorbs those it touches, and
// returns its states.
func (q *quotient) gather(pivot int32) []int32 {
	p := &q.nodes[pivot]
	q.remove(pivot)
	q.left -= p.weight
	p.weight = 0
	start := len(q.members)
	add := func(states []int32) {
		for _, x := range states {
			if state := &q.nodes[x]; state.weight > 0 && state.seen != q.round {
				state.seen = q.round
				q.remove(x)
				q.members = append(q.members, x)
			}
		}
	}
	links := q.links[p.start:][:p.size]
	for _, e := range links[:p.elements] {
		if element := &q.nodes[e]; element.degree > 0 {
			add(q.members[element.start:][:element.size])
			element.degree = 0
		}
	}
	add(links[p.elements:])
	p.start = int32(start)
	return q.members[start:]
}

// prune replaces the links of x that the pivot's element covers by one to that
// element, and leaves in its degree a bound on its neighbours outside it.
func (q *quotient) prune(x, pivot int32) {
	state := &q.nodes[x]
	links := q.links[state.start:][:state.size]
	var kept, degree int32
	var hash uint32
	for _, e := range links[:state.elements] {
		if element := &q.nodes[e]; element.degree > 0 && element.outside > 0 {
			links[kept] = e
			kept, degree, hash = kept+1, degree+element.outside, hash+uint32(e)
		} else {
			element.degree = 0
		}
	}
	elements := kept
	for _, y := range links[state.elements:] {
		if other := &q.nodes[y]; other.weight > 0 && other.seen != q.round {
			links[kept] = y
			kept, degree, hash = kept+1, degree+other.weight, hash+uint32(y)
		}
	}
	if kept == 0 { // eliminating x along with the pivot adds no edge
		q.left -= state.weight
		q.merge(pivot, x)
		return
	}
	copy(links[elements+1:kept+1], links[elements:kept])
	links[elements] = pivot
	state.size, state.elements, state.degree = kept+1, elements+1, min(state.degree, degree)
	q.hashes = append(q.hashes, uint64(hash)<<32|uint64(x))
}

// mergeTwins merges the pruned states whose links are equal. Elements are
// listed by age and states by number, so equal sets are equal lists.
func (q *quotient) mergeTwins() {
	slices.Sort(q.hashes)
	for i, hash := range q.hashes {
		a := &q.nodes[int32(hash)]
		for _, other := range q.hashes[i+1:] {
			if a.weight == 0 || other>>32 != hash>>32 {
				break
			}
			b := &q.nodes[int32(other)]
			if b.weight > 0 && slices.Equal(q.links[a.start:][:a.size], q.links[b.start:][:b.size]) {
				a.weight += b.weight
				q.merge(int32(hash), int32(other))
			}
		}
	}
}

func (q *quotient) merge(into, x int32) {
	a, b := &q.nodes[into], &q.nodes[x]
	a.twin, b.twin, b.weight = b.twin, a.twin, 0
}

func (q *quotient) insert(x int32) {
	state := &q.nodes[x]
	state.prev, state.next = none, q.buckets[state.degree]
	if state.next != none {
		q.nodes[state.next].prev = x
	}
	q.buckets[state.degree] = x
	q.lowest = min(q.lowest, state.degree)
}

func (q *quotient) remove(x int32) {
	state := &q.nodes[x]
	if state.next != none {
		q.nodes[state.next].prev = state.prev
	}
	if state.prev != none {
		q.nodes[state.prev].next = state.next
	} else {
		q.buckets[state.degree] = state.next
	}
}
