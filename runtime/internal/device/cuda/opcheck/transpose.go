package opcheck

import "github.com/lingo/lingo/runtime/internal/compile/ir"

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
