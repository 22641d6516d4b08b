package ir

// at returns time t of a sequence [B T D], as [B D].
func (n *Node) at(t int) *Node {
	return Apply(Slice{1, t, t + 1}, n).Reshape(Shape{n.Shape[0], n.Shape[2]})
}

// sequence joins matrices [B D] as [B T D].
func sequence(times []*Node) *Node {
	return Concat(1, times...).Reshape(Shape{times[0].Shape[0], len(times), times[0].Shape[1]})
}

// gate returns part i of a matrix that has so many gates side by side.
func (n *Node) gate(i, gates int) *Node {
	units := n.Shape[1] / gates
	return Apply(Slice{1, i * units, (i + 1) * units}, n)
}

func recurrentFLOPs(gates, w Shape) int64 { return int64(gates.Size()) * int64(2*w[0]+4) }
