package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

func store(in []tensor, out tensor) []job {
	cache, x, starts, lengths := in[0], in[1], in[2], in[3]
	capacity, steps, width := cache.shape[1], x.shape[1], x.shape[2]
	return []job{overItems(x.shape[0], steps*width, 0, func(from, to int, _ []float32) {
		if &out.data[0] != &cache.data[0] {
			copy(out.data[from*capacity*width:to*capacity*width], cache.data[from*capacity*width:])
		}
		for b := from; b < to; b++ {
			for t := 0; t < steps && float32(t) < lengths.data[b]; t++ {
				if at, ok := index(starts.data[b]+float32(t), capacity); ok {
					copy(out.data[(b*capacity+at)*width:][:width], x.data[(b*steps+t)*width:])
				}
			}
		}
	})}
}

// attendOne gives a piece some heads of one row. It takes as many together as the threads
// allow, since it then reads longer runs of the cache. No head's result depends on that.
func (d *Device) attendOne(op ir.AttendOne, in []tensor, y tensor) []job {
	q, keys, values, lengths, origins := in[0], in[1], in[2], in[3], in[4]
	batch, capacity, width := q.shape[0], keys.shape[1], q.shape[2]/op.Heads
	group := q.shape[2] / keys.shape[2]
	parts := min(ceilDiv(d.threads.size(), batch), op.Heads)
	rows := make([]int, batch*parts*capacity)

	// attend does the heads [from, to), which are whole groups or lie within one.
	attend := func(b, from, to, firstKey int, rows []int, scratch []float32) {
		h := kernel.Heads{Rows: rows, KVHeads: ceilDiv(to-from, group), Group: min(to-from, group), Width: width}
		scores, column := kernel.Rows{Data: scratch, Stride: len(rows) | 1}, from/group*width
		d.kernels.Score(h, scores, q.data[(b*op.Heads+from)*width:], keys.data[column:])
		for head := from; head < to; head++ {
			row := scores.From(head-from, 0).Data[:len(rows)]
			d.kernels.Affine(row, row, float32(op.Scale), 0)
			if op.Bias {
				rowStride, headStride := op.BiasStrides(in[5].shape)
				d.kernels.Map(ir.Add, row, row, in[5].data[b*rowStride+head*headStride+firstKey:])
			}
			d.kernels.ShiftedExp(row, row, d.kernels.Fold(ir.Max, row))
			d.kernels.Affine(row, row, 1/d.kernels.Fold(ir.Add, row), 0)
		}
		result := y.data[(b*op.Heads+from)*width:][:(to-from)*width]
		clear(result)
		d.kernels.Mix(h, scores, result, values.data[column:])
	}
	return []job{overItems(batch*parts, 2*capacity*q.shape[2]/parts, op.Heads*(capacity+1), func(item, end int, scratch []float32) {
		for ; item < end; item++ {
			b, firstKey := item/parts, 0
			length := min(max(int(lengths.data[b]), 1), capacity)
			if op.Window > 0 {
				firstKey = max(length-op.Window, 0)
			}
			seen := rows[item*capacity:][firstKey:length]
			for i, origin := range origins.data[b*capacity:][firstKey:length] {
				seen[i] = (min(max(int(origin), 0), keys.shape[0]-1)*capacity + firstKey + i) * keys.shape[2]
			}
			for from, last := part(item%parts, parts, op.Heads); from < last; {
				to := min(from-from%group+group, last)
				if from%group == 0 && last-from >= group {
					to = last - last%group
				}
				attend(b, from, to, firstKey, seen, scratch)
				from = to
			}
		}
	})}
}
