// Sorting each row, picking elements from each row, and the adjoint of that.
#include "common.cuh"

// The sort is a merge sort of indices, in which every element finds its own place.
// An element's rank and its index make one word, so no two of a row are equal.

constexpr int kRun = 32;  // sortRun in take.go

// The word of element j of a row; sortKey on the CPU.
__device__ __forceinline__ u64 sort_word(const float* row, int j, int descending) {
  const float v = row[j];
  const unsigned bits = __float_as_uint(v) | 0x80000000u;
  const unsigned key = v != v ? 0xffffffffu : v < 0.0f ? ~bits : bits;
  return (u64)(descending ? ~key : key) << 32 | (unsigned)j;
}

// x [rows n] -> order [rows keep], sorted within runs of kRun. There are size elements.
extern "C" __global__ void __launch_bounds__(kBlock)
    sort_runs(float* __restrict__ order, const float* __restrict__ x, i64 size, int n, int keep, int descending) {
  const i64 i = thread_index();
  if (i >= size) return;
  const float* row = x + i / n * n;
  const int j = (int)(i % n), first = j / kRun * kRun;
  const u64 word = sort_word(row, j, descending);
  int place = first;
  for (int other = first; other < min(n, first + kRun); ++other) place += sort_word(row, other, descending) < word;
  if (place < keep) order[i / n * keep + place] = (float)j;
}

// x [rows n], runs [rows n] of the given width -> order [rows keep], in runs of twice that.
extern "C" __global__ void __launch_bounds__(kBlock)
    merge_runs(float* __restrict__ order, const float* __restrict__ x, i64 size, int n, int keep, int descending,
               const float* __restrict__ runs, int width) {
  const i64 i = thread_index();
  if (i >= size) return;
  const float *row = x + i / n * n, *sorted = runs + i / n * n;
  const int j = (int)(i % n), run = j / width, other = min(n, (run ^ 1) * width);
  const u64 word = sort_word(row, (int)sorted[j], descending);
  int low = other, high = min(n, other + width);
  while (low < high) {
    const int middle = (low + high) / 2;
    if (sort_word(row, (int)sorted[middle], descending) < word) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  const int place = (run & ~1) * width + j % width + low - other;
  if (place < keep) order[i / n * keep + place] = sorted[j];
}

// x [rows n], ids [rows k] -> y [rows k], which has size elements.
extern "C" __global__ void __launch_bounds__(kBlock)
    take(float* __restrict__ y, const float* __restrict__ x, const float* __restrict__ ids, i64 size, int n, int k) {
  const i64 i = thread_index();
  if (i < size) y[i] = in_range(ids[i], n) ? x[i / k * n + (int)ids[i]] : not_a_number();
}

// Adds values [rows k] to y [rows n] at ids [rows k]. A thread has a row, so sums keep their order.
extern "C" __global__ void __launch_bounds__(kBlock)
    put(float* __restrict__ y, const float* __restrict__ values, const float* __restrict__ ids, i64 rows, int n, int k) {
  const i64 row = thread_index();
  if (row >= rows) return;
  for (i64 i = row * k; i < (row + 1) * k; ++i) {
    if (in_range(ids[i], n)) y[row * n + (int)ids[i]] += values[i];
  }
}
