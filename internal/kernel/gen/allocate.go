package main

import (
	"errors"
	"slices"
)

// allocate gives each virtual register a number in its file by linear scan.
// Nothing spills: a kernel that needs too many registers is an error.
func (p *program) allocate() ([]int, error) {
	first, last := p.lifetimes()
	number := make([]int, len(p.isVector))
	holders := map[bool][]reg{true: make([]reg, p.vectors), false: make([]reg, p.generals)}
	var order []reg
	for r := reg(1); int(r) < len(number); r++ {
		order = append(order, r)
	}
	slices.SortStableFunc(order, func(a, b reg) int { return first[a] - first[b] })
	for _, r := range order {
		// A result may take the register of an operand that it reads for the
		// last time, which also makes most moves disappear.
		in, file := p.code[first[r]], holders[p.isVector[r]]
		free := func(holder reg) bool {
			return holder == 0 || last[holder] < first[r] || last[holder] == first[r] && in.regs[0] == r && in.op != opHalve
		}
		number[r] = slices.IndexFunc(file, free)
		if in.op == opMove && free(in.regs[1]) {
			number[r] = number[in.regs[1]]
		}
		if number[r] < 0 {
			return nil, errors.New("out of registers")
		}
		file[number[r]] = r
	}
	return number, nil
}

// lifetimes returns the first and last instruction at which each register is
// live. One that enters a loop lives through all of it.
func (p *program) lifetimes() (first, last []int) {
	first, last = slices.Repeat([]int{len(p.code)}, len(p.isVector)), make([]int, len(p.isVector))
	for i, in := range p.code {
		for _, r := range append([]reg{in.memory.base, in.memory.index}, in.regs...) {
			first[r], last[r] = min(first[r], i), i
		}
	}
	for _, loop := range p.loops {
		for r := range last {
			if first[r] < loop[0] && last[r] >= loop[0] {
				last[r] = max(last[r], loop[1])
			}
		}
	}
	return first, last
}
