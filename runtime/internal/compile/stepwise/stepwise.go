// Package stepwise turns the graph of a task's forward pass into those that decode:
// it keeps work out of the steps, and the rows of their state apart.
package stepwise

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Pick returns the vectors of y [B T D] that at [B] names, counting through all rows, as [B D].
// It picks as early as it can, so what follows the last cache is done for one position of a prompt only.
func Pick(y, at *ir.Node) *ir.Node {
	vectors := y.Shape.Size() / y.Shape.Last()
	if vectors == at.Shape[0] {
		return y.Reshape(ir.Shape{vectors, y.Shape.Last()})
	}
	gather := func(x *ir.Node) *ir.Node {
		return ir.Apply(ir.Gather{}, x.Reshape(ir.Shape{vectors, x.Shape.Last()}), at)
	}
	kept := y.Graph().Live(nil) // which is computed for all positions anyway
	picked := map[*ir.Node]*ir.Node{}
	var pick, pickAnew func(*ir.Node) *ir.Node
	pick = func(n *ir.Node) *ir.Node {
		if picked[n] == nil {
			picked[n] = pickAnew(n)
		}
		return picked[n]
	}
	pickAnew = func(n *ir.Node) *ir.Node {
		if kept[n.ID] {
			return gather(n)
		}
		switch op := n.Op.(type) {
		case ir.MatMul:
			if op.Form != ir.AtB {
				return ir.Apply(op, pick(n.Inputs[0]), n.Inputs[1])
			}
		case ir.Normalize:
			return ir.Apply(op, pick(n.Inputs[0]))
		case ir.Reshape:
			if in := n.Inputs[0]; len(in.Shape) > 0 && in.Shape.Last() == n.Shape.Last() {
				return pick(in)
			}
		case ir.Func:
			common := func(in *ir.Node) bool { return len(in.Shape) <= 1 }
			if slices.ContainsFunc(n.Inputs, func(in *ir.Node) bool { return !common(in) && !in.Shape.Equal(n.Shape) }) {
				break
			}
			args := slices.Clone(n.Inputs)
			for i, in := range args {
				if !common(in) {
					args[i] = pick(in)
				}
			}
			return op.Of(args...)
		}
		return gather(n)
	}
	return pick(y)
}

// Recurrent reports whether an update is of state that every token changes, as opposed to a cache.
func Recurrent(u ir.Update) bool { return u.Value.Op != ir.Store{} }

// HoldIdle leaves the recurrent state [B …] of each row as it is where lengths [B] is 0.
func HoldIdle(g *ir.Graph, lengths *ir.Node) {
	for i, u := range g.Updates {
		if Recurrent(u) {
			column := slices.Repeat(ir.Shape{1}, len(u.Value.Shape))
			column[0] = lengths.Shape[0]
			g.Updates[i].Value = ir.Where.Of(lengths.Reshape(column), u.Value, u.Variable)
		}
	}
}

// SkipIdle lets the packed matmuls on one token of each row pass over the rows for which the input lengths [B] is 0.
// Their operand is [B 1 D] and depends on the input tokens, so its first axis can only be the batch.
func SkipIdle(g *ir.Graph, tokens, lengths string) {
	var busy *ir.Node
	depends := make([]bool, len(g.Nodes))
	for _, n := range g.Nodes {
		depends[n.ID] = slices.ContainsFunc(n.Inputs, func(in *ir.Node) bool { return depends[in.ID] })
		switch op := n.Op.(type) {
		case ir.Input:
			if depends[n.ID] = op.Feature == tokens; op.Feature == lengths {
				busy = n
			}
		case ir.PackedMatMul:
			if busy != nil && depends[n.ID] && n.Shape.Leading().Equal(ir.Shape{busy.Shape[0], 1}) {
				op.SkipsIdle = true
				n.Op, n.Inputs = op, append(n.Inputs, busy)
			}
		}
	}
}

// Reorder returns a graph that gives each row of some state [B …] that of the row which the input parents names.
func Reorder(state []*ir.Variable, parents string) *ir.Graph {
	g := &ir.Graph{}
	for _, v := range state {
		rows := v.Shape[0]
		old := g.Add(&ir.Variable{Path: v.Path, Shape: v.Shape, Role: v.Role, Transient: true})
		ids := g.Add(ir.Input{Feature: parents, Shape: ir.Shape{rows}})
		g.Assign(old, ir.Apply(ir.Gather{}, old.Reshape(ir.Shape{rows, v.Shape.Size() / rows}), ids).Reshape(v.Shape))
	}
	return g
}

// Hoist takes out of g the work that depends on some fixed inputs and on nothing that
// changes from step to step, such as an encoder and the keys of its memory. It returns
// a graph that does that work once, and leaves the results in variables whose paths
// begin with prefix. g then reads those.
func Hoist(g *ir.Graph, outputs []*ir.Node, fixed []string, prefix string) *ir.Graph {
	const (
		constant = iota // such as a weight, which is better read than copied
		once
		changing
	)
	pace, live := make([]int, len(g.Nodes)), g.Live(outputs)
	needed := make([]bool, len(g.Nodes)) // by the steps
	for _, u := range g.Updates {
		pace[u.Variable.ID], needed[u.Value.ID] = changing, true
	}
	for _, n := range outputs {
		needed[n.ID] = true
	}
	start := &ir.Graph{}
	copies := make([]*ir.Node, len(g.Nodes))
	for _, n := range g.Nodes {
		if in, ok := n.Op.(ir.Input); ok {
			if pace[n.ID] = changing; slices.Contains(fixed, in.Feature) {
				pace[n.ID] = once
			}
		}
		var inputs []*ir.Node
		for _, in := range n.Inputs {
			pace[n.ID], inputs = max(pace[n.ID], pace[in.ID]), append(inputs, copies[in.ID])
		}
		switch {
		case !live[n.ID]:
		case pace[n.ID] == changing:
			for _, in := range n.Inputs {
				needed[in.ID] = true
			}
		default:
			start.Owner = n.Owner
			copies[n.ID] = start.Add(n.Op, inputs...)
		}
	}
	for _, n := range g.Nodes {
		if needed[n.ID] && pace[n.ID] == once {
			kept := &ir.Variable{Path: fmt.Sprint(prefix, n.ID), Shape: n.Shape, Transient: true}
			start.Assign(start.Add(kept), copies[n.ID])
			n.Op, n.Inputs, n.Sides = kept, nil, nil
		}
	}
	return start
}
