package main

import (
	"fmt"
	"math"
	"slices"
)

// A reg is a virtual register: a vector or a general one. Zero means none.
type reg int

// An address is base + scale*index + offset, in bytes.
type address struct {
	base, index   reg
	scale, offset int
}

func at(base reg, offset int) address { return address{base: base, offset: offset} }

// lane is the size in bytes of the numbers that an operation works on.
type lane int

const (
	single lane = 4
	double lane = 8
)

// An op is an operation of the abstract vector machine that each target
// translates. Below, d is the first register and a, b the following ones.
type op int

const (
	opAdd     op = iota // d = a + b, in floating point, as are the next seven
	opSub               // d = a - b
	opMul               // d = a b
	opDiv               // d = a / b
	opMin               // d = min(a, b); NaN if b is, unspecified if only a is
	opMax               // d = max(a, b), likewise
	opSqrt              // d = √a
	opFMA               // d += a b, rounded once
	opAnd               // d = a & b
	opOr                // d = a | b
	opXor               // d = a ^ b
	opIntAdd            // d = a + b, in integers
	opIntSub            // d = a - b
	opIntMul            // d = a b, in 32 bits
	opFloat             // d = float32(a), from int32
	opZipLow            // in each 16 bytes, d = a0 b0 a1 b1
	opZipHigh           // in each 16 bytes, d = a2 b2 a3 b3
	opShiftLeft
	opShiftRight
	opSignMask // d = -1 where the int32 a is negative, else 0
	opMove
	opZero
	opConstant  // each lane of d = bits
	opArgument  // each lane of d = the named argument
	opLoad      // d = memory
	opStore     // memory = d
	opBroadcast // each lane of d = the number in memory
	opFMAMemory // d += a times the float32 in memory
	opLoadPart  // the n-th 16 bytes of d = memory; part 0 comes first
	opHalve     // d = float32(a) followed by float32(b); clobbers b
	opWidenLow  // d = float64(first half of a)
	opWidenHigh // d = float64(second half of a)
	opDotBytes  // d accumulates products of the bytes of a (unsigned) and b (signed); the fourth register is scratch
	opDotFinish // d = the int32 sums of four products that d accumulated; a holds int16 ones
	opReturnSum // the named result = the sum of d's lanes; clobbers d and a

	opIfAnyNegative // jump if a 64-bit lane of d has its top bit set
	opLabel
	opJump
	opIfLess // jump if general d < n
	opRepeat // general d -= n; jump if d > 0

	opGeneralArgument // general d = the named integer, pointer or slice's base
	opLength          // general d = the named slice's length
	opAddress         // general d = the address
	opReturnDone      // result 0 = the named slice's length - general d
)

type instruction struct {
	op     op
	lane   lane
	regs   []reg
	memory address
	n      int
	bits   uint64
	name   string
}

// A program is one kernel for one target, under construction.
type program struct {
	*target
	lane     lane // of the operations that follow
	code     []instruction
	isVector []bool // by register
	loops    [][2]int
	labels   int

	interleaved bool // see copies
}

func (p *program) register(vector bool) reg {
	p.isVector = append(p.isVector, vector)
	return reg(len(p.isVector) - 1)
}

func (p *program) emit(in instruction) {
	in.lane = p.lane
	p.code = append(p.code, in)
}

// do emits an operation on existing registers.
func (p *program) do(o op, regs ...reg) { p.emit(instruction{op: o, regs: regs}) }

// define emits an instruction whose result is a new register.
func (p *program) define(vector bool, in instruction) reg {
	d := p.register(vector)
	in.regs = append([]reg{d}, in.regs...)
	p.emit(in)
	return d
}

// of returns the vector that an operation makes of its operands.
func (p *program) of(o op, operands ...reg) reg {
	return p.define(true, instruction{op: o, regs: operands})
}

func (p *program) add(a, b reg) reg { return p.of(opAdd, a, b) }
func (p *program) sub(a, b reg) reg { return p.of(opSub, a, b) }
func (p *program) mul(a, b reg) reg { return p.of(opMul, a, b) }

// fma returns a b + c.
func (p *program) fma(a, b, c reg) reg {
	d := p.of(opMove, c)
	p.do(opFMA, d, a, b)
	return d
}

// shift returns a << n, or a >> -n without sign.
func (p *program) shift(a reg, n int) reg {
	if n < 0 {
		return p.define(true, instruction{op: opShiftRight, regs: []reg{a}, n: -n})
	}
	return p.define(true, instruction{op: opShiftLeft, regs: []reg{a}, n: n})
}

func (p *program) bits(b uint64) reg { return p.define(true, instruction{op: opConstant, bits: b}) }

func (p *program) number(x float64) reg { return p.bits(p.bitsOf(x)) }

func (p *program) bitsOf(x float64) uint64 {
	if p.lane == single {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

func (p *program) argument(name string) reg {
	return p.define(true, instruction{op: opArgument, name: name})
}

func (p *program) general(name string) reg {
	return p.define(false, instruction{op: opGeneralArgument, name: name})
}

func (p *program) load(from address) reg {
	return p.define(true, instruction{op: opLoad, memory: from})
}

func (p *program) broadcast(from address) reg {
	return p.define(true, instruction{op: opBroadcast, memory: from})
}

func (p *program) store(to address, a reg) {
	p.emit(instruction{op: opStore, regs: []reg{a}, memory: to})
}

func (p *program) pointer(to address) reg {
	return p.define(false, instruction{op: opAddress, memory: to})
}

// point moves an existing pointer.
func (p *program) point(pointer reg, to address) {
	p.emit(instruction{op: opAddress, regs: []reg{pointer}, memory: to})
}

func (p *program) advance(pointer reg, bytes int) { p.point(pointer, at(pointer, bytes)) }

// stride moves a pointer by times a stride; times is 1, 2, 4 or 8.
func (p *program) stride(pointer, stride reg, times int) {
	p.point(pointer, address{base: pointer, index: stride, scale: times})
}

// copies emits n independent copies of straight code. If the program is interleaved they take
// turns, an instruction each, so that the processor overlaps their long chains of latency.
func (p *program) copies(n int, body func(i int)) {
	start := len(p.code)
	for i := range n {
		body(i)
	}
	serial := slices.Clone(p.code[start:])
	for k := 0; p.interleaved && k < len(serial); k++ {
		p.code[start+k] = serial[k%n*len(serial)/n+k/n]
	}
}

func (p *program) newLabel() string {
	p.labels++
	return fmt.Sprint("L", p.labels)
}

func (p *program) label(name string) { p.emit(instruction{op: opLabel, name: name}) }

// loop marks the code of body as repeated, and gives it its own label.
func (p *program) loop(body func(top string)) {
	top, start := p.newLabel(), len(p.code)
	p.label(top)
	body(top)
	p.loops = append(p.loops, [2]int{start, len(p.code)})
}

// repeat runs body count/step times, and at least once.
func (p *program) repeat(count reg, step int, body func()) {
	p.loop(func(top string) {
		body()
		p.emit(instruction{op: opRepeat, regs: []reg{count}, n: step, name: top})
	})
}

// while runs body and takes step from count, as long as count is at least step.
// The body may leave through the label.
func (p *program) while(count reg, step int, body func(exit string)) {
	exit := p.newLabel()
	p.loop(func(top string) {
		p.emit(instruction{op: opIfLess, regs: []reg{count}, n: step, name: exit})
		body(exit)
		p.advance(count, -step)
		p.emit(instruction{op: opJump, name: top})
	})
	p.label(exit)
}

// lanes is the number of numbers in a vector.
func (p *program) lanes() int { return p.width / int(p.lane) }
