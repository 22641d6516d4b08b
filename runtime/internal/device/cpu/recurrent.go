package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// Each time of a recurrent op is a job. Its pieces are ranges of the units, so that a
// thread's share of the weights, packed once, stays in its cache throughout.

// A cell is one piece of one time: some rows of the batch, and a panel of the units.
type cell struct {
	kernels     *kernel.Set
	first, rows int
	kernel.Panel
}

// of returns the cell's part of a matrix with a column for each unit.
func (c cell) of(r kernel.Rows) kernel.Rows { return r.From(c.first, c.From) }

func (c cell) set(dst kernel.Rows, f ir.Func, args ...kernel.Rows) {
	c.kernels.MapRows(f, c.rows, c.Width, dst, args...)
}

// overCells returns a job over the cells of one time. They get two matrices of scratch.
func (d *Device) overCells(batch int, panels []kernel.Panel, do func(c cell, a, b kernel.Rows)) job {
	blocks := d.rowBlocks(batch, len(panels))
	size := roundUp(ceilDiv(batch, blocks), kernel.TileRows) * kernel.MaxPanelWidth
	return job{blocks * len(panels), 2 * size, func(piece int, scratch []float32) {
		first, end := rowBlock(piece%blocks, blocks, batch)
		do(cell{d.kernels, first, end - first, panels[piece/blocks]},
			kernel.Rows{Data: scratch, Stride: kernel.MaxPanelWidth}, kernel.Rows{Data: scratch[size:], Stride: kernel.MaxPanelWidth})
	}}
}

// A gateMatMul multiplies the state at each time by the recurrent weights, into gates [B T G·H].
type gateMatMul struct {
	*Device
	left                  recurrent
	gates                 tensor
	panels                []kernel.Panel
	units, depth, perGate int
	hRows, gateRows, cols []int
}

func (d *Device) newGateMatMul(left recurrent, gates tensor, units int) *gateMatMul {
	batch, times, width := gates.shape[0], gates.shape[1], gates.shape[2]
	panels, depth := d.kernels.Panels(units), left.shape.Last()
	perGate := packedSize(panels, depth)
	d.share(width / units * perGate)
	return &gateMatMul{
		Device: d, left: left, gates: gates, panels: panels, units: units, depth: depth, perGate: perGate,
		hRows: offsets(axis{batch, times * depth}), gateRows: offsets(axis{batch, times * width}), cols: offsets(axis{depth, 1}),
	}
}

// packWeights packs a cell's panel of each gate, unless a cell with earlier rows does.
func (m *gateMatMul) packWeights(c cell, w tensor) {
	for g := 0; c.first == 0 && g*m.units < m.gates.shape[2]; g++ {
		m.pack(m.shared[g*m.perGate+c.From*m.depth:], matrix{Rows: w.matrix().From(0, g*m.units)}, c.Panel, 0, m.depth)
	}
}

// multiply sets a cell's part of gate g at time t.
func (m *gateMatMul) multiply(c cell, t, g int) {
	h := kernel.Indexed{Data: m.left.at(t).From(c.first, 0).Data, Rows: m.hRows[:c.rows], Cols: m.cols}
	sums := kernel.Scattered{Data: m.gates.at(t).From(c.first, g*m.units).Data, Rows: m.gateRows[:c.rows]}
	m.multiplyPacked(sums, h, m.shared[g*m.perGate+c.From*m.depth:], c.Panel, kernel.Finish{})
}

// backThroughTime returns the jobs of a backward pass. From the last time on, step gets dh, which
// is dy plus the next time of left times the transposed weights, and must set its part of left.
func (d *Device) backThroughTime(dy, w tensor, left recurrent, step func(c cell, t int, dh, scratch kernel.Rows)) []job {
	batch, times, units := dy.shape[0], dy.shape[1], dy.shape[2]
	panels, depth := d.kernels.Panels(units), left.shape.Last()
	d.share(packedSize(panels, depth))
	dxRows, dhRows, cols := offsets(axis{batch, times * depth}), offsets(axis{batch, kernel.MaxPanelWidth}), offsets(axis{depth, 1})

	jobs := []job{{pieces: len(panels), do: func(i int, _ []float32) {
		d.pack(d.shared[panels[i].From*depth:], matrix{w.matrix(), true}, panels[i], 0, depth)
	}}}
	for t := times - 1; t >= 0; t-- {
		jobs = append(jobs, d.overCells(batch, panels, func(c cell, dh, a kernel.Rows) {
			c.set(dh, ir.Copy, c.of(dy.at(t)))
			if t+1 < times {
				later := kernel.Indexed{Data: left.at(t+1).From(c.first, 0).Data, Rows: dxRows[:c.rows], Cols: cols}
				sums, own := kernel.Scattered{Data: dh.Data, Rows: dhRows[:c.rows]}, kernel.Panel{Width: c.Width, Stride: c.Stride}
				d.multiplyPacked(sums, later, d.shared[c.From*depth:], own, kernel.Finish{Accumulate: true})
			}
			step(c, t, dh, a)
			left.ready(c, t)
		}))
	}
	return jobs
}
