package engine

import (
	"fmt"
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/input"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/narrow"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
)

// A gauge returns tensors that describe x, or none. x is a copy of the node of, in another graph.
type gauge func(of, x *ir.Node) []*ir.Node

// measure runs as much of a step's graph as its watched roots need, and returns what read gives for each
// node. It works on a copy in which each node's gauges follow it at once, so that they keep
// nothing in memory for longer. The engine must be [Empty]; it takes the weights w, and updates none.
func (e *Engine) measure(roots narrow.Roots, read gauge, w Weights, b *input.Batch, at Progress) (map[*ir.Node][][]float32, error) {
	var (
		nodes, original   = e.asStored(roots)
		copied            = &ir.Graph{}
		copies            = map[*ir.Node]*ir.Node{}
		outputs, measured []*ir.Node
	)
	for _, n := range nodes {
		inputs := make([]*ir.Node, len(n.Inputs))
		for i, in := range n.Inputs {
			inputs[i] = copies[in]
		}
		if copies[n] = copied.AddLike(n, inputs...); original[n] == nil {
			continue
		}
		for _, output := range read(original[n], copies[n].Cast(ir.F32)) {
			outputs, measured = append(outputs, output), append(measured, original[n])
		}
	}
	p := plan.Compile(copied, outputs)
	if at.Step > 0 { // Before that, what w lacks is yet to be initialised.
		trained := slices.DeleteFunc(slices.Clone(p.Variables), func(v *ir.Variable) bool { return !v.Role.DefinesModel() || v.Transient || v.Optional })
		if err := CheckWeights(w, trained); err != nil {
			return nil, &MisfitError{err}
		}
	}
	program, err := e.loadWithin(p, fmt.Sprintf("a step on a batch of %d", b.Samples), "lower the batch size with --set")
	if err != nil {
		return nil, err
	}
	if err := e.SetState(w); err != nil {
		return nil, err
	}
	values, err := e.run(program, at, dataByName(b))
	readings := map[*ir.Node][][]float32{}
	for i, value := range values {
		readings[measured[i]] = append(readings[measured[i]], slices.Clone(value))
	}
	return readings, err
}

// asStored returns the nodes that compute the watched roots with the types that a run
// gives them, and for each of those the node of the step that it stands for, if any.
func (e *Engine) asStored(roots narrow.Roots) (nodes []*ir.Node, original map[*ir.Node]*ir.Node) {
	wanted := neededBy(roots.Watched)
	nodes, original = wanted, map[*ir.Node]*ir.Node{}
	if e.tasks.Root.StoresBfloat16() {
		_, copies := narrow.Activations(wanted[0].Graph(), roots, residualsOf(e.tasks.Root))
		nodes = copies.Of(wanted)
	}
	for i, n := range nodes {
		original[n] = wanted[i]
	}
	return neededBy(nodes), original
}

// neededBy returns the roots and all that they read, in the order of their graph.
func neededBy(roots []*ir.Node) []*ir.Node {
	nodes := roots[0].Graph().Nodes
	needed := make([]bool, len(nodes))
	for _, n := range roots {
		needed[n.ID] = true
	}
	for _, n := range slices.Backward(nodes) {
		for _, in := range n.Inputs {
			needed[in.ID] = needed[in.ID] || needed[n.ID]
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *ir.Node) bool { return !needed[n.ID] })
}

// foldAll folds all the elements of x with Add or Max.
func foldAll(with ir.Func, x *ir.Node) *ir.Node {
	return x.Reshape(ir.Shape{x.Shape.Size()}).ReduceTo(with, ir.Shape{1})
}

func isNaN(x *ir.Node) *ir.Node { return ir.Sub.Of(x.Graph().Const(1), ir.Equal.Of(x, x)) }

func isInf(x *ir.Node) *ir.Node {
	return ir.Greater.Of(ir.Abs.Of(x), x.Graph().Const(math.MaxFloat32))
}

// layerAround returns the innermost layer whose scope is or encloses owner, or the zero Call.
func layerAround(g *ir.Graph, owner string) ir.Call {
	for ; owner != ""; owner = enclosing(owner) {
		if i := slices.IndexFunc(g.Calls, func(c ir.Call) bool { return c.Owner == owner }); i >= 0 {
			return g.Calls[i]
		}
	}
	return ir.Call{}
}
