// Taking a part of a tensor along an axis, and the adjoint of that. The part has
// n elements in rows of the given width. In the whole, these rows are stride apart.
#include "common.cuh"

extern "C" __global__ void __launch_bounds__(kBlock)
    slice(float* __restrict__ part, const float* __restrict__ whole, i64 n, i64 width, i64 stride) {
  const i64 i = thread_index();
  if (i < n) part[i] = whole[i / width * stride + i % width];
}

extern "C" __global__ void __launch_bounds__(kBlock) place_clear(float* whole, i64 n) {
  const i64 i = thread_index();
  if (i < n) whole[i] = 0.0f;
}

extern "C" __global__ void __launch_bounds__(kBlock)
    place_add(const float* __restrict__ part, float* __restrict__ whole, i64 n, i64 width, i64 stride) {
  const i64 i = thread_index();
  if (i < n) whole[i / width * stride + i % width] += part[i];
}
