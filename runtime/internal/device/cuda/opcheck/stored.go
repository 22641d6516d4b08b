package opcheck

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// stored adds ops on stored bfloat16. Rows of odd length start in the middle of a word.
func (t *table) stored() {
	t.storedMatMuls()
	for _, n := range []int{1, 37, 2051} {
		t.storedRows(3, n)
	}
	t.storedLookups(7, 33, 41)

	narrow, all := types{bf16}, types{bf16, bf16, bf16}
	t.storing(all, narrow, func() {
		t.slice(3, 33)
		t.add("concat", &ir.Place{Size: 5, Offsets: []int{2, 0}}, exact, normal(3), normal(2))
		t.add("gaps", &ir.Place{Axis: 1, Size: 7, Offsets: []int{5, 1}}, exact, normal(3, 1), normal(3, 3))
		t.transpose(ir.Shape{3, 7, 5}, 2, 0, 1)
		for _, channels := range []int{3, 6, 8} {
			t.pool(ir.Shape{2, 7, 5, channels}, square(3, 2, true))
		}
	})
	t.storing(narrow, narrow, func() { t.rotary(ir.Shape{2, 5, 18}, 3, 7) })
}

func (t *table) storedMatMuls() {
	bias, both := ir.Epilogue{Bias: true}, ir.Epilogue{Bias: true, Relu: true}
	t.inBfloat16(func() {
		for _, result := range []ir.DType{f32, bf16} {
			t.storing(types{bf16, bf16, result}, types{result}, func() {
				t.matmul(ir.Epilogue{}, 5, 333, 7)
				t.matmul(bias, 8, 328, 24) // as cuBLASLt's epilogues want it
				t.matmul(both, 8, 16, 24)
				t.matmul(bias, 5, 333, 7)
				t.matmul(ir.Epilogue{}, 65, 67, 70) // large enough to be padded
				t.matmul(both, 65, 64, 67)
				t.batchMatMul(3, 5, 33, 7)
				t.misalign(func() { t.matmul(bias, 8, 16, 24) })
				t.add("special", ir.MatMul{Epilogue: both}, exact,
					whole(4, 8).with(map[int]float32{1: nan}), whole(8, 8), cycle([]float32{0, inf, -inf, nan, 1}, 8))
			})
		}
		t.storing(types{bf16, f32, f32}, types{bf16}, func() { t.matmul(bias, 8, 16, 24) })
		t.storing(types{f32, bf16, bf16}, nil, func() { t.matmul(bias, 8, 16, 24) })
	})
	t.matmul(bias, 8, 16, 24)
}

func (t *table) storedRows(rows, n int) {
	logits, ids := scaled(0, 2, rows, n), between(0, n, rows)
	for _, op := range []ir.CrossEntropy{{}, {Smoothing: 0.1}} {
		note := mention(op.Smoothing > 0, "smoothed")
		t.storing(types{bf16}, nil, func() { t.add(note, op, chained, logits, ids) })
		t.storing(types{bf16}, types{bf16}, func() {
			t.inPlaceToo(note, ir.CrossEntropyGrad(op), tolerance{8 * roundoff, chained.relative}, logits, ids, results(op, logits, ids)[1], normal(rows))
		})
	}
	t.storing(types{bf16}, nil, func() { t.add("", ir.ArgMax{}, exact, logits) })
}

func (t *table) storedLookups(rows, width, n int) {
	for _, pair := range []types{{f32, bf16}, {bf16, bf16}, {bf16, f32}} {
		t.storing(pair[:1], pair[1:], func() { t.add("", ir.Gather{}, exact, normal(rows, width), between(-1, rows, n)) })
	}
	t.storing(types{bf16}, nil, func() { t.add("", ir.ScatterAdd{Rows: rows}, sumOf(n/rows+4), normal(n, width), between(0, rows, n)) })
}

// storedLarge adds the sizes of GPT-2, with fewer rows.
func (t *table) storedLarge() {
	t.inBfloat16(func() {
		t.storing(types{bf16, bf16, bf16}, types{bf16}, func() {
			t.matmul(ir.Epilogue{Bias: true}, 256, 768, 3072)
			t.matmul(ir.Epilogue{}, 64, 128, 50257)
			t.matmul(ir.Epilogue{}, 64, 50257, 128)
		})
		t.storing(types{bf16, bf16}, nil, func() { t.matmul(ir.Epilogue{}, 128, 16384, 128) })
	})
	t.storedRows(67, 50257)
	t.storedLookups(50257, 64, 16384)
}
