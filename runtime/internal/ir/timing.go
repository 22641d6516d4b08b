package ir

import "slices"

// Timing says when a node is launched.
type Timing uint8

// The timings. See the methods of Graph that have their names.
const (
	InOrder Timing = iota // of the graph's nodes
	Early
	OnDemand
)

// Early has the nodes that build adds launched as soon as their inputs have
// been, except that no collective overtakes another.
func (g *Graph) Early(build func()) { g.timed(Early, build) }

// OnDemand has the nodes that build adds launched just before their first
// reader, and not at all without one. If a collective is among them, all its
// ranks must read them at the same point of their graphs.
func (g *Graph) OnDemand(build func()) { g.timed(OnDemand, build) }

func (g *Graph) timed(t Timing, build func()) {
	defer func(old Timing) { g.timing = old }(g.timing)
	g.timing = t
	build()
}

// Redirect has the nodes with an ID of from or more read twin in place of n,
// whose value it has. Then n need not be kept for them.
func (g *Graph) Redirect(n, twin *Node, from int) {
	if twin.ID >= from || !twin.Shape.Equal(n.Shape) {
		Failf("cannot read node %d in place of node %d from node %d on", twin.ID, n.ID, from)
	}
	for _, reader := range g.Nodes[from:] {
		if slices.Contains(reader.Inputs, n) {
			reader.Inputs = slices.Clone(reader.Inputs) // An earlier node may share them.
			for i, in := range reader.Inputs {
				if in == n {
					reader.Inputs[i] = twin
				}
			}
		}
	}
}
