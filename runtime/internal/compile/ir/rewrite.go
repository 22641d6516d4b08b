package ir

import "slices"

// AddLike appends a node with the op, the owner and the types of n, which may be another graph's.
func (g *Graph) AddLike(n *Node, inputs ...*Node) *Node {
	g.Owner = n.Owner
	like := g.Add(n.Op, inputs...)
	like.DType, like.SideTypes = n.DType, n.SideTypes
	return like
}

// CopyUpdates gives g the updates of another graph, whose nodes image maps to those of g.
func (g *Graph) CopyUpdates(from *Graph, image func(*Node) *Node) {
	for _, u := range from.Updates {
		g.Updates = append(g.Updates, Update{image(u.Variable), image(u.Value)})
	}
}

// Map returns f of each of nodes.
func Map(nodes []*Node, f func(*Node) *Node) []*Node {
	results := make([]*Node, len(nodes))
	for i, n := range nodes {
		results[i] = f(n)
	}
	return results
}

// Live reports, by ID, whether the outputs, the updates or other ranks need a node.
func (g *Graph) Live(outputs []*Node) []bool {
	live := make([]bool, len(g.Nodes))
	for _, n := range outputs {
		live[n.ID] = true
	}
	for _, u := range g.Updates {
		live[u.Value.ID] = true
	}
	for id, n := range slices.Backward(g.Nodes) {
		if _, waits := n.Op.(Wait); waits || live[id] {
			live[id] = true
			for _, in := range n.Inputs {
				live[in.ID] = true
			}
		}
	}
	return live
}
