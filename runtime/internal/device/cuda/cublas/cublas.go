//go:build gpu

// Package cublas multiplies matrices with a cuBLAS that it loads at run time.
// All but Load need a CUDA context to be current on the calling thread.
package cublas

/*
#include <cublas_v2.h>

// The header gives each pointer its type, so the compiler checks every call.
typedef struct {
	__typeof__(cublasGetProperty) *property;
	__typeof__(cublasGetStatusString) *describe;
	__typeof__(cublasCreate_v2) *create;
	__typeof__(cublasDestroy_v2) *destroy;
	__typeof__(cublasSetStream_v2) *set_stream;
	__typeof__(cublasSetWorkspace_v2) *set_workspace;
	__typeof__(cublasSetMathMode) *set_math;
	__typeof__(cublasGemmEx) *gemm;
	__typeof__(cublasGemmStridedBatchedEx) *gemm_batch;
} api;

static cublasStatus_t property(api f, libraryPropertyType which, int *value) { return f.property(which, value); }
static const char *describe(api f, cublasStatus_t status) { return f.describe(status); }
static cublasStatus_t create(api f, cublasHandle_t *h) { return f.create(h); }
static cublasStatus_t destroy(api f, cublasHandle_t h) { return f.destroy(h); }
static cublasStatus_t set_stream(api f, cublasHandle_t h, void *stream) { return f.set_stream(h, stream); }

// By default, cuBLAS may round partial sums to the type of a narrow result.
static cublasStatus_t keep_sums_wide(api f, cublasHandle_t h) {
	return f.set_math(h, CUBLAS_DEFAULT_MATH | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
}

static cublasStatus_t set_workspace(api f, cublasHandle_t h, uintptr_t at, size_t bytes) {
	return f.set_workspace(h, (void *)at, bytes);
}

static cublasStatus_t gemm(api f, cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
		uintptr_t a, int lda, uintptr_t b, int ldb, uintptr_t c, int ldc, float beta,
		cudaDataType operands, cudaDataType result, cublasComputeType_t compute) {
	const float alpha = 1;
	return f.gemm(h, op_a, op_b, m, n, k, &alpha, (void *)a, operands, lda, (void *)b, operands, ldb,
		&beta, (void *)c, result, ldc, compute, CUBLAS_GEMM_DEFAULT);
}

static cublasStatus_t gemm_batch(api f, cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
		uintptr_t a, int lda, long long stride_a, uintptr_t b, int ldb, long long stride_b, uintptr_t c, int ldc, long long stride_c,
		int batch, float beta, cudaDataType operands, cudaDataType result, cublasComputeType_t compute) {
	const float alpha = 1;
	return f.gemm_batch(h, op_a, op_b, m, n, k, &alpha, (void *)a, operands, lda, stride_a, (void *)b, operands, ldb, stride_b,
		&beta, (void *)c, result, ldc, stride_c, batch, compute, CUBLAS_GEMM_DEFAULT);
}
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/compile/ir"
	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// A Library is a loaded cuBLAS.
type Library struct {
	Version string
	api     C.api
	lt      ltAPI
}

// Load loads a cuBLAS that has one of the major versions.
func Load(folders []string, majors []int) (*Library, error) {
	return dl.Find("cublas", folders, majors, load)
}

func load(folder string, major int) (*Library, error) {
	lt, ltErr := loadLt(folder, major) // first, since the linker may not look beside cuBLAS for it
	so, err := dl.Open(folder, dl.File("cublas", major))
	if err := cmp.Or(err, ltErr); err != nil {
		return nil, err
	}
	l := &Library{lt: lt, api: C.api{
		property:      so.Function("cublasGetProperty"),
		describe:      so.Function("cublasGetStatusString"),
		create:        so.Function("cublasCreate_v2"),
		destroy:       so.Function("cublasDestroy_v2"),
		set_stream:    so.Function("cublasSetStream_v2"),
		set_workspace: so.Function("cublasSetWorkspace_v2"),
		set_math:      so.Function("cublasSetMathMode"),
		gemm:          so.Function("cublasGemmEx"),
		gemm_batch:    so.Function("cublasGemmStridedBatchedEx"),
	}}
	if err := so.Err(); err != nil {
		return nil, err
	}
	var version [3]C.int
	for i, part := range []C.libraryPropertyType{C.MAJOR_VERSION, C.MINOR_VERSION, C.PATCH_LEVEL} {
		if err := l.check("cublasGetProperty", C.property(l.api, part, &version[i])); err != nil {
			return nil, err
		}
	}
	l.Version = fmt.Sprintf("%d.%d.%d", version[0], version[1], version[2])
	return l, nil
}

func (l *Library) check(call string, status C.cublasStatus_t) error {
	if status == C.CUBLAS_STATUS_SUCCESS {
		return nil
	}
	return fmt.Errorf("%s: %s", call, C.GoString(C.describe(l.api, status)))
}

// A Handle puts matmuls on a stream.
type Handle struct {
	library *Library
	handle  C.cublasHandle_t
	lt      ltHandle
	options Options
}

// Options configure a Handle.
type Options struct {
	Stream unsafe.Pointer // a CUstream
	// Workspace is aligned to 256 bytes. With it, cuBLAS allocates nothing inside a graph.
	Workspace      kernel.Pointer
	WorkspaceBytes int
	TF32           bool // lets tensor cores round the operands to 10 bits of mantissa
}

// NewHandle returns a handle, which must be closed.
func (l *Library) NewHandle(o Options) (*Handle, error) {
	var handle C.cublasHandle_t
	if err := l.check("cublasCreate", C.create(l.api, &handle)); err != nil { //nolint:gocritic // it flags what cgo generates
		return nil, err
	}
	h := &Handle{library: l, handle: handle, options: o}
	// The stream comes first, since setting it resets the workspace.
	err := errors.Join(
		l.check("cublasSetStream", C.set_stream(l.api, handle, o.Stream)),
		l.check("cublasSetWorkspace", C.set_workspace(l.api, handle, C.uintptr_t(o.Workspace), C.size_t(o.WorkspaceBytes))),
		l.check("cublasSetMathMode", C.keep_sums_wide(l.api, handle)),
		h.openLt(),
	)
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	return h, nil
}

// Gemm puts a matmul on the stream.
func (h *Handle) Gemm(g kernel.Gemm) error {
	if side := max(g.M, g.N, g.K, g.LDA, g.LDB, g.LDC); side > math.MaxInt32 {
		return fmt.Errorf("a matrix with a side of %d is too large for cuBLAS", side)
	}
	if g.Bias != 0 {
		return h.withBias(g, h.options.Stream)
	}
	operands, result, compute := h.types(g)
	var beta C.float
	if g.Accumulate {
		beta = 1
	}
	if g.Batch > 1 {
		return h.library.check("cublasGemmStridedBatchedEx", C.gemm_batch(h.library.api, h.handle, operation(g.TransA), operation(g.TransB),
			C.int(g.M), C.int(g.N), C.int(g.K), C.uintptr_t(g.A), C.int(g.LDA), C.longlong(g.StrideA),
			C.uintptr_t(g.B), C.int(g.LDB), C.longlong(g.StrideB), C.uintptr_t(g.C), C.int(g.LDC), C.longlong(g.StrideC),
			C.int(g.Batch), beta, operands, result, compute))
	}
	return h.library.check("cublasGemmEx", C.gemm(h.library.api, h.handle, operation(g.TransA), operation(g.TransB),
		C.int(g.M), C.int(g.N), C.int(g.K), C.uintptr_t(g.A), C.int(g.LDA), C.uintptr_t(g.B), C.int(g.LDB),
		C.uintptr_t(g.C), C.int(g.LDC), beta, operands, result, compute))
}

func (h *Handle) types(g kernel.Gemm) (operands, result C.cudaDataType, compute C.cublasComputeType_t) {
	operands, result, compute = C.CUDA_R_32F, C.CUDA_R_32F, C.CUBLAS_COMPUTE_32F
	if g.Bfloat16 {
		operands = C.CUDA_R_16BF
	} else if h.options.TF32 {
		compute = C.CUBLAS_COMPUTE_32F_FAST_TF32
	}
	if g.Result == ir.BF16 {
		result = C.CUDA_R_16BF
	}
	return operands, result, compute
}

func operation(transposed bool) C.cublasOperation_t {
	if transposed {
		return C.CUBLAS_OP_T
	}
	return C.CUBLAS_OP_N
}

// Close releases the handle.
func (h *Handle) Close() error {
	return errors.Join(h.closeLt(), h.library.check("cublasDestroy", C.destroy(h.library.api, h.handle)))
}
