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
	onlyScored     bool // so a pairScorer needs no float32 copy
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

// convertHead widens the inputs of b's head, or rounds its results. The heads of a run share
// their keys, which are converted for the first and for the last of them.
func (a *attention) convertHead(b *block, results bool, run int) {
	for _, t := range a.perHead {
		head, rows := b.head, a.queries
		if t.ofKeys {
			head, rows = b.head/a.group, a.keys
		}
		switch stored := t.halfMatrix(); {
		case !isNarrow(t.tensor) || t.result != results || t.onlyScored && a.pairs != nil:
		case !results && (!t.ofKeys || b.head%run == 0):
			a.kernels.WidenRows(rows, a.width, a.widened(t.tensor, b), stored.From(b.sequence*rows, head*a.width))
		case results && (!t.ofKeys || b.head%run == run-1):
			a.kernels.NarrowRows(rows, a.width, stored.From(b.sequence*rows, head*a.width), a.widened(t.tensor, b))
		}
	}
}

// A pairScorer multiplies stored queries and keys as they are. The product of two
// bfloat16s is exact in float32, so that rounds nothing more.
type pairScorer struct {
	words   *Device
	keyRows []int
	scale   kernel.Rows // one row
}

func (a *attention) newPairScorer() *pairScorer {
	if !isNarrow(a.Q) || a.kernels.Bfloat16().PerWord != 2 || a.width%2 != 0 {
		return nil
	}
	return &pairScorer{&Device{kernels: a.kernels.Bfloat16().Set}, offsets(axis{a.keys, a.K.shape[2] / 2}), filled(queryBlock, a.ScaleFor(a.width))}
}

// scorePairs is score, for b's part of tensors like the keys and like the queries.
func (a *attention) scorePairs(b *block, scores kernel.Rows, keys, queries tensor) {
	c := kernel.Scattered{Data: scores.Data, Rows: a.scoreRows[:b.keys]}
	left := kernel.Indexed{Rows: a.pairs.keyRows[:b.keys], Cols: a.adjacent[:a.width/2]}
	left.Data = keys.from((b.sequence*a.keys+b.firstKey)*keys.shape[2] + b.head/a.group*a.width)
	right := kernel.Rows{Data: queries.from((b.sequence*a.queries+b.first)*queries.shape[2] + b.head*a.width), Stride: queries.shape[2] / 2}
	for _, p := range a.queryPanels[b.n] {
		a.pairs.words.multiplyFetching(c, left, matrix{right, true}, p, kernel.Finish{}, b.pack, &b.fetch)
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
