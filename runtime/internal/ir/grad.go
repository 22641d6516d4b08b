package ir

import (
	"errors"
	"fmt"
	"hash"
	"slices"
	"strconv"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A pullback maps the gradient of a node to that of one of its inputs.
type pullback func(dy *Node) *Node

// A differentiable op has one pullback for each input, nil where no gradient flows.
type differentiable interface {
	pullbacks(n *Node) []pullback
}

// tapeLength bounds the ops that Gorgonia sees at once, since adding a node to
// its graph takes time in proportion to the graph's size.
const tapeLength = 64

// Gradients adds to the graph the gradient of the scalar loss with respect to
// each of the leaves wrt. It is nil for a leaf that the loss does not reach.
//
// Gorgonia's Backpropagate does the differentiation. A Gorgonia node remembers
// one derivative for good, so each call gives it a fresh image of the part of
// the graph between wrt and loss. Hence a graph may have many losses.
func Gradients(loss *Node, wrt []*Node) []*Node {
	if loss.Shape.Size() != 1 {
		Failf("got a loss of shape %v, want a scalar", loss.Shape)
	}
	g := loss.graph
	defer func(owner string) { g.Owner = owner }(g.Owner)

	grads := map[*Node]*Node{loss: g.Const(1).Reshape(loss.Shape)}
	for ops := between(wrt, loss); len(ops) > 0; {
		cut := max(len(ops)-tapeLength, 0)
		backpropagate(ops[cut:], grads)
		ops = ops[:cut]
	}
	results := make([]*Node, len(wrt))
	for i, leaf := range wrt {
		results[i] = grads[leaf]
	}
	return results
}

// between returns, in order, the ops on the differentiable paths from wrt to loss.
func between(wrt []*Node, loss *Node) []*tapeOp {
	varies := make([]bool, len(loss.graph.Nodes)) // with wrt
	for _, leaf := range wrt {
		varies[leaf.ID] = true
	}
	var ops []*tapeOp
	for _, n := range loss.graph.Nodes[:loss.ID+1] {
		d, ok := n.Op.(differentiable)
		if !ok {
			continue
		}
		op := &tapeOp{node: n}
		for i, rule := range d.pullbacks(n) {
			if rule != nil && varies[n.Inputs[i].ID] {
				op.rules, op.inputs = append(op.rules, rule), append(op.inputs, n.Inputs[i])
			}
		}
		if len(op.rules) > 0 {
			varies[n.ID], ops = true, append(ops, op)
		}
	}
	reaches := make([]bool, len(varies)) // the loss
	reaches[loss.ID] = true
	for _, op := range slices.Backward(ops) {
		for _, in := range op.inputs {
			reaches[in.ID] = reaches[in.ID] || reaches[op.node.ID]
		}
	}
	return slices.DeleteFunc(ops, func(op *tapeOp) bool { return !reaches[op.node.ID] })
}

// A tape ties the nodes of one Gorgonia graph to ours.
type tape struct {
	expr   *gorgonia.ExprGraph
	source map[*gorgonia.Node]*Node // of each handle and each sum of handles
}

// backpropagate takes the gradients that later ops have left in grads through
// ops, and adds those of the nodes that ops read.
func backpropagate(ops []*tapeOp, grads map[*Node]*Node) {
	t := &tape{gorgonia.NewGraph(), map[*gorgonia.Node]*Node{}}
	image := map[*Node]*gorgonia.Node{}
	var outputs, seeds, inputs gorgonia.Nodes
	for _, op := range ops {
		var children gorgonia.Nodes
		for _, in := range op.inputs {
			if image[in] == nil {
				image[in] = t.handle(in, in)
				inputs = append(inputs, image[in])
			}
			children = append(children, image[in])
		}
		op.tape = t
		image[op.node] = must(gorgonia.ApplyOp(op, children...))
		if grad := grads[op.node]; grad != nil {
			outputs, seeds = append(outputs, image[op.node]), append(seeds, t.handle(grad, op.node))
		}
	}
	for i, result := range must(gorgonia.Backpropagate(outputs, seeds, inputs)) {
		n := t.source[inputs[i]]
		n.graph.Owner = n.Owner
		if grad := t.resolve(result); grads[n] == nil {
			grads[n] = grad
		} else {
			grads[n] = addGradients(grads[n], grad)
		}
	}
}

// handle returns a Gorgonia input that stands for n, which is the value or a
// term of the gradient of the node of.
func (t *tape) handle(n, of *Node) *gorgonia.Node {
	h := gorgonia.NewVector(t.expr, tensor.Float32,
		gorgonia.WithShape(imageShape(of)...), gorgonia.WithName(strconv.Itoa(len(t.source))))
	t.source[h] = n
	return h
}

// resolve returns our node for a gradient: a handle, or Gorgonia's sum of two.
func (t *tape) resolve(grad *gorgonia.Node) *Node {
	if t.source[grad] == nil {
		var terms []*Node
		for it := t.expr.From(grad.ID()); it.Next(); {
			terms = append(terms, t.resolve(it.Node().(*gorgonia.Node)))
		}
		t.source[grad] = addGradients(terms[0], terms[1])
	}
	return t.source[grad]
}

// imageShape is unique to n. Gorgonia merges nodes of one op and shape when
// their 32-bit hashes collide, so its sums for different nodes must differ in shape.
func imageShape(n *Node) tensor.Shape { return tensor.Shape{n.ID + 2} }

// tapeOp is a node's op as Gorgonia sees it, over the inputs that take gradient.
type tapeOp struct {
	tape   *tape
	node   *Node
	inputs []*Node
	rules  []pullback
}

var _ gorgonia.SDOp = (*tapeOp)(nil)

func (op *tapeOp) SymDiff(_ gorgonia.Nodes, _, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	op.node.graph.Owner = op.node.Owner
	dy := op.tape.resolve(grad)
	grads := make(gorgonia.Nodes, len(op.rules))
	for i, rule := range op.rules {
		grads[i] = op.tape.handle(rule(dy), op.inputs[i])
	}
	return grads, nil
}

func (op *tapeOp) Type() hm.Type {
	vector := gorgonia.TensorType{Dims: 1, Of: tensor.Float32}
	return hm.NewFnType(slices.Repeat([]hm.Type{vector}, op.Arity()+1)...)
}

func (op *tapeOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return imageShape(op.node), nil
}

func (*tapeOp) Do(...gorgonia.Value) (gorgonia.Value, error) {
	return nil, errors.New("lingo's ops run on lingo's devices")
}

func (op *tapeOp) Arity() int            { return len(op.rules) }
func (*tapeOp) DiffWRT(n int) []bool     { return slices.Repeat([]bool{true}, n) }
func (*tapeOp) ReturnsPtr() bool         { return false }
func (*tapeOp) CallsExtern() bool        { return false }
func (*tapeOp) OverwritesInput() int     { return -1 }
func (op *tapeOp) WriteHash(h hash.Hash) { fmt.Fprint(h, op.node.ID) }
func (op *tapeOp) Hashcode() uint32      { return uint32(op.node.ID) }
func (op *tapeOp) String() string        { return op.node.Op.Name() }

// must is for errors that only a fault in this file can cause.
func must[T any](v T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("ir: differentiation failed: %v", err))
	}
	return v
}
