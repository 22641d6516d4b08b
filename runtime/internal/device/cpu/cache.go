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

// attendOne works on the heads that share a head of the keys together, so it reads each key once.
func (d *Device) attendOne(op ir.AttendOne, in []tensor, y tensor) []job {
	q, keys, values, lengths, origins := in[0], in[1], in[2], in[3], in[4]
	capacity, width := keys.shape[1], q.shape[2]/op.Heads
	kvHeads := keys.shape[2] / width
	group := op.Heads / kvHeads
	headRows, scoreRows := offsets(axis{group, width}), offsets(axis{group, capacity})
	adjacent, headPanels := offsets(axis{max(width, capacity), 1}), d.kernels.Panels(width)
	keyPanels := d.kernels.Panels(capacity)

	attend := func(b, kvHead int, scratch []float32) {
		pack, scores, room := scratch[:panelScratch], scratch[panelScratch:][:group*capacity], scratch[panelScratch+group*capacity:]
		end, first := min(max(int(lengths.data[b]), 1), capacity), 0
		if op.Window > 0 {
			first = max(end-op.Window, 0)
		}
		n, heads, from := end-first, (b*op.Heads+kvHead*group)*width, origins.data[b*capacity:][:end]

		seen := matrix{d.past(keys, from, first, kvHead*width, width, room), true}
		for _, p := range keyPanels {
			if p.From < n {
				p.Width = min(p.Width, n-p.From)
				p.Stride = roundUp(p.Width, d.kernels.Lanes())
				d.multiply(kernel.Scattered{Data: scores, Rows: scoreRows}, kernel.Indexed{Data: q.data[heads:], Rows: headRows, Cols: adjacent[:width]}, seen, p, kernel.Finish{}, pack)
			}
		}
		for i := range group {
			row := scores[i*capacity:][:n]
			d.kernels.Affine(row, row, float32(op.Scale), 0)
			if op.Bias {
				rowStride, headStride := op.BiasStrides(in[5].shape)
				d.kernels.Map(ir.Add, row, row, in[5].data[b*rowStride+(kvHead*group+i)*headStride+first:])
			}
			d.kernels.Affine(row, row, 1, -d.kernels.Fold(ir.Max, row))
			d.kernels.Map(ir.Exp, row, row)
			d.kernels.Affine(row, row, 1/d.kernels.Fold(ir.Add, row), 0)
		}
		seen = matrix{Rows: d.past(values, from, first, kvHead*width, width, room)}
		for _, p := range headPanels {
			d.multiply(kernel.Scattered{Data: y.data[heads:], Rows: headRows}, kernel.Indexed{Data: scores, Rows: scoreRows, Cols: adjacent[:n]}, seen, p, kernel.Finish{}, pack)
		}
	}
	return []job{overItems(q.shape[0]*kvHeads, 2*capacity*width, panelScratch+capacity*(group+width), func(from, to int, scratch []float32) {
		for i := from; i < to; i++ {
			attend(i/kvHeads, i%kvHeads, scratch)
		}
	})}
}

// past returns some columns of a cache [R C D], for the positions from first on, each
// in the row that origins names. Unless that is one row for all, it gathers them in room.
func (d *Device) past(cache tensor, origins []float32, first, column, width int, room []float32) kernel.Rows {
	gathered := kernel.Rows{Data: room, Stride: width}
	for from, to := first, first; from < len(origins); from = to {
		for to++; to < len(origins) && origins[to] == origins[from]; {
			to++
		}
		row := min(max(int(origins[from]), 0), cache.shape[0]-1)
		run := cache.matrix().From(row*cache.shape[1]+from, column)
		if to-from == len(origins)-first {
			return run
		}
		d.kernels.MapRows(ir.Copy, to-from, width, gathered.From(from-first, 0), run)
	}
	return gathered
}
