package opcheck

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// bfloat16 adds matmuls that round their operands. Both devices round alike, so
// the tolerances are those of float32, which an operand left unrounded would fail.
func (t *table) bfloat16() {
	t.inBfloat16(func() {
		t.matmul(ir.Epilogue{}, 1, 1, 1)
		t.matmul(ir.Epilogue{}, 16, 64, 8)
		t.matmul(ir.Epilogue{Bias: true, Relu: true}, 5, 33, 7)
		t.misalign(func() { t.matmul(ir.Epilogue{}, 31, 3, 132) })
		t.batchMatMul(3, 5, 33, 7)
		// Two ties, a denormal, and the largest float32, which rounds to infinity.
		special := []float32{1 + 0x1p-8, 1 + 0x3p-8, 0x1p-127, 0x1.fffffep127, -inf, nan}
		t.add("special", ir.MatMul{}, exact, cycle(special, len(special), 1), cycle([]float32{1}, 1, 1))

		t.conv(ir.Shape{3, 9, 7, 3}, square(3, 2, true), 7)
		t.conv(ir.Shape{2, 7, 6, 20}, square(5, 1, true), 50)
		t.conv(ir.Shape{2, 5, 5, 6}, square(1, 1, false), 9)
		t.conv(ir.Shape{2, 5, 5, 6}, square(3, 1, true).with(1, 0, 2), 4)
		t.conv(ir.Shape{2, 5, 5, 6}, square(3, 2, true).with(1, 0, 6), 6)

		t.lstm(5, 1, 67)
		t.gru(5, 1, 67)
		first := len(*t)
		t.lstm(3, 7, 5)
		t.gru(3, 7, 5)
		t.lstm(2, 3, 32)
		for i := first; i < len(*t); i++ {
			(*t)[i].within = rerounded
		}
	})
}

// inBfloat16 makes the matmuls that add appends round their operands.
func (t *table) inBfloat16(add func()) {
	first := len(*t)
	add()
	for i := first; i < len(*t); i++ {
		c := &(*t)[i]
		c.Name += "_bfloat16"
		switch op := c.op.(type) {
		case ir.MatMul:
			op.Precision = ir.Bfloat16
			c.op = op
		case ir.BatchMatMul:
			c.op = ir.BatchMatMul{Form: op.Form, Precision: ir.Bfloat16}
		case ir.Conv:
			op.Precision = ir.Bfloat16
			c.op = op
		case ir.ConvInputGrad:
			c.op = ir.ConvInputGrad{Window: op.Window, Precision: ir.Bfloat16}
		case ir.ConvFilterGrad:
			c.op = ir.ConvFilterGrad{Window: op.Window, Precision: ir.Bfloat16}
		case ir.GRU:
			c.op = ir.GRU{Precision: ir.Bfloat16}
		case ir.GRUGrad:
			c.op = ir.GRUGrad{Precision: ir.Bfloat16}
		case ir.LSTM:
			c.op = ir.LSTM{Precision: ir.Bfloat16}
		case ir.LSTMGrad:
			c.op = ir.LSTMGrad{Precision: ir.Bfloat16}
		}
	}
}
