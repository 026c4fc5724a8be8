package large

import (
	"slices"
	"testing"
)

func TestMakeIsMakeAtAnySize(t *testing.T) {
	for _, n := range []int{0, 1, 1<<17 - 1, 1 << 17, 1<<20 + 3} {
		if s := Make[float64](n); cap(s) != n || !slices.Equal(s, make([]float64, n)) {
			t.Errorf("Make(%d) has length %d and capacity %d, or is not zero", n, len(s), cap(s))
		}
	}
}
