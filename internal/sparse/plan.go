package sparse

import (
	"errors"
	"slices"

	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/internal/parallel"
)

// Limits on elimination: about 1 GB for one front and 4 GB for what is kept.
const (
	maxFront  = 12_000
	maxStored = 500_000_000
)

// errTooDense reports a graph that elimination would fill with edges.
var errTooDense = errors.New("the states are too many and too widely connected to eliminate")

// A Plan is an order of elimination for one matrix, good for any number of systems.
//
// States are eliminated in groups. A group's front is the dense matrix over its
// own states, the pivots, and the remaining states that they touch, the border.
// What elimination adds between border states passes to the parent front.
//
// A plan numbers states by their rank in its order, so that elimination runs
// straight through memory however they were numbered.
type Plan struct {
	// out has each state's edges to itself and to later states, and in those from them.
	out, in Matrix

	fronts  []front
	states  []int32 // the state of each rank
	borders []int32
	edges   int
	work    float64 // multiplications
	err     error
}

// Fronts are stored with every subtree contiguous and its root last.
type front struct {
	first, pivots  int32 // the rank of its first pivot, and their number
	offset, border int32 // its part of borders
	subtree        int32 // fronts in its subtree, itself included
}

func (f front) work() float64 {
	size := float64(f.pivots + f.border)
	return float64(f.pivots)*(size*size+float64(f.border)*float64(f.border))/2 + 10*size*size + 1000
}

func (p *Plan) border(f front) []int32 { return p.borders[f.offset:][:f.border] }

// NewPlan plans the elimination of m, given its transpose too.
func NewPlan(m, transposed Matrix) *Plan { return newPlan(undirected(m, transposed), m, transposed) }

func newPlan(graph lists, m, transposed Matrix) *Plan {
	p := &Plan{edges: len(m.To), err: errTooDense}
	groups := lists{large.Make[int32](m.Len() + 1)[:1], large.Make[int32](m.Len())[:0]}
	if !minimumDegree(graph, func(group []int32) {
		groups.items = append(groups.items, group...)
		groups.end()
	}) {
		return p
	}
	borders, parent := eliminationTree(graph, groups)
	p.arrange(groups, borders, parent)

	stored := 0
	for _, f := range p.fronts {
		p.work += f.work()
		stored += int(f.pivots) * int(f.pivots+f.border)
	}
	if stored <= maxStored {
		p.renumber(m, transposed)
		p.err = nil
	}
	return p
}

// renumber takes in the edges, and replaces the states of the borders by their ranks.
func (p *Plan) renumber(m, transposed Matrix) {
	rank := large.Make[int32](len(p.states))
	for k, x := range p.states {
		rank[x] = int32(k)
	}
	for i, x := range p.borders {
		p.borders[i] = rank[x]
	}
	parallel.For(2, func(job int) {
		if job == 0 {
			p.out = upper(m, rank)
		} else {
			p.in = upper(transposed, rank)
		}
	})
}

// upper returns the upper triangle of m with its states renumbered. Its rows
// are not in ascending order.
func upper(m Matrix, rank []int32) Matrix {
	start := large.Make[int32](len(rank) + 1)
	for x, own := range rank {
		to, _ := m.Row(x)
		count := int32(0)
		for _, y := range to {
			if rank[y] >= own {
				count++
			}
		}
		start[own+1] = count
	}
	accumulate(start)
	u := Matrix{start, large.Make[int32](int(start[len(rank)])), large.Make[float64](int(start[len(rank)]))}
	for x, own := range rank {
		to, weight := m.Row(x)
		at := start[own]
		for k, y := range to {
			if rank[y] >= own {
				u.To[at], u.Weight[at], at = rank[y], weight[k], at+1
			}
		}
	}
	return u
}

// Sweeps returns how many products with the matrix an iterative method may try
// before elimination is the better choice. It is 0 for small graphs and for
// those like maps, where iteration is slow and elimination fast; it is large
// for those like random graphs, where the reverse holds.
func (p *Plan) Sweeps() int {
	const most, multiplicationsPerEdge = 20_000, 50
	if p.err != nil {
		return most
	}
	if perEdge := p.work / float64(p.edges); p.work > 1e9 && perEdge > 2e4 {
		return min(most, int(perEdge/multiplicationsPerEdge))
	}
	return 0
}

// eliminationTree follows the elimination of the groups in order. It returns each group's
// border and its parent, the first group to hold a state of that border.
func eliminationTree(graph, groups lists) (borders lists, parent []int32) {
	owner := large.Make[int32](graph.len())
	for g := range groups.len() {
		for _, x := range groups.at(g) {
			owner[x] = int32(g)
		}
	}
	unset := func(n int) []int32 { return slices.Repeat([]int32{none}, n) }
	seen, parent, child, sibling := unset(graph.len()), unset(groups.len()), unset(groups.len()), unset(groups.len())
	borders = lists{large.Make[int32](groups.len() + 1)[:1], large.Make[int32](2 * len(graph.items))[:0]}
	for g := range int32(groups.len()) {
		add := func(states []int32) {
			for _, x := range states {
				if owner[x] > g && seen[x] != g {
					seen[x] = g
					borders.items = append(borders.items, x)
					if parent[g] == none || owner[x] < parent[g] {
						parent[g] = owner[x]
					}
				}
			}
		}
		for c := child[g]; c != none; c = sibling[c] {
			add(borders.at(int(c)))
		}
		for _, x := range groups.at(int(g)) {
			add(graph.at(int(x)))
		}
		borders.end()
		if up := parent[g]; up != none {
			child[up], sibling[g] = g, child[up]
		}
	}
	return borders, parent
}

// arrange makes the fronts. A group joins its parent's front if multiplying the
// extra zeros takes less time than passing its border's matrix up would.
func (p *Plan) arrange(groups, borders lists, parent []int32) {
	fronts := large.Make[front](groups.len())
	for g := range fronts {
		fronts[g] = front{pivots: int32(len(groups.at(g))), offset: borders.start[g], border: int32(len(borders.at(g))), subtree: 1}
	}
	joined := make([]bool, len(fronts))
	below := large.Make[int32](len(fronts)) // states in the subtree, the front's own aside
	count := len(fronts)
	for g, up := range parent {
		if up == none {
			continue
		}
		f, host := fronts[g], &fronts[up]
		own, wider := float64(f.border), float64(host.pivots+host.border)
		host.subtree += f.subtree
		below[up] += below[g]
		joined[g] = own >= 16 && float64(f.pivots)*(wider*wider-own*own) < 12*own*own
		if joined[g] {
			host.pivots += f.pivots
			host.subtree--
			count--
		} else {
			below[up] += f.pivots
		}
	}

	// From the roots down, each subtree takes the last free places of its host's.
	type room struct{ fronts, states, pivots int32 }
	rooms, host := large.Make[room](len(fronts)), large.Make[int32](len(fronts))
	n := len(groups.items)
	p.fronts, p.states, p.borders = large.Make[front](count), large.Make[int32](n), borders.items
	forest := room{fronts: int32(count), states: int32(n)}
	for g := len(fronts) - 1; g >= 0; g-- {
		if joined[g] {
			host[g] = host[parent[g]]
		} else {
			free, f := &forest, fronts[g]
			if parent[g] != none {
				free = &rooms[host[parent[g]]]
			}
			f.first = free.states - f.pivots
			p.fronts[free.fronts-1] = f
			host[g], rooms[g] = int32(g), room{free.fronts - 1, f.first, f.first}
			free.fronts, free.states = free.fronts-f.subtree, f.first-below[g]
		}
		own := &rooms[host[g]]
		own.pivots += int32(copy(p.states[own.pivots:], groups.at(g)))
	}
	for _, f := range p.fronts {
		slices.Sort(p.states[f.first:][:f.pivots]) // states numbered alike tend to have weights of like size
	}
}
