// For kernels that take a tensor of either type, as its address and whether it is narrow: bfloat16.
#pragma once

#include "element.cuh"

// Calls body with a pointer of the tensor's type, so that it is compiled once for each.
template <class Body>
__device__ __forceinline__ void with_type(const void* at, int narrow, Body body) {
  if (narrow) {
    body(static_cast<const bfloat16*>(at));
  } else {
    body(static_cast<const float*>(at));
  }
}

template <class Body>
__device__ __forceinline__ void with_type(void* at, int narrow, Body body) {
  if (narrow) {
    body(static_cast<bfloat16*>(at));
  } else {
    body(static_cast<float*>(at));
  }
}

// Returns a pointer to another tensor of the same type as the first.
template <class T>
__device__ __forceinline__ const T* like(const T*, const void* at) {
  return static_cast<const T*>(at);
}

// One element, where a branch for each costs nothing that counts.
__device__ __forceinline__ float load_either(const void* at, int narrow, long long i) {
  return narrow ? load(static_cast<const bfloat16*>(at) + i) : load(static_cast<const float*>(at) + i);
}
