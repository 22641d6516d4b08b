// Writing to a decoder's cache of keys and values, and attending to it with one query.
#include "rows.cuh"

extern "C" __global__ void __launch_bounds__(kBlock)
    copy_cache(float* __restrict__ to, const float* __restrict__ from, i64 size) {
  const i64 i = thread_index();
  if (i < size) to[i] = from[i];
}

// x [B steps width], which has size elements -> cache [B capacity width].
extern "C" __global__ void __launch_bounds__(kBlock)
    store_rows(float* __restrict__ cache, const float* __restrict__ x, const float* __restrict__ starts,
          const float* __restrict__ lengths, i64 size, int steps, int capacity, int width) {
  const i64 i = thread_index();
  if (i >= size) return;
  const i64 b = i / width / steps;
  const float t = (float)(i / width % steps), at = starts[b] + t;
  if (t < lengths[b] && in_range(at, capacity)) cache[(b * capacity + (int)at) * width + i % width] = x[i];
}

#define PAST_PARAMS                                                                                              \
  const float *__restrict__ lengths, const float *__restrict__ origins, i64 all_heads, int heads, int kv_heads, \
      int width, int rows, int capacity, int window
#define PAST_OF(head) past_of(head, lengths, origins, heads, kv_heads, width, rows, capacity, window)

// The keys [first, first + n) that one head of one row sees.
struct Past {
  const float* origins;
  int first, n, rows, capacity, stride, column;

  // Where the head's part of the j-th of them is, in a cache [rows capacity stride].
  __device__ __forceinline__ i64 at(int j) const {
    const int row = min(max((int)origins[first + j], 0), rows - 1);
    return ((i64)row * capacity + first + j) * stride + column;
  }
};

__device__ __forceinline__ Past past_of(i64 head, const float* lengths, const float* origins, int heads, int kv_heads,
                                        int width, int rows, int capacity, int window) {
  const i64 b = head / heads;
  const int end = min(max((int)lengths[b], 1), capacity), first = window > 0 ? max(end - window, 0) : 0;
  const int column = (int)(head % heads) / (heads / kv_heads) * width;
  return Past{origins + b * capacity, first, end - first, rows, capacity, kv_heads * width, column};
}

// q [all_heads width] -> weights [all_heads capacity], of which the first n of each head are set.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    weigh_past(PAST_PARAMS, float* __restrict__ weights, const float* __restrict__ q, const float* __restrict__ keys,
               float scale, const float* __restrict__ bias, i64 bias_row, i64 bias_head) {
  const i64 head = group_row();
  if (head >= all_heads) return;
  const Past past = PAST_OF(head);
  float* own = weights + head * capacity;
  const float top = fold_columns<Max>(past.n, [&](int j) {
    const float* key = keys + past.at(j);
    float dot = 0.0f;
    for (int i = 0; i < width; ++i) dot += q[head * width + i] * key[i];
    return own[j] = dot * scale + (bias ? bias[head / heads * bias_row + head % heads * bias_head + past.first + j] : 0.0f);
  });
  const float total = fold_columns<Sum>(past.n, [&](int j) { return own[j] = expf(own[j] - top); });
  for_columns(past.n, [&](int j) { own[j] /= total; });
}

// weights [all_heads capacity] -> y [all_heads width].
extern "C" __global__ void __launch_bounds__(kBlock)
    mix_past(PAST_PARAMS, float* __restrict__ y, const float* __restrict__ weights, const float* __restrict__ values) {
  const i64 i = thread_index(), head = i / width;
  if (head >= all_heads) return;
  const Past past = PAST_OF(head);
  float sum = 0.0f;
  for (int j = 0; j < past.n; ++j) sum += weights[head * capacity + j] * values[past.at(j) + i % width];
  y[i] = sum;
}
