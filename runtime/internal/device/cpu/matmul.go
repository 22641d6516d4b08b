package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

const (
	// A matmul works through a slab of a panel's rows at a time. These bound its rows and its elements.
	maxDepth     = 384
	panelScratch = maxDepth * kernel.MaxPanelWidth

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

// lines returns an offset in each cache line of a block of b, which starts a multiple of unit into its rows.
func (b matrix) lines(rows, cols, unit int) []int {
	if b.transposed {
		rows, cols = cols, rows
	}
	if b.Stride%lineFloats != 0 || unit%lineFloats != 0 {
		cols += lineFloats - 1
	}
	return offsets(axis{rows, b.Stride}, axis{ceilDiv(cols, lineFloats), lineFloats})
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

// packed returns the rows [from, to) of a panel: in scratch, unless b already holds them that way.
func (d *Device) packed(scratch []float32, b matrix, p kernel.Panel, from, to int) []float32 {
	if !b.transposed && b.Stride == p.Stride && p.Width == p.Stride {
		return b.at(from, p.From)
	}
	d.pack(scratch, b, p, from, to)
	return scratch
}

// multiply sets the columns p of c to a · b, and packs b into scratch as it goes.
func (d *Device) multiply(c kernel.Scattered, a kernel.Indexed, b matrix, p kernel.Panel, finish kernel.Finish, scratch []float32) {
	d.multiplyFetching(c, a, b, p, finish, scratch, nil)
}

func (d *Device) multiplyFetching(c kernel.Scattered, a kernel.Indexed, b matrix, p kernel.Panel, finish kernel.Finish, scratch []float32, q *fetchQueue) {
	cols, slabs := a.Cols, slabsOf(len(a.Cols))
	for slab := range slabs {
		from, to := part(slab, slabs, len(cols))
		a.Cols = cols[from:to]
		d.multiplyTiles(c, a, p, d.packed(scratch, b, p, from, to), finishSlab(finish, slab, slabs), q)
	}
}

// multiplyPacked is multiply for a panel that is already packed.
func (d *Device) multiplyPacked(c kernel.Scattered, a kernel.Indexed, packed []float32, p kernel.Panel, finish kernel.Finish) {
	d.multiplyPackedFetching(c, a, packed, p, finish, nil)
}

func (d *Device) multiplyPackedFetching(c kernel.Scattered, a kernel.Indexed, packed []float32, p kernel.Panel, finish kernel.Finish, q *fetchQueue) {
	cols, slabs := a.Cols, slabsOf(len(a.Cols))
	for slab := range slabs {
		from, to := part(slab, slabs, len(cols))
		a.Cols = cols[from:to]
		d.multiplyTiles(c, a, p, packed[from*p.Stride:], finishSlab(finish, slab, slabs), q)
	}
}

// slabsOf returns how many slabs a matmul of that depth takes. That decides how its sums are rounded.
func slabsOf(depth int) int { return ceilDiv(depth, maxDepth) }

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
