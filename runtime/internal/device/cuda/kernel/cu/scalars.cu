// Kernels of one warp over scattered scalars, so that the host need not look at
// them within a step. They take up to eight, and lane i reads the i-th.
#include "common.cuh"

// The scalar of this lane, or 0 if it has none.
__device__ __forceinline__ float of_lane(int count, const float* s0, const float* s1, const float* s2, const float* s3,
                                         const float* s4, const float* s5, const float* s6, const float* s7) {
  const int i = threadIdx.x;
  const float* s = i == 0 ? s0 : i == 1 ? s1 : i == 2 ? s2 : i == 3 ? s3 : i == 4 ? s4 : i == 5 ? s5 : i == 6 ? s6 : s7;
  return i < count ? *s : 0.0f;
}

// scalars -> to [count].
extern "C" __global__ void __launch_bounds__(kWarp)
    report(float* to, int count, const float* s0, const float* s1, const float* s2,
           const float* s3, const float* s4, const float* s5, const float* s6, const float* s7) {
  if ((int)threadIdx.x < count) to[threadIdx.x] = of_lane(count, s0, s1, s2, s3, s4, s5, s6, s7);
}

// scalars -> verdict: 1 if all are finite; else 0, and halted is set. Only the
// first call of an op may make the verdict 1.
extern "C" __global__ void __launch_bounds__(kWarp)
    require_finite(float* verdict, int* halted, int first, int count, const float* s0, const float* s1, const float* s2,
                   const float* s3, const float* s4, const float* s5, const float* s6, const float* s7) {
  const bool finite = fabsf(of_lane(count, s0, s1, s2, s3, s4, s5, s6, s7)) < infinity();
  const bool failed = __any_sync(kAllLanes, !finite);
  if (threadIdx.x != 0) return;
  if (failed) *halted = 1;
  if (failed || first) *verdict = failed ? 0.0f : 1.0f;
}
