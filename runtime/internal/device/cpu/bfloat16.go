package cpu

import (
	"slices"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cpu/kernel"
)

// A matmul in bfloat16 converts each operand to words once, along the axis that it
// sums over. The float32 code then does the rest, on a device whose matmul kernel
// takes words. See kernel.Bfloat16.

// An operand is a tensor, and the axis that a matmul sums over.
type operand struct {
	tensor
	axis int
}

// inBfloat16 binds an op whose precision is ir.Bfloat16.
func (d *Device) inBfloat16(op ir.MatMulOp, in, out []tensor, then blockEpilogue) []job {
	if d.words == nil {
		d.words = &Device{kernels: d.kernels.Bfloat16().Set, threads: d.threads, inWords: true}
	}
	if conv, ok := op.(interface{ Grouped() bool }); ok && conv.Grouped() && d.kernels.Bfloat16().PerWord > 1 {
		// A word of two would straddle groups.
		if d.unpaired == nil {
			d.unpaired = &Device{kernels: d.kernels.Unpaired(), threads: d.threads}
		}
		return d.unpaired.inBfloat16(op, in, out, then)
	}
	switch op := op.(type) {
	case ir.MatMul:
		return d.matMulInWords(op, 1, append([]tensor{in[0].flat(), in[1].flat()}, in[2:]...), out[0], then)
	case ir.BatchMatMul:
		return d.matMulInWords(op.Each(), out[0].shape.Batch().Size(), in, out[0], blockEpilogue{})
	case ir.Conv: // over the channels
		sums, needRoom, then := d.viaSums(out[0], then)
		words, jobs := d.asWords(op, operand{in[0], 3}, operand{in[1], 2}, in[2:], needRoom...)
		return append(jobs, d.words.convThen(op, words, *sums, then)...)
	case ir.ConvInputGrad: // over the filters
		sums, needRoom, then := d.viaSums(out[0], then)
		words, jobs := d.asWords(op, operand{in[0], 3}, operand{in[1], 3}, nil, needRoom...)
		return append(jobs, d.words.convInputGradThen(op, words[0], words[1], *sums, then)...)
	case ir.ConvFilterGrad: // over the batch
		words, jobs := d.asWords(op, operand{in[0], 0}, operand{in[1], 0}, nil)
		return append(jobs, d.words.convFilterGrad(op.Window, words[0], words[1], out[0])...)
	case ir.LSTM:
		return d.recurInWords(d.words.lstm, in, out, out[1+ir.LSTMPrevious])
	case ir.LSTMGrad:
		return d.recurBackInWords(d.words.lstmGrad, in, out, out[0], numGates)
	case ir.GRU:
		return d.recurInWords(d.words.gru, in, out, out[1+ir.GRUPrevious])
	case ir.GRUGrad:
		return d.recurBackInWords(d.words.gruGrad, in, out, out[1+ir.GRUGradProduct], gruGates)
	}
	return nil
}

// matMulInWords is matMulThen in bfloat16, for matrices or batches of them. The tensors may have any type.
func (d *Device) matMulInWords(op ir.MatMul, batch int, in []tensor, out tensor, then blockEpilogue) []job {
	a, b := operandsOf(op.Form, in[0], in[1])
	words, jobs := d.asWords(op, a, b, in[2:])
	return append(jobs, d.words.matMulThen(op, batch, words, out, then)...)
}

// asWords returns op's operands in words and its bias in float32, and the jobs that convert them.
// It also finds room for some other tensors.
func (d *Device) asWords(op ir.Op, a, b operand, bias []tensor, others ...*tensor) (in []tensor, jobs []job) {
	_, pairsRows := op.(ir.MatMul)
	operands := []operand{a, b}
	in = append(make([]tensor, len(operands)), bias...)
	for i, f := range operands {
		if stored, ok := d.inPlace(f); ok && (pairsRows || !isNarrow(stored)) {
			in[i] = stored
		} else {
			in[i].shape, others = d.shapeInWords(f), append(others, &in[i])
		}
	}
	if len(bias) > 0 && isNarrow(bias[0]) {
		in[2].dtype, others = ir.F32, append(others, &in[2])
	}
	d.wordRoom.lend(others...)
	for i := range in {
		switch {
		case !slices.Contains(others, &in[i]):
		case i < len(operands):
			jobs = append(jobs, d.toWords(in[i], operands[i]))
		default:
			jobs = append(jobs, d.convert(in[i], bias[0]))
		}
	}
	return in, jobs
}

// viaSums returns the float32 tensor that a convolution should write for out, the tensors among
// those that need room, and an epilogue that rounds each block into out before it goes on to then.
func (d *Device) viaSums(out tensor, then blockEpilogue) (sums *tensor, needRoom []*tensor, _ blockEpilogue) {
	if !isNarrow(out) {
		return &out, nil, then
	}
	sums, rounding := &tensor{shape: out.shape}, then
	rounding.do = func(b outputBlock, scratch []float32) {
		d.kernels.NarrowRows(b.rows, b.cols, out.halfMatrix().From(b.row, b.col), sums.matrix().From(b.row, b.col))
		then.after(b, scratch)
	}
	return sums, []*tensor{sums}, rounding
}

// operandsOf takes matrices, or batches of them.
func operandsOf(form ir.Form, a, b tensor) (operand, operand) {
	cols := len(a.shape) - 1
	rows := cols - 1
	switch form {
	case ir.AB:
		return operand{a, cols}, operand{b, rows}
	case ir.ABt:
		return operand{a, cols}, operand{b, cols}
	default:
		return operand{a, rows}, operand{b, rows}
	}
}

// flat returns t as a matrix of its last axis.
func (t tensor) flat() tensor {
	return tensor{ir.Shape{t.shape.Leading().Size(), t.shape.Last()}, t.data, t.dtype}
}

// byGate gives the gates an axis of their own, so that no word straddles two of them.
func (t tensor) byGate(gates int) tensor {
	return tensor{append(t.shape.Leading(), gates, t.shape.Last()/gates), t.data, t.dtype}
}

// joinGates undoes byGate.
func (t tensor) joinGates() tensor {
	return tensor{append(t.shape.Leading().Leading(), t.shape.Leading().Last()*t.shape.Last()), t.data, t.dtype}
}

func (d *Device) shapeInWords(f operand) ir.Shape {
	shape := slices.Clone(f.shape)
	shape[f.axis] = d.kernels.Bfloat16().Words(shape[f.axis])
	return shape
}

// roomForWords returns tensors for the words of both operands, which last for one launch.
func (d *Device) roomForWords(a, b operand) []tensor {
	words := []tensor{{shape: d.shapeInWords(a)}, {shape: d.shapeInWords(b)}}
	d.wordRoom.lend(&words[0], &words[1])
	return words
}

// toWords returns the job that converts an operand.
func (d *Device) toWords(dst tensor, f operand) job {
	b, depth, words := d.kernels.Bfloat16(), f.shape[f.axis], dst.shape[f.axis]
	outer, inner := f.shape[:f.axis].Size(), f.shape[f.axis+1:].Size()
	if inner == 1 {
		to, from := kernel.Rows{Data: dst.data, Stride: words}, kernel.Rows{Data: f.data, Stride: depth}
		halves := kernel.HalfRows{Data: f.halves(), Stride: depth}
		return overItems(outer, depth, 0, func(first, end int, _ []float32) {
			if f.dtype == ir.BF16 {
				b.AcrossHalves(end-first, depth, to.From(first, 0), halves.From(first, 0))
			} else {
				b.Across(end-first, depth, to.From(first, 0), from.From(first, 0))
			}
		})
	}
	to, from := kernel.Rows{Data: dst.data, Stride: inner}, kernel.Rows{Data: f.data, Stride: inner}
	halves := kernel.HalfRows{Data: f.halves(), Stride: inner}
	return overItems(outer*words, b.PerWord*inner, 0, func(row, end int, _ []float32) {
		for row < end {
			matrix, word := row/words, row%words
			rows, first := min(end-row, words-word), word*b.PerWord
			if n := min(rows*b.PerWord, depth-first); f.dtype == ir.BF16 {
				b.DownHalves(n, inner, to.From(row, 0), halves.From(matrix*depth+first, 0))
			} else {
				b.Down(n, inner, to.From(row, 0), from.From(matrix*depth+first, 0))
			}
			row += rows
		}
	})
}

// A recurrent is the left operand [B T D] of a recurrent op's matmuls, which the op
// computes as it goes. It calls ready once a cell has done its part of one time.
type recurrent struct {
	tensor
	ready func(c cell, time int)
}

// recurrentFloats is an operand that is multiplied as it is.
func recurrentFloats(t tensor) recurrent { return recurrent{t, func(cell, int) {}} }

// recurrentWords has each cell convert its own part of src, while that is in its cache.
// A panel starts at an even column, so cells share no word.
func (d *Device) recurrentWords(words, src tensor, gates int) recurrent {
	b, units := d.kernels.Bfloat16(), src.shape.Last()/gates
	return recurrent{words, func(c cell, time int) {
		for g := range gates {
			to := words.at(time).From(c.first, g*b.Words(units)+b.Words(c.From))
			b.Across(c.rows, c.Width, to, c.of(src.at(time)).From(0, g*units))
		}
	}}
}

// A recurrence binds a recurrent op, whose second input is its weights.
type recurrence func(in, out []tensor, left recurrent) []job

// recurInWords binds a forward pass that multiplies the states previous [B T H].
func (d *Device) recurInWords(bind recurrence, in, out []tensor, previous tensor) []job {
	w := operand{in[1], 0}
	words := d.roomForWords(operand{previous, 2}, w)
	in = slices.Concat(in[:1], words[1:], in[2:])
	return append([]job{d.toWords(words[1], w)}, bind(in, out, d.recurrentWords(words[0], previous, 1))...)
}

// recurBackInWords binds a backward pass that multiplies the gradients [B T gates·H].
func (d *Device) recurBackInWords(bind recurrence, in, out []tensor, gradients tensor, gates int) []job {
	w := operand{in[1].byGate(gates), 2}
	words := d.roomForWords(operand{gradients.byGate(gates), 3}, w)
	in = slices.Concat(in[:1], []tensor{words[1].joinGates()}, in[2:])
	return append([]job{d.toWords(words[1], w)}, bind(in, out, d.recurrentWords(words[0].joinGates(), gradients, gates))...)
}
