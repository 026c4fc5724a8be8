package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	x86reg "github.com/mmcloughlin/avo/reg"
)

// avo collects the x86 functions.
var avo = build.NewContext()

type mnemonic = func(...operand.Op)

// x86Simple maps an operation to its instructions for single and double lanes.
var x86Simple = map[op][2]mnemonic{
	opAdd: {avo.VADDPS, avo.VADDPD}, opSub: {avo.VSUBPS, avo.VSUBPD}, opMul: {avo.VMULPS, avo.VMULPD}, opDiv: {avo.VDIVPS, avo.VDIVPD},
	opMin: {avo.VMINPS, avo.VMINPD}, opMax: {avo.VMAXPS, avo.VMAXPD}, opSqrt: {avo.VSQRTPS, avo.VSQRTPD}, opFMA: {avo.VFMADD231PS, avo.VFMADD231PD},
	opAnd: {avo.VANDPS, avo.VANDPS}, opOr: {avo.VORPS, avo.VORPS}, opXor: {avo.VXORPS, avo.VXORPS},
	opIntAdd: {avo.VPADDD, avo.VPADDQ}, opIntSub: {avo.VPSUBD, avo.VPSUBQ}, opIntMul: {avo.VPMULLD}, opFloat: {avo.VCVTDQ2PS},
	opZipLow: {avo.VUNPCKLPS}, opZipHigh: {avo.VUNPCKHPS}, opMove: {avo.VMOVAPS, avo.VMOVAPS},
}

var x86Generals = []x86reg.Register{
	x86reg.RAX, x86reg.RBX, x86reg.RCX, x86reg.RDX, x86reg.RSI, x86reg.RDI, x86reg.R8,
	x86reg.R9, x86reg.R10, x86reg.R11, x86reg.R12, x86reg.R13, x86reg.R14, x86reg.R15,
}

// x86 writes AVX2 and AVX-512 functions through avo.
type x86 struct {
	*function
	constants map[uint64]operand.Mem
}

func (x *x86) write(f *function) {
	x.function = f
	avo.Function(f.symbol())
	avo.Attributes(attr.NOSPLIT)
	avo.Signature(f.frame)
	for _, in := range f.code {
		if in.op >= opIfAnyNegative {
			x.control(in)
		} else {
			x.vectorOp(in)
		}
	}
	avo.VZEROUPPER()
	avo.RET()
}

func (x *x86) vectorOp(in instruction) {
	wide, zmm := int(in.lane/double), x.width == 64
	v := func(i int) operand.Op { return x.vector(in.regs[i], x.width) }
	half := func(i int) operand.Op { return x.vector(in.regs[i], x.width/2) }
	broadcast := [2]mnemonic{avo.VBROADCASTSS, avo.VBROADCASTSD}[wide]
	switch in.op {
	case opShiftLeft:
		[2]mnemonic{avo.VPSLLD, avo.VPSLLQ}[wide](operand.U8(in.n), v(1), v(0))
	case opShiftRight:
		[2]mnemonic{avo.VPSRLD, avo.VPSRLQ}[wide](operand.U8(in.n), v(1), v(0))
	case opSignMask:
		avo.VPSRAD(operand.U8(31), v(1), v(0))
	case opZero:
		avo.VXORPS(v(0), v(0), v(0))
	case opConstant:
		broadcast(x.constant(in.bits), v(0))
	case opArgument:
		broadcast(x.slot(in.name).Addr, v(0))
	case opLoad:
		avo.VMOVUPS(x.memory(in.memory), v(0))
	case opStore:
		avo.VMOVUPS(v(0), x.memory(in.memory))
	case opBroadcast:
		broadcast(x.memory(in.memory), v(0))
	case opFMAMemory:
		avo.VFMADD231PS_BCST(x.memory(in.memory), v(1), v(0))
	case opLoadPart:
		switch {
		case in.n == 0:
			avo.VMOVUPS(x.memory(in.memory), x.vector(in.regs[0], 16))
		case zmm:
			avo.VINSERTF32X4(operand.U8(in.n), x.memory(in.memory), v(0), v(0))
		default:
			avo.VINSERTF128(operand.U8(in.n), x.memory(in.memory), v(0), v(0))
		}
	case opHalve:
		if zmm {
			avo.VCVTPD2PS(v(1), half(0))
			avo.VCVTPD2PS(v(2), half(2))
			avo.VINSERTF64X4(operand.U8(1), half(2), v(0), v(0))
		} else {
			avo.VCVTPD2PSY(v(1), half(0))
			avo.VCVTPD2PSY(v(2), half(2))
			avo.VINSERTF128(operand.U8(1), half(2), v(0), v(0))
		}
	case opWidenLow:
		avo.VCVTPS2PD(half(1), v(0))
	case opWidenHigh:
		x.upperHalf(in.regs[0], in.regs[1], x.width)
		avo.VCVTPS2PD(half(0), v(0))
	case opDotBytes:
		if zmm {
			avo.VPDPBUSD(v(2), v(1), v(0))
		} else { // two int16 sums per lane, which the quantiser keeps in range
			avo.VPMADDUBSW(v(2), v(1), v(3))
			avo.VPADDW(v(3), v(0), v(0))
		}
	case opDotFinish:
		if !zmm {
			avo.VPMADDWD(v(1), v(0), v(0))
		}
	case opReturnSum:
		x.returnSum(in)
	default:
		if in.op == opMove && v(0) == v(1) {
			return
		}
		var operands []operand.Op
		for i := len(in.regs) - 1; i >= 0; i-- {
			operands = append(operands, v(i))
		}
		x86Simple[in.op][wide](operands...)
	}
}

func (x *x86) upperHalf(d, a reg, width int) {
	if width == 64 {
		avo.VEXTRACTF64X4(operand.U8(1), x.vector(a, 64), x.vector(d, 32))
	} else {
		avo.VEXTRACTF128(operand.U8(1), x.vector(a, 32), x.vector(d, 16))
	}
}

func (x *x86) returnSum(in instruction) {
	sum, scratch, wide := in.regs[0], in.regs[1], in.lane/double
	for width := x.width; width > int(in.lane); width /= 2 {
		s, t := x.vector(sum, max(width/2, 16)), x.vector(scratch, max(width/2, 16))
		if width > 16 {
			x.upperHalf(scratch, sum, width)
		} else {
			avo.VPSRLDQ(operand.U8(width/2), s, t)
		}
		x86Simple[opAdd][wide](t, s, s)
	}
	[2]mnemonic{avo.VMOVSS, avo.VMOVSD}[wide](x.vector(sum, 16), x.slot(in.name).Addr)
}

func (x *x86) control(in instruction) {
	general := func() operand.Op { return x86Generals[x.number[in.regs[0]]] }
	label := operand.LabelRef(in.name)
	switch in.op {
	case opIfAnyNegative:
		if v := x.vector(in.regs[0], x.width); x.width == 64 {
			avo.VPMOVQ2M(v, x86reg.K1)
			avo.KORTESTB(x86reg.K1, x86reg.K1)
		} else {
			avo.VTESTPD(v, v)
		}
		avo.JNE(label)
	case opLabel:
		avo.Label(in.name)
	case opJump:
		avo.JMP(label)
	case opIfLess:
		avo.CMPQ(general(), operand.I32(in.n))
		avo.JLT(label)
	case opRepeat:
		avo.SUBQ(operand.I32(in.n), general())
		avo.JGT(label)
	case opGeneralArgument:
		avo.MOVQ(x.slot(in.name).Addr, general())
	case opLength:
		avo.MOVQ(x.length(in.name).Addr, general())
	case opAddress:
		avo.LEAQ(x.memory(in.memory), general())
	case opReturnDone:
		avo.NEGQ(general())
		avo.ADDQ(x.length(in.name).Addr, general())
		avo.MOVQ(general(), x.slot("done").Addr)
	}
}

func (x *x86) vector(r reg, width int) operand.Op {
	spec := map[int]x86reg.Spec{16: x86reg.S128, 32: x86reg.S256, 64: x86reg.S512}[width]
	return x86reg.LookupPhysical(x86reg.KindVector, x86reg.Index(x.number[r]), spec)
}

func (x *x86) memory(a address) operand.Mem {
	m := operand.Mem{Base: x86Generals[x.number[a.base]], Disp: a.offset}
	if a.index != 0 {
		m.Index, m.Scale = x86Generals[x.number[a.index]], uint8(a.scale)
	}
	return m
}

func (x *x86) constant(bits uint64) operand.Mem {
	if _, ok := x.constants[bits]; !ok {
		x.constants[bits] = avo.StaticGlobal(fmt.Sprintf("x%x", bits))
		avo.DataAttributes(attr.RODATA | attr.NOPTR)
		avo.AppendDatum(operand.U64(bits))
	}
	return x.constants[bits]
}
