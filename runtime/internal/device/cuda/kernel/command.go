// Package kernel holds the CUDA C source of the ops, and turns a launch into the
// kernel calls and matmuls that carry it out. It needs neither cgo nor a GPU.
package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A Pointer is an address on the device.
type Pointer uint64

// Plus returns the address that is n float32s further on.
func (p Pointer) Plus(n int) Pointer { return p + Pointer(4*n) }

// A Tensor is row-major memory on the device.
type Tensor struct {
	Shape ir.Shape
	At    Pointer
	DType ir.DType
}

// A Launch is an op and the memory that it works on.
type Launch struct {
	Op      ir.Op
	In, Out []Tensor
	// Updates means that the launch must have no effect while Halted is set.
	Updates bool
	// Halted is an int that a failed ir.RequireFinite sets to 1.
	Halted Pointer
	// Scratch is room for Work.Scratch float32s, whose content is lost between launches.
	Scratch Pointer
	// Offers, if set, reports whether cuBLASLt has an algorithm for a Gemm with a Bias.
	Offers func(Gemm) bool
	// TF32 lets tensor cores round operands that are float32.
	TF32 bool
	// Allows, if set, reports whether a fast kernel may take the place of its plain twin.
	Allows func(Fast) bool
}

// Work is what carries a launch out.
type Work struct {
	Commands []Command // in order
	Scratch  int       // float32s needed; it depends on no address
}

// A Command is a Call, a Gemm, a Start, a Wait or a Mark.
type Command interface{ command() }

// A Source is one unit of compilation. It may include Headers.
type Source struct {
	Name string // of the file, for messages
	Text string
	// Generated sources name their kernels after their text, so distinct ones may
	// be joined and compiled as one.
	Generated bool
}

// A Call launches a kernel.
type Call struct {
	Source      Source
	Kernel      string // extern "C"
	Grid, Block [3]int
	Shared      int // bytes of dynamic shared memory, at most 99 KiB
	// Args has a slot for each parameter, with the value in its low bytes. So no
	// parameter is wider than 8 bytes.
	Args []uint64

	touched []extent // see Cost
}

// EpilogueAlignment is what the addresses and columns of a Gemm with a Bias are aligned to, in bytes.
const EpilogueAlignment = 16

// A Gemm is C = op(A)·op(B) with cuBLAS's arguments: matrices are
// column-major, C is M×N, and the inner dimension is K.
type Gemm struct {
	TransA, TransB bool
	M, N, K        int
	A, B, C        Pointer
	LDA, LDB, LDC  int
	Bfloat16       bool     // the type of A and B; the sums are float32 regardless
	Result         ir.DType // the type of C, which is narrow only if A and B are
	// Bias, unless it is 0, is M elements of C's type that are added to each column.
	// Such a Gemm goes to cuBLASLt, and has neither Accumulate nor a Batch.
	Bias       Pointer
	Accumulate bool // add to what C holds
	// Batch, if it is above 1, counts matmuls whose matrices are the strides apart, in elements.
	Batch                     int
	StrideA, StrideB, StrideC int
}

// A Mark notes the time, under that number. No op is lowered to one.
type Mark int

func (Mark) command() {}
func (Call) command() {}
func (Gemm) command() {}
