package main

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"
)

// An encoding is an A64 instruction that Go's assembler lacks or that is
// simpler to encode. Registers d, n and m go in bits 0, 5 and 16.
type encoding struct {
	name   string
	single uint32
	double uint32 // the bit that makes the lanes 64 bits wide
}

const sizeBit = 1 << 22

var neonSimple = map[op]encoding{
	opAdd: {"fadd", 0x4e20d400, sizeBit}, opSub: {"fsub", 0x4ea0d400, sizeBit},
	opMul: {"fmul", 0x6e20dc00, sizeBit}, opDiv: {"fdiv", 0x6e20fc00, sizeBit},
	opMin: {"fmin", 0x4ea0f400, sizeBit}, opMax: {"fmax", 0x4e20f400, sizeBit},
	opSqrt: {"fsqrt", 0x6ea1f800, sizeBit}, opFMA: {"fmla", 0x4e20cc00, sizeBit},
	opAnd: {"and", 0x4e201c00, 0}, opOr: {"orr", 0x4ea01c00, 0}, opXor: {"eor", 0x6e201c00, 0},
	opIntAdd: {"add", 0x4ea08400, sizeBit}, opIntSub: {"sub", 0x6ea08400, sizeBit},
	opIntMul: {"mul", 0x4ea09c00, 0}, opFloat: {"scvtf", 0x4e21d800, 0},
	opZipLow: {"zip1", 0x4e803800, 0}, opZipHigh: {"zip2", 0x4e807800, 0},
	opSignMask: {"cmlt", 0x4ea0a800, 0}, opDotBytes: {"sdot", 0x4e809400, 0},
	opWidenLow: {"fcvtl", 0x0e617800, 0}, opWidenHigh: {"fcvtl2", 0x4e617800, 0},
}

// neon writes arm64 assembly. R19 and R20 are its scratch registers.
type neon struct {
	*function
	text strings.Builder
}

func (a *neon) line(format string, args ...any) { fmt.Fprintf(&a.text, "\t"+format+"\n", args...) }

func (a *neon) write(f *function) {
	a.function = f
	fmt.Fprintf(&a.text, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", f.symbol(), f.frame.Bytes())
	for _, in := range f.code {
		if in.op >= opIfAnyNegative {
			a.control(in)
		} else {
			a.vectorOp(in)
		}
	}
	a.line("RET")
}

func (a *neon) encode(e encoding, l lane, regs ...reg) {
	word, names := e.single, []string{}
	if l == double {
		word |= e.double
	}
	for i, r := range regs[:min(len(regs), 3)] {
		word |= uint32(a.number[r]) << []int{0, 5, 16}[i]
		names = append(names, fmt.Sprint("v", a.number[r]))
	}
	a.line("WORD $0x%08x // %s %s", word, e.name, strings.Join(names, ", "))
}

func (a *neon) vectorOp(in instruction) {
	d := a.number[in.regs[0]]
	shape, move := "S4", "FMOVS"
	if in.lane == double {
		shape, move = "D2", "FMOVD"
	}
	switch in.op {
	case opShiftLeft:
		a.line("VSHL $%d, V%d.%s, V%d.%[3]s", in.n, a.number[in.regs[1]], shape, d)
	case opShiftRight:
		a.line("VUSHR $%d, V%d.%s, V%d.%[3]s", in.n, a.number[in.regs[1]], shape, d)
	case opMove:
		if from := a.number[in.regs[1]]; from != d {
			a.line("VMOV V%d.B16, V%d.B16", from, d)
		}
	case opZero:
		a.line("VMOVI $0, V%d.B16", d)
	case opConstant:
		a.line("MOVD $%#x, R19", in.bits)
		a.line("VDUP R19, V%d.%s", d, shape)
	case opArgument:
		a.line("%s %s, F%d", move, frameSlot(a.slot(in.name)), d)
		a.line("VDUP V%d.%c[0], V%[1]d.%[3]s", d, shape[0], shape)
	case opLoad, opLoadPart:
		a.line("FMOVQ %s, F%d", a.memory(in.memory), d)
	case opStore:
		a.line("FMOVQ F%d, %s", d, a.memory(in.memory))
	case opBroadcast:
		a.line("VLD1R (R%d), [V%d.%s]", a.resolve(in.memory), d, shape)
	case opHalve:
		a.encode(encoding{"fcvtn", 0x0e616800, 0}, single, in.regs[0], in.regs[1])
		a.encode(encoding{"fcvtn2", 0x4e616800, 0}, single, in.regs[0], in.regs[2])
	case opDotFinish: // sdot has summed all four products
	case opReturnSum:
		for n := 16 / in.lane; n > 1; n /= 2 {
			a.encode(encoding{"faddp", 0x6e20d400, sizeBit}, in.lane, in.regs[0], in.regs[0], in.regs[0])
		}
		a.line("%s F%d, %s", move, d, frameSlot(a.slot(in.name)))
	default:
		a.encode(neonSimple[in.op], in.lane, in.regs...)
	}
}

func (a *neon) control(in instruction) {
	d := 0
	if len(in.regs) > 0 {
		d = a.number[in.regs[0]]
	}
	switch in.op {
	case opIfAnyNegative:
		a.line("VMOV V%d.D[0], R19", d)
		a.line("VMOV V%d.D[1], R20", d)
		a.line("ORR R19, R20")
		a.line("TBNZ $63, R20, %s", in.name)
	case opLabel:
		fmt.Fprintf(&a.text, "\n%s:\n", in.name)
	case opJump:
		a.line("B %s", in.name)
	case opIfLess:
		a.line("CMP $%d, R%d", in.n, d)
		a.line("BLT %s", in.name)
	case opRepeat:
		a.line("SUBS $%d, R%d", in.n, d)
		a.line("BGT %s", in.name)
	case opGeneralArgument:
		a.line("MOVD %s, R%d", frameSlot(a.slot(in.name)), d)
	case opLength:
		a.line("MOVD %s, R%d", frameSlot(a.length(in.name)), d)
	case opAddress:
		a.sum(d, in.memory)
	case opReturnDone:
		a.line("MOVD %s, R19", frameSlot(a.length(in.name)))
		a.line("SUB R%d, R19", d)
		a.line("MOVD R19, %s", frameSlot(a.slot("done")))
	}
}

// sum puts an address in register d.
func (a *neon) sum(d int, m address) {
	base := a.number[m.base]
	if m.index != 0 {
		a.line("ADD R%d<<%d, R%d, R%d", a.number[m.index], bits.TrailingZeros(uint(m.scale)), base, d)
		base = d
	}
	if m.offset != 0 || base != d {
		a.line("ADD $%d, R%d, R%d", m.offset, base, d)
	}
}

// resolve returns a register that holds the address.
func (a *neon) resolve(m address) int {
	if m.index == 0 && m.offset == 0 {
		return a.number[m.base]
	}
	a.sum(19, m)
	return 19
}

func (a *neon) memory(m address) string {
	offset := m.offset
	m.offset = 0
	return fmt.Sprintf("%d(R%d)", offset, a.resolve(m))
}

func frameSlot(b *gotypes.Basic) string { return b.Addr.Asm() }
