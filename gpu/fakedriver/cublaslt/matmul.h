// Matmuls on column-major device memory, and the checks of their arguments. cuBLAS uses them too.
#pragma once

#include <cublas_api.h>

#include "include/extension.h"

namespace fakedriver {

// As call, with cuBLAS's codes.
cublasStatus_t blas_call(const char* function, const std::function<void()>& body);

struct Matrix {
  CUdeviceptr at;
  int rows, columns;  // as stored
  int leading;
  long long stride;  // to the next matrix of a batch
  bool transposed;
  size_t element;  // bytes: 4 for float32, and 2 for bfloat16

  Matrix of_batch(int i) const { return {at + i * stride * element, rows, columns, leading, 0, transposed, element}; }
  CUdeviceptr column(int j) const { return at + size_t(j) * leading * element; }
  // From its first element to its last.
  size_t bytes() const { return rows && columns ? (size_t(columns - 1) * leading + rows) * element : 0; }
};

// The checked matrix m for which op(m) has that many rows and columns.
Matrix operand(char name, const void* at, cudaDataType type, cublasOperation_t op, int rows, int columns, int leading,
               long long stride);

float host_scalar(const void* at);

// c = alpha·op(a)·op(b) + beta·c + bias
struct Matmul {
  Matrix c, a, b;
  float alpha, beta;
  int batch;
  cublasComputeType_t compute;
  bool narrow_sums;      // Partial sums may be rounded to c's type, and so they are.
  CUdeviceptr bias = 0;  // of c's type

  void check_types() const;
  // Checks all else, and queues it.
  void start(CUstream stream, CUdeviceptr workspace, size_t workspace_bytes) const;
};

}  // namespace fakedriver
