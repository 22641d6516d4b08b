package cpu

import (
	"github.com/lingo/lingo/runtime/internal/cpu/kernel"
	"github.com/lingo/lingo/runtime/internal/ir"
)

const (
	// maxDepth is how many rows of a panel a product works through at a time.
	maxDepth = 256
	// panelScratch holds that many rows of any panel.
	panelScratch = maxDepth * kernel.MaxPanelWidth

	// A block of rows should repay packing its panels, yet stay in the second cache.
	minBlockRows, maxBlockRows = 48, 480
	// minPieceFLOPs is the least arithmetic that is worth handing to a thread.
	minPieceFLOPs = 1 << 18
)

// A matrix is the right operand of a product, stored as it is or transposed.
type matrix struct {
	kernel.Rows
	transposed bool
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
	d.inBlocks(c, a, p, finish, func(from, to int) []float32 {
		d.pack(scratch, b, p, from, to)
		return scratch
	})
}

// multiplyPacked is multiply for a panel that is already packed.
func (d *Device) multiplyPacked(c kernel.Scattered, a kernel.Indexed, packed []float32, p kernel.Panel, finish kernel.Finish) {
	d.inBlocks(c, a, p, finish, func(from, _ int) []float32 { return packed[from*p.Stride:] })
}

func (d *Device) inBlocks(c kernel.Scattered, a kernel.Indexed, p kernel.Panel, finish kernel.Finish, panelRows func(from, to int) []float32) {
	cols := a.Cols
	blocks := ceilDiv(len(cols), maxDepth)
	for i := range blocks {
		from, to := part(i, blocks, len(cols))
		a.Cols = cols[from:to]
		f := kernel.Finish{Accumulate: finish.Accumulate || i > 0, Relu: finish.Relu && i == blocks-1}
		if i == 0 {
			f.Bias = finish.Bias
		}
		d.kernels.Multiply(c, a, p, panelRows(from, to), f)
	}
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

// rowBlocks returns how many blocks to cut rows into, so that the threads get
// equal shares when each block has that many other pieces.
func (d *Device) rowBlocks(rows, others int) int {
	blocks, threads := ceilDiv(rows, maxBlockRows), d.team.size()
	for pieces := blocks * others; pieces%threads != 0 && pieces < 8*threads && rows/(blocks+1) >= minBlockRows; pieces += others {
		blocks++
	}
	return blocks
}

// rowBlock returns the i-th block of rows, cut at whole tiles.
func rowBlock(i, blocks, rows int) (from, to int) {
	from, to = part(i, blocks, ceilDiv(rows, kernel.TileRows))
	return from * kernel.TileRows, min(to*kernel.TileRows, rows)
}

func (d *Device) matMul(op ir.MatMul, in []tensor, out tensor) []job {
	m, k, n := op.Dims(in[0].shape, out.shape)
	rowStride, colStride := k, 1
	if op.Form == ir.AtB {
		rowStride, colStride = 1, m
	}
	b := matrix{kernel.Rows{Data: in[1].data, Stride: in[1].shape.Last()}, op.Form == ir.ABt}
	panels, finish := d.kernels.Panels(n), finishFor(op.Epilogue, in)
	blocks := d.rowBlocks(m, len(panels))
	height := min(m, roundUp(ceilDiv(m, blocks), kernel.TileRows))
	aRows, aCols, cRows := offsets(axis{height, rowStride}), offsets(axis{k, colStride}), offsets(axis{height, n})

	tiles := blocks * len(panels)
	pieces := min(tiles, ceilDiv(2*m*k*n, minPieceFLOPs))
	return []job{{pieces, panelScratch, func(piece int, scratch []float32) {
		for tile, end := part(piece, pieces, tiles); tile < end; tile++ {
			from, to := rowBlock(tile/len(panels), blocks, m)
			a := kernel.Indexed{Data: in[0].data[from*rowStride:], Rows: aRows[:to-from], Cols: aCols}
			c := kernel.Scattered{Data: out.data[from*n:], Rows: cRows[:to-from]}
			d.multiply(c, a, b, panels[tile%len(panels)], finish, scratch)
		}
	}}}
}
