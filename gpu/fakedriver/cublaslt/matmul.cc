#include "cublaslt/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "include/environment.h"

namespace fakedriver {
namespace {

struct Precision {
  const char* name;
  int fraction_bits;
};

Precision precision_of(cublasComputeType_t compute) {
  constexpr Precision kFloat{"32F", 23}, kTF32{"TF32", 10}, kBfloat{"16BF", 7};
  switch (compute) {
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC: return kFloat;
    case CUBLAS_COMPUTE_32F_FAST_TF32: return kTF32;
    case CUBLAS_COMPUTE_32F_FAST_16BF: return kBfloat;
    default: throw Refusal{CUDA_ERROR_NOT_SUPPORTED, format("the fake driver lacks compute type %d", compute)};
  }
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

// Rounds to nearest, ties to even.
float narrow(float x, int fraction_bits) {
  const int dropped = 23 - fraction_bits;
  if (dropped == 0 || !std::isfinite(x)) return x;
  uint32_t bits = __builtin_bit_cast(uint32_t, x);
  bits += (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
  return __builtin_bit_cast(float, bits >> dropped << dropped);
}

// Element i of an array whose elements have that many bytes.
float load(const void* array, size_t element, size_t i) {
  if (element == sizeof(float)) return ((const float*)array)[i];
  return __builtin_bit_cast(float, uint32_t(((const uint16_t*)array)[i]) << 16);
}

void store(void* array, size_t element, size_t i, float x) {
  if (element == sizeof(float)) {
    ((float*)array)[i] = x;
  } else {
    ((uint16_t*)array)[i] = __builtin_bit_cast(uint32_t, narrow(x, 7)) >> 16;
  }
}

// Returns op(m), column-major with no padding.
std::vector<float> pack(const Matrix& m, int fraction_bits) {
  std::vector<float> packed(size_t(m.rows) * m.columns);
  for (size_t j = 0; m.rows > 0 && j < size_t(m.columns); j++) {
    const void* column = readable(m.column(j), m.rows * m.element);
    for (size_t i = 0; i < size_t(m.rows); i++) {
      packed[m.transposed ? i * m.columns + j : j * m.rows + i] = narrow(load(column, m.element, i), fraction_bits);
    }
  }
  return packed;
}

[[gnu::target_clones("avx2", "default")]] void add_product(float* __restrict sum, const float* a, const float* x,
                                                           size_t rows, size_t depth) {
  for (size_t p = 0; p < depth; p++) {
    for (size_t i = 0; i < rows; i++) sum[i] += a[p * rows + i] * x[p];
  }
}

void multiply(const Matmul& m, const Matrix& c, const Matrix& a, const Matrix& b) {
  const int fraction_bits = precision_of(m.compute).fraction_bits;
  const std::vector<float> left = pack(a, fraction_bits), right = pack(b, fraction_bits);
  const size_t rows = c.rows, depth = left.size() / rows, half = depth / 2, bytes = rows * c.element;
  const void* bias = m.bias ? readable(m.bias, bytes) : nullptr;
  std::vector<float> sum(rows);
  for (int j = 0; j < c.columns; j++) {
    std::fill(sum.begin(), sum.end(), 0.0f);
    add_product(sum.data(), left.data(), right.data() + j * depth, rows, half);
    if (m.narrow_sums && c.element < sizeof(float)) {
      for (float& x : sum) x = narrow(x, 7);
    }
    add_product(sum.data(), left.data() + half * rows, right.data() + j * depth + half, rows, depth - half);
    // With a beta of 0, cuBLAS does not read c.
    const void* old = m.beta == 0 ? nullptr : readable(c.column(j), bytes);
    void* column = writable(c.column(j), bytes);
    for (size_t i = 0; i < rows; i++) {
      const float added = (old ? m.beta * load(old, c.element, i) : 0) + (bias ? load(bias, c.element, i) : 0);
      store(column, c.element, i, m.alpha * sum[i] + added);
    }
  }
}

}  // namespace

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

Matrix operand(char name, const void* at, cudaDataType type, cublasOperation_t op, int rows, int columns, int leading,
               long long stride) {
  require(type == CUDA_R_32F || type == CUDA_R_16BF, CUDA_ERROR_NOT_SUPPORTED,
          "the fake driver has only CUDA_R_32F and CUDA_R_16BF matrices");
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

float host_scalar(const void* at) {
  require(at && !is_device_address(CUdeviceptr(at)), CUDA_ERROR_INVALID_VALUE, "alpha and beta must be on the host");
  return *(const float*)at;
}

void Matmul::check_types() const {
  require(a.element == b.element, CUDA_ERROR_NOT_SUPPORTED, "the operands differ in type");
  require(c.element >= a.element, CUDA_ERROR_NOT_SUPPORTED, "a CUDA_R_16BF result needs CUDA_R_16BF operands");
  require(a.element == sizeof(float) || compute == CUBLAS_COMPUTE_32F || compute == CUBLAS_COMPUTE_32F_PEDANTIC,
          CUDA_ERROR_NOT_SUPPORTED, "CUDA_R_16BF operands need CUBLAS_COMPUTE_32F");
}

void Matmul::start(CUstream stream, CUdeviceptr workspace, size_t workspace_bytes) const {
  const std::string name = precision_of(compute).name;
  check_types();
  require(batch >= 0, CUDA_ERROR_INVALID_VALUE, "the batch count is negative");
  if (c.bytes() == 0) return;
  if (bias) require_reachable(bias, c.rows * c.element);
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
  enqueue(stream, "gemm", name + (bias ? " bias" : ""), [m = *this, workspace, workspace_bytes] {
    if (workspace_bytes > 0) writable(workspace + workspace_bytes - 1, 1);  // It must still be there.
    for (int i = 0; i < m.batch; i++) multiply(m, m.c.of_batch(i), m.a.of_batch(i), m.b.of_batch(i));
  });
}

}  // namespace fakedriver
