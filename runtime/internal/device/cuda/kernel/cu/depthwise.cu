// A depthwise convolution of x [B H W C] by w [KH KW 1 C] to y [B OH OW C], and its
// gradients. As in a pool, a thread makes N adjacent channels of its result.
#include "conv_types.cuh"
#include "window.cuh"

// Adds a·b to sum, after rounding both to bfloat16 if rounds is set.
template <int N>
__device__ __forceinline__ void add_product(Pack<N>& sum, const A* a, const B* b, bool rounds) {
  const Pack<N> left = load_pack<N>(a), right = load_pack<N>(b);
#pragma unroll
  for (int i = 0; i < N; i++) {
    const float l = rounds ? __uint_as_float(bfloat16_bits(left.at[i]) << 16) : left.at[i];
    const float r = rounds ? __uint_as_float(bfloat16_bits(right.at[i]) << 16) : right.at[i];
    sum.at[i] += l * r;
  }
}

// The input position under a tap of the window at an output position, or -1 in the padding.
__device__ __forceinline__ int under(const Slide& s, int out, int tap) {
  const int at = s.start(out) + tap * s.dilation;
  return at >= 0 && at < s.in ? at : -1;
}

// The output position at which a tap is over an input position, or -1 if there is none.
__device__ __forceinline__ int over(const Slide& s, int in, int tap) {
  const int distance = in + s.before - tap * s.dilation, at = distance / s.stride;
  return distance >= 0 && at * s.stride == distance && at < s.out ? at : -1;
}

template <int N>
__device__ __forceinline__ void forward(const Window& win, bool rounds, const A* x, const B* w,
                                        const void* bias, int narrow_bias, bool relu, C* y) {
  const Cell c = own_cell<N>(win, win.h.out, win.w.out);
  if (!c.exists) return;
  Pack<N> sum = {};
  for (int i = 0; i < win.h.size; i++) {
    const int row = under(win.h, c.pixel.y, i);
    for (int j = 0; row >= 0 && j < win.w.size; j++) {
      const int column = under(win.w, c.pixel.x, j), tap = (i * win.w.size + j) * win.channels + c.channel;
      if (column >= 0) add_product(sum, x + input_offset(win, c, row, column), w + tap, rounds);
    }
  }
#pragma unroll
  for (int i = 0; i < N; i++) {
    if (bias != nullptr) sum.at[i] += load_either(bias, narrow_bias, c.channel + i);
    if (relu && sum.at[i] < 0.0f) sum.at[i] = 0.0f;  // A NaN stays.
  }
  store_pack(y + c.offset, sum);
}

template <int N>
__device__ __forceinline__ void input_grad(const Window& win, bool rounds, const A* dy, const B* w, C* dx) {
  const Cell c = own_cell<N>(win, win.h.in, win.w.in);
  if (!c.exists) return;
  Pack<N> sum = {};
  for (int i = 0; i < win.h.size; i++) {
    const int row = over(win.h, c.pixel.y, i);
    for (int j = 0; row >= 0 && j < win.w.size; j++) {
      const int column = over(win.w, c.pixel.x, j), tap = (i * win.w.size + j) * win.channels + c.channel;
      if (column >= 0) add_product(sum, dy + output_offset(win, c, row, column), w + tap, rounds);
    }
  }
  store_pack(dx + c.offset, sum);
}

// Makes parts [shares KH KW C], of which each is the sum over a share of the pixels of dy.
template <int N>
__device__ __forceinline__ void filter_grad(const Window& win, bool rounds, int share, const A* x, const B* dy,
                                            C* parts) {
  Cell c = own_cell<N>(win, win.h.size, win.w.size);
  const Pixel tap = c.pixel;  // whose image is the share
  const i64 pixels = (i64)win.batch * win.h.out * win.w.out, first = (i64)tap.image * share;
  if (first >= pixels) return;
  Pack<N> sum = {};
  for (i64 i = first; i < first + share && i < pixels; i++) {
    c.pixel = pixel_at((unsigned)i, win.h.out, win.w.out);
    const int row = under(win.h, c.pixel.y, tap.y), column = under(win.w, c.pixel.x, tap.x);
    if (row < 0 || column < 0) continue;
    add_product(sum, x + input_offset(win, c, row, column), dy + i * win.channels + c.channel, rounds);
  }
  store_pack(parts + c.offset, sum);
}

#define DEPTHWISE_KERNELS(N)                                                                     \
  extern "C" __global__ void __launch_bounds__(kBlock) depthwise_conv_##N(                       \
      WINDOW_PARAMS, int rounds, const A* x, const B* w, const void* bias, int narrow_bias,      \
      int relu, C* y) {                                                                          \
    forward<N>(WINDOW, rounds, x, w, bias, narrow_bias, relu != 0, y);                           \
  }                                                                                              \
  extern "C" __global__ void __launch_bounds__(kBlock)                                           \
      depthwise_conv_input_grad_##N(WINDOW_PARAMS, int rounds, const A* dy, const B* w, C* dx) { \
    input_grad<N>(WINDOW, rounds, dy, w, dx);                                                    \
  }                                                                                              \
  extern "C" __global__ void __launch_bounds__(kBlock) depthwise_conv_filter_grad_##N(           \
      WINDOW_PARAMS, int rounds, int share, const A* x, const B* dy, C* parts) {                 \
    filter_grad<N>(WINDOW, rounds, share, x, dy, parts);                                         \
  }

DEPTHWISE_KERNELS(1)
DEPTHWISE_KERNELS(2)
DEPTHWISE_KERNELS(4)
