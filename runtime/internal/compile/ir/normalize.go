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

func (op Normalize) expand(in []*Node) []*Node {
	x, c := in[0], in[0].graph.Const
	if op.Center {
		x = Sub.Of(x, x.rowMeans())
	}
	factors := Div.Of(c(1), Sqrt.Of(Add.Of(Mul.Of(x, x).rowMeans(), c(float64(op.Epsilon)))))
	return []*Node{Mul.Of(x, factors), factors.Reshape(x.Shape.Leading())}
}

// NormalizeGrad maps (dy, y, factors) to dx.
type NormalizeGrad struct{ Center bool }

func (NormalizeGrad) inPlace()                         {}
func (NormalizeGrad) Name() string                     { return "normalize_grad" }
func (NormalizeGrad) Infer(in []Shape) []Shape         { return in[:1] }
func (NormalizeGrad) FLOPs(_ []Shape, out Shape) int64 { return 7 * int64(out.Size()) }

func (op NormalizeGrad) expand(in []*Node) []*Node {
	dy, y, factors := in[0], in[1], in[2]
	dx := Sub.Of(dy, Mul.Of(y, Mul.Of(dy, y).rowMeans()))
	if op.Center {
		dx = Sub.Of(dx, dy.rowMeans())
	}
	return []*Node{Mul.Of(dx, factors.column()).Reshape(dy.Shape)}
}
