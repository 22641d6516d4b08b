// Convolution and its gradients, as implicit matmuls. They relate x [B H W C],
// w [KH KW C/G F] and y [B OH OW F], each of fewer than 2^31 elements. Each of the G
// groups is a matmul of its own, whose pointers start at its first channel or filter.
//
// The matmul is C [rows columns] = A [rows depth] · B [depth columns], where A is never
// stored: its elements are gathered from a batch of images, with zeros for the padding.
// A Problem describes the three matrices. It has:
//
//   const A* a;  const B* b;  C* c;
//   int rows, columns, depth;
//   int height, width;                   of the images that a holds
//   int b_stride;                        from one column of B to the next
//   static bool kARunsDeep, kBRunsDeep;  whether neighbours in memory differ in depth
//   Place row(int), step(int);           for an index below rows, or below depth
#pragma once

#include "conv_types.cuh"
#include "window.cuh"

// A Place is what a row, or a step along the depth, adds to the position of an element
// of A. Tables of them keep divisions out of the loads. Offsets may wrap around, since
// only the sum of a row's and a step's is an offset into a tensor.
struct alignas(16) Place {
  unsigned offset;  // in A's images
  int y, x;         // the element is padding unless their sums lie within an image
  unsigned line;    // the offset of this row in C, or of this step in B
};

// An Epilogue is ir.Epilogue: what is done to a sum before it is stored.
struct Epilogue {
  const void* bias = nullptr;  // [F], of which the matmul's columns start at first
  int narrow_bias = 0, first = 0;
  bool relu = false;

  __device__ __forceinline__ float finish(float sum) const { return relu && sum < 0.0f ? 0.0f : sum; }  // A NaN stays.
};

// The y of a row or a step that lies beyond its matrix. No sum with it is in an image.
constexpr int kNowhere = -(1 << 30);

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
  const A* a;
  const B* b;
  C* c;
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
  const A* a;
  const B* b;
  C* c;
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
  const A* a;
  const B* b;
  C* c;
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

__device__ __forceinline__ Forward forward_problem(const Window& win, int filters, const A* x, const B* w, C* y) {
  const int in = group_offset(win, win.channels), out = group_offset(win, filters);
  return {win, filters, x + in, w + out, y + out};
}

__device__ __forceinline__ Epilogue forward_epilogue(const Window& win, int filters, const void* bias, int narrow_bias, int relu) {
  return {bias, narrow_bias, group_offset(win, filters), relu != 0};
}

// blockIdx.z picks a phase. Along an axis there are as many as the stride, or as the
// positions if those are fewer.
__device__ __forceinline__ InputGrad input_grad_problem(const Window& win, int filters, const A* dy, const B* w, C* dx) {
  const int phases = min(win.w.stride, win.w.in), phase = blockIdx.z / win.groups;
  const Phase down = phase_of(win.h, phase / phases), across = phase_of(win.w, phase % phases);
  const int in = group_offset(win, win.channels), out = group_offset(win, filters);
  return {win, filters, down, across, dy + out, w + out, dx + in};
}

// blockIdx.z picks a share of the pixels of dy, and one of parts [shares KH KW C/G F].
__device__ __forceinline__ FilterGrad filter_grad_problem(const Window& win, int filters, int share, const A* x, const B* dy,
                                                          C* parts) {
  const int part = blockIdx.z / win.groups, first = part * share;
  const int depth = min(share, win.batch * win.h.out * win.w.out - first);
  const i64 size = (i64)win.h.size * win.w.size * (win.channels / win.groups) * filters;
  const int in = group_offset(win, win.channels), out = group_offset(win, filters);
  return {win, filters, first, depth, x + in, dy + out, parts + part * size + out};
}
