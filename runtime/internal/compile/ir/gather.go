package ir

import "slices"

// Iota is the vector 0, 1, …, N-1.
type Iota struct{ N int }

func (Iota) Name() string             { return "iota" }
func (op Iota) Infer([]Shape) []Shape { return []Shape{{op.N}} }

// Gather maps a table [V D] and ids [...] to its rows [… D]. An id outside [0, V) gives NaN.
type Gather struct{}

func (Gather) Name() string { return "gather" }

func (Gather) Infer(in []Shape) []Shape {
	table, ids := in[0], in[1]
	if len(table) != 2 {
		Failf("got a table of shape %v, want a matrix", table)
	}
	return []Shape{append(slices.Clip(ids), table[1])}
}

func (Gather) pullbacks(n *Node) []pullback {
	table, ids := n.Inputs[0], n.Inputs[1]
	return []pullback{func(dy *Node) *Node { return Apply(ScatterAdd{table.Shape[0]}, dy, ids) }, nil}
}

func (Gather) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// ScatterAdd is the adjoint of Gather: it sums rows [… D] into a table by their ids, in a fixed order.
type ScatterAdd struct{ Rows int }

func (ScatterAdd) Name() string                    { return "scatter_add" }
func (op ScatterAdd) Infer(in []Shape) []Shape     { return []Shape{{op.Rows, in[0].Last()}} }
func (ScatterAdd) FLOPs(in []Shape, _ Shape) int64 { return int64(in[0].Size()) }

func (ScatterAdd) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node { return Apply(Gather{}, dy, n.Inputs[1]) }, nil}
}

func (ScatterAdd) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }
