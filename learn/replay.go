package learn

import (
	"iter"
	"slices"
)

// rowsPerChunk is the unit in which a Replay grows, so growing copies nothing.
const rowsPerChunk = 4096

// A Replay keeps the latest rows of an agent's experience. The agent decides
// what a row holds, and changes no row but the newest. Memory is taken as it
// fills.
type Replay struct {
	width, capacity int
	added           int
	chunks          [][]float32
	shared          []bool // chunks that a snapshot reads too
}

// NewReplay returns an empty replay for up to capacity rows of width numbers.
func NewReplay(width, capacity int) *Replay {
	return &Replay{width: width, capacity: capacity}
}

// Len is the number of rows held.
func (r *Replay) Len() int { return min(r.added, r.capacity) }

// Width is the count of numbers in a row.
func (r *Replay) Width() int { return r.width }

// Add returns the next row for the caller to fill, which replaces the oldest
// once the replay is full.
func (r *Replay) Add() []float32 {
	slot := r.added % r.capacity
	switch chunk := slot / rowsPerChunk; {
	case chunk == len(r.chunks):
		r.chunks = append(r.chunks, make([]float32, rowsPerChunk*r.width))
		r.shared = append(r.shared, false)
	case r.shared[chunk]:
		r.chunks[chunk], r.shared[chunk] = slices.Clone(r.chunks[chunk]), false
	}
	r.added++
	return r.slot(slot)
}

// Row returns row i of those held; 0 is the oldest.
func (r *Replay) Row(i int) []float32 {
	if r.added > r.capacity {
		i = (r.added + i) % r.capacity
	}
	return r.slot(i)
}

// Rows yields the rows from the oldest to the newest.
func (r *Replay) Rows() iter.Seq[[]float32] {
	return func(yield func([]float32) bool) {
		for i := range r.Len() {
			if !yield(r.Row(i)) {
				return
			}
		}
	}
}

// Snapshot returns the present rows, for another goroutine to read while r
// goes on changing. It copies at most one chunk.
func (r *Replay) Snapshot() *Replay {
	snapshot := &Replay{width: r.width, capacity: r.capacity, added: r.added, chunks: slices.Clone(r.chunks)}
	for chunk := range r.shared {
		r.shared[chunk] = true
	}
	snapshot.shared = slices.Clone(r.shared)
	if r.added > 0 {
		newest := (r.added - 1) % r.capacity / rowsPerChunk
		snapshot.chunks[newest], r.shared[newest] = slices.Clone(r.chunks[newest]), false
	}
	return snapshot
}

func (r *Replay) slot(i int) []float32 {
	return r.chunks[i/rowsPerChunk][i%rowsPerChunk*r.width:][:r.width]
}
