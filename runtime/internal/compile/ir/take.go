package ir

// ArgSort gives the indices that sort each row of the last axis, and keeps the first Keep
// of them. Equal elements stay in their order, and NaN is larger than every number.
type ArgSort struct {
	Descending bool
	Keep       int
}

func (ArgSort) flat()        {}
func (ArgSort) Name() string { return "argsort" }

func (op ArgSort) Infer(in []Shape) []Shape {
	if n := in[0].Last(); op.Keep > n {
		Failf("cannot keep %d of %d elements", op.Keep, n)
	}
	in[0].checkIndexable()
	return []Shape{append(in[0].Leading(), op.Keep)}
}

// checkIndexable fails unless an id can name each position of the last axis.
func (s Shape) checkIndexable() {
	if s.Last() > MaxID {
		Failf("cannot index an axis of %d positions, which is more than the limit of %d", s.Last(), MaxID)
	}
}

// Take picks from each row of x [… N] the elements that its row of ids [… K] names,
// giving [… K]. An id outside [0, N) gives NaN.
type Take struct{}

func (Take) Name() string { return "take" }

func (Take) Infer(in []Shape) []Shape {
	x, ids := in[0], in[1]
	if len(x) != len(ids) || !x.Leading().Equal(ids.Leading()) {
		Failf("got ids of shape %v for a tensor of shape %v, want a row of ids for each row", ids, x)
	}
	x.checkIndexable()
	return []Shape{ids}
}

func (Take) pullbacks(n *Node) []pullback {
	x, ids := n.Inputs[0], n.Inputs[1]
	return []pullback{func(dy *Node) *Node { return Apply(Put{x.Shape.Last()}, dy, ids) }, nil}
}

func (Take) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// Put is the adjoint of Take: to rows of Size zeros, it adds values [… K] at their ids, in order.
type Put struct{ Size int }

func (Put) Name() string                    { return "put" }
func (op Put) Infer(in []Shape) []Shape     { return []Shape{append(in[0].Leading(), op.Size)} }
func (Put) FLOPs(in []Shape, _ Shape) int64 { return int64(in[0].Size()) }

func (Put) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node { return Apply(Take{}, dy, n.Inputs[1]) }, nil}
}

func (Put) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }
