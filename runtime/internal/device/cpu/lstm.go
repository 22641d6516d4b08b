package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// The gates of an LSTM, in their order along the last axis.
const (
	inputGate = iota
	forgetGate
	candidate
	outputGate
	numGates
)

// gates returns the cell's part of each gate.
func (c cell) gates(r kernel.Rows, units int) (gates [numGates]kernel.Rows) {
	for g := range gates {
		gates[g] = c.of(r).From(0, g*units)
	}
	return gates
}

func (d *Device) lstm(in, out []tensor, left recurrent) []job {
	x, w, y, sides := in[0], in[1], out[0], out[1:]
	gates, cells, previous := sides[ir.LSTMGates], sides[ir.LSTMCells], sides[ir.LSTMPrevious]
	batch, times, units := y.shape[0], y.shape[1], y.shape[2]
	m := d.newGateMatMul(left, gates, units,
		newSequence(gates, units, 0), newSequence(x, units, 0), newSequence(cells, units, 1), newSequence(y, units, 0), newSequence(previous, units, 1))

	jobs := []job{d.overCells(batch, m.panels, func(c cell, _, _ kernel.Rows) {
		c.set(c.of(previous.at(0)), ir.Copy, c.of(in[2].matrix()))
		left.ready(c, 0)
		c.set(c.of(cells.at(0)), ir.Copy, c.of(in[3].matrix()))
		m.packWeights(c, w)
	})}
	return append(jobs, d.overTimes(times, batch, m.panels, len(w.data), func(c cell, t int, a, _ kernel.Rows) {
		nextH := sides[ir.LSTMLastH].matrix()
		if t+1 < times {
			nextH = previous.at(t + 1)
		}
		gate, projected := c.gates(gates.at(t), units), c.gates(x.at(t), units)
		m.multiply(c, t)
		for g, activation := range [numGates]ir.Func{ir.Sigmoid, ir.Sigmoid, ir.Tanh, ir.Sigmoid} {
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
	})...)
}

func (d *Device) lstmGrad(in, out []tensor, left recurrent) []job {
	dy, w, gates, cells, dx, dState := in[0], in[1], in[2], in[3], out[0], out[1]
	times, units := dy.shape[1], dy.shape[2]
	touched := []sequence{newSequence(gates, units, 0), newSequence(dx, units, 0), newSequence(cells, units, 0)}
	return d.backThroughTime(dy, w, left, touched, func(c cell, t int, dh, a kernel.Rows) {
		gate, dGate, dc := c.gates(gates.at(t), units), c.gates(dx.at(t), units), c.of(dState.matrix())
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
	})
}
