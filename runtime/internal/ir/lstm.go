package ir

// LSTM runs a long short-term memory over a sequence. Its inputs are the
// projected inputs [B T 4H], in the gate order input, forget, candidate, output;
// the recurrent weights [H 4H]; and the first h and c [B H], which get no
// gradient. Its result is h at each time, [B T H].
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

func (LSTM) FLOPs(in []Shape, _ Shape) int64 { return lstmFLOPs(in[0], in[1]) }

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
	return []pullback{gates, weights, nil, nil}
}

// LSTMGrad maps (dy, weights, gates, cells) to the gradient of the projected
// inputs. Its side result is room for the gradient of c.
type LSTMGrad struct{ Precision }

func (LSTMGrad) Name() string                      { return "lstm_grad" }
func (LSTMGrad) Infer(in []Shape) []Shape          { return []Shape{in[2], {in[0][0], in[0][2]}} }
func (LSTMGrad) FLOPs(in []Shape, out Shape) int64 { return lstmFLOPs(out, in[1]) }

func lstmFLOPs(gates, w Shape) int64 { return int64(gates.Size()) * int64(2*w[0]+4) }
