package ir

// Normalize divides each row along the last axis by √(mean square + Epsilon),
// after taking its mean away if Center is set. Its side result is that factor.
type Normalize struct {
	Center  bool
	Epsilon float32
}

func (Normalize) Name() string                     { return "normalize" }
func (Normalize) Infer(in []Shape) []Shape         { return []Shape{in[0], in[0].Leading()} }
func (Normalize) FLOPs(_ []Shape, out Shape) int64 { return 5 * int64(out.Size()) }

func (op Normalize) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node { return Apply(NormalizeGrad{op.Center}, dy, n, n.Side(0)) }}
}

// NormalizeGrad maps (dy, y, factors) to dx.
type NormalizeGrad struct{ Center bool }

func (NormalizeGrad) inPlace()                         {}
func (NormalizeGrad) Name() string                     { return "normalize_grad" }
func (NormalizeGrad) Infer(in []Shape) []Shape         { return in[:1] }
func (NormalizeGrad) FLOPs(_ []Shape, out Shape) int64 { return 7 * int64(out.Size()) }
