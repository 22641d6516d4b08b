package opcheck

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

func (p *program) rows() ir.Shape { return ir.Shape{p.Shape.Size() / p.Cols} }

func (p *program) foldRows(f ir.Func, x int) int {
	return p.step(plan.Step{Kind: plan.RowFold, Func: f, Args: []int{x}, PerRow: true, Shape: p.rows()})
}

func (p *program) foldColumns(f ir.Func, x int) int {
	return p.step(plan.Step{Kind: plan.ColumnFold, Func: f, Args: []int{x}, Shape: ir.Shape{p.Cols}})
}

func (p *program) perRow(f ir.Func, args ...int) int {
	return p.step(plan.Step{Kind: plan.Compute, Func: f, Args: args, PerRow: true, Shape: p.rows()})
}

// folds adds fused ops with folds, on rows that take part of a warp, one, several, and several packs of each thread.
func (t *table) folds() {
	for _, shape := range []ir.Shape{{1, 2}, {1100, 3}, {3, 31}, {67, 33}, {9, 257}, {5, 1025}, {700, 12}, {70, 128}, {19, 132}, {9, 2052}} {
		t.rowsAndColumns(shape)
		t.layerNorm("", chained, normal(shape...))
	}
	t.columns(ir.Shape{9, 4100})
	t.columns(ir.Shape{3, 1031})
	t.misalign(func() { t.rowsAndColumns(ir.Shape{70, 128}) })
	t.storing(types{bf16, f32, bf16, bf16}, types{bf16, f32, bf16}, func() {
		t.rowsAndColumns(ir.Shape{19, 132})
		t.rowsAndColumns(ir.Shape{67, 33})
	})
	t.storing(types{bf16, f32, bf16}, types{bf16}, func() { t.axpy(ir.Shape{3, 5, 12}, ir.Shape{3, 1, 12}, ir.Shape{5, 1}) })
	t.roundings()
	t.layerNorm("special", chained, normal(3, 37).with(map[int]float32{36: nan}))
	t.layerNorm("zeros", chained, cycle([]float32{0}, 2, 37))
	t.layerNorm("far from zero", layered, scaled(100, 1, 3, 37))
}

// rowsAndColumns adds an op with every kind of step and of broadcast. Its numbers are whole, so it is exact.
func (t *table) rowsAndColumns(shape ir.Shape) {
	const x, ofColumn, ofRow, ofAll = 0, 1, 2, 3
	p := newProgram(shape, 4)
	p.Cols = shape.Last()
	offsets := p.step(plan.Step{Kind: plan.Load, Input: 4, PerRow: true, Shape: p.rows()})
	y := p.compute(ir.Add, p.compute(ir.Mul, x, ofColumn), ofRow)
	sums, largest := p.perRow(ir.Add, p.foldRows(ir.Add, y), offsets), p.foldRows(ir.Max, p.compute(ir.Sub, x, p.literal(9)))
	raised := p.compute(ir.Add, x, largest)
	z := p.compute(ir.Sub, y, p.perRow(ir.Mul, largest, ofAll))
	op := p.returning(z, sums, largest, p.foldColumns(ir.Add, z), p.foldColumns(ir.Max, raised))
	in := []*operand{whole(shape...), whole(p.Cols), whole(append(shape.Leading(), 1)...), whole(), whole(p.rows()...)}
	t.add("rows and columns", op, exact, in...).over = []int{x}
}

// columns adds the sums that a batch norm's backward pass takes.
func (t *table) columns(shape ir.Shape) {
	p := newProgram(shape, 2)
	p.Cols = shape.Last()
	op := p.returning(p.foldColumns(ir.Add, 0), p.foldColumns(ir.Add, p.compute(ir.Mul, 0, 1)))
	t.add("whole", op, exact, whole(shape...), whole(shape...))
	t.add("", op, sumOf(shape[0]), normal(shape...), normal(shape...))
}

func (t *table) layerNorm(note string, within tolerance, x *operand) {
	p := newProgram(x.shape, 1)
	p.Cols = x.shape.Last()
	share := p.literal(1 / float32(p.Cols))
	centred := p.compute(ir.Sub, 0, p.perRow(ir.Mul, p.foldRows(ir.Add, 0), share))
	variance := p.perRow(ir.Mul, p.foldRows(ir.Add, p.compute(ir.Mul, centred, centred)), share)
	// Epsilon is large enough to matter, and to bound the factor of a narrow row.
	factor := p.perRow(ir.Div, p.literal(1), p.perRow(ir.Sqrt, p.perRow(ir.Add, variance, p.literal(0.1))))
	t.add("layer norm "+note, p.returning(p.compute(ir.Mul, centred, factor), factor), within, x)
}

// roundings adds what is lost by a value that is rounded, though it is never stored.
func (t *table) roundings() {
	p := newProgram(ir.Shape{260}, 1)
	narrow := p.step(plan.Step{Kind: plan.Compute, Func: ir.Copy, Args: []int{0}, DType: bf16})
	t.add("rounded", p.returning(p.compute(ir.Sub, 0, narrow)), exact, normal(260))
}

// multiTensors adds ops with parts of many sizes: a few, and more than one kernel has parameters for.
func (t *table) multiTensors() {
	for _, sizes := range [][]int{{5, 1028, 1, 8200, 257, 4, 16385}, slices.Repeat([]int{4, 8, 12}, 50)} {
		updates, squares := &plan.MultiTensor{}, &plan.MultiTensor{}
		var updated, summed []*operand
		var over []int
		for _, n := range sizes {
			const weights, gradient, rate = 0, 1, 2
			p := newProgram(ir.Shape{n}, 3)
			updates.Add(p.returning(p.compute(ir.Sub, weights, p.compute(ir.Mul, rate, gradient))), 3, 1)
			over, updated = append(over, len(updated)), append(updated, whole(n), whole(n), whole())
			squares.Add(ir.SumSquares{}, 1, 1)
			summed = append(summed, whole(n))
		}
		c := t.addMany(updates, updated)
		c.over, c.updates = over, true
		t.addMany(squares, summed)
	}
}

// addMany adds an exact case, whose name does not list its many shapes.
func (t *table) addMany(op *plan.MultiTensor, in []*operand) *Case {
	c := t.add("", op, exact, in...)
	c.Name = op.Name() + "/" + dimensions(ir.Shape{len(op.Parts)}) + "_parts"
	return c
}
