package formula

import (
	"math"
	"slices"

	"github.com/caliber/caliber/sim"
	"github.com/caliber/caliber/vec"
)

// Evaluator returns the function that writes the program's results to the rows of
// dst, for batches of exactly that size. dst shares no memory with x and u, and u
// may be nil if the expressions use no action. The function serves one thread.
func (p *Program) Evaluator(samples int) func(dst, x, u sim.Batch) {
	return p.fused().evaluator(samples)
}

// Adder is Evaluator for a program with one result, which it adds to dst.
func (p *Program) Adder(samples int) func(dst []float64, x, u sim.Batch) {
	m := newMachine(p.accumulating(), samples)
	total := m.inputs - 1
	if samples == 1 {
		return func(dst []float64, x, u sim.Batch) {
			m.load(x, u)
			m.numbers[total] = dst[0]
			m.runOne()
			dst[0] = m.numbers[m.inputs]
		}
	}
	return func(dst []float64, x, u sim.Batch) {
		copy(m.rows, x)
		copy(m.rows[m.states:total], u)
		m.rows[total], m.rows[m.inputs] = dst, dst
		m.run()
	}
}

func (p *Program) evaluator(samples int) sim.Step {
	m := newMachine(p, samples)
	if samples == 1 {
		return func(dst, x, u sim.Batch) {
			m.load(x, u)
			m.runOne()
			dst[:len(p.results)].Set(0, m.numbers[m.inputs:])
		}
	}
	return func(dst, x, u sim.Batch) {
		copy(m.rows, x)
		copy(m.rows[m.states:m.inputs], u)
		copy(m.rows[m.inputs:], dst[:len(p.results)])
		m.run()
	}
}

// A machine runs a program. Its registers are the inputs, the results, and then temporaries,
// which are reused so that they stay in the cache. Each is a row or, for one sample, a number.
type machine struct {
	states, inputs int
	code           []operation
	rows           sim.Batch
	numbers        []float64
}

// An operation is an instruction on registers.
type operation struct {
	kind               kind
	dst, twin, x, y, z int // twin takes the cosine
	a, b               float64
	primitive          *primitive
	curve              *curve
}

type kind uint8

const (
	call kind = iota // of the primitive
	fill
	affine
	combine
	addScaled
	addProduct
	addSquare
	multiply
	divide
	sinCos
	interpolate
)

// kinds has the operations that are not calls, with the number of operands of each.
var kinds = map[string]struct {
	kind  kind
	arity int
}{
	"constant": {fill, 0}, "affine": {affine, 1}, "combine": {combine, 2}, "*": {multiply, 2}, "/": {divide, 2},
	"add scaled": {addScaled, 2}, "add product": {addProduct, 3}, "add square": {addSquare, 2},
	"sincos": {sinCos, 1}, "interpolate": {interpolate, 1},
}

// operands returns the rows that the instruction of a row reads. A twin needs its sincos,
// which fills both.
func (in instruction) operands(row int) []int {
	if in.op == "twin" {
		return []int{row - 1}
	}
	return []int{in.x, in.y, in.z}[:max(kinds[in.op].arity, primitives[in.op].arity)]
}

// lastUses returns, for each row, the last row that needs it, or 0 if no result does. The
// results are needed beyond the end.
func (p *Program) lastUses() []int {
	inputs := p.states + p.actions
	last := make([]int, inputs+len(p.code))
	for _, v := range p.results {
		if !v.isConstant() {
			last[v.row] = len(last)
		}
	}
	for i, in := range slices.Backward(p.code) {
		for _, operand := range in.operands(inputs + i) {
			if last[inputs+i] > 0 {
				last[operand] = max(last[operand], inputs+i)
			}
		}
	}
	return last
}

func newMachine(p *Program, samples int) *machine {
	m := &machine{states: p.states, inputs: p.states + p.actions}
	last := p.lastUses()
	registers, fixed := make([]int, len(last)), m.inputs+len(p.results) // registers are by row
	for row := range m.inputs {
		registers[row] = row
	}
	for i, v := range p.results {
		if v.scale == 1 && v.offset == 0 && v.row >= m.inputs {
			registers[v.row] = m.inputs + i // it is computed in place
		}
	}
	var free []int
	count := fixed
	assign := func(row int) int {
		switch {
		case registers[row] > 0:
		case len(free) > 0:
			registers[row], free = free[len(free)-1], free[:len(free)-1]
		default:
			registers[row], count = count, count+1
		}
		return registers[row]
	}
	release := func(row, now int) {
		if r := registers[row]; last[row] <= now && r >= fixed && !slices.Contains(free, r) {
			free = append(free, r)
		}
	}
	for i, in := range p.code {
		row := m.inputs + i
		if last[row] == 0 {
			continue
		}
		if in.op != "twin" {
			op := operation{kind: kinds[in.op].kind, dst: assign(row), x: registers[in.x], y: registers[in.y], z: registers[in.z], a: in.a, b: in.b}
			switch op.kind {
			case call:
				op.primitive = new(primitives[in.op])
			case interpolate:
				op.curve = &p.curves[int(in.a)]
			case sinCos:
				op.twin = assign(row + 1)
				release(row+1, row)
			default:
			}
			m.code = append(m.code, op)
		}
		for _, operand := range in.operands(row) {
			release(operand, row)
		}
	}
	for i, v := range p.results {
		if v.isConstant() {
			m.code = append(m.code, operation{kind: fill, dst: m.inputs + i, a: v.offset})
		} else if registers[v.row] != m.inputs+i {
			m.code = append(m.code, operation{kind: affine, dst: m.inputs + i, x: registers[v.row], a: v.scale, b: v.offset})
		}
	}
	m.rows, m.numbers = append(make(sim.Batch, fixed), sim.NewBatch(count-fixed, samples)...), make([]float64, count)
	return m
}

// run computes a row of samples.
func (m *machine) run() {
	r := m.rows
	for i := range m.code {
		op := &m.code[i]
		switch dst, x := r[op.dst], r[op.x]; op.kind {
		case fill:
			vec.Fill(dst, op.a)
		case affine:
			vec.Affine(dst, op.a, x, op.b)
		case combine:
			vec.Combine(dst, op.a, x, op.b, r[op.y])
		case addScaled:
			vec.AddScaled(dst, x, op.a, r[op.y])
		case addProduct:
			vec.AddProduct(dst, x, op.a, r[op.y], r[op.z])
		case addSquare:
			vec.AddSquare(dst, x, op.a, r[op.y], op.b)
		case multiply:
			vec.Mul(dst, x, r[op.y])
		case divide:
			vec.Div(dst, x, r[op.y])
		case sinCos:
			vec.SinCos(dst, r[op.twin], x)
		case interpolate:
			op.curve.sample(dst, x)
		case call:
			op.primitive.apply(dst, x, r[op.y], r[op.z])
		}
	}
}

// load puts one sample in the input registers.
func (m *machine) load(x, u sim.Batch) {
	x.Get(m.numbers, 0)
	u.Get(m.numbers[m.states:], 0)
}

// runOne computes one sample, several times faster than run would.
func (m *machine) runOne() {
	r := m.numbers
	for i := range m.code {
		op := &m.code[i]
		switch x, y := r[op.x], r[op.y]; op.kind {
		case fill:
			r[op.dst] = op.a
		case affine:
			r[op.dst] = op.a*x + op.b
		case combine:
			r[op.dst] = op.a*x + op.b*y
		case addScaled:
			r[op.dst] = x + op.a*y
		case addProduct:
			r[op.dst] = x + op.a*y*r[op.z]
		case addSquare:
			r[op.dst] = x + op.a*(y-op.b)*(y-op.b)
		case multiply:
			r[op.dst] = x * y
		case divide:
			r[op.dst] = x / y
		case sinCos:
			r[op.dst], r[op.twin] = math.Sincos(x)
		case interpolate:
			r[op.dst] = op.curve.at(x)
		case call:
			r[op.dst] = op.primitive.scalar(x, y, r[op.z])
		}
	}
}
