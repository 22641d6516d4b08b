package opcheck

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

var epilogues = []ir.Epilogue{{}, {Bias: true}, {Relu: true}, {Bias: true, Relu: true}}

// finished returns the note and the input shapes of a matmul with an epilogue.
func finished(e ir.Epilogue, width int, in ...ir.Shape) (string, []ir.Shape) {
	if e.Bias {
		in = append(in, ir.Shape{width})
	}
	return mention(e.Bias, "bias") + mention(e.Relu, "relu"), in
}

func (t *table) matmuls() {
	for _, e := range epilogues {
		t.matmul(e, 1, 1, 1)
		t.matmul(e, 5, 33, 7)
		t.matmul(e, 31, 3, 132)
	}
	t.batchMatMul(1, 2, 3, 4)
	t.batchMatMul(3, 5, 33, 7)
	t.misalign(func() { t.batchMatMul(2, 4, 8, 1) })
	t.matmul(ir.Epilogue{}, 1, 1025, 2)
	t.matmul(ir.Epilogue{Bias: true}, 257, 1, 1)
	t.misalign(func() { t.matmul(ir.Epilogue{Bias: true, Relu: true}, 4, 8, 12) })
	t.sums("AB", ir.MatMul{Form: ir.AB}, 5, ir.Shape{2, 3, 5}, ir.Shape{5, 7})
	t.sums("ABt", ir.MatMul{Form: ir.ABt}, 5, ir.Shape{5}, ir.Shape{7, 5})
	t.sums("AtB", ir.MatMul{Form: ir.AtB}, 6, ir.Shape{2, 3, 5}, ir.Shape{2, 3, 7})
	t.add("special", ir.MatMul{Epilogue: ir.Epilogue{Bias: true, Relu: true}}, exact,
		whole(4, 3).with(map[int]float32{1: nan}), whole(3, 5), vector(0, inf, -inf, nan, 1))
}

// matmul adds [m k] · [k n] in each form.
func (t *table) matmul(e ir.Epilogue, m, k, n int) {
	add := func(name string, form ir.Form, a, b ir.Shape) {
		note, in := finished(e, n, a, b)
		t.sums(name+note, ir.MatMul{Form: form, Epilogue: e}, k, in...)
	}
	add("AB", ir.AB, ir.Shape{m, k}, ir.Shape{k, n})
	add("ABt", ir.ABt, ir.Shape{m, k}, ir.Shape{n, k})
	add("AtB", ir.AtB, ir.Shape{k, m}, ir.Shape{k, n})
}

// batchMatMul adds a batch of [m k] · [k n] in each form.
func (t *table) batchMatMul(batch, m, k, n int) {
	t.sums("AB", ir.BatchMatMul{Form: ir.AB}, k, ir.Shape{batch, m, k}, ir.Shape{batch, k, n})
	t.sums("ABt", ir.BatchMatMul{Form: ir.ABt}, k, ir.Shape{batch, 1, m, k}, ir.Shape{batch, 1, n, k})
	t.sums("AtB", ir.BatchMatMul{Form: ir.AtB}, k, ir.Shape{batch, k, m}, ir.Shape{batch, k, n})
}

func (t *table) reductions() {
	for _, n := range append(edges, 40009) {
		t.reduce(ir.Shape{3, n, 1})
		t.sums("", ir.SumSquares{}, n, ir.Shape{n})
	}
	for _, shape := range []ir.Shape{{1, 1, 5}, {1, 7, 257}, {3, 33, 31}, {2, 129, 32}, {1, 1025, 33}, {1, 6001, 6}, {259, 3, 2}, {259, 10, 1}} {
		t.reduce(shape)
	}
	t.misalign(func() {
		t.reduce(ir.Shape{2, 2048, 1})
		t.reduce(ir.Shape{2, 16, 8})
		t.sums("", ir.SumSquares{}, 2048, ir.Shape{2048})
	})
	t.sums("", ir.Reduce{With: ir.Add, From: 1, To: 3}, 15, ir.Shape{2, 3, 5, 7})
	special := map[int]float32{0: nan, 79: nan, 85: inf, 130: -inf, 161: inf, 199: -inf}
	for _, f := range []ir.Func{ir.Add, ir.Max} {
		t.add("special", ir.Reduce{With: f, From: 1, To: 2}, exact, whole(6, 40).with(special))
		t.add("special", ir.Reduce{With: f, From: 0, To: 1}, exact, whole(6, 40).with(special))
		t.add("minus inf", ir.Reduce{With: f, From: 0, To: 1}, exact, cycle([]float32{-inf}, 37))
	}
	t.add("nan", ir.SumSquares{}, exact, whole(257).with(map[int]float32{256: nan}))
	t.add("overflow", ir.SumSquares{}, exact, whole(257).with(map[int]float32{100: 1e30}))
	t.add("special", ir.ArgMax{}, exact, whole(6, 40).with(special))
	t.add("minus inf", ir.ArgMax{}, exact, cycle([]float32{-inf}, 2, 37))
}

// reduce adds folds of the middle axis of three. Every maximum is below zero,
// which is the wrong value to start from.
func (t *table) reduce(shape ir.Shape) {
	t.sums("", ir.Reduce{With: ir.Add, From: 1, To: 2}, shape[1], shape)
	t.add("", ir.Reduce{With: ir.Max, From: 1, To: 2}, exact, scaled(-10, 1, shape...))
}

func (t *table) rows() {
	for _, n := range append(edges, 2049, 4100, 10007) {
		t.row(ir.Shape{3, n})
	}
	t.row(ir.Shape{5})
	t.row(ir.Shape{7, 37, 10})
	t.misalign(func() { t.row(ir.Shape{2, 128}) })
	for _, n := range []int{37, 2051} {
		t.crossEntropy(ir.CrossEntropy{Smoothing: 0.1}, "smoothed", normal(5, n), between(0, n, 5))
		t.crossEntropy(ir.CrossEntropy{}, "ids out of range", normal(5, n), vector(-1, float32(n), nan, 1e10, float32(n-1)))
		t.crossEntropy(ir.CrossEntropy{}, "special", normal(5, n).with(map[int]float32{0: -inf, n + 1: -inf, 2*n + 5: nan, 4*n - 1: inf}), vector(3, 1, 0, 0, 2))
		t.add("large", ir.CrossEntropy{}, chained, scaled(1000, 100, 3, n), between(0, n, 3))
	}
}

// row adds the ops that work along the last axis.
func (t *table) row(shape ir.Shape) {
	t.add("", ir.ArgMax{}, exact, scaled(-10, 1, shape...))
	t.add("ties", ir.ArgMax{}, exact, between(0, shape.Last()/3+1, shape...))
	t.crossEntropy(ir.CrossEntropy{}, "", scaled(0, 2, shape...), between(0, shape.Last(), shape.Leading()...))
}

func (t *table) crossEntropy(op ir.CrossEntropy, note string, logits, ids *operand) {
	t.add(note, op, chained, logits, ids)
	in := []*operand{logits, ids, results(op, logits, ids)[1], normal(ids.shape...)}
	// Most of a wide softmax is tiny, and would hide in a larger absolute tolerance.
	t.inPlaceToo(note, ir.CrossEntropyGrad(op), tolerance{8 * roundoff, chained.relative}, in...)
	t.add(note, plan.CrossEntropyWithGrad{CrossEntropyGrad: ir.CrossEntropyGrad(op)}, chained, logits, ids, in[3]).over = []int{0}
}

// inPlaceToo adds an ir.InPlace op both apart from its first input and over it.
func (t *table) inPlaceToo(note string, op ir.Op, within tolerance, in ...*operand) {
	t.add(note, op, within, in...)
	t.add(note+" in place", op, within, in...).over = []int{0}
}

func (t *table) lookups() {
	for _, size := range [][3]int{{1, 1, 1}, {7, 33, 5}, {3, 128, 257}, {257, 4, 33}, {5, 1025, 3}, {37, 1, 1100}, {11, 260, 70}} {
		t.lookup(size[0], size[1], size[2])
	}
	t.misalign(func() { t.lookup(5, 8, 9) })
	ids := cycle([]float32{-1, 7, nan, 6, 1e10, -inf, 0, 6}, 2, 4)
	t.add("ids out of range", ir.Gather{}, exact, normal(7, 5), ids)
	t.add("ids out of range", ir.ScatterAdd{Rows: 7}, exact, whole(2, 4, 5), ids)
}

// lookup adds n lookups in a table [rows width].
func (t *table) lookup(rows, width, n int) {
	t.add("", ir.Gather{}, exact, normal(rows, width), between(0, rows, n))
	t.add("whole", ir.ScatterAdd{Rows: rows}, exact, whole(n, width), between(0, rows, n))
	t.add("", ir.ScatterAdd{Rows: rows}, sumOf(n/rows+4), normal(n, width), between(0, rows, n))
}
