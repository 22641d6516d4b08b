// Looking rows up in a table, and the adjoint of that.
#include "rows.cuh"

// -> y [n]: 0, 1, 2 and so on.
extern "C" __global__ void __launch_bounds__(kBlock) iota(float* y, i64 n) {
  const i64 i = thread_index();
  if (i < n) y[i] = (float)i;
}

// table [size n], ids [rows] -> y [rows n], a group for each row.
extern "C" __global__ void __launch_bounds__(kMaxGroup)
    gather(void* y, int y_narrow, const void* table, int table_narrow, const float* ids, i64 rows, int n, int size) {
  const i64 row = group_row();
  if (row >= rows) return;
  const i64 id = index_or_none(ids[row], size);
  with_type(y, y_narrow, [&](auto* to) {
    map_columns(to + row * n, n, [&](int j) { return id < 0 ? not_a_number() : load_either(table, table_narrow, id * n + j); });
  });
}

// The scatter needs neither atomics nor a sort. Its rows are split into at most 32
// chunks. Within a chunk, the first row with an id is that id's leader, and sums
// all the rows that have it. Then each row of the table sums its leaders. So the
// work hardly depends on the size of the table, and a frequent id is shared out.
//
// A warp sums a strip of kStrip columns; blockIdx.y says which.

constexpr int kPerLane = 4;
constexpr int kStrip = kPerLane * kWarp;  // scatterStrip in gather.go

struct Strip {
  float sums[kPerLane] = {};

  static __device__ __forceinline__ int column(int c) { return blockIdx.y * kStrip + c * kWarp + threadIdx.x; }

  // Adds the rows of x [. n] that the lanes name, in the lanes' order; -1 names none.
  template <class T>
  __device__ __forceinline__ void add(const T* __restrict__ x, int n, int named) {
    constexpr int kAhead = 4;  // rows whose loads are in flight together
    for (unsigned left = __ballot_sync(kAllLanes, named >= 0); left != 0;) {
#pragma unroll
      for (int k = 0; k < kAhead; ++k, left &= left - 1) {
        const i64 row = __shfl_sync(kAllLanes, named, left != 0 ? __ffs(left) - 1 : 0);
#pragma unroll
        for (int c = 0; c < kPerLane; ++c) sums[c] += left != 0 && column(c) < n ? load(x + row * n + column(c)) : 0.0f;
      }
    }
  }

  __device__ __forceinline__ void store(float* row, int n) const {
#pragma unroll
    for (int c = 0; c < kPerLane; ++c) {
      if (column(c) < n) row[column(c)] = sums[c];
    }
  }
};

// -> leaders [n]: none.
extern "C" __global__ void __launch_bounds__(kBlock) scatter_clear(int* leaders, i64 n) {
  const i64 i = thread_index();
  if (i < n) leaders[i] = -1;
}

// x [rows n], ids [rows] -> the leaders' rows of partial [rows n], and their
// indices in leaders [size chunks]. A chunk has span rows, a multiple of 32.
extern "C" __global__ void __launch_bounds__(kBlock)
    scatter_chunks(float* __restrict__ partial, int* __restrict__ leaders, const void* x, int narrow,
                   const float* __restrict__ ids, int rows, int n, int size, int chunks, int span) {
  if (group_row() >= rows) return;
  const int row = (int)group_row(), chunk = row / span;
  const int id = index_or_none(ids[row], size);
  if (id < 0) return;

  Strip strip;
  const int end = min(rows, (chunk + 1) * span);
  for (int first = chunk * span; first < end; first += kWarp) {
    const int other = first + threadIdx.x;
    const bool same = other < end && index_or_none(ids[other], size) == id;
    if (__any_sync(kAllLanes, same && other < row)) return;
    with_type(x, narrow, [&](auto* terms) { strip.add(terms, n, same ? other : -1); });
  }
  strip.store(partial + (i64)row * n, n);
  if (blockIdx.y == 0 && threadIdx.x == 0) leaders[(i64)id * chunks + chunk] = row;
}

// partial [rows n], leaders [size chunks] -> table [size n].
extern "C" __global__ void __launch_bounds__(kBlock)
    scatter_leaders(float* __restrict__ table, const float* __restrict__ partial, const int* __restrict__ leaders,
                    int n, int size, int chunks) {
  const i64 id = group_row();
  if (id >= size) return;
  const int chunk = threadIdx.x;
  Strip strip;
  strip.add(partial, n, chunk < chunks ? leaders[id * chunks + chunk] : -1);
  strip.store(table + id * n, n);
}
