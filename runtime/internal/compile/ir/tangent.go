package ir

import "slices"

// A pushing op has a rule for forward mode.
type pushing interface {
	// pushforward maps the tangents of n's inputs to that of n. A nil stands for
	// zeros; at least one is not nil, and each input without a pullback has nil.
	pushforward(n *Node, tangents []*Node) *Node
}

// Tangents adds to the graph the derivative of each output as the primals move
// along their tangents: the Jacobian-vector product. It is nil for an output that
// no primal reaches. A primal that depends on another moves with that one too.
func Tangents(outputs, primals, tangents []*Node) []*Node {
	moves := map[*Node]*Node{}
	for i, seed := range seeds(primals, tangents, "tangent") {
		if moves[primals[i]] != nil {
			Failf("primals %d and %d are the same tensor; list it once, with the sum of its tangents", slices.Index(primals, primals[i]), i)
		}
		moves[primals[i]] = seed
	}
	if len(outputs) == 0 {
		return nil
	}
	g := outputs[0].graph
	defer func(owner string) { g.Owner = owner }(g.Owner)

	for _, l := range trace(primals, outputs, func(op Op) bool { _, ok := op.(pushing); return ok }) {
		g.Owner = l.node.Owner
		moves[l.node] = addOptional(moves[l.node], l.push(moves))
	}
	return lookUp(moves, outputs)
}

// push returns the tangent of l's node, given those of its inputs.
func (l *link) push(moves map[*Node]*Node) *Node {
	if l.places == nil {
		return moves[l.inputs[0]]
	}
	tangents := make([]*Node, len(l.node.Inputs))
	for i, place := range l.places {
		tangents[place] = moves[l.inputs[i]]
	}
	return l.node.Op.(pushing).pushforward(l.node, tangents)
}

// productRule is the pushforward of an op that is linear in each input that has a pullback.
func productRule(n *Node, tangents []*Node) (sum *Node) {
	for i, t := range tangents {
		if t != nil {
			inputs := slices.Clone(n.Inputs)
			inputs[i] = t
			sum = addOptional(sum, Apply(n.Op, inputs...))
		}
	}
	return sum
}
