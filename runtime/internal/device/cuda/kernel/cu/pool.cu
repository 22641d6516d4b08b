// Pooling of x [B H W C] to y [B OH OW C], and its gradient. A thread makes N adjacent
// channels of one pixel of the result, so accesses coalesce and no two threads add
// into one element. Tensors have fewer than 2^31 elements.
#include "typed.cuh"
#include "window.cuh"

template <class Fold, int N, class T>
__device__ __forceinline__ void pool(const Window& win, const T* x, T* y) {
  const Cell c = own_cell<N>(win, win.h.out, win.w.out);
  if (!c.exists) return;
  Pack<N> folded;
#pragma unroll
  for (int i = 0; i < N; i++) folded.at[i] = Fold::identity();

  const int top = win.h.start(c.pixel.y), bottom = min(top + win.h.size, win.h.in);
  const int left = win.w.start(c.pixel.x), right = min(left + win.w.size, win.w.in);
  for (int row = max(top, 0); row < bottom; row++) {
    for (int column = max(left, 0); column < right; column++) {
      const Pack<N> tap = load_pack<N>(x + input_offset(win, c, row, column));
#pragma unroll
      for (int i = 0; i < N; i++) folded.at[i] = Fold::of(folded.at[i], tap.at[i]);
    }
  }
  store_pack(y + c.offset, folded);
}

// Returns a bit for each channel in which a and b are equal.
template <int N>
__device__ __forceinline__ unsigned equal_channels(Pack<N> a, Pack<N> b) {
  unsigned bits = 0;
#pragma unroll
  for (int i = 0; i < N; i++) bits |= (unsigned)(a.at[i] == b.at[i]) << i;
  return bits;
}

// Returns a bit for each channel in which the cell is the first largest element of
// the window at an output pixel.
template <int N, class T>
__device__ __forceinline__ unsigned winning_channels(const Window& win, const Cell& c, int out_row, int out_column,
                                                     const T* x, const T* y) {
  const Pack<N> largest = load_pack<N>(y + output_offset(win, c, out_row, out_column));
  unsigned wins = equal_channels(load_pack<N>(x + c.offset), largest);
  const int left = win.w.start(out_column), right = min(left + win.w.size, win.w.in);
  for (int row = max(win.h.start(out_row), 0); wins != 0 && row <= c.pixel.y; row++) {
    const int end = row == c.pixel.y ? c.pixel.x : right;
    for (int column = max(left, 0); column < end; column++) {
      wins &= ~equal_channels(load_pack<N>(x + input_offset(win, c, row, column)), largest);
    }
  }
  return wins;
}

// Gathers dx from the windows that cover each pixel. Only a max pool reads x and y.
template <bool kMax, int N, class T>
__device__ __forceinline__ void pool_grad(const Window& win, const T* dy, const T* x, const T* y, T* dx) {
  const Cell c = own_cell<N>(win, win.h.in, win.w.in);
  if (!c.exists) return;
  Pack<N> sum = {};
  const int top = win.h.first_covering(c.pixel.y), bottom = win.h.end_covering(c.pixel.y);
  const int left = win.w.first_covering(c.pixel.x), right = win.w.end_covering(c.pixel.x);
  for (int row = top; row < bottom; row++) {
    for (int column = left; column < right; column++) {
      const Pack<N> grad = load_pack<N>(dy + output_offset(win, c, row, column));
      const unsigned takes = kMax ? winning_channels<N>(win, c, row, column, x, y) : ~0u;
#pragma unroll
      for (int i = 0; i < N; i++) sum.at[i] += (takes >> i & 1) ? grad.at[i] : 0.0f;
    }
  }
  store_pack(dx + c.offset, sum);
}

#define POOL_KERNELS(N)                                                                                               \
  extern "C" __global__ void __launch_bounds__(kBlock)                                                                \
      pool_add_##N(WINDOW_PARAMS, const void* x, void* y, int narrow) {                                               \
    with_type(y, narrow, [&](auto* to) { pool<Sum, N>(WINDOW, like(to, x), to); });                                   \
  }                                                                                                                   \
  extern "C" __global__ void __launch_bounds__(kBlock)                                                                \
      pool_max_##N(WINDOW_PARAMS, const void* x, void* y, int narrow) {                                               \
    with_type(y, narrow, [&](auto* to) { pool<Max, N>(WINDOW, like(to, x), to); });                                   \
  }                                                                                                                   \
  extern "C" __global__ void __launch_bounds__(kBlock)                                                                \
      pool_add_grad_##N(WINDOW_PARAMS, const void* dy, void* dx, int narrow) {                                        \
    with_type(dx, narrow, [&](auto* to) { pool_grad<false, N>(WINDOW, like(to, dy), to, to, to); });                  \
  }                                                                                                                   \
  extern "C" __global__ void __launch_bounds__(kBlock)                                                                \
      pool_max_grad_##N(WINDOW_PARAMS, const void* dy, const void* x, const void* y, void* dx, int narrow) {          \
    with_type(dx, narrow, [&](auto* to) { pool_grad<true, N>(WINDOW, like(to, dy), like(to, x), like(to, y), to); }); \
  }

POOL_KERNELS(1)
POOL_KERNELS(2)
POOL_KERNELS(4)
