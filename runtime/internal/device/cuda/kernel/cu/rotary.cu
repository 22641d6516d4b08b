// Rotary position embedding.
#include "common.cuh"

// x [rows heads 2 n], positions [times] -> y like x, where row r is at time
// r % times. A thread works out one angle, and turns that pair of each head by it.
extern "C" __global__ void __launch_bounds__(kBlock)
    rotary(float* __restrict__ y, const float* __restrict__ x, const float* __restrict__ positions, i64 rows,
           int times, int heads, int n, float base, int inverse) {
  const i64 row = thread_index() / n;
  const int i = (int)(thread_index() % n);
  if (row >= rows) return;

  // In a float, a far position would leave few bits for the part of a turn that counts.
  constexpr double kTurn = 6.283185307179586;
  const double turns = positions[row % times] * exp(-log((double)base) * i / n) / kTurn;
  const float angle = (float)((turns - rint(turns)) * (inverse ? -kTurn : kTurn));
  const float cosine = cosf(angle), sine = sinf(angle);

#pragma unroll 4
  for (int head = 0; head < heads; ++head) {
    const i64 at = (row * heads + head) * 2 * n + i;
    const float a = x[at], b = x[at + n];
    y[at] = a * cosine - b * sine;
    y[at + n] = b * cosine + a * sine;
  }
}
