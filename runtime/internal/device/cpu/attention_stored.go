package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// Attention on tensors that are stored in bfloat16 widens a head at a time into the
// thread's scratch, works there in float32, and rounds the head's results as it leaves.

// A headTensor is one that attention reads or writes a head at a time.
type headTensor struct {
	tensor
	ofKeys, result bool
}

// headRoom returns how much scratch the heads of stored tensors take.
func (a *attention) headRoom() int {
	if !isNarrow(a.Q) {
		return 0
	}
	return len(a.perHead) * max(a.queries, a.keys) * a.width
}

// widened returns b's head of t, which is one of a.perHead.
func (a *attention) widened(t tensor, b *block) kernel.Rows {
	i := slices.IndexFunc(a.perHead, func(h headTensor) bool { return &h.data[0] == &t.data[0] })
	return kernel.Rows{Data: b.heads[i*max(a.queries, a.keys)*a.width:], Stride: a.width}
}

// convertHead widens the inputs of b's head, or rounds its results. The heads of a group share
// their keys, which are converted for the first and for the last of them.
func (a *attention) convertHead(b *block, results bool, run int) {
	for _, t := range a.perHead {
		head, rows := b.head, a.queries
		if t.ofKeys {
			head, rows = b.head/a.group, a.keys
		}
		switch stored := t.halfMatrix(); {
		case !isNarrow(t.tensor) || t.result != results:
		case !results && (!t.ofKeys || b.head%run == 0):
			a.kernels.WidenRows(rows, a.width, a.widened(t.tensor, b), stored.From(b.sequence*rows, head*a.width))
		case results && (!t.ofKeys || b.head%run == run-1):
			a.kernels.NarrowRows(rows, a.width, stored.From(b.sequence*rows, head*a.width), a.widened(t.tensor, b))
		}
	}
}

// isStoredAttention reports whether op is attention with bfloat16 in all that has heads, and in nothing else.
func isStoredAttention(op ir.Op, in, out []tensor) bool {
	var named ir.AttentionInputs[tensor]
	var heads []tensor
	switch op := op.(type) {
	case ir.Attention:
		named = ir.SplitAttention(op, in)
		heads = []tensor{named.Q, named.K, named.V, out[0]}
	case ir.AttentionGrad:
		named = ir.SplitAttention(ir.Attention(op), in)
		heads = append([]tensor{named.Q, named.K, named.V, named.Y, named.Dy}, out[:3]...)
	default:
		return false
	}
	narrowed := func(tensors []tensor) int {
		return len(slices.DeleteFunc(tensors, func(t tensor) bool { return !isNarrow(t) }))
	}
	return narrowed(slices.Concat(in, out)) == len(heads) && narrowed(heads) == len(heads)
}
