package main

import "strings"

// A window is one vector's worth of each slice of an elementwise kernel.
type window struct {
	*program
	bases   map[string]reg
	scalars map[string]reg
	offset  int
	exit    string // leaves the rest of the slices to the caller
}

// get returns the named slice's vector, or the named scalar in every lane.
func (w window) get(name string) reg {
	if scalar, ok := w.scalars[name]; ok {
		return scalar
	}
	return w.load(at(w.bases[name], w.offset))
}

func (w window) set(name string, value reg) { w.store(at(w.bases[name], w.offset), value) }

// sweep runs body over the whole vectors of the named slices, unroll at a time
// where it can, and returns how many elements of the first it has done.
func (p *program) sweep(slices, scalars string, unroll int, body func(w window, unrolled int)) {
	w := window{program: p, bases: map[string]reg{}, scalars: map[string]reg{}}
	names := strings.Fields(slices)
	for _, name := range names {
		w.bases[name] = p.general(name)
	}
	for name := range strings.FieldsSeq(scalars) {
		w.scalars[name] = p.argument(name)
	}
	left := p.define(false, instruction{op: opLength, name: names[0]})
	pass := func(copies int) {
		p.while(left, copies*p.lanes(), func(exit string) {
			p.copies(copies, func(i int) {
				w.offset, w.exit = i*p.width, exit
				body(w, i)
			})
			for _, name := range names {
				p.advance(w.bases[name], copies*p.width)
			}
		})
	}
	if unroll > 1 {
		pass(unroll)
	}
	pass(1)
	p.emit(instruction{op: opReturnDone, regs: []reg{left}, name: names[0]})
}

// elementwise is the float64 kernel dst = f(slices, scalars).
func elementwise(name, slices, scalars, doc string, unroll int, f func(w window) reg) kernel {
	slices = "dst " + slices
	signature := "(" + strings.Join(strings.Fields(slices), ", ") + " []float64"
	if scalars != "" {
		signature += ", " + strings.Join(strings.Fields(scalars), ", ") + " float64"
	}
	return kernel{name, signature + ") (done int)", "sets dst[:done] = " + doc + ".", double, func(p *program) {
		p.sweep(slices, scalars, unroll, func(w window, _ int) { w.set("dst", f(w)) })
	}}
}

func binary(name, doc string, o op) kernel {
	return elementwise(name, "x y", "", doc, 4, func(w window) reg { return w.of(o, w.get("x"), w.get("y")) })
}

// extremum is min or max, taken both ways round so that either NaN survives.
func extremum(name string, o op) kernel {
	return elementwise(name, "x y", "", strings.ToLower(name)+"(x, y)", 1, func(w window) reg {
		x, y := w.get("x"), w.get("y")
		return w.of(opOr, w.of(o, x, y), w.of(o, y, x))
	})
}

// reduction sums terms in independent accumulators, to hide the adder's latency.
func reduction(slices string, accumulate func(w window, sum reg)) func(*program) {
	return func(p *program) {
		sums := []reg{p.of(opZero), p.of(opZero), p.of(opZero), p.of(opZero)}
		p.sweep(slices, "", len(sums), func(w window, i int) { accumulate(w, sums[i]) })
		total := p.add(p.add(sums[0], sums[1]), p.add(sums[2], sums[3]))
		p.emit(instruction{op: opReturnSum, regs: []reg{total, p.register(true)}, name: "sum"})
	}
}

var sum = reduction("x", func(w window, sum reg) { w.do(opAdd, sum, sum, w.get("x")) })

func (p *program) abs(x reg) reg { return p.shift(p.shift(x, 1), -1) }

// clamp limits x and keeps a NaN.
func (p *program) clamp(x, low, high reg) reg { return p.of(opMin, high, p.of(opMax, low, x)) }

// addRows keeps a stretch of dst in registers while it runs down the rows.
func addRows(p *program) {
	dst, rows, stride := p.general("dst"), p.general("rows"), p.general("stride")
	left := p.define(false, instruction{op: opLength, name: "dst"})
	for _, vectors := range []int{8, 6, 4, 1} {
		p.while(left, vectors*p.lanes(), func(string) {
			sums := make([]reg, vectors)
			for i := range sums {
				sums[i] = p.load(at(dst, i*p.width))
			}
			weights, row := p.general("weights"), p.pointer(at(rows, 0))
			p.repeat(p.define(false, instruction{op: opLength, name: "weights"}), 1, func() {
				weight := p.broadcast(at(weights, 0))
				for i, sum := range sums {
					p.do(opFMA, sum, weight, p.load(at(row, i*p.width)))
				}
				p.advance(weights, 8)
				p.stride(row, stride, 8)
			})
			for i, sum := range sums {
				p.store(at(dst, i*p.width), sum)
			}
			p.advance(dst, vectors*p.width)
			p.advance(rows, vectors*p.width)
		})
	}
	p.emit(instruction{op: opReturnDone, regs: []reg{left}, name: "dst"})
}

var arithmetic = []kernel{
	elementwise("Fill", "", "a", "a", 4, func(w window) reg { return w.get("a") }),
	binary("Add", "x + y", opAdd),
	binary("Sub", "x - y", opSub),
	binary("Mul", "x y", opMul),
	binary("Div", "x / y", opDiv),
	extremum("Min", opMin),
	extremum("Max", opMax),
	elementwise("Affine", "x", "a b", "a x + b", 4, func(w window) reg {
		return w.fma(w.get("a"), w.get("x"), w.get("b"))
	}),
	elementwise("AddScaled", "x y", "a", "x + a y", 4, func(w window) reg {
		return w.fma(w.get("a"), w.get("y"), w.get("x"))
	}),
	elementwise("Combine", "x y", "a b", "a x + b y", 4, func(w window) reg {
		return w.fma(w.get("a"), w.get("x"), w.mul(w.get("b"), w.get("y")))
	}),
	elementwise("AddProduct", "x y z", "a", "x + a y z", 4, func(w window) reg {
		return w.fma(w.mul(w.get("a"), w.get("y")), w.get("z"), w.get("x"))
	}),
	elementwise("AddSquare", "x y", "a b", "x + a (y - b)²", 4, func(w window) reg {
		d := w.sub(w.get("y"), w.get("b"))
		return w.fma(w.mul(w.get("a"), d), d, w.get("x"))
	}),
	elementwise("Clamp", "x", "low high", "x within [low, high]", 4, func(w window) reg {
		return w.clamp(w.get("x"), w.get("low"), w.get("high"))
	}),
	elementwise("Abs", "x", "", "|x|", 1, func(w window) reg { return w.abs(w.get("x")) }),
	elementwise("Sqrt", "x", "", "√x", 1, func(w window) reg { return w.of(opSqrt, w.get("x")) }),
	{"AddRows", "(dst, weights, rows []float64, stride int) (done int)", "is vec.AddRows on dst[:done], for one weight or more.", double, addRows},
	{"Sum", "(x []float64) (sum float64, done int)", "sums x[:done].", double, sum},
	{"Dot", "(x, y []float64) (sum float64, done int)", "sums x y over [:done].", double,
		reduction("x y", func(w window, sum reg) { w.do(opFMA, sum, w.get("x"), w.get("y")) })},
}
