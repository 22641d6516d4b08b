// Softmax cross-entropy, a group for each row of logits.
#include "rows.cuh"

// logits [rows n], ids [rows] -> loss, log_total [rows]. It reads the logits once:
// each thread keeps its sum relative to the largest logit that it has seen. All of the group get the row's log_total.
template <class T>
__device__ __forceinline__ float cross_entropy_of(float* loss, float* log_total, const T* logits, const float* ids,
                                                  i64 row, int n, float smoothing) {
  logits += row * n;

  float seen = -3.402823466e38f;  // finite, so that a logit of -inf adds 0 and not NaN
  float sum = 0.0f, deviations = 0.0f;
  const float first = load(logits);  // Logits that are all far from 0 would swamp their sum.
  for_columns(n, [&](int j) {
    const float x = load(logits + j);
    const float ratio = expf(-fabsf(x - seen));
    sum = x > seen ? sum * ratio + 1.0f : sum + ratio;
    seen = fmaxf(seen, x);
    deviations += x - first;
  });
  const float largest = group_fold<Max>(seen);
  const float log_sum = logf(group_fold<Sum>(sum * expf(seen - largest)));
  const float mean = smoothing > 0 ? group_fold<Sum>(deviations) / n + (first - largest) : 0.0f;

  if (threadIdx.x == 0) {
    const float id = ids[row];
    log_total[row] = largest + log_sum;
    loss[row] = in_range(id, n) ? log_sum - (1.0f - smoothing) * (load(logits + (int)id) - largest) - smoothing * mean
                                : not_a_number();
  }
  return largest + log_sum;
}

extern "C" __global__ void __launch_bounds__(kMaxGroup)
    cross_entropy(float* loss, float* log_total, const void* logits, int narrow, const float* ids, i64 rows, int n,
                  float smoothing) {
  const i64 row = group_row();
  if (row >= rows) return;
  with_type(logits, narrow, [&](auto* x) { cross_entropy_of(loss, log_total, x, ids, row, n, smoothing); });
}

// Sets one row of dx, which may be that of the logits.
template <class T>
__device__ __forceinline__ void gradient_of(T* dx, const T* logits, float id, float log_total, float dy, int n,
                                            float smoothing) {
  const int label = index_or_none(id, n);
  const float other = smoothing / n, own = 1.0f - smoothing + other;
  map_columns(dx, n, [&](int j) { return dy * (expf(load(logits + j) - log_total) - (j == label ? own : other)); });
}

// logits [rows n]; ids, log_total, dy [rows] -> dx [rows n], which may be logits.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    cross_entropy_grad(void* dx, const void* logits, int narrow, const float* ids, const float* log_total,
                       const float* dy, i64 rows, int n, float smoothing) {
  const i64 row = group_row();
  if (row >= rows) return;
  with_type(dx, narrow, [&](auto* to) {
    gradient_of(to + row * n, like(to, logits) + row * n, ids[row], log_total[row], dy[row], n, smoothing);
  });
}

// Both of the above. The gradient finds the row in the cache.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    cross_entropy_with_grad(void* dx, float* loss, float* log_total, const void* logits, int narrow, const float* ids,
                            const float* dy, i64 rows, int n, float smoothing) {
  const i64 row = group_row();
  if (row >= rows) return;
  with_type(dx, narrow, [&](auto* to) {
    const float shift = cross_entropy_of(loss, log_total, like(to, logits), ids, row, n, smoothing);
    // The first thread reads the label's logit, which another is about to overwrite.
    if (blockDim.x == kWarp) {
      __syncwarp();
    } else {
      __syncthreads();
    }
    gradient_of(to + row * n, like(to, logits) + row * n, ids[row], shift, dy[row], n, smoothing);
  });
}
