package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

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

// An outputBlock is a part of a result, whose rows are counted through all axes but the last.
type outputBlock struct{ row, rows, col, cols int }

// A blockEpilogue goes on with each block of a result as soon as that is final, while it is
// in the cache. The blocks depend on the number of threads.
type blockEpilogue struct {
	scratch int // elements
	do      func(b outputBlock, scratch []float32)
}

func (e blockEpilogue) after(b outputBlock, scratch []float32) {
	if e.do != nil {
		e.do(b, scratch)
	}
}

// matMul does op for each of a batch of pairs, which lie one after another.
func (d *Device) matMul(op ir.MatMul, batch int, in []tensor, out tensor) []job {
	return d.matMulThen(op, batch, in, out, blockEpilogue{})
}

func (d *Device) matMulThen(op ir.MatMul, batch int, in []tensor, out tensor, then blockEpilogue) []job {
	rows, k, n := op.Dims(in[0].shape, out.shape)
	finish := finishFor(op.Epilogue, in)
	shares := depthShares(rows, k, n)
	if op.Form != ir.AtB || batch > 1 || op.Epilogue != (ir.Epilogue{}) || shares == 1 {
		return []job{d.newBlockedMatMul(op.Form, batch, rows/batch, k, n, in, finish).storedJob(in, out, func() []float32 { return out.data }, then)}
	}
	d.share(shares * rows * n)
	partials := d.newBlockedMatMul(ir.AtB, shares, rows, k/shares, n, in, finish).storedJob(in, tensor{}, func() []float32 { return d.shared }, blockEpilogue{})
	return []job{partials, overItems(rows, shares*n, max(then.scratch, n, pieceSize), func(from, to int, scratch []float32) {
		total := out.target(from*n, (to-from)*n, scratch)
		d.foldRows(ir.Add, total, kernel.Rows{Data: d.shared[from*n:], Stride: rows * n}, shares)
		d.save(out, from*n, total)
		then.after(outputBlock{from, to - from, 0, n}, scratch)
	})}
}

// depthShares returns into how many equal shares to split the depth of aᵀ · b. Where the result is small, as
// a weight's gradient often is, each thread then reads only the rows that it has just written.
func depthShares(m, k, n int) int {
	const maxShares, minDepth, maxPartials = 16, 256, 1 << 17
	shares := 1
	for next := 2; next <= maxShares && k%next == 0 && k/next >= minDepth && next*m*n <= maxPartials; next *= 2 {
		shares = next
	}
	return shares
}

// A blockedMatMul multiplies a batch of pairs, which lie one after another. Each cell of the result stays in the
// second cache while the slabs of the depth add to it. The kernel meanwhile fetches what will be read next.
type blockedMatMul struct {
	*Device
	grid
	batch, m, k, n, slabs int
	left, right           matrix
	panels                [][]kernel.Panel // of each group
	finish                kernel.Finish

	aRows, aCols, cRows  []int
	leftLines            []int // of a slab of a cell
	rightLines, outLines []int // of a panel
	copyStride           int   // if set, each slab of the left operand is copied to rows this far apart
}

func (d *Device) newBlockedMatMul(form ir.Form, batch, m, k, n int, in []tensor, finish kernel.Finish) *blockedMatMul {
	b := &blockedMatMul{
		Device: d, batch: batch, m: m, k: k, n: n, finish: finish,
		left: matrix{in[0].matrix(), form == ir.AtB}, right: matrix{in[1].matrix(), form == ir.ABt},
	}
	panels := d.kernels.Panels(n)
	widest := panels[len(panels)-1].Stride
	b.grid, b.slabs = newGrid(m, len(panels), widest, ceilDiv(d.threads.size(), batch)), slabsFor(form, k)
	for i := range b.groups {
		b.panels = append(b.panels, d.panelsOfGroup(i, b.groups, n))
	}
	height, depth := min(m, roundUp(ceilDiv(m, b.blocks), kernel.TileRows)), ceilDiv(k, b.slabs)
	b.leftLines, b.rightLines = b.left.lines(height, depth, depth), b.right.lines(depth, widest, widest)
	b.outLines = matrix{Rows: kernel.Rows{Stride: n}}.lines(height, widest, widest)
	rowStride, colStride := k, 1
	if form == ir.AtB {
		rowStride, colStride = 1, m
		// Rows that are a multiple of a large power of two apart crowd a few sets of a cache. A wide
		// panel takes long enough with each row to read it from the second cache, which has more sets.
		if len(panels) > 1 && (m%2048 == 0 || m%256 == 0 && d.kernels.Lanes() < lineFloats) {
			b.copyStride = (ceilDiv(height, lineFloats) | 1) * lineFloats
			colStride = b.copyStride
		}
	}
	b.aRows, b.aCols, b.cRows = offsets(axis{height, rowStride}), offsets(axis{depth, colStride}), offsets(axis{height, n})
	return b
}

// slabsFor is slabsOf for a layer's matmul. A sum's rounding error grows with both its depth and that of its
// slabs, so a deep one takes shallow slabs: without them GPT-2's logits are three times as far off.
// The gradient of a weight, whose form is AtB, is noisy anyway.
func slabsFor(form ir.Form, depth int) int {
	const shallow = 128
	if form == ir.AtB || depth <= maxDepth {
		return slabsOf(depth)
	}
	return ceilDiv(depth, shallow)
}

// panelsOfGroup splits n columns into nearly equal groups of whole vectors, and one of those into panels.
func (d *Device) panelsOfGroup(i, groups, n int) []kernel.Panel {
	lanes := d.kernels.Lanes()
	from, to := part(i, groups, ceilDiv(n, lanes))
	panels := d.kernels.Panels(min(to*lanes, n) - from*lanes)
	for j := range panels {
		panels[j].From += from * lanes
	}
	return panels
}

// A slab is some of the depth of one cell.
type slab struct {
	pair, top, rows, from, to int
	panels                    []kernel.Panel
	left, right               matrix // of the pair
}

func (b *blockedMatMul) slab(cell, i int) slab {
	s := slab{pair: cell / b.cells(), left: b.left, right: b.right}
	top, bottom := rowBlock(cell%b.cells()/b.groups, b.blocks, b.m)
	s.top, s.rows, s.panels = top, bottom-top, b.panels[cell%b.groups]
	s.from, s.to = part(i, b.slabs, b.k)
	s.left.Data, s.right.Data = s.left.Data[s.pair*b.m*b.k:], s.right.Data[s.pair*b.k*b.n:]
	return s
}

// job asks for the result's memory as it runs.
func (b *blockedMatMul) job(out func() []float32, then blockEpilogue) job {
	return b.overSlabs(out, panelScratch+len(b.aCols)*b.copyStride, b.multiplySlab, then)
}

// A slabWork adds the products of a slab to its cell.
type slabWork func(out []float32, s, next slab, finish kernel.Finish, scratch []float32)

func (b *blockedMatMul) overSlabs(out func() []float32, scratch int, multiply slabWork, then blockEpilogue) job {
	cells := b.batch * b.cells()
	pieces := min(cells, ceilDiv(2*b.batch*b.m*b.k*b.n, minPieceFLOPs))
	return job{pieces, max(scratch, then.scratch), func(piece int, scratch []float32) {
		for cell, end := part(piece, pieces, cells); cell < end; cell++ {
			s := b.slab(cell, 0)
			last := s.panels[len(s.panels)-1]
			block := outputBlock{s.pair*b.m + s.top, s.rows, s.panels[0].From, last.From + last.Width - s.panels[0].From}
			for i := range b.slabs {
				// A thread mostly goes on to the next cell.
				next := b.slab((cell+(i+1)/b.slabs)%cells, (i+1)%b.slabs)
				multiply(out(), s, next, finishSlab(b.finish, i, b.slabs), scratch)
				s = next
			}
			then.after(block, scratch)
		}
	}}
}

// leftOf returns where the kernel reads a slab of the left operand.
func (b *blockedMatMul) leftOf(s slab, scratch []float32) kernel.Indexed {
	a := kernel.Indexed{Data: s.left.at(s.top, s.from), Rows: b.aRows[:s.rows], Cols: b.aCols[:s.to-s.from]}
	if b.copyStride > 0 {
		copied := kernel.Rows{Data: scratch[panelScratch:], Stride: b.copyStride}
		b.kernels.MapRows(ir.Copy, s.to-s.from, s.rows, copied, kernel.Rows{Data: a.Data, Stride: b.m})
		a.Data = copied.Data
	}
	return a
}

func (b *blockedMatMul) multiplySlab(out []float32, s, next slab, finish kernel.Finish, scratch []float32) {
	a, leftLines := b.leftOf(s, scratch), b.leftLines
	if next.pair == s.pair && next.top == s.top && next.from == s.from {
		leftLines = nil
	}
	c := kernel.Scattered{Data: out[(s.pair*b.m+s.top)*b.n:], Rows: b.cRows[:s.rows]}
	for i, p := range s.panels {
		then, column := &s, p.From+p.Width // where the next panel is
		if i+1 == len(s.panels) {
			then, column = &next, next.panels[0].From
		}
		var q fetchQueue
		q.add(then.right.at(then.from, column), b.rightLines)
		from, to := part(i, len(s.panels), len(leftLines))
		q.add(next.left.at(next.top, next.from), leftLines[from:to])
		if then.from == 0 {
			q.add(out[(then.pair*b.m+then.top)*b.n+column:], b.outLines)
		}
		q.spread(s.rows / kernel.TileRows)
		b.multiplyTiles(c, a, p, b.packed(scratch, s.right, p, s.from, s.to), finish, &q)
	}
}
