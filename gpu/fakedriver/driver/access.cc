// The hooks that g++'s sanitizers call from a kernel: at each access, and at each failed check.
// The linker gives ThreadSanitizer's a prefix, since a Go program built with -race has its own.

#include <cstring>

#include "driver/driver.h"
#include "driver/kernel.h"
#include "driver/memory.h"

namespace fakedriver {
namespace {

const Launch* checked_launch;

// The device allocations that this launch has touched, as it addresses them.
struct Range {
  uintptr_t start;
  size_t bytes;

  bool holds(uintptr_t at, size_t length) const { return at - start < bytes && at - start + length <= bytes; }
};
std::vector<Range> touched;

bool is_constant(uintptr_t at, size_t bytes) {
  for (const auto& [start, size] : checked_launch->library->constants) {
    if (Range{start, size}.holds(at, bytes)) return true;
  }
  return false;
}

// Checks an access that is not known to be good, and faults if it is not.
[[gnu::noinline]] void check_slowly(uintptr_t at, size_t bytes, bool writes, const void* instruction) {
  if (!writes && is_constant(at, bytes)) return;
  Refusal failure;
  try {
    require(!is_device_address(at), CUDA_ERROR_NOT_SUPPORTED, "the fake driver needs a device pointer to come as a pointer parameter");
    const uintptr_t address = is_device_address(at - kDeviceSpan) ? at - kDeviceSpan : at;
    const Allocation& allocation = allocation_of(address, bytes, CUDA_ERROR_ILLEGAL_ADDRESS);
    if (allocation.pinned) return;
    require(allocation.context == checked_launch->context, CUDA_ERROR_ILLEGAL_ADDRESS, "the memory belongs to another card");
    writes ? writable(address, bytes) : readable(address, bytes);
    touched.push_back({allocation.start + kDeviceSpan, allocation.bytes});
    return;
  } catch (const Refusal& refusal) {
    failure = refusal;  // A fiber must not be abandoned inside a handler.
  }
  fault(failure.code, failure.why, instruction);
}

bool all_written(const char* flags, size_t bytes) {
  constexpr char kWritten[] = "\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1\1";
  return bytes < sizeof kWritten ? memcmp(flags, kWritten, bytes) == 0 : !memchr(flags, 0, bytes);
}

[[gnu::always_inline]] inline void check_access(uintptr_t at, size_t bytes, bool writes, const void* instruction) {
  if (check_shared(at, bytes, writes, instruction) || on_running_stack(at)) return;
  for (const Range& range : touched) {
    if (!range.holds(at, bytes)) continue;
    char* flags = (char*)(at + kDeviceSpan);
    if (writes) memset(flags, 1, bytes);
    if (writes || all_written(flags, bytes)) return;
  }
  check_slowly(at, bytes, writes, instruction);
}

}  // namespace

void begin_accesses(const Launch& launch) {
  checked_launch = &launch;
  touched.clear();
}

void check_global_read(const void* at, size_t bytes, const void* instruction) {
  if (check_shared(uintptr_t(at), bytes, false, instruction) || on_running_stack(uintptr_t(at))) {
    fault(CUDA_ERROR_INVALID_ADDRESS_SPACE, "the address is not in global memory", instruction);
  }
  check_access(uintptr_t(at), bytes, false, instruction);
}

#define FAKE_CALLER __builtin_return_address(0)
#define FAKE_HOOKS(bytes) \
  void __wrap___tsan_read##bytes(void* at) { check_access(uintptr_t(at), bytes, false, FAKE_CALLER); } \
  void __wrap___tsan_write##bytes(void* at) { check_access(uintptr_t(at), bytes, true, FAKE_CALLER); }

extern "C" {

FAKE_HOOKS(1)
FAKE_HOOKS(2)
FAKE_HOOKS(4)
FAKE_HOOKS(8)
FAKE_HOOKS(16)

void __wrap___tsan_read_range(void* at, size_t bytes) { check_access(uintptr_t(at), bytes, false, FAKE_CALLER); }
void __wrap___tsan_write_range(void* at, size_t bytes) { check_access(uintptr_t(at), bytes, true, FAKE_CALLER); }
void __wrap___tsan_init() {}

void __ubsan_handle_type_mismatch_v1(void*, void*) {
  fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned access", FAKE_CALLER);
}

void __ubsan_handle_out_of_bounds(void*, void*) {
  fault(CUDA_ERROR_ILLEGAL_ADDRESS, "a subscript is out of bounds of its array", FAKE_CALLER);
}

void __ubsan_handle_divrem_overflow(void*, void*, void*) {
  fault(CUDA_ERROR_LAUNCH_FAILED, "integer division by zero", FAKE_CALLER);
}

}  // extern "C"

}  // namespace fakedriver
