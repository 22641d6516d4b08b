package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// CUBLAS_COMPUTE_32F_FAST_16BF only allows cuBLAS to round, and does not say how. So
// float32 operands are converted beforehand, and cuBLAS is given bfloat16 matrices.

// rowUnit is the bfloat16s in 16 bytes. cuBLAS's fastest kernels want the address of a
// matrix, the length of its rows and their stride all to be multiples of that.
const rowUnit = 8

func padded(n int) int { return ceilDiv(n, rowUnit) * rowUnit }

// A script gathers the work of a launch whose matmuls have some precision.
type script struct {
	Work
	precision ir.Precision
	scratch   Pointer
}

func (s *script) add(c Command) { s.Commands = append(s.Commands, c) }

// reserve returns room for n words, which starts at a multiple of 16 bytes.
func (s *script) reserve(n int) Pointer {
	at := s.scratch.Plus(s.Scratch)
	s.Scratch += ceilDiv(n, 4) * 4
	return at
}

// operand returns a function that readies a matrix of that size for a matmul, adding
// any command that this takes. Each of its results overwrites the one before.
func (s *script) operand(rows, columns int) func(matrix) matrix {
	if s.precision == ir.Float32 {
		return func(m matrix) matrix { return m }
	}
	return s.paddedOperand(rows, columns, rows)
}

// paddedOperand is operand for bfloat16. Zeros fill its rows up to a multiple of rowUnit, and any further rows.
func (s *script) paddedOperand(rows, columns, paddedRows int) func(matrix) matrix {
	pairs := padded(columns) / 2
	room := s.reserve(paddedRows * pairs)
	return func(m matrix) matrix {
		s.add(call("matmul.cu", "to_bfloat16", threads(paddedRows*pairs),
			m.at, flag(m.bfloat16), i32(rows), i32(columns), i32(m.stride), i32(paddedRows), i32(pairs), room))
		return matrix{at: room, stride: 2 * pairs, transposed: m.transposed, bfloat16: true}
	}
}

// ready returns t as an operand that a matmul reads as [rows columns], which may be more than t has.
// Stored bfloat16 of that size is used where it lies.
func (s *script) ready(t Tensor, transposed bool, rows, columns int) matrix {
	m := t.matrix()
	if m.transposed = transposed; transposed {
		rows, columns = columns, rows
	}
	ownRows, ownColumns := t.rows()
	if s.precision == ir.Float32 || m.bfloat16 && rows == ownRows && columns == ownColumns {
		return m
	}
	return s.paddedOperand(ownRows, ownColumns, rows)(m)
}
