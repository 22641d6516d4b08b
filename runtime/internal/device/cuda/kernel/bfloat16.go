package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// CUBLAS_COMPUTE_32F_FAST_16BF only allows cuBLAS to round, and does not say how. So
// the operands are converted beforehand, and cuBLAS is given bfloat16 matrices.

// A script gathers the work of a launch whose matmuls have some precision.
type script struct {
	Work
	precision ir.Precision
	scratch   Pointer
}

func (s *script) add(c Command) { s.Commands = append(s.Commands, c) }

// reserve returns room for n float32s.
func (s *script) reserve(n int) Pointer {
	s.Scratch += n
	return s.scratch.Plus(s.Scratch - n)
}

// operand returns a function that readies a matrix of that size for a matmul, adding
// any command that this takes. Each of its results overwrites the one before.
func (s *script) operand(rows, columns int) func(matrix) matrix {
	if s.precision == ir.Float32 {
		return func(m matrix) matrix { return m }
	}
	// Tensor cores are fastest on rows that start at multiples of 16 bytes.
	const rowUnit = 8
	pairs := ceilDiv(columns, rowUnit) * rowUnit / 2
	room := s.reserve(rows * pairs)
	return func(m matrix) matrix {
		s.add(call("bfloat16.cu", "to_bfloat16", threads(rows*pairs), m.at, i32(rows), i32(columns), i32(m.stride), i32(pairs), room))
		return matrix{at: room, stride: 2 * pairs, transposed: m.transposed, bfloat16: true}
	}
}

// matmulIn is matmul at a precision, for operands with no gaps between their rows.
func matmulIn(p ir.Precision, scratch Pointer, c, a, b matrix, m, k, n int) Work {
	s := script{precision: p, scratch: scratch}
	a = s.operand(m*k/a.stride, a.stride)(a)
	b = s.operand(k*n/b.stride, b.stride)(b)
	s.add(matmul(c, a, b, m, k, n))
	return s.Work
}
