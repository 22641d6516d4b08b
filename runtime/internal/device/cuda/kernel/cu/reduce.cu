// Folds along an axis. A long axis is split into shares of `span` elements, whose
// results a second launch folds, so the shapes alone fix the order of a sum.
#include "rows.cuh"

// x [outer n] -> y [outer shares], a group for each element of y.
template <class Fold>
__device__ __forceinline__ void fold_last(float* __restrict__ y, const float* __restrict__ x, i64 outer, i64 n,
                                          int shares, int span) {
  const i64 item = group_row();
  if (item >= outer * shares) return;
  const i64 first = item % shares * span;
  x += item / shares * n + first;
  const int count = n - first < span ? (int)(n - first) : span;
  const float folded = fold_columns<Fold>(count, [&](int j) { return x[j]; });
  if (threadIdx.x == 0) y[item] = folded;
}

constexpr int kMaxTile = 1024;  // threads

// x [outer n inner] -> y [outer shares inner]. A block takes a strip of blockDim.x
// columns of one share, blockDim.y rows at a time.
template <class Fold>
__device__ __forceinline__ void fold_middle(float* __restrict__ y, const float* __restrict__ x, i64 n, i64 inner,
                                            int shares, int span, int strips) {
  __shared__ float tile[kMaxTile];
  const int width = blockDim.x, depth = blockDim.y, row = threadIdx.y;
  const int item = blockIdx.x / strips;
  const i64 column = (i64)(blockIdx.x % strips) * width + threadIdx.x;
  const i64 first = (i64)(item % shares) * span;
  const int count = n - first < span ? (int)(n - first) : span;

  float folded = Fold::identity();
  if (column < inner) {
    x += (item / shares * n + first) * inner + column;
#pragma unroll 8
    for (int i = row; i < count; i += depth) folded = Fold::of(folded, x[i * inner]);
  }

  float* mine = tile + row * width + threadIdx.x;
  *mine = folded;
  for (int left = depth; left > 1;) {
    const int half = (left + 1) / 2;
    __syncthreads();
    if (row + half < left) *mine = Fold::of(*mine, mine[half * width]);
    left = half;
  }
  if (row == 0 && column < inner) y[item * inner + column] = *mine;
}

extern "C" __global__ void __launch_bounds__(kMaxGroup)
    reduce_last_add(float* y, const float* x, i64 outer, i64 n, int shares, int span) {
  fold_last<Sum>(y, x, outer, n, shares, span);
}

extern "C" __global__ void __launch_bounds__(kMaxGroup)
    reduce_last_max(float* y, const float* x, i64 outer, i64 n, int shares, int span) {
  fold_last<Max>(y, x, outer, n, shares, span);
}

extern "C" __global__ void __launch_bounds__(kMaxTile)
    reduce_middle_add(float* y, const float* x, i64 n, i64 inner, int shares, int span, int strips) {
  fold_middle<Sum>(y, x, n, inner, shares, span, strips);
}

extern "C" __global__ void __launch_bounds__(kMaxTile)
    reduce_middle_max(float* y, const float* x, i64 n, i64 inner, int shares, int span, int strips) {
  fold_middle<Max>(y, x, n, inner, shares, span, strips);
}

// x [rows n] -> y [rows]: the index of the first largest, or -1 for a row with a NaN.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    argmax(float* y, const void* x, int narrow, i64 rows, int n) {
  const i64 row = group_row();
  if (row >= rows) return;
  const auto at = [&](int j) { return load_either(x, narrow, row * n + j); };
  const float largest = fold_columns<Max>(n, at);
  const float first = -fold_columns<Max>(n, [&](int j) { return at(j) == largest ? -(float)j : -infinity(); });
  if (threadIdx.x == 0) y[row] = largest == largest ? first : -1.0f;
}

// x [outer n inner] -> y, its running sums along the middle axis. A thread has one of the outer * inner lines.
extern "C" __global__ void __launch_bounds__(kBlock)
    cumsum(float* __restrict__ y, const float* __restrict__ x, i64 lines, i64 n, i64 inner, int reverse) {
  const i64 line = thread_index();
  if (line >= lines) return;
  const i64 first = line / inner * n * inner + line % inner;
  float sum = -0.0f;  // which changes no term, not even -0
#pragma unroll 8
  for (i64 j = 0; j < n; ++j) {
    const i64 i = first + (reverse ? n - 1 - j : j) * inner;
    y[i] = sum += x[i];
  }
}
