// Matrix products on column-major float32 device memory.
#pragma once

#include <cuda.h>

namespace standin {

struct Matrix {
  CUdeviceptr at;
  int rows, columns;  // as stored
  int leading;
  long long stride;  // to the next matrix of a batch
  bool transposed;

  Matrix of_batch(int i) const { return {at + i * stride * sizeof(float), rows, columns, leading, 0, transposed}; }
  CUdeviceptr column(int j) const { return at + size_t(j) * leading * sizeof(float); }
  // From its first element to its last.
  size_t bytes() const { return rows && columns ? (size_t(columns - 1) * leading + rows) * sizeof(float) : 0; }
};

// c = alpha·op(a)·op(b) + beta·c, with a and b rounded to that many bits of fraction.
void multiply(const Matrix& c, const Matrix& a, const Matrix& b, float alpha, float beta, int fraction_bits);

}  // namespace standin
