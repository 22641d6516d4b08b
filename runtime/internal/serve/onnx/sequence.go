package onnx

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// states are an LSTM's h at each time, [B T H], and its last h and c, [1 B H].
type states struct{ all, h, c string }

// lstm adds n as ONNX's LSTM, which projects its own inputs. So it reports false unless
// n reads a product, with or without biases.
func (t *translation) lstm(n *ir.Node) (states, bool) {
	if s, ok := t.lstms[n]; ok {
		return s, true
	}
	gates, units := n.Inputs[0], n.Shape.Last()
	var biases []*ir.Node
	for gates.Op == ir.Add && gates.Inputs[1].Shape.Equal(ir.Shape{4 * units}) {
		gates, biases = gates.Inputs[0], append(biases, gates.Inputs[1])
	}
	if product, ok := gates.Op.(ir.MatMul); !ok || product.Form != ir.AB || gates.Shape.Last() != 4*units {
		return states{}, false
	}

	// ONNX has its gates in the order input, output, forget, candidate, and a first axis for the direction.
	order := t.ints(slices.Concat(span(0, units), span(3*units, 4*units), span(units, 3*units))...)
	first := t.ints(0)
	directed := func(x string) string { return t.call("Unsqueeze", x, first) }
	weights := func(w *ir.Node) string { return directed(t.call("Gather", t.transpose(t.value(w), 1, 0), order)) }
	bias := ""
	if len(biases) > 0 {
		// Zeros stand for its second bias, that of the recurrent product.
		sum := t.call("Gather", t.call("Sum", t.values(biases)...), order)
		bias = directed(t.call("Pad", sum, t.ints(0, 4*units)))
	}
	inputs := []string{
		t.transpose(t.value(gates.Inputs[0]), 1, 0, 2), weights(gates.Inputs[1]), weights(n.Inputs[1]), bias,
		"", // No sequence ends early.
		directed(t.value(n.Inputs[2])), directed(t.value(n.Inputs[3])),
	}
	s := states{t.fresh("LSTM"), t.fresh("h"), t.fresh("c")}
	t.body = append(t.body, onnxOp("LSTM").with("hidden_size", units).node(inputs, []string{s.all, s.h, s.c})...)
	s.all = t.transpose(t.call("Squeeze", s.all, t.ints(1)), 1, 0, 2)
	t.lstms[n] = s
	return s, true
}

// side returns one of n's side results.
func (t *translation) side(n *ir.Node, index int) string {
	if _, isLSTM := n.Op.(ir.LSTM); isLSTM && (index == ir.LSTMLastH || index == ir.LSTMLastC) {
		if s, ok := t.lstm(n); ok {
			last := s.h
			if index == ir.LSTMLastC {
				last = s.c
			}
			return t.call("Squeeze", last, t.ints(0))
		}
	}
	return t.primitives(n, index+1)
}

// rotary gives the two halves of each head opposite angles a, so that both are x·cos a + other·sin a.
func (t *translation) rotary(op ir.Rotary, x, positions *ir.Node) string {
	batch, times, n := x.Shape[0], x.Shape[1], x.Shape[2]/op.Heads/2
	frequencies := make([]float32, 2*n)
	for i := range n {
		f := float32(math.Pow(ir.RotaryBase, -float64(i)/float64(n)))
		if op.Inverse {
			f = -f
		}
		frequencies[i], frequencies[n+i] = -f, f
	}
	angles := t.call("Mul", t.reshape(t.value(positions), ir.Shape{times, 1, 1, 1}), t.floats(ir.Shape{2, n}, frequencies...))
	halves := t.reshape(t.value(x), ir.Shape{batch, times, op.Heads, 2, n})
	others := t.apply(onnxOp("Gather").with("axis", 3), halves, t.ints(1, 0))
	turned := t.call("Add", t.call("Mul", halves, t.call("Cos", angles)), t.call("Mul", others, t.call("Sin", angles)))
	return t.reshape(turned, x.Shape)
}
