package plan

import (
	"cmp"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// Grouping decides which nodes share a launch. Matmuls and other such ops keep their order,
// and the elementwise ops and reductions between two of them, a segment, are regrouped.
//
// Each node gets the lowest level that its inputs allow. It joins the groups of its inputs
// where it can, and is one level above an input that must be complete first, such as the sum
// of a column. Groups run by level, and within one by size, since what is broadcast is smaller
// than what reads it. So they form no cycle, and a node is placed in constant time.

const (
	// maxSteps bounds a group, so that its working set stays in the fastest cache, or in registers.
	maxSteps = 96
	// maxUnrelated is the size up to which groups that share nothing are joined, to spare a launch.
	maxUnrelated = 4096
)

// A group is the nodes of one launch, or of one part of a MultiTensor.
type group struct {
	nodes   []*ir.Node
	into    *group // the group that it has been merged into
	segment int
	level   int
	size    int // of the elements that it passes over
	cols    int // as in Fused
	steps   int // at most

	alone         bool // it is one node, which keeps its op
	broadcasts    bool // more than scalars
	readsVariable bool // a whole one
}

func (g *group) root() *group {
	for g != nil && g.into != nil {
		g = g.into
	}
	return g
}

// A rank orders the groups of one level.
type rank uint8

const (
	rankScalars rank = iota
	rankUpdates      // they share a MultiTensor
	rankSquares      // so do these
	rankOthers
)

func (g *group) rank() rank {
	switch {
	case g.alone && g.nodes[0].Op == ir.SumSquares{}:
		return rankSquares
	case g.alone:
		return rankOthers
	case g.size == 1:
		return rankScalars
	case g.readsVariable && !g.broadcasts && g.cols == 0:
		return rankUpdates
	}
	return rankOthers
}

// absorb merges h into g if they pass over the same rows, and fit together.
func (g *group) absorb(h *group) bool {
	if g == h {
		return true
	}
	if g.alone || h.alone || g.level != h.level || g.size != h.size || g.steps+h.steps > maxSteps ||
		g.cols != 0 && h.cols != 0 && g.cols != h.cols {
		return false
	}
	g.nodes, g.steps, g.cols = append(g.nodes, h.nodes...), g.steps+h.steps, max(g.cols, h.cols)
	g.broadcasts, g.readsVariable = g.broadcasts || h.broadcasts, g.readsVariable || h.readsVariable
	h.into = g
	return true
}

// An extent is how many values a node has in its group.
type extent uint8

const (
	perElement extent = iota
	perRow
	atEnd // they are not known until the launch has ended
)

// A grouper's slices are indexed by node ID.
type grouper struct {
	graph
	groupOf []*group
	extents []extent
	reader  []*group // the last group to read all of the node's value

	segment int
	open    []*group // of the segment
	done    []*group // in the order in which they run
	spare   *group   // that of the last node, if that joined another at once
}

func groupNodes(g graph) *grouper {
	n := len(g.nodes)
	gr := &grouper{graph: g, groupOf: make([]*group, n), extents: make([]extent, n), reader: make([]*group, n)}
	for _, n := range g.nodes {
		if !g.isWork(n) {
			continue
		}
		switch n.Op.(type) {
		case ir.Func, ir.Broadcast, ir.Reduce, ir.SumSquares:
			gr.place(n)
			continue
		case *ir.Literal, ir.Iota, ir.Uniform:
			if slices.ContainsFunc(n.Inputs, func(in *ir.Node) bool { return gr.producer(in) != nil }) {
				gr.closeSegment()
			}
		default:
			gr.closeSegment()
		}
		gr.done = append(gr.done, &group{nodes: []*ir.Node{n}, segment: -1, alone: true})
	}
	gr.closeSegment()
	return gr
}

// producer returns the group of this segment that computes n, if there is one.
func (gr *grouper) producer(n *ir.Node) *group {
	if g := gr.groupOf[gr.source(n).ID]; g != nil && g.segment == gr.segment {
		return g.root()
	}
	return nil
}

// foldOf returns the kind of step that does a reduction, and the length of the rows. That is 0 if no step can.
func foldOf(n *ir.Node) (kind StepKind, cols int) {
	op, ok := n.Op.(ir.Reduce)
	if !ok {
		return 0, 0
	}
	x := n.Inputs[0].Shape
	switch outer, folded, inner := x[:op.From].Size(), x[op.From:op.To].Size(), x[op.To:].Size(); {
	case folded == 1:
	case inner == 1 && folded <= MaxRowFold:
		return RowFold, folded
	case outer == 1 && inner > 1:
		return ColumnFold, inner
	}
	return 0, 0
}

func isElementwise(n *ir.Node) bool {
	switch n.Op.(type) {
	case ir.Func, ir.Broadcast:
		return true
	}
	return false
}

// newGroup returns the group that n would have by itself, and n's extent in it.
func (gr *grouper) newGroup(n *ir.Node) (*group, extent) {
	g := gr.spare
	if gr.spare = nil; g == nil {
		g = &group{}
	}
	*g = group{nodes: append(g.nodes[:0], n), segment: gr.segment, size: n.Shape.Size(), steps: 1}
	extent := perElement
	if !isElementwise(n) {
		kind, cols := foldOf(n)
		g.size, g.cols, g.alone, extent = n.Inputs[0].Shape.Size(), cols, cols == 0, atEnd
		if kind == RowFold {
			extent = perRow
		}
	}
	for _, in := range n.Inputs {
		_, isVariable := gr.source(in).Op.(*ir.Variable)
		size := in.Shape.Size()
		g.readsVariable = g.readsVariable || isVariable && size == g.size
		g.broadcasts = g.broadcasts || size > 1 && size < g.size
		if from := gr.producer(in); from == nil || from.size != g.size {
			g.steps++
		}
	}
	return g, extent
}

// A link is how a node stands to the group that computes one of its inputs.
type link uint8

const (
	broadcast link = iota // that group is smaller, and runs first at the same level
	within                // the node can join it, with a value for each element
	alongRows             // the node can join it, with a value for each row
	after                 // that group must be at a lower level
)

func (gr *grouper) link(own *group, in *ir.Node, from *group) link {
	n := own.nodes[0]
	switch extent := gr.extents[gr.source(in).ID]; {
	case own.alone || extent == atEnd:
	case extent == perElement && from.size == own.size:
		return within
	case extent == perElement:
		return broadcast
	case !isElementwise(n):
	case from.size == own.size && fillsRows(in.Shape, n.Shape, from.cols):
		return within
	case in.Shape.Size() == own.size && !own.broadcasts:
		return alongRows
	}
	return after
}

// fillsRows reports whether a broadcast repeats each element along a row of that length.
func fillsRows(from, to ir.Shape, cols int) bool {
	axes := Axes(from, to)
	return len(axes) <= 2 && axes[0] == Axis{cols, true}
}

func (gr *grouper) place(n *ir.Node) {
	own, extent := gr.newGroup(n)
	for _, in := range n.Inputs {
		if from := gr.producer(in); from != nil && gr.link(own, in, from) == after {
			own.level = max(own.level, from.level+1)
		} else if from != nil {
			own.level = max(own.level, from.level)
		}
	}
	var room [3]*group
	hosts, how := gr.appendHosts(room[:0], own)
	switch {
	case len(hosts) == 0:
		gr.open = append(gr.open, own)
	case !fit(own, hosts):
		own.level++
		gr.open = append(gr.open, own)
	default:
		if how == alongRows {
			own.size, extent = hosts[0].size, perRow
		}
		for _, g := range hosts[1:] {
			hosts[0].absorb(g)
		}
		hosts[0].absorb(own)
		own, gr.spare = hosts[0], own
	}
	gr.groupOf[n.ID], gr.extents[n.ID] = own, extent
	gr.joinSiblings(n)
}

// appendHosts fills an empty list with the groups that a node must join to stay at its level.
func (gr *grouper) appendHosts(hosts []*group, own *group) (_ []*group, how link) {
	for _, in := range own.nodes[0].Inputs {
		from := gr.producer(in)
		if from == nil || from.level != own.level || slices.Contains(hosts, from) {
			continue
		}
		switch l := gr.link(own, in, from); {
		case l > how: // Any hosts so far are smaller than this one, and so run first.
			hosts, how = append(hosts[:0], from), l
		case l == how && l != broadcast:
			hosts = append(hosts, from)
		}
	}
	return hosts, how
}

// fit reports whether a node's own group and its hosts can all be one.
func fit(own *group, hosts []*group) bool {
	cols, steps := own.cols, own.steps
	for _, g := range hosts {
		if cols = cmp.Or(cols, g.cols); g.size != hosts[0].size || g.cols != 0 && g.cols != cols {
			return false
		}
		steps += g.steps
	}
	return steps <= maxSteps
}

// joinSiblings joins n's group to others that read the same tensors, which are then loaded once.
func (gr *grouper) joinSiblings(n *ir.Node) {
	for _, in := range n.Inputs {
		g, id := gr.groupOf[n.ID].root(), gr.source(in).ID
		if in.Shape.Size() != g.size {
			continue
		}
		if sibling := gr.reader[id].root(); sibling == nil || sibling.segment != gr.segment || !sibling.absorb(g) {
			gr.reader[id] = g
		}
	}
}

func (gr *grouper) closeSegment() {
	groups := slices.DeleteFunc(gr.open, func(g *group) bool { return g.into != nil })
	slices.SortStableFunc(groups, func(g, h *group) int {
		return cmp.Or(cmp.Compare(g.level, h.level), cmp.Compare(g.rank(), h.rank()), cmp.Compare(g.size, h.size))
	})
	var last *group
	for _, g := range groups {
		joins := last != nil && g.size <= maxUnrelated && g.rank() != rankUpdates && last.rank() == g.rank()
		if !joins || !last.absorb(g) {
			gr.done, last = append(gr.done, g), g
		}
	}
	gr.open, gr.segment = gr.open[:0], gr.segment+1
}
