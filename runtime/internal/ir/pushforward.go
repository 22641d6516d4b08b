package ir

// pushforward applies the pullbacks' rules: an elementwise op's Jacobian is diagonal, and so its own transpose.
func (f Func) pushforward(n *Node, tangents []*Node) (sum *Node) {
	for i, rule := range f.rules(n) {
		if tangents[i] != nil {
			sum = addOptional(sum, rule(tangents[i]))
		}
	}
	return sum.BroadcastTo(n.Shape)
}

func (Broadcast) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

func (*Transpose) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

func (BatchMatMul) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }
