package kernel

import (
	"fmt"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
)

const (
	attentionThreads = 128 // kThreads of each kernel
	attentionTokens  = 128 // the most that any of them copies at once
)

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

// attentionArgs returns the PROBLEM_PARAMS of cu/attention.cuh, and then the rest.
func attentionArgs(op ir.Attention, in ir.AttentionInputs[Tensor], rest ...arg) []arg {
	q, k := in.Q.Shape, in.K.Shape
	fitInt32(attentionTokens * q[2]) // Offsets within a tile are ints.
	width, bias := q[2]/op.Heads, in.Bias.Shape.Padded(4)
	before, after := op.Reach(k[1])
	return append([]arg{
		i32(q[0]), i32(op.Heads), i32(q[2] / k[2]), i32(q[1]), i32(k[1]), i32(width), i32(before), i32(after), f32(op.ScaleFor(width)),
		in.Q, in.K, in.V, in.Lengths, in.Offsets, in.Spans, in.Bias, i32(bias[0]), i32(bias[1]),
		f32(op.Dropout.Rate), u64(op.Dropout.Key), i64(op.Dropout.First), in.StepLow, in.StepHigh,
	}, rest...)
}

// attentionCall returns a call of a plain kernel whose blocks share out the heads and tokens of result.
func attentionCall(op ir.Attention, in ir.AttentionInputs[Tensor], kernel string, result Tensor, rest ...arg) Call {
	batch, width := in.Q.Shape[0], in.Q.Shape[2]/op.Heads
	heads, tokens := result.Shape[2]/width, result.Shape[1]
	rows, columns := attentionTile(batch*heads, tokens, width)
	g := geometry{
		grid:  [3]int{batch * heads * ceilDiv(tokens, rows), ceilDiv(width, columns)},
		block: [3]int{attentionThreads},
	}
	source := variant("attention.cu", "ELEMENT "+elementType(in.Q.DType))
	return source.call(fmt.Sprintf("%s_%dx%d", kernel, rows, columns), g, attentionArgs(op, in, rest...)...)
}

func attention(l Launch, op ir.Attention) Work {
	in, y, logTotals := ir.SplitAttention(op, l.In), l.Out[0], l.Out[1]
	if a, ok := mmaAttentionFor(l, op); ok {
		return a.forward(op, in, y, logTotals)
	}
	return work(attentionCall(op, in, "attention", y, y, logTotals))
}

// attentionGrad passes over the scores once by queries and once by keys, so that no
// two blocks add into one gradient. The first leaves numbers for each softmax in scratch.
func attentionGrad(l Launch, grad ir.AttentionGrad) Work {
	op := ir.Attention(grad)
	in, dq, dk, dv := ir.SplitAttention(op, l.In), l.Out[0], l.Out[1], l.Out[2]
	var dScores Tensor
	if op.HasBias {
		dScores = l.Out[3]
	}
	if a, ok := mmaAttentionFor(l, op); ok {
		return a.backward(op, in, l.Scratch, dq, dk, dv, dScores)
	}
	return Work{
		Commands: []Command{
			attentionCall(op, in, "attention_query_grad", dq, in.LogTotals, in.Dy, l.Scratch, dq),
			attentionCall(op, in, "attention_key_grad", dk, in.LogTotals, in.Dy, l.Scratch, dk, dv, dScores),
		},
		Scratch: in.LogTotals.Shape.Size(),
	}
}

// splitTokens returns a launch's tensors that have a row for each token, which must have
// one type, and the others, which must be float32.
func splitTokens(l Launch, op ir.Attention) (tokens, others []Tensor) {
	in := ir.SplitAttention(op, l.In)
	tokens, others = []Tensor{in.Q, in.K, in.V}, []Tensor{in.Lengths, in.Offsets, in.Spans, in.Bias, in.StepLow, in.StepHigh}
	if _, forward := l.Op.(ir.Attention); forward {
		return append(tokens, l.Out[0]), append(others, l.Out[1])
	}
	return slices.Concat(tokens, []Tensor{in.Y, in.Dy}, l.Out[:3]), slices.Concat(others, []Tensor{in.LogTotals}, l.Out[3:])
}

func checkAttentionTypes(l Launch, op ir.Attention) {
	tokens, others := splitTokens(l, op)
	wantType(tokens[0].DType, tokens...)
	wantType(ir.F32, others...)
}

// rotary first writes each frequency to scratch, as the sum of two floats.
func rotary(op ir.Rotary, x, positions, y Tensor, scratch Pointer) Work {
	n := len(op.Frequencies)
	parts := &ir.Literal{Shape: ir.Shape{n, 2}}
	for _, f := range op.Frequencies {
		parts.Values = append(parts.Values, float32(f), float32(f-float64(float32(f))))
	}
	rows, dim := x.rows()
	width := dim / op.Heads
	turn := call("rotary.cu", "rotary", threads(rows*(width-n)),
		y, x, x.narrow(), positions, scratch, i64(rows), i32(x.Shape[1]), i32(op.Heads), i32(width), i32(n), flag(op.Interleaved), f32(op.Gain))
	return Work{Commands: append(literal(parts, Tensor{At: scratch, Shape: parts.Shape}).Commands, turn), Scratch: 2 * n}
}
