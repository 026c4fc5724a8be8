package spread

import (
	"context"
	"slices"

	"github.com/caliber/caliber/internal/kernel"
	"github.com/caliber/caliber/internal/large"
	"github.com/caliber/caliber/internal/parallel"
	"github.com/caliber/caliber/traj"
	"github.com/caliber/caliber/vec"
)

// A sum holds the pairs of one lag.
type sum struct {
	square, time float64
	pairs        int
}

func (s *sum) add(part sum) {
	s.square, s.time, s.pairs = s.square+part.square, s.time+part.time, s.pairs+part.pairs
}

// sumPairs returns each path's sums at those of the lags that it spans.
func sumPairs(ctx context.Context, paths []traj.Path, lags []int, step float64, even bool) [][]sum {
	spanned, total := make([]int, len(paths)), 0
	for i, p := range paths {
		spanned[i], _ = slices.BinarySearch(lags, int(min(1.25*p.Duration()/step, 1e15))+2)
		total += spanned[i]
	}
	sums, memory := make([][]sum, len(paths)), large.Make[sum](total)
	for i, n := range spanned {
		sums[i], memory = memory[:n:n], memory[n:]
	}
	team := parallel.NewTeam(0)
	grids := make([]frameGrid, team.Size())
	team.For(len(paths), func(worker, i int) {
		p, g, spanned := paths[i], &grids[worker], spanned[i]
		if p.Len() < 2 {
			return
		}
		if !even {
			sumByTime(ctx, sums[i], p, lags, step)
			return
		}
		p.Times = g.number(p.Times, step)
		if p.Duration() > 16*float64(p.Len()) {
			sumByTime(ctx, sums[i], p, lags, 1)
			return
		}
		g.fill(p)
		for k := 0; k < spanned && ctx.Err() == nil; {
			width := 1
			for width < lagsPerPass && k+width < spanned && lags[k+width] == lags[k]+width {
				width++
			}
			for from := 0; from < g.frames-lags[k]; from += chunk {
				g.add(sums[i][k:k+width], from, lags[k])
			}
			k += width
		}
	})
	return sums
}

// sumByTime takes each pair whose time apart is within half a step of a lag.
func sumByTime(ctx context.Context, sums []sum, p traj.Path, lags []int, step float64) {
	for k := 0; k < len(sums) && ctx.Err() == nil; k++ {
		low, high, first := (float64(lags[k])-0.5)*step, (float64(lags[k])+0.5)*step, 0
		for i, t := range p.Times {
			for first < p.Len() && p.Times[first]-t < low {
				first++
			}
			for j := first; j < p.Len() && p.Times[j]-t < high; j++ {
				for _, x := range p.Values {
					sums[k].square += (x[j] - x[i]) * (x[j] - x[i])
				}
				sums[k].time, sums[k].pairs = sums[k].time+p.Times[j]-t, sums[k].pairs+1
			}
		}
	}
}

// A frameGrid pairs this many frames with those up to this many lags further on
// at a time. Small pieces stay in cache, and close to their own origin.
const (
	chunk       = 256
	lagsPerPass = 128
)

// A frameGrid sums |a - b|² over pairs of frames as a² + b² - 2 a·b, which is a
// few correlations. It holds one path at a time, and is not safe for concurrent use.
type frameGrid struct {
	frames  int
	values  [][]float64 // by frame; a missing frame repeats the one before
	present []float64   // 1 or 0 by frame; empty if no frame is missing
	numbers []float64
	filled  []float64
}

// number counts frames step by step, so that rounded times cannot drift.
func (g *frameGrid) number(times []float64, step float64) []float64 {
	g.numbers = slices.Grow(g.numbers[:0], len(times))[:len(times)]
	numbers, frame := g.numbers, 0
	for i := 1; i < len(times); i++ {
		frame++
		if gap := times[i] - times[i-1]; gap > 1.5*step {
			frame += int(min(gap/step, 1e12) - 0.5)
		}
		numbers[i] = float64(frame)
	}
	return numbers
}

// fill takes a path whose times are its frames from 0.
func (g *frameGrid) fill(p traj.Path) {
	n := int(p.Duration()) + 1
	g.frames, g.values, g.present = n, p.Values, nil
	if n == p.Len() {
		return
	}
	size := n * (len(p.Values) + 1)
	g.filled = slices.Grow(g.filled[:0], size)[:size]
	rows := slices.Collect(slices.Chunk(g.filled, n))
	g.present, g.values = rows[0], rows[1:]
	for frame, sample := 0, -1; frame < n; frame++ {
		g.present[frame] = 0
		if int(p.Times[sample+1]) == frame {
			g.present[frame], sample = 1, sample+1
		}
		for c, x := range p.Values {
			g.values[c][frame] = x[sample]
		}
	}
}

// add adds the pairs whose first frame is in the chunk at from, for lag and the
// lags that follow it. "Near" is the chunk and "far" the frames it pairs with,
// which are zero where they are missing or past the end.
func (g *frameGrid) add(sums []sum, from, lag int) {
	var nearBuffer, nearSquareBuffer [chunk]float64
	var farBuffer, farSquares [chunk + lagsPerPass]float64
	var squareBuffer, pairBuffer [lagsPerPass]float64
	left := g.frames - from - lag
	size := min(chunk, left)
	near, nearSquares, far := nearBuffer[:size], nearSquareBuffer[:size], farBuffer[:min(size+len(sums)-1, left)]
	squares, pairs := squareBuffer[:len(sums)], pairBuffer[:len(sums)]
	for _, x := range g.values {
		vec.Affine(near, 1, x[from:], -x[from])
		vec.Affine(far, 1, x[from+lag:], -x[from])
		if g.present != nil {
			vec.Mul(near, near, g.present[from:])
			vec.Mul(far, far, g.present[from+lag:])
		}
		vec.AddProduct(nearSquares, nearSquares, 1, near, near)
		vec.AddProduct(farSquares[:len(far)], farSquares[:], 1, far, far)
		correlate(squares, near, farBuffer[:])
	}
	vec.Scale(squares, -2, squares)
	if g.present != nil {
		copy(far, g.present[from+lag:])
		correlate(squares, nearSquares, farBuffer[:])
		correlate(squares, g.present[from:from+size], farSquares[:])
		correlate(pairs, g.present[from:from+size], farBuffer[:])
	} else {
		nearSum, farSum := vec.Sum(nearSquares), vec.Sum(farSquares[:size])
		for k := range min(len(sums), left) {
			if left-k < size {
				nearSum -= nearSquares[left-k]
			}
			squares[k], pairs[k] = squares[k]+nearSum+farSum, float64(min(size, left-k))
			farSum += farSquares[size+k] - farSquares[k]
		}
	}
	for k := range sums {
		sums[k].square, sums[k].pairs = sums[k].square+max(0, squares[k]), sums[k].pairs+int(pairs[k])
	}
}

// correlate adds to dst[k] the sum of a[i] b[i+k]. It fills out the last vector from the
// capacity of dst, which is faster than stopping short.
func correlate(dst, a, b []float64) {
	if len(dst) == 1 {
		dst[0] += vec.Dot(a, b)
		return
	}
	vec.AddRows(dst[:kernel.RoundUp(len(dst))], a, b, 1)
}
