// Package kernel is the vector arithmetic under everything else, in AVX-512,
// AVX2, NEON or portable Go as the processor allows. CALIBER_KERNEL forces one
// of them.
//
// The assembly is generated from one description per kernel, in gen. A
// function that returns done has handled that many leading elements, none on
// the portable path, and its caller's Go loop does the rest; the other slices
// must be at least as long as the first. Paths differ in rounding, so results
// repeat exactly on one path and closely across them.
package kernel

//go:generate go run -C gen .

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"
)

type path int

const (
	pathPortable path = iota
	pathNEON
	pathAVX2
	pathAVX512
)

var names = []string{"portable", "neon", "avx2", "avx512"}

var active, errForced = choose(os.Getenv("CALIBER_KERNEL"))

// Name is the path in use.
func Name() string { return names[active] }

// Err reports a CALIBER_KERNEL that this processor cannot honour, in which case
// its best path is in use.
func Err() error { return errForced }

// Available names the paths that this processor can run, the best one last.
func Available() []string {
	x := cpu.X86
	avx2 := runtime.GOARCH == "amd64" && x.HasAVX2 && x.HasFMA
	avx512 := avx2 && x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VNNI
	var available []string
	for i, ok := range []bool{true, runtime.GOARCH == "arm64", avx2, avx512} {
		if ok {
			available = append(available, names[i])
		}
	}
	return available
}

// FastNarrow reports whether NarrowLayer is faster than Layer here.
func FastNarrow() bool {
	return active >= pathAVX2 || active == pathNEON && cpu.ARM64.HasASIMDDP
}

func choose(forced string) (path, error) {
	available := Available()
	if slices.Contains(available, forced) {
		return path(slices.Index(names, forced)), nil
	}
	best := path(slices.Index(names, available[len(available)-1]))
	if forced != "" {
		return best, fmt.Errorf("CALIBER_KERNEL is %q; this processor has %s", forced, strings.Join(available, ", "))
	}
	return best, nil
}
