package cpu

import (
	"math"
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

const (
	// packedSlab is the depth of a panel that stays in the second cache, beside packedBlockRows of activations.
	packedSlab      = 16 * ir.BlockDepth
	packedBlockRows = 256
	blockFloats     = ir.BlockDepth * ir.PanelWidth
)

// packedMatMul reads each word of the matrix from memory once for a block of rows, and in order.
func (d *Device) packedMatMul(op ir.PackedMatMul, in []tensor, out tensor) []job {
	left := &leftRows{x: in[0], busy: offsets(axis{in[0].shape.Leading().Size(), 1})}
	m, direct := d.kernels.PanelMultiplier(op.Format)
	direct = direct && op.AlongDepth()
	var jobs []job
	if op.SkipsIdle {
		if direct {
			jobs = left.skipIdle(in[2].data)
		}
		in = slices.Delete(slices.Clone(in), 2, 3)
	}
	if !direct {
		return d.widenedMatMul(op, left, in, out)
	}
	if op.Format != ir.PackedFloat32 || op.SkipsIdle {
		jobs = append(jobs, left.prepare(d, m.Words(op.Depth), m.Prepare))
	}
	rows, words, finish := len(left.busy), in[1].data, finishFor(op.Epilogue, in)
	store := ir.Copy
	if op.Relu {
		store = ir.Relu
	}
	blocks, panels := ceilDiv(rows, packedBlockRows), op.Panels()
	height := min(roundUp(ceilDiv(rows, blocks), kernel.PackedTileRows), rows)
	// A piece costs at least the reading of its weights, whatever the rows.
	cost := ceilDiv(op.Offset(1, 0)*ceilDiv(height, 4), 2)
	return append(jobs, overItems(ceilDiv(rows, height)*panels, cost, height*ir.PanelWidth, func(from, to int, scratch []float32) {
		for i := from; i < to && i/panels*height < len(left.busy); i++ {
			top, panel := i/panels*height, i%panels
			busy, column := left.busy[top:min(top+height, len(left.busy))], panel*ir.PanelWidth
			sums, width := kernel.Rows{Data: scratch[:len(busy)*ir.PanelWidth], Stride: ir.PanelWidth}, min(ir.PanelWidth, op.Width-column)
			if clear(sums.Data[:ir.PanelWidth]); op.Bias {
				copy(sums.Data, finish.Bias[column:][:width])
			}
			kernel.Repeat(sums.Data, ir.PanelWidth)
			for done := 0; done < op.Depth; done += packedSlab {
				m.Multiply(sums.Data, left.rows().From(top, m.Words(done)), len(busy), words[op.Offset(panel, done/ir.BlockDepth):], min(packedSlab, op.Depth-done))
			}
			for first, end := 0, 1; first < len(busy); first, end = end, end+1 {
				for end < len(busy) && busy[end] == busy[end-1]+1 {
					end++
				}
				d.kernels.MapRows(store, end-first, width, out.matrix().From(busy[first], column), sums.From(first, 0))
			}
		}
	}))
}

// leftRows are the rows of a packed matmul's left operand whose results are needed.
type leftRows struct {
	x        tensor
	busy     []int      // their numbers
	prepared *[]float32 // holds them, unless it is nil
	stride   int
}

func (l *leftRows) rows() kernel.Rows {
	if l.prepared == nil {
		return l.x.matrix()
	}
	return kernel.Rows{Data: *l.prepared, Stride: l.stride}
}

// skipIdle returns the job that leaves out the rows whose flag is 0.
func (l *leftRows) skipIdle(flags []float32) []job {
	return []job{{pieces: 1, do: func(int, []float32) {
		l.busy = l.busy[:0]
		for row, flag := range flags {
			if flag != 0 {
				l.busy = append(l.busy, row)
			}
		}
	}}}
}

// prepare returns the job that converts each row to so many words.
func (l *leftRows) prepare(d *Device, words int, convert func(dst, row, scratch []float32)) job {
	// The odd number of lines keeps the rows of a tile in different sets of the cache.
	l.prepared, l.stride = &d.shared, (ceilDiv(words, lineFloats)|1)*lineFloats
	d.share(len(l.busy) * l.stride)
	depth := l.x.shape.Last()
	return overItems(len(l.busy), depth, ir.BlockDepth, func(from, to int, scratch []float32) {
		for i := from; i < min(to, len(l.busy)); i++ {
			convert(d.shared[i*l.stride:], l.x.data[l.busy[i]*depth:][:depth], scratch)
		}
	})
}

// widenedMatMul widens a part of the matrix at a time, and gives that to the kernel for float32s.
func (d *Device) widenedMatMul(op ir.PackedMatMul, left *leftRows, in []tensor, out tensor) []job {
	const strip, slab = ir.BlockDepth, 2 * ir.BlockDepth // the columns and the depth of a part
	rows, k, n := ir.MatMul{}.Dims(in[0].shape, out.shape)
	var jobs []job
	if op.Format != ir.PackedFloat32 && op.AlongDepth() {
		jobs = []job{left.prepare(d, k, func(dst, row, _ []float32) { d.kernels.RoundRow(op.Format, dst, row) })}
	}
	strips, finish := ceilDiv(n, strip), finishFor(op.Epilogue, in)
	panels := map[int][]kernel.Panel{strip: d.kernels.Panels(strip), n % strip: d.kernels.Panels(n % strip)}
	height := ceilDiv(rows, ceilDiv(rows, 2*packedBlockRows))
	aRows, aCols, cRows := offsets(axis{height, left.rows().Stride}), offsets(axis{slab, 1}), offsets(axis{height, n})

	// widen returns the part that begins at a depth and a column of the matmul.
	widen := func(done, column int, room, scratch []float32) matrix {
		top, first, depth, width := done, column, slab, strip
		if !op.AlongDepth() {
			top, first, depth, width = column, done, strip, slab
		}
		b := matrix{kernel.Rows{Data: room, Stride: width}, !op.AlongDepth()}
		for j := 0; j < min(width, op.Width-first); j += ir.PanelWidth {
			for i := 0; i < min(depth, op.Depth-top); i += ir.BlockDepth {
				d.kernels.UnpackBlock(op.Format, b.From(i, j), in[1].data[op.Offset((first+j)/ir.PanelWidth, (top+i)/ir.BlockDepth):], scratch)
			}
		}
		return b
	}
	return append(jobs, overItems(ceilDiv(rows, height)*strips, k*strip, panelScratch+strip*slab, func(from, to int, scratch []float32) {
		for i := from; i < to; i++ {
			top, column := i/strips*height, i%strips*strip
			count, finish := min(height, rows-top), finish
			c := kernel.Scattered{Data: out.data[top*n+column:], Rows: cRows[:count]}
			if op.Bias {
				finish.Bias = finish.Bias[column:]
			}
			for done := 0; done < k; done += slab {
				b := widen(done, column, scratch[panelScratch:], scratch)
				a := kernel.Indexed{Data: left.rows().From(top, done).Data, Rows: aRows[:count], Cols: aCols[:min(slab, k-done)]}
				for _, p := range panels[min(strip, n-column)] {
					d.multiply(c, a, b, p, finishSlab(finish, done/slab, ceilDiv(k, slab)), scratch)
				}
			}
		}
	}))
}

// packedGather unpacks the blocks that each row crosses.
func (d *Device) packedGather(op ir.PackedGather, words, ids, out tensor) []job {
	table := op.Shape()
	return []job{overItems(len(ids.data), table[1]*ir.PanelWidth, blockFloats+kernel.PackScratch, func(from, to int, scratch []float32) {
		block := kernel.Rows{Data: scratch, Stride: ir.PanelWidth}
		for i := from; i < to; i++ {
			row := out.data[i*table[1]:][:table[1]]
			id, ok := index(ids.data[i], table[0])
			switch {
			case !ok:
				kernel.Fill(row, float32(math.NaN()))
			case op.Transposed:
				for b := range op.Blocks() {
					d.kernels.UnpackBlock(op.Format, block, words.data[op.Offset(id/ir.PanelWidth, b):], scratch[blockFloats:])
					for k := range min(ir.BlockDepth, len(row)-b*ir.BlockDepth) {
						row[b*ir.BlockDepth+k] = scratch[k*ir.PanelWidth+id%ir.PanelWidth]
					}
				}
			default:
				for panel := range op.Panels() {
					d.kernels.UnpackBlock(op.Format, block, words.data[op.Offset(panel, id/ir.BlockDepth):], scratch[blockFloats:])
					copy(row[panel*ir.PanelWidth:], block.From(id%ir.BlockDepth, 0).Data[:ir.PanelWidth])
				}
			}
		}
	})}
}
