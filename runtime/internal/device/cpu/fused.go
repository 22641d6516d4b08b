package cpu

import (
	"math"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/compile/plan"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

const (
	// maxBlock is how many elements go through a fused op's steps at a time: few
	// enough that its intermediate values stay in the fastest cache.
	maxBlock = 1024
	// maxBand bounds the columns of a piece, whose sums must stay in the cache too.
	maxBand = 4 * maxBlock
	// The rows are split into at most maxShares, each of which has its own sums of the columns.
	maxShares, minShareRows = 32, 16
)

// A partition sees a fused op's elements as a matrix. It splits that into pieces for the
// threads, and a piece into blocks, which are whole rows or else a strip of one row.
// So a block is contiguous. Rows and columns alone decide how the rows are split.
type partition struct {
	rows, cols       int
	shareRows, band  int // of a piece
	blockRows, strip int // of a block
}

func newPartition(op *plan.Fused, cols int) partition {
	t := partition{rows: op.Shape.Size() / cols, cols: cols, band: cols, strip: cols}
	t.blockRows = min(max(maxBlock/cols, 1), t.rows)
	t.shareRows = pieceSize / min(cols, maxBand)
	if op.Has(plan.ColumnFold) {
		t.shareRows = max(t.shareRows, minShareRows, ceilDiv(t.rows, maxShares))
	}
	t.shareRows = roundUp(t.shareRows, t.blockRows)
	if cols > maxBlock && !op.Has(plan.RowFold) {
		t.strip = roundUp(ceilDiv(cols, ceilDiv(cols, maxBlock)), lineFloats)
		t.band = min(cols, max(maxBand, pieceSize/t.rows)/maxBlock*t.strip)
	}
	return t
}

func (t *partition) shares() int { return ceilDiv(t.rows, t.shareRows) }
func (t *partition) bands() int  { return ceilDiv(t.cols, t.band) }

// piece returns the rows and the columns of a piece.
func (t *partition) piece(i int) outputBlock {
	row, col := i/t.bands()*t.shareRows, i%t.bands()*t.band
	return outputBlock{row, min(t.shareRows, t.rows-row), col, min(t.band, t.cols-col)}
}

// colsFor returns a length of rows at which op's broadcasts are cheap.
func colsFor(op *plan.Fused, in []tensor) int {
	if op.Cols > 0 {
		return op.Cols
	}
	for i, step := range op.Steps {
		if step.Kind != plan.Load {
			continue
		}
		if axes := plan.Axes(in[step.Input].shape, op.ShapeOf(i)); len(axes) == 2 {
			return axes[0].Size
		}
	}
	return op.Shape.Size()
}

// A fusedOp is a plan.Fused as instructions over blocks.
type fusedOp struct {
	partition
	device   *Device
	prologue []instruction // fills the slots that are the same for every block
	body     []instruction
	folds    []columnFold
	streams  [][]float32 // the float32 tensors that have a value for each element
	scratch  int
}

// A columnFold gathers the rows of each share, and then the shares in order.
type columnFold struct {
	with   ir.Func
	sums   *place // of one piece, with a row for each of a block
	result []float32
}

func (d *Device) fused(op *plan.Fused, in, out []tensor) []job {
	f := d.compileFused(op, colsFor(op, in), in, out)
	return append([]job{{f.shares() * f.bands(), f.scratch, f.runPiece}}, f.finish()...)
}

func (f *fusedOp) runPiece(i int, scratch []float32) {
	p, b := f.piece(i), cursor{scratch: scratch}
	b.moveTo(p.row, f.blockRows, p.col, f.strip, f.cols)
	f.run(f.prologue, &b)
	for _, fold := range f.folds {
		kernel.Fill(scratch[fold.sums.offset:][:f.blockRows*p.cols], identityOf(fold.with))
	}
	for row := p.row; row < p.row+p.rows; row += f.blockRows {
		for col := p.col; col < p.col+p.cols; col += f.strip {
			b.moveTo(row, min(f.blockRows, p.row+p.rows-row), col, min(f.strip, p.col+p.cols-col), f.cols)
			b.inBand = col - p.col
			b.next = b.from[perElement] + b.n[perElement]
			f.run(f.body, &b)
		}
	}
	for j, fold := range f.folds {
		sums := kernel.Rows{Data: scratch[fold.sums.offset:], Stride: p.cols}
		f.device.foldRows(fold.with, f.partials(j).From(p.row/f.shareRows, p.col).Data[:p.cols], sums, f.blockRows)
	}
}

func identityOf(fold ir.Func) float32 {
	if fold == ir.Max {
		return float32(math.Inf(-1))
	}
	return 0
}

// partials returns the matrix in which a fold has a row for each share.
func (f *fusedOp) partials(fold int) kernel.Rows {
	if f.shares() == 1 {
		return kernel.Rows{Data: f.folds[fold].result}
	}
	return kernel.Rows{Data: f.device.partials[fold*f.shares()*f.cols:], Stride: f.cols}
}

// finish returns the job that combines the shares, if there is need of one.
func (f *fusedOp) finish() []job {
	if len(f.folds) == 0 || f.shares() == 1 {
		return nil
	}
	if n := len(f.folds) * f.shares() * f.cols; n > len(f.device.partials) {
		f.device.partials = alignedFloats(n)
	}
	return []job{overItems(f.cols, f.shares(), 0, func(from, to int, _ []float32) {
		for j, fold := range f.folds {
			f.device.foldRows(fold.with, fold.result[from:to], f.partials(j).From(0, from), f.shares())
		}
	})}
}

// multiTensor joins the first jobs of all the parts into one, then their second jobs, and so on.
func (d *Device) multiTensor(op *plan.MultiTensor, in, out []tensor) []job {
	type piece struct {
		do    func(int, []float32)
		index int
	}
	var jobs []job
	var pieces [][]piece
	for _, part := range op.Parts {
		for stage, j := range d.bind(part.Op, in[part.In.From:part.In.To], out[part.Out.From:part.Out.To]) {
			if stage == len(jobs) {
				jobs = append(jobs, job{do: func(i int, scratch []float32) { pieces[stage][i].do(pieces[stage][i].index, scratch) }})
				pieces = append(pieces, nil)
			}
			for i := range j.pieces {
				pieces[stage] = append(pieces[stage], piece{j.do, i})
			}
			jobs[stage].pieces, jobs[stage].scratch = len(pieces[stage]), max(jobs[stage].scratch, j.scratch)
		}
	}
	return jobs
}
