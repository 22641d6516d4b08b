// Matmuls on column-major device memory.
#pragma once

#include <cuda.h>

namespace fakedriver {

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

// c = alpha·op(a)·op(b) + beta·c, with a and b rounded to that many bits of fraction.
void multiply(const Matrix& c, const Matrix& a, const Matrix& b, float alpha, float beta, int fraction_bits);

}  // namespace fakedriver
