// A window that slides over images [batch, height, width, channels].
#pragma once

#include "common.cuh"

// A Slide is ir.Slide: how the window moves along one axis.
struct Slide {
  int in, out;  // positions in the input and in the output
  int size, stride;
  int before;  // padding ahead of the input

  // The input position under the first tap at an output position. It may be negative.
  __device__ __forceinline__ int start(int at) const { return at * stride - before; }

  // The output positions [first, end) whose windows cover an input position.
  __device__ __forceinline__ int first_covering(int at) const { return max(at + before - size + stride, 0) / stride; }
  __device__ __forceinline__ int end_covering(int at) const { return min((at + before) / stride + 1, out); }
};

struct Window {
  int batch, channels;
  Slide h, w;
};

// A kernel takes a Window as the parameters that windowArgs in window.go lists.
#define WINDOW_PARAMS                                                                   \
  int batch, int channels, int h_in, int h_out, int h_size, int h_stride, int h_before, \
      int w_in, int w_out, int w_size, int w_stride, int w_before
#define WINDOW \
  (Window{batch, channels, {h_in, h_out, h_size, h_stride, h_before}, {w_in, w_out, w_size, w_stride, w_before}})

// A Pixel is a position in a batch of images.
struct Pixel {
  int image, y, x;
};

// Returns pixel number i, in row-major order.
__device__ __forceinline__ Pixel pixel_at(unsigned i, unsigned height, unsigned width) {
  const unsigned row = i / width, image = row / height;
  return {(int)image, (int)(row - image * height), (int)(i - row * width)};
}
