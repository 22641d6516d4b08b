// What the driver offers to the fakes of libraries that are built on it.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <string>

namespace fakedriver {

// Thrown to end a call with an error. From an Operation, it spoils the card for the rest of
// the process, unless it is CUDA_ERROR_NOT_READY: that Operation has not ended, and is run again.
struct Refusal {
  CUresult code;
  std::string why;
};

inline void require(bool holds, CUresult code, const char* why) {
  if (!holds) throw Refusal{code, why};
}

// Runs the body of an API function under the driver's lock, and reports its Refusal.
// All that follows may be called only from such a body, or from an Operation.
CUresult call(const char* function, const std::function<void()>& body);

// Runs wait, which must not throw, without the driver's lock, so that other threads can make calls.
void unlocked(const std::function<void()>& wait);

// The calling thread's context. Refuses if it has none, or a spoiled one.
CUcontext current_context();

// Refuses if a capture forbids this thread to allocate, free or wait.
void forbid_during_capture();

// Work for the device. A graph keeps a copy, so it must hold its arguments by value.
using Operation = std::function<void()>;

// Queues an operation, or captures it, and traces it as "kind name".
void enqueue(CUstream stream, const std::string& kind, const std::string& name, Operation operation);

bool is_device_address(uintptr_t at);

// Refuses unless the range lies in one live allocation that the device can reach.
void require_reachable(CUdeviceptr at, size_t bytes);

// The bytes behind a range of device memory, for an Operation to read or to fill.
const void* readable(CUdeviceptr at, size_t bytes);
void* writable(CUdeviceptr at, size_t bytes);

}  // namespace fakedriver
