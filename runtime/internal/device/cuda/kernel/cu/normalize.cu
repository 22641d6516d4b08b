// Layer and RMS normalization, a group for each row. Passes after the first find
// the row in the cache.
#include "rows.cuh"

// x [rows n] -> y [rows n], factors [rows].
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    normalize(float* __restrict__ y, float* __restrict__ factors, const float* __restrict__ x, i64 rows, int n,
              int center, float epsilon) {
  const i64 row = group_row();
  if (row >= rows) return;
  x += row * n;
  const float mean = center ? fold_columns<Sum>(n, [&](int j) { return x[j]; }) / n : 0.0f;
  const float variance = fold_columns<Sum>(n, [&](int j) { return (x[j] - mean) * (x[j] - mean); }) / n;
  const float factor = 1.0f / sqrtf(variance + epsilon);
  if (threadIdx.x == 0) factors[row] = factor;
  map_columns(y + row * n, n, [&](int j) { return (x[j] - mean) * factor; });
}

// dy, y [rows n], factors [rows] -> dx = factor * (dy - mean(dy) - y * mean(dy * y)),
// which may be dy.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    normalize_grad(float* dx, const float* dy, const float* y, const float* factors, i64 rows, int n, int center) {
  const i64 row = group_row();
  if (row >= rows) return;
  dy += row * n;
  y += row * n;
  const float factor = factors[row];
  float sum = 0.0f, dot = 0.0f;
  for_columns(n, [&](int j) {
    sum += dy[j];
    dot += dy[j] * y[j];
  });
  const float mean = center ? group_fold<Sum>(sum) / n : 0.0f;
  const float along = group_fold<Sum>(dot) / n;
  map_columns(dx + row * n, n, [&](int j) { return factor * (dy[j] - mean - y[j] * along); });
}
