package table

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Large is make for a slice of numbers that is about to be filled. It asks for
// huge pages, since faults on small ones cost as much as parsing the table.
func Large[T byte | uint32 | int32 | float64](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(T(0))); size >= 2<<20 {
		_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size), unix.MADV_HUGEPAGE) // only advice
	}
	return s
}
