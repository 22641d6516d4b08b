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

	t := &tape{expr: gorgonia.NewGraph(), image: map[*Node]*gorgonia.Node{}, source: map[*gorgonia.Node]*Node{}}
	t.record(loss, wrt)
	grads := make([]*Node, len(wrt))
	if t.image[loss] == nil {
		return grads
	}
	var reached gorgonia.Nodes
	for _, leaf := range wrt {
		if image := t.image[leaf]; image != nil {
			reached = append(reached, image)
		}
	}
	seed := t.handle(g.Const(1).Reshape(loss.Shape), loss)
	results := must(gorgonia.Backpropagate(gorgonia.Nodes{t.image[loss]}, gorgonia.Nodes{seed}, reached))
	for i, leaf := range wrt {
		if t.image[leaf] != nil {
			g.Owner = leaf.Owner
			grads[i], results = t.resolve(results[0]), results[1:]
		}
	}
	return grads
}

// A tape ties Gorgonia's nodes to ours.
type tape struct {
	expr   *gorgonia.ExprGraph
	image  map[*Node]*gorgonia.Node // of each node through which gradient flows
	source map[*gorgonia.Node]*Node // of each handle and each sum of handles
}

// record gives an image to each node that lies on a differentiable path from
// one of wrt to loss.
func (t *tape) record(loss *Node, wrt []*Node) {
	nodes := loss.graph.Nodes[:loss.ID+1]
	rules := make([][]pullback, len(nodes))
	flows := make([]bool, len(nodes)) // from the loss to this node
	flows[loss.ID] = true
	for _, n := range slices.Backward(nodes) {
		if op, ok := n.Op.(differentiable); ok && flows[n.ID] {
			rules[n.ID] = op.pullbacks(n)
			for i, rule := range rules[n.ID] {
				flows[n.Inputs[i].ID] = flows[n.Inputs[i].ID] || rule != nil
			}
		}
	}
	for _, leaf := range wrt {
		if leaf.ID < len(nodes) && flows[leaf.ID] {
			t.image[leaf] = t.handle(leaf, leaf)
		}
	}
	for _, n := range nodes {
		op := &tapeOp{tape: t, node: n}
		var children gorgonia.Nodes
		for i, rule := range rules[n.ID] {
			if child := t.image[n.Inputs[i]]; rule != nil && child != nil {
				children = append(children, child)
				op.rules, op.inputs = append(op.rules, rule), append(op.inputs, n.Inputs[i])
			}
		}
		if len(children) > 0 {
			t.image[n] = must(gorgonia.ApplyOp(op, children...))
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
		t.source[grad] = Add.Of(terms...)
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
