package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// alignment starts every tensor on a cache line, in words.
const alignment = 16

// allocate gives each value an offset in the arena, reusing the space of those
// that have been read for the last time.
func (p *Plan) allocate() {
	var a arena
	dying := make([][]*Storage, len(p.Launches)) // after each launch
	place := func(st *Storage, offset int) {
		st.Offset = offset
		if last := st.lastRead; last >= 0 && last < len(dying) {
			dying[last] = append(dying[last], st)
		}
	}
	for _, feed := range p.Feeds {
		place(feed.To.Storage, a.take(feed.To.words))
	}
	for i, l := range p.Launches {
		for _, out := range l.Out {
			if out.Variable != nil || out.born < i { // A Wait's result is its collective's buffer.
				continue
			}
			// Working in place spares both memory and cache.
			candidates := l.inputsFor(out.result)
			j := slices.IndexFunc(candidates, func(old Operand) bool {
				return old.Variable == nil && old.lastRead == i && !old.replaced && p.mayOverwrite(out.Storage, old.Storage)
			})
			if j < 0 {
				place(out.Storage, a.take(out.words))
				continue
			}
			place(out.Storage, candidates[j].Offset)
			candidates[j].replaced = true
		}
		for _, st := range dying[i] {
			if !st.replaced {
				a.release(st.Offset, st.words)
			}
		}
	}
	if p.ArenaSize = a.size; a.size > compactAbove {
		p.compact(p.blocks())
	}
}

// inputsFor returns the inputs that an output is computed from.
func (l *Launch) inputsFor(output int) []Operand {
	if op, ok := l.Op.(*MultiTensor); ok {
		part := op.partOf(output)
		return l.In[part.In.From:part.In.To]
	}
	return l.In
}

// mayOverwrite reports whether next can be written where old is.
func (p *Plan) mayOverwrite(next, old *Storage) bool {
	switch {
	case next.size != old.size || next.DType != old.DType || old.lastRead > next.born:
		return false
	case old.lastRead < next.born:
		return true
	case old.reread:
		return false
	}
	l := &p.Launches[next.born]
	op, result := l.Op, next.result
	input := slices.IndexFunc(l.inputsFor(result), func(in Operand) bool { return in.Storage == old })
	if input >= 0 && l.inputsFor(result)[input].Shape.Size() != old.size {
		return false
	}
	if multi, ok := op.(*MultiTensor); ok {
		part := multi.partOf(result)
		op, result = part.Op, result-part.Out.From
	}
	switch op := op.(type) {
	case *Fused:
		return input >= 0 && op.mayOverwrite(result, input)
	case *ir.Collective:
		return op.Exchange.InPlace()
	case ir.InPlace:
		return input == 0 && result == 0
	}
	return false
}

// An arena is a best-fit allocator of offsets that grows at its end.
type arena struct {
	size int
	free []Span // sorted, and never adjacent
}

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
		if len(a.free) == 0 || a.free[len(a.free)-1].To < a.size {
			a.free = append(a.free, Span{a.size, a.size})
		}
		best = len(a.free) - 1
		a.size = a.free[best].From + n
		a.free[best].To = a.size
	}
	offset = a.free[best].From
	if a.free[best].From += n; a.free[best].len() == 0 {
		a.free = slices.Delete(a.free, best, best+1)
	}
	return offset
}

func (a *arena) release(offset, n int) {
	freed := Span{offset, offset + aligned(n)}
	from, _ := slices.BinarySearchFunc(a.free, offset, func(s Span, offset int) int { return s.From - offset })
	to := from
	if from > 0 && a.free[from-1].To == freed.From {
		from--
		freed.From = a.free[from].From
	}
	if to < len(a.free) && a.free[to].From == freed.To {
		freed.To = a.free[to].To
		to++
	}
	a.free = slices.Replace(a.free, from, to, freed)
}
