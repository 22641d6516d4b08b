// What all kernels share: indices, and folds over a warp or a block.
#pragma once

using i64 = long long;
using u64 = unsigned long long;

constexpr int kWarp = 32;
constexpr int kBlock = 256;  // blockSize in call.go
constexpr unsigned kAllLanes = 0xffffffffu;

// NVRTC has no <math.h>, and so neither INFINITY nor NAN.
__device__ __forceinline__ float infinity() { return __uint_as_float(0x7f800000u); }
__device__ __forceinline__ float not_a_number() { return __uint_as_float(0x7fc00000u); }

// The index of this thread in a row of blocks.
__device__ __forceinline__ i64 thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

// Whether an id, which is stored as a float, lies in [0, n).
__device__ __forceinline__ bool in_range(float id, i64 n) { return id >= 0.0f && id < (float)n; }

// Unlike fmaxf and fminf, these keep a NaN, so that the finite check sees it.
__device__ __forceinline__ float max_or_nan(float a, float b) { return a > b || a != a ? a : b; }
__device__ __forceinline__ float min_or_nan(float a, float b) { return a < b || a != a ? a : b; }

struct Sum {
  static __device__ __forceinline__ float identity() { return 0.0f; }
  static __device__ __forceinline__ float of(float a, float b) { return a + b; }
};

struct Max {
  static __device__ __forceinline__ float identity() { return -infinity(); }
  static __device__ __forceinline__ float of(float a, float b) { return max_or_nan(a, b); }
};

// Folds x over a warp, all of whose lanes must call it and get the result.
template <class Fold>
__device__ __forceinline__ float warp_fold(float x) {
#pragma unroll
  for (int distance = kWarp / 2; distance > 0; distance /= 2) {
    x = Fold::of(x, __shfl_xor_sync(kAllLanes, x, distance));
  }
  return x;
}

// Folds x over a one-dimensional block of whole warps, all of whose threads must
// call it and get the result.
template <class Fold>
__device__ __forceinline__ float block_fold(float x) {
  __shared__ float of_warp[kWarp];
  const unsigned lane = threadIdx.x % kWarp;
  x = warp_fold<Fold>(x);
  if (lane == 0) of_warp[threadIdx.x / kWarp] = x;
  __syncthreads();
  x = lane < blockDim.x / kWarp ? of_warp[lane] : Fold::identity();
  __syncthreads();  // The next call writes of_warp again.
  return warp_fold<Fold>(x);
}
