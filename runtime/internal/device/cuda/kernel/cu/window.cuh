// A window that slides over images [batch, height, width, channels].
#pragma once

#include "common.cuh"

// A Slide is ir.Slide: how the window moves along one axis.
struct Slide {
  int in, out;  // positions in the input and in the output
  int size, stride;
  int dilation;  // from one tap to the next
  int before;    // padding ahead of the input

  // The input position under the first tap at an output position. It may be negative.
  __device__ __forceinline__ int start(int at) const { return at * stride - before; }

  // The output positions [first, end) whose windows cover an input position, without dilation.
  __device__ __forceinline__ int first_covering(int at) const { return max(at + before - size + stride, 0) / stride; }
  __device__ __forceinline__ int end_covering(int at) const { return min((at + before) / stride + 1, out); }
};

struct Window {
  int batch, channels, groups;
  Slide h, w;
};

// A kernel takes a Window as the parameters that windowArgs in window.go lists.
#define WINDOW_PARAMS                                                                                               \
  int batch, int channels, int groups, int h_in, int h_out, int h_size, int h_stride, int h_dilation, int h_before, \
      int w_in, int w_out, int w_size, int w_stride, int w_dilation, int w_before
#define WINDOW                                                                            \
  (Window{batch, channels, groups, {h_in, h_out, h_size, h_stride, h_dilation, h_before}, \
          {w_in, w_out, w_size, w_stride, w_dilation, w_before}})

// A Pixel is a position in a batch of images.
struct Pixel {
  int image, y, x;
};

// Returns pixel number i, in row-major order.
__device__ __forceinline__ Pixel pixel_at(unsigned i, unsigned height, unsigned width) {
  const unsigned row = i / width, image = row / height;
  return {(int)image, (int)(row - image * height), (int)(i - row * width)};
}

// A Cell is the first of a thread's elements in a result [B height width C].
struct Cell {
  bool exists;
  unsigned offset;
  Pixel pixel;
  int channel;
};

template <int N>
__device__ __forceinline__ Cell own_cell(const Window& win, int height, int width) {
  const unsigned offset = (unsigned)thread_index() * N, pixel = offset / win.channels;
  const Pixel p = pixel_at(pixel, height, width);
  return {p.image < win.batch, offset, p, (int)(offset - pixel * win.channels)};
}

// The offsets of a cell's channels at another pixel of its image, in x and in y.
__device__ __forceinline__ int input_offset(const Window& win, const Cell& c, int row, int column) {
  return ((c.pixel.image * win.h.in + row) * win.w.in + column) * win.channels + c.channel;
}
__device__ __forceinline__ int output_offset(const Window& win, const Cell& c, int row, int column) {
  return ((c.pixel.image * win.h.out + row) * win.w.out + column) * win.channels + c.channel;
}
