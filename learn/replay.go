package learn

// rowsPerChunk is the unit in which a Replay grows, so growing copies nothing.
const rowsPerChunk = 4096

// A Replay keeps the latest rows of an agent's experience. The agent decides
// what a row holds. Memory is taken as it fills.
type Replay struct {
	width, capacity int
	added           int
	chunks          [][]float32
}

// NewReplay returns an empty replay for up to capacity rows of width numbers.
func NewReplay(width, capacity int) *Replay {
	return &Replay{width: width, capacity: capacity}
}

// Len is the number of rows held.
func (r *Replay) Len() int { return min(r.added, r.capacity) }

// Add returns the next row for the caller to fill, which replaces the oldest
// once the replay is full.
func (r *Replay) Add() []float32 {
	slot := r.added % r.capacity
	if slot/rowsPerChunk == len(r.chunks) {
		r.chunks = append(r.chunks, make([]float32, rowsPerChunk*r.width))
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

func (r *Replay) slot(i int) []float32 {
	return r.chunks[i/rowsPerChunk][i%rowsPerChunk*r.width:][:r.width]
}
