package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// Each time of an LSTM is a job. Its pieces are ranges of the units, so that a
// thread's share of the weights, packed once, stays in its cache throughout.

// The gates, in their order along the last axis.
const (
	inputGate = iota
	forgetGate
	candidate
	outputGate
	numGates
)

// A cell is one piece of one time: some rows of the batch, and a panel of the units.
type cell struct {
	kernels     *kernel.Set
	first, rows int
	kernel.Panel
}

// of returns the cell's part of a matrix with a column for each unit.
func (c cell) of(r kernel.Rows) kernel.Rows { return r.From(c.first, c.From) }

// gates returns the cell's part of each gate.
func (c cell) gates(r kernel.Rows, units int) (gates [numGates]kernel.Rows) {
	for g := range gates {
		gates[g] = c.of(r).From(0, g*units)
	}
	return gates
}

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

func (d *Device) lstm(in, out []tensor, left recurrent) []job {
	x, w, y, sides := in[0], in[1], out[0], out[1:]
	gates, cells, previous := sides[ir.LSTMGates], sides[ir.LSTMCells], sides[ir.LSTMPrevious]
	batch, times, units := y.shape[0], y.shape[1], y.shape[2]
	panels, depth := d.kernels.Panels(units), left.shape.Last()
	perGate := packedSize(panels, depth)
	d.share(numGates * perGate)
	hRows, gateRows, cols := offsets(axis{batch, times * depth}), offsets(axis{batch, numGates * times * units}), offsets(axis{depth, 1})

	jobs := []job{d.overCells(batch, panels, func(c cell, _, _ kernel.Rows) {
		c.set(c.of(previous.at(0)), ir.Copy, c.of(in[2].matrix()))
		left.ready(c, 0)
		c.set(c.of(cells.at(0)), ir.Copy, c.of(in[3].matrix()))
		for g := 0; c.first == 0 && g < numGates; g++ {
			d.pack(d.shared[g*perGate+c.From*depth:], matrix{Rows: w.matrix().From(0, g*units)}, c.Panel, 0, depth)
		}
	})}
	for t := range times {
		nextH := sides[ir.LSTMLastH].matrix()
		if t+1 < times {
			nextH = previous.at(t + 1)
		}
		jobs = append(jobs, d.overCells(batch, panels, func(c cell, a, _ kernel.Rows) {
			gate, projected := c.gates(gates.at(t), units), c.gates(x.at(t), units)
			h := kernel.Indexed{Data: left.at(t).From(c.first, 0).Data, Rows: hRows[:c.rows], Cols: cols}
			for g, activation := range [numGates]ir.Func{ir.Sigmoid, ir.Sigmoid, ir.Tanh, ir.Sigmoid} {
				sums := kernel.Scattered{Data: gates.at(t).From(c.first, g*units).Data, Rows: gateRows[:c.rows]}
				d.multiplyPacked(sums, h, d.shared[g*perGate+c.From*depth:], c.Panel, kernel.Finish{})
				c.set(gate[g], ir.Add, gate[g], projected[g])
				c.set(gate[g], activation, gate[g])
			}
			state := c.of(cells.at(t + 1))
			c.set(a, ir.Mul, gate[inputGate], gate[candidate])
			c.set(state, ir.Mul, gate[forgetGate], c.of(cells.at(t)))
			c.set(state, ir.Add, state, a)
			c.set(a, ir.Tanh, state)
			c.set(c.of(y.at(t)), ir.Mul, gate[outputGate], a)
			c.set(c.of(nextH), ir.Copy, c.of(y.at(t)))
			if t+1 == times {
				c.set(c.of(sides[ir.LSTMLastC].matrix()), ir.Copy, state)
			} else {
				left.ready(c, t+1)
			}
		}))
	}
	return jobs
}

func (d *Device) lstmGrad(in, out []tensor, left recurrent) []job {
	dy, w, gates, cells, dx, dState := in[0], in[1], in[2], in[3], out[0], out[1]
	batch, times, units := dy.shape[0], dy.shape[1], dy.shape[2]
	panels, depth := d.kernels.Panels(units), left.shape.Last()
	d.share(packedSize(panels, depth))
	dxRows, dhRows, cols := offsets(axis{batch, times * depth}), offsets(axis{batch, kernel.MaxPanelWidth}), offsets(axis{depth, 1})

	jobs := []job{{pieces: len(panels), do: func(i int, _ []float32) {
		d.pack(d.shared[panels[i].From*depth:], matrix{w.matrix(), true}, panels[i], 0, depth)
	}}}
	for t := times - 1; t >= 0; t-- {
		jobs = append(jobs, d.overCells(batch, panels, func(c cell, dh, a kernel.Rows) {
			gate, dGate, dc := c.gates(gates.at(t), units), c.gates(dx.at(t), units), c.of(dState.matrix())
			c.set(dh, ir.Copy, c.of(dy.at(t)))
			if t+1 < times {
				later := kernel.Indexed{Data: left.at(t+1).From(c.first, 0).Data, Rows: dxRows[:c.rows], Cols: cols}
				sums, own := kernel.Scattered{Data: dh.Data, Rows: dhRows[:c.rows]}, kernel.Panel{Width: c.Width, Stride: c.Stride}
				d.multiplyPacked(sums, later, d.shared[c.From*depth:], own, kernel.Finish{Accumulate: true})
			}
			// through sets a gate's gradient, given that its output is multiplied by factor.
			through := func(g int, slope ir.Func, grad, factor kernel.Rows) {
				c.set(dGate[g], ir.Mul, grad, factor)
				c.set(dGate[g], slope, gate[g], dGate[g])
			}
			c.set(a, ir.Tanh, c.of(cells.at(t+1)))
			through(outputGate, ir.SigmoidGrad, dh, a)
			c.set(dh, ir.Mul, dh, gate[outputGate])
			c.set(a, ir.TanhGrad, a, dh)
			if t+1 < times {
				c.set(a, ir.Add, a, dc)
			}
			through(inputGate, ir.SigmoidGrad, a, gate[candidate])
			through(forgetGate, ir.SigmoidGrad, a, c.of(cells.at(t)))
			through(candidate, ir.TanhGrad, a, gate[inputGate])
			c.set(dc, ir.Mul, a, gate[forgetGate])
			left.ready(c, t)
		}))
	}
	return jobs
}
