package ir

import "slices"

// A Format is how a packed matrix holds its elements.
type Format uint8

// The formats.
const (
	PackedFloat32 Format = iota
	// PackedBfloat16 rounds as [Bfloat16] does.
	PackedBfloat16
	// PackedInt8 holds each run of [ScaleRun] elements along the depth as whole numbers
	// in [-127, 127], and a bfloat16 that multiplies them.
	PackedInt8
	NumFormats
)

var formatNames = [NumFormats]string{"float32", "bfloat16", "int8"}

func (f Format) String() string { return formatNames[f] }

// FormatNamed returns the format that String spells so.
func FormatNamed(name string) (Format, bool) {
	i := slices.Index(formatNames[:], name)
	return Format(max(i, 0)), i >= 0
}

// The sizes of a [Packing]'s parts.
const (
	PanelWidth = 32
	BlockDepth = 64
	ScaleRun   = 32
)

// BlockRows returns how many rows of words a block takes.
func (f Format) BlockRows() int {
	return [NumFormats]int{BlockDepth, BlockDepth / 2, 1 + BlockDepth/4}[f]
}

// A Packing lays out a matrix [Depth Width] that never changes in the order in which a matmul reads it.
//
// The matrix is padded with zeros, and cut into panels of [PanelWidth] columns, which lie one after
// another. A panel is a series of blocks of [BlockDepth] rows, and a block is rows of 32-bit words,
// one word for each column. A word holds neighbours along the depth, the first in its lowest bits:
// one float32, two bfloat16s, or four bytes that are each 128 more than their number. A block of
// bytes begins with a row of words that have the scales of its two runs.
type Packing struct {
	Format       Format
	Depth, Width int
	Transposed   bool // the variable is [Width Depth]
	// Standardized says that the panels hold each row less a mean and divided by a deviation,
	// which follow them as two vectors. The ops see only the panels.
	Standardized bool
}

// PackingOf returns that of a matrix whose depth is its last axis if transposed is set, and else its first.
func PackingOf(shape Shape, f Format, transposed bool) Packing {
	if transposed {
		return Packing{Format: f, Depth: shape[1], Width: shape[0], Transposed: true}
	}
	return Packing{Format: f, Depth: shape[0], Width: shape[1]}
}

// Shape returns that of the variable.
func (p Packing) Shape() Shape {
	if p.Transposed {
		return Shape{p.Width, p.Depth}
	}
	return Shape{p.Depth, p.Width}
}

// Panels returns how many there are.
func (p Packing) Panels() int { return (p.Width + PanelWidth - 1) / PanelWidth }

// Blocks returns how many a panel has.
func (p Packing) Blocks() int { return (p.Depth + BlockDepth - 1) / BlockDepth }

// Offset returns the word at which a block begins.
func (p Packing) Offset(panel, block int) int {
	return (panel*p.Blocks() + block) * p.Format.BlockRows() * PanelWidth
}

// Moments returns the words at which the means and the deviations begin.
func (p Packing) Moments() (means, deviations int) {
	means = p.Offset(p.Panels(), 0)
	return means, means + p.Blocks()*BlockDepth
}

// Words returns the size of the packed matrix.
func (p Packing) Words() int {
	end, deviations := p.Moments()
	if p.Standardized {
		end = deviations + p.Blocks()*BlockDepth
	}
	return end
}

// PackedMatMul is a [MatMul] of the form AB or ABt whose right operand is a packed variable.
//
// Where it sums along the packing's depth, it first rounds each row of its left operand to the
// matrix's format, with float32 scales. Where it sums along the width, as a backward pass does,
// it rounds nothing more. It has no derivative, since it replaces a MatMul after differentiation.
type PackedMatMul struct {
	Form Form
	Packing
	// SkipsIdle adds a third input, before any bias, with a number for each row. Nothing
	// needs the result of a row for which that is 0, so a device may leave anything there.
	SkipsIdle bool
	Epilogue
}

func (PackedMatMul) Name() string { return "packed_matmul" }

func (op PackedMatMul) Infer(in []Shape) []Shape {
	return MatMul{Form: op.Form}.Infer([]Shape{in[0], op.Shape()})
}

func (op PackedMatMul) FLOPs(in []Shape, out Shape) int64 {
	return MatMul{Form: op.Form}.FLOPs(in, out)
}

// AlongDepth reports whether op sums along the depth of the packing.
func (op PackedMatMul) AlongDepth() bool { return (op.Form == ABt) == op.Transposed }

// PackedGather is a [Gather] whose table is a packed variable.
type PackedGather struct{ Packing }

func (PackedGather) Name() string                { return "packed_gather" }
func (op PackedGather) Infer(in []Shape) []Shape { return Gather{}.Infer([]Shape{op.Shape(), in[1]}) }
