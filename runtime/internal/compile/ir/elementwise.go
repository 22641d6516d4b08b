package ir

import "math"

// A Func is an elementwise op. Its inputs broadcast as in NumPy.
type Func uint8

// The elementwise functions of x, y and z. Comparisons give 0 or 1.
const (
	Copy Func = iota
	Neg
	Abs
	Sign
	Sqrt
	Exp
	Log
	Tanh
	Sigmoid
	Relu
	Gelu          // x·Φ(x)
	GeluSlope     // the derivative of Gelu
	GeluTanh      // x·Sigmoid(GeluLinear·x + GeluCubic·x³)
	GeluTanhSlope // its derivative
	Silu          // x·Sigmoid(x)
	SiluSlope     // its derivative
	Floor
	Sin // NaN from ±MaxAngle on, as is Cos
	Cos
	Erf
	Add
	Sub
	Mul
	Div
	Max
	Min
	Greater
	Equal
	Gate        // y where x > 0, else 0
	TanhGrad    // y·(1 - x²)
	SigmoidGrad // y·x·(1 - x)
	Where       // y where x ≠ 0, else z

	NumFuncs // the number of functions above
)

// MaxAngle bounds the arguments of Sin and Cos. Beyond it, float32s are an eighth of a radian apart.
const MaxAngle = 1 << 20

// The coefficients of GeluTanh. It is usually written with (1 + tanh(u))/2, which is Sigmoid(2u).
const (
	GeluLinear = 2 * math.Sqrt2 / math.SqrtPi
	GeluCubic  = 0.044715 * GeluLinear
)

var funcNames = [NumFuncs]string{
	"copy", "neg", "abs", "sign", "sqrt", "exp", "log", "tanh", "sigmoid", "relu", "gelu", "gelu_slope",
	"gelu_tanh", "gelu_tanh_slope", "silu", "silu_slope", "floor", "sin", "cos", "erf",
	"add", "sub", "mul", "div", "max", "min", "greater", "equal", "gate", "tanh_grad", "sigmoid_grad", "where",
}

func (f Func) Name() string { return funcNames[f] }

// Arity returns the number of inputs.
func (f Func) Arity() int {
	switch {
	case f < Add:
		return 1
	case f < Where:
		return 2
	}
	return 3
}

func (Func) Infer(in []Shape) []Shape { return []Shape{broadcast(in...)} }

// Of applies f to args.
func (f Func) Of(args ...*Node) *Node { return Apply(f, args...) }

func (f Func) pullbacks(n *Node) []pullback {
	rules := f.rules(n)
	for i, rule := range rules {
		if rule != nil {
			rules[i] = func(dy *Node) *Node { return rule(dy).sumTo(n.Inputs[i].Shape) }
		}
	}
	return rules
}

// pushforward applies the pullbacks' rules: an elementwise op's Jacobian is diagonal, and so its own transpose.
func (f Func) pushforward(n *Node, tangents []*Node) (sum *Node) {
	for i, rule := range f.rules(n) {
		if tangents[i] != nil {
			sum = addOptional(sum, rule(tangents[i]))
		}
	}
	return sum.BroadcastTo(n.Shape)
}

// rules returns the pullbacks of out = f(x, y, z), before broadcasting is undone.
func (f Func) rules(out *Node) []pullback {
	x, y := out.Inputs[0], out.Inputs[min(1, len(out.Inputs)-1)]
	c := out.graph.Const
	same := func(d *Node) *Node { return d }
	negated := func(d *Node) *Node { return Neg.Of(d) }
	times := func(slope func() *Node) pullback {
		return func(d *Node) *Node { return Mul.Of(d, slope()) }
	}
	// wins is 1 where a > b, 0 where a < b, and shares a tie evenly.
	wins := func(a, b *Node) pullback {
		return times(func() *Node { return Add.Of(Greater.Of(a, b), Mul.Of(c(0.5), Equal.Of(a, b))) })
	}

	switch f {
	case Copy:
		return []pullback{same}
	case Neg:
		return []pullback{negated}
	case Abs:
		return []pullback{times(func() *Node { return Sign.Of(x) })}
	case Sqrt:
		return []pullback{times(func() *Node { return Div.Of(c(0.5), out) })}
	case Exp:
		return []pullback{times(func() *Node { return out })}
	case Log:
		return []pullback{func(d *Node) *Node { return Div.Of(d, x) }}
	case Tanh:
		return []pullback{func(d *Node) *Node { return TanhGrad.Of(out, d) }}
	case Sigmoid:
		return []pullback{func(d *Node) *Node { return SigmoidGrad.Of(out, d) }}
	case Relu:
		// Reading out and not x lets the planner fuse x's producer with the Relu.
		return []pullback{func(d *Node) *Node { return Gate.Of(out, d) }}
	case Gelu:
		return []pullback{times(func() *Node { return GeluSlope.Of(x) })}
	case GeluSlope:
		return []pullback{times(func() *Node {
			square := Mul.Of(x, x)
			density := Mul.Of(Exp.Of(Mul.Of(c(-0.5), square)), c(1/math.Sqrt(2*math.Pi)))
			return Mul.Of(density, Sub.Of(c(2), square))
		})}
	case GeluTanh:
		return []pullback{times(func() *Node { return GeluTanhSlope.Of(x) })}
	case GeluTanhSlope:
		return []pullback{times(func() *Node { return gatedCurvature(x, GeluLinear, GeluCubic) })}
	case Silu:
		return []pullback{times(func() *Node { return SiluSlope.Of(x) })}
	case SiluSlope:
		return []pullback{times(func() *Node { return gatedCurvature(x, 1, 0) })}
	case Sin:
		return []pullback{times(func() *Node { return Cos.Of(x) })}
	case Cos:
		return []pullback{times(func() *Node { return Neg.Of(Sin.Of(x)) })}
	case Erf:
		return []pullback{times(func() *Node { return Exp.Of(Neg.Of(Mul.Of(x, x))).times(2 / math.SqrtPi) })}
	case Add:
		return []pullback{same, same}
	case Sub:
		return []pullback{same, negated}
	case Mul:
		return []pullback{times(func() *Node { return y }), times(func() *Node { return x })}
	case Div:
		return []pullback{
			func(d *Node) *Node { return Div.Of(d, y) },
			times(func() *Node { return Neg.Of(Div.Of(out, y)) }),
		}
	case Max:
		return []pullback{wins(x, y), wins(y, x)}
	case Min:
		return []pullback{wins(y, x), wins(x, y)}
	case Gate:
		return []pullback{nil, func(d *Node) *Node { return Gate.Of(x, d) }}
	case TanhGrad:
		return []pullback{
			times(func() *Node { return Mul.Of(y, Mul.Of(c(-2), x)) }),
			func(d *Node) *Node { return TanhGrad.Of(x, d) },
		}
	case SigmoidGrad:
		return []pullback{
			times(func() *Node { return Mul.Of(y, Sub.Of(c(1), Add.Of(x, x))) }),
			func(d *Node) *Node { return SigmoidGrad.Of(x, d) },
		}
	case Where:
		return []pullback{
			nil,
			func(d *Node) *Node { return Where.Of(x, d, c(0)) },
			func(d *Node) *Node { return Where.Of(x, c(0), d) },
		}
	}
	return nil // Sign, Floor and the comparisons are flat wherever they have a slope.
}

// gatedCurvature returns the second derivative of x·s, where s = Sigmoid(u) and u = linear·x + cubic·x³.
// That is s·(1 - s)·(2u′ + x·u″ + x·u′²·(1 - 2s)).
func gatedCurvature(x *Node, linear, cubic float64) *Node {
	c, square := x.graph.Const, Mul.Of(x, x)
	s := Sigmoid.Of(Mul.Of(x, Add.Of(square.times(cubic), c(linear))))
	slope := Add.Of(square.times(3*cubic), c(linear))
	bend := Mul.Of(Mul.Of(x, Mul.Of(slope, slope)), Sub.Of(c(1), s.times(2)))
	return SigmoidGrad.Of(s, Add.Of(Add.Of(square.times(12*cubic), c(2*linear)), bend))
}

// Broadcast stretches its input to a shape.
type Broadcast struct{ To Shape }

func (Broadcast) Name() string { return "broadcast" }

func (op Broadcast) Infer(in []Shape) []Shape {
	if !broadcast(in[0], op.To).Equal(op.To) {
		Failf("cannot broadcast %v to %v", in[0], op.To)
	}
	return []Shape{op.To}
}

func (Broadcast) pullbacks(n *Node) []pullback { return Copy.pullbacks(n) }

func (Broadcast) pushforward(n *Node, tangents []*Node) *Node { return productRule(n, tangents) }

// BroadcastTo returns n stretched to the given shape.
func (n *Node) BroadcastTo(to Shape) *Node {
	if n.Shape.Equal(to) {
		return n
	}
	return Apply(Broadcast{to}, n)
}
