package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// The rows of a batch never meet, so a thread can take some of them through all times. That needs enough
// rows to repay reading all the weights. Otherwise each time is a job, whose pieces are ranges of the
// units, so that a thread's share of the weights, packed once, stays in its cache throughout.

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
		do(cell{d.kernels, first, end - first, panels[piece/blocks]}, cellScratch(scratch), cellScratch(scratch[size:]))
	}}
}

// overTimes returns the jobs that call do on each cell, for one step after another.
func (d *Device) overTimes(steps, batch int, panels []kernel.Panel, weights int, do func(c cell, step int, a, b kernel.Rows)) (jobs []job) {
	const cachedWeights = 180_000 // elements
	threads := d.threads.size()
	if rows := batch / threads; rows < minBlockRows && (rows < kernel.TileRows || weights > cachedWeights) {
		for step := range steps {
			jobs = append(jobs, d.overCells(batch, panels, func(c cell, a, b kernel.Rows) { do(c, step, a, b) }))
		}
		return jobs
	}
	blocks := roundUp(ceilDiv(batch, maxBlockRows), threads)
	size := ceilDiv(batch, blocks) * kernel.MaxPanelWidth
	return []job{{blocks, 2 * size, func(block int, scratch []float32) {
		first, end := part(block, blocks, batch)
		for step := range steps {
			for _, p := range panels {
				do(cell{d.kernels, first, end - first, p}, step, cellScratch(scratch), cellScratch(scratch[size:]))
			}
		}
	}}}
}

func cellScratch(scratch []float32) kernel.Rows {
	return kernel.Rows{Data: scratch, Stride: kernel.MaxPanelWidth}
}

// A sequence is a tensor [B T gates·H] that the cells touch, a few lines in each row.
type sequence struct {
	tensor
	lines []int // of all rows of a cell
	ahead int   // how much later the time is than the cell's
}

func newSequence(t tensor, units, ahead int) sequence {
	cell := matrix{Rows: kernel.Rows{Stride: units}}.lines(t.shape[2]/units, min(units, kernel.MaxPanelWidth), 0)
	s := sequence{tensor: t, ahead: ahead}
	for row := range t.shape[0] {
		for _, line := range cell {
			s.lines = append(s.lines, row*t.shape[1]*t.shape[2]+line)
		}
	}
	return s
}

// fetching returns a queue of what a cell touches at time t.
func (c cell) fetching(sequences []sequence, t, tiles int) (q fetchQueue) {
	for _, s := range sequences {
		if t+s.ahead < s.shape[1] {
			q.add(c.of(s.at(t+s.ahead)).Data, s.lines[:len(s.lines)/s.shape[0]*c.rows])
		}
	}
	q.spread(tiles)
	return q
}

// A gateMatMul multiplies the state at each time by the recurrent weights, into gates [B T G·H].
type gateMatMul struct {
	*Device
	left                  recurrent
	gates                 tensor
	panels                []kernel.Panel
	units, depth, perGate int
	hRows, gateRows, cols []int
	touched               []sequence
}

func (d *Device) newGateMatMul(left recurrent, gates tensor, units int, touched ...sequence) *gateMatMul {
	batch, times, width := gates.shape[0], gates.shape[1], gates.shape[2]
	panels, depth := d.kernels.Panels(units), left.shape.Last()
	perGate := packedSize(panels, depth)
	d.share(width / units * perGate)
	return &gateMatMul{
		Device: d, left: left, gates: gates, panels: panels, units: units, depth: depth, perGate: perGate, touched: touched,
		hRows: offsets(axis{batch, times * depth}), gateRows: offsets(axis{batch, times * width}), cols: offsets(axis{depth, 1}),
	}
}

// packWeights packs a cell's panel of each gate, unless a cell with earlier rows does.
func (m *gateMatMul) packWeights(c cell, w tensor) {
	for g := 0; c.first == 0 && g*m.units < m.gates.shape[2]; g++ {
		m.pack(m.shared[g*m.perGate+c.From*m.depth:], matrix{Rows: w.matrix().From(0, g*m.units)}, c.Panel, 0, m.depth)
	}
}

// multiply sets a cell's part of the gates at time t.
func (m *gateMatMul) multiply(c cell, t int) {
	h := kernel.Indexed{Data: m.left.at(t).From(c.first, 0).Data, Rows: m.hRows[:c.rows], Cols: m.cols}
	gates := m.gates.shape[2] / m.units
	q := c.fetching(m.touched, t, gates*tilesOf(c.rows, m.depth, m.panels[:1]))
	for g := range gates {
		sums := kernel.Scattered{Data: m.gates.at(t).From(c.first, g*m.units).Data, Rows: m.gateRows[:c.rows]}
		m.multiplyPackedFetching(sums, h, m.shared[g*m.perGate+c.From*m.depth:], c.Panel, kernel.Finish{}, &q)
	}
}

// backThroughTime returns the jobs of a backward pass. From the last time on, step gets dh, which
// is dy plus the next time of left times the transposed weights, and must set its part of left.
func (d *Device) backThroughTime(dy, w tensor, left recurrent, touched []sequence, step func(c cell, t int, dh, scratch kernel.Rows)) []job {
	batch, times, units := dy.shape[0], dy.shape[1], dy.shape[2]
	panels, depth := d.kernels.Panels(units), left.shape.Last()
	d.share(packedSize(panels, depth))
	dxRows, dhRows, cols := offsets(axis{batch, times * depth}), offsets(axis{batch, kernel.MaxPanelWidth}), offsets(axis{depth, 1})

	jobs := []job{{pieces: len(panels), do: func(i int, _ []float32) {
		d.pack(d.shared[panels[i].From*depth:], matrix{w.matrix(), true}, panels[i], 0, depth)
	}}}
	return append(jobs, d.overTimes(times, batch, panels, units*depth, func(c cell, done int, dh, a kernel.Rows) {
		t := times - 1 - done
		c.set(dh, ir.Copy, c.of(dy.at(t)))
		if t+1 < times {
			later := kernel.Indexed{Data: left.at(t+1).From(c.first, 0).Data, Rows: dxRows[:c.rows], Cols: cols}
			sums, own := kernel.Scattered{Data: dh.Data, Rows: dhRows[:c.rows]}, kernel.Panel{Width: c.Width, Stride: c.Stride}
			q := c.fetching(touched, t, tilesOf(c.rows, depth, panels[:1]))
			d.multiplyPackedFetching(sums, later, d.shared[c.From*depth:], own, kernel.Finish{Accumulate: true}, &q)
		}
		step(c, t, dh, a)
		left.ready(c, t)
	})...)
}
