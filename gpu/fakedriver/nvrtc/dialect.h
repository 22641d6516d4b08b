// The part of CUDA C++ that lingo's kernels use, for g++. It comes before each of them.
// rewrite.cc deals with __global__, __launch_bounds__ and __shared__, and assembly.cc with asm.

#define __device__
#define __host__
#define __constant__ const
#define __forceinline__ inline __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))

using size_t = unsigned long;

// To one thread these never change. As constants, they are also spared the checks of each access.
extern "C" const fakedriver::Position fake_position;
extern "C" char fake_dynamic_shared[];
#define threadIdx (fake_position.thread)
#define blockIdx (fake_position.block)
#define blockDim (fake_position.block_size)
#define gridDim (fake_position.grid_size)
constexpr int warpSize = fakedriver::kWarpSize;

#define FAKE_VECTORS(T, name) \
  struct __align__(8) name##2 { T x, y; }; \
  struct __align__(16) name##4 { T x, y, z, w; }; \
  __forceinline__ name##2 make_##name##2(T x, T y) { return {x, y}; } \
  __forceinline__ name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
FAKE_VECTORS(float, float)
FAKE_VECTORS(int, int)
FAKE_VECTORS(unsigned, uint)

namespace fakedriver {

template <class T>
union Slot {
  unsigned long long bits;
  T value;
};

template <class T>
__forceinline__ T from_bits(unsigned long long bits) {
  static_assert(sizeof(T) <= sizeof bits, "the fake driver passes no value wider than 8 bytes");
  return Slot<T>{bits}.value;
}

template <class T>
__forceinline__ unsigned long long to_bits(T value) {
  if constexpr (sizeof value == 4) {
    return __builtin_bit_cast(unsigned, value);
  } else {
    return __builtin_bit_cast(unsigned long long, value);
  }
}

__forceinline__ int lane() {
  return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % kWarpSize;
}

template <class T>
__forceinline__ T shuffle(unsigned mask, T value, int source) {
  return from_bits<T>(fake_collective(Collective::kShuffle, mask, to_bits(value), source));
}

// Keeps a result from being fused with the next operation.
__forceinline__ float rounded(float x) {
  __asm__("" : "+x"(x));
  return x;
}

template <class T> constexpr bool kIsPointer = false;
template <class T> constexpr bool kIsPointer<T*> = true;

template <auto kernel>
struct Kernel;

template <class... P, void (*kernel)(P...)>
struct Kernel<kernel> {
  template <int... i>
  struct Caller {
    __attribute__((no_sanitize("thread", "undefined"))) static void run(const unsigned long long* arguments) {
      kernel(Slot<P>{arguments[i]}.value...);
    }
  };
  static_assert(((sizeof(P) <= 8) && ...), "the fake driver passes no value wider than 8 bytes");
  static constexpr Parameter parameters[] = {{sizeof(P), kIsPointer<P>}..., {}};

  static constexpr Entry entry(int max_threads = kMaxBlockThreads, int /*min_blocks*/ = 0) {
    constexpr int count = sizeof...(P);
    return {Caller<__integer_pack(count)...>::run, parameters, count, max_threads};
  }
};

}  // namespace fakedriver

__forceinline__ void __syncthreads(int line = __builtin_LINE()) { fakedriver::fake_barrier(line); }
__forceinline__ void __syncwarp(unsigned mask = ~0u) { fake_collective(fakedriver::Collective::kSync, mask, 0, 0); }
__forceinline__ unsigned __ballot_sync(unsigned mask, int vote) {
  return fake_collective(fakedriver::Collective::kBallot, mask, vote != 0, 0);
}
__forceinline__ int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
__forceinline__ int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
__forceinline__ T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return fakedriver::shuffle(mask, value, (fakedriver::lane() & -width) | (source & (width - 1)));
}
template <class T>
__forceinline__ T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  const int lane = fakedriver::lane(), source = lane ^ (flip & (warpSize - 1));
  return fakedriver::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}
template <class T>
__forceinline__ T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const int lane = fakedriver::lane(), source = lane + delta % warpSize;
  return fakedriver::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}
template <class T>
__forceinline__ T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const int lane = fakedriver::lane(), source = lane - delta % warpSize;
  return fakedriver::shuffle(mask, value, source >= (lane & -width) ? source : lane);
}

template <class T>
__forceinline__ T __ldg(const T* at) { return *at; }

__forceinline__ int __popc(unsigned x) { return __builtin_popcount(x); }
__forceinline__ int __ffs(int x) { return __builtin_ffs(x); }
__forceinline__ int __clz(int x) { return x ? __builtin_clz(x) : 32; }
__forceinline__ unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
__forceinline__ unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}
__forceinline__ unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
__forceinline__ int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
__forceinline__ float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
__forceinline__ float __int_as_float(int x) { return __builtin_bit_cast(float, x); }

#define FAKE_MATH1(name) \
  __forceinline__ float name##f(float x) { return __builtin_##name##f(x); } \
  __forceinline__ float name(float x) { return name##f(x); } \
  __forceinline__ double name(double x) { return __builtin_##name(x); }
#define FAKE_MATH2(name) \
  __forceinline__ float name##f(float x, float y) { return __builtin_##name##f(x, y); } \
  __forceinline__ float name(float x, float y) { return name##f(x, y); } \
  __forceinline__ double name(double x, double y) { return __builtin_##name(x, y); }
FAKE_MATH1(exp) FAKE_MATH1(exp2) FAKE_MATH1(expm1) FAKE_MATH1(log) FAKE_MATH1(log2)
FAKE_MATH1(log10) FAKE_MATH1(log1p) FAKE_MATH1(sqrt) FAKE_MATH1(sin) FAKE_MATH1(cos)
FAKE_MATH1(tan) FAKE_MATH1(tanh) FAKE_MATH1(erf) FAKE_MATH1(erfc) FAKE_MATH1(fabs)
FAKE_MATH1(floor) FAKE_MATH1(ceil) FAKE_MATH1(trunc) FAKE_MATH1(round) FAKE_MATH1(rint)
FAKE_MATH2(pow) FAKE_MATH2(fmax) FAKE_MATH2(fmin) FAKE_MATH2(fmod) FAKE_MATH2(copysign)

__forceinline__ float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__forceinline__ double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
__forceinline__ float rsqrtf(float x) { return 1.0f / sqrtf(x); }
__forceinline__ double rsqrt(double x) { return 1.0 / sqrt(x); }
__forceinline__ float cospif(float x) { return cos(3.14159265358979323846 * x); }
__forceinline__ float sinpif(float x) { return sin(3.14159265358979323846 * x); }
__forceinline__ float __expf(float x) { return expf(x); }
__forceinline__ float __logf(float x) { return logf(x); }
__forceinline__ float __fdividef(float a, float b) { return a / b; }
__forceinline__ float __fadd_rn(float a, float b) { return fakedriver::rounded(a) + fakedriver::rounded(b); }
__forceinline__ float __fsub_rn(float a, float b) { return fakedriver::rounded(a) - fakedriver::rounded(b); }
__forceinline__ float __fmul_rn(float a, float b) { return fakedriver::rounded(a * b); }
__forceinline__ float __fdiv_rn(float a, float b) { return a / b; }
__forceinline__ float __frcp_rn(float x) { return 1.0f / x; }
__forceinline__ bool isnan(double x) { return __builtin_isnan(x); }
__forceinline__ bool isinf(double x) { return __builtin_isinf(x); }
__forceinline__ bool isfinite(double x) { return __builtin_isfinite(x); }
__forceinline__ int abs(int x) { return x < 0 ? -x : x; }

template <class A, class B>
__forceinline__ auto min(A a, B b) -> decltype(a + b) { return a < b || b != b ? a : b; }
template <class A, class B>
__forceinline__ auto max(A a, B b) -> decltype(a + b) { return a > b || b != b ? a : b; }
