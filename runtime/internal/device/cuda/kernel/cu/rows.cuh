// For kernels that give each row of a matrix to a group of threads, which is one
// warp for short rows and the whole block for long ones (see overRows in rows.go).
// threadIdx.x is a thread's place in its group, so neighbours read neighbours.
#pragma once

#include "common.cuh"
#include "typed.cuh"

constexpr int kMaxGroup = 512;  // maxGroup in rows.go

// The row of this thread's group. It may lie beyond the last, for a whole group.
__device__ __forceinline__ i64 group_row() { return (i64)blockIdx.x * blockDim.y + threadIdx.y; }

// Calls visit with this thread's share of the columns [0, n), in order.
template <class Visit>
__device__ __forceinline__ void for_columns(int n, Visit visit) {
  const int group = blockDim.x;
#pragma unroll 4
  for (int j = threadIdx.x; j < n; j += group) visit(j);
}

// Folds x over a group, all of whose threads must call it and get the result.
template <class Fold>
__device__ __forceinline__ float group_fold(float x) {
  return blockDim.x == kWarp ? warp_fold<Fold>(x) : block_fold<Fold>(x);
}

// Folds term(j) over the columns [0, n), as a group.
template <class Fold, class Term>
__device__ __forceinline__ float fold_columns(int n, Term term) {
  float folded = Fold::identity();
  for_columns(n, [&](int j) { folded = Fold::of(folded, term(j)); });
  return group_fold<Fold>(folded);
}

// Sets y[j] = value(j) over the columns [0, n), as a group. value(j) may read y[j].
// Since the compiler cannot then move a load ahead of a store, a thread works out
// several values before it stores any.
template <class T, class Value>
__device__ __forceinline__ void map_columns(T* y, int n, Value value) {
  constexpr int kAhead = 4;
  const int group = blockDim.x;
  for (int j = threadIdx.x; j < n; j += kAhead * group) {
    float values[kAhead];
#pragma unroll
    for (int k = 0; k < kAhead; ++k) values[k] = j + k * group < n ? value(j + k * group) : 0.0f;
#pragma unroll
    for (int k = 0; k < kAhead; ++k) {
      if (j + k * group < n) store(y + j + k * group, values[k]);
    }
  }
}

// The index that an id stands for, or -1 if it lies outside [0, n).
__device__ __forceinline__ int index_or_none(float id, int n) { return in_range(id, n) ? (int)id : -1; }
