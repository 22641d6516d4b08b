package onnx

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// namesakes are the functions that are one ONNX operator on floats.
var namesakes = map[ir.Func]string{
	ir.Copy: "Identity", ir.Neg: "Neg", ir.Abs: "Abs", ir.Sign: "Sign", ir.Sqrt: "Sqrt", ir.Exp: "Exp", ir.Log: "Log",
	ir.Tanh: "Tanh", ir.Sigmoid: "Sigmoid", ir.Relu: "Relu", ir.Floor: "Floor", ir.Sin: "Sin", ir.Cos: "Cos", ir.Erf: "Erf",
	ir.Add: "Add", ir.Sub: "Sub", ir.Mul: "Mul", ir.Div: "Div", ir.Max: "Max", ir.Min: "Min",
}

func (t *translation) elementwise(f ir.Func, n *ir.Node) string {
	if kind, x, axis := softmaxOf(n); x != nil {
		return t.apply(onnxOp(kind).with("axis", axis), t.value(x))
	}
	in := t.values(n.Inputs)
	if kind, ok := namesakes[f]; ok {
		return t.call(kind, in...)
	}
	x := in[0]
	switch f {
	case ir.Gelu:
		return t.call("Mul", x, t.normalCDF(x))
	case ir.GeluSlope:
		bell := t.call("Exp", t.times(t.call("Mul", x, x), -0.5))
		return t.call("Add", t.normalCDF(x), t.call("Mul", x, t.times(bell, 1/(math.Sqrt2*math.SqrtPi))))
	case ir.GeluTanh:
		return t.call("Mul", x, t.call("Sigmoid", t.oddCubic(x, ir.GeluLinear, ir.GeluCubic)))
	case ir.GeluTanhSlope:
		return t.gatedSlope(t.oddCubic(x, ir.GeluLinear, ir.GeluCubic), t.oddCubic(x, ir.GeluLinear, 3*ir.GeluCubic))
	case ir.Silu:
		return t.call("Mul", x, t.call("Sigmoid", x))
	case ir.SiluSlope:
		return t.gatedSlope(x, x)
	case ir.Greater:
		return t.cast(t.call("Greater", in...), floatType)
	case ir.Equal:
		return t.cast(t.call("Equal", in...), floatType)
	case ir.Gate:
		zero := t.scalar(0)
		return t.call("Where", t.call("Greater", x, zero), in[1], zero)
	case ir.TanhGrad:
		return t.call("Mul", in[1], t.call("Sub", t.scalar(1), t.call("Mul", x, x)))
	case ir.SigmoidGrad:
		return t.call("Mul", in[1], t.call("Mul", x, t.call("Sub", t.scalar(1), x)))
	case ir.Where:
		return t.call("Where", t.cast(x, boolType), in[1], in[2])
	}
	return t.primitives(n, 0)
}

func (t *translation) times(x string, factor float32) string {
	return t.call("Mul", x, t.scalar(factor))
}

func (t *translation) normalCDF(x string) string {
	return t.times(t.call("Add", t.call("Erf", t.call("Div", x, t.scalar(math.Sqrt2))), t.scalar(1)), 0.5)
}

// oddCubic returns linear·x + cubic·x³.
func (t *translation) oddCubic(x string, linear, cubic float32) string {
	return t.call("Mul", x, t.call("Add", t.times(t.call("Mul", x, x), cubic), t.scalar(linear)))
}

// gatedSlope returns the derivative of x·Sigmoid(u), given x times the derivative of u.
func (t *translation) gatedSlope(u, xSlope string) string {
	s := t.call("Sigmoid", u)
	return t.call("Add", s, t.call("Mul", xSlope, t.call("Mul", s, t.call("Sub", t.scalar(1), s))))
}

// softmaxOf recognizes the formulas that layers write for a Softmax or a LogSoftmax
// of x along an axis. If n is none of them, x is nil.
func softmaxOf(n *ir.Node) (kind string, x *ir.Node, axis int) {
	switch in := n.Inputs; {
	case n.Op == ir.Div && in[0].Op == ir.Exp: // eᶻ / Σ eᶻ
		if z, axis := exponents(in[1]); z == in[0].Inputs[0] {
			return "Softmax", unshifted(z, axis), axis
		}
	case n.Op == ir.Sub && in[1].Op == ir.Log: // z - log Σ eᶻ
		if z, axis := exponents(in[1].Inputs[0]); z == in[0] {
			return "LogSoftmax", unshifted(z, axis), axis
		}
	case n.Op == ir.Exp && in[0].Op == ir.Sub: // exp(x - (shift + log Σ eᶻ)), where z = x - shift
		x, total := in[0].Inputs[0], in[0].Inputs[1]
		if total.Op != ir.Add || total.Inputs[1].Op != ir.Log {
			break
		}
		z, axis := exponents(total.Inputs[1].Inputs[0])
		if z != nil && z.Op == ir.Sub && z.Inputs[0] == x && z.Inputs[1] == total.Inputs[0] {
			return "Softmax", unshifted(z, axis), axis
		}
	}
	return "", nil, 0
}

// exponents returns z if n is Σ eᶻ along one axis, and otherwise nil.
func exponents(n *ir.Node) (z *ir.Node, axis int) {
	if sum, ok := n.Op.(ir.Reduce); ok && sum.With == ir.Add && sum.To == sum.From+1 && n.Inputs[0].Op == ir.Exp {
		return n.Inputs[0].Inputs[0], sum.From
	}
	return nil, 0
}

// unshifted returns x if z is x less its largest along the axis, which Softmax takes away itself.
func unshifted(z *ir.Node, axis int) *ir.Node {
	if z.Op != ir.Sub {
		return z
	}
	x, shift := z.Inputs[0], ungated(z.Inputs[1])
	if shift.Op == (ir.Reduce{With: ir.Max, From: axis, To: axis + 1}) && ungated(shift.Inputs[0]) == x {
		return x
	}
	return z
}

// ungated looks through a StopGradient.
func ungated(n *ir.Node) *ir.Node {
	if n.Op == (ir.StopGradient{}) {
		return n.Inputs[0]
	}
	return n
}
