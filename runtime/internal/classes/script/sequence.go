package script

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

var sequenceMethods = table{
	{"lengths", "x", "The number of real positions in each row of a sequence x [B T …], as [B].", func(c *call) starlark.Value {
		x := c.ranked("x", 2)
		lengths := c.sequence(x).Lengths
		if decoded(x) {
			lengths = c.note(lengths)
		}
		return c.wrap(lengths)
	}},
	{"positions", "x", "The position of each time of a sequence x [B T …], as [T], or as scope.sequence set them. Those of packed rows are [B T].", func(c *call) starlark.Value {
		x := c.ranked("x", 2)
		return c.wrap(c.sequence(x).Positions(x))
	}},
	{"mask", "x", "1 at the real positions of a sequence x [B T …] and 0 at its padding, as [B T].", func(c *call) starlark.Value {
		x := c.ranked("x", 2)
		return c.wrap(c.sequence(x).Mask(x))
	}},
	{"sequence", "x, lengths = None, positions = None", "x [B T …] with new lengths [B], new positions ([T] or [B T]), or both. A number is the length of every row.", setSequence},
	{"attention", `q, k, v, heads, causal = True, name = "attention", ` + attentionParams, "Attention of queries [B Tq D] to a sequence of keys and values [B Tk D], which never sees their padding. Narrower keys and values have fewer heads. " +
		"The scale, window and dropout are as in SelfAttention, and the bias is added to the scores [B heads Tq Tk]. During generate it keeps the earlier keys and values under the name.", sequenceAttention},
	{"distances", "x", "How far each key of a sequence x [B T …] lies after each query, as [1 T T], for a bias of attention. During generate it is [B T keys].", func(c *call) starlark.Value {
		x := c.ranked("x", 2)
		return c.wrap(c.sequence(x).Distances(x))
	}},
	{"carry", "name, shape", "State [B …] that update hands to the sequence's next batch or token. It is 0 where a row starts afresh.", carry},
}

// sequence describes x. A tensor that was made from no sequence, yet has the
// batch and the time of the text that the layer's input was made from, belongs to that text.
func (c *call) sequence(x graph.Tensor) *graph.Sequence {
	if q := c.input.Source(); q != nil && x.Source() == nil && q.Tokens != (graph.Tensor{}) && slices.Equal(x.Shape()[:2], q.Tokens.Shape()) {
		return q
	}
	return c.scope.Sequence(x)
}

// source returns the padded sequence that the layer's first input was made from, or else the task's first, or nil.
func (c *call) source() *graph.Sequence {
	if q := c.input.Source(); q != nil && q.Padded() {
		return q
	}
	return c.scope.Settings().Sequence
}

func setSequence(c *call) starlark.Value {
	x := c.ranked("x", 2)
	if c.given("lengths") {
		lengths := c.tensor("lengths")
		if lengths.Rank() == 0 {
			lengths = lengths.BroadcastTo(x.Dim(0))
		}
		x = c.scope.WithLengths(x, lengths)
	}
	if c.given("positions") {
		x = c.scope.WithPositions(x, c.tensor("positions"))
	}
	return c.wrap(x)
}

func carry(c *call) starlark.Value {
	q, name, shape := c.source(), c.identifier(), c.ints("shape")
	rows := c.input.Dim(0)
	if q != nil {
		rows = q.Lengths.Size()
	}
	if len(shape) == 0 || shape[0] != rows {
		c.refuse("shape", "one that begins with the size of the batch, x.shape[0]")
	}
	c.carries = true
	if q == nil || q.Continues == nil {
		zeros := c.input.Zeros(shape...)
		c.updaters[zeros] = func(graph.Tensor) {}
		return c.wrap(zeros)
	}
	column := slices.Repeat([]int{1}, len(shape))
	column[0] = rows
	carried := c.scope.Carried(name, shape...)
	state := graph.Where(q.Continues.Reshape(column...), carried, carried.Const(0))
	c.updaters[state] = func(value graph.Tensor) { c.scope.Update(carried, value) }
	return c.wrap(state)
}

// While text is generated, a layer sees only the newest tokens. Work
// along the time axis then runs without complaint, and gives the wrong result.
// So calls note what they do along that axis, and checkDecodable refuses a
// layer whose output depends on it.

// decoded reports whether x was made from the sequence that is being generated.
func decoded(x graph.Tensor) bool { return x.Source() != nil && x.Source().Decoding != nil }

// note returns x as a tensor that the layer's output must not depend on.
func (c *call) note(x graph.Tensor) graph.Tensor {
	x = x.Identity()
	c.acrossTime[node(x)] = c.name
	if c.thread != nil { // An operator is given none.
		c.acrossTime[node(x)] += fmt.Sprintf(", at line %d,", c.thread.CallFrame(1).Pos.Line)
	}
	return x
}

// along notes a call that works across the given axes of x, if one is the batch or the time.
func (c *call) along(x graph.Tensor, axes ...int) graph.Tensor {
	if decoded(x) && slices.ContainsFunc(axes, func(axis int) bool { return x.Role(axis) != 0 }) {
		return c.note(x)
	}
	return x
}

// whole notes a call that works across all the axes of x but the batch.
func (c *call) whole(x graph.Tensor) graph.Tensor {
	for axis := 1; axis < x.Rank(); axis++ {
		x = c.along(x, axis)
	}
	return x
}

// recurring notes a call that steps along axis 1, unless the layer carries its state from token to token.
func (c *call) recurring(x graph.Tensor) graph.Tensor {
	if c.carries {
		return x
	}
	return c.along(x, 1)
}

// arange notes a count up to 1. It gets a number and no axis, and that number is the length of the time axis.
func (c *call) arange(n int) graph.Tensor {
	if n == 1 && decoded(c.input) {
		return c.note(c.input.Iota(n))
	}
	return c.input.Iota(n)
}

// checkDecodable fails if an output depends on a noted call.
func (t *trace) checkDecodable(outputs []graph.Tensor) {
	if len(t.acrossTime) == 0 {
		return
	}
	culprits := map[*ir.Node]string{}
	for _, n := range t.graph().Nodes[node(t.input).ID+1:] {
		for _, in := range n.Inputs {
			culprits[n] = cmp.Or(culprits[n], culprits[in])
		}
		culprits[n] = cmp.Or(culprits[n], t.acrossTime[n])
	}
	for _, y := range outputs {
		if culprit := culprits[node(y)]; culprit != "" {
			failAtFunction(t.class, "cannot generate text one token at a time: %s works on the whole sequence; "+
				"reach earlier tokens with scope.attention, scope.carry or scope.positions", culprit)
		}
	}
}
