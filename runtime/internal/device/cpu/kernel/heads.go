package kernel

import "unsafe"

// headChunk divides the width of the heads that the assembly can take.
const headChunk = 32

// Heads describes attention with one query over some rows of a cache. The query's heads lie one
// after another, and each Group of them in turn shares one of a row's.
type Heads struct {
	Rows                  []int // where each key, or value, begins in the cache
	KVHeads, Group, Width int
}

// heads holds the arguments of a kernel for [Heads], in the generator's order.
type heads struct {
	vectors, scores, cache              *float32
	rows                                *int
	keys, kvHeads, group, width, stride int
}

type headKernels struct{ score, mix func(heads) }

// Score sets row i of scores to the products of head i of query with the keys.
func (s *Set) Score(h Heads, scores Rows, query, keys []float32) {
	h.run(s.heads.score, scoreHeadsGo, scores, query, keys)
}

// Mix adds to head i of result the values, weighed by row i of weights.
func (s *Set) Mix(h Heads, weights Rows, result, values []float32) {
	h.run(s.heads.mix, mixHeadsGo, weights, result, values)
}

func (h Heads) run(fast, plain func(heads), scores Rows, vectors, cache []float32) {
	scores.check(h.KVHeads*h.Group, len(h.Rows))
	_ = vectors[h.KVHeads*h.Group*h.Width-1]
	for _, row := range h.Rows {
		_ = cache[row : row+h.KVHeads*h.Width : len(cache)]
	}
	if fast == nil || h.Width%headChunk != 0 {
		fast = plain
	}
	fast(heads{&vectors[0], &scores.Data[0], &cache[0], &h.Rows[0], len(h.Rows), h.KVHeads, h.Group, h.Width, scores.Stride})
}

// each calls do for each key and each head.
func (p heads) each(do func(vector, cached []float32, score *float32)) {
	count := p.kvHeads * p.group
	vectors, scores := unsafe.Slice(p.vectors, count*p.width), unsafe.Slice(p.scores, (count-1)*p.stride+p.keys)
	for key, start := range unsafe.Slice(p.rows, p.keys) {
		row := unsafe.Slice(p.cache, start+p.kvHeads*p.width)[start:]
		for head := range count {
			do(vectors[head*p.width:][:p.width], row[head/p.group*p.width:][:p.width], &scores[head*p.stride+key])
		}
	}
}

func scoreHeadsGo(p heads) {
	p.each(func(query, key []float32, score *float32) {
		var sums [4]float32 // which do not wait for one another
		for i, q := range query {
			sums[i%4] += q * key[i]
		}
		*score = sums[0] + sums[1] + sums[2] + sums[3]
	})
}

func mixHeadsGo(p heads) {
	p.each(func(result, value []float32, weight *float32) {
		for i, v := range value {
			result[i] += *weight * v
		}
	})
}
