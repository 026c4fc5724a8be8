package nn

import "math"

// A Scaler keeps the running mean, spread and range of each of several numbers, by
// Welford's method, so that a network can work in standard units. One that has
// seen nothing leaves numbers as they are.
type Scaler struct {
	Mean, Least, Most []float64
	squares           []float64 // summed squared deviations
	count             int
}

// NewScaler returns a scaler of that many numbers.
func NewScaler(width int) *Scaler {
	return &Scaler{Mean: make([]float64, width), Least: make([]float64, width), Most: make([]float64, width), squares: make([]float64, width)}
}

// Add counts one value of each number.
func (s *Scaler) Add(x []float64) {
	if s.count++; s.count == 1 {
		copy(s.Least, x)
		copy(s.Most, x)
	}
	for i, mean := range s.Mean {
		s.Mean[i] += (x[i] - mean) / float64(s.count)
		s.Least[i], s.Most[i] = min(s.Least[i], x[i]), max(s.Most[i], x[i])
		s.squares[i] += (x[i] - mean) * (x[i] - s.Mean[i])
	}
}

// Spread is the standard deviation of number i, which is 0 if it is constant.
func (s *Scaler) Spread(i int) float64 {
	if s.count == 0 {
		return 1
	}
	return math.Sqrt(s.squares[i] / float64(s.count))
}

// Unit is Spread, or 1 where that is 0: what to divide by.
func (s *Scaler) Unit(i int) float64 {
	if spread := s.Spread(i); spread > 1e-12*math.Abs(s.Mean[i]) {
		return spread
	}
	return 1
}

// State enters the scaler's live memory under a name, in the form of learn.State.
func (s *Scaler) State(state map[string]any, name string) {
	state[name+".mean"], state[name+".squares"], state[name+".count"] = s.Mean, s.squares, &s.count
	state[name+".least"], state[name+".most"] = s.Least, s.Most
}
