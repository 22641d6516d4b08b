package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

const (
	// A matmul works through a slab of a panel's rows at a time, which must stay
	// in the fastest cache. These bound its rows and its elements.
	maxDepth     = 256
	panelScratch = 128 * kernel.MaxPanelWidth

	// A block of rows should repay packing its panels, yet stay in the second cache.
	minBlockRows, maxBlockRows = 48, 480
	// minPieceFLOPs is the least arithmetic that is worth handing to a thread.
	minPieceFLOPs = 1 << 18
)

// A matrix is the right operand of a matmul, stored as it is or transposed.
type matrix struct {
	kernel.Rows
	transposed bool
}

// at returns the elements from one on.
func (b matrix) at(row, col int) []float32 {
	if b.transposed {
		row, col = col, row
	}
	return b.From(row, col).Data
}

// lines returns an offset in each cache line of a block of b. Where rows do not
// start on lines, the block before has brought in the first, so these are the rest.
func (b matrix) lines(rows, cols int) []int {
	if b.transposed {
		rows, cols = cols, rows
	}
	table := offsets(axis{rows, b.Stride}, axis{ceilDiv(cols, lineFloats), lineFloats})
	for i := range table {
		table[i] += lineFloats - 1
	}
	return table
}

// pack copies the rows [from, to) of one of b's panels to dst.
func (d *Device) pack(dst []float32, b matrix, p kernel.Panel, from, to int) {
	packed := kernel.Rows{Data: dst, Stride: p.Stride}
	if b.transposed {
		d.kernels.Transpose(p.Width, to-from, packed, b.From(p.From, from))
	} else {
		d.kernels.MapRows(ir.Copy, to-from, p.Width, packed, b.From(from, p.From))
	}
}

// multiply sets the columns p of c to a · b, and packs b into scratch as it goes.
func (d *Device) multiply(c kernel.Scattered, a kernel.Indexed, b matrix, p kernel.Panel, finish kernel.Finish, scratch []float32) {
	d.inSlabs(c, a, p, finish, func(from, to int) []float32 {
		d.pack(scratch, b, p, from, to)
		return scratch
	})
}

// multiplyPacked is multiply for a panel that is already packed.
func (d *Device) multiplyPacked(c kernel.Scattered, a kernel.Indexed, packed []float32, p kernel.Panel, finish kernel.Finish) {
	d.inSlabs(c, a, p, finish, func(from, _ int) []float32 { return packed[from*p.Stride:] })
}

func (d *Device) inSlabs(c kernel.Scattered, a kernel.Indexed, p kernel.Panel, finish kernel.Finish, panelRows func(from, to int) []float32) {
	cols := a.Cols
	slabs := slabsOf(len(cols), p)
	for slab := range slabs {
		from, to := part(slab, slabs, len(cols))
		a.Cols = cols[from:to]
		d.kernels.Multiply(c, a, p, panelRows(from, to), finishSlab(finish, slab, slabs))
	}
}

// slabsOf returns how many slabs a matmul of that depth takes with panels like p.
func slabsOf(depth int, p kernel.Panel) int {
	return ceilDiv(depth, min(maxDepth, panelScratch/p.Stride))
}

// finishSlab returns one slab's share of a matmul's finish.
func finishSlab(finish kernel.Finish, slab, slabs int) kernel.Finish {
	if slab > 0 {
		finish.Bias, finish.Accumulate = nil, true
	}
	finish.Relu = finish.Relu && slab == slabs-1
	return finish
}

func finishFor(e ir.Epilogue, in []tensor) kernel.Finish {
	finish := kernel.Finish{Relu: e.Relu}
	if e.Bias {
		finish.Bias = in[2].data
	}
	return finish
}

// offsets lists the positions of a grid with the given axes, outermost first.
func offsets(axes ...axis) []int {
	table := []int{0}
	for _, a := range axes {
		next := make([]int, 0, len(table)*a.size)
		for _, start := range table {
			for i := range a.size {
				next = append(next, start+i*a.stride)
			}
		}
		table = next
	}
	return table
}

// rowBlocks returns how many blocks to split rows into, so that the threads get
// equal shares when each block has that many other pieces.
func (d *Device) rowBlocks(rows, others int) int {
	blocks, threads := ceilDiv(rows, maxBlockRows), d.threads.size()
	for pieces := blocks * others; pieces%threads != 0 && pieces < 8*threads && rows/(blocks+1) >= minBlockRows; pieces += others {
		blocks++
	}
	return blocks
}

// rowBlock returns the i-th block of rows, split at whole tiles.
func rowBlock(i, blocks, rows int) (from, to int) {
	from, to = part(i, blocks, ceilDiv(rows, kernel.TileRows))
	return from * kernel.TileRows, min(to*kernel.TileRows, rows)
}

// A grid splits a matmul's result into blocks of rows and groups of panels.
type grid struct{ blocks, groups int }

// newGrid keeps a cell's operands in the second cache, and gives each thread as many cells.
func newGrid(rows, panels, panelWidth, threads int) grid {
	const maxCellRows, maxCellWidth, goodCellRows = 264, 256, 160
	g := grid{ceilDiv(rows, maxCellRows), ceilDiv(panels*panelWidth, maxCellWidth)}
	for g.cells()%threads != 0 && g.cells() < 8*threads {
		// Splitting rows comes first, since the ops around a matmul are split that way.
		switch height := rows / (g.blocks + 1); {
		case height >= goodCellRows || height >= minBlockRows && g.groups == panels:
			g.blocks++
		case g.groups < panels:
			g.groups++
		default:
			return g
		}
	}
	return g
}

func (g grid) cells() int { return g.blocks * g.groups }

// An outputBlock is a part of a matmul's result, which counts its rows through the whole batch.
type outputBlock struct{ row, rows, col, cols int }

// A blockEpilogue goes on with each block of a result as soon as that is final, while it is
// in the cache. The blocks depend on the number of threads.
type blockEpilogue struct {
	scratch int // elements
	do      func(b outputBlock, scratch []float32)
}

// matMul does op for each of a batch of pairs, which lie one after another.
func (d *Device) matMul(op ir.MatMul, batch int, in []tensor, out tensor) []job {
	return d.matMulThen(op, batch, in, out, blockEpilogue{})
}

func (d *Device) matMulThen(op ir.MatMul, batch int, in []tensor, out tensor, then blockEpilogue) []job {
	rows, k, n := op.Dims(in[0].shape, out.shape)
	m := rows / batch
	operands := func(pair int) (kernel.Rows, matrix) {
		return in[0].matrix().From(0, pair*m*k), matrix{in[1].matrix().From(0, pair*k*n), op.Form == ir.ABt}
	}
	_, b := operands(0)
	panels, finish := d.kernels.Panels(n), finishFor(op.Epilogue, in)
	widest := panels[len(panels)-1]
	g, slabs := newGrid(m, len(panels), widest.Stride, ceilDiv(d.threads.size(), batch)), slabsOf(k, widest)
	lines := b.lines(ceilDiv(k, slabs), widest.Stride)
	height := min(m, roundUp(ceilDiv(m, g.blocks), kernel.TileRows))

	// Reading down a column would miss the cache at every element, so a
	// transposed left operand is turned first, a slab at a time.
	rowStride, scratch := k, panelScratch
	if op.Form == ir.AtB {
		rowStride = maxDepth + lineFloats
		scratch += height * rowStride
	}
	aRows, aCols, cRows := offsets(axis{height, rowStride}), offsets(axis{maxDepth, 1}), offsets(axis{height, n})

	cell := func(pair, block, group int, scratch []float32) {
		left, b := operands(pair)
		top, bottom := rowBlock(block, g.blocks, m)
		first, end := part(group, g.groups, len(panels))
		c := kernel.Scattered{Data: out.data[(pair*m+top)*n:], Rows: cRows[:bottom-top]}
		for slab := range slabs {
			from, to := part(slab, slabs, k)
			a := kernel.Indexed{Rows: aRows[:bottom-top], Cols: aCols[:to-from]}
			if op.Form == ir.AtB {
				a.Data = scratch[panelScratch:]
				d.kernels.Transpose(to-from, bottom-top, kernel.Rows{Data: a.Data, Stride: rowStride}, left.From(from, top))
			} else {
				a.Data = left.From(top, from).Data
			}
			finish := finishSlab(finish, slab, slabs)
			for i, p := range panels[first:end] {
				switch finish.Ahead = (kernel.Lines{}); {
				case first+i+1 < end:
					finish.Ahead = kernel.Lines{Data: b.at(from, p.From+p.Width), Offsets: lines}
				case to < k:
					finish.Ahead = kernel.Lines{Data: b.at(to, panels[first].From), Offsets: lines}
				}
				d.pack(scratch, b, p, from, to)
				d.kernels.Multiply(c, a, p, scratch, finish)
			}
		}
		if then.do != nil {
			left, right := panels[first].From, panels[end-1].From+panels[end-1].Width
			then.do(outputBlock{pair*m + top, bottom - top, left, right - left}, scratch)
		}
	}
	cells := batch * g.cells()
	pieces := min(cells, ceilDiv(2*rows*k*n, minPieceFLOPs))
	return []job{{pieces, max(scratch, then.scratch), func(piece int, scratch []float32) {
		for i, end := part(piece, pieces, cells); i < end; i++ {
			cell(i/g.cells(), i%g.cells()/g.groups, i%g.groups, scratch)
		}
	}}}
}
