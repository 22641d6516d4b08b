package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

func store(in []Tensor, out Tensor) Work {
	cache, x := in[0], in[1]
	size := x.Shape.Size()
	write := call("cache.cu", "store_rows", threads(size), out, x, in[2], in[3], i64(size), i32(x.Shape[1]), i32(cache.Shape[1]), i32(x.Shape[2]))
	if out.At == cache.At {
		return work(write)
	}
	return work(call("cache.cu", "copy_cache", threads(cache.Shape.Size()), out, cache, i64(cache.Shape.Size())), write)
}

// attendOne leaves the weight of each key in scratch, and then mixes the values by them.
func attendOne(op ir.AttendOne, in []Tensor, y Tensor, scratch Pointer) Work {
	q, keys, values := in[0], in[1], in[2]
	heads, capacity, width := q.Shape[0]*op.Heads, keys.Shape[1], q.Shape[2]/op.Heads
	problem := []arg{in[3], in[4], i64(heads), i32(op.Heads), i32(keys.Shape[2] / width), i32(width), i32(keys.Shape[0]), i32(capacity), i32(op.Window)}
	bias, rowStride, headStride := Pointer(0), 0, 0
	if op.Bias {
		bias = in[5].At
		rowStride, headStride = op.BiasStrides(in[5].Shape)
	}
	w := work(
		call("cache.cu", "weigh_past", overRows(heads, capacity), append(problem, scratch, q, keys, f32(op.Scale), bias, i64(rowStride), i64(headStride))...),
		call("cache.cu", "mix_past", threads(heads*width), append(problem, y, scratch, values)...))
	w.Scratch = heads * capacity
	return w
}
