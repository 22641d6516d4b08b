package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// An extent says what a value has one element for.
type extent uint8

const (
	perElement extent = iota
	perColumn         // only where a block lies within one row
	perRow
	single
	numExtents
)

// A cursor is the block that the instructions are at, as a range for each extent.
type cursor struct {
	from, n [numExtents]int
	inBand  int // its first column, counted from that of its piece
	next    int // the element at which the next block starts; 0 in the prologue
	scratch []float32
}

func (b *cursor) moveTo(row, rows, col, cols, stride int) {
	b.from = [numExtents]int{perElement: row*stride + col, perColumn: col, perRow: row}
	b.n = [numExtents]int{perElement: rows * cols, perColumn: cols, perRow: rows, single: 1}
}

// A place holds a value: in a tensor, or else in a slot of the scratch.
type place struct {
	extent    extent
	tensor    []float32
	offset    int
	invariant bool // the slot keeps its content from block to block
	lastUse   int  // an instruction of the body
}

func (b *cursor) at(p *place) []float32 {
	if p.tensor == nil {
		return b.scratch[p.offset:][:b.n[p.extent]]
	}
	return p.tensor[b.from[p.extent]:][:b.n[p.extent]]
}

type opcode uint8

const (
	opMap        opcode = iota // dst = f(x, y, z)
	opByRow                    // dst = f(x, y), where y is perRow or single
	opMulAdd                   // dst = x·y + z, where y may be so
	opSpread                   // dst = x, which is so
	opFoldRow                  // dst = the fold of each row of x, or of x² if y is set
	opFoldColumn               // dst = f(dst, x), or dst + x·y if y is set
	opStretch                  // dst = from, broadcast
	opWiden                    // dst = halves
	opNarrow                   // halves = x
	opRound                    // dst, in place
)

// An instruction is one kernel over a block.
type instruction struct {
	code    opcode
	f       ir.Func
	dst     *place
	x, y, z *place
	halves  []uint16
	from    *stretched
}

func (f *fusedOp) run(instructions []instruction, b *cursor) {
	k := f.device.kernels
	for i := range instructions {
		f.fetchAhead(b, i, len(instructions))
		switch in := &instructions[i]; in.code {
		case opMap:
			var y, z []float32
			if in.y != nil {
				y = b.at(in.y)
			}
			if in.z != nil {
				z = b.at(in.z)
			}
			k.Map(in.f, b.at(in.dst), b.at(in.x), y, z)
		case opByRow:
			k.MapByRow(in.f, b.at(in.dst), b.at(in.x), b.at(in.y))
		case opMulAdd:
			mulAdd(k, b.at(in.dst), b.at(in.x), b.at(in.y), b.at(in.z))
		case opSpread:
			k.Spread(b.at(in.dst), b.at(in.x))
		case opFoldRow:
			dst, x := b.at(in.dst), b.at(in.x)
			for row := range dst {
				if in.y != nil {
					dst[row] = k.SumSquares(x[row*f.cols:][:f.cols])
				} else {
					dst[row] = k.Fold(in.f, x[row*f.cols:][:f.cols])
				}
			}
		case opFoldColumn:
			sums := b.scratch[in.dst.offset+b.inBand:][:b.n[perElement]]
			if in.y != nil {
				mulAdd(k, sums, b.at(in.x), b.at(in.y), sums)
			} else {
				k.Map(in.f, sums, sums, b.at(in.x))
			}
		case opStretch:
			in.from.read(b.at(in.dst), b.from[perElement])
		case opWiden:
			k.Widen(b.at(in.dst), in.halves[b.from[in.dst.extent]:])
		case opNarrow:
			k.Narrow(in.halves[b.from[in.x.extent]:], b.at(in.x))
		case opRound:
			k.Round(b.at(in.dst))
		}
	}
}

// fetchAhead asks for the i-th part of the next block, so that memory is busy while the instructions are.
func (f *fusedOp) fetchAhead(b *cursor, i, parts int) {
	if b.next == 0 {
		return
	}
	from, to := part(i, parts, ceilDiv(b.n[perElement], lineFloats))
	for _, t := range f.streams {
		f.device.kernels.Fetch(t[min(b.next+from*lineFloats, len(t)):min(b.next+to*lineFloats, len(t))])
	}
}

func mulAdd(k *kernel.Set, dst, x, y, z []float32) {
	if len(y) == len(dst) {
		k.MulAdd(dst, x, y, z)
	} else {
		k.MulAddByRow(dst, x, y, z)
	}
}

// A fusedCompiler turns steps into instructions. Its slices are indexed by step.
type fusedCompiler struct {
	*fusedOp
	op      *plan.Fused
	places  []*place
	results []*tensor
	reads   []int
}

func (d *Device) compileFused(op *plan.Fused, cols int, in, out []tensor) *fusedOp {
	n := len(op.Steps)
	c := fusedCompiler{&fusedOp{partition: newPartition(op, cols), device: d}, op, make([]*place, n), make([]*tensor, n), make([]int, n)}
	for i, step := range op.Results {
		c.results[step] = &out[i]
	}
	for _, step := range op.Steps {
		for _, arg := range step.Args {
			c.reads[arg]++
		}
	}
	for i, step := range op.Steps {
		switch step.Kind {
		case plan.Literal:
			c.places[i] = &place{extent: single, tensor: []float32{step.Value}}
		case plan.Load:
			c.places[i] = c.load(in[step.Input], i)
		case plan.ColumnFold:
			fold := columnFold{step.Func, &place{invariant: true}, c.results[i].data}
			c.folds = append(c.folds, fold)
			c.emit(c.fold(opFoldColumn, step, fold.sums))
		default:
			c.compute(i)
		}
	}
	for _, t := range slices.Concat(in, out) {
		known := func(s []float32) bool { return &s[0] == &t.data[0] }
		if t.dtype == ir.F32 && t.size() == op.Shape.Size() && !slices.ContainsFunc(c.streams, known) {
			c.streams = append(c.streams, t.data)
		}
	}
	c.assignSlots()
	return c.fusedOp
}

// emit appends an instruction, and returns the place of its value.
func (c *fusedCompiler) emit(in instruction) *place {
	if in.dst != nil && in.dst.invariant && in.code != opFoldColumn {
		c.prologue = append(c.prologue, in)
	} else {
		c.body = append(c.body, in)
	}
	return in.dst
}

func (c *fusedCompiler) load(t tensor, step int) *place {
	p, shape := &place{}, c.op.ShapeOf(step)
	switch axes := plan.Axes(t.shape, shape); {
	case t.size() == c.op.Shape.Size():
	case t.size() == 1:
		p.extent = single
	case c.op.Steps[step].PerRow || len(axes) == 2 && axes[0] == plan.Axis{Size: c.cols, Stretched: true}:
		p.extent = perRow
	case len(axes) == 2 && axes[0] == plan.Axis{Size: c.cols} && c.blockRows == 1:
		p.extent = perColumn
	default:
		p.invariant = len(axes) == 2 && !axes[0].Stretched && c.cols%axes[0].Size == 0 && c.strip == c.cols
		return c.emit(instruction{code: opStretch, dst: p, from: c.device.newStretched(t, shape)})
	}
	if t.dtype == ir.F32 {
		p.tensor = t.data
		return p
	}
	p.invariant = p.extent == single
	return c.emit(instruction{code: opWiden, dst: p, halves: t.halves()})
}

// compute adds a Compute or a RowFold step, and stores its value if that is a result.
func (c *fusedCompiler) compute(i int) {
	step, result, dst := c.op.Steps[i], c.results[i], &place{}
	if step.PerRow {
		dst.extent = perRow
	}
	narrow := result != nil && result.dtype == ir.BF16
	if result != nil && !narrow {
		dst.tensor = result.data
	}
	switch x := c.places[step.Args[0]]; {
	case step.Kind == plan.RowFold:
		c.emit(c.fold(opFoldRow, step, dst))
	case step.Func == ir.Copy && narrow && c.reads[i] == 0 && x.extent == dst.extent:
		dst = x
	case step.Func == ir.Copy && result == nil && step.DType == ir.F32 && (x.invariant || x.extent != perElement):
		dst = x // A broadcast needs no copy of its own.
	default:
		c.emit(c.apply(step, dst))
	}
	if narrow {
		c.emit(instruction{code: opNarrow, x: dst, halves: result.halves()})
	}
	if step.DType == ir.BF16 && (c.reads[i] > 0 || !narrow) {
		c.emit(instruction{code: opRound, dst: dst})
	}
	c.places[i] = dst
}

// fills reports whether p has as many elements as a value of that extent.
func (p *place) fills(e extent) bool { return p.extent == e || p.extent == perColumn }

// spread returns a place where p's value has the given extent.
func (c *fusedCompiler) spread(p *place, to extent) *place {
	if p.fills(to) {
		return p
	}
	return c.emit(instruction{code: opSpread, dst: &place{extent: to, invariant: p.extent == single}, x: p})
}

// apply returns the instruction for a Compute step.
func (c *fusedCompiler) apply(step plan.Step, dst *place) instruction {
	var args [3]*place
	for j, arg := range step.Args {
		args[j] = c.places[arg]
	}
	if step.Func == ir.Add {
		for j, arg := range step.Args {
			if !args[1-j].fills(dst.extent) || !args[j].fills(dst.extent) {
				break
			}
			if product, ok := c.takeProduct(arg); ok {
				return instruction{code: opMulAdd, dst: dst, x: product.x, y: product.y, z: args[1-j]}
			}
		}
	}
	if (step.Func == ir.Add || step.Func == ir.Mul) && !args[0].fills(dst.extent) {
		args[0], args[1] = args[1], args[0]
	}
	switch {
	case step.Func == ir.Copy && !args[0].fills(dst.extent):
		return instruction{code: opSpread, dst: dst, x: args[0]}
	case kernel.HasByRow(step.Func) && !args[1].fills(dst.extent):
		return instruction{code: opByRow, f: step.Func, dst: dst, x: c.spread(args[0], dst.extent), y: args[1]}
	}
	for j := range step.Args {
		args[j] = c.spread(args[j], dst.extent)
	}
	return instruction{code: opMap, f: step.Func, dst: dst, x: args[0], y: args[1], z: args[2]}
}

// fold returns the instruction for a fold.
func (c *fusedCompiler) fold(code opcode, step plan.Step, dst *place) instruction {
	arg := step.Args[0]
	factors := c.op.Steps[arg].Args
	if step.Func == ir.Add && (code == opFoldColumn || len(factors) == 2 && factors[0] == factors[1]) {
		if product, ok := c.takeProduct(arg); ok {
			return instruction{code: code, dst: dst, x: product.x, y: product.y}
		}
	}
	return instruction{code: code, f: step.Func, dst: dst, x: c.spread(c.places[arg], perElement)}
}

// takeProduct removes and returns the last instruction, if it is the product that gives a step, which
// nothing else needs. Being the last, it has no store after it that might overwrite a factor.
func (c *fusedCompiler) takeProduct(step int) (_ instruction, ok bool) {
	if len(c.body) == 0 || c.op.Steps[step].Func != ir.Mul || c.reads[step] != 1 || c.results[step] != nil {
		return instruction{}, false
	}
	last := c.body[len(c.body)-1]
	if ok = last.dst == c.places[step] && last.f == ir.Mul && (last.code == opMap || last.code == opByRow); ok {
		c.body = c.body[:len(c.body)-1]
	}
	return last, ok
}

// assignSlots places values in scratch, reusing the slots of those that have been read for the last time.
func (c *fusedCompiler) assignSlots() {
	take := func(p *place, n int) { p.offset, c.scratch = c.scratch, c.scratch+roundUp(n, lineFloats) }
	for _, fold := range c.folds {
		take(fold.sums, c.blockRows*c.band)
	}
	for _, in := range c.prologue {
		take(in.dst, c.blockRows*c.strip)
	}
	inSlot := func(p *place) bool { return p != nil && p.tensor == nil && !p.invariant }
	for i, in := range c.body {
		for _, p := range [...]*place{in.dst, in.x, in.y, in.z} {
			if inSlot(p) {
				p.lastUse = i
			}
		}
	}
	var live []*place
	var free [numExtents][]int // A result may take the slot of an operand only if their elements match.
	for i, in := range c.body {
		live = slices.DeleteFunc(live, func(p *place) bool {
			dead := p.lastUse <= i && p != in.dst
			if dead {
				free[p.extent] = append(free[p.extent], p.offset)
			}
			return dead
		})
		if !inSlot(in.dst) || in.code == opRound {
			continue
		}
		if slots := &free[in.dst.extent]; len(*slots) > 0 {
			in.dst.offset, *slots = (*slots)[len(*slots)-1], (*slots)[:len(*slots)-1]
		} else {
			take(in.dst, c.blockRows*c.strip)
		}
		live = append(live, in.dst)
	}
}
