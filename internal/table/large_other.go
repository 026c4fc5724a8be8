//go:build !linux

package table

// Large is make for a slice of numbers that is about to be filled.
func Large[T byte | uint32 | int32 | float64](n int) []T { return make([]T, n) }
