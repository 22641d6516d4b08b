package ir

// Pool folds each window of each channel with Add or Max. Padding takes no part.
type Pool struct {
	Window
	With Func
}

func (op Pool) Name() string                   { return "pool_" + op.With.Name() }
func (op Pool) Infer(in []Shape) []Shape       { return []Shape{op.output(in[0][0], in[0].Last())} }
func (op Pool) FLOPs(_ []Shape, y Shape) int64 { return int64(op.Taps()) * int64(y.Size()) }

func (op Pool) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node {
		if op.With == Add {
			return Apply(PoolGrad(op), dy)
		}
		return Apply(PoolGrad(op), dy, n.Inputs[0], n)
	}}
}

// PoolGrad maps dy to dx. With Max it also reads the pool's input and result,
// and gives each window's gradient to its first largest element.
type PoolGrad struct {
	Window
	With Func
}

func (op PoolGrad) Name() string                    { return Pool(op).Name() + "_grad" }
func (op PoolGrad) Infer(in []Shape) []Shape        { return []Shape{op.input(in[0][0], in[0].Last())} }
func (op PoolGrad) FLOPs(in []Shape, _ Shape) int64 { return Pool(op).FLOPs(nil, in[0]) }
