package ir

import "slices"

// LSTM runs a long short-term memory over a sequence. Its inputs are the
// projected inputs [B T 4H], in the gate order input, forget, candidate, output;
// the recurrent weights [H 4H]; and the first h and c [B H]. Its result is h
// at each time, [B T H].
type LSTM struct{ Precision }

// The side results of LSTM.
const (
	LSTMGates    = iota // after their activations, [B T 4H]
	LSTMCells           // the first c and then each other, [B T+1 H]
	LSTMPrevious        // the h that each time began with, [B T H]
	LSTMLastH           // [B H]
	LSTMLastC           // [B H]
)

func (LSTM) Name() string { return "lstm" }

func (LSTM) Infer(in []Shape) []Shape {
	x, w, h, c := in[0], in[1], in[2], in[3]
	units := h.Last()
	if len(x) != 3 || x[2] != 4*units || !w.Equal(Shape{units, 4 * units}) || !h.Equal(Shape{x[0], units}) || !c.Equal(h) {
		Failf("cannot run an LSTM on gates %v with weights %v and states %v and %v", x, w, h, c)
	}
	y := Shape{x[0], x[1], units}
	return []Shape{y, x, {x[0], x[1] + 1, units}, y, h, c}
}

func (LSTM) FLOPs(in []Shape, _ Shape) int64 { return recurrentFLOPs(in[0], in[1]) }

func (op LSTM) pullbacks(n *Node) []pullback {
	var dx *Node
	gates := func(dy *Node) *Node {
		if dx == nil {
			dx = Apply(LSTMGrad(op), dy, n.Inputs[1], n.Side(LSTMGates), n.Side(LSTMCells))
		}
		return dx
	}
	weights := func(dy *Node) *Node {
		return Apply(MatMul{Form: AtB, Precision: op.Precision}, n.Side(LSTMPrevious), gates(dy))
	}
	h := func(dy *Node) *Node {
		return Apply(MatMul{Form: ABt, Precision: op.Precision}, gates(dy).at(0), n.Inputs[1])
	}
	c := func(dy *Node) *Node { return gates(dy).Side(0) }
	return []pullback{gates, weights, h, c}
}

func (op LSTM) expand(in []*Node) []*Node {
	x, w := in[0], in[1]
	hs, cs := []*Node{in[2]}, []*Node{in[3]}
	var gates []*Node
	times := x.Shape[1]
	for t := range times {
		input, forget, candidate, output := Add.Of(x.at(t), Apply(MatMul{Precision: op.Precision}, hs[t], w)).quarters()
		input, forget, candidate, output = Sigmoid.Of(input), Sigmoid.Of(forget), Tanh.Of(candidate), Sigmoid.Of(output)
		c := Add.Of(Mul.Of(forget, cs[t]), Mul.Of(input, candidate))
		hs, cs = append(hs, Mul.Of(output, Tanh.Of(c))), append(cs, c)
		gates = append(gates, Concat(1, input, forget, candidate, output))
	}
	return []*Node{sequence(hs[1:]), sequence(gates), sequence(cs), sequence(hs[:times]), hs[times], cs[times]}
}

// LSTMGrad maps (dy, weights, gates, cells) to the gradient of the projected
// inputs. Its side result is the gradient of the first c.
type LSTMGrad struct{ Precision }

func (LSTMGrad) Name() string                      { return "lstm_grad" }
func (LSTMGrad) Infer(in []Shape) []Shape          { return []Shape{in[2], {in[0][0], in[0][2]}} }
func (LSTMGrad) FLOPs(in []Shape, out Shape) int64 { return recurrentFLOPs(out, in[1]) }

func (op LSTMGrad) expand(in []*Node) []*Node {
	dy, w, gates, cells := in[0], in[1], in[2], in[3]
	dx := make([]*Node, dy.Shape[1])
	var dc *Node
	for t := range slices.Backward(dx) {
		dh := dy.at(t)
		if t+1 < len(dx) {
			dh = Add.Of(dh, Apply(MatMul{Form: ABt, Precision: op.Precision}, dx[t+1], w))
		}
		input, forget, candidate, output := gates.at(t).quarters()
		squashed := Tanh.Of(cells.at(t + 1))
		dc = addOptional(TanhGrad.Of(squashed, Mul.Of(dh, output)), dc)
		dx[t] = Concat(1,
			SigmoidGrad.Of(input, Mul.Of(dc, candidate)), SigmoidGrad.Of(forget, Mul.Of(dc, cells.at(t))),
			TanhGrad.Of(candidate, Mul.Of(dc, input)), SigmoidGrad.Of(output, Mul.Of(dh, squashed)))
		dc = Mul.Of(dc, forget)
	}
	return []*Node{sequence(dx), dc}
}

// quarters splits a matrix [B 4H] into its gates.
func (n *Node) quarters() (input, forget, candidate, output *Node) {
	return n.gate(0, 4), n.gate(1, 4), n.gate(2, 4), n.gate(3, 4)
}
