package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/caliber/caliber/internal/parallel"
)

// repeat does n independent trials on all threads, and returns the first error.
func repeat[T any](n int, trial func(i int) (T, error)) ([]T, error) {
	results, errs := make([]T, n), make([]error, n)
	parallel.For(n, func(i int) { results[i], errs[i] = trial(i) })
	return results, cmp.Or(errs...)
}

// quantile returns the value below which that share of the values lie.
func quantile(share float64, values []float64) float64 {
	return stat.Quantile(share, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// meanAndRange writes "2 (1 to 3)", each number in a format, or a lone value alone.
func meanAndRange(format string, values []float64) string {
	mean := fmt.Sprintf(format, stat.Mean(values, nil))
	if len(values) == 1 {
		return mean
	}
	return mean + fmt.Sprintf(" ("+format+" to "+format+")", slices.Min(values), slices.Max(values))
}

// listed writes "1, 2, 3", each number in a format, or "none".
func listed(format string, values []float64) string {
	var words []string
	for _, v := range values {
		words = append(words, fmt.Sprintf(format, v))
	}
	return cmp.Or(strings.Join(words, ", "), "none")
}
