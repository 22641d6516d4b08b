// Rounding to bfloat16, in integers, since only cards from 8.0 on have an instruction for it.
#pragma once

// Returns x as ir.Bfloat16 rounds it, in the low 16 bits.
__device__ __forceinline__ unsigned bfloat16_bits(float x) {
  const unsigned bits = __float_as_uint(x), top = bits >> 16;
  if (x != x) return top | 0x40u;
  if ((bits & 0x7f800000u) == 0) return top & 0x8000u;
  return (bits + 0x7fffu + (top & 1u)) >> 16;
}
