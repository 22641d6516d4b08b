// The passes before and after a convolution's matmul.
#include "common.cuh"
#include "conv_types.cuh"

// dw [size] = the sum of parts [shares size], in a fixed order. A block of 32×32 threads
// takes 32 elements, and each of its warps every 32nd share.
extern "C" __global__ void __launch_bounds__(kWarp * kWarp)
    conv_filter_grad_sum(const float* parts, int shares, int size, C* dw) {
  __shared__ float sums[kWarp][kWarp + 1];
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, first = blockIdx.x * kWarp;
  float sum = 0.0f;
  if (first + lane < size) {
#pragma unroll 4
    for (int share = warp; share < shares; share += kWarp) sum += parts[(i64)share * size + first + lane];
  }
  sums[warp][lane] = sum;
  __syncthreads();
  sum = warp_fold<Sum>(sums[lane][warp]);
  if (lane == 0 && first + warp < size) store(dw + first + warp, sum);
}

// Copies x [n x_rows groups x_columns] to y [n rows groups columns], which has size elements. It cuts
// off what y has no room for, and fills the rest with zeros. A thread makes N adjacent elements.
template <int N>
__device__ __forceinline__ void repack(const A* x, int x_rows, int x_columns, int groups, int rows, int columns, int size, C* y) {
  if (thread_index() >= size / N) return;
  const unsigned at = (unsigned)thread_index() * N, run = at / columns, column = at - run * columns;
  const unsigned line = run / groups, group = run - line * groups, matrix = line / rows, row = line - matrix * rows;
  const A* from = x + ((matrix * x_rows + row) * groups + group) * x_columns + column;
  Pack<N> pack;
#pragma unroll
  for (int i = 0; i < N; i++) pack.at[i] = row < (unsigned)x_rows && column + i < (unsigned)x_columns ? load_constant(from + i) : 0.0f;
  store_pack(y + at, pack);
}

extern "C" __global__ void __launch_bounds__(kBlock)
    repack_1(const A* x, int x_rows, int x_columns, int groups, int rows, int columns, int size, C* y) {
  repack<1>(x, x_rows, x_columns, groups, rows, columns, size, y);
}

extern "C" __global__ void __launch_bounds__(kBlock)
    repack_4(const A* x, int x_rows, int x_columns, int groups, int rows, int columns, int size, C* y) {
  repack<4>(x, x_rows, x_columns, groups, rows, columns, size, y);
}
