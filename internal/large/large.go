// Package large makes long slices that are about to be filled.
package large

import "unsafe"

// Make is make([]T, n), but asks for huge pages where the system has them. The
// faults of small ones can take a third of the time of one pass over the data.
func Make[T any](n int) []T {
	s := make([]T, n)
	if size := n * int(unsafe.Sizeof(s[0])); size >= 1<<20 {
		advise(unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size))
	}
	return s
}
