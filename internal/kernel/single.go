package kernel

import "math"

// SumSingle returns the sum of x.
func SumSingle(x []float32) float32 {
	sum, done := sum32(x)
	for _, v := range x[done:] {
		sum += v
	}
	return sum
}

// Blend sets dst += share (x - dst).
func Blend(dst, x []float32, share float32) {
	for i := blend(dst, x[:len(dst)], share); i < len(dst); i++ {
		dst[i] += share * (x[i] - dst[i])
	}
}

// Accumulate sets dst += a x.
func Accumulate(dst, x []float32, a float32) {
	for i := accumulate(dst, x[:len(dst)], a); i < len(dst); i++ {
		dst[i] += a * x[i]
	}
}

// ToSingle sets dst = a x + b, limited to [low, high]. A NaN stays one.
func ToSingle(dst []float32, a float64, x []float64, b, low, high float64) {
	for i := toSingle(dst, x[:len(dst)], a, b, low, high); i < len(dst); i++ {
		dst[i] = float32(min(max(a*x[i]+b, low), high))
	}
}

// AddSingle sets dst = x + a y + b.
func AddSingle(dst, x []float64, a float64, y []float32, b float64) {
	for i := addSingle(dst, x[:len(dst)], y[:len(dst)], a, b); i < len(dst); i++ {
		dst[i] = x[i] + (a*float64(y[i]) + b)
	}
}

// An AdamStep is one step of Adam with L2 decay. Rate and Epsilon already hold
// the correction for the moments' start at zero.
type AdamStep struct{ Rate, Beta1, Beta2, Epsilon, Decay float32 }

// Apply updates the weights and their two moments. The weights and moments of
// an unused unit decay for ever, so they are rounded to zero, or floored, well
// before they become subnormal and slow.
func (s AdamStep) Apply(weight, gradient, mean, square []float32) {
	n := len(weight)
	for i := adam(weight, gradient[:n], mean[:n], square[:n], s.Rate, s.Beta1, s.Beta2, s.Epsilon, s.Decay); i < n; i++ {
		g := gradient[i] + s.Decay*weight[i]
		gg := g*g + 0x1p-100
		mean[i] = float32(g+s.Beta1*(mean[i]-g)+0x1p-40) - 0x1p-40
		square[i] = gg + s.Beta2*(square[i]-gg)
		step := s.Rate * mean[i] / (float32(math.Sqrt(float64(square[i]))) + s.Epsilon)
		weight[i] = float32(weight[i]-step+0x1p-20) - 0x1p-20
	}
}
