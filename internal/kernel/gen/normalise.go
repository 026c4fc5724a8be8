package main

const normalised = "rows, columns int, scale *float32, perRow float32)"

var normalisations = []kernel{
	{"rmsNorm", "(x *float32, xStride, " + normalised, "is RMSNorm.", single, rmsNorm},
	{"rmsNormBackward", "(x, y *float32, xStride, yStride, " + normalised, "is RMSNormBackward.", single, rmsNormBackward},
	{"subtractMinima", "(x *float32, xStride, rows, columns int, minima, scratch *float32)", "is SubtractMinima.", single, subtractMinima},
}

// A cursor is the top of a strip of a matrix.
type cursor struct{ top, stride reg }

func (p *program) cursor(name string) cursor {
	return cursor{p.general(name), p.general(name + "Stride")}
}

// eachRow runs body on pointers that move down the strips.
func (p *program) eachRow(strips []cursor, body func(rows []reg)) {
	var rows []reg
	for _, s := range strips {
		rows = append(rows, p.pointer(at(s.top, 0)))
	}
	p.repeat(p.general("rows"), 1, func() {
		body(rows)
		for i, row := range rows {
			p.stride(row, strips[i].stride, 1)
		}
	})
}

// columnMeans returns the mean of x y down each column of a strip.
func (p *program) columnMeans(x, y cursor) (means []reg) {
	for range strip / p.width {
		means = append(means, p.of(opZero))
	}
	p.eachRow([]cursor{x, y}, func(rows []reg) {
		for j, sum := range means {
			p.do(opFMA, sum, p.load(at(rows[0], j*p.width)), p.load(at(rows[1], j*p.width)))
		}
	})
	for j, sum := range means {
		means[j] = p.mul(sum, p.argument("perRow"))
	}
	return means
}

func rmsNorm(p *program) {
	x, scale := p.cursor("x"), p.general("scale")
	p.repeat(p.general("columns"), strip/4, func() {
		scales := p.columnMeans(x, x)
		for j, square := range scales {
			scales[j] = p.of(opDiv, p.number(1), p.of(opSqrt, p.add(square, p.number(1e-8))))
			p.store(at(scale, j*p.width), scales[j])
		}
		p.eachRow([]cursor{x}, func(rows []reg) {
			for j, factor := range scales {
				p.store(at(rows[0], j*p.width), p.mul(p.load(at(rows[0], j*p.width)), factor))
			}
		})
		p.advance(x.top, strip)
		p.advance(scale, strip)
	})
}

func rmsNormBackward(p *program) {
	x, y, scale := p.cursor("x"), p.cursor("y"), p.general("scale")
	p.repeat(p.general("columns"), strip/4, func() {
		along, scales := p.columnMeans(x, y), p.loadStrip(at(scale, 0))
		p.eachRow([]cursor{x, y}, func(rows []reg) {
			for j, factor := range scales {
				across := p.sub(p.load(at(rows[0], j*p.width)), p.mul(along[j], p.load(at(rows[1], j*p.width))))
				p.store(at(rows[0], j*p.width), p.mul(across, factor))
			}
		})
		for _, pointer := range []reg{x.top, y.top, scale} {
			p.advance(pointer, strip)
		}
	})
}

// subtractMinima stores whole vectors at each row's place in minima. The rows
// that follow overwrite all but the first lane.
func subtractMinima(p *program) {
	minima, scratch := p.general("minima"), p.general("scratch")
	p.eachRow([]cursor{p.cursor("x")}, func(rows []reg) {
		along := func(body func(address)) {
			x := p.pointer(at(rows[0], 0))
			p.repeat(p.general("columns"), p.lanes(), func() {
				body(at(x, 0))
				p.advance(x, p.width)
			})
		}
		least := p.load(at(rows[0], 0))
		along(func(x address) { p.do(opMin, least, least, p.load(x)) })
		for range 2 { // within each 16 bytes
			p.do(opMin, least, p.of(opZipLow, least, least), p.of(opZipHigh, least, least))
		}
		p.store(at(scratch, 0), least)
		for offset := 0; offset < p.width; offset += 16 {
			p.do(opMin, least, least, p.broadcast(at(scratch, offset)))
		}
		p.store(at(minima, 0), least)
		along(func(x address) { p.store(x, p.sub(p.load(x), least)) })
		p.advance(minima, 4)
	})
}
