package formula

import "math"

// A value is scale*row + offset, or a constant if scale is 0. Carrying the two
// numbers along lets most constants ride on a neighbouring operation for free.
type value struct {
	row           int
	scale, offset float64
}

func constant(c float64) value { return value{offset: c} }

func (v value) isConstant() bool { return v.scale == 0 }

// An instruction computes one row from earlier ones. Equal instructions are
// emitted once, which shares common subexpressions.
type instruction struct {
	op      string
	x, y, z int
	a, b    float64
}

// A Program evaluates expressions of the state and the action, a row of samples
// at a time.
type Program struct {
	states, actions int
	code            []instruction // code[i] fills row states + actions + i
	emitted         map[instruction]int
	results         []value
	curves          []curve // numbered by the a of "interpolate"
}

func (p *Program) emit(in instruction) value {
	row, ok := p.emitted[in]
	if !ok {
		row = p.states + p.actions + len(p.code)
		p.code, p.emitted[in] = append(p.code, in), row
	}
	return value{row: row, scale: 1}
}

// rowOf returns a row that holds v itself.
func (p *Program) rowOf(v value) int {
	switch {
	case v.isConstant():
		return p.emit(instruction{op: "constant", a: v.offset}).row
	case v.scale != 1 || v.offset != 0:
		return p.emit(instruction{op: "affine", x: v.row, a: v.scale, b: v.offset}).row
	}
	return v.row
}

// factor returns v without an offset.
func (p *Program) factor(v value) value {
	if v.offset == 0 {
		return v
	}
	return value{row: p.rowOf(v), scale: 1}
}

func (v value) times(c float64) value {
	if v.isConstant() {
		return constant(v.offset * c)
	}
	if v.offset != 0 { // or an infinite c would make it NaN
		v.offset *= c
	}
	v.scale *= c
	return v
}

func (p *Program) add(v, w value) value {
	sum := v
	if v.isConstant() {
		sum = w
	} else if !w.isConstant() {
		sum = p.emit(instruction{op: "combine", x: v.row, y: w.row, a: v.scale, b: w.scale})
	}
	sum.offset = v.offset + w.offset
	return sum
}

func (p *Program) multiply(v, w value) value {
	if v.isConstant() {
		return w.times(v.offset)
	} else if w.isConstant() {
		return v.times(w.offset)
	}
	v, w = p.factor(v), p.factor(w)
	return p.emit(instruction{op: "*", x: min(v.row, w.row), y: max(v.row, w.row)}).times(v.scale * w.scale)
}

func (p *Program) divide(v, w value) value {
	if w.isConstant() && !v.isConstant() {
		return v.times(1 / w.offset)
	}
	return p.apply("/", v, w)
}

// power multiplies out small whole exponents.
func (p *Program) power(v, exponent value) value {
	switch n := exponent.offset; {
	case v.isConstant() || !exponent.isConstant():
	case n == 0.5:
		return p.apply("sqrt", v)
	case n != math.Trunc(n) || math.Abs(n) > 16:
	case n < 0:
		return p.divide(constant(1), p.power(v, constant(-n)))
	case n == 0:
		return constant(1)
	case n == 1:
		return v
	default:
		half := math.Floor(n / 2)
		return p.multiply(p.power(v, constant(half)), p.power(v, constant(n-half)))
	}
	return p.apply("pow", v, exponent)
}

// apply returns a primitive of one to three values.
func (p *Program) apply(op string, args ...value) value {
	var numbers [3]float64
	fixed := true
	for i, arg := range args {
		numbers[i], fixed = arg.offset, fixed && arg.isConstant()
	}
	if fixed {
		return constant(primitives[op].scalar(numbers[0], numbers[1], numbers[2]))
	}
	var rows [3]int
	for i, arg := range args {
		rows[i] = p.rowOf(arg)
	}
	if op == "sin" || op == "cos" { // one kernel gives both, in adjacent rows
		both := map[string]value{}
		both["sin"] = p.emit(instruction{op: "sincos", x: rows[0]})
		both["cos"] = p.emit(instruction{op: "twin", x: rows[0]})
		return both[op]
	}
	return p.emit(instruction{op: op, x: rows[0], y: rows[1], z: rows[2]})
}
