// Uniform noise.
#include "noise.cuh"

constexpr int kPerThread = 4;  // drawsPerThread in uniform.go

// The step's low 24 bits and the rest -> y [samples n] in [0, 1). Each sample has
// `pieces` blocks, and each `run` of samples has a step of its own.
extern "C" __global__ void __launch_bounds__(kBlock)
    uniform(float* __restrict__ y, const float* __restrict__ step_low, const float* __restrict__ step_high, u64 key,
            i64 first, i64 n, int pieces, int run) {
  const i64 sample = blockIdx.x / pieces, piece = blockIdx.x % pieces;
  const u64 stream = noise_stream(key, step_low[sample / run], step_high[sample / run], first + sample % run);
#pragma unroll
  for (int k = 0; k < kPerThread; ++k) {
    const i64 j = (piece * kPerThread + k) * kBlock + threadIdx.x;
    if (j < n) y[sample * n + j] = noise_at(stream, (unsigned)j);
  }
}
