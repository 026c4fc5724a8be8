package sparse

import (
	"context"
	"math"
	"slices"

	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/vec"
)

// SumPaths returns log z for one system on m, given its transpose too. The system needs a
// Scale and a Reward, and its D must be the identity. It is solved by whichever
// of iteration and elimination suits the graph. The errors are those of [Plan.Solve].
func SumPaths(ctx context.Context, m, transposed Matrix, s System) ([]float64, error) {
	graph := undirected(m, transposed)
	if c := foldCorridors(graph, m, s); c != nil {
		core, system := c.core(m)
		z, err := SumPaths(ctx, core, core.Transpose(), system)
		if err != nil {
			return nil, err
		}
		return c.substitute(z), nil
	}
	plan := newPlan(graph, m, transposed)
	z := Series(ctx, plan.Sweeps(), s.Reward, func(dst, z []float64) {
		m.LogApply(dst, z)
		vec.Add(dst, dst, s.Scale)
	})
	if z != nil {
		return z, nil
	}
	z, _, err := plan.Solve(ctx, s)
	return z, err
}

// corridors eliminates the states that have one or two neighbours when their turn
// comes, which are nearly all of a maze. That adds no edge, so it needs no order and
// no fronts. It works in plain numbers, and leaves any state whose numbers would underflow.
type corridors struct {
	System
	scale, leak []float64 // NaN where a plain number will not do
	reward      []float64 // logarithms

	// State x has the first degree[x] links from start[x], or is eliminated if that is none.
	start, degree []int32
	links         []link

	order  []fold
	ratios []float64 // two for each fold
}

// A link is a state's side of an edge. Two states may come to share several.
type link struct {
	to, reverse int32 // the neighbour, and its link back
	weight      float64
}

// A fold is the equation z(x) = ratio₀ z(to₀) + ratio₁ z(to₁) + reward(x).
type fold struct {
	x  int32
	to [2]int32
}

// foldCorridors returns nil if the system has no leak, or too few states are in corridors.
func foldCorridors(graph lists, m Matrix, s System) *corridors {
	n, narrow := m.Len(), 0
	for x := range n {
		if len(graph.at(x)) <= 2 {
			narrow++
		}
	}
	if s.Leak == nil || narrow <= n/3 {
		return nil
	}
	c := &corridors{System: s, scale: plain(s.Scale), leak: plain(s.Leak), reward: slices.Clone(s.Reward),
		order: large.Make[fold](n)[:0], ratios: large.Make[float64](2 * n)[:0]}
	c.link(graph, m)
	for x := range int32(n) {
		for next := x; next <= x && next != none; { // an earlier state may have lost a neighbour
			next = c.fold(next)
		}
	}
	if len(c.order) <= n/4 {
		return nil
	}
	return c
}

// Products of at least tiny keep all their digits.
const (
	tiny    = 1e-280
	logTiny = -644
)

func plain(logs []float64) []float64 {
	numbers := large.Make[float64](len(logs))
	vec.Clamp(numbers, logs, logTiny, -logTiny) // Exp is slow beyond its range
	vec.Exp(numbers, numbers)
	for x, v := range logs {
		if v == logspace.Zero {
			numbers[x] = 0
		} else if math.Abs(v) > -logTiny {
			numbers[x] = math.NaN()
		}
	}
	return numbers
}

// times returns a b, or NaN if that underflows.
func times(a, b float64) float64 {
	if a*b < tiny && a != 0 && b != 0 {
		return math.NaN()
	}
	return a * b
}

func (c *corridors) link(graph lists, m Matrix) {
	c.start, c.degree, c.links = graph.start, large.Make[int32](m.Len()), large.Make[link](len(graph.items))
	for x := range m.Len() {
		to, weight := m.Row(x)
		k := 0
		for i, y := range graph.at(x) { // both lists ascend, and so do the links to y
			own := link{to: y, reverse: c.start[y] + c.degree[y]}
			for k < len(to) && to[k] < y {
				k++
			}
			if k < len(to) && to[k] == y {
				own.weight = weight[k]
			}
			c.links[int(c.start[x])+i] = own
			c.degree[y]++
		}
	}
}

// fold eliminates x if it can, and never subtracts: a path that comes back to a
// neighbour drops out of both sides of that neighbour's equation. If x was a dead end,
// fold returns its neighbour, and otherwise none.
func (c *corridors) fold(x int32) int32 {
	if c.degree[x] < 1 || c.degree[x] > 2 {
		return none
	}
	sides := c.links[c.start[x]:][:c.degree[x]]
	a, b := sides[0], sides[len(sides)-1]
	inA, inB := c.links[a.reverse].weight, c.links[b.reverse].weight
	if a.to == b.to {
		if len(sides) == 2 {
			a.weight, inA = a.weight+b.weight, inA+inB
		}
		b.weight, inB = 0, 0
	}
	outA, outB := times(c.scale[x], a.weight), times(c.scale[x], b.weight)
	pivot := outA + outB + c.leak[x]
	ratioA, ratioB, lost := outA/pivot, outB/pivot, c.leak[x]/pivot
	throughA, throughB := times(inA, ratioB), times(inB, ratioA)
	leakA, leakB := times(times(c.scale[a.to], inA), lost), times(times(c.scale[b.to], inB), lost)
	if math.IsNaN(throughA + throughB + leakA + leakB + c.leak[a.to] + c.leak[b.to]) {
		return none
	}

	c.leak[a.to] += leakA
	c.leak[b.to] += leakB
	if c.reward[x] != logspace.Zero {
		c.reward[x] -= math.Log(pivot)
		c.reward[a.to] = logspace.Add(c.reward[a.to], c.Scale[a.to]+math.Log(inA)+c.reward[x])
		c.reward[b.to] = logspace.Add(c.reward[b.to], c.Scale[b.to]+math.Log(inB)+c.reward[x])
	}
	c.order, c.ratios = append(c.order, fold{x, [2]int32{a.to, b.to}}), append(c.ratios, ratioA, ratioB)
	c.degree[x] = none
	if a.to != b.to {
		c.links[a.reverse], c.links[b.reverse] = link{b.to, b.reverse, throughA}, link{a.to, a.reverse, throughB}
		return none
	}
	for i := range sides { // unlinking one may move the other
		c.unlink(a.to, sides[i].reverse)
	}
	return a.to
}

// unlink puts the last link of x in the place of another.
func (c *corridors) unlink(x, at int32) {
	c.degree[x]--
	last := c.links[c.start[x]+c.degree[x]]
	c.links[at], c.links[last.reverse].reverse = last, at
}

// core returns the system of the states that are left.
func (c *corridors) core(m Matrix) (Matrix, System) {
	var states []int32
	place := large.Make[int32](len(c.degree))
	for x, degree := range c.degree {
		if degree != none {
			place[x], states = int32(len(states)), append(states, int32(x))
		}
	}
	core := Collect(len(states), func(yield func(Entry) bool) {
		for _, x := range states {
			to, weight := m.Row(int(x))
			if k := slices.Index(to, x); k >= 0 {
				yield(Entry{place[x], place[x], weight[k]})
			}
			for _, l := range c.links[c.start[x]:][:c.degree[x]] {
				yield(Entry{place[x], place[l.to], l.weight})
			}
		}
	})
	var left System
	for i, x := range states {
		leak := c.Leak[x]
		if !math.IsNaN(c.leak[x]) {
			leak = math.Log(c.leak[x])
		}
		_, weights := core.Row(i)
		diagonal := logspace.Add(c.Scale[x]+math.Log(vec.Sum(weights)), leak) // dividing by it keeps D the identity
		left.Scale, left.Leak, left.Reward = append(left.Scale, c.Scale[x]-diagonal), append(left.Leak, leak-diagonal), append(left.Reward, c.reward[x]-diagonal)
	}
	return core, left
}

// substitute extends the core's log z to all states.
func (c *corridors) substitute(core []float64) []float64 {
	z := c.reward
	for x, degree := range c.degree {
		if degree != none {
			z[x], core = core[0], core[1:]
		}
	}
	logspace.Log(c.ratios, c.ratios)
	for k, f := range slices.Backward(c.order) {
		z[f.x] = logspace.Add(logspace.Add(c.ratios[2*k]+z[f.to[0]], c.ratios[2*k+1]+z[f.to[1]]), z[f.x])
	}
	return z
}
