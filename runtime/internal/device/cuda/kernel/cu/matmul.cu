// What comes before and after cuBLAS's matmuls.
#include "rows.cuh"

// Rounds x [rows columns], whose rows are stride apart, to rounded [padded_rows pairs], and
// pads that with zeros. A thread makes one pair.
extern "C" __global__ void __launch_bounds__(kBlock)
    to_bfloat16(const void* x, int narrow, int rows, int columns, int stride, int padded_rows, int pairs,
                unsigned* rounded) {
  const i64 i = thread_index(), row = i / pairs, column = 2 * (i - row * pairs);
  if (row >= padded_rows) return;
  const auto bits = [&](i64 j) {
    return row < rows && j < columns ? bfloat16_bits(load_either(x, narrow, row * stride + j)) : 0u;
  };
  rounded[i] = bits(column) | bits(column + 1) << 16;
}

// y [rows n] = relu(sums + bias [n]), a group for each row. The rows of sums are stride apart,
// and it may be y. A null sums or bias counts as zero.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    finish_matmul(void* y, int y_narrow, const void* sums, int sums_narrow, i64 stride, const void* bias,
                  int bias_narrow, int relu, i64 rows, int n) {
  const i64 row = group_row();
  if (row >= rows) return;
  with_type(y, y_narrow, [&](auto* to) {
    map_columns(to + row * n, n, [&](int j) {
      float x = sums ? load_either(sums, sums_narrow, row * stride + j) : 0.0f;
      if (bias) x += load_either(bias, bias_narrow, j);
      return relu ? max_or_nan(x, 0.0f) : x;
    });
  });
}
