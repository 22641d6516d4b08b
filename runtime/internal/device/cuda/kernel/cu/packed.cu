// Reading the matrices that ir.Packing describes.
#include "rows.cuh"

enum Format { kFloat32, kBfloat16, kInt8 };
constexpr int kPanelWidth = 32, kBlockDepth = 64, kScaleRun = 32;

__device__ __forceinline__ float half_of(unsigned word, int which) {
  return __uint_as_float(which ? word & 0xffff0000u : word << 16);
}

// The element at a depth and a column, where a panel has so many blocks of block_rows rows.
__device__ __forceinline__ float unpack(const unsigned* words, int format, int blocks, int block_rows, int depth, int column) {
  const i64 block = (i64)(column / kPanelWidth) * blocks + depth / kBlockDepth;
  const unsigned* own = words + block * block_rows * kPanelWidth + column % kPanelWidth;
  const int k = depth % kBlockDepth;
  if (format == kFloat32) return __uint_as_float(own[k * kPanelWidth]);
  if (format == kBfloat16) return half_of(own[k / 2 * kPanelWidth], k % 2);
  const int number = (int)(own[(1 + k / 4) * kPanelWidth] >> (k % 4 * 8) & 0xff) - 128;
  return (float)number * half_of(own[0], k / kScaleRun);
}

// words, a table [rows n] -> y, which has size elements: the rows that ids name, or without ids all of them.
extern "C" __global__ void __launch_bounds__(kBlock)
    packed_gather(float* __restrict__ y, const unsigned* __restrict__ words, const float* __restrict__ ids, i64 size, int rows,
                  int n, int format, int blocks, int block_rows, int transposed) {
  const i64 i = thread_index();
  if (i >= size) return;
  const int row = ids ? (int)index_or_none(ids[i / n], rows) : (int)(i / n), column = (int)(i % n);
  y[i] = row < 0 ? not_a_number() : unpack(words, format, blocks, block_rows, transposed ? column : row, transposed ? row : column);
}

// x [. depth], which has size elements -> y: its rows rounded to a narrow format.
extern "C" __global__ void __launch_bounds__(kBlock)
    round_rows(float* __restrict__ y, const float* __restrict__ x, i64 size, int depth, int format) {
  const i64 i = thread_index();
  if (i >= size) return;
  if (format == kBfloat16) {
    y[i] = __uint_as_float(bfloat16_bits(x[i]) << 16);
    return;
  }
  const int k = (int)(i % depth), first = k - k % kScaleRun;
  unsigned most = 27u << 23;  // 2^-100. Compared by their bits, a NaN is the largest.
  for (int j = first; j < min(first + kScaleRun, depth); ++j) {
    const unsigned magnitude = __float_as_uint(x[i - k + j]) & 0x7fffffffu;
    if (magnitude > most) most = magnitude;
  }
  const float top = __uint_as_float(most);
  y[i] = rintf(x[i] * (127.0f / top)) * (top / 127.0f);
}
