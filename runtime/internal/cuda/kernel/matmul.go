package kernel

// A matrix is row-major, with stride floats from one row to the next.
type matrix struct {
	at         Pointer
	stride     int
	transposed bool // a product reads its transpose
}

// matrix returns the rows of t along its last axis.
func (t Tensor) matrix() matrix { return matrix{at: t.At, stride: t.Shape.Last()} }

func (m matrix) transpose() matrix { return matrix{m.at, m.stride, !m.transposed} }

// product returns c [m n] = a [m k] · b [k n] + beta·c. To cuBLAS, whose matrices
// are column-major, that is cᵀ = bᵀ·aᵀ.
func product(c, a, b matrix, m, k, n int, beta float32) Gemm {
	return Gemm{
		TransA: b.transposed, TransB: a.transposed,
		M: fitInt32(n), N: fitInt32(m), K: fitInt32(k),
		A: b.at, B: a.at, C: c.at,
		LDA: fitInt32(b.stride), LDB: fitInt32(a.stride), LDC: fitInt32(c.stride),
		Beta: beta,
	}
}
