package ir

// A Precision is what a matmul rounds its operands to. Its sums and its result
// are float32 regardless, and its derivatives have the same Precision.
type Precision uint8

// The precisions.
const (
	Float32 Precision = iota
	// Bfloat16 keeps 7 bits of fraction. It rounds to the nearest, with ties to
	// even, and takes denormal numbers for zero.
	Bfloat16
)

// OperandPrecision returns p, so that embedding a Precision makes an op a MatMulOp.
func (p Precision) OperandPrecision() Precision { return p }

// A MatMulOp is an op that multiplies matrices, such as a matmul or a convolution, and so has a Precision.
type MatMulOp interface {
	Op
	OperandPrecision() Precision
}
