// Convolution and its gradients, as implicit matmuls. They relate x [B H W C],
// w [KH KW C/G F] and y [B OH OW F], each of fewer than 2^31 elements. Each of the G
// groups is a matmul of its own, whose pointers start at its first channel or filter.
#include "implicit_gemm.cuh"
#include "window.cuh"

// The offset of a pixel, which may lie in the padding, in images [B height width channels].
__device__ __forceinline__ unsigned offset_of(Pixel p, unsigned height, unsigned width, unsigned channels) {
  return ((p.image * height + p.y) * width + p.x) * channels;
}

// The patches of x form a matrix [B·OH·OW, KH·KW·C]. These are the places of its row i
// and its column i, whose line is row i of a matrix with F columns.
__device__ __forceinline__ Place patch_place(const Window& win, int filters, int i) {
  const Pixel out = pixel_at(i, win.h.out, win.w.out);
  const Pixel corner = {out.image, win.h.start(out.y), win.w.start(out.x)};
  return {offset_of(corner, win.h.in, win.w.in, win.channels), corner.y, corner.x, (unsigned)(i * filters)};
}

__device__ __forceinline__ Place tap_place(const Window& win, int filters, int i) {
  const unsigned channels = win.channels / win.groups, tap = (unsigned)i / channels, channel = i - tap * channels;
  const int y = tap / win.w.size * win.h.dilation, x = tap % win.w.size * win.w.dilation;
  return {offset_of({0, y, x}, win.h.in, win.w.in, win.channels) + channel, y, x, (unsigned)(i * filters)};
}

// y [B·OH·OW, F] = patches · w [KH·KW·C, F].
struct Forward {
  static constexpr bool kARunsDeep = true, kBRunsDeep = false;
  Window win;
  int filters;
  const float *a, *b;
  float* c;
  int rows = win.batch * win.h.out * win.w.out, columns = filters / win.groups;
  int depth = win.h.size * win.w.size * (win.channels / win.groups);
  int height = win.h.in, width = win.w.in, b_stride = 1;

  __device__ __forceinline__ Place row(int i) const { return patch_place(win, filters, i); }
  __device__ __forceinline__ Place step(int i) const { return tap_place(win, filters, i); }
};

// dw [KH·KW·C, F] = patchesᵀ · dy [B·OH·OW, F], over depth pixels of dy from first on.
struct FilterGrad {
  static constexpr bool kARunsDeep = false, kBRunsDeep = false;
  Window win;
  int filters, first, depth;
  const float *a, *b;
  float* c;
  int rows = win.h.size * win.w.size * (win.channels / win.groups), columns = filters / win.groups;
  int height = win.h.in, width = win.w.in, b_stride = 1;

  __device__ __forceinline__ Place row(int i) const { return tap_place(win, filters, i); }
  __device__ __forceinline__ Place step(int i) const { return patch_place(win, filters, first + i); }
};

// A Phase is every stride-th input position along an axis. The same taps meet them all:
// position i meets its tap j at output position first_out + i - j·out_step.
struct Phase {
  int first, count;
  int first_tap, taps, tap_step;
  int first_out, out_step;
};

__device__ __forceinline__ int common_divisor(int a, int b) {
  while (b != 0) {
    const int rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

__device__ __forceinline__ Phase phase_of(const Slide& s, int first) {
  const int common = common_divisor(s.stride, s.dilation), step = s.stride / common;
  int tap = 0;
  while (tap < s.size && (first + s.before - tap * s.dilation) % s.stride != 0) tap++;
  const int count = (s.in - first + s.stride - 1) / s.stride, out = (first + s.before - tap * s.dilation) / s.stride;
  return {first, count, tap, (s.size - tap + step - 1) / step, step, out, s.dilation / common};
}

// dx [pixels, C] = patches of dy [pixels, taps·F] · wᵀ [taps·F, C], for the pixels and
// the taps of one phase. So a stride adds no products with zero.
struct InputGrad {
  static constexpr bool kARunsDeep = true, kBRunsDeep = true;
  Window win;
  int filters;
  Phase down, across;
  const float *a, *b;
  float* c;
  int rows = win.batch * down.count * across.count, columns = win.channels / win.groups;
  int depth = down.taps * across.taps * (filters / win.groups);
  int height = win.h.out, width = win.w.out, b_stride = filters;

  __device__ __forceinline__ Place row(int i) const {
    const Pixel p = pixel_at(i, down.count, across.count);
    const Pixel out = {p.image, down.first_out + p.y, across.first_out + p.x};
    const Pixel in = {p.image, down.first + p.y * win.h.stride, across.first + p.x * win.w.stride};
    return {offset_of(out, height, width, filters), out.y, out.x, offset_of(in, win.h.in, win.w.in, win.channels)};
  }
  __device__ __forceinline__ Place step(int i) const {
    const unsigned own = filters / win.groups, n = (unsigned)i / own, filter = i - n * own;
    const int y = n / across.taps, x = n - y * across.taps;
    const Pixel tap = {0, down.first_tap + y * down.tap_step, across.first_tap + x * across.tap_step};
    const Pixel back = {0, -y * down.out_step, -x * across.out_step};
    return {offset_of(back, height, width, filters) + filter, back.y, back.x,
            offset_of(tap, win.h.size, win.w.size, columns * filters) + filter};
  }
};

// The offset of the block's group among so many channels or filters. blockIdx.z counts
// the groups fastest.
__device__ __forceinline__ int group_offset(const Window& win, int channels) {
  return blockIdx.z % win.groups * (channels / win.groups);
}

template <class T>
__device__ __forceinline__ void forward(const Window& win, int filters, bool rounds, const float* x, const float* w,
                                        const float* bias, bool relu, float* y) {
  const int in = group_offset(win, win.channels), out = group_offset(win, filters);
  implicit_gemm<T>(Forward{win, filters, x + in, w + out, y + out}, rounds, {bias ? bias + out : nullptr, relu});
}

// blockIdx.z picks a phase. Along an axis there are as many as the stride, or as the
// positions if those are fewer.
template <class T>
__device__ __forceinline__ void input_grad(const Window& win, int filters, bool rounds, const float* dy, const float* w,
                                           float* dx) {
  const int phases = min(win.w.stride, win.w.in), phase = blockIdx.z / win.groups;
  const Phase down = phase_of(win.h, phase / phases), across = phase_of(win.w, phase % phases);
  const int in = group_offset(win, win.channels), out = group_offset(win, filters);
  implicit_gemm<T>(InputGrad{win, filters, down, across, dy + out, w + out, dx + in}, rounds);
}

// blockIdx.z picks a share of the pixels of dy, and one of parts [shares KH KW C/G F].
template <class T>
__device__ __forceinline__ void filter_grad(const Window& win, int filters, bool rounds, int share, const float* x,
                                            const float* dy, float* parts) {
  const int part = blockIdx.z / win.groups, first = part * share;
  const int depth = min(share, win.batch * win.h.out * win.w.out - first);
  const i64 size = (i64)win.h.size * win.w.size * (win.channels / win.groups) * filters;
  const int in = group_offset(win, win.channels), out = group_offset(win, filters);
  implicit_gemm<T>(FilterGrad{win, filters, first, depth, x + in, dy + out, parts + part * size + out}, rounds);
}

// The grid is (tiles of rows, tiles of columns, groups by phases or shares). RESIDENT blocks
// fit on a multiprocessor at once, which caps their registers.
#define CONV_KERNELS(ROWS, COLUMNS, THREAD_ROWS, THREAD_COLUMNS, RESIDENT)                                          \
  using Tile##ROWS##x##COLUMNS = Tile<ROWS, COLUMNS, THREAD_ROWS, THREAD_COLUMNS>;                                  \
  extern "C" __global__ void __launch_bounds__(Tile##ROWS##x##COLUMNS::kThreads, RESIDENT) conv_##ROWS##x##COLUMNS( \
      WINDOW_PARAMS, int filters, int rounds, const float* input, const float* w, const float* bias, int relu,      \
      float* y) {                                                                                                   \
    forward<Tile##ROWS##x##COLUMNS>(WINDOW, filters, rounds, input, w, bias, relu != 0, y);                         \
  }                                                                                                                 \
  extern "C" __global__ void __launch_bounds__(Tile##ROWS##x##COLUMNS::kThreads, RESIDENT)                          \
      conv_input_grad_##ROWS##x##COLUMNS(WINDOW_PARAMS, int filters, int rounds, const float* dy,                   \
                                         const float* w, float* dx) {                                               \
    input_grad<Tile##ROWS##x##COLUMNS>(WINDOW, filters, rounds, dy, w, dx);                                         \
  }                                                                                                                 \
  extern "C" __global__ void __launch_bounds__(Tile##ROWS##x##COLUMNS::kThreads, RESIDENT)                          \
      conv_filter_grad_##ROWS##x##COLUMNS(WINDOW_PARAMS, int filters, int rounds, int share, const float* input,    \
                                          const float* dy, float* parts) {                                          \
    filter_grad<Tile##ROWS##x##COLUMNS>(WINDOW, filters, rounds, share, input, dy, parts);                          \
  }

// As the convTiles in conv.go.
CONV_KERNELS(128, 64, 8, 8, 3)
CONV_KERNELS(128, 32, 8, 4, 3)
CONV_KERNELS(128, 16, 4, 4, 4)
CONV_KERNELS(32, 32, 4, 4, 8)

// dw [size] = the sum of parts [shares size], in a fixed order. A block of 32×32 threads
// takes 32 elements, and each of its warps every 32nd share.
extern "C" __global__ void __launch_bounds__(kWarp * kWarp)
    conv_filter_grad_sum(const float* parts, int shares, int size, float* dw) {
  __shared__ float sums[kWarp][kWarp + 1];
  const int lane = threadIdx.x % kWarp, warp = threadIdx.x / kWarp, first = blockIdx.x * kWarp;
  float sum = 0.0f;
  if (first + lane < size) {
#pragma unroll 4
    for (int share = warp; share < shares; share += kWarp) sum += parts[(i64)share * size + first + lane];
  }
  sums[warp][lane] = sum;
  __syncthreads();
  sum = warp_fold<Sum>(sums[lane][warp]);
  if (lane == 0 && first + warp < size) dw[first + warp] = sum;
}
