package kernel

import "github.com/lingo/lingo/runtime/internal/compile/ir"

// A bias goes into cuBLASLt's epilogue where it can. A Relu never does, since NVIDIA
// does not promise that it keeps a NaN, which the check for finite numbers must see.

func matMul(l Launch, op ir.MatMul) Work {
	s, y := script{precision: op.Precision, scratch: l.Scratch}, l.Out[0]
	m, k, n := paddedDims(op, l.In[0].Shape, y.Shape)
	a, b := s.ready(l.In[0], op.Form == ir.AtB, m, k), s.ready(l.In[1], op.Form == ir.ABt, k, n)
	rest := finish{y: y, sums: y.matrix(), relu: op.Relu}
	if op.Bias {
		rest.bias = &l.In[2]
	}

	narrow := y.DType == ir.BF16
	switch {
	case m*n > y.Shape.Size() || narrow && op.Bias && rest.bias.DType != ir.BF16:
		staged := Tensor{Shape: ir.Shape{m, n}}
		if !op.Bias { // Sums must not be rounded before their bias is added.
			staged.DType = y.DType
		}
		staged.At = s.reserve(staged.DType.Words(staged.Shape))
		rest.sums = staged.matrix()
		s.add(matmul(rest.sums, a, b, m, k, n))
		s.add(rest.call())
		return s.Work
	case op.Bias && rest.bias.DType == y.DType && (narrow || !op.Relu): // In float32, the Relu's pass adds the bias for nothing.
		s.withBias(l, matmul(rest.sums, a, b, m, k, n), *rest.bias)
		rest.bias = nil
	default:
		s.add(matmul(rest.sums, a, b, m, k, n))
	}
	if rest.bias != nil || rest.relu {
		s.add(rest.call())
	}
	return s.Work
}

// paddedDims returns the sizes of a matmul as [m k] · [k n]. For a large one in bfloat16,
// those that are the length of some matrix's rows are padded, which is worth a copy.
func paddedDims(op ir.MatMul, a, y ir.Shape) (m, k, n int) {
	const large = 64
	m, k, n = op.Dims(a, y)
	switch {
	case op.Precision == ir.Float32 || min(m, k, n) < large:
		return m, k, n
	case op.Form == ir.AtB:
		return padded(m), k, padded(n)
	}
	return m, padded(k), padded(n)
}

var biasEpilogue = Fast{Name: "matmul_bias_epilogue", Capability: 70, Trials: biasTrials}

// biasTrials has small whole numbers, whose sums are exact in any order and in TF32.
func biasTrials() (trials []Trial) {
	const m, k, n = 40, 264, 72
	random := trialRandom()
	whole := func(t ir.DType, shape ...int) Operand {
		return operandOf(t, shape, func() float64 { return float64(random.IntN(15) - 7) })
	}
	for _, t := range []struct {
		precision        ir.Precision
		operands, result ir.DType
	}{{ir.Float32, ir.F32, ir.F32}, {ir.Bfloat16, ir.BF16, ir.F32}, {ir.Bfloat16, ir.BF16, ir.BF16}} {
		for form, b := range [...]ir.Shape{ir.AB: {k, n}, ir.ABt: {n, k}} {
			trials = append(trials, Trial{
				Op:  ir.MatMul{Form: ir.Form(form), Precision: t.precision, Epilogue: ir.Epilogue{Bias: true}},
				In:  []Operand{whole(t.operands, m, k), whole(t.operands, b...), whole(t.result, n)},
				Out: []ir.DType{t.result},
				// A library that rounds before it adds the bias is off by up to one last place.
				Tolerance: map[ir.DType]float64{ir.BF16: 0x1p-7}[t.result],
			})
		}
	}
	return trials
}

// withBias adds a matmul into the launch's result, with a bias of that result's type.
func (s *script) withBias(l Launch, g Gemm, bias Tensor) {
	fused := g
	fused.Bias = bias.At
	if fused.aligned() && l.uses(biasEpilogue) && (l.Offers == nil || l.Offers(fused)) {
		s.add(fused)
		return
	}
	s.add(finish{y: l.Out[0], bias: &bias}.call())
	g.Accumulate = true
	s.add(g)
}

// aligned reports whether every address, and every column, starts at a multiple of EpilogueAlignment.
func (g Gemm) aligned() bool {
	operand, result := 4, 4 // bytes
	if g.Bfloat16 {
		operand = 2
	}
	if g.Result == ir.BF16 {
		result = 2
	}
	return (g.A|g.B|g.C|g.Bias|Pointer(operand*g.LDA|operand*g.LDB|result*g.LDC))%EpilogueAlignment == 0
}

// A finish is one pass that sets y to relu(sums + bias), or to as much of that as is given.
type finish struct {
	y    Tensor
	sums matrix
	bias *Tensor
	relu bool
}

func (f finish) call() Call {
	rows, n := f.y.rows()
	var bias Tensor
	if f.bias != nil {
		bias = *f.bias
	}
	return call("matmul.cu", "finish_matmul", overRows(rows, n),
		f.y, f.y.narrow(), f.sums.at, flag(f.sums.bfloat16), i64(f.sums.stride), bias, bias.narrow(), flag(f.relu), i64(rows), i32(n))
}

func batchMatMul(op ir.BatchMatMul, in []Tensor, y Tensor, scratch Pointer) Work {
	s := script{precision: op.Precision, scratch: scratch}
	ready := func(t Tensor, transposed bool) (m matrix, stride int) {
		rows, columns := t.rows()
		m = s.ready(t, false, rows, columns)
		m.transposed = transposed
		return m, t.Shape.Matrix()[0] * m.stride
	}
	a, strideA := ready(in[0], op.Form == ir.AtB)
	b, strideB := ready(in[1], op.Form == ir.ABt)
	m, k, n := op.Each().Dims(in[0].Shape.Matrix(), y.Shape.Matrix())
	g := matmul(y.matrix(), a, b, m, k, n)
	g.Batch = fitInt32(y.Shape.Batch().Size())
	g.StrideA, g.StrideB, g.StrideC = strideB, strideA, m*n // matmul swaps the operands
	s.add(g)
	return s.Work
}

// A matrix is row-major, with stride elements from one row to the next.
type matrix struct {
	at         Pointer
	stride     int
	transposed bool // a matmul reads its transpose
	bfloat16   bool // the type of its elements, or else float32
}

// matrix returns the rows of t along its last axis.
func (t Tensor) matrix() matrix {
	return matrix{at: t.At, stride: t.Shape.Last(), bfloat16: t.DType == ir.BF16}
}

func (m matrix) transpose() matrix {
	m.transposed = !m.transposed
	return m
}

// matmul returns c [m n] = a [m k] · b [k n]. To cuBLAS, whose matrices
// are column-major, that is cᵀ = bᵀ·aᵀ.
func matmul(c, a, b matrix, m, k, n int) Gemm {
	g := Gemm{
		TransA: b.transposed, TransB: a.transposed,
		M: fitInt32(n), N: fitInt32(m), K: fitInt32(k),
		A: b.at, B: a.at, C: c.at,
		LDA: fitInt32(b.stride), LDB: fitInt32(a.stride), LDC: fitInt32(c.stride),
		Bfloat16: a.bfloat16,
	}
	if c.bfloat16 {
		g.Result = ir.BF16
	}
	return g
}
