// Noise, with the same bits as the CPU's.
#include "common.cuh"

constexpr int kPerThread = 4;  // drawsPerThread in uniform.go

// As ir.MixKey.
__device__ __forceinline__ u64 mix_key(u64 key, u64 n) {
  u64 x = key + (n + 1) * 0x9e3779b97f4a7c15ull;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ x >> 27) * 0x94d049bb133111ebull;
  return x ^ x >> 31;
}

// Chris Wellons's lowbias32.
__device__ __forceinline__ unsigned scramble(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352du;
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

// The step's low 24 bits and the rest -> y [samples n] in [0, 1). Each sample has
// `pieces` blocks, and each `run` of samples has a step of its own.
extern "C" __global__ void __launch_bounds__(kBlock)
    uniform(float* __restrict__ y, const float* __restrict__ step_low, const float* __restrict__ step_high, u64 key,
            i64 first, i64 n, int pieces, int run) {
  const i64 sample = blockIdx.x / pieces, piece = blockIdx.x % pieces;
  const u64 step = ((u64)step_high[sample / run] << 24) + (u64)step_low[sample / run];
  const u64 stream = mix_key(mix_key(key, step), first + sample % run);
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const i64 j = (piece * kPerThread + k) * kBlock + threadIdx.x;
    const unsigned bits = scramble(scramble((unsigned)stream + (unsigned)j) ^ (unsigned)(stream >> 32));
    if (j < n) y[sample * n + j] = (float)(bits >> 8) / (1 << 24);
  }
}
