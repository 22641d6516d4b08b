package text

import (
	"cmp"
	"container/heap"
)

// learnMerges returns up to limit merges. Each is of the most frequent pair, or
// of equals the one with the lowest ids. A pair that occurs once is never merged.
//
// A merge revisits only the distinct chunks that have its pair.
func learnMerges(all counts, limit int) []pair {
	l := mergeLearner{count: map[pair]int{}, holders: map[pair][]*chunk{}}
	for text, n := range all {
		l.add(&chunk{ids: appendBytes(nil, []byte(text)), count: *n}, 0)
	}
	var merges []pair
	for len(merges) < limit {
		best, ok := l.mostFrequent()
		if !ok {
			break
		}
		l.merge(best, int32(numBytes+len(merges)))
		merges = append(merges, best)
	}
	return merges
}

// A chunk is one distinct chunk of the corpus, as it is merged so far.
type chunk struct {
	ids   []int32
	count int
}

type mergeLearner struct {
	count   map[pair]int
	holders map[pair][]*chunk // those that have had the pair
	fresh   []pair            // not yet queued
	queue   candidates        // with counts that may since have fallen
}

// add counts c's pairs. Those with an id of at least newest are new to it.
func (l *mergeLearner) add(c *chunk, newest int32) {
	for p := range pairs(c.ids) {
		l.count[p] += c.count
		if max(p[0], p[1]) < newest {
			continue
		}
		holders := l.holders[p]
		if len(holders) == 0 {
			l.fresh = append(l.fresh, p)
		}
		if len(holders) == 0 || holders[len(holders)-1] != c {
			l.holders[p] = append(holders, c)
		}
	}
}

func (l *mergeLearner) merge(best pair, id int32) {
	for _, c := range l.holders[best] {
		for p := range pairs(c.ids) {
			l.count[p] -= c.count
		}
		c.ids = merge(c.ids, best, id)
		l.add(c, id)
	}
	delete(l.holders, best)
}

// mostFrequent relies on a pair's count never rising once it is queued.
func (l *mergeLearner) mostFrequent() (pair, bool) {
	for _, p := range l.fresh {
		l.enqueue(p)
	}
	l.fresh = l.fresh[:0]
	for len(l.queue) > 0 {
		top := heap.Pop(&l.queue).(candidate)
		if top.count == l.count[top.pair] {
			return top.pair, true
		}
		l.enqueue(top.pair)
	}
	return pair{}, false
}

func (l *mergeLearner) enqueue(p pair) {
	if n := l.count[p]; n > 1 {
		heap.Push(&l.queue, candidate{p, n})
	}
}

type candidate struct {
	pair  pair
	count int
}

// candidates is a heap with the next to merge on top.
type candidates []candidate

func (h candidates) Len() int      { return len(h) }
func (h candidates) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *candidates) Push(x any)   { *h = append(*h, x.(candidate)) }

func (h candidates) Less(i, j int) bool {
	a, b := h[i], h[j]
	return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.pair[0], b.pair[0]), cmp.Compare(a.pair[1], b.pair[1])) < 0
}

func (h *candidates) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
