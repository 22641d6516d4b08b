#include "cublas/matmul.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "include/extension.h"

namespace fakedriver {
namespace {

// Rounds to nearest, ties to even.
float narrow(float x, int fraction_bits) {
  const int dropped = 23 - fraction_bits;
  if (dropped == 0 || !std::isfinite(x)) return x;
  uint32_t bits = __builtin_bit_cast(uint32_t, x);
  bits += (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
  return __builtin_bit_cast(float, bits >> dropped << dropped);
}

float widen(uint16_t bfloat16) { return __builtin_bit_cast(float, uint32_t(bfloat16) << 16); }

// Returns op(m), column-major with no padding.
std::vector<float> pack(const Matrix& m, int fraction_bits) {
  std::vector<float> packed(size_t(m.rows) * m.columns);
  for (size_t j = 0; m.rows > 0 && j < size_t(m.columns); j++) {
    const void* column = readable(m.column(j), m.rows * m.element);
    for (size_t i = 0; i < size_t(m.rows); i++) {
      const float x = m.element == sizeof(float) ? ((const float*)column)[i] : widen(((const uint16_t*)column)[i]);
      packed[m.transposed ? i * m.columns + j : j * m.rows + i] = narrow(x, fraction_bits);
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

}  // namespace

void multiply(const Matrix& c, const Matrix& a, const Matrix& b, float alpha, float beta, int fraction_bits) {
  const std::vector<float> left = pack(a, fraction_bits), right = pack(b, fraction_bits);
  const size_t rows = c.rows, depth = left.size() / rows;
  std::vector<float> sum(rows);
  for (int j = 0; j < c.columns; j++) {
    std::fill(sum.begin(), sum.end(), 0.0f);
    add_product(sum.data(), left.data(), right.data() + j * depth, rows, depth);
    // With a beta of 0, cuBLAS does not read c.
    const auto* old = beta == 0 ? nullptr : (const float*)readable(c.column(j), rows * sizeof(float));
    auto* column = (float*)writable(c.column(j), rows * sizeof(float));
    for (size_t i = 0; i < rows; i++) column[i] = alpha * sum[i] + (old ? beta * old[i] : 0);
  }
}

}  // namespace fakedriver
