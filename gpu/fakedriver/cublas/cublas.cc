// cuBLAS's API, and the checks of its arguments.

#include <cublas_v2.h>

#include <set>

#include "cublaslt/matmul.h"
#include "include/environment.h"
#include "include/extension.h"

struct cublasContext {
  CUcontext context;
  CUstream stream = nullptr;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
  CUdeviceptr workspace = 0;
  size_t workspace_bytes = 0;
};

namespace fakedriver {
namespace {

std::set<cublasHandle_t> handles;  // A destroyed one is not freed, so that its address is not used again.

cublasContext& state_of(cublasHandle_t handle) {
  require(handles.count(handle), CUDA_ERROR_NOT_INITIALIZED, "the handle was destroyed, or never made");
  require(handle->context == current_context(), CUDA_ERROR_INVALID_CONTEXT, "the handle belongs to another context");
  return *handle;
}

void gemm(const cublasContext& state, const Matrix& c, const Matrix& a, const Matrix& b, float alpha, float beta, int batch,
          cublasComputeType_t compute) {
  const bool narrow_sums = !(state.math & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  Matmul{c, a, b, alpha, beta, batch, compute, narrow_sums}.start(state.stream, state.workspace, state.workspace_bytes);
}

}  // namespace
}  // namespace fakedriver

using namespace fakedriver;

cublasStatus_t cublasGetProperty(libraryPropertyType type, int* value) {
  switch (type) {
    case MAJOR_VERSION: *value = CUBLAS_VER_MAJOR; return CUBLAS_STATUS_SUCCESS;
    case MINOR_VERSION: *value = CUBLAS_VER_MINOR; return CUBLAS_STATUS_SUCCESS;
    case PATCH_LEVEL: *value = CUBLAS_VER_PATCH; return CUBLAS_STATUS_SUCCESS;
    default: return CUBLAS_STATUS_INVALID_VALUE;
  }
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return "success";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE: return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "the requested functionality is not supported";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "the function failed to launch on the GPU";
    default: return "<unknown>";
  }
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  return blas_call(__func__, [&] {
    int driver = 0;
    cuDriverGetVersion(&driver);
    require(driver / 1000 >= CUBLAS_VER_MAJOR, CUDA_ERROR_NOT_INITIALIZED, "the driver is too old for this cuBLAS");
    forbid_during_capture();
    handles.insert(*handle = new cublasContext{current_context()});
    trace("create", "cublas");
  });
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  return blas_call(__func__, [&] {
    forbid_during_capture();
    handles.erase(&state_of(handle));
    trace("destroy", "cublas");
  });
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return blas_call(__func__, [&] {
    state_of(handle).stream = stream;
    handle->workspace_bytes = 0;  // As documented, it goes back to the default workspace.
  });
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* at, size_t bytes) {
  return blas_call(__func__, [&] {
    cublasContext& state = state_of(handle);
    require(CUdeviceptr(at) % 256 == 0, CUDA_ERROR_INVALID_VALUE, "the workspace must be aligned to 256 bytes");
    if (bytes > 0) require_reachable(CUdeviceptr(at), bytes);
    state.workspace = CUdeviceptr(at);
    state.workspace_bytes = bytes;
  });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t math) {
  return blas_call(__func__, [&] {
    require((math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == CUBLAS_DEFAULT_MATH, CUDA_ERROR_INVALID_VALUE,
            "the fake driver lacks this math mode");
    state_of(handle).math = math;
  });
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k,
                            const void* alpha, const void* a, cudaDataType a_type, int lda, const void* b,
                            cudaDataType b_type, int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                            cublasComputeType_t compute, cublasGemmAlgo_t) {
  return blas_call(__func__, [&] {
    gemm(state_of(handle), operand('c', c, c_type, CUBLAS_OP_N, m, n, ldc, 0), operand('a', a, a_type, op_a, m, k, lda, 0),
         operand('b', b, b_type, op_b, k, n, ldb, 0), host_scalar(alpha), host_scalar(beta), 1, compute);
  });
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                                          int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                                          long long stride_a, const void* b, cudaDataType b_type, int ldb,
                                          long long stride_b, const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long stride_c, int batch, cublasComputeType_t compute, cublasGemmAlgo_t) {
  return blas_call(__func__, [&] {
    gemm(state_of(handle), operand('c', c, c_type, CUBLAS_OP_N, m, n, ldc, stride_c),
         operand('a', a, a_type, op_a, m, k, lda, stride_a), operand('b', b, b_type, op_b, k, n, ldb, stride_b),
         host_scalar(alpha), host_scalar(beta), batch, compute);
  });
}
