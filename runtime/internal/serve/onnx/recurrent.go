package onnx

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// states are a recurrent op's h at each time, [B T H], and its last states, [1 B H], by their side results.
type states struct {
	all  string
	last map[int]string
}

// recurrence adds n as ONNX's LSTM or GRU, which project their own inputs. So it reports
// false unless n is one of those and reads a product, with or without biases.
func (t *translation) recurrence(n *ir.Node) (states, bool) {
	if s, ok := t.recurrences[n]; ok {
		return s, true
	}
	var (
		op           operator
		order, sides []int
		first        []*ir.Node // the states
		units        = n.Shape.Last()
	)
	switch n.Op.(type) {
	case ir.LSTM: // ONNX has its gates in the order input, output, forget, candidate.
		op, order = onnxOp("LSTM"), slices.Concat(span(0, units), span(3*units, 4*units), span(units, 3*units))
		first, sides = n.Inputs[2:], []int{ir.LSTMLastH, ir.LSTMLastC}
	case ir.GRU: // update, reset, candidate
		op, order = onnxOp("GRU").with("linear_before_reset", 1), slices.Concat(span(units, 2*units), span(0, units), span(2*units, 3*units))
		first, sides = n.Inputs[3:], []int{ir.GRULast}
	default:
		return states{}, false
	}
	gates, width := n.Inputs[0], len(order)
	var biases []*ir.Node
	for gates.Op == ir.Add && gates.Inputs[1].Shape.Equal(ir.Shape{width}) {
		gates, biases = gates.Inputs[0], append(biases, gates.Inputs[1])
	}
	if product, ok := gates.Op.(ir.MatMul); !ok || product.Form != ir.AB || gates.Shape.Last() != width {
		return states{}, false
	}

	indices, axis := t.ints(order...), t.ints(0)
	directed := func(x string) string { return t.call("Unsqueeze", x, axis) } // ONNX has a first axis for the direction.
	weights := func(w *ir.Node) string { return directed(t.call("Gather", t.transpose(t.value(w), 1, 0), indices)) }
	zeros := t.floats(ir.Shape{width}, make([]float32, width)...)
	bias := func(terms []*ir.Node) string {
		return t.call("Gather", t.call("Sum", append(t.values(terms), zeros)...), indices)
	}
	recurrentBiases := n.Inputs[2 : len(n.Inputs)-len(first)]
	inputs := []string{
		t.transpose(t.value(gates.Inputs[0]), 1, 0, 2), weights(gates.Inputs[1]), weights(n.Inputs[1]),
		directed(t.apply(onnxOp("Concat").with("axis", 0), bias(biases), bias(recurrentBiases))),
		"", // No sequence ends early.
	}
	s, results := states{last: map[int]string{}}, []string{t.fresh(op.kind)}
	for i, side := range sides {
		s.last[side] = t.fresh("state")
		inputs, results = append(inputs, directed(t.value(first[i]))), append(results, s.last[side])
	}
	t.body = append(t.body, op.with("hidden_size", units).node(inputs, results)...)
	s.all = t.transpose(t.call("Squeeze", results[0], t.ints(1)), 1, 0, 2)
	t.recurrences[n] = s
	return s, true
}

// side returns one of n's side results.
func (t *translation) side(n *ir.Node, index int) string {
	if s, _ := t.recurrence(n); s.last[index] != "" {
		return t.call("Squeeze", s.last[index], t.ints(0))
	}
	return t.primitives(n, index+1)
}
