package plan

import "slices"

// alignment starts every tensor on a cache line, in words.
const alignment = 16

// allocate gives each value an offset in the arena, reusing the space of those
// that have been read for the last time.
func (p *Plan) allocate() {
	var a arena
	dying := make([][]*Storage, len(p.Launches)) // after each launch
	place := func(st *Storage, offset int) {
		st.Offset = offset
		if last := st.lastRead.launch; last >= 0 && last < len(dying) {
			dying[last] = append(dying[last], st)
		}
	}
	for _, feed := range p.Feeds {
		place(feed.To.Storage, a.take(feed.To.words))
	}
	for i, l := range p.Launches {
		for _, out := range l.Out {
			if out.Variable != nil || out.born.launch < i { // A Wait's result is its collective's buffer.
				continue
			}
			// Working in place spares both memory and cache.
			j := slices.IndexFunc(dying[i], func(old *Storage) bool {
				return old.born.launch < i && p.mayOverwrite(out.Storage, old)
			})
			if j < 0 {
				place(out.Storage, a.take(out.words))
				continue
			}
			place(out.Storage, dying[i][j].Offset)
			dying[i] = slices.Delete(dying[i], j, j+1)
		}
		for _, st := range dying[i] {
			a.release(st.Offset, st.words)
		}
	}
	p.ArenaSize = a.size
}

// An arena is a best-fit allocator of offsets that grows at its end.
type arena struct {
	size int
	free []span // sorted, and never adjacent
}

type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

func aligned(n int) int { return (n + alignment - 1) / alignment * alignment }

func (a *arena) take(n int) (offset int) {
	n = aligned(n)
	best := -1
	for i, s := range a.free {
		if s.len() >= n && (best < 0 || s.len() < a.free[best].len()) {
			best = i
		}
	}
	if best < 0 {
		if len(a.free) == 0 || a.free[len(a.free)-1].to < a.size {
			a.free = append(a.free, span{a.size, a.size})
		}
		best = len(a.free) - 1
		a.size = a.free[best].from + n
		a.free[best].to = a.size
	}
	offset = a.free[best].from
	if a.free[best].from += n; a.free[best].len() == 0 {
		a.free = slices.Delete(a.free, best, best+1)
	}
	return offset
}

func (a *arena) release(offset, n int) {
	freed := span{offset, offset + aligned(n)}
	from, _ := slices.BinarySearchFunc(a.free, offset, func(s span, offset int) int { return s.from - offset })
	to := from
	if from > 0 && a.free[from-1].to == freed.from {
		from--
		freed.from = a.free[from].from
	}
	if to < len(a.free) && a.free[to].from == freed.to {
		freed.to = a.free[to].to
		to++
	}
	a.free = slices.Replace(a.free, from, to, freed)
}
