// Rotary position embedding.
#include "common.cuh"
#include "typed.cuh"

// x [rows heads width], positions [times] -> y like x, where row r is at time r % times.
// Frequency i is the sum of frequencies [n 2] along a row. A thread works out one angle, and
// turns that pair of each head by it; or it copies one of the elements after the pairs.
template <class T>
__device__ __forceinline__ void rotate(T* __restrict__ y, const T* __restrict__ x, const float* __restrict__ positions,
                                       const float* __restrict__ frequencies, i64 rows, int times, int heads, int width,
                                       int n, int interleaved, float gain) {
  const i64 row = thread_index() / (width - n);
  const int i = (int)(thread_index() % (width - n));
  if (row >= rows) return;
  if (i >= n) {
    for (i64 head = row * heads; head < (row + 1) * heads; ++head) y[head * width + n + i] = x[head * width + n + i];
    return;
  }

  // In a float, a far position would leave few bits for the part of a turn that counts.
  constexpr double kTurn = 6.283185307179586;
  const double turns = positions[row % times] * ((double)frequencies[2 * i] + frequencies[2 * i + 1]) / kTurn;
  const float angle = (float)((turns - rint(turns)) * kTurn);
  const float cosine = cosf(angle) * gain, sine = sinf(angle) * gain;
  const int first = interleaved ? 2 * i : i, apart = interleaved ? 1 : n;

#pragma unroll 4
  for (int head = 0; head < heads; ++head) {
    const i64 at = (row * heads + head) * width + first;
    const float a = load(x + at), b = load(x + at + apart);
    store(y + at, a * cosine - b * sine);
    store(y + at + apart, b * cosine + a * sine);
  }
}

extern "C" __global__ void __launch_bounds__(kBlock)
    rotary(void* y, const void* x, int narrow, const float* positions, const float* frequencies, i64 rows, int times,
           int heads, int width, int n, int interleaved, float gain) {
  with_type(y, narrow, [&](auto* to) {
    rotate(to, like(to, x), positions, frequencies, rows, times, heads, width, n, interleaved, gain);
  });
}
