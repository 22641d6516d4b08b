package script

import (
	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
)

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
