package ir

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

// AttentionGrad maps Attention's inputs, its side result and dy to dq, with dk
// and dv as side results.
type AttentionGrad Attention

func (AttentionGrad) Name() string                         { return "attention_grad" }
func (AttentionGrad) Infer(in []Shape) []Shape             { return in[:3] }
func (op AttentionGrad) FLOPs(in []Shape, out Shape) int64 { return 2 * Attention(op).FLOPs(in, out) }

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
	return []pullback{func(dy *Node) *Node { return Apply(Rotary{op.Heads, !op.Inverse}, dy, n.Inputs[1]) }, nil}
}
