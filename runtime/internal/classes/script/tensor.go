package script

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/lingo/lingo/params"
	"github.com/lingo/lingo/runtime/graph"
)

const noValueYet = "has no value while the layer is traced"

// A tensor is a graph.Tensor as Starlark sees it.
type tensor struct {
	x     graph.Tensor
	trace *trace
}

var (
	_ starlark.HasAttrs  = tensor{}
	_ starlark.HasBinary = tensor{}
	_ starlark.HasUnary  = tensor{}
	_ starlark.Mapping   = tensor{}
	_ starlark.Sliceable = tensor{}
)

func (v tensor) String() string      { return "tensor" + v.x.String() }
func (tensor) Type() string          { return "tensor" }
func (tensor) Freeze()               {}
func (tensor) Hash() (uint32, error) { return 0, errors.New("a key cannot be a tensor") }

func (v tensor) Truth() starlark.Bool {
	v.trace.abort("cannot branch on a tensor, which " + noValueYet + "; write nn.where(condition, yes, no)")
	return false
}

// RefuseComparison is how the evaluator learns that comparing a tensor is a mistake.
func (tensor) RefuseComparison(op syntax.Token) error {
	instead := map[syntax.Token]string{
		syntax.GT: "nn.greater(x, y)", syntax.GE: "nn.greater_equal(x, y)",
		syntax.LT: "nn.less(x, y)", syntax.LE: "nn.less_equal(x, y)",
		syntax.NEQ: "nn.not_equal(x, y)",
	}[op]
	if instead == "" {
		instead = "nn.equal(x, y)"
	}
	return fmt.Errorf("cannot compare a tensor with %s, since it %s; write %s", op, noValueYet, instead)
}

// CompareSameType catches the comparisons that builtins such as max make.
func (v tensor) CompareSameType(op syntax.Token, _ starlark.Value, _ int) (bool, error) {
	return false, v.RefuseComparison(op)
}

func (tensor) AttrNames() []string { return []string{"shape"} }

// attributeHints are for the attributes of NumPy and PyTorch that nn has under no such name.
var attributeHints = map[string]string{
	"T": "nn.transpose(x)", "t": "nn.transpose(x)", "permute": "nn.transpose(x, axes)", "swapaxes": "nn.transpose(x, axes)",
	"view": "nn.reshape(x, shape)", "flatten": "nn.reshape(x, shape)", "expand_dims": "nn.unsqueeze(x, axis)", "expand": "nn.broadcast_to(x, shape)",
	"size": "x.shape", "ndim": "len(x.shape)", "dim": "len(x.shape)",
	"detach": "nn.stop_gradient(x)", "dot": "nn.matmul(x, w)", "clamp": "nn.clip(x, min, max)", "topk": "nn.top_k(x, k)",
	"tensor": "nn.constant(value)", "array": "nn.constant(value)", "take": "x[ids]", "index_select": "x[ids]",
	"masked_fill": "nn.where(condition, yes, no)", "chunk": "nn.split(x, parts, axis)", "repeat_interleave": "nn.repeat(x, repeats, axis)",
	"cat": "nn.concat(tensors, axis)", "concatenate": "nn.concat(tensors, axis)", "power": "nn.pow(x, y)",
}

func (v tensor) Attr(name string) (starlark.Value, error) {
	if name == "shape" {
		var shape starlark.Tuple
		for _, d := range v.trace.shown(v.x) {
			shape = append(shape, starlark.MakeInt(d))
		}
		return shape, nil
	}
	hint := params.DidYouMean(name, v.AttrNames())
	if f := nn.find(name); f != nil {
		hint = "; write nn." + f.signature()
	} else if instead, ok := attributeHints[name]; ok {
		hint = "; write " + instead
	}
	return nil, fmt.Errorf("a tensor has no attribute %q%s", name, hint)
}

var operators = map[syntax.Token]func(x, y graph.Tensor) graph.Tensor{
	syntax.PLUS: graph.Tensor.Add, syntax.MINUS: graph.Tensor.Sub, syntax.STAR: graph.Tensor.Mul, syntax.SLASH: graph.Tensor.Div,
	syntax.SLASHSLASH: floorDiv, syntax.PERCENT: remainder,
}

func (v tensor) Binary(op syntax.Token, other starlark.Value, side starlark.Side) (starlark.Value, error) {
	apply, t := operators[op], v.trace
	if apply == nil || !isOperand(other) {
		return nil, nil //nolint:nilnil // This is how Starlark is told that an operator does not apply.
	}
	return t.attempt(func() starlark.Value {
		x, y := starlark.Value(v), other
		if side == starlark.Right {
			x, y = y, x
		}
		if result, ok := t.counted(op.String(), x, y); ok {
			return result
		}
		return t.wrap(apply(t.operand(x), t.operand(y)))
	})
}

func (v tensor) Unary(op syntax.Token) (starlark.Value, error) {
	switch op {
	case syntax.PLUS:
		return v, nil
	case syntax.MINUS:
		return v.trace.attempt(func() starlark.Value { return v.trace.wrap(v.x.Neg()) })
	}
	return nil, fmt.Errorf("cannot apply %s to a tensor; to invert a mask write 1 - x", op)
}
