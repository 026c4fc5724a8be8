package main

var training = []kernel{
	{"sum32", "(x []float32) (sum float32, done int)", "sums x[:done].", single, sum},
	{"blend", "(dst, x []float32, share float32) (done int)", "is Blend on [:done].", single, func(p *program) {
		p.sweep("dst x", "share", 1, func(w window, _ int) {
			dst := w.get("dst")
			w.set("dst", w.fma(w.get("share"), w.sub(w.get("x"), dst), dst))
		})
	}},
	{"accumulate", "(dst, x []float32, a float32) (done int)", "is Accumulate on [:done].", single, func(p *program) {
		p.sweep("dst x", "a", 1, func(w window, _ int) { w.set("dst", w.fma(w.get("a"), w.get("x"), w.get("dst"))) })
	}},
	{"adam", "(weight, gradient, mean, square []float32, rate, beta1, beta2, epsilon, decay float32) (done int)",
		"is AdamStep.Apply on [:done].", single, adam},
	{"toSingle", "(dst []float32, x []float64, a, b, low, high float64) (done int)", "is ToSingle on [:done].", double, toSingle},
	{"addSingle", "(dst, x []float64, y []float32, a, b float64) (done int)", "is AddSingle on [:done].", double, addSingle},
	{"transpose", "(dst *float32, dstStride int, src *float32, srcStride, columns int)",
		"transposes 16 rows of a multiple of 4 columns. Strides are in bytes.", single, transpose},
}

func adam(p *program) {
	// flush rounds away what is far smaller than c; see AdamStep.
	flush := func(x reg, c float64) reg { return p.sub(p.add(x, p.number(c)), p.number(c)) }
	p.sweep("weight gradient mean square", "rate beta1 beta2 epsilon decay", 1, func(w window, _ int) {
		weight := w.get("weight")
		g := w.fma(w.get("decay"), weight, w.get("gradient"))
		gg := w.fma(g, g, w.number(0x1p-100))
		mean := flush(w.fma(w.get("beta1"), w.sub(w.get("mean"), g), g), 0x1p-40)
		square := w.fma(w.get("beta2"), w.sub(w.get("square"), gg), gg)
		step := w.of(opDiv, w.mul(w.get("rate"), mean), w.add(w.of(opSqrt, square), w.get("epsilon")))
		w.set("mean", mean)
		w.set("square", square)
		w.set("weight", flush(w.sub(weight, step), 0x1p-20))
	})
}

// mixed sweeps one vector of float32 with two of each float64 slice.
func (p *program) mixed(narrow reg, wide []reg, body func()) {
	left := p.define(false, instruction{op: opLength, name: "dst"})
	p.while(left, 2*p.lanes(), func(string) {
		body()
		p.advance(narrow, p.width)
		for _, pointer := range wide {
			p.advance(pointer, 2*p.width)
		}
	})
	p.emit(instruction{op: opReturnDone, regs: []reg{left}, name: "dst"})
}

func toSingle(p *program) {
	dst, x := p.general("dst"), p.general("x")
	a, b, low, high := p.argument("a"), p.argument("b"), p.argument("low"), p.argument("high")
	p.mixed(dst, []reg{x}, func() {
		half := func(offset int) reg { return p.clamp(p.fma(a, p.load(at(x, offset)), b), low, high) }
		p.store(at(dst, 0), p.of(opHalve, half(0), half(p.width)))
	})
}

func addSingle(p *program) {
	dst, x, y := p.general("dst"), p.general("x"), p.general("y")
	a, b := p.argument("a"), p.argument("b")
	p.mixed(y, []reg{dst, x}, func() {
		singles := p.load(at(y, 0))
		for i, widen := range []op{opWidenLow, opWidenHigh} {
			p.store(at(dst, i*p.width), p.add(p.load(at(x, i*p.width)), p.fma(a, p.of(widen, singles), b)))
		}
	})
}

// transpose gathers 4 x 4 blocks from successive rows into the parts of four
// vectors, and transposes all of those blocks at once.
func transpose(p *program) {
	dst, dstStride := p.general("dst"), p.general("dstStride")
	src, srcStride := p.general("src"), p.general("srcStride")
	p.repeat(p.general("columns"), 4, func() {
		row := p.pointer(at(src, 0))
		for offset := 0; offset < 64; offset += p.width {
			v := []reg{p.register(true), p.register(true), p.register(true), p.register(true)}
			for part := range p.width / 16 {
				for i := range v {
					p.emit(instruction{op: opLoadPart, regs: []reg{v[i]}, memory: at(row, 0), n: part})
					p.stride(row, srcStride, 1)
				}
			}
			for range 2 {
				v = []reg{p.of(opZipLow, v[0], v[2]), p.of(opZipHigh, v[0], v[2]), p.of(opZipLow, v[1], v[3]), p.of(opZipHigh, v[1], v[3])}
			}
			column := p.pointer(at(dst, offset))
			for i := range v {
				p.store(at(column, 0), v[i])
				p.stride(column, dstStride, 1)
			}
		}
		p.advance(src, 16)
		p.stride(dst, dstStride, 4)
	})
}
