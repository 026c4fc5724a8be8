package sparse

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"runtime/debug"
	"slices"

	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/internal/logspace"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/vec"
)

// A System is the pair of equations
//
//	D z = W z + reward,   l'D = l'W + source'
//
// where W is the planned matrix with row x multiplied by scale(x). If Leak is
// given, D is diagonal and exceeds the row sums of W by leak; elimination then
// never subtracts (the method of Grassmann, Taksar and Heyman). Otherwise D is
// the identity. Every field holds logarithms, one for each state.
type System struct {
	Scale  []float64 // nil for none
	Leak   []float64
	Reward []float64 // nil if z is not wanted
	Source []float64 // nil if l is not wanted
}

// A DivergenceError reports that the sum over paths through a state is infinite.
type DivergenceError struct{ State int }

func (e *DivergenceError) Error() string {
	return fmt.Sprintf("the sum over paths through state %d diverges", e.State)
}

// worthSharing is the fewest multiplications that repay waking a thread.
const worthSharing = 1e6

// elimination is the state of one Solve.
type elimination struct {
	*Plan
	System
	scale, leak, reward, source *field

	kept      []float64 // from each front, what substitution needs
	keptAt    []int
	inLogs    []bool            // which fronts hold logarithms
	handovers map[int][]float64 // by its root, what each finished branch passes up
	shortcuts map[int]int       // from the first front of each to its root
}

// Solve returns log z and log l. The error is errTooDense, a *DivergenceError or the context's.
func (p *Plan) Solve(ctx context.Context, s System) (z, l []float64, err error) {
	if p.err != nil {
		return nil, nil, p.err
	}
	e := &elimination{Plan: p, System: s, keptAt: large.Make[int](len(p.fronts) + 1), inLogs: make([]bool, len(p.fronts))}
	e.scale, e.leak = p.newField(s.Scale, 0), p.newField(s.Leak, logspace.Zero)
	e.reward, e.source = p.newField(s.Reward, logspace.Zero), p.newField(s.Source, logspace.Zero)
	for i, f := range p.fronts {
		right, left := e.keptSizes(f)
		e.keptAt[i+1] = e.keptAt[i] + right + left
	}
	e.collect()
	e.kept = large.Make[float64](e.keptAt[len(p.fronts)])
	if err := e.eliminate(ctx); err != nil {
		return nil, nil, err
	}
	e.handovers = nil
	e.collect()
	if s.Reward != nil {
		z = e.substitute(false)
	}
	if s.Source != nil {
		l = e.substitute(true)
	}
	return z, l, nil
}

// keptSizes counts the numbers that z and l need from a front: the pivots' rows
// beyond the pivots' columns, and the pivots' columns.
func (e *elimination) keptSizes(f front) (right, left int) {
	if e.Reward != nil {
		right = int(f.pivots) * int(f.border+1)
	}
	if e.Source != nil {
		left = int(f.pivots) * int(f.pivots+f.border+1)
	}
	return right, left
}

// eliminate does the branches of the tree side by side, then the trunk, whose
// large fronts are themselves split over threads.
func (e *elimination) eliminate(ctx context.Context) error {
	branches := e.branches()
	threads := 0
	if e.work < worthSharing {
		threads = 1
	}
	team := parallel.NewTeam(threads)
	workers := make([]worker, team.Size())
	handovers, errs := make([][]float64, len(branches)), make([]error, len(branches))
	team.For(len(branches), func(id, b int) {
		root := branches[b]
		errs[b] = workers[id].run(ctx, e, root+1-int(e.fronts[root].subtree), root+1)
		handovers[b] = slices.Clone(workers[id].stack)
	})
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	e.handovers, e.shortcuts = map[int][]float64{}, map[int]int{}
	for b, root := range branches {
		e.handovers[root], e.shortcuts[root+1-int(e.fronts[root].subtree)] = handovers[b], root
	}
	trunk := workers[0]
	trunk.team = team
	e.collect()
	return trunk.run(ctx, e, 0, len(e.fronts))
}

// collect frees garbage before a large elimination takes more memory. Left to
// itself, the collector would let the peak reach twice what is in use.
func (e *elimination) collect() {
	if e.keptAt[len(e.fronts)] > 1<<24 {
		debug.FreeOSMemory()
	}
}

// pending yields the fronts from first to end that no branch has done.
func (e *elimination) pending(first, end int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := first; i < end; i++ {
			if root, done := e.shortcuts[i]; done {
				i = root
			} else if !yield(i) {
				return
			}
		}
	}
}

// branches returns the roots of the largest subtrees with a small share of the
// work, leaving out those too small to be worth a thread.
func (e *elimination) branches() (roots []int) {
	before := large.Make[float64](len(e.fronts) + 1)
	for i, f := range e.fronts {
		before[i+1] = before[i] + f.work()
	}
	for i := len(e.fronts) - 1; i >= 0; i-- {
		first := i + 1 - int(e.fronts[i].subtree)
		if work := before[i+1] - before[first]; work < e.work/32 {
			if work > worthSharing {
				roots = append(roots, i)
			}
			i = first
		}
	}
	return roots
}

// substitute returns log z, or log l if left is set, from the last front to the first.
func (e *elimination) substitute(left bool) []float64 {
	ranked := large.Make[float64](len(e.states))
	var known, scaled []float64
	for i, f := range slices.Backward(e.fronts) {
		known = known[:0]
		for _, x := range e.border(f) {
			known = append(known, ranked[x])
		}
		known = append(known, 0) // multiplies the reward or source
		pivots, border := int(f.pivots), int(f.border)
		values := ranked[f.first:][:pivots]
		scaled = resize(scaled, border)
		right, _ := e.keptSizes(f)
		kept := e.kept[e.keptAt[i]:e.keptAt[i+1]]
		if left {
			columns := dense(kept[right:], pivots, pivots+border+1)
			if !e.inLogs[i] {
				logspace.Log(columns.data, columns.data)
			}
			for k := range values {
				values[k] = logspace.Dot(columns.row(k)[pivots:], known)
			}
			visits(values, columns, 0, pivots)
		} else {
			weigh(values, dense(kept, pivots, border+1), e.inLogs[i], known, scaled)
		}
	}
	result := large.Make[float64](len(ranked))
	for k, x := range e.states {
		result[x] = ranked[k]
	}
	return result
}

// weigh sets dst = log(rows exp(known)). The last of known is 0, and scratch is one shorter.
func weigh(dst []float64, rows block, inLogs bool, known, scratch []float64) {
	border := len(scratch)
	if len(dst) == 1 && border == 1 && !inLogs && rows.data[1] == 0 { // a dead end
		dst[0] = known[0] + math.Log(rows.data[0])
		return
	}
	top := logspace.Shrink(scratch, known[:border])
	for k := range dst {
		row := rows.row(k)
		if !inLogs {
			if sum := vec.Dot(row[:border], scratch); sum > smallest {
				dst[k] = logspace.Add(top+math.Log(sum), math.Log(row[border]))
				continue
			}
			logspace.Log(row, row)
		}
		dst[k] = logspace.Dot(row, known)
	}
}

// visits turns the flows into pivots lo to hi into their values of l. It
// retraces worker.reduce, whose working columns holds, transposed.
func visits(flow []float64, columns block, lo, hi int) {
	if hi-lo == 1 {
		flow[lo] -= columns.row(lo)[lo]
		return
	}
	mid := (lo + hi) / 2
	for k := mid; k < hi; k++ {
		flow[k] = logspace.Add(flow[k], logspace.Dot(columns.row(k)[lo:mid], flow[lo:mid]))
	}
	visits(flow, columns, mid, hi)
	for k := lo; k < mid; k++ {
		flow[k] = logspace.Add(flow[k], logspace.Dot(columns.row(k)[mid:hi], flow[mid:hi]))
	}
	visits(flow, columns, lo, mid)
}
