// The types that a tensor's elements are stored in: float and bfloat16. Arithmetic is float regardless.
#pragma once

#include "bfloat16.cuh"
#include "pack.cuh"

struct bfloat16 {
  unsigned short bits;
};

__device__ __forceinline__ float load(const float* from) { return *from; }
__device__ __forceinline__ float load(const bfloat16* from) { return __uint_as_float((unsigned)from->bits << 16); }

// As load, through the read-only cache. No thread of the kernel may write there.
__device__ __forceinline__ float load_constant(const float* from) { return __ldg(from); }
__device__ __forceinline__ float load_constant(const bfloat16* from) {
  return __uint_as_float((unsigned)__ldg(&from->bits) << 16);
}

__device__ __forceinline__ void store(float* to, float x) { *to = x; }
__device__ __forceinline__ void store(bfloat16* to, float x) { to->bits = bfloat16_bits(x); }

// N adjacent bfloat16s that move in one instruction. The address must be a multiple of their size.
template <int N>
struct alignas(2 * N) Bfloat16Pack {
  bfloat16 at[N];
};

template <int N>
__device__ __forceinline__ Pack<N> load_pack(const bfloat16* from) {
  const Bfloat16Pack<N> stored = *reinterpret_cast<const Bfloat16Pack<N>*>(from);
  Pack<N> pack;
#pragma unroll
  for (int i = 0; i < N; i++) pack.at[i] = load(stored.at + i);
  return pack;
}

template <int N>
__device__ __forceinline__ void store_pack(bfloat16* to, Pack<N> pack) {
  Bfloat16Pack<N> stored;
#pragma unroll
  for (int i = 0; i < N; i++) store(stored.at + i, pack.at[i]);
  *reinterpret_cast<Bfloat16Pack<N>*>(to) = stored;
}
