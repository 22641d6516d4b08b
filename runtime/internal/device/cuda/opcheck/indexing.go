package opcheck

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

func (t *table) slices() {
	for _, n := range []int{1, 33, 257} {
		t.slice(3, n)
	}
	t.misalign(func() { t.slice(2, 8) })
	t.add("first axis", ir.Slice{From: 2, To: 5}, exact, normal(7, 3))
	t.add("last axis", ir.Slice{Axis: 1, From: 2, To: 3}, exact, normal(300, 3))
	t.add("concat", &ir.Place{Size: 5, Offsets: []int{0, 2}}, exact, normal(2), normal(3))
}

// slice adds ops along the middle axis. The parts that are placed overlap, and leave a gap.
func (t *table) slice(outer, inner int) {
	t.add("", ir.Slice{Axis: 1, From: 1, To: 4}, exact, normal(outer, 5, inner))
	t.add("", &ir.Place{Axis: 1, Size: 6, Offsets: []int{3, 0, 4}}, exact,
		normal(outer, 3, inner), normal(outer, 2, inner), normal(outer, 1, inner))
}

func (t *table) picks() {
	for _, size := range [][3]int{{1, 1, 1}, {3, 32, 32}, {2, 33, 2}, {257, 5, 5}, {2, 129, 129}, {1, 700, 70}} {
		t.pick(size[0], size[1], size[2])
	}
	special := []float32{nan, 1, -inf, 0, inf, float32(math.Copysign(0, -1)), -nan, -1e-40, 1e-40}
	t.add("special", ir.ArgSort{Keep: 40}, exact, cycle(special, 40))
	t.add("special", &ir.Literal{Shape: ir.Shape{3, 3}, Values: special}, exact)
	ids := cycle([]float32{-1, 7, nan, 6, 1e10, -inf, 0, 6}, 2, 4)
	t.add("ids out of range", ir.Take{}, exact, normal(2, 7), ids)
	t.add("ids out of range", ir.Put{Size: 7}, exact, normal(2, 4), ids)
}

// pick adds the ops that choose k of the n elements of each row, and running sums.
func (t *table) pick(rows, n, k int) {
	t.add("", ir.ArgSort{Keep: k}, exact, normal(rows, n))
	t.add("descending ties", ir.ArgSort{Descending: true, Keep: k}, exact, whole(rows, n))
	t.add("", ir.Take{}, exact, normal(rows, n), between(0, n, rows, k))
	t.add("", ir.Put{Size: n}, exact, normal(rows, k), between(0, n, rows, k))
	t.add("", ir.CumSum{Axis: 1}, exact, normal(rows, n))
	t.add("reverse", ir.CumSum{Axis: 1, Reverse: true}, exact, normal(rows, n, 3))
}

func (t *table) transposes() {
	t.transpose(ir.Shape{33, 257}, 1, 0)
	t.transpose(ir.Shape{2, 7, 3, 8}, 0, 2, 1, 3)
	t.transpose(ir.Shape{2, 7, 1, 9}, 2, 3, 0, 1)
	t.transpose(ir.Shape{2, 3, 2, 3, 2, 3, 5}, 6, 4, 2, 0, 5, 3, 1)
	t.transpose(ir.Shape{1, 5}, 1, 0)
	t.misalign(func() { t.transpose(ir.Shape{4, 8, 12}, 2, 0, 1) })
}

func (t *table) transpose(shape ir.Shape, order ...int) {
	t.add("", &ir.Transpose{Order: order}, exact, normal(shape...))
}
