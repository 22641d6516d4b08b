// Taking a part of a tensor along an axis, and the adjoint of that. The part has
// n elements in rows of the given width. In the whole, these rows are stride apart.
#include "common.cuh"
#include "typed.cuh"

extern "C" __global__ void __launch_bounds__(kBlock)
    slice(void* part, const void* whole, int narrow, i64 n, i64 width, i64 stride) {
  const i64 i = thread_index();
  if (i < n) with_type(part, narrow, [&](auto* to) { to[i] = like(to, whole)[i / width * stride + i % width]; });
}

extern "C" __global__ void __launch_bounds__(kBlock)
    place(const void* part, void* whole, int narrow, i64 n, i64 width, i64 stride) {
  const i64 i = thread_index();
  if (i < n) with_type(whole, narrow, [&](auto* to) { to[i / width * stride + i % width] = like(to, part)[i]; });
}

// Here narrow is of the part alone.
extern "C" __global__ void __launch_bounds__(kBlock)
    place_add(const void* part, float* whole, int narrow, i64 n, i64 width, i64 stride) {
  const i64 i = thread_index();
  if (i < n) whole[i / width * stride + i % width] += load_either(part, narrow, i);
}

extern "C" __global__ void __launch_bounds__(kBlock) clear_words(float* words, i64 n) {
  const i64 i = thread_index();
  if (i < n) words[i] = 0.0f;
}
