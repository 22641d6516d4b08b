// Vector loads and stores.
#pragma once

// A Pack is N adjacent floats that move in one instruction. N is 1, 2 or 4, and the
// address must be a multiple of its size.
template <int N>
struct alignas(4 * N) Pack {
  float at[N];
};

template <int N>
__device__ __forceinline__ Pack<N> load_pack(const float* from) {
  return *reinterpret_cast<const Pack<N>*>(from);
}

template <int N>
__device__ __forceinline__ void store_pack(float* to, Pack<N> pack) {
  *reinterpret_cast<Pack<N>*>(to) = pack;
}
