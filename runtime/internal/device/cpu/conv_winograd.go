package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A 3×3 convolution of stride 1 makes a tile of 2×2 outputs with 16 products where the
// plain way takes 36, by Winograd's F(2×2, 3×3) (Lavin and Gray, 2016):
//
//	y = Aᵀ [(G w Gᵀ) ⊙ (Bᵀ x B)] A
//
// Over the channels, each of the 4×4 points of that product is a matmul with a row for each tile.

const (
	points = 4 // along each axis
	// blockTiles is enough rows to repay reading the filter, and few enough to stay in the cache.
	blockTiles = 96
)

// suitsWinograd reports whether the products that are saved outweigh the transforms.
// It does not look at the batch, which must not change a sample's bits.
func (d *Device) suitsWinograd(w ir.Window, channels, filters int) bool {
	const minChannels, minSize = 32, 7
	suits := func(s ir.Slide) bool {
		return s.Size == 3 && s.Stride == 1 && s.Before <= 2 && min(s.In, s.Out) >= minSize
	}
	return !d.inWords && w.Plain() && suits(w.H) && suits(w.W) && min(channels, filters) >= minChannels
}

// A tileTransform makes each point from two positions of a tile, along one axis.
type tileTransform [points]struct {
	f    ir.Func
	a, b int
}

const zeroPosition = -1

var (
	imageTransform    = tileTransform{{ir.Sub, 0, 2}, {ir.Add, 1, 2}, {ir.Sub, 2, 1}, {ir.Sub, 1, 3}}                       // Bᵀ
	gradientTransform = tileTransform{{ir.Add, 0, zeroPosition}, {ir.Add, 0, 1}, {ir.Sub, 0, 1}, {ir.Sub, zeroPosition, 1}} // A

	// filterTransform is G ⊗ G, with a row for each point and a column for each tap.
	filterTransform = func() (m []float32) {
		g := [points][3]float32{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}
		for i := range points * points * 9 {
			point, tap := i/9, i%9
			m = append(m, g[point/points][tap/3]*g[point%points][tap%3])
		}
		return m
	}()
)

// A tiling cuts a batch of outputs into lines of tiles, and gathers those into blocks.
type tiling struct {
	down, across  int // tiles of an image
	lines, blocks int
	tiles         int // the most in a block
}

func newTiling(y ir.Shape) tiling {
	t := tiling{down: ceilDiv(y[1], 2), across: ceilDiv(y[2], 2)}
	t.lines = y[0] * t.down
	t.blocks = ceilDiv(t.lines, max(blockTiles/t.across, 1))
	t.tiles = ceilDiv(t.lines, t.blocks) * t.across
	return t
}

// savedFLOPs returns how much less the tiles' matmuls take than the plain way to y.
func (t tiling) savedFLOPs(y ir.Shape, channels int) int {
	return 2 * channels * y.Last() * (9*y.Leading().Size() - points*points*t.lines*t.across)
}

// tiledImages are images whose tiles are read through a transform.
type tiledImages struct {
	tiling
	tensor
	transform *tileTransform
	top, left int // padding
	zeros     []float32
}

func (t tiling) over(x tensor, transform *tileTransform, top, left int) *tiledImages {
	return &tiledImages{t, x, transform, top, left, make([]float32, x.shape[2:].Size())}
}

// pointSize is the space for one point of a block. The odd line keeps points out of each other's cache sets.
func (t tiling) pointSize(channels int) int {
	return roundUp(t.tiles*channels, lineFloats) + lineFloats
}

func (x *tiledImages) scratch() int {
	return points*x.pointSize(x.shape.Last()) + roundUp((2*x.across+2)*x.shape.Last(), lineFloats)
}

// point returns a point of the row that transformTiles has left in scratch.
func (x *tiledImages) point(scratch []float32, j int) kernel.Rows {
	return kernel.Rows{Data: scratch[j*x.pointSize(x.shape.Last()):], Stride: x.shape.Last()}
}

// transformTiles makes row i of the points of the lines [from, to).
func (d *Device) transformTiles(x *tiledImages, i, from, to int, scratch []float32) {
	height, width, channels := x.shape[1], x.shape[2], x.shape[3]
	mixed := kernel.Rows{Data: scratch[points*x.pointSize(channels) : x.scratch()], Stride: channels}
	clear(mixed.Data)
	inside := mixed.From(x.left, 0).Data[:min(width, 2*x.across+2-x.left)*channels]
	column := func(position int) kernel.Rows {
		if position == zeroPosition {
			return kernel.Rows{Data: x.zeros}
		}
		return kernel.Rows{Data: mixed.From(position, 0).Data, Stride: 2 * channels}
	}
	for line := from; line < to; line++ {
		row := func(position int) []float32 {
			y := line%x.down*2 + position - x.top
			if position == zeroPosition || y < 0 || y >= height {
				return x.zeros
			}
			return x.data[(line/x.down*height+y)*width*channels:]
		}
		d.kernels.Map(x.transform[i].f, inside, row(x.transform[i].a), row(x.transform[i].b))
		for j, t := range x.transform {
			d.kernels.MapRows(t.f, x.across, channels, x.point(scratch, j).From((line-from)*x.across, 0), column(t.a), column(t.b))
		}
	}
}

// untransform sets dst to one of the two outputs of Aᵀ m, over rows × n elements.
func (d *Device) untransform(output, rows, n int, dst kernel.Rows, m func(point int) kernel.Rows) {
	f := [...]ir.Func{ir.Add, ir.Sub}[output]
	d.kernels.MapRows(f, rows, n, dst, m(output), m(output+1))
	d.kernels.MapRows(f, rows, n, dst, dst, m(output+2))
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
func (d *Device) winograd(x tensor, top, left int, tap func(int) matrix, finish kernel.Finish, y tensor) []job {
	const taps = 9
	t, channels, filters := newTiling(y.shape), x.shape.Last(), y.shape.Last()
	images, panels := t.over(x, &imageTransform, top, left), d.kernels.Panels(filters)
	size := packedSize(panels, channels)
	d.share((points*points + taps) * size)

	packTaps := job{pieces: taps, do: func(i int, _ []float32) {
		for _, panel := range panels {
			d.pack(d.shared[(points*points+i)*size+panel.From*channels:], tap(i), panel, 0, channels)
		}
	}}
	g := kernel.Indexed{Data: filterTransform, Rows: offsets(axis{points * points, taps}), Cols: offsets(axis{taps, 1})}
	transformFilter := d.mix(g, size, func() (dst, src []float32) { return d.shared, d.shared[points*points*size:] })

	// After the images' points, scratch has a row of products, and then both columns that each such row gives.
	aRows, aCols, cRows := offsets(axis{t.tiles, channels}), offsets(axis{channels, 1}), offsets(axis{t.tiles, filters})
	convolve := job{t.blocks, images.scratch() + 3*points*t.pointSize(filters), func(block int, scratch []float32) {
		from, to := part(block, t.blocks, t.lines)
		tiles := (to - from) * t.across
		product := func(j int) kernel.Rows {
			return kernel.Rows{Data: scratch[images.scratch()+j*t.pointSize(filters):], Stride: filters}
		}
		half := func(i, column int) kernel.Rows { return product((1+column)*points + i) }
		for i := range points {
			d.transformTiles(images, i, from, to, scratch)
			for j := range points {
				var start kernel.Finish
				if i == 1 && j == 1 { // This point is added to all four outputs.
					start.Bias = finish.Bias
				}
				a := kernel.Indexed{Data: images.point(scratch, j).Data, Rows: aRows[:tiles], Cols: aCols}
				for _, panel := range panels {
					d.multiplyPacked(kernel.Scattered{Data: product(j).Data, Rows: cRows[:tiles]}, a, d.shared[(i*points+j)*size+panel.From*channels:], panel, start)
				}
			}
			for column := range 2 {
				d.untransform(column, 1, tiles*filters, half(i, column), product)
			}
		}
		for line := from; line < to; line++ {
			d.storeTiles(y, line/t.down, line%t.down*2, finish.Relu, func(i, column int) kernel.Rows { return half(i, column).From((line-from)*t.across, 0) })
		}
	}}
	return []job{d.saving(t.savedFLOPs(y.shape, channels)), packTaps, transformFilter, convolve}
}

// storeTiles finishes a line of tiles, which starts at a row of an image of y.
func (d *Device) storeTiles(y tensor, image, top int, relu bool, half func(i, column int) kernel.Rows) {
	height, width, filters := y.shape[1], y.shape[2], y.shape[3]
	for row := range min(2, height-top) {
		pixels := y.data[(image*height+top+row)*width*filters:][:width*filters]
		for column := range 2 {
			dst := kernel.Rows{Data: pixels[column*filters:], Stride: 2 * filters}
			d.untransform(row, (width+1-column)/2, filters, dst, func(i int) kernel.Rows { return half(i, column) })
		}
		if relu {
			d.kernels.Map(ir.Relu, pixels, pixels)
		}
	}
}

// tapOf returns one tap [C F] of a filter.
func tapOf(w tensor, tap int) kernel.Rows { return w.matrix().From(tap*w.shape[2], 0) }

func (d *Device) winogradConv(op ir.Conv, in []tensor, y tensor) []job {
	return d.winograd(in[0], op.H.Before, op.W.Before, func(i int) matrix { return matrix{Rows: tapOf(in[1], i)} }, finishFor(op.Epilogue, in), y)
}

// winogradInputGrad correlates dy with the filter, turned half round and transposed.
func (d *Device) winogradInputGrad(window ir.Window, dy, w, dx tensor) []job {
	turned := func(i int) matrix { return matrix{tapOf(w, window.Taps()-1-i), true} }
	return d.winograd(dy, 2-window.H.Before, 2-window.W.Before, turned, kernel.Finish{}, dx)
}

// winogradFilterGrad is Gᵀ [Σ (Bᵀ x B) ⊙ (A dy Aᵀ)] G. It sums over fixed shares of the tiles, and adds those in order.
func (d *Device) winogradFilterGrad(window ir.Window, x, dy, dw tensor) []job {
	const maxShares = 8
	t, channels, filters := newTiling(dy.shape), x.shape.Last(), dy.shape.Last()
	images, gradients := t.over(x, &imageTransform, window.H.Before, window.W.Before), t.over(dy, &gradientTransform, 0, 0)
	size := points * points * channels * filters
	shares := filterGradShares(min(t.blocks, maxShares), size)
	panels, bands := d.kernels.Panels(filters), d.rowBlocks(channels, shares*points)
	aRows, aCols, cRows := offsets(axis{channels, 1}), offsets(axis{t.tiles, channels}), offsets(axis{channels, filters})
	d.share(shares * size)

	partials := job{shares * points * bands, panelScratch + images.scratch() + gradients.scratch(), func(piece int, scratch []float32) {
		share, i := piece/bands/points, piece/bands%points
		first, last := rowBlock(piece%bands, bands, channels)
		left, right := scratch[panelScratch:], scratch[panelScratch+images.scratch():]
		start, end := part(share, shares, t.blocks)
		for block := start; block < end; block++ {
			from, to := part(block, t.blocks, t.lines)
			d.transformTiles(images, i, from, to, left)
			d.transformTiles(gradients, i, from, to, right)
			for j := range points {
				a := kernel.Indexed{Data: images.point(left, j).Data, Rows: aRows[first:last], Cols: aCols[:(to-from)*t.across]}
				c := kernel.Scattered{Data: d.shared[share*size+(i*points+j)*channels*filters:], Rows: cRows[first:last]}
				for _, panel := range panels {
					d.multiply(c, a, matrix{Rows: gradients.point(right, j)}, panel, kernel.Finish{Accumulate: block > start}, scratch)
				}
			}
		}
	}}
	g := kernel.Indexed{Data: filterTransform, Rows: offsets(axis{window.Taps(), 1}), Cols: offsets(axis{points * points, window.Taps()})}
	untransform := d.mix(g, channels*filters, func() (dst, src []float32) { return dw.data, d.shared })
	return []job{d.saving(t.savedFLOPs(dy.shape, channels)), partials, d.sumShares(shares, size), untransform}
}
