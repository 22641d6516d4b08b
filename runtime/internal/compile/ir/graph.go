// Package ir is the computation graph: nodes, the ops that they apply, and
// differentiation. Each op's shape rule, cost and derivatives stand together.
// Nothing here allocates a tensor or knows of a device.
//
// Every tensor is row-major, and float32 unless it has another [DType]. Class
// and token ids are stored as floats too, which is exact up to MaxID.
package ir

import (
	"fmt"
	"slices"
)

// MaxID is the bound below which float32 holds every whole number.
const MaxID = 1 << 24

// An Op is the operation that a node applies to its inputs.
type Op interface {
	// Name identifies the kind of op in messages.
	Name() string
	// Infer returns the shape of the result, followed by those of any side
	// results (see Side). It calls Failf if the inputs do not fit.
	Infer(in []Shape) []Shape
}

// A Costly op counts its own arithmetic.
type Costly interface {
	// FLOPs counts a multiply-add as two.
	FLOPs(in []Shape, out Shape) int64
}

// An InPlace op may write its result over its first input.
type InPlace interface{ inPlace() }

// A Node is one tensor in a graph.
type Node struct {
	ID     int // position in Graph.Nodes
	Op     Op
	Inputs []*Node
	Shape  Shape
	Sides  []Shape // side results that the op saves for its derivative
	Owner  string  // scope that made the node, such as "sequential_0/dense_1"
	PartOf *Node   // the node whose derivative or expansion this one belongs to, if any
	graph  *Graph

	DType     DType
	SideTypes []DType // one for each of Sides, or nil if all are F32

	expansion []*Node // see Expansion
}

// Graph returns the graph that n belongs to.
func (n *Node) Graph() *Graph { return n.graph }

// An Update gives a variable its value for the next run of the graph.
type Update struct{ Variable, Value *Node }

// A Graph is a set of nodes. The zero value is empty and ready to use.
type Graph struct {
	Nodes   []*Node // inputs come before the nodes that read them
	Updates []Update
	Owner   string // given to the nodes that are added next
	Calls   []Call // in the order in which they began
	// Precision is for the matmuls that layers add next.
	Precision Precision
	// AllBfloat16 overrules the layers' own precision, in order to plan what that would save.
	AllBfloat16 bool
	// Tracing means that a function written in Starlark is adding nodes.
	Tracing bool
	// Lines, unless it is nil, is given the line at which such a function adds each node.
	Lines map[*Node]string

	partOf   *Node                // given to the nodes that are added next
	spare    []Node               // see newNode
	shapes   []Shape              // room for those of a new node's inputs
	factored map[*Node]Multiplier // see Factor
}

// A Call records that a layer was applied, for describing the model.
type Call struct {
	Owner   string // the layer's scope
	Class   string
	Path    string // in the experiment; empty for a layer that a task added itself
	In, Out *Node
	// MoreIn and MoreOut follow In and Out, for a layer that takes or returns several tensors.
	MoreIn, MoreOut []*Node
}

// Add appends a node that applies op to inputs.
func (g *Graph) Add(op Op, inputs ...*Node) *Node {
	for _, in := range inputs {
		if in == nil || in.graph != g {
			Failf("%s got a tensor that is not from this graph", op.Name())
		}
	}
	g.shapes = appendShapes(g.shapes[:0], inputs)
	shapes := op.Infer(g.shapes)
	for _, s := range shapes {
		s.check()
	}
	n := g.newNode()
	*n = Node{ID: len(g.Nodes), Op: op, Inputs: inputs, Shape: shapes[0], Owner: g.Owner, PartOf: g.partOf, graph: g, DType: givenType(op, inputs)}
	if len(shapes) > 1 {
		n.Sides = slices.Clone(shapes[1:]) // Infer may return what it was given.
	}
	g.Nodes = append(g.Nodes, n)
	return n
}

// workFor sets the Owner and the PartOf of the nodes that are added next.
func (g *Graph) workFor(owner string, n *Node) { g.Owner, g.partOf = owner, n }

// newNode allocates nodes in blocks. Every pass walks them in order, which in a
// graph larger than the cache is much faster if they are adjacent in memory.
func (g *Graph) newNode() *Node {
	if len(g.spare) == 0 {
		const minBlock, maxBlock = 16, 4096
		g.spare = make([]Node, min(max(len(g.Nodes)/4, minBlock), maxBlock))
		if len(g.Nodes)+len(g.spare) > cap(g.Nodes) { // append would grow it by only a quarter.
			g.Nodes = slices.Grow(g.Nodes, max(len(g.Nodes), len(g.spare)))
		}
	}
	n := &g.spare[0]
	g.spare = g.spare[1:]
	return n
}

// Apply adds a node to the graph of its inputs.
func Apply(op Op, inputs ...*Node) *Node {
	if inputs[0] == nil {
		Failf("%s got a tensor that was never set", op.Name())
	}
	return inputs[0].graph.Add(op, inputs...)
}

// Assign makes value the variable's content once the graph has run. Within the
// run, every read sees the old content.
func (g *Graph) Assign(variable, value *Node) {
	v, ok := variable.Op.(*Variable)
	if !ok {
		Failf("cannot assign to the result of %s, only to a variable", variable.Op.Name())
	}
	if !value.Shape.Equal(v.Shape) {
		Failf("cannot assign shape %v to %s, which has shape %v", value.Shape, v.Path, v.Shape)
	}
	if v.assigned {
		Failf("%s is assigned twice in one step", v.Path)
	}
	v.assigned = true
	g.Updates = append(g.Updates, Update{variable, value})
}

// Shapes returns the shape of each node.
func Shapes(nodes []*Node) []Shape { return appendShapes(make([]Shape, 0, len(nodes)), nodes) }

func appendShapes(shapes []Shape, nodes []*Node) []Shape {
	for _, n := range nodes {
		shapes = append(shapes, n.Shape)
	}
	return shapes
}

// A Failure carries an error out of graph construction, by panic, so that
// layers read as formulas. Catch turns it back into an error.
type Failure struct{ Err error }

// Failf abandons graph construction.
func Failf(format string, args ...any) {
	panic(Failure{fmt.Errorf(format, args...)})
}

// Catch runs build and returns the error of any Failure within it.
func Catch(build func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case Failure:
			err = r.Err
		default:
			panic(r)
		}
	}()
	build()
	return nil
}

// Value is the representation that graph.Tensor shares, so that the runtime
// can convert a Tensor to its node while the node stays out of the public API.
type Value struct {
	node *Node
	axes any // of a type of package graph, which this package cannot import
}

// ValueOf wraps n.
func ValueOf(n *Node) Value { return Value{node: n} }

// Axes returns what was given to WithAxes, or nil.
func (v Value) Axes() any { return v.axes }

// WithAxes returns v with a comparable record of what its axes mean.
func (v Value) WithAxes(axes any) Value { return Value{v.node, axes} }

// Node returns the wrapped node. It fails on the zero Value.
func (v Value) Node() *Node {
	if v.node == nil {
		Failf("got a tensor that was never set")
	}
	return v.node
}
