package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// packedMatMul widens the whole matrix in scratch, for a plain matmul. It saves memory, but no time.
func packedMatMul(op ir.PackedMatMul, l Launch) Work {
	const alignment = 64
	used := 0
	room := func(shape ir.Shape) Tensor {
		t := Tensor{Shape: shape, At: l.Scratch.Plus(used)}
		used += (shape.Size() + alignment - 1) / alignment * alignment
		return t
	}
	x, wide := l.In[0], room(op.Shape())
	w := work(packedGather(op.Packing, l.In[1], 0, wide))
	if op.Format != ir.PackedFloat32 && op.AlongDepth() {
		rounded, size := room(x.Shape), x.Shape.Size()
		w.Commands = append(w.Commands, call("packed.cu", "round_rows", threads(size), rounded, x, i64(size), i32(op.Depth), i32(op.Format)))
		x = rounded
	}
	in := []Tensor{x, wide}
	if op.Bias {
		in = append(in, l.In[len(l.In)-1])
	}
	l.Op, l.In, l.Scratch = ir.MatMul{Form: op.Form, Epilogue: op.Epilogue}, in, l.Scratch.Plus(used)
	plain := lower(l)
	w.Commands, w.Scratch = append(w.Commands, plain.Commands...), used+plain.Scratch
	return w
}

// packedGather widens the rows that ids name, or all of them if that is null.
func packedGather(p ir.Packing, words Tensor, ids Pointer, y Tensor) Call {
	table, size, transposed := p.Shape(), y.Shape.Size(), 0
	if p.Transposed {
		transposed = 1
	}
	return call("packed.cu", "packed_gather", threads(size), y, words, ids, i64(size), i32(table[0]), i32(table[1]),
		i32(p.Format), i32(p.Blocks()), i32(p.Format.BlockRows()), i32(transposed))
}
