package main

import "math"

// rounder, added to a float64 below 2⁵¹, leaves the nearest integer in the low bits.
const rounder = 0x1.8p52

var functions = []kernel{
	elementwise("Exp", "x", "", "exp(x)", 1, func(w window) reg { return w.exp(w.get("x")) }),
	elementwise("Log", "x", "", "log(x). It stops near an x that is not positive and normal", 1, func(w window) reg {
		x := w.get("x")
		w.leaveUnless(x, 0x1p-1022, math.MaxFloat64)
		return w.log(x, 10)
	}),
	{"SinCos", "(sin, cos, x []float64) (done int)", "sets the sines and cosines of x[:done]. It stops near an |x| above 1e9.", double,
		func(p *program) {
			p.interleaved = true
			p.sweep("x sin cos", "", 2, func(w window, _ int) { sinCos(w) })
		}},
	{"normals", "(dst []float64, counters *uint32, low, high uint32)", "is Normals for a positive multiple of 32 numbers.", single, normals},
}

// leaveUnless ends the sweep unless low <= x <= high, both not negative. Such
// floats are ordered as their bits are.
func (w window) leaveUnless(x reg, low, high float64) {
	outside := w.of(opOr, w.of(opIntSub, x, w.number(low)), w.of(opIntSub, w.number(high), x))
	w.emit(instruction{op: opIfAnyNegative, regs: []reg{outside}, name: w.exit})
}

// series returns the sum of coefficient(k) x^k for k below terms.
func (p *program) series(x reg, terms int, coefficient func(k int) float64) reg {
	y := p.number(coefficient(terms - 1))
	for k := terms - 2; k >= 0; k-- {
		y = p.fma(y, x, p.number(coefficient(k)))
	}
	return y
}

func inverseFactorial(n int) float64 {
	f := 1.0
	for ; n > 1; n-- {
		f *= float64(n)
	}
	return 1 / f
}

// exp splits x into n log 2 + r. 2^n is applied in two halves, so that the
// result overflows and underflows as it should.
func (p *program) exp(x reg) reg {
	x = p.clamp(x, p.number(-746), p.number(710))
	n := p.sub(p.fma(x, p.number(math.Log2E), p.number(rounder)), p.number(rounder))
	const ln2High = float64(math.Ln2)
	r := p.fma(n, p.number(-2.3190468138462996e-17), p.fma(n, p.number(-ln2High), x))
	half := p.sub(p.fma(n, p.number(0.5), p.number(rounder)), p.number(rounder))
	power := func(n reg) reg { return p.shift(p.add(n, p.number(rounder+1023)), 52) }
	return p.mul(p.mul(p.series(r, 14, inverseFactorial), power(half)), power(p.sub(n, half)))
}

// log splits a positive x into 2^n m with m in [√½, √2), and sums the series of
// log m = 2 atanh((m-1)/(m+1)).
func (p *program) log(x reg, terms int) reg {
	fraction, bias := 52, 1023.0
	if p.lane == single {
		fraction, bias = 23, 127
	}
	rootHalf := p.bitsOf(math.Sqrt2 / 2)
	shifted := p.of(opIntAdd, x, p.bits(p.bitsOf(1)-rootHalf))
	unit := math.Ldexp(1, fraction) // an integer placed in its low bits is added to it
	n := p.sub(p.of(opOr, p.shift(shifted, -fraction), p.number(unit)), p.number(unit+bias))
	m := p.of(opIntAdd, p.of(opAnd, shifted, p.bits(1<<fraction-1)), p.bits(rootHalf))
	one := p.number(1)
	s := p.of(opDiv, p.sub(m, one), p.add(m, one))
	atanh := p.series(p.mul(s, s), terms, func(k int) float64 { return 2 / float64(2*k+1) })
	return p.fma(n, p.number(math.Ln2), p.mul(s, atanh))
}

// taylor returns sin r and cos r for a small r.
func (p *program) taylor(r reg, terms int) (sin, cos reg) {
	z := p.mul(r, r)
	alternating := func(first int) reg {
		return p.series(z, terms, func(k int) float64 { return float64(1-k%2*2) * inverseFactorial(2*k+first) })
	}
	return p.mul(r, alternating(1)), alternating(0)
}

// sinCos splits x into q π/2 + r, and turns (cos r, sin r) by q right angles.
func sinCos(w window) {
	x := w.get("x")
	w.leaveUnless(w.abs(x), 0, 1e9)
	q := w.fma(x, w.number(2/math.Pi), w.number(rounder))
	n := w.sub(q, w.number(rounder))
	r := w.fma(n, w.number(-6.123233995736766e-17), w.fma(n, w.number(-math.Pi/2), x))
	sin, cos := w.taylor(r, 9)
	one := w.bits(1)
	odd := w.of(opIntSub, w.of(opZero), w.of(opAnd, q, one))
	swap := w.of(opAnd, odd, w.of(opXor, sin, cos))
	sign := func(q reg) reg { return w.shift(w.shift(q, -1), 63) }
	w.set("sin", w.of(opXor, w.of(opXor, sin, swap), sign(q)))
	w.set("cos", w.of(opXor, w.of(opXor, cos, swap), sign(w.of(opIntAdd, q, one))))
}

// normals is the Box-Muller transform of hashed counters; see kernel.Normals.
func normals(p *program) {
	dst, counters := p.general("dst"), p.general("counters")
	left := p.define(false, instruction{op: opLength, name: "dst"})
	base, high := p.argument("low"), p.argument("high")
	hash := func(offset int) reg {
		stir := func(h reg, shift int) reg { return p.of(opXor, h, p.shift(h, -shift)) }
		h := p.of(opIntAdd, base, p.load(at(counters, offset)))
		h = p.of(opIntMul, stir(h, 17), p.bits(0xed5ad4bb))
		h = p.of(opIntMul, p.of(opXor, stir(h, 11), high), p.bits(0xac4c1b51))
		return stir(p.of(opIntMul, stir(h, 15), p.bits(0x31848bab)), 14)
	}
	put := func(offset int, z reg) {
		p.store(at(dst, 2*offset), p.of(opWidenLow, z))
		p.store(at(dst, 2*offset+p.width), p.of(opWidenHigh, z))
	}
	p.interleaved = true
	p.repeat(left, 32, func() {
		p.copies(64/p.width, func(i int) {
			offset := i * p.width
			first, second := hash(offset), hash(64+offset)
			u := p.mul(p.of(opFloat, p.of(opOr, p.shift(first, -1), p.bits(1))), p.number(0x1p-31))
			radius := p.of(opSqrt, p.mul(p.log(u, 4), p.number(-2)))
			sin, cos := p.taylor(p.mul(p.of(opFloat, second), p.number(math.Pi*0x1p-32)), 6)
			put(offset, p.of(opXor, p.mul(radius, cos), p.shift(first, 31)))
			put(64+offset, p.mul(radius, sin))
		})
		p.do(opIntAdd, base, base, p.bits(32))
		p.advance(dst, 32*8)
	})
}
