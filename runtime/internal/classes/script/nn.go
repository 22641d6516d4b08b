package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
	config "github.com/lingo/lingo/starlark"
)

var nn = slices.Concat(elementwise, composed, reductions, statistics, creating, shaping, arranging, picking, fused, windowed, transforms)

func init() {
	m := config.Module{Name: "nn", Doc: "The functions of tensors, for the function of a layer, a loss, a task or an optimizer.", Value: module{}}
	for _, f := range nn {
		m.Members = append(m.Members, config.Member{Name: f.name, Signature: f.signature(), Doc: f.doc})
	}
	config.RegisterModule(m)
}

type module struct{}

func (module) String() string        { return "nn" }
func (module) Type() string          { return "module" }
func (module) Freeze()               {}
func (module) Truth() starlark.Bool  { return true }
func (module) Hash() (uint32, error) { return 0, nil }
func (module) AttrNames() []string   { return nn.names() }

func (module) Attr(name string) (starlark.Value, error) {
	if f := nn.find(name); f != nil {
		return f.builtin("nn"), nil
	}
	hint := params.DidYouMean(name, nn.names())
	if instead, ok := attributeHints[name]; ok {
		hint = "; write " + instead
	}
	return nil, fmt.Errorf("nn has no function %q%s", name, hint)
}

var elementwise = table{
	unary("abs", "The magnitude.", graph.Tensor.Abs),
	unary("sign", "-1, 0 or 1.", graph.Tensor.Sign),
	unary("floor", "The largest whole number that is at most x.", graph.Tensor.Floor),
	unary("exp", "e to the power x.", graph.Tensor.Exp),
	unary("log", "The natural logarithm.", graph.Tensor.Log),
	unary("sqrt", "The square root.", graph.Tensor.Sqrt),
	unary("rsqrt", "One over the square root.", func(x graph.Tensor) graph.Tensor { return x.Const(1).Div(x.Sqrt()) }),
	unary("sin", "The sine of x radians.", graph.Tensor.Sin),
	unary("cos", "The cosine of x radians.", graph.Tensor.Cos),
	unary("erf", "The error function.", graph.Tensor.Erf),
	unary("tanh", "The hyperbolic tangent.", graph.Tensor.Tanh),
	unary("sigmoid", "1 / (1 + exp(-x)).", graph.Tensor.Sigmoid),
	unary("relu", "The larger of x and 0.", graph.Tensor.Relu),
	unary("gelu", "x times the standard normal distribution function of x.", graph.Tensor.Gelu),
	unary("gelu_tanh", "The approximation of gelu by tanh that GPT-2 uses.", graph.Tensor.GeluTanh),
	unary("silu", "x times its sigmoid.", graph.Tensor.Silu),
	unary("stop_gradient", "x as a constant, through which no derivative flows.", graph.Tensor.StopGradient),
	binary("pow", "x to the power y.", graph.Tensor.Pow),
	binary("maximum", "The larger of x and y.", graph.Tensor.Maximum),
	binary("minimum", "The smaller of x and y.", graph.Tensor.Minimum),
	binary("greater", "1 where x is above y, and 0 elsewhere.", graph.Tensor.Greater),
	binary("less", "1 where x is below y, and 0 elsewhere.", func(x, y graph.Tensor) graph.Tensor { return y.Greater(x) }),
	binary("equal", "1 where x equals y, and 0 elsewhere.", graph.Tensor.Equal),
	{"where", "condition, yes, no", "yes where the condition is not 0, and no elsewhere.", func(c *call) starlark.Value {
		return c.wrap(graph.Where(c.tensor("condition"), c.tensor("yes"), c.tensor("no")))
	}},
}

func unary(name, doc string, f func(graph.Tensor) graph.Tensor) function {
	return function{name, "x", doc, func(c *call) starlark.Value {
		if v, ok := c.counted(c.name, c.args["x"]); ok {
			return v
		}
		return c.wrap(f(c.tensor("x")))
	}}
}

func binary(name, doc string, f func(x, y graph.Tensor) graph.Tensor) function {
	return function{name, "x, y", doc, func(c *call) starlark.Value {
		if v, ok := c.counted(c.name, c.args["x"], c.args["y"]); ok {
			return v
		}
		return c.wrap(f(c.tensor("x"), c.tensor("y")))
	}}
}

var reductions = table{
	reduction("sum", "The sum along an axis, a list of axes, or all. keepdims leaves them there, with size 1.", graph.Tensor.Sum),
	reduction("mean", "The mean, along axes as for sum.", graph.Tensor.Mean),
	reduction("max", "The largest element, along axes as for sum.", graph.Tensor.Max),
	reduction("min", "The smallest element, along axes as for sum.", func(x graph.Tensor, axes ...int) graph.Tensor { return x.Neg().Max(axes...).Neg() }),
	extreme("argmax", "The index of the first largest element along an axis.", func(x graph.Tensor) graph.Tensor { return x }),
	extreme("argmin", "The index of the first smallest element along an axis.", graph.Tensor.Neg),
	alongAxis("softmax", "exp(x), scaled to add up to 1 along an axis.", graph.Tensor.Softmax),
	alongAxis("log_softmax", "The logarithm of the softmax, without its overflow.", graph.Tensor.LogSoftmax),
}

func reduction(name, doc string, reduce func(x graph.Tensor, axes ...int) graph.Tensor) function {
	return function{name, "x, axis = None, keepdims = False", doc, func(c *call) starlark.Value { return c.reduce(reduce) }}
}

// reduce applies f by the arguments x, axis and keepdims.
func (c *call) reduce(f func(x graph.Tensor, axes ...int) graph.Tensor) starlark.Value {
	x, keep := c.tensor("x"), c.bool("keepdims")
	axes := c.axes(x)
	if len(axes) == 0 { // Each element is reduced on its own.
		return c.wrap(f(unsqueeze(x, -1), -1))
	}
	y := f(c.along(x, axes...), axes...)
	if keep {
		y = keeping(y, x, axes...)
	}
	return c.wrap(y)
}

func extreme(name, doc string, score func(graph.Tensor) graph.Tensor) function {
	return function{name, "x, axis = -1", doc, func(c *call) starlark.Value {
		x, axis := score(c.ranked("x", 1)), c.int("axis")
		if x = c.along(x, axis); node(x).Shape.Axis(axis) == x.Rank()-1 {
			return c.wrap(x.ArgMax())
		}
		return c.wrap(squeeze(x.ArgSort(axis, true, 1), axis))
	}}
}

// axes reads the argument axis, which is None for all those of x, an int, or a list.
func (c *call) axes(x graph.Tensor) (axes []int) {
	switch c.args["axis"].(type) {
	case starlark.NoneType:
		for axis := range x.Rank() {
			axes = append(axes, axis)
		}
		return axes
	case starlark.Sequence:
		return c.ints("axis")
	}
	return []int{c.int("axis")}
}

func alongAxis(name, doc string, f func(x graph.Tensor, axis int) graph.Tensor) function {
	return function{name, "x, axis = -1", doc, func(c *call) starlark.Value {
		axis := c.int("axis")
		return c.wrap(f(c.along(c.tensor("x"), axis), axis))
	}}
}

var shaping = table{
	{"reshape", "x, shape", "The same elements in another shape, of which one size may be -1 for the rest.", reshape},
	{"broadcast_to", "x, shape", "x repeated to fill a shape.", func(c *call) starlark.Value {
		return c.wrap(c.tensor("x").BroadcastTo(c.ints("shape")...))
	}},
	{"transpose", "x, axes = None", "x with its axes in the given order, or reversed.", transpose},
	{"concat", "tensors, axis", "A list of tensors, joined along an axis.", func(c *call) starlark.Value {
		parts, axis := c.tensors("tensors"), c.int("axis")
		for i, part := range parts {
			parts[i] = c.along(part, axis)
		}
		return c.wrap(graph.Concat(axis, parts...))
	}},
	{"slice", "x, axis, start, stop = None", "The positions from start up to stop along an axis. Negative ones count from its end.", slice},
	{"gather", "table, ids", "The rows [… D] of a table [V D] that ids [...] name.", func(c *call) starlark.Value {
		return c.wrap(c.along(c.tensor("table"), 0).Gather(c.tensor("ids")))
	}},
}

func reshape(c *call) starlark.Value {
	x, shape := c.tensor("x"), c.ints("shape")
	if free := slices.Index(shape, -1); free >= 0 {
		rest := x.Size()
		for i, size := range shape {
			if i == free {
				continue
			}
			if size < 1 || rest%size != 0 {
				c.failf("cannot reshape %v to %s", x, spell(c.args["shape"]))
			}
			rest /= size
		}
		shape[free] = rest
	}
	return c.wrap(x.Reshape(shape...))
}

func transpose(c *call) starlark.Value {
	x := c.tensor("x")
	if c.given("axes") {
		return c.wrap(x.Transpose(c.ints("axes")...))
	}
	return c.wrap(x.Transpose())
}

func slice(c *call) starlark.Value {
	x, axis := c.tensor("x"), c.int("axis")
	position := func(name string) int {
		i := c.int(name)
		if i < 0 {
			return i + x.Dim(axis)
		}
		return i
	}
	stop := x.Dim(axis)
	if c.given("stop") {
		stop = position("stop")
	}
	return c.wrap(c.along(x, axis).Slice(axis, position("start"), stop))
}

var fused = table{
	{"matmul", "x, w, transpose = False", "NumPy's matmul, as of x [… K] and w [K N]. transpose first swaps the last two axes of w.", matmul},
	{"einsum", "equation, *more", `Sums products of tensors, as in einsum("bij,bjk->bik", a, b). It multiplies them from left to right.`, einsum},
	norm("layer_norm", "(x - mean) / sqrt(variance + epsilon) along the last axis, with no scale or bias.", graph.Tensor.Standardize),
	norm("rms_norm", "x / sqrt(mean(x * x) + epsilon) along the last axis, with no scale.", graph.Tensor.NormalizeRMS),
	{"cross_entropy", "logits, labels", "-log(softmax(logits)[label]) for logits [… C] and class ids [...], or its expectation for probabilities [… C].", crossEntropy},
	{"attention", "q, k, v, heads, causal = False, lengths = None, " + attentionParams + `, name = "attention"`, "Scaled dot-product attention of queries [B Tq D] to the first lengths [B] of keys and values [B Tk D], with the options of scope.attention, which finds the lengths itself.", attention},
	{"rotary", "x, heads, positions, base = 10000, interleaved = False, dims = None", "Turns the first dims elements of each head of x [B T D] by positions [T] or [B T], as the layer RoPE does.", rotary},
	{"gru", "x, w, b, h", "A GRU on the input's part [B T 3H] of the gates r, z, n, with weights [H 3H] and biases [3H], from the state [B H]. Returns y [B T H] and the last state, as (y, h).", func(c *call) starlark.Value {
		y, h := c.recurring(c.ranked("x", 2)).GRU(c.tensor("w"), c.tensor("b"), c.tensor("h"))
		return starlark.Tuple{c.wrap(y), c.wrap(h)}
	}},
	{"lstm", "x, w, h, c", "An LSTM on the input's part [B T 4H] of the gates i, f, g, o, with weights [H 4H], from states [B H]. Returns y [B T H] and the last states, as (y, h, c).", func(c *call) starlark.Value {
		y, h, cell := c.recurring(c.ranked("x", 2)).LSTM(c.tensor("w"), c.tensor("h"), c.tensor("c"))
		return starlark.Tuple{c.wrap(y), c.wrap(h), c.wrap(cell)}
	}},
}

func matmul(c *call) starlark.Value {
	x, w := c.along(c.ranked("x", 1), -1), c.ranked("w", 1)
	if w.Rank() > 1 {
		w = c.along(w, -2, -1)
	}
	switch {
	case !c.bool("transpose"):
		return c.wrap(x.MatMul(w))
	case w.Rank() <= 2:
		return c.wrap(x.MatMulT(w))
	}
	var order []int
	for axis := range w.Rank() - 2 {
		order = append(order, axis)
	}
	return c.wrap(x.MatMul(w.Transpose(append(order, -1, -2)...)))
}

func crossEntropy(c *call) starlark.Value {
	logits, labels := c.along(c.ranked("logits", 1), -1), c.tensor("labels")
	if node(labels).Shape.Equal(logits.Shape()) {
		return c.wrap(labels.Mul(logits.LogSoftmax(-1)).Sum(-1).Neg())
	}
	return c.wrap(logits.CrossEntropy(labels))
}

func norm(name, doc string, f func(x graph.Tensor, epsilon float64) graph.Tensor) function {
	return function{name, "x, epsilon = 1e-5", doc, func(c *call) starlark.Value {
		return c.wrap(f(c.along(c.ranked("x", 1), -1), c.epsilon()))
	}}
}

func (c *call) epsilon() float64 {
	epsilon := c.number("epsilon")
	if epsilon <= 0 {
		c.refuse("epsilon", "a number above 0")
	}
	return epsilon
}

// transforms are the functions that take a function.
var transforms = table{
	{"scan", "cell, state, x", "Calls cell(scope, state, x_t), which returns (y_t, state), at each time of x [B T …]. Returns y [B T …] and the last state. Each time shares the cell's weights.", scan},
	{"jvp", "f, x, tangent", "f(x), and its derivative in the direction of the tangent, as a pair.", jvp},
	{"grad", "f, x", "The gradient at x of f, which returns a scalar.", grad},
}

func scan(c *call) starlark.Value {
	cell, x := c.callable("cell"), c.recurring(c.ranked("x", 2))
	y, last := graph.Scan(c.scope, x.Dim(1), c.args["state"], func(_ *graph.Scope, at graph.Time, state starlark.Value) (graph.Tensor, starlark.Value) {
		c.checkSize()
		result := c.callBack(cell, scope{c.trace}, state, c.wrap(at.Of(x)))
		pair, ok := result.(starlark.Tuple)
		if !ok || len(pair) != 2 {
			c.failf("cell returned %s, want a pair: (output, state)", spell(result))
		}
		return c.returned("cell", pair[0]), pair[1]
	})
	return starlark.Tuple{c.wrap(y), last}
}

// applied returns f(x), and the copy of x that f was given. What f reads of x by another way is a constant.
func (c *call) applied() (y, x graph.Tensor) {
	x = c.tensor("x").Identity()
	return c.returned("f", c.callBack(c.callable("f"), c.wrap(x))), x
}

func jvp(c *call) starlark.Value {
	y, x := c.applied()
	dy := graph.JVP([]graph.Tensor{y}, []graph.Tensor{x}, []graph.Tensor{c.tensor("tangent")})
	return starlark.Tuple{c.wrap(y), c.wrap(dy[0])}
}

func grad(c *call) starlark.Value {
	y, x := c.applied()
	if y.Rank() != 0 {
		c.failf("f returned a tensor of shape %v, want a scalar; add it up with nn.sum", y)
	}
	return c.wrap(graph.Gradients(y, x)[0])
}
