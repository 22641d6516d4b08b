package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A 3×3 convolution of stride 1 makes a tile of 2×2 outputs with 16 products where the
// plain way takes 36, by Winograd's F(2×2, 3×3) (Lavin and Gray, 2016):
//
//	y = Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A
//
// Over the channels, each of the 4×4 points of that product is a matmul with a row for each tile.

const points = 4 // along each axis

// suitsWinograd reports whether the products that are saved outweigh the transforms.
// It does not look at the batch, which must not change a sample's bits.
func (d *Device) suitsWinograd(w ir.Window, channels, filters int) bool {
	const minChannels, minSize = 32, 7
	suits := func(s ir.Slide) bool {
		return s.Size == 3 && s.Stride == 1 && s.Before <= 2 && min(s.In, s.Out) >= minSize
	}
	return !d.inWords && w.Plain() && suits(w.H) && suits(w.W) && min(channels, filters) >= minChannels
}

// filterTransform is G ⊗ G, with a row for each point and a column for each tap.
var filterTransform = func() (m []float32) {
	g := [points][3]float32{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}
	for i := range points * points * 9 {
		point, tap := i/9, i%9
		m = append(m, g[point/points][tap/3]*g[point%points][tap%3])
	}
	return m
}()

// imageTransform is Bᵀ, which makes each row of points from two rows of a tile.
var imageTransform = [points]struct {
	stencil kernel.Stencil
	a, b    int
}{
	{kernel.WinogradImageDifference, 0, 2}, {kernel.WinogradImageSum, 1, 2},
	{kernel.WinogradImageDifference, 2, 1}, {kernel.WinogradImageDifference, 1, 3},
}

// pointMatrices lie in scratch, one for each of some points, with a row for each tile of a block.
type pointMatrices struct {
	rows, offsets []int
	size          int // of all
}

func (t tiling) pointMatrices(count, channels int) pointMatrices {
	// The odd line keeps points out of each other's cache sets.
	each := (ceilDiv(t.tiles()*channels, lineFloats) | 1) * lineFloats
	return pointMatrices{offsets(axis{t.tiles(), channels}), offsets(axis{count, each}), count * each}
}

// in returns them as a stencil's operand.
func (m pointMatrices) in(scratch []float32, b tileBlock) kernel.Indexed {
	return kernel.Indexed{Data: scratch, Rows: m.rows[:b.tiles], Cols: m.offsets}
}

// imageTiles are the 4×4 pixels that each tile of outputs reads.
type imageTiles struct {
	tiled
	rowPairs [points][]int // the pixels that each row of points is made from
}

func (t tiling) imageTiles(x tensor, top, left int) imageTiles {
	images := imageTiles{tiled: t.over(x, points, top, left)}
	for i, pair := range imageTransform {
		images.rowPairs[i] = slices.Concat(images.pixels[pair.a*points:][:points], images.pixels[pair.b*points:][:points])
	}
	return images
}

// transformImages makes row i of the points of a block's tiles.
func (d *Device) transformImages(x *imageTiles, i int, dst, tiles kernel.Indexed) {
	tiles.Cols = x.rowPairs[i]
	d.kernels.Apply(imageTransform[i].stencil, x.shape.Last(), dst, tiles)
}

// mix returns the job that sets dst = a · src, for rows of that size. It asks for both as it runs.
func (d *Device) mix(a kernel.Indexed, size int, operands func() (dst, src []float32)) job {
	panels, rows := d.kernels.Panels(size), offsets(axis{len(a.Rows), size})
	return overItems(len(panels), points*points*kernel.MaxPanelWidth, panelScratch, func(from, to int, scratch []float32) {
		dst, src := operands()
		for _, panel := range panels[from:to] {
			d.multiply(kernel.Scattered{Data: dst, Rows: rows}, a, matrix{Rows: kernel.Rows{Data: src, Stride: size}}, panel, kernel.Finish{}, scratch)
		}
	})
}

// winograd correlates x, which has padding at its top and left, with the taps [C F] of a filter.
func (d *Device) winograd(x tensor, top, left int, tap func(int) matrix, finish kernel.Finish, y tensor, then blockEpilogue) []job {
	const taps = 9
	t, channels, filters := newTiling(y.shape, x.shape.Last()), x.shape.Last(), y.shape.Last()
	images, outputs, panels := t.imageTiles(x, top, left), t.over(y, 2, 0, 0), d.kernels.Panels(filters)
	size := packedSize(panels, channels)
	d.share((points*points + taps) * size)

	packTaps := job{pieces: taps, do: func(i int, _ []float32) {
		for _, panel := range panels {
			d.pack(d.shared[(points*points+i)*size+panel.From*channels:], tap(i), panel, 0, channels)
		}
	}}
	g := kernel.Indexed{Data: filterTransform, Rows: offsets(axis{points * points, taps}), Cols: offsets(axis{taps, 1})}
	transformFilter := d.mix(g, size, func() (dst, src []float32) { return d.shared, d.shared[points*points*size:] })

	row, products, aCols := t.pointMatrices(points, channels), t.pointMatrices(points*points, filters), offsets(axis{channels, 1})
	scratch := row.size + products.size + max(images.scratch(), outputs.scratch())
	convolve := job{t.blocks(), max(scratch, then.scratch), func(piece int, scratch []float32) {
		b, room := t.block(piece), scratch[row.size+products.size:]
		left, sums, tiles := row.in(scratch, b), products.in(scratch[row.size:], b), d.loadTiles(&images.tiled, b, room)
		q := t.nextBlock(piece, points*points*tilesOf(b.tiles, channels, panels), x, y)
		for i := range points {
			d.transformImages(&images, i, left, tiles)
			for j := range points {
				var start kernel.Finish
				if i == 1 && j == 1 { // This point is added to all four outputs.
					start.Bias = finish.Bias
				}
				a := kernel.Indexed{Data: left.Data[left.Cols[j]:], Rows: left.Rows, Cols: aCols}
				c := kernel.Scattered{Data: sums.Data[sums.Cols[i*points+j]:], Rows: sums.Rows}
				for _, panel := range panels {
					d.multiplyPackedFetching(c, a, d.shared[(i*points+j)*size+panel.From*channels:], panel, start, &q)
				}
			}
		}
		d.kernels.Apply(kernel.WinogradOutput, filters, outputs.tilesOf(b, room), sums)
		done := d.storeTiles(&outputs, b, room)
		if pixels := y.data[done.row*filters:][:done.rows*filters]; finish.Relu {
			d.kernels.Map(ir.Relu, pixels, pixels)
		}
		then.after(done, scratch)
	}}
	return []job{d.saving(t.savedFLOPs(y.shape, channels)), packTaps, transformFilter, convolve}
}

// tapOf returns one tap [C F] of a filter.
func tapOf(w tensor, tap int) kernel.Rows { return w.matrix().From(tap*w.shape[2], 0) }

func (d *Device) winogradConv(op ir.Conv, in []tensor, y tensor, then blockEpilogue) []job {
	return d.winograd(in[0], op.H.Before, op.W.Before, func(i int) matrix { return matrix{Rows: tapOf(in[1], i)} }, finishFor(op.Epilogue, in), y, then)
}

// winogradInputGrad correlates dy with the filter, turned half round and transposed.
func (d *Device) winogradInputGrad(window ir.Window, dy, w, dx tensor, then blockEpilogue) []job {
	turned := func(i int) matrix { return matrix{tapOf(w, window.Taps()-1-i), true} }
	return d.winograd(dy, 2-window.H.Before, 2-window.W.Before, turned, kernel.Finish{}, dx, then)
}

// winogradFilterGrad is Gᵀ [Σ (Bᵀ x B) ⊙ (A dy Aᵀ)] G. It sums over fixed shares of the tiles, and adds those in order.
func (d *Device) winogradFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	const maxShares, goodPartials = 16, 1 << 19
	t, channels, filters := newTiling(dy.shape, x.shape.Last()), x.shape.Last(), dy.shape.Last()
	images, gradients := t.imageTiles(x, window.H.Before, window.W.Before), t.over(dy, 2, 0, 0)
	size := points * points * channels * filters
	shares := min(t.blocks(), maxShares, max(goodPartials/size, 1))
	// Pieces of one share repeat some of its transforms, so it is split only to keep the threads busy.
	splits := 1
	for threads := d.threads.size(); splits < points && shares*splits%threads != 0 && shares*splits < 4*threads; {
		splits *= 2
	}
	panels, bands := d.kernels.Panels(filters), d.rowBlocks(channels, shares*splits)
	row, all := t.pointMatrices(points, channels), t.pointMatrices(points*points, filters)
	aRows, cRows := offsets(axis{channels, 1}), offsets(axis{channels, filters})
	d.share(shares * size)

	scratch := panelScratch + row.size + all.size + max(images.scratch(), gradients.scratch())
	partials := job{shares * splits * bands, scratch, func(piece int, scratch []float32) {
		share, room := piece/bands/splits, scratch[panelScratch+row.size+all.size:]
		top, bottom := part(piece/bands%splits, splits, points)
		first, last := rowBlock(piece%bands, bands, channels)
		start, end := part(share, shares, t.blocks())
		for block := start; block < end; block++ {
			b := t.block(block)
			left, right := row.in(scratch[panelScratch:], b), all.in(scratch[panelScratch+row.size:], b)
			d.kernels.Apply(kernel.WinogradGradient, filters, right, d.loadTiles(&gradients, b, room))
			tiles := d.loadTiles(&images.tiled, b, room)
			q := t.nextBlock(block, (bottom-top)*points*tilesOf(last-first, b.tiles, panels), x, dy)
			for i := top; i < bottom; i++ {
				d.transformImages(&images, i, left, tiles)
				for j := range points {
					a := kernel.Indexed{Data: left.Data[left.Cols[j]:], Rows: aRows[first:last], Cols: left.Rows}
					c := kernel.Scattered{Data: d.shared[share*size+(i*points+j)*channels*filters:], Rows: cRows[first:last]}
					point := matrix{Rows: kernel.Rows{Data: right.Data[right.Cols[i*points+j]:], Stride: filters}}
					for _, panel := range panels {
						d.multiplyFetching(c, a, point, panel, kernel.Finish{Accumulate: block > start}, scratch, &q)
					}
				}
			}
		}
	}}
	g := kernel.Indexed{Data: filterTransform, Rows: offsets(axis{window.Taps(), 1}), Cols: offsets(axis{points * points, window.Taps()})}
	untransform := d.mix(g, channels*filters, func() (dst, src []float32) { return dw.data, d.shared })
	return []job{d.saving(t.savedFLOPs(dy.shape, channels)), partials, d.sumShares(shares, size), untransform}
}
