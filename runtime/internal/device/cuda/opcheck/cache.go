package opcheck

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func (t *table) caches() {
	t.add("", ir.Store{}, exact, normal(3, 9, 5), normal(3, 4, 5), vector(0, 7, 2), vector(4, 4, 0))
	t.add("in place", ir.Store{}, exact, normal(2, 70, 33), normal(2, 1, 33), vector(69, -1), vector(1, 1)).over = []int{0}

	t.add("", ir.AttendOne{Heads: 1, Scale: 1}, layered, normal(1, 1, 1), normal(1, 1, 1), normal(1, 1, 1), vector(1), between(0, 1, 1, 1))
	t.add("long", ir.AttendOne{Heads: 2, Scale: 0.125}, layered, normal(1, 1, 130), normal(1, 600, 130), normal(1, 600, 130), vector(590), between(0, 1, 1, 600))
	q, k, v, lengths, origins := normal(4, 1, 48), normal(4, 70, 16), normal(4, 70, 16), vector(70, 33, 0, 99), between(-1, 5, 4, 70)
	t.add("beams", ir.AttendOne{Heads: 6, Scale: 0.3}, layered, q, k, v, lengths, origins)
	t.add("window", ir.AttendOne{Heads: 6, Scale: 0.3, Window: 9, Bias: true}, layered, q, k, v, lengths, origins, normal(1, 6, 1, 70))
	t.add("bias", ir.AttendOne{Heads: 6, Scale: 0.3, Bias: true}, layered, q, k, v, lengths, origins, normal(4, 1, 1, 70))
}
