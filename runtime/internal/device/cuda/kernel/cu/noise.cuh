// Noise, with the same bits as the CPU's.
#pragma once
#include "common.cuh"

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

// The stream of a sample's noise at a step, which comes as its low 24 bits and the rest.
__device__ __forceinline__ u64 noise_stream(u64 key, float step_low, float step_high, i64 sample) {
  return mix_key(mix_key(key, ((u64)step_high << 24) + (u64)step_low), sample);
}

__device__ __forceinline__ unsigned noise_bits(u64 stream, unsigned j) {
  return scramble(scramble((unsigned)stream + j) ^ (unsigned)(stream >> 32));
}

// Element j of a stream, in [0, 1).
__device__ __forceinline__ float noise_at(u64 stream, unsigned j) { return (float)(noise_bits(stream, j) >> 8) / (1 << 24); }

// Whether noise_at is above a rate in [0, 1), with no conversion for each element.
__device__ __forceinline__ bool noise_exceeds(u64 stream, unsigned j, float rate) {
  return noise_bits(stream, j) > ((unsigned)(rate * (1 << 24)) << 8 | 0xffu);
}
