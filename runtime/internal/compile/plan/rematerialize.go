package plan

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

const (
	// storeCost is how many cheap steps take as long as storing a value and loading it again.
	storeCost = 10
	// minShrink is how much smaller than a group a tensor must be for its load to count as free.
	minShrink = 8
)

// rematerialize returns elementwise nodes of other groups that g had better compute again than load.
// They follow from what g loads anyway. So the backward pass of an activation that is written
// as a formula keeps its input alone, as that of a built-in one does.
func (f *fuser) rematerialize(g *group, loaded []*ir.Node) (added []*ir.Node) {
	if g.size == 1 {
		return nil
	}
	slices.SortFunc(loaded, byID)
	for _, n := range slices.Backward(loaded) {
		if !isElementwise(n) {
			continue
		}
		c := cone{fuser: f, group: g}
		// One load may be traded for another where that spares storing n.
		c.mayLoad = !f.pinned[n.ID] && (f.reads[n.ID] == 1 && f.groupOf[n.ID].segment == g.segment || f.adjusts(n))
		if !c.add(n) || g.steps+c.steps > maxSteps {
			continue
		}
		g.steps, added = g.steps+c.steps, append(added, c.nodes...)
		for _, n := range c.nodes {
			f.mark(g, n).computed = true
		}
	}
	return added
}

// adjusts reports whether n only shifts or scales the result of another kind of op, as a batch norm's
// centring does. Every fused op that reads n can then read that result in its place.
func (f *fuser) adjusts(n *ir.Node) bool {
	if n.Op != ir.Add && n.Op != ir.Sub && n.Op != ir.Mul {
		return false
	}
	x := f.source(n.Inputs[0])
	return f.isWork(x) && !isElementwise(x) && n.Inputs[1].Shape.Size()*minShrink <= x.Shape.Size()
}

// A cone is the nodes that give a value again.
type cone struct {
	*fuser
	group       *group
	nodes       []*ir.Node
	cost, steps int
	mayLoad     bool // one more tensor of the group's size
}

// add adds n and what it needs, unless that costs too much.
func (c *cone) add(n *ir.Node) bool {
	c.nodes, c.cost, c.steps = append(c.nodes, n), c.cost+costOf(n), c.steps+len(n.Inputs)
	if c.cost > storeCost {
		return false
	}
	for _, in := range n.Inputs {
		in = c.source(in)
		switch m, size := c.mark(c.group, in), in.Shape.Size(); {
		case size == 1 || size*minShrink <= c.group.size:
		case size < c.group.size:
			return false
		case m.loaded || m.computed || slices.Contains(c.nodes, in):
		case c.mayLoad && (!isElementwise(in) || c.reads[in.ID] > 1 || c.groupOf[in.ID].segment != c.group.segment) && !wider(in, c.nodes[0]):
			c.mayLoad = false
		case !isElementwise(in) || !c.add(in):
			return false
		}
	}
	return true
}

func costOf(n *ir.Node) int {
	switch n.Op {
	case ir.Exp, ir.Log, ir.Tanh, ir.Sigmoid, ir.Silu, ir.Sin, ir.Cos, ir.Erf:
		return 4
	case ir.Gelu, ir.GeluTanh, ir.GeluSlope, ir.GeluTanhSlope, ir.SiluSlope:
		return 6
	}
	return 1
}

func wider(a, b *ir.Node) bool { return a.DType.Words(a.Shape) > b.DType.Words(b.Shape) }
