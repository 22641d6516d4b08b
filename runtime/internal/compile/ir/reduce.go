package ir

import "slices"

// Reduce folds the adjacent axes [From, To) with Add or Max, and leaves each
// of them with size 1.
type Reduce struct {
	With     Func
	From, To int
}

func (op Reduce) Name() string { return "reduce_" + op.With.Name() }

func (op Reduce) Infer(in []Shape) []Shape {
	out := slices.Clone(in[0])
	for i := op.From; i < op.To; i++ {
		out[i] = 1
	}
	return []Shape{out}
}

func (Reduce) FLOPs(in []Shape, _ Shape) int64 { return int64(in[0].Size()) }

func (op Reduce) pullbacks(n *Node) []pullback {
	x := n.Inputs[0]
	return []pullback{func(dy *Node) *Node {
		if op.With == Add {
			return dy.BroadcastTo(x.Shape)
		}
		winners := Equal.Of(x, n) // Ties share the gradient evenly.
		return Mul.Of(winners, Div.Of(dy, Apply(Reduce{Add, op.From, op.To}, winners)))
	}}
}

func (op Reduce) pushforward(n *Node, tangents []*Node) *Node {
	if op.With == Add {
		return productRule(n, tangents)
	}
	sum, winners := Reduce{Add, op.From, op.To}, Equal.Of(n.Inputs[0], n)
	return Div.Of(Apply(sum, Mul.Of(winners, tangents[0])), Apply(sum, winners))
}

// ReduceTo folds n with Add or Max over each axis that has size 1 in to, a
// shape of the same rank.
func (n *Node) ReduceTo(with Func, to Shape) *Node {
	for from := 0; from < len(to); from++ {
		end := from
		for end < len(to) && to[end] == 1 {
			end++
		}
		if n.Shape[from:end].Size() > 1 {
			n = Apply(Reduce{with, from, end}, n)
		}
		from = end
	}
	return n
}

// sumTo is the adjoint of broadcasting from the given shape.
func (n *Node) sumTo(from Shape) *Node {
	return n.ReduceTo(Add, from.Padded(len(n.Shape))).Reshape(from)
}

// foldRows folds the last axis with Add or Max, and leaves it with size 1.
func (n *Node) foldRows(with Func) *Node {
	if len(n.Shape) == 0 {
		return n
	}
	return n.ReduceTo(with, append(n.Shape.Leading(), 1))
}

// rowMeans is foldRows for the mean.
func (n *Node) rowMeans() *Node { return n.foldRows(Add).times(1 / float64(n.Shape.Last())) }

// logSumExp is foldRows for log Σ eˣ. No derivative depends on the shift that keeps it from overflowing.
func (n *Node) logSumExp() *Node {
	shift := Apply(StopGradient{}, n).foldRows(Max)
	return Add.Of(shift, Log.Of(Exp.Of(Sub.Of(n, shift)).foldRows(Add)))
}

// column gives n a last axis of size 1, so that it broadcasts along rows.
func (n *Node) column() *Node { return n.Reshape(append(slices.Clip(n.Shape), 1)) }

func (n *Node) times(c float64) *Node { return Mul.Of(n, n.graph.Const(c)) }

// SumSquares is the sum of the squares of all elements.
type SumSquares struct{}

func (SumSquares) Name() string                    { return "sum_squares" }
func (SumSquares) Infer([]Shape) []Shape           { return []Shape{{}} }
func (SumSquares) FLOPs(in []Shape, _ Shape) int64 { return 2 * int64(in[0].Size()) }

func (SumSquares) pullbacks(n *Node) []pullback {
	return []pullback{func(dy *Node) *Node { return Mul.Of(n.Inputs[0], Add.Of(dy, dy)) }}
}

func (SumSquares) pushforward(n *Node, tangents []*Node) *Node {
	return Mul.Of(n.Inputs[0], tangents[0]).sumTo(n.Shape).times(2)
}

// ArgMax is the index of the first largest element along the last axis.
type ArgMax struct{}

func (ArgMax) flat()                    {}
func (ArgMax) Name() string             { return "argmax" }
func (ArgMax) Infer(in []Shape) []Shape { return []Shape{in[0].Leading()} }

// CumSum gives each position along an axis the sum up to it, or in Reverse the sum from it on.
// It adds one term at a time, in that order.
type CumSum struct {
	Axis    int
	Reverse bool
}

func (CumSum) Name() string                    { return "cumsum" }
func (CumSum) Infer(in []Shape) []Shape        { return in }
func (CumSum) FLOPs(in []Shape, _ Shape) int64 { return int64(in[0].Size()) }

func (op CumSum) pullbacks(*Node) []pullback {
	return []pullback{func(dy *Node) *Node { return Apply(CumSum{op.Axis, !op.Reverse}, dy) }}
}

func (CumSum) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }
