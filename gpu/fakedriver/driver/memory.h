// Device memory and pinned host memory.
#pragma once

#include <cstdint>

#include "include/extension.h"

namespace fakedriver {

// Device memory is three ranges of addresses, this far apart. The host is given the first,
// which nothing may touch. The second holds the bytes, and is what a kernel is given. The
// third has a 1 for each byte that has been written.
constexpr uintptr_t kDeviceSpan = uintptr_t(1) << 40;

struct Allocation {
  uintptr_t start;  // as the host knows it
  size_t bytes;
  CUcontext context;
  bool pinned;
  bool freed;
};

// The live allocation that holds the whole range. If there is none, it refuses with code.
const Allocation& allocation_of(uintptr_t at, size_t bytes, CUresult code);

bool is_pinned(const void* at);

// Copies between device ranges, and with the bytes, whether they have been written.
void copy_on_device(CUdeviceptr to, CUdeviceptr from, size_t bytes);

void free_all(CUcontext context);

}  // namespace fakedriver
