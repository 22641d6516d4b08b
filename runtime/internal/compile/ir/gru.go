package ir

import "slices"

// GRU runs a gated recurrent unit over a sequence. Its inputs are the projected
// inputs [B T 3H], in the gate order reset, update, candidate; the recurrent
// weights [H 3H] and their biases [3H]; and the first h [B H]. Its result is h
// at each time, [B T H].
type GRU struct{ Precision }

// The side results of GRU.
const (
	GRUGates     = iota // after their activations, [B T 3H]
	GRURecurrent        // the candidate's recurrent part, which the reset gate multiplies, [B T H]
	GRUPrevious         // the h that each time began with, [B T H]
	GRULast             // [B H]
)

func (GRU) Name() string { return "gru" }

func (GRU) Infer(in []Shape) []Shape {
	x, w, b, h := in[0], in[1], in[2], in[3]
	units := h.Last()
	if len(x) != 3 || x[2] != 3*units || !w.Equal(Shape{units, 3 * units}) || !b.Equal(Shape{3 * units}) || !h.Equal(Shape{x[0], units}) {
		Failf("cannot run a GRU on gates %v with weights %v, biases %v and state %v", x, w, b, h)
	}
	y := Shape{x[0], x[1], units}
	return []Shape{y, x, y, y, h}
}

func (GRU) FLOPs(in []Shape, _ Shape) int64 { return recurrentFLOPs(in[0], in[1]) }

func (op GRU) pullbacks(n *Node) []pullback {
	var dx *Node
	gates := func(dy *Node) *Node {
		if dx == nil {
			dx = Apply(GRUGrad(op), dy, n.Inputs[1], n.Side(GRUGates), n.Side(GRURecurrent), n.Side(GRUPrevious))
		}
		return dx
	}
	product := func(dy *Node) *Node { return gates(dy).Side(GRUGradProduct) }
	weights := func(dy *Node) *Node {
		return Apply(MatMul{Form: AtB, Precision: op.Precision}, n.Side(GRUPrevious), product(dy))
	}
	biases := func(dy *Node) *Node {
		return Apply(Reduce{With: Add, From: 0, To: 2}, product(dy)).Reshape(n.Inputs[2].Shape)
	}
	h := func(dy *Node) *Node {
		return Add.Of(gates(dy).Side(GRUGradKept), Apply(MatMul{Form: ABt, Precision: op.Precision}, product(dy).at(0), n.Inputs[1]))
	}
	return []pullback{gates, weights, biases, h}
}

func (op GRU) expand(in []*Node) []*Node {
	x, w, b := in[0], in[1], in[2]
	hs := []*Node{in[3]}
	var gates, recurrent []*Node
	times := x.Shape[1]
	for t := range times {
		xReset, xUpdate, xCandidate := x.at(t).thirds()
		hReset, hUpdate, hCandidate := Add.Of(Apply(MatMul{Precision: op.Precision}, hs[t], w), b).thirds()
		reset, update := Sigmoid.Of(Add.Of(hReset, xReset)), Sigmoid.Of(Add.Of(hUpdate, xUpdate))
		candidate := Tanh.Of(Add.Of(Mul.Of(reset, hCandidate), xCandidate))
		hs = append(hs, Add.Of(candidate, Mul.Of(update, Sub.Of(hs[t], candidate))))
		gates, recurrent = append(gates, Concat(1, reset, update, candidate)), append(recurrent, hCandidate)
	}
	return []*Node{sequence(hs[1:]), sequence(gates), sequence(recurrent), sequence(hs[:times]), hs[times]}
}

// GRUGrad maps (dy, weights, gates, recurrent, previous) to the gradient of the projected inputs.
type GRUGrad struct{ Precision }

// The side results of GRUGrad.
const (
	GRUGradProduct = iota // the gradient of h times the weights, [B T 3H]
	GRUGradKept           // the part of the first h's gradient that comes through the update gate, [B H]
)

func (GRUGrad) Name() string                      { return "gru_grad" }
func (GRUGrad) Infer(in []Shape) []Shape          { return []Shape{in[2], in[2], {in[0][0], in[0][2]}} }
func (GRUGrad) FLOPs(in []Shape, out Shape) int64 { return recurrentFLOPs(out, in[1]) }

func (op GRUGrad) expand(in []*Node) []*Node {
	dy, w, gates, recurrent, previous := in[0], in[1], in[2], in[3], in[4]
	dx, dProduct := make([]*Node, dy.Shape[1]), make([]*Node, dy.Shape[1])
	var kept *Node
	for t := range slices.Backward(dx) {
		dh := dy.at(t)
		if t+1 < len(dx) {
			dh = Add.Of(Add.Of(dh, kept), Apply(MatMul{Form: ABt, Precision: op.Precision}, dProduct[t+1], w))
		}
		reset, update, candidate := gates.at(t).thirds()
		kept = Mul.Of(dh, update)
		dCandidate := TanhGrad.Of(candidate, Sub.Of(dh, kept))
		dReset := SigmoidGrad.Of(reset, Mul.Of(dCandidate, recurrent.at(t)))
		dUpdate := SigmoidGrad.Of(update, Mul.Of(dh, Sub.Of(previous.at(t), candidate)))
		dx[t], dProduct[t] = Concat(1, dReset, dUpdate, dCandidate), Concat(1, dReset, dUpdate, Mul.Of(dCandidate, reset))
	}
	return []*Node{sequence(dx), sequence(dProduct), kept}
}

// thirds splits a matrix [B 3H] into its gates.
func (n *Node) thirds() (reset, update, candidate *Node) {
	return n.gate(0, 3), n.gate(1, 3), n.gate(2, 3)
}
