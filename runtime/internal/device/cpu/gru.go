package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// The gates of a GRU, in their order along the last axis.
const (
	resetGate = iota
	updateGate
	gruCandidate
	gruGates
)

func (d *Device) gru(in, out []tensor, left recurrent) []job {
	x, w, biases, y, sides := in[0], in[1], kernel.Rows{Data: in[2].data}, out[0], out[1:]
	gates, kept, previous := sides[ir.GRUGates], sides[ir.GRURecurrent], sides[ir.GRUPrevious]
	batch, times, units := y.shape[0], y.shape[1], y.shape[2]
	m := d.newGateMatMul(left, gates, units,
		newSequence(gates, units, 0), newSequence(x, units, 0), newSequence(kept, units, 0), newSequence(y, units, 0), newSequence(previous, units, 1))

	jobs := []job{d.overCells(batch, m.panels, func(c cell, _, _ kernel.Rows) {
		c.set(c.of(previous.at(0)), ir.Copy, c.of(in[3].matrix()))
		left.ready(c, 0)
		m.packWeights(c, w)
	})}
	return append(jobs, d.overTimes(times, batch, m.panels, len(w.data), func(c cell, t int, a, _ kernel.Rows) {
		next := sides[ir.GRULast].matrix()
		if t+1 < times {
			next = previous.at(t + 1)
		}
		gate, projected, bias := c.thirds(gates.at(t), units), c.thirds(x.at(t), units), c.thirds(biases, units)
		m.multiply(c, t)
		for g := range gruCandidate {
			c.set(gate[g], ir.Add, gate[g], bias[g])
			c.set(gate[g], ir.Add, gate[g], projected[g])
			c.set(gate[g], ir.Sigmoid, gate[g])
		}
		candidate := gate[gruCandidate]
		c.set(c.of(kept.at(t)), ir.Add, candidate, bias[gruCandidate])
		c.set(a, ir.Mul, gate[resetGate], c.of(kept.at(t)))
		c.set(a, ir.Add, a, projected[gruCandidate])
		c.set(candidate, ir.Tanh, a)
		c.set(a, ir.Sub, c.of(previous.at(t)), candidate)
		c.set(a, ir.Mul, gate[updateGate], a)
		c.set(c.of(y.at(t)), ir.Add, candidate, a)
		c.set(c.of(next), ir.Copy, c.of(y.at(t)))
		if t+1 < times {
			left.ready(c, t+1)
		}
	})...)
}

func (d *Device) gruGrad(in, out []tensor, left recurrent) []job {
	dy, w, gates, multiplied, previous := in[0], in[1], in[2], in[3], in[4]
	dx, dProduct, dKept := out[0], out[1+ir.GRUGradProduct], out[1+ir.GRUGradKept]
	times, units := dy.shape[1], dy.shape[2]
	var touched []sequence
	for _, t := range []tensor{gates, dx, dProduct, multiplied, previous} {
		touched = append(touched, newSequence(t, units, 0))
	}
	return d.backThroughTime(dy, w, left, touched, func(c cell, t int, dh, a kernel.Rows) {
		gate, dGate, dSum := c.thirds(gates.at(t), units), c.thirds(dx.at(t), units), c.thirds(dProduct.at(t), units)
		kept := c.of(dKept.matrix())
		if t+1 < times {
			c.set(dh, ir.Add, dh, kept)
		}
		c.set(kept, ir.Mul, dh, gate[updateGate])
		c.set(a, ir.Sub, dh, kept)
		c.set(dGate[gruCandidate], ir.TanhGrad, gate[gruCandidate], a)
		c.set(a, ir.Mul, dGate[gruCandidate], c.of(multiplied.at(t)))
		c.set(dGate[resetGate], ir.SigmoidGrad, gate[resetGate], a)
		c.set(a, ir.Sub, c.of(previous.at(t)), gate[gruCandidate])
		c.set(a, ir.Mul, dh, a)
		c.set(dGate[updateGate], ir.SigmoidGrad, gate[updateGate], a)
		c.set(dSum[resetGate], ir.Copy, dGate[resetGate])
		c.set(dSum[updateGate], ir.Copy, dGate[updateGate])
		c.set(dSum[gruCandidate], ir.Mul, dGate[gruCandidate], gate[resetGate])
	})
}

// thirds returns the cell's part of each gate of a GRU.
func (c cell) thirds(r kernel.Rows, units int) [gruGates]kernel.Rows {
	r = c.of(r)
	return [...]kernel.Rows{r, r.From(0, units), r.From(0, 2*units)}
}
