package kernel

import (
	"fmt"
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

// These are kThreads and kTile in cu/attention.cu.
const attentionThreads, attentionTokens = 128, 64

// attentionTile returns how many tokens, and how much of a head's width, a block
// makes, where there are that many heads in the whole batch.
func attentionTile(heads, tokens, width int) (rows, columns int) {
	switch {
	case width > 64:
		return 32, 128
	case width > 32:
		return 32, 64
	case heads*ceilDiv(tokens, 32) < 2*multiprocessors:
		return 16, 32 // A small problem is bound by latency, which more blocks hide.
	}
	return 32, 32
}

// attentionCall returns a call of a kernel whose blocks share out the tokens of result.
// It takes the PROBLEM_PARAMS of cu/attention.cu, and then the rest.
func attentionCall(l Launch, op ir.Attention, kernel string, result Tensor, rest ...arg) Call {
	q, k, v, lengths := l.In[0], l.In[1], l.In[2], l.In[3]
	batch, tokens, width := q.Shape[0], result.Shape[1], q.Shape.Last()/op.Heads
	fitInt32(attentionTokens * q.Shape.Last()) // Offsets within a tile are ints.
	rows, columns := attentionTile(batch*op.Heads, tokens, width)
	g := geometry{
		grid:  [3]int{batch * op.Heads * ceilDiv(tokens, rows), ceilDiv(width, columns)},
		block: [3]int{attentionThreads},
	}
	args := []arg{
		i32(batch), i32(op.Heads), i32(q.Shape[1]), i32(k.Shape[1]), i32(width),
		flag(op.Causal), f32(1 / math.Sqrt(float64(width))), q, k, v, lengths,
	}
	return call("attention.cu", fmt.Sprintf("%s_%dx%d", kernel, rows, columns), g, append(args, rest...)...)
}

func attention(l Launch, op ir.Attention) Work {
	y, logTotals := l.Out[0], l.Out[1]
	return work(attentionCall(l, op, "attention", y, y, logTotals))
}

// attentionGrad passes over the scores once by queries and once by keys, so that no
// two blocks add into one gradient. The first leaves a number for each softmax in scratch.
func attentionGrad(l Launch, op ir.AttentionGrad) Work {
	logTotals, dy, dq, dk, dv := l.In[4], l.In[5], l.Out[0], l.Out[1], l.Out[2]
	return Work{
		Commands: []Command{
			attentionCall(l, ir.Attention(op), "attention_query_grad", dq, logTotals, dy, l.Scratch, dq),
			attentionCall(l, ir.Attention(op), "attention_key_grad", dk, logTotals, dy, l.Scratch, dk, dv),
		},
		Scratch: logTotals.Shape.Size(),
	}
}

func rotary(op ir.Rotary, x, positions, y Tensor) Work {
	rows, dim := x.rows()
	n := dim / op.Heads / 2
	return work(call("rotary.cu", "rotary", threads(rows*n),
		y, x, positions, i64(rows), i32(x.Shape[1]), i32(op.Heads), i32(n), f32(ir.RotaryBase), flag(op.Inverse)))
}
