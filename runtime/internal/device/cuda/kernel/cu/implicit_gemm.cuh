// The matmul of a Problem of conv.cuh, without tensor cores.
#pragma once

#include "conv.cuh"

constexpr int kTileDepth = 16;  // convTileDepth in conv.go

// A block makes Rows×Columns of C, of which each thread holds ThreadRows×ThreadColumns
// in registers, as squares of 4×4 that are spread evenly over the tile.
template <int Rows, int Columns, int ThreadRows, int ThreadColumns>
struct Tile {
  static constexpr int kRows = Rows, kColumns = Columns;
  static constexpr int kThreadRows = ThreadRows, kThreadColumns = ThreadColumns;
  static constexpr int kDown = Rows / ThreadRows, kAcross = Columns / ThreadColumns;  // threads
  static constexpr int kThreads = kDown * kAcross;

  // Where a thread's row i and column j lie in the tile.
  static __device__ __forceinline__ int row(int i) { return (i / 4 * kDown + threadIdx.x / kAcross) * 4 + i % 4; }
  static __device__ __forceinline__ int column(int j) { return (j / 4 * kAcross + threadIdx.x % kAcross) * 4 + j % 4; }
};

// A Slab is kTileDepth steps of Side rows of A, or columns of B, in shared memory. The
// padding puts 8 steps of 4 adjacent rows into 32 different banks.
template <int Side>
struct alignas(16) Slab {
  float at[kTileDepth][Side + 4];
};

// A Share is a thread's part of a slab on its way from global to shared memory.
// Adjacent threads take elements that are adjacent in global memory.
template <int Side, int Threads, bool kRunsDeep>
struct Share {
  static constexpr int kCount = kTileDepth * Side / Threads;
  float values[kCount];

  static __device__ __forceinline__ int side(int i) {
    return kRunsDeep ? threadIdx.x / 8 + i / 2 * (Threads / 8) : threadIdx.x % Side;
  }
  static __device__ __forceinline__ int step(int i) {
    return kRunsDeep ? threadIdx.x % 8 + i % 2 * 8 : threadIdx.x / Side + i * (Threads / Side);
  }
  static_assert(kTileDepth == 16 && Threads % Side == 0 && kCount % 2 == 0, "the shares must cover the slab");

  __device__ __forceinline__ void store(Slab<Side>& slab, bool rounds) {
    if (rounds) {
#pragma unroll
      for (int i = 0; i < kCount; i++) values[i] = __uint_as_float(bfloat16_bits(values[i]) << 16);
    }
#pragma unroll
    for (int i = 0; i < kCount; i++) slab.at[step(i)][side(i)] = values[i];
  }
};

// Adds the matmul of two slabs to a thread's sums.
template <class T>
__device__ __forceinline__ void multiply_slabs(float (&sums)[T::kThreadRows][T::kThreadColumns],
                                               const Slab<T::kRows>& a, const Slab<T::kColumns>& b) {
#pragma unroll
  for (int k = 0; k < kTileDepth; k++) {
    Pack<4> left[T::kThreadRows / 4], right[T::kThreadColumns / 4];
#pragma unroll
    for (int i = 0; i < T::kThreadRows; i += 4) left[i / 4] = load_pack<4>(&a.at[k][T::row(i)]);
#pragma unroll
    for (int j = 0; j < T::kThreadColumns; j += 4) right[j / 4] = load_pack<4>(&b.at[k][T::column(j)]);
#pragma unroll
    for (int i = 0; i < T::kThreadRows; i++) {
#pragma unroll
      for (int j = 0; j < T::kThreadColumns; j++) sums[i][j] += left[i / 4].at[i % 4] * right[j / 4].at[j % 4];
    }
  }
}

// Finishes a thread's sums, and stores those that lie within C.
template <class T, class Problem>
__device__ __forceinline__ void store_sums(const Problem& p, const Epilogue& epilogue,
                                           const float (&sums)[T::kThreadRows][T::kThreadColumns], const Place* rows,
                                           int first_column) {
  float bias[T::kThreadColumns];
#pragma unroll
  for (int j = 0; j < T::kThreadColumns; j++) {
    const int column = first_column + T::column(j);
    bias[j] = epilogue.bias != nullptr && column < p.columns ? load_either(epilogue.bias, epilogue.narrow_bias, epilogue.first + column) : 0.0f;
  }
  const bool packed = p.columns % 4 == 0 && (u64)p.c % (4 * sizeof(C)) == 0;
#pragma unroll
  for (int i = 0; i < T::kThreadRows; i++) {
    const Place row = rows[T::row(i)];
    if (row.y == kNowhere) continue;
#pragma unroll
    for (int j = 0; j < T::kThreadColumns; j += 4) {
      const int column = first_column + T::column(j);
      C* to = p.c + row.line + column;
      Pack<4> result;
#pragma unroll
      for (int n = 0; n < 4; n++) {
        result.at[n] = epilogue.finish(sums[i][j + n] + bias[j + n]);
        if (!packed && column + n < p.columns) store(to + n, result.at[n]);
      }
      if (packed && column < p.columns) store_pack(to, result);
    }
  }
}

// Makes the tile of C at (blockIdx.x, blockIdx.y). While one pair of slabs is multiplied,
// the next is in flight to registers and the places of the one after are worked out, so
// there is one barrier for each pair. rounds means that the operands are rounded to bfloat16.
template <class T, class Problem>
__device__ __forceinline__ void implicit_gemm(const Problem& p, bool rounds, const Epilogue& epilogue = {}) {
  __shared__ Slab<T::kRows> a_slabs[2];
  __shared__ Slab<T::kColumns> b_slabs[2];
  __shared__ Place rows[T::kRows];
  __shared__ Place steps[2][kTileDepth];

  const int thread = threadIdx.x, first_row = blockIdx.x * T::kRows, first_column = blockIdx.y * T::kColumns;
  if (first_row >= p.rows) return;
  const Place nowhere = {0, kNowhere, 0, 0};
  static_assert(T::kThreads >= T::kRows && T::kThreads >= kTileDepth, "a thread works out one place");
  if (thread < T::kRows) rows[thread] = first_row + thread < p.rows ? p.row(first_row + thread) : nowhere;
  if (thread < kTileDepth) steps[0][thread] = thread < p.depth ? p.step(thread) : nowhere;
  __syncthreads();

  using AShare = Share<T::kRows, T::kThreads, Problem::kARunsDeep>;
  using BShare = Share<T::kColumns, T::kThreads, Problem::kBRunsDeep>;
  AShare a;
  BShare b;
  float sums[T::kThreadRows][T::kThreadColumns] = {};
  for (int k = 0, turn = 0; k < p.depth + kTileDepth; k += kTileDepth, turn ^= 1) {
    const bool more = k < p.depth;
    if (more) {
#pragma unroll
      for (int i = 0; i < AShare::kCount; i++) {
        const Place row = rows[a.side(i)], step = steps[turn][a.step(i)];
        const unsigned y = row.y + step.y, x = row.x + step.x;  // What is negative becomes large.
        const bool inside = y < (unsigned)p.height && x < (unsigned)p.width;
        a.values[i] = inside ? load_constant(p.a + (row.offset + step.offset)) : 0.0f;
      }
#pragma unroll
      for (int i = 0; i < BShare::kCount; i++) {
        const Place step = steps[turn][b.step(i)];
        const unsigned column = first_column + b.side(i);
        const bool inside = step.y != kNowhere && column < (unsigned)p.columns;
        b.values[i] = inside ? load_constant(p.b + (step.line + column * p.b_stride)) : 0.0f;
      }
      const int next = k + kTileDepth + thread;
      if (thread < kTileDepth) steps[turn ^ 1][thread] = next < p.depth ? p.step(next) : nowhere;
    }
    if (k > 0) multiply_slabs<T>(sums, a_slabs[turn ^ 1], b_slabs[turn ^ 1]);
    if (more) {
      a.store(a_slabs[turn], rounds);
      b.store(b_slabs[turn], rounds);
      __syncthreads();
    }
  }
  store_sums<T>(p, epilogue, sums, rows, first_column);
}
