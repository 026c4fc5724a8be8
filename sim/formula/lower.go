package formula

import (
	"math"
	"slices"
)

// This file rewrites compiled programs for speed. The programs that it makes may also hold
//
//	add scaled   x + a y
//	add product  x + a y z
//	add square   x + a (y - b)²
//
// each of which is one pass of package vec, and they are not rewritten again.

// blank returns a program with p's inputs and no code, and the values of those inputs.
func (p *Program) blank() (*Program, []value) {
	inputs := make([]value, p.states+p.actions)
	for row := range inputs {
		inputs[row] = value{row: row, scale: 1}
	}
	return &Program{states: p.states, actions: p.actions, emitted: map[instruction]int{}, curves: p.curves}, inputs
}

// source returns the instruction that fills a row, and the zero one for an input.
func (p *Program) source(row int) instruction {
	if i := row - p.states - p.actions; i >= 0 {
		return p.code[i]
	}
	return instruction{}
}

// inline appends the code of q on the given inputs. It returns the function that gives, for
// each value of q, the same in p.
func (p *Program) inline(q *Program, inputs []value) func(value) value {
	rows := slices.Clone(inputs)
	translate := func(v value) value {
		if v.isConstant() {
			return v
		}
		return p.add(rows[v.row].times(v.scale), constant(v.offset))
	}
	for _, in := range q.code {
		var v value
		switch x, y, z := rows[in.x], rows[in.y], rows[in.z]; in.op {
		case "constant":
			v = constant(in.a)
		case "affine":
			v = translate(value{in.x, in.a, in.b})
		case "combine":
			v = p.addFused(x.times(in.a), y.times(in.b))
		case "*":
			v = p.multiply(x, y)
		case "sincos":
			v = p.apply("sin", x)
		case "twin":
			v = p.apply("cos", x)
		case "interpolate":
			v = p.emit(instruction{op: in.op, x: p.rowOf(x), a: in.a})
		default:
			v = p.apply(in.op, []value{x, y, z}[:primitives[in.op].arity]...)
		}
		rows = append(rows, v)
	}
	return translate
}

// addFused is add, in one pass with the product that makes one of its terms, if it can be.
func (p *Program) addFused(v, w value) value {
	if v.scale != 1 || w.scale == 1 && p.source(w.row).op != "*" {
		v, w = w, v
	}
	if v.scale != 1 || w.isConstant() {
		return p.add(v, w)
	}
	in := instruction{op: "add scaled", x: v.row, y: w.row, a: w.scale}
	if product := p.source(w.row); product.op == "*" {
		in.op, in.y, in.z = "add product", product.x, product.y
		if shift := p.source(in.y); in.y == in.z && shift.op == "affine" && math.Abs(shift.a) == 1 {
			in.op, in.y, in.z, in.b = "add square", shift.x, 0, -shift.b*shift.a
		}
	}
	sum := p.emit(in)
	sum.offset = v.offset + w.offset
	return sum
}

// fused returns the program with the same results.
func (p *Program) fused() *Program {
	q, inputs := p.blank()
	translate := q.inline(p, inputs)
	for _, v := range p.results {
		q.results = append(q.results, translate(v))
	}
	return q
}

// accumulating returns the program that adds p's first result to a further input, which comes
// after the actions. The terms of a sum are added one by one, so that each can be fused.
func (p *Program) accumulating() *Program {
	q, inputs := p.blank()
	q.actions++
	translate, total := q.inline(p, inputs), value{row: len(inputs), scale: 1}
	rest := p.results[0]
	for !rest.isConstant() && p.source(rest.row).op == "combine" {
		sum := p.source(rest.row)
		total = q.addFused(total, translate(value{row: sum.y, scale: rest.scale * sum.b}))
		rest.row, rest.scale = sum.x, rest.scale*sum.a
	}
	q.results = []value{q.addFused(total, translate(rest))}
	return q
}

// A stage of a Runge-Kutta method takes the rates at x + reach dt (the last stage's rates), and
// adds weight dt times them to the result.
type stage struct{ reach, weight float64 }

var integrators = map[string][]stage{
	"euler": {{0, 1}},
	"rk4":   {{0, 1. / 6}, {0.5, 1. / 3}, {0.5, 1. / 3}, {1, 1. / 6}},
}

// integrate returns the program of the state after dt, where p gives its rates. What depends
// only on the actions is then computed once for all stages.
func (p *Program) integrate(method []stage, dt float64) *Program {
	q, start := p.blank()
	q.results = slices.Clone(start[:p.states])
	trial, rates := slices.Clone(start), make([]value, p.states)
	for _, s := range method {
		for k, rate := range rates {
			trial[k] = q.addFused(start[k], rate.times(s.reach*dt))
		}
		translate := q.inline(p, trial)
		for k, rate := range p.results {
			rates[k] = translate(rate)
			q.results[k] = q.addFused(q.results[k], rates[k].times(s.weight*dt))
		}
	}
	return q
}
