// What generated kernels are made of, beside the functions of elementwise.cuh.
#pragma once

#include "element.cuh"
#include "elementwise.cuh"

constexpr int kMaxFused = 512;  // maxFused in fused.go

__device__ __forceinline__ float rounded_to_bfloat16(float x) { return __uint_as_float(bfloat16_bits(x) << 16); }

// Loads N adjacent elements, in one instruction if their address allows.
template <int N, bool kAligned, class Element>
__device__ __forceinline__ void gather(float* to, const Element* from) {
  Pack<N> pack;
  if constexpr (kAligned) pack = load_pack<N>(from);
#pragma unroll
  for (int i = 0; i < N; ++i) to[i] = kAligned ? pack.at[i] : load(from + i);
}

template <int N, bool kAligned, class Element>
__device__ __forceinline__ void scatter(Element* to, const float* from) {
  if constexpr (kAligned) {
    Pack<N> pack;
#pragma unroll
    for (int i = 0; i < N; ++i) pack.at[i] = from[i];
    store_pack(to, pack);
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) store(to + i, from[i]);
  }
}

// Folds x along blockDim.x, which is a power of two or whole warps. All of the block must call it, and get their row's result.
template <class Fold>
__device__ __forceinline__ float row_fold(float x) {
  __shared__ float of_warp[kMaxFused / kWarp];
#pragma unroll
  for (unsigned distance = kWarp / 2; distance > 0; distance /= 2) {
    if (distance < blockDim.x) x = Fold::of(x, __shfl_xor_sync(kAllLanes, x, distance));
  }
  if (blockDim.x <= kWarp) return x;
  const unsigned warps = blockDim.x / kWarp, first = threadIdx.y * warps;
  if (threadIdx.x % kWarp == 0) of_warp[first + threadIdx.x / kWarp] = x;
  __syncthreads();
  x = of_warp[first];
  for (unsigned warp = 1; warp < warps; ++warp) x = Fold::of(x, of_warp[first + warp]);
  __syncthreads();  // The next call writes of_warp again.
  return x;
}

// Folds x along blockDim.y. All of the block must call it, and those with threadIdx.y == 0 get the result.
template <class Fold>
__device__ __forceinline__ float column_fold(float x) {
  __shared__ float tile[kMaxFused];
  const unsigned mine = threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned left = blockDim.y; left > 1;) {
    const unsigned half = (left + 1) / 2;
    if (threadIdx.y >= half && threadIdx.y < left) tile[mine] = x;
    __syncthreads();
    if (threadIdx.y + half < left) x = Fold::of(x, tile[mine + half * blockDim.x]);
    left = half;
  }
  if (blockDim.y > 1) __syncthreads();  // The next call writes tile again.
  return x;
}

// Sets y[block] to the sum, or that of the squares, of the block's span of x [n].
template <bool kSquare>
__device__ __forceinline__ void sum_span(float* y, const float* x, i64 n, i64 span, unsigned block) {
  const i64 end = (block + 1) * span < n ? (block + 1) * span : n;
  float sum = 0.0f;
#pragma unroll 8
  for (i64 i = block * span + threadIdx.x; i < end; i += kBlock) sum = kSquare ? fmaf(x[i], x[i], sum) : sum + x[i];
  sum = block_fold<Sum>(sum);
  if (threadIdx.x == 0) y[block] = sum;
}
