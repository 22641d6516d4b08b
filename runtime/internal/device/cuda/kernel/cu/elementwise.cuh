// What the generated kernels of fused ops are made of. Each ir.Func is a function
// here, named fn_ and then its name. A function must give the same bits beside any other,
// so its last product and any sum of its argument are the kind that is never contracted.
#pragma once

#include "common.cuh"
#include "pack.cuh"

__device__ __forceinline__ float normal_cdf(float x) { return 0.5f * erfcf(-0.70710678f * x); }
__device__ __forceinline__ float normal_density(float x) { return 0.39894228f * expf(-0.5f * x * x); }

constexpr float kGeluLinear = 1.59576912f, kGeluCubic = 0.044715f * kGeluLinear;  // as in ir
constexpr float kGeluFlat = 20;  // Beyond it the slope is 0 or 1, and the cube might overflow.
__device__ __forceinline__ float gelu_cubic(float x, float cubic) { return x * fmaf(x * x, cubic, kGeluLinear); }

// The derivative of x * s, where s is the sigmoid of u, and x_slope is x times the derivative of u.
__device__ __forceinline__ float gated_slope(float s, float x_slope) { return fmaf(x_slope, s * (1.0f - s), s); }

constexpr float kMaxAngle = 1 << 20;  // ir.MaxAngle
__device__ __forceinline__ float angle(float x) { return fabsf(x) < kMaxAngle ? x : not_a_number(); }

__device__ __forceinline__ float fn_copy(float x) { return x; }
__device__ __forceinline__ float fn_neg(float x) { return -x; }
__device__ __forceinline__ float fn_abs(float x) { return fabsf(x); }
__device__ __forceinline__ float fn_sign(float x) { return (float)((x > 0.0f) - (x < 0.0f)); }
__device__ __forceinline__ float fn_sqrt(float x) { return sqrtf(x); }
__device__ __forceinline__ float fn_exp(float x) { return expf(x); }
__device__ __forceinline__ float fn_log(float x) { return logf(x); }
__device__ __forceinline__ float fn_tanh(float x) { return tanhf(x); }
__device__ __forceinline__ float fn_sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }
__device__ __forceinline__ float fn_relu(float x) { return max_or_nan(x, 0.0f); }
__device__ __forceinline__ float fn_gelu(float x) { return __fmul_rn(x, normal_cdf(x)); }
__device__ __forceinline__ float fn_gelu_slope(float x) { return fmaf(x, normal_density(x), normal_cdf(x)); }
__device__ __forceinline__ float fn_silu(float x) { return __fmul_rn(x, fn_sigmoid(x)); }
__device__ __forceinline__ float fn_silu_slope(float x) { return gated_slope(fn_sigmoid(x), x); }
__device__ __forceinline__ float fn_gelu_tanh(float x) { return __fmul_rn(x, fn_sigmoid(gelu_cubic(x, kGeluCubic))); }
__device__ __forceinline__ float fn_gelu_tanh_slope(float x) {
  x = min_or_nan(max_or_nan(x, -kGeluFlat), kGeluFlat);
  return gated_slope(fn_sigmoid(gelu_cubic(x, kGeluCubic)), gelu_cubic(x, 3 * kGeluCubic));
}
__device__ __forceinline__ float fn_floor(float x) { return floorf(x); }
__device__ __forceinline__ float fn_sin(float x) { return sinf(angle(x)); }
__device__ __forceinline__ float fn_cos(float x) { return cosf(angle(x)); }
__device__ __forceinline__ float fn_erf(float x) { return erff(x); }

__device__ __forceinline__ float fn_add(float x, float y) { return __fadd_rn(x, y); }
__device__ __forceinline__ float fn_sub(float x, float y) { return __fsub_rn(x, y); }
__device__ __forceinline__ float fn_mul(float x, float y) { return __fmul_rn(x, y); }
__device__ __forceinline__ float fn_div(float x, float y) { return x / y; }
__device__ __forceinline__ float fn_max(float x, float y) { return max_or_nan(x, y); }
__device__ __forceinline__ float fn_min(float x, float y) { return min_or_nan(x, y); }
__device__ __forceinline__ float fn_greater(float x, float y) { return x > y ? 1.0f : 0.0f; }
__device__ __forceinline__ float fn_equal(float x, float y) { return x == y ? 1.0f : 0.0f; }
__device__ __forceinline__ float fn_gate(float x, float y) { return x > 0.0f ? y : 0.0f; }
__device__ __forceinline__ float fn_tanh_grad(float x, float y) { return __fmul_rn(y, fmaf(-x, x, 1.0f)); }
__device__ __forceinline__ float fn_sigmoid_grad(float x, float y) { return __fmul_rn(y, x * __fsub_rn(1.0f, x)); }

__device__ __forceinline__ float fn_where(float x, float y, float z) { return x != 0.0f ? y : z; }
