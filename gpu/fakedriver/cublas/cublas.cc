// cuBLAS's API, and the checks of its arguments.

#include <cublas_v2.h>

#include <set>

#include "cublas/matmul.h"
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

cublasStatus_t blas_call(const char* function, const std::function<void()>& body) {
  switch (call(function, body)) {
    case CUDA_SUCCESS: return CUBLAS_STATUS_SUCCESS;
    case CUDA_ERROR_INVALID_VALUE: return CUBLAS_STATUS_INVALID_VALUE;
    case CUDA_ERROR_NOT_SUPPORTED: return CUBLAS_STATUS_NOT_SUPPORTED;
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_NOT_INITIALIZED: return CUBLAS_STATUS_NOT_INITIALIZED;
    default: return CUBLAS_STATUS_EXECUTION_FAILED;
  }
}

cublasContext& state_of(cublasHandle_t handle) {
  require(handles.count(handle), CUDA_ERROR_NOT_INITIALIZED, "the handle was destroyed, or never made");
  require(handle->context == current_context(), CUDA_ERROR_INVALID_CONTEXT, "the handle belongs to another context");
  return *handle;
}

struct Precision {
  const char* name;
  int fraction_bits;
};

Precision precision_of(cublasComputeType_t compute, cublasMath_t math) {
  constexpr Precision kFloat{"32F", 23}, kTF32{"TF32", 10}, kBfloat{"16BF", 7};
  switch (compute) {
    case CUBLAS_COMPUTE_32F: return math == CUBLAS_TF32_TENSOR_OP_MATH ? kTF32 : kFloat;
    case CUBLAS_COMPUTE_32F_PEDANTIC: return kFloat;
    case CUBLAS_COMPUTE_32F_FAST_TF32: return kTF32;
    case CUBLAS_COMPUTE_32F_FAST_16BF: return kBfloat;
    default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, format("the fake driver lacks compute type %d", compute)};
  }
}

// The checked matrix m for which op(m) has that many rows and columns.
Matrix operand(char name, const void* at, cudaDataType type, cublasOperation_t op, int rows, int columns, int leading,
               long long stride) {
  require(type == CUDA_R_32F || (type == CUDA_R_16BF && name != 'c'), CUDA_ERROR_NOT_SUPPORTED,
          "the fake driver has only CUDA_R_32F matrices, and CUDA_R_16BF operands");
  const size_t element = type == CUDA_R_32F ? 4 : 2;
  require(unsigned(op) <= CUBLAS_OP_C, CUDA_ERROR_INVALID_VALUE, "unknown operation");
  require(rows >= 0 && columns >= 0, CUDA_ERROR_INVALID_VALUE, "a dimension is negative");
  if (op != CUBLAS_OP_N) std::swap(rows, columns);
  if (leading < std::max(1, rows)) {
    throw Refusal{CUDA_ERROR_INVALID_VALUE, format("ld%c is %d, but the matrix is column-major with %d rows", name, leading, rows)};
  }
  require(CUdeviceptr(at) % element == 0, CUDA_ERROR_INVALID_VALUE, "a matrix is misaligned");
  return {CUdeviceptr(at), rows, columns, leading, stride, op != CUBLAS_OP_N, element};
}

bool overlap(const Matrix& a, const Matrix& b) {
  if (a.at >= b.at + b.bytes() || b.at >= a.at + a.bytes()) return false;
  // Their columns may interleave.
  for (int i = 0, j = 0; i < a.columns && j < b.columns;) {
    if (a.column(i) + a.rows * a.element <= b.column(j)) {
      i++;
    } else if (b.column(j) + b.rows * b.element <= a.column(i)) {
      j++;
    } else {
      return true;
    }
  }
  return false;
}

float host_scalar(const void* at) {
  require(at && !is_device_address(CUdeviceptr(at)), CUDA_ERROR_INVALID_VALUE, "alpha and beta must be on the host");
  return *(const float*)at;
}

void gemm(const cublasContext& state, const Matrix& c, const Matrix& a, const Matrix& b, float alpha, float beta, int batch,
          cublasComputeType_t compute) {
  const Precision precision = precision_of(compute, state.math);
  require(a.element == b.element, CUDA_ERROR_NOT_SUPPORTED, "the operands differ in type");
  require(a.element == sizeof(float) || compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC,
          CUDA_ERROR_NOT_SUPPORTED, "CUDA_R_16BF operands need CUBLAS_COMPUTE_32F");
  require(batch >= 0, CUDA_ERROR_INVALID_VALUE, "the batch count is negative");
  if (c.bytes() == 0) return;
  for (int i = 0; i < batch; i++) {
    const Matrix result = c.of_batch(i);
    require_reachable(result.at, result.bytes());
    require(i == 0 || !overlap(result, c), CUDA_ERROR_INVALID_VALUE, "the results of a batch overlap");
    for (const Matrix& input : {a.of_batch(i), b.of_batch(i)}) {
      if (input.bytes() == 0) continue;
      require_reachable(input.at, input.bytes());
      require(!overlap(result, input), CUDA_ERROR_INVALID_VALUE, "the result overlaps an operand");
    }
  }
  enqueue(state.stream, "gemm", precision.name, [=] {
    if (state.workspace_bytes > 0) writable(state.workspace + state.workspace_bytes - 1, 1);  // It must still be there.
    for (int i = 0; i < batch; i++) multiply(c.of_batch(i), a.of_batch(i), b.of_batch(i), alpha, beta, precision.fraction_bits);
  });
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
    require(math == CUBLAS_DEFAULT_MATH || math == CUBLAS_PEDANTIC_MATH || math == CUBLAS_TF32_TENSOR_OP_MATH,
            CUDA_ERROR_INVALID_VALUE, "the fake driver lacks this math mode");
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
