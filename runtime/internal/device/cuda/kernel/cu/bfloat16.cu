// Converts the operands of cuBLAS's matmuls.
#include "bfloat16.cuh"
#include "common.cuh"

// Rounds the rows of x, which are stride apart, to rows of pairs, and pads them with zeros.
// A thread makes one pair.
extern "C" __global__ void __launch_bounds__(kBlock)
    to_bfloat16(const float* x, int rows, int columns, int stride, int pairs, unsigned* rounded) {
  const i64 i = thread_index(), row = i / pairs, column = 2 * (i - row * pairs);
  if (row >= rows) return;
  const float* from = x + row * stride;
  const float first = column < columns ? from[column] : 0.0f, second = column + 1 < columns ? from[column + 1] : 0.0f;
  rounded[i] = bfloat16_bits(first) | bfloat16_bits(second) << 16;
}
