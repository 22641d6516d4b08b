package ir

import (
	"cmp"
	"math"
	"slices"
)

// Attention maps [AttentionInputs] to softmax(q·kᵀ·scale + bias)·v, for each head.
// Keys and values may have fewer heads, each of which serves a run of the queries'.
//
// Query i stands at the key offset+i, or at the last real key if that is earlier, so
// it always sees one. If the bias makes all its scores -∞, its result is 0.
//
// Where several examples are packed into a row, spans give each key the range [first, end) of its
// example's keys, and a query sees only the span of the key at which it stands. The spans of a
// row's real keys must partition them into runs.
//
// The side result is the log of each softmax's denominator, [B Heads Tq], so the scores are never stored.
type Attention struct {
	Heads               int
	Causal              bool    // a query sees no later key
	Window              int     // if not 0, a query sees only the keys that are less than this far away
	Scale               float64 // if 0, one over the square root of a head's width
	HasOffsets, HasBias bool    // whether the op has those inputs
	HasSpans            bool
	Dropout             Dropout
}

// Dropout keeps the weights of attention at which the noise Uniform{Key, [B Heads Tk Tq], First}
// is above Rate, and scales them up. The noise is never stored either.
type Dropout struct {
	Rate  float64
	Key   uint64
	First int
}

// AttentionInputs names the inputs of Attention and AttentionGrad, in their order.
type AttentionInputs[T any] struct {
	Q, K, V           T // [B Tq Heads·d], and twice [B Tk KeyHeads·d]
	Lengths           T // [B]: the real keys, of which there is at least one
	Offsets           T // [B], if HasOffsets
	Spans             T // [B Tk 2], if HasSpans
	Bias              T // [B Heads Tq Tk], if HasBias; B and Heads may be 1
	StepLow, StepHigh T // as for Uniform, with Dropout
	Y, LogTotals, Dy  T // only for AttentionGrad
}

// SplitAttention names a list of inputs. Those that op lacks are zero.
func SplitAttention[T any](op Attention, list []T) (in AttentionInputs[T]) {
	places := []*T{&in.Q, &in.K, &in.V, &in.Lengths}
	if op.HasOffsets {
		places = append(places, &in.Offsets)
	}
	if op.HasSpans {
		places = append(places, &in.Spans)
	}
	if op.HasBias {
		places = append(places, &in.Bias)
	}
	if op.Dropout.Rate > 0 {
		places = append(places, &in.StepLow, &in.StepHigh)
	}
	places = append(places, &in.Y, &in.LogTotals, &in.Dy)
	for i, input := range list {
		*places[i] = input
	}
	return in
}

func (Attention) Name() string { return "attention" }

func (op Attention) Infer(shapes []Shape) []Shape {
	in := SplitAttention(op, shapes)
	q, k := in.Q, in.K
	if len(q) != 3 || len(k) != 3 || !k.Equal(in.V) || k[0] != q[0] || !in.Lengths.Equal(q[:1]) {
		Failf("cannot attend with queries %v, keys %v, values %v and lengths %v", q, k, in.V, in.Lengths)
	}
	if op.Heads < 1 || q[2]%op.Heads != 0 {
		Failf("got %d heads, want a divisor of the width (%d)", op.Heads, q[2])
	}
	if width := q[2] / op.Heads; k[2]%width != 0 || q[2]%k[2] != 0 {
		Failf("cannot attend with queries %v to keys %v: those need heads of width %d, in a number that divides %d", q, k, width, op.Heads)
	}
	if op.HasOffsets && !in.Offsets.Equal(q[:1]) {
		Failf("got offsets of shape %v for queries of shape %v, want one for each row", in.Offsets, q)
	}
	if op.HasSpans && !in.Spans.Equal(Shape{k[0], k[1], 2}) {
		Failf("got spans of shape %v for keys of shape %v, want a first and an end for each key", in.Spans, k)
	}
	scores, b := op.scoreShape(q, k), in.Bias
	if op.HasBias && (len(b) != 4 || b[0] != 1 && b[0] != q[0] || b[1] != 1 && b[1] != op.Heads || !b[2:].Equal(scores[2:])) {
		Failf("got a bias of shape %v, want [batch, heads, queries, keys], which is %v; the first two may be 1", b, scores)
	}
	if in.StepLow.Size() != 1 {
		Failf("cannot drop the weights of attention outside training")
	}
	return []Shape{q, scores[:3]}
}

func (op Attention) scoreShape(q, k Shape) Shape { return Shape{q[0], op.Heads, q[1], k[1]} }

// ScaleFor returns the factor of the scores, for heads of that width.
func (op Attention) ScaleFor(width int) float64 { return cmp.Or(op.Scale, 1/math.Sqrt(float64(width))) }

// Reach returns how many of so many keys a query may see before its own, and after it.
func (op Attention) Reach(keys int) (before, after int) {
	before = min(cmp.Or(op.Window, keys), keys) - 1
	if op.Causal {
		return before, 0
	}
	return before, before
}

// FLOPs leaves out the products that a causal mask or a window would discard.
func (op Attention) FLOPs(in []Shape, _ Shape) int64 {
	keys := in[1][1]
	flops := 4 * int64(in[0].Size()) * int64(keys)
	if op.Causal && !op.HasOffsets {
		flops /= 2
	}
	before, after := op.Reach(keys)
	return min(flops, 4*int64(in[0].Size())*int64(before+1+after))
}

func (op Attention) pullbacks(n *Node) []pullback {
	var dq *Node
	all := func(dy *Node) *Node {
		if dq == nil {
			dq = Apply(AttentionGrad(op), append(slices.Clip(n.Inputs), n, n.Side(0), dy)...)
		}
		return dq
	}
	rules := make([]pullback, len(n.Inputs))
	rules[0] = all
	rules[1] = func(dy *Node) *Node { return all(dy).Side(0) }
	rules[2] = func(dy *Node) *Node { return all(dy).Side(1) }
	if bias := SplitAttention(op, n.Inputs).Bias; op.HasBias {
		rules[slices.Index(n.Inputs, bias)] = func(dy *Node) *Node { return all(dy).Side(2).sumTo(bias.Shape) }
	}
	return rules
}

// headwise states Attention in primitives, on tensors [B Heads T d].
type headwise struct {
	Attention
	AttentionInputs[*Node]
	width int // of a head
}

func (op Attention) headwise(inputs []*Node) headwise {
	h := headwise{op, SplitAttention(op, inputs), inputs[0].Shape[2] / op.Heads}
	h.Q, h.K, h.V = h.split(h.Q), h.split(h.K), h.split(h.V)
	return h
}

func (op Attention) expand(inputs []*Node) []*Node {
	h := op.headwise(inputs)
	scores := h.scores()
	logTotals := scores.logSumExp()
	y := Apply(BatchMatMul{Form: AB}, h.dropped(h.weights(scores, logTotals)), h.V)
	return []*Node{h.join(y, op.Heads), logTotals.Reshape(scores.Shape.Leading())}
}

// scores returns [B Heads Tq Tk], with lowest where a query does not see a key.
func (h headwise) scores() *Node {
	g, perRow := h.Q.graph, Shape{h.Q.Shape[0], 1, 1, 1}
	scores := Apply(BatchMatMul{Form: ABt}, h.Q.times(h.ScaleFor(h.width)), h.K)
	if h.HasBias {
		scores = Max.Of(Add.Of(scores, h.Bias), g.Const(lowest))
	}
	keys := g.Add(Iota{h.K.Shape[2]})
	lengths := Min.Of(Max.Of(Floor.Of(h.Lengths), g.Const(1)), g.Const(float64(h.K.Shape[2]))).Reshape(perRow)
	seen := Greater.Of(lengths, keys)
	if h.Causal || h.Window > 0 || h.HasSpans {
		own := g.Add(Iota{h.Q.Shape[2]}).column()
		if h.HasOffsets {
			own = Add.Of(own, Max.Of(Floor.Of(h.Offsets), g.Const(0)).Reshape(perRow))
		}
		own = Min.Of(own, Sub.Of(lengths, g.Const(1)))
		if h.HasSpans {
			seen = Mul.Of(seen, h.inSpan(own, keys))
		}
		ahead := Sub.Of(keys, own)
		before, after := h.Reach(h.K.Shape[2])
		seen = Mul.Of(seen, Mul.Of(Greater.Of(ahead, g.Const(float64(-before-1))), Greater.Of(g.Const(float64(after+1)), ahead)))
	}
	return Where.Of(seen, scores, g.Const(lowest))
}

// inSpan returns [B 1 Tq Tk], with 1 at the keys in the span of a query's own key [B 1 Tq 1].
func (h headwise) inSpan(own, keys *Node) *Node {
	g, batch, n := own.graph, h.Spans.Shape[0], h.Spans.Shape[1]
	rowStarts := g.Add(Iota{batch}).times(float64(n)).Reshape(Shape{batch, 1, 1, 1})
	spans := Apply(Gather{}, h.Spans.Reshape(Shape{batch * n, 2}), Add.Of(own, rowStarts).Reshape(own.Shape.Leading()))
	first, end := Apply(Slice{3, 0, 1}, spans), Apply(Slice{3, 1, 2}, spans)
	return Mul.Of(Greater.Of(keys, Sub.Of(first, g.Const(1))), Greater.Of(end, keys))
}

func (h headwise) weights(scores, logTotals *Node) *Node {
	weights := Exp.Of(Sub.Of(scores, logTotals))
	if h.HasBias { // It may hide every key.
		return Gate.Of(Greater.Of(scores, scores.graph.Const(lowest)), weights)
	}
	return weights
}

func (h headwise) dropped(weights *Node) *Node {
	d, s := h.Dropout, weights.Shape
	if d.Rate == 0 {
		return weights
	}
	noise := Apply(Uniform{d.Key, Shape{s[0], s[1], s[3], s[2]}, d.First}, h.StepLow, h.StepHigh).Transpose(0, 1, 3, 2)
	return Mul.Of(weights, Greater.Of(noise, noise.graph.Const(d.Rate)).times(1/(1-d.Rate)))
}

// split turns [B T n·d] into [B Heads T d], by repeating each of the n heads.
func (h headwise) split(x *Node) *Node {
	batch, tokens, n := x.Shape[0], x.Shape[1], x.Shape[2]/h.width
	x = x.Reshape(Shape{batch, tokens, n, h.width}).Transpose(0, 2, 1, 3)
	if n == h.Heads {
		return x
	}
	repeated := x.Reshape(Shape{batch, n, 1, tokens, h.width}).BroadcastTo(Shape{batch, n, h.Heads / n, tokens, h.width})
	return repeated.Reshape(Shape{batch, h.Heads, tokens, h.width})
}

// join is the adjoint of split.
func (h headwise) join(x *Node, n int) *Node {
	batch, tokens := x.Shape[0], x.Shape[2]
	if n != h.Heads {
		x = x.Reshape(Shape{batch, n, h.Heads / n, tokens, h.width}).sumTo(Shape{batch, n, 1, tokens, h.width}).Reshape(Shape{batch, n, tokens, h.width})
	}
	return x.Transpose(0, 2, 1, 3).Reshape(Shape{batch, tokens, n * h.width})
}

// AttentionGrad maps Attention's inputs, its results and dy to dq. Its side
// results are dk, dv and, if HasBias, the gradient of the scores, [B Heads Tq Tk].
//
// Y follows from the other inputs. It only spares a kernel a pass over the scores, since
// the mean gradient of a query's weights is dy·y.
type AttentionGrad Attention

func (AttentionGrad) Name() string                         { return "attention_grad" }
func (op AttentionGrad) FLOPs(in []Shape, out Shape) int64 { return 2 * Attention(op).FLOPs(in, out) }

func (op AttentionGrad) Infer(in []Shape) []Shape {
	if op.HasBias {
		return append(in[:3:3], Attention(op).scoreShape(in[0], in[1]))
	}
	return in[:3]
}

func (op AttentionGrad) expand(inputs []*Node) []*Node {
	h := Attention(op).headwise(inputs)
	matmul := func(f Form, x, y *Node) *Node { return Apply(BatchMatMul{Form: f}, x, y) }
	dy, keyHeads := h.split(h.Dy), inputs[1].Shape[2]/h.width
	weights := h.weights(h.scores(), h.LogTotals.column())
	kept := h.dropped(weights)
	weighted := Mul.Of(kept, matmul(ABt, dy, h.V))
	dScores := Sub.Of(weighted, Mul.Of(weights, weighted.foldRows(Add)))
	scaled := dScores.times(h.ScaleFor(h.width))
	results := []*Node{h.join(matmul(AB, scaled, h.K), op.Heads), h.join(matmul(AtB, scaled, h.Q), keyHeads), h.join(matmul(AtB, kept, dy), keyHeads)}
	if op.HasBias {
		return append(results, dScores)
	}
	return results
}
