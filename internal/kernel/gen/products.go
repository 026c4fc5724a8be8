package main

// The products work on one strip of 16 columns, 64 bytes, of the result.
// Strides are in bytes.
const (
	strip     = 64
	operands  = "(c *float32, cStride, rows, depth int, a *float32, aRow, aDepth int, b *float32, bStride int, "
	quantised = "(dst *int32, dstStride int, step, src *float32, srcStride, rows, columns int, perNorm float32)"
)

var products = []kernel{
	{"affineStrip", operands + "bias *float32, biasStride int, floor float32)", "sets c = max(floor, a b + bias).", single, affineStrip},
	{"gatedStrip", operands + "gate *float32, gateStride int)", "sets c = a b where gate is positive, else 0.", single, gatedStrip},
	{"narrowStrip", "(c *float32, cStride, rows, depth int, a *int32, aDepth int, b *int32, bStride int, aStep, bStep, bias *float32)",
		"sets c = max(0, aStep bStep aᵀb + bias), over an even depth.", single, narrowStrip},
	{"quantiseActivations", quantised, "is Narrow.SetActivations.", single, func(p *program) { quantise(p, false) }},
	{"quantiseWeights", quantised, "is Narrow.SetWeights.", single, func(p *program) { quantise(p, true) }},
}

// A tile is a block of the result held in registers, indexed [row][vector].
type tile [][]reg

// eachTile covers the rows with tiles that start at zero.
func (p *program) eachTile(body func(tile)) {
	rows := p.general("rows")
	for _, height := range p.tiles {
		p.while(rows, height, func(string) {
			t := make(tile, height)
			for i := range t {
				for range strip / p.width {
					t[i] = append(t[i], p.of(opZero))
				}
			}
			body(t)
		})
	}
}

func (p *program) loadStrip(from address) (vectors []reg) {
	for range strip / p.width {
		vectors = append(vectors, p.load(from))
		from.offset += p.width
	}
	return vectors
}

// multiply adds to t the product of its rows of a with the strip of b, and
// moves a to the next tile.
func (p *program) multiply(t tile, a reg) {
	aRow, aDepth := p.general("aRow"), p.general("aDepth")
	b, bStride := p.general("b"), p.general("bStride")
	var triples []reg // a pointer serves three rows
	for i := range t {
		if i%3 == 0 {
			triples = append(triples, p.pointer(at(a, 0)))
		}
		p.stride(a, aRow, 1)
	}
	p.repeat(p.general("depth"), 1, func() {
		bs := p.loadStrip(at(b, 0))
		for i, row := range t {
			element := at(triples[i/3], 0)
			if i%3 > 0 {
				element.index, element.scale = aRow, i%3
			}
			if len(row) == 1 {
				p.emit(instruction{op: opFMAMemory, regs: []reg{row[0], bs[0]}, memory: element})
				continue
			}
			weight := p.broadcast(element)
			for j := range row {
				p.do(opFMA, row[j], weight, bs[j])
			}
		}
		for _, triple := range triples {
			p.stride(triple, aDepth, 1)
		}
		p.stride(b, bStride, 1)
	})
}

func affineStrip(p *program) {
	c, a, bias := p.general("c"), p.general("a"), p.general("bias")
	p.eachTile(func(t tile) {
		p.multiply(t, a)
		floor, cStride, biasStride := p.argument("floor"), p.general("cStride"), p.general("biasStride")
		for _, row := range t {
			shift := p.broadcast(at(bias, 0))
			for j, sum := range row {
				p.store(at(c, j*p.width), p.of(opMax, floor, p.add(sum, shift)))
			}
			p.stride(c, cStride, 1)
			p.stride(bias, biasStride, 1)
		}
	})
}

func gatedStrip(p *program) {
	c, a, gate := p.general("c"), p.general("a"), p.general("gate")
	p.eachTile(func(t tile) {
		p.multiply(t, a)
		zero, cStride, gateStride := p.of(opZero), p.general("cStride"), p.general("gateStride")
		for _, row := range t {
			for j, sum := range row {
				open := p.of(opSignMask, p.of(opIntSub, zero, p.load(at(gate, j*p.width))))
				p.store(at(c, j*p.width), p.of(opAnd, sum, open))
			}
			p.stride(c, cStride, 1)
			p.stride(gate, gateStride, 1)
		}
	})
}

func narrowStrip(p *program) {
	c, cStride := p.general("c"), p.general("cStride")
	a, aDepth, bStride := p.general("a"), p.general("aDepth"), p.general("bStride")
	aStep, bStep, bias := p.general("aStep"), p.general("bStep"), p.general("bias")
	p.eachTile(func(t tile) {
		weights, b := p.pointer(at(a, 0)), p.general("b")
		p.repeat(p.general("depth"), 2, func() {
			for range 2 {
				bs := p.loadStrip(at(b, 0))
				for i, row := range t {
					weight := p.broadcast(at(weights, 4*i))
					for j := range row {
						p.do(opDotBytes, row[j], bs[j], weight, p.register(true))
					}
				}
				p.stride(weights, aDepth, 1)
				p.stride(b, bStride, 1)
			}
		})
		ones, steps := p.bits(0x00010001), p.loadStrip(at(bStep, 0))
		for _, row := range t {
			for j, sum := range row {
				p.do(opDotFinish, sum, ones)
				row[j] = p.mul(p.of(opFloat, sum), steps[j])
			}
		}
		zero := p.of(opZero)
		for i, row := range t {
			step := p.broadcast(at(aStep, 4*i))
			for j, sum := range row {
				p.store(at(c, j*p.width), p.of(opMax, zero, p.fma(sum, step, p.broadcast(at(bias, 4*i)))))
			}
			p.stride(c, cStride, 1)
		}
		for _, pointer := range []reg{a, aStep, bias} {
			p.advance(pointer, 4*len(t))
		}
	})
}

// quantise rounds each column to bytes, four rows to a word; see kernel.Narrow.
func quantise(p *program, signed bool) {
	dst, dstStride, step := p.general("dst"), p.general("dstStride"), p.general("step")
	src, srcStride := p.general("src"), p.general("srcStride")
	eachWord := func(body func(next func() reg)) {
		row := p.pointer(at(src, 0))
		p.repeat(p.general("rows"), 4, func() {
			body(func() reg {
				defer p.stride(row, srcStride, 1)
				return p.load(at(row, 0))
			})
		})
	}
	p.repeat(p.general("columns"), p.lanes(), func() {
		size := quantum(p, signed, eachWord)
		p.store(at(step, 0), size)
		inverse, word := p.of(opDiv, p.number(1), size), p.pointer(at(dst, 0))
		rounding, lowByte := p.number(0x1p23), p.bits(0xff)
		if signed {
			rounding = p.number(0x1.8p23)
		}
		eachWord(func(next func() reg) {
			packed := p.of(opAnd, p.fma(next(), inverse, rounding), lowByte)
			for i := 1; i < 4; i++ {
				value := p.fma(next(), inverse, rounding)
				if signed {
					value = p.of(opAnd, value, lowByte)
				}
				packed = p.of(opOr, packed, p.shift(value, 8*i))
			}
			p.store(at(word, 0), packed)
			p.stride(word, dstStride, 1)
		})
		for _, pointer := range []reg{dst, step, src} {
			p.advance(pointer, p.width)
		}
	})
}

// quantum returns the step of each column: the largest norm of a half of it,
// its signs taken apart, times perNorm; and for activations at least the
// largest entry over 127.
func quantum(p *program, signed bool, eachWord func(func(next func() reg))) reg {
	zeros := func() []reg { return []reg{p.of(opZero), p.of(opZero), p.of(opZero), p.of(opZero)} }
	positive, other, zero := zeros(), zeros(), p.of(opZero)
	eachWord(func(next func() reg) {
		for i := range 4 {
			x := next()
			if signed {
				below := p.of(opMin, zero, x)
				p.do(opFMA, other[i], below, below)
				x = p.of(opMax, zero, x)
			} else {
				p.do(opMax, other[i], other[i], x)
			}
			p.do(opFMA, positive[i], x, x)
		}
	})
	larger := func(a, b reg) reg { return p.of(opMax, a, b) }
	norm := func(squares []reg) reg {
		low, high := p.add(squares[0], squares[1]), p.add(squares[2], squares[3])
		largest := p.of(opOr, larger(low, high), larger(high, low)) // keeps either NaN
		return p.mul(p.of(opSqrt, largest), p.argument("perNorm"))
	}
	var bound reg
	if signed {
		bound = norm(other)
	} else {
		bound = p.mul(larger(larger(other[0], other[1]), larger(other[2], other[3])), p.number(1.0/127))
	}
	return larger(larger(bound, p.number(0x1p-50)), norm(positive))
}
