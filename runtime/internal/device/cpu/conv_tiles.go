package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A tiling cuts a batch of images into tiles of 2×2 pixels, and gathers those into blocks.
// A block is some whole images, or a band of one.
type tiling struct {
	batch, down, across int // images, and the tiles of each
	groups, bands       int // of the batch, and of an image
}

// newTiling makes blocks that repay reading the filter, and whose transforms stay in the cache.
func newTiling(y ir.Shape, channels int) tiling {
	const pointSize, minTiles, maxTiles = 6144, 64, 128
	blockTiles := min(max(pointSize/max(channels, y.Last()), minTiles), maxTiles)
	t := tiling{batch: y[0], down: ceilDiv(y[1], 2), across: ceilDiv(y[2], 2)}
	t.groups, t.bands = ceilDiv(t.batch, max(blockTiles/(t.down*t.across), 1)), ceilDiv(t.down, max(blockTiles/t.across, 1))
	if t.groups > 1 {
		t.groups = min(roundUp(t.groups, 2), t.batch)
	}
	return t
}

func (t tiling) blocks() int { return t.groups * t.bands }

// images, lines and tiles are the most in a block.
func (t tiling) images() int { return ceilDiv(t.batch, t.groups) }
func (t tiling) lines() int  { return ceilDiv(t.down, t.bands) }
func (t tiling) tiles() int  { return t.images() * t.lines() * t.across }

// savedFLOPs returns how much less Winograd's matmuls take than the plain way to y.
func (t tiling) savedFLOPs(y ir.Shape, channels int) int {
	return 2 * channels * y.Last() * (9*y.Leading().Size() - points*points*t.batch*t.down*t.across)
}

type tileBlock struct{ image, images, line, lines, tiles int }

func (t tiling) block(i int) tileBlock {
	image, endImage := part(i/t.bands, t.groups, t.batch)
	line, endLine := part(i%t.bands, t.bands, t.down)
	return tileBlock{image, endImage - image, line, endLine - line, (endImage - image) * (endLine - line) * t.across}
}

// nextBlock returns a queue, for so many tiles of a matmul, of the rows of x and y in the block after the i-th.
func (t tiling) nextBlock(i, tiles int, x, y tensor) (q fetchQueue) {
	b := t.block((i + 1) % t.blocks())
	for _, images := range [...]tensor{x, y} {
		height, rowSize := images.shape[1], images.shape[2]*images.shape[3]
		from, to := b.image*height+min(2*b.line, height), (b.image+b.images-1)*height+min(2*(b.line+b.lines)+1, height)
		q.addRun(images.data[from*rowSize : to*rowSize])
	}
	q.spread(tiles)
	return q
}

// tiled is a tensor of which each tile has a square of pixels. Where those reach
// beyond the images, a block's rows are held in scratch, with padding.
type tiled struct {
	tensor
	side, top, left    int
	padded             bool
	rowSize, imageSize int
	starts, pixels     []int // offsets of each square in a block, and of each pixel in a square
	images             int
}

func (t tiling) over(x tensor, side, top, left int) tiled {
	channels, rowSize := x.shape.Last(), (2*t.across+side-2)*x.shape.Last()
	imageSize := (2*t.lines() + side - 2) * rowSize
	return tiled{
		tensor: x, side: side, top: top, left: left, rowSize: rowSize, imageSize: imageSize, images: t.images(),
		padded: top > 0 || left > 0 || x.shape[1] != 2*t.down+side-2 || x.shape[2] != 2*t.across+side-2,
		starts: offsets(axis{t.images(), imageSize}, axis{t.lines(), 2 * rowSize}, axis{t.across, 2 * channels}),
		pixels: offsets(axis{side, rowSize}, axis{side, channels}),
	}
}

func (x *tiled) scratch() int { return x.images * x.imageSize }

// tilesOf returns where b's squares are, as a stencil's operand.
func (x *tiled) tilesOf(b tileBlock, scratch []float32) kernel.Indexed {
	if !x.padded {
		scratch = x.data[(b.image*x.shape[1]+2*b.line)*x.rowSize:]
	}
	return kernel.Indexed{Data: scratch, Rows: x.starts[:b.tiles], Cols: x.pixels}
}

// loadTiles is tilesOf for reading.
func (d *Device) loadTiles(x *tiled, b tileBlock, scratch []float32) kernel.Indexed {
	if !x.padded {
		return x.tilesOf(b, nil)
	}
	channels, top := x.shape.Last(), 2*b.line-x.top
	first, end := max(top, 0), min(top+2*b.lines+x.side-2, x.shape[1])
	width, done := min(x.shape[2]*channels, x.rowSize-x.left*channels), 0
	for i := 0; i < b.images && first < end; i++ {
		start := i*x.imageSize + (first-top)*x.rowSize + x.left*channels
		rows := kernel.Rows{Data: scratch[start:], Stride: x.rowSize}
		for y := range end - first {
			at := start + y*x.rowSize
			clear(scratch[done:at])
			done = at + width
		}
		d.kernels.MapRows(ir.Copy, end-first, width, rows, x.rowsFrom(2).From((b.image+i)*x.shape[1]+first, 0))
	}
	clear(scratch[done : b.images*x.imageSize])
	return x.tilesOf(b, scratch)
}

// storeTiles follows a write to tilesOf, and returns the pixels that are then complete.
func (d *Device) storeTiles(y *tiled, b tileBlock, scratch []float32) outputBlock {
	height, width, filters := y.shape[1], y.shape[2], y.shape[3]
	first, rows := b.image*height+2*b.line, min(2*b.lines, height-2*b.line)
	for i := 0; y.padded && i < b.images; i++ {
		d.kernels.MapRows(ir.Copy, rows, width*filters, y.rowsFrom(2).From(first+i*height, 0), kernel.Rows{Data: scratch[i*y.imageSize:], Stride: y.rowSize})
	}
	return outputBlock{first * width, b.images * rows * width, 0, filters}
}
