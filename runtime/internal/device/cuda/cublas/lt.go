//go:build gpu

package cublas

/*
#include <cublasLt.h>

// The header gives each pointer its type, so the compiler checks every call.
typedef struct {
	__typeof__(cublasLtCreate) *create;
	__typeof__(cublasLtDestroy) *destroy;
	__typeof__(cublasLtMatmulDescCreate) *new_operation;
	__typeof__(cublasLtMatmulDescSetAttribute) *set_operation;
	__typeof__(cublasLtMatmulDescDestroy) *free_operation;
	__typeof__(cublasLtMatrixLayoutCreate) *new_layout;
	__typeof__(cublasLtMatrixLayoutDestroy) *free_layout;
	__typeof__(cublasLtMatmulPreferenceCreate) *new_preference;
	__typeof__(cublasLtMatmulPreferenceSetAttribute) *set_preference;
	__typeof__(cublasLtMatmulPreferenceDestroy) *free_preference;
	__typeof__(cublasLtMatmulAlgoGetHeuristic) *heuristic;
	__typeof__(cublasLtMatmul) *matmul;
} lt_api;

typedef struct {
	uintptr_t at;
	cudaDataType type;
	uint64_t rows, columns; // as stored
	int64_t leading;
} lt_matrix;

// The types of the attributes are those that cublasLt.h gives.
typedef struct {
	lt_matrix a, b, c;
	int32_t op_a, op_b;
	cublasComputeType_t compute;
	uintptr_t bias, workspace;
	uint64_t workspace_bytes;
	uint32_t alignment;
} lt_problem;

static cublasStatus_t lt_create(lt_api f, cublasLtHandle_t *h) { return f.create(h); }
static cublasStatus_t lt_destroy(lt_api f, cublasLtHandle_t h) { return f.destroy(h); }

#define TRY(call) if ((status = (call)) != CUBLAS_STATUS_SUCCESS) goto end
#define SET(setter, object, attribute, value) TRY(setter(object, attribute, &(value), sizeof(value)))

// Takes the heuristic's first algorithm, which no timing decides, and runs it if there is a stream.
static cublasStatus_t lt_matmul(lt_api f, cublasLtHandle_t h, lt_problem p, void *stream) {
	const float alpha = 1, beta = 0;
	const uint32_t epilogue = CUBLASLT_EPILOGUE_BIAS;
	const uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE; // The others round partial sums to C's type.
	cublasLtMatmulDesc_t operation = NULL;
	cublasLtMatrixLayout_t a = NULL, b = NULL, c = NULL;
	cublasLtMatmulPreference_t preference = NULL;
	cublasLtMatmulHeuristicResult_t best = {0};
	int found = 0;
	cublasStatus_t status;

	TRY(f.new_operation(&operation, p.compute, CUDA_R_32F));
	SET(f.set_operation, operation, CUBLASLT_MATMUL_DESC_TRANSA, p.op_a);
	SET(f.set_operation, operation, CUBLASLT_MATMUL_DESC_TRANSB, p.op_b);
	SET(f.set_operation, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
	SET(f.set_operation, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, p.bias);
	TRY(f.new_layout(&a, p.a.type, p.a.rows, p.a.columns, p.a.leading));
	TRY(f.new_layout(&b, p.b.type, p.b.rows, p.b.columns, p.b.leading));
	TRY(f.new_layout(&c, p.c.type, p.c.rows, p.c.columns, p.c.leading));
	TRY(f.new_preference(&preference));
	SET(f.set_preference, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, p.workspace_bytes);
	SET(f.set_preference, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions);
	SET(f.set_preference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, p.alignment);
	SET(f.set_preference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, p.alignment);
	SET(f.set_preference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, p.alignment);
	SET(f.set_preference, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, p.alignment);
	TRY(f.heuristic(h, operation, a, b, c, c, preference, 1, &best, &found));
	TRY(found > 0 ? best.state : CUBLAS_STATUS_NOT_SUPPORTED);
	if (stream) {
		status = f.matmul(h, operation, &alpha, (void *)p.a.at, a, (void *)p.b.at, b, &beta, (void *)p.c.at, c, (void *)p.c.at, c,
			&best.algo, (void *)p.workspace, p.workspace_bytes, stream);
	}
end:
	if (preference) f.free_preference(preference);
	if (c) f.free_layout(c);
	if (b) f.free_layout(b);
	if (a) f.free_layout(a);
	if (operation) f.free_operation(operation);
	return status;
}
*/
import "C"

import (
	"unsafe"

	"github.com/lingo/lingo/runtime/internal/device/cuda/dl"
	"github.com/lingo/lingo/runtime/internal/device/cuda/kernel"
)

// loadLt loads cuBLASLt, which comes with cuBLAS, and adds a bias within a matmul.
func loadLt(folder string, major int) (C.lt_api, error) {
	so, err := dl.Open(folder, dl.File("cublasLt", major))
	if err != nil {
		return C.lt_api{}, err
	}
	api := C.lt_api{
		create:          so.Function("cublasLtCreate"),
		destroy:         so.Function("cublasLtDestroy"),
		new_operation:   so.Function("cublasLtMatmulDescCreate"),
		set_operation:   so.Function("cublasLtMatmulDescSetAttribute"),
		free_operation:  so.Function("cublasLtMatmulDescDestroy"),
		new_layout:      so.Function("cublasLtMatrixLayoutCreate"),
		free_layout:     so.Function("cublasLtMatrixLayoutDestroy"),
		new_preference:  so.Function("cublasLtMatmulPreferenceCreate"),
		set_preference:  so.Function("cublasLtMatmulPreferenceSetAttribute"),
		free_preference: so.Function("cublasLtMatmulPreferenceDestroy"),
		heuristic:       so.Function("cublasLtMatmulAlgoGetHeuristic"),
		matmul:          so.Function("cublasLtMatmul"),
	}
	return api, so.Err()
}

type (
	ltAPI    = C.lt_api
	ltHandle = C.cublasLtHandle_t
)

func (h *Handle) openLt() error {
	var handle ltHandle
	result := C.lt_create(h.library.lt, &handle) //nolint:gocritic // it flags what cgo generates
	h.lt = handle
	return h.library.check("cublasLtCreate", result)
}

func (h *Handle) closeLt() error {
	if h.lt == nil {
		return nil
	}
	return h.library.check("cublasLtDestroy", C.lt_destroy(h.library.lt, h.lt))
}

// Offers reports whether cuBLASLt has an algorithm for a matmul with a bias.
func (h *Handle) Offers(g kernel.Gemm) bool { return h.withBias(g, nil) == nil }

// withBias puts the matmul on the stream, if there is one.
func (h *Handle) withBias(g kernel.Gemm, stream unsafe.Pointer) error {
	operands, result, compute := h.types(g)
	matrix := func(at kernel.Pointer, dtype C.cudaDataType, transposed bool, rows, columns, leading int) C.lt_matrix {
		if transposed {
			rows, columns = columns, rows
		}
		return C.lt_matrix{at: C.uintptr_t(at), _type: dtype, rows: C.uint64_t(rows), columns: C.uint64_t(columns), leading: C.int64_t(leading)}
	}
	return h.library.check("cublasLtMatmul", C.lt_matmul(h.library.lt, h.lt, C.lt_problem{
		a:               matrix(g.A, operands, g.TransA, g.M, g.K, g.LDA),
		b:               matrix(g.B, operands, g.TransB, g.K, g.N, g.LDB),
		c:               matrix(g.C, result, false, g.M, g.N, g.LDC),
		op_a:            C.int32_t(operation(g.TransA)),
		op_b:            C.int32_t(operation(g.TransB)),
		compute:         compute,
		bias:            C.uintptr_t(g.Bias),
		workspace:       C.uintptr_t(h.options.Workspace),
		workspace_bytes: C.uint64_t(h.options.WorkspaceBytes),
		alignment:       kernel.EpilogueAlignment,
	}, stream))
}
