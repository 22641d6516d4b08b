package ir

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A flat op has no derivative: its result is constant wherever it has a slope, or is declared so.
type flat interface{ flat() }

// A composite op is a fused one that can state itself in primitives. Those
// supply each derivative that it has no rule for, and those of its side results.
type composite interface {
	// expand returns the op's result, followed by its side results.
	expand(in []*Node) []*Node
}

// Expansion returns n's result and side results as primitives work them out
// from its inputs, or nil if n's op is a primitive itself.
func (n *Node) Expansion() []*Node {
	if op, ok := n.Op.(composite); ok && n.expansion == nil {
		g := n.graph
		defer g.workFor(g.Owner, g.partOf)
		g.workFor(n.Owner, n)
		n.expansion = op.expand(n.Inputs)
	}
	return n.expansion
}

// A link is one step of the chain rule: it says how a node varies with others.
type link struct {
	node   *Node
	inputs []*Node    // those that vary
	rules  []pullback // one for each of inputs
	places []int      // of inputs among the node's; nil if the one input is its expansion
}

// A tracer finds what varies with some nodes, the sources.
type tracer struct {
	direct func(Op) bool // whether an op has a rule for this mode of differentiation
	first  int           // the lowest ID of a source
	varied map[*Node]bool
	source map[*Node]bool
	links  map[*Node]*link
}

// trace returns the links on the differentiable paths from sources to outputs,
// each after those that it reads, and otherwise in the order of the graph.
func trace(sources, outputs []*Node, direct func(Op) bool) []*link {
	t := &tracer{direct, math.MaxInt, map[*Node]bool{}, map[*Node]bool{}, map[*Node]*link{}}
	for _, n := range sources {
		t.source[n], t.first = true, min(t.first, n.ID)
	}
	for _, n := range outputs {
		t.varies(n)
	}
	needed := t.upstream(outputs)
	t.links = map[*Node]*link{}
	for _, l := range needed {
		t.links[l.node] = l
	}
	return t.upstream(slices.SortedFunc(maps.Keys(t.links), func(a, b *Node) int { return cmp.Compare(a.ID, b.ID) }))
}

// upstream returns the links of nodes and of all that they read, inputs first.
func (t *tracer) upstream(nodes []*Node) (order []*link) {
	seen := map[*link]bool{}
	var visit func([]*Node)
	visit = func(nodes []*Node) {
		for _, n := range nodes {
			if l := t.links[n]; l != nil && !seen[l] {
				seen[l] = true
				visit(l.inputs)
				order = append(order, l)
			}
		}
	}
	visit(nodes)
	return order
}

func (t *tracer) varies(n *Node) bool {
	varies, known := t.varied[n]
	if known || n.ID < t.first {
		return varies
	}
	if l := t.link(n); len(l.inputs) > 0 {
		t.links[n] = l
	}
	t.varied[n] = t.source[n] || t.links[n] != nil
	return t.varied[n]
}

func (t *tracer) link(n *Node) *link {
	l := &link{node: n}
	producer, result := n, 0
	switch op := n.Op.(type) {
	case flat:
		return l
	case Side:
		producer, result = n.Inputs[0], op.Index+1
	case differentiable:
		if t.direct(n.Op) {
			for i, rule := range op.pullbacks(n) {
				if in := n.Inputs[i]; rule != nil && t.varies(in) {
					l.inputs, l.rules, l.places = append(l.inputs, in), append(l.rules, rule), append(l.places, i)
				}
			}
			return l
		}
	}
	if !slices.ContainsFunc(producer.Inputs, t.varies) {
		return l
	}
	if producer.Expansion() == nil {
		Failf("cannot differentiate %s: the op has no rule for it", producer.Op.Name())
	}
	if twin := producer.expansion[result]; t.varies(twin) {
		l.inputs, l.rules = []*Node{twin}, []pullback{func(dy *Node) *Node { return dy }}
	}
	return l
}

// seeds pairs each of nodes with a view of its direction, which a message calls
// what. Being fresh, the view stays on every path from the direction to a derivative.
func seeds(nodes, directions []*Node, what string) []*Node {
	if len(directions) != len(nodes) {
		Failf("got %d %ss for %d tensors, want one for each", len(directions), what, len(nodes))
	}
	views := make([]*Node, len(nodes))
	for i, n := range nodes {
		if !directions[i].Shape.Equal(n.Shape) {
			Failf("got a %s of shape %v for a tensor of shape %v, want the same shape", what, directions[i].Shape, n.Shape)
		}
		views[i] = directions[i].Identity()
	}
	return views
}

// OrZeros returns derivatives with each nil replaced by zeros in the shape of its node in like.
func OrZeros(derivatives, like []*Node) []*Node {
	filled := slices.Clone(derivatives)
	for i, n := range like {
		if filled[i] == nil {
			filled[i] = n.zeros()
		}
	}
	return filled
}

func (n *Node) zeros() *Node { return n.graph.Const(0).BroadcastTo(n.Shape) }

func lookUp(derivatives map[*Node]*Node, nodes []*Node) []*Node {
	results := make([]*Node, len(nodes))
	for i, n := range nodes {
		results[i] = derivatives[n]
	}
	return results
}
