package shuffle

import (
	"slices"
	"testing"
)

// If these orders change, runs that were begun by an older lingo resume wrongly.
func TestOrderIsPinned(t *testing.T) {
	for _, test := range []struct {
		seed  uint64
		epoch int
		want  []int
	}{
		{0, 0, []int{4, 7, 0, 5, 9, 3, 6, 2, 8, 1}},
		{0, 1, []int{4, 3, 6, 2, 8, 0, 9, 7, 1, 5}},
		{1, 0, []int{1, 9, 0, 7, 4, 2, 5, 3, 8, 6}},
	} {
		got := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
		if Slice(got, test.seed, test.epoch); !slices.Equal(got, test.want) {
			t.Errorf("seed %d, epoch %d: got %v, want %v", test.seed, test.epoch, got, test.want)
		}
	}
}

func TestAllOrdersAreEquallyLikely(t *testing.T) {
	const orders, each = 24, 1000
	counts := map[[4]int]int{}
	for epoch := range orders * each {
		order := [4]int{0, 1, 2, 3}
		Slice(order[:], 7, epoch)
		counts[order]++
	}
	chiSquared := 0.0
	for _, n := range counts {
		chiSquared += float64((n-each)*(n-each)) / each
	}
	// 49.7 is the 99.9th percentile for 23 degrees of freedom.
	if len(counts) != orders || chiSquared > 49.7 {
		t.Errorf("got %d orders with chi-squared %.1f, want %d and at most 49.7", len(counts), chiSquared, orders)
	}
}

func TestPermutationIsOneAndPutsANumberAnywhere(t *testing.T) {
	for _, n := range []int{1, 2, 3, 255, 256, 257, 5000} {
		at, seen := Permutation(n, 1, 2), map[int]bool{}
		for i := range n {
			if j := at(i); j >= 0 && j < n {
				seen[j] = true
			}
		}
		if len(seen) != n {
			t.Errorf("got %d different numbers below %d", len(seen), n)
		}
	}
	const n, epochs = 4, 12_000
	pairs := map[[2]int]int{}
	for epoch := range epochs {
		at := Permutation(n, 0, epoch)
		pairs[[2]int{at(0), at(1)}]++
	}
	for pair, count := range pairs {
		if count < 850 || count > 1150 { // five standard deviations from 1000
			t.Errorf("%d of %d epochs begin with %v", count, epochs, pair)
		}
	}
}
