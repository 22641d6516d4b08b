package script

import (
	"fmt"

	"github.com/lingo/lingo/runtime/graph"
	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// While text is generated, a layer sees one token at a time, as [1 1 …]. Work
// along the time axis then runs without complaint, and gives the wrong result.
// So calls note what they do along that axis, and checkDecodable refuses a
// layer whose output depends on it.

func (t *trace) decoding() bool {
	q := t.scope.Settings().Sequence
	return q != nil && q.Decoding != nil
}

// whole notes that the call needs all of the sequence that x is one position of.
func (c *call) whole(x graph.Tensor) graph.Tensor {
	if c.decoding() {
		x = x.Identity()
		c.acrossTime[node(x)] = fmt.Sprintf("%s, at line %d,", c.name, c.thread.CallFrame(1).Pos.Line)
	}
	return x
}

// along is whole, if one of the axes could be the batch or the time.
func (c *call) along(x graph.Tensor, axes ...int) graph.Tensor {
	for _, axis := range axes {
		if node(x).Shape.Axis(axis) < 2 && x.Dim(axis) == 1 {
			return c.whole(x)
		}
	}
	return x
}

// recurring is whole, unless the layer carries its state from token to token.
func (c *call) recurring(x graph.Tensor) graph.Tensor {
	if c.carries {
		return x
	}
	return c.whole(x)
}

// checkDecodable fails if y depends on a noted call, other than one on variables alone.
func (t *trace) checkDecodable(y graph.Tensor) {
	if len(t.acrossTime) == 0 {
		return
	}
	input := node(t.input)
	varies, culprits := map[*ir.Node]bool{input: true}, map[*ir.Node]string{}
	for _, n := range t.graph().Nodes[input.ID+1:] {
		_, varies[n] = n.Op.(ir.Iota)
		for _, in := range n.Inputs {
			varies[n] = varies[n] || varies[in]
			if culprits[n] == "" {
				culprits[n] = culprits[in]
			}
		}
		if varies[n] && culprits[n] == "" {
			culprits[n] = t.acrossTime[n]
		}
	}
	if culprit := culprits[node(y)]; culprit != "" {
		failAtFunction(t.class, "cannot generate text one token at a time: %s works on the whole sequence; "+
			"reach earlier tokens with scope.attention, scope.carry or scope.positions", culprit)
	}
}
