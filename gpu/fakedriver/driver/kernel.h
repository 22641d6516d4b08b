// A launch of a kernel, and the parts that carry it out.
#pragma once

#include <cuda.h>

#include <string>
#include <vector>

#include "driver/library.h"
#include "include/kernel_abi.h"

namespace fakedriver {

constexpr size_t kMaxSharedBytes = 48 << 10;

struct Launch {
  CUcontext context;
  const Library* library;
  const Entry* entry;
  bool flush_denormals;
  Index grid, block;
  size_t dynamic_shared;
  std::vector<unsigned long long> arguments;
};

// grid.cc

void run_grid(const Launch& launch);

// Ends the grid, from the thread that is running.
[[noreturn]] void fault(CUresult code, const std::string& why, const void* instruction);

// The running thread: its number in its block, and whether an address is on its stack.
int running_thread();
bool on_running_stack(uintptr_t at);

// access.cc

void begin_accesses(const Launch& launch);

// shared.cc

void begin_shared(const Launch& launch);
void begin_shared_block();
void order_block();                           // at a __syncthreads
void order_lanes(int warp, unsigned lanes);  // at a __syncwarp

// Checks an access if it is to shared memory, and reports whether it is.
inline bool check_shared(uintptr_t at, size_t bytes, bool writes, const void* instruction);

}  // namespace fakedriver
