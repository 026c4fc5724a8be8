package formula

import (
	"math"

	"github.com/caliber/caliber/vec"
)

// A primitive is a function of up to three numbers, with its kernel if package vec
// has one. A kernel's result shares no memory with its arguments.
type primitive struct {
	arity  int
	scalar func(x, y, z float64) float64
	unary  func(dst, x []float64)
	binary func(dst, x, y []float64)
}

// apply sets dst to the function of each sample's arguments.
func (f *primitive) apply(dst, x, y, z []float64) {
	switch {
	case f.unary != nil:
		f.unary(dst, x)
	case f.binary != nil:
		f.binary(dst, x, y)
	default:
		for i := range dst {
			dst[i] = f.scalar(x[i], y[i], z[i])
		}
	}
}

func one(f func(float64) float64, kernel func(dst, x []float64)) primitive {
	return primitive{arity: 1, scalar: func(x, _, _ float64) float64 { return f(x) }, unary: kernel}
}

func two(f func(x, y float64) float64, kernel func(dst, x, y []float64)) primitive {
	return primitive{arity: 2, scalar: func(x, y, _ float64) float64 { return f(x, y) }, binary: kernel}
}

// test returns the primitive that is 1 where f holds and 0 elsewhere.
func test(f func(x, y float64) bool) primitive {
	return primitive{arity: 2, scalar: func(x, y, _ float64) float64 {
		if f(x, y) {
			return 1
		}
		return 0
	}}
}

// primitives holds the operators and, under names that a formula can call, the functions.
var primitives = map[string]primitive{
	"*":  two(func(x, y float64) float64 { return x * y }, nil),
	"/":  two(func(x, y float64) float64 { return x / y }, nil),
	"%":  two(func(x, y float64) float64 { return x - y*math.Floor(x/y) }, nil),
	"<":  test(func(x, y float64) bool { return x < y }),
	"<=": test(func(x, y float64) bool { return x <= y }),
	">":  test(func(x, y float64) bool { return x > y }),
	">=": test(func(x, y float64) bool { return x >= y }),
	"==": test(func(x, y float64) bool { return x == y }),
	"!=": test(func(x, y float64) bool { return x != y }),
	"&&": test(func(x, y float64) bool { return x != 0 && y != 0 }),
	"||": test(func(x, y float64) bool { return x != 0 || y != 0 }),

	"sin":   one(math.Sin, nil),
	"cos":   one(math.Cos, nil),
	"tan":   one(math.Tan, nil),
	"asin":  one(math.Asin, nil),
	"acos":  one(math.Acos, nil),
	"atan":  one(math.Atan, nil),
	"sinh":  one(math.Sinh, nil),
	"cosh":  one(math.Cosh, nil),
	"tanh":  one(math.Tanh, nil),
	"exp":   one(math.Exp, vec.Exp),
	"log":   one(math.Log, vec.Log),
	"sqrt":  one(math.Sqrt, vec.Sqrt),
	"abs":   one(math.Abs, vec.Abs),
	"floor": one(math.Floor, nil),
	"ceil":  one(math.Ceil, nil),
	"round": one(math.Round, nil),
	"sign":  one(sign, nil),
	"wrap":  one(func(x float64) float64 { return x - 2*math.Pi*math.RoundToEven(x/(2*math.Pi)) }, wrap),
	"atan2": two(math.Atan2, nil),
	"pow":   two(math.Pow, nil),
	"hypot": two(math.Hypot, hypot),
	"min":   two(math.Min, vec.Min),
	"max":   two(math.Max, vec.Max),
	"clamp": {arity: 3, scalar: func(x, low, high float64) float64 { return min(max(x, low), high) }},
	"where": {arity: 3, scalar: where},
}

func sign(x float64) float64 {
	if x > 0 || x < 0 {
		return math.Copysign(1, x)
	}
	return x
}

// wrap counts the turns by adding and removing a number so large that fractions are lost.
func wrap(dst, x []float64) {
	const rounder = 0x1.8p52
	vec.Affine(dst, 1/(2*math.Pi), x, rounder)
	vec.Affine(dst, 1, dst, -rounder)
	vec.AddScaled(dst, x, -2*math.Pi, dst)
}

func hypot(dst, x, y []float64) {
	vec.Mul(dst, x, x)
	vec.AddProduct(dst, dst, 1, y, y)
	vec.Sqrt(dst, dst)
}

func where(condition, then, otherwise float64) float64 {
	if condition != 0 {
		return then
	}
	return otherwise
}
