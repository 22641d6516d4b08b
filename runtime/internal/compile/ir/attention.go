package ir

import "math"

// Attention maps queries [B Tq D], keys and values [B Tk D] and the number of
// real keys [B] to softmax(q·kᵀ/√(D/Heads))·v, for each head's share of D. With
// Causal, query i sees the keys up to i. Its side result is the log of each
// softmax's denominator, [B Heads Tq], so the scores are never stored.
type Attention struct {
	Heads  int
	Causal bool
}

func (Attention) Name() string { return "attention" }

func (op Attention) Infer(in []Shape) []Shape {
	q, k, v, lengths := in[0], in[1], in[2], in[3]
	if len(q) != 3 || len(k) != 3 || !k.Equal(v) || k[0] != q[0] || k[2] != q[2] || !lengths.Equal(q[:1]) {
		Failf("cannot attend with queries %v, keys %v, values %v and lengths %v", q, k, v, lengths)
	}
	if op.Heads < 1 || q[2]%op.Heads != 0 {
		Failf("got %d heads, want a divisor of the width (%d)", op.Heads, q[2])
	}
	return []Shape{q, {q[0], op.Heads, q[1]}}
}

// FLOPs leaves out the products that a causal mask would discard.
func (op Attention) FLOPs(in []Shape, _ Shape) int64 {
	flops := 4 * int64(in[0].Size()) * int64(in[1][1])
	if op.Causal {
		return flops / 2
	}
	return flops
}

func (op Attention) pullbacks(n *Node) []pullback {
	var dq *Node
	all := func(dy *Node) *Node {
		if dq == nil {
			dq = Apply(AttentionGrad(op), n.Inputs[0], n.Inputs[1], n.Inputs[2], n.Inputs[3], n.Side(0), dy)
		}
		return dq
	}
	return []pullback{
		all,
		func(dy *Node) *Node { return all(dy).Side(0) },
		func(dy *Node) *Node { return all(dy).Side(1) },
		nil,
	}
}

func (op Attention) expand(in []*Node) []*Node {
	scores := op.scores(op.split(in[0]), op.split(in[1]), in[3])
	logTotals := scores.logSumExp()
	y := Apply(BatchMatMul{Form: AB}, Exp.Of(Sub.Of(scores, logTotals)), op.split(in[2]))
	return []*Node{joinHeads(y), logTotals.Reshape(scores.Shape.Leading())}
}

// scores returns [B Heads Tq Tk] for queries and keys that are split, with lowest where a query does not see a key.
func (op Attention) scores(q, k, lengths *Node) *Node {
	g := q.graph
	keys := g.Add(Iota{k.Shape[2]})
	seen := Max.Of(Floor.Of(lengths), g.Const(1)).Reshape(Shape{q.Shape[0], 1, 1, 1})
	if op.Causal {
		seen = Min.Of(seen, Add.Of(g.Add(Iota{q.Shape[2]}), g.Const(1)).column())
	}
	return Where.Of(Greater.Of(seen, keys), Apply(BatchMatMul{Form: ABt}, q.times(scoreScale(q)), k), g.Const(lowest))
}

func scoreScale(q *Node) float64 { return 1 / math.Sqrt(float64(q.Shape.Last())) }

// split turns [B T D] into [B Heads T D/Heads], and joinHeads turns it back.
func (op Attention) split(x *Node) *Node {
	return x.Reshape(Shape{x.Shape[0], x.Shape[1], op.Heads, x.Shape[2] / op.Heads}).Transpose(0, 2, 1, 3)
}

func joinHeads(x *Node) *Node {
	return x.Transpose(0, 2, 1, 3).Reshape(Shape{x.Shape[0], x.Shape[2], x.Shape[1] * x.Shape[3]})
}

// AttentionGrad maps Attention's inputs, its side result and dy to dq, with dk
// and dv as side results.
type AttentionGrad Attention

func (AttentionGrad) Name() string                         { return "attention_grad" }
func (AttentionGrad) Infer(in []Shape) []Shape             { return in[:3] }
func (op AttentionGrad) FLOPs(in []Shape, out Shape) int64 { return 2 * Attention(op).FLOPs(in, out) }

func (op AttentionGrad) expand(in []*Node) []*Node {
	a := Attention(op)
	q, k, v, lengths, logTotals, dy := a.split(in[0]), a.split(in[1]), a.split(in[2]), in[3], in[4], a.split(in[5])
	matmul := func(f Form, x, y *Node) *Node { return Apply(BatchMatMul{Form: f}, x, y) }
	weights := Exp.Of(Sub.Of(a.scores(q, k, lengths), logTotals.column()))
	weighted := Mul.Of(weights, matmul(ABt, dy, v))
	dScores := Sub.Of(weighted, Mul.Of(weights, weighted.foldRows(Add))).times(scoreScale(q))
	return []*Node{joinHeads(matmul(AB, dScores, k)), joinHeads(matmul(AtB, dScores, q)), joinHeads(matmul(AtB, weights, dy))}
}

// Rotary turns x [B T D] by its positions [T], as in Su et al. (2021). Within a
// head of width 2n, elements i and n+i turn by the angle position·10000^(-i/n).
type Rotary struct {
	Heads   int
	Inverse bool
}

// RotaryBase sets the slowest of Rotary's frequencies.
const RotaryBase = 10000

func (Rotary) Name() string                     { return "rotary" }
func (Rotary) FLOPs(_ []Shape, out Shape) int64 { return 3 * int64(out.Size()) }

func (op Rotary) Infer(in []Shape) []Shape {
	x, positions := in[0], in[1]
	if len(x) != 3 || !positions.Equal(x[1:2]) || op.Heads < 1 || x[2]%(2*op.Heads) != 0 {
		Failf("cannot turn shape %v by positions %v in %d heads of even width", x, positions, op.Heads)
	}
	return in[:1]
}

func (op Rotary) pullbacks(n *Node) []pullback {
	positions := n.Inputs[1]
	return []pullback{
		func(dy *Node) *Node { return Apply(Rotary{op.Heads, !op.Inverse}, dy, positions) },
		func(dy *Node) *Node {
			return Mul.Of(dy, op.velocity(n)).sumTo(Shape{positions.Shape[0], 1}).Reshape(positions.Shape)
		},
	}
}

func (op Rotary) pushforward(n *Node, tangents []*Node) *Node {
	turned := productRule(n, tangents[:1])
	if tangents[1] == nil {
		return turned
	}
	return addOptional(turned, Mul.Of(op.velocity(n), tangents[1].column()))
}

// velocity returns the derivative of each element of the result y in its position.
func (op Rotary) velocity(y *Node) *Node {
	n := y.Shape[2] / op.Heads / 2
	frequencies := Exp.Of(y.graph.Add(Iota{n}).times(-math.Log(RotaryBase) / float64(n)))
	if op.Inverse {
		frequencies = Neg.Of(frequencies)
	}
	halves := y.Reshape(Shape{y.Shape.Size() / (2 * n), 2, n})
	quarterTurn := Concat(1, Neg.Of(Apply(Slice{1, 1, 2}, halves)), Apply(Slice{1, 0, 1}, halves))
	return Mul.Of(quarterTurn, frequencies).Reshape(y.Shape)
}
