package cpu

import (
	"math"
	"slices"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// argSort sorts words that hold an element's rank above its index, so no two are equal.
func argSort(op ir.ArgSort, x, y tensor) []job {
	n := x.shape.Last()
	return []job{overItems(len(x.data)/n, n, 2*n, func(from, to int, scratch []float32) {
		words := unsafe.Slice((*uint64)(unsafe.Pointer(&scratch[0])), n)
		for i := from; i < to; i++ {
			for j, v := range x.data[i*n:][:n] {
				words[j] = uint64(sortKey(v, op.Descending))<<32 | uint64(j)
			}
			for j, word := range smallest(words, op.Keep) {
				y.data[i*op.Keep+j] = float32(uint32(word))
			}
		}
	})}
}

// sortKey maps floats to integers in the order of ir.ArgSort.
func sortKey(v float32, descending bool) uint32 {
	const sign = 1 << 31
	key := math.Float32bits(v) | sign // which makes -0 equal to 0
	if math.IsNaN(float64(v)) {
		key = math.MaxUint32
	} else if v < 0 {
		key = ^key
	}
	if descending {
		return ^key
	}
	return key
}

// smallest returns the k smallest words in order, at the front of words.
func smallest(words []uint64, k int) []uint64 {
	const few = 64 // Up to here, inserting the rare word that makes the cut beats sorting them all.
	if k > few {
		slices.Sort(words)
		return words[:k]
	}
	best := words[:k]
	slices.Sort(best)
	for _, word := range words[k:] {
		if word < best[k-1] {
			at, _ := slices.BinarySearch(best, word)
			copy(best[at+1:], best[at:])
			best[at] = word
		}
	}
	return best
}

func take(x, ids, y tensor) []job {
	n := x.shape.Last()
	return []job{overRows(y, func(i int, row, _ []float32) {
		for j := range row {
			row[j] = float32(math.NaN())
			if id, ok := index(ids.data[i*len(row)+j], n); ok {
				row[j] = x.data[i*n+id]
			}
		}
	})}
}

func put(values, ids, y tensor) []job {
	k := values.shape.Last()
	return []job{overRows(y, func(i int, row, _ []float32) {
		clear(row)
		for j, v := range values.data[i*k:][:k] {
			if id, ok := index(ids.data[i*k+j], len(row)); ok {
				row[id] += v
			}
		}
	})}
}
