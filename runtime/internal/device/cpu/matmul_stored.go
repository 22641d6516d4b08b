package cpu

import (
	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A matrix that is stored in bfloat16 with an even depth needs no conversion beforehand. If the
// depth runs along its rows, they are words already. If it runs down the columns, the matrix is
// given the shape that its words would have and keeps its type: each row of that then holds two
// rows of bfloat16s, which are paired as they are packed.

// inPlace returns f as the matmuls of words read it, if they can read it where it is.
func (d *Device) inPlace(f operand) (tensor, bool) {
	if f.dtype != ir.BF16 || d.kernels.Bfloat16().PerWord != 2 || f.shape[f.axis]%2 != 0 {
		return tensor{}, false
	}
	words := tensor{d.shapeInWords(f), f.data, ir.BF16}
	if words.shape[f.axis+1:].Size() == 1 {
		words.dtype = ir.F32
	}
	return words, true
}

// A storedMatMul is a blockedMatMul of words in which an operand or the result is of type ir.BF16.
type storedMatMul struct {
	*blockedMatMul
	pairLeft, pairRight, narrowResult bool

	result    tensor
	panelRows []int // of the sums of a panel in scratch
	sumsAt    int   // in scratch
}

// storedJob is job for tensors of any type.
func (b *blockedMatMul) storedJob(in []tensor, out tensor, sums func() []float32, then blockEpilogue) job {
	s := &storedMatMul{blockedMatMul: b, pairLeft: isNarrow(in[0]), pairRight: isNarrow(in[1]), narrowResult: isNarrow(out), result: out}
	if !s.pairLeft && !s.pairRight && !s.narrowResult {
		return b.job(sums, then)
	}
	height, depth, widest := len(b.aRows), len(b.aCols), min(b.n, kernel.MaxPanelWidth)
	// linesOf is matrix.lines for a block of bfloat16s.
	linesOf := func(rows, cols, stride int) []int {
		table := offsets(axis{rows, stride}, axis{ceilDiv(cols, 2*lineFloats) + min(stride%(2*lineFloats), 1), 2 * lineFloats})
		for i := range table {
			table[i] /= 2
		}
		return table
	}
	if s.pairLeft {
		b.copyStride = (ceilDiv(height, lineFloats) | 1) * lineFloats
		b.aRows, b.aCols, b.leftLines = offsets(axis{height, 1}), offsets(axis{depth, b.copyStride}), linesOf(2*depth, height, b.m)
	}
	if s.pairRight {
		b.rightLines = linesOf(2*depth, widest, b.n)
	}
	s.sumsAt = panelScratch + depth*b.copyStride
	scratch := s.sumsAt
	if s.narrowResult {
		s.panelRows, b.outLines = offsets(axis{height, kernel.MaxPanelWidth}), linesOf(height, widest, b.n)
		for _, group := range b.panels {
			scratch = max(scratch, s.sumsAt+len(group)*height*kernel.MaxPanelWidth)
		}
	}
	return b.overSlabs(sums, scratch, s.multiplySlab, then)
}

func (b *storedMatMul) multiplySlab(out []float32, s, next slab, finish kernel.Finish, scratch []float32) {
	words := kernel.Bfloat16{Set: b.kernels, PerWord: 2}
	a := b.leftOf(s, scratch)
	if b.pairLeft {
		words.DownHalves(2*(s.to-s.from), s.rows, kernel.Rows{Data: a.Data, Stride: b.copyStride}, halvesOf(s.left).From(2*s.from, s.top))
	}
	for i, p := range s.panels {
		q, packed := b.ahead(out, &s, &next, i), scratch
		if b.pairRight {
			words.DownHalves(2*(s.to-s.from), p.Width, kernel.Rows{Data: scratch, Stride: p.Stride}, halvesOf(s.right).From(2*s.from, p.From))
		} else {
			packed = b.packed(scratch, s.right, p, s.from, s.to)
		}
		if !b.narrowResult {
			b.multiplyTiles(kernel.Scattered{Data: out[(s.pair*b.m+s.top)*b.n:], Rows: b.cRows[:s.rows]}, a, p, packed, finish, &q)
			continue
		}
		// The sums are float32 until the last slab has added to them. With one slab, all panels use the same room.
		sums, own := scratch[b.sumsAt+min(b.slabs-1, 1)*i*s.rows*kernel.MaxPanelWidth:], finish
		if own.Bias != nil {
			own.Bias = own.Bias[p.From:]
		}
		b.multiplyTiles(kernel.Scattered{Data: sums, Rows: b.panelRows[:s.rows]}, a, kernel.Panel{Width: p.Width, Stride: p.Stride}, packed, own, &q)
		if s.to == b.k {
			b.kernels.NarrowRows(s.rows, p.Width, b.result.halfMatrix().From(s.pair*b.m+s.top, p.From), kernel.Rows{Data: sums, Stride: kernel.MaxPanelWidth})
		}
	}
}

// leftOf returns where the kernel reads a slab of the left operand. It makes any copy that only moves words.
func (b *storedMatMul) leftOf(s slab, scratch []float32) kernel.Indexed {
	if b.pairLeft {
		return kernel.Indexed{Data: scratch[panelScratch:], Rows: b.aRows[:s.rows], Cols: b.aCols[:s.to-s.from]}
	}
	return b.blockedMatMul.leftOf(s, scratch)
}

// ahead returns what to fetch while panel i of s is multiplied.
func (b *storedMatMul) ahead(out []float32, s, next *slab, i int) (q fetchQueue) {
	// shift halves the columns of a matrix of bfloat16s, to count in words.
	shift := func(col int, narrow bool) int {
		if narrow {
			return col / 2
		}
		return col
	}
	then, column := s, s.panels[i].From+s.panels[i].Width
	if i+1 == len(s.panels) {
		then, column = next, next.panels[0].From
	}
	q.add(then.right.at(then.from, shift(column, b.pairRight)), b.rightLines)
	if next.pair != s.pair || next.top != s.top || next.from != s.from {
		from, to := part(i, len(s.panels), len(b.leftLines))
		q.add(next.left.at(shift(next.top, b.pairLeft), next.from), b.leftLines[from:to])
	}
	switch {
	case b.narrowResult && s.to == b.k:
		q.add(out[((s.pair*b.m+s.top)*b.n+s.panels[i].From)/2:], b.outLines)
	case !b.narrowResult && then.from == 0:
		q.add(out[(then.pair*b.m+then.top)*b.n+column:], b.outLines)
	}
	q.spread(s.rows / kernel.TileRows)
	return q
}

// halvesOf returns the rows of bfloat16s of a matrix that has two in each of its own.
func halvesOf(m matrix) kernel.HalfRows {
	return kernel.HalfRows{Data: ir.Halves(m.Data), Stride: m.Stride}
}
