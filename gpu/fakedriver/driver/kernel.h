// A launch of a kernel, and the parts that carry it out.
#pragma once

#include <cuda.h>

#include <string>
#include <vector>

#include "driver/library.h"
#include "include/kernel_abi.h"

namespace fakedriver {

// A kernel may have more only as dynamic shared memory, and only if it asks. No card has more than the second.
constexpr size_t kMaxSharedBytes = 48 << 10, kMaxOptInSharedBytes = 227 << 10;

// What cp.async.cg copies, and a row of an ldmatrix.
constexpr int kChunkBytes = 16;

struct Launch {
  CUcontext context;
  const Library* library;
  const Entry* entry;
  bool flush_denormals;
  Index grid, block;
  size_t dynamic_shared, shared_limit;
  std::vector<unsigned long long> arguments;
};

// grid.cc

void run_grid(const Launch& launch);

// Ends the grid, from the thread that is running.
[[noreturn]] void fault(CUresult code, const std::string& why, const void* instruction);

// The running thread: its number in its block, and whether an address is on its stack.
int running_thread();
bool on_running_stack(uintptr_t at);

// Waits until the whole warp is at this instruction, and has execute called once with each lane's operands.
using WarpInstruction = void (*)(void* const* lanes);
void run_aligned(WarpInstruction execute, void* operands, const void* instruction);

// async_copy.cc

void begin_copies();  // of a grid
void end_copies();    // of the running thread

// access.cc

void begin_accesses(const Launch& launch);
void check_global_read(const void* at, size_t bytes, const void* instruction);

// shared.cc

void begin_shared(const Launch& launch);
void begin_shared_block();
void order_block();                           // at a __syncthreads
void order_lanes(int warp, unsigned lanes);  // at a __syncwarp

// Checks an access to the chunk at an address of the shared state space, and returns the chunk.
char* shared_chunk(unsigned address, bool writes, const void* instruction);
// Between these, an asynchronous copy is on its way to a chunk.
void begin_flight(unsigned address);
void end_flight(unsigned address, const char* bytes);

// Checks an access if it is to shared memory, and reports whether it is.
inline bool check_shared(uintptr_t at, size_t bytes, bool writes, const void* instruction);

}  // namespace fakedriver
