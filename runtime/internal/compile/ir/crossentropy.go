package ir

// CrossEntropy maps logits [… C] and class ids [...] to -log softmax(logits)[id].
// Its side result is the log of each softmax's denominator. An id outside
// [0, C) gives NaN.
type CrossEntropy struct {
	Smoothing float32 // the share of each label that is spread over all the classes
}

func (CrossEntropy) Name() string { return "cross_entropy" }

func (CrossEntropy) Infer(in []Shape) []Shape {
	logits, ids := in[0], in[1]
	if len(logits) == 0 || !logits.Leading().Equal(ids) {
		Failf("got logits of shape %v for labels of shape %v, want one row of logits for each label", logits, ids)
	}
	return []Shape{ids, ids}
}

func (CrossEntropy) FLOPs(in []Shape, _ Shape) int64 { return 4 * int64(in[0].Size()) }

func (op CrossEntropy) pullbacks(n *Node) []pullback {
	return []pullback{
		func(dy *Node) *Node { return Apply(CrossEntropyGrad(op), n.Inputs[0], n.Inputs[1], n.Side(0), dy) },
		nil,
	}
}

func (op CrossEntropy) expand(in []*Node) []*Node {
	logits, ids := in[0], in[1]
	logTotals := logits.logSumExp()
	chosen := Where.Of(oneHot(ids, logits.Shape.Last()), logits, logits.graph.Const(0)).foldRows(Add)
	if op.Smoothing > 0 {
		chosen = op.smoothed(chosen, logits.rowMeans())
	}
	return []*Node{Sub.Of(logTotals, chosen).Reshape(ids.Shape), logTotals.Reshape(ids.Shape)}
}

func (op CrossEntropy) smoothed(label, all *Node) *Node {
	return Add.Of(label.times(float64(1-op.Smoothing)), all.times(float64(op.Smoothing)))
}

// CrossEntropyGrad maps (logits, ids, log denominators, dy) to
// dy · (softmax(logits) - the smoothed onehot(ids)).
type CrossEntropyGrad CrossEntropy

func (CrossEntropyGrad) inPlace()                         {}
func (CrossEntropyGrad) Name() string                     { return "cross_entropy_grad" }
func (CrossEntropyGrad) Infer(in []Shape) []Shape         { return in[:1] }
func (CrossEntropyGrad) FLOPs(_ []Shape, out Shape) int64 { return 3 * int64(out.Size()) }

func (op CrossEntropyGrad) expand(in []*Node) []*Node {
	logits, ids, logTotals, dy := in[0], in[1], in[2], in[3]
	softmax := Exp.Of(Sub.Of(logits, logTotals.column()))
	wanted := oneHot(ids, logits.Shape.Last())
	if op.Smoothing > 0 {
		wanted = CrossEntropy(op).smoothed(wanted, dy.graph.Const(1/float64(logits.Shape.Last())))
	}
	return []*Node{Mul.Of(Sub.Of(softmax, wanted), dy.column())}
}

func oneHot(ids *Node, classes int) *Node {
	return Equal.Of(Floor.Of(ids).column(), ids.graph.Add(Iota{classes}))
}
