// Allocation, and the record of what is live and what has been written.

#include "driver/memory.h"

#include <sys/mman.h>

#include <cstring>

#include "driver/driver.h"

namespace fakedriver {
namespace {

// Between allocations, so that running off one does not reach the next.
constexpr size_t kGap = 1 << 20;

// Freed ones stay, and their addresses are not used again.
std::map<uintptr_t, Allocation> allocations;

uintptr_t reserve(size_t bytes) {
  void* at = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(at != MAP_FAILED, CUDA_ERROR_OUT_OF_MEMORY, "the host has no address space left");
  return uintptr_t(at);
}

void commit(uintptr_t at, size_t bytes) {
  require(mprotect((void*)at, bytes, PROT_READ | PROT_WRITE) == 0, CUDA_ERROR_OUT_OF_MEMORY, "the host is out of memory");
}

void decommit(uintptr_t at, size_t bytes) {
  mmap((void*)at, bytes, PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

uintptr_t device_base() {
  static const uintptr_t base = reserve(3 * kDeviceSpan);
  return base;
}

char* bytes_of(CUdeviceptr at) { return (char*)(at + kDeviceSpan); }
char* written_of(CUdeviceptr at) { return (char*)(at + 2 * kDeviceSpan); }

size_t free_memory(CUcontext context) { return card_memory() - std::min(card_memory(), context->allocated); }

// The allocation that the address is in or just after.
const Allocation* allocation_near(uintptr_t at) {
  auto next = allocations.upper_bound(at);
  if (next == allocations.begin()) return nullptr;
  const Allocation& before = (--next)->second;
  return at - before.start < before.bytes + kGap ? &before : nullptr;
}

uintptr_t allocate(const char* function, size_t bytes, bool pinned) {
  const CUcontext context = current_context();
  forbid_during_capture();
  require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "the size is 0");
  uintptr_t at;
  if (pinned) {
    at = reserve(bytes + kGap);
    commit(at, bytes);
    memset((void*)at, 0xff, bytes);  // NaNs, for a host that reads before a copy has arrived
  } else {
    static size_t used = kGap;
    require(bytes <= free_memory(context) && used + bytes < kDeviceSpan, CUDA_ERROR_OUT_OF_MEMORY, "");
    at = device_base() + used;
    commit(uintptr_t(bytes_of(at)), bytes);
    commit(uintptr_t(written_of(at)), bytes);
    used += (bytes / kGap + 3) * kGap;
    context->allocated += bytes;
  }
  allocations[at] = {at, bytes, context, pinned, false};
  trace("alloc", function);
  return at;
}

void release(Allocation& allocation) {
  allocation.freed = true;
  if (allocation.pinned) return decommit(allocation.start, allocation.bytes);
  decommit(uintptr_t(bytes_of(allocation.start)), allocation.bytes);
  decommit(uintptr_t(written_of(allocation.start)), allocation.bytes);
  allocation.context->allocated -= allocation.bytes;
}

void deallocate(const char* function, uintptr_t at, bool pinned) {
  current_context();
  forbid_during_capture();
  if (at == 0) return;
  const auto found = allocations.find(at);
  require(found != allocations.end() && found->second.pinned == pinned, CUDA_ERROR_INVALID_VALUE,
          "the address does not start an allocation of this kind");
  require(!found->second.freed, CUDA_ERROR_INVALID_VALUE, "the memory is already freed");
  synchronize_context(function);
  release(found->second);
  trace("free", function);
}

}  // namespace

bool is_device_address(uintptr_t at) { return at - device_base() < kDeviceSpan; }

const Allocation& allocation_of(uintptr_t at, size_t bytes, CUresult code) {
  const Allocation* near = allocation_near(at);
  if (!near) {
    throw Refusal{code, format(is_device_address(at) ? "%#lx is out of bounds of every allocation"
                                                     : "%#lx is not a device pointer, nor pinned memory", at)};
  }
  if (near->freed) throw Refusal{code, format("%#lx is used after it was freed", at)};
  const size_t offset = at - near->start;
  if (bytes > near->bytes || offset > near->bytes - bytes) {
    throw Refusal{code, format("%zu bytes at offset %zu are out of bounds of an allocation of %zu", bytes, offset, near->bytes)};
  }
  return *near;
}

bool is_pinned(const void* at) {
  const Allocation* near = allocation_near(uintptr_t(at));
  return near && near->pinned;
}

void require_reachable(CUdeviceptr at, size_t bytes) {
  const Allocation& allocation = allocation_of(at, bytes, CUDA_ERROR_INVALID_VALUE);
  require(allocation.pinned || allocation.context == current_context(), CUDA_ERROR_INVALID_VALUE,
          "the memory belongs to another card");
}

const void* readable(CUdeviceptr at, size_t bytes) {
  const Allocation& allocation = allocation_of(at, bytes, CUDA_ERROR_ILLEGAL_ADDRESS);
  if (allocation.pinned) return (void*)at;
  if (const void* hole = memchr(written_of(at), 0, bytes)) {
    throw Refusal{CUDA_ERROR_LAUNCH_FAILED,
                  format("read of uninitialised device memory at offset %td of an allocation of %zu",
                         (const char*)hole - written_of(allocation.start), allocation.bytes)};
  }
  return bytes_of(at);
}

void* writable(CUdeviceptr at, size_t bytes) {
  if (allocation_of(at, bytes, CUDA_ERROR_ILLEGAL_ADDRESS).pinned) return (void*)at;
  memset(written_of(at), 1, bytes);
  return bytes_of(at);
}

void copy_on_device(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  for (CUdeviceptr at : {to, from}) allocation_of(at, bytes, CUDA_ERROR_ILLEGAL_ADDRESS);
  memcpy(bytes_of(to), bytes_of(from), bytes);
  memcpy(written_of(to), written_of(from), bytes);
}

void free_all(CUcontext context) {
  for (auto& [start, allocation] : allocations) {
    if (allocation.context == context && !allocation.freed) release(allocation);
  }
}

}  // namespace fakedriver

using namespace fakedriver;

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return call(__func__, [&] {
    *free = free_memory(current_context());
    *total = card_memory();
  });
}

CUresult cuMemAlloc(CUdeviceptr* at, size_t bytes) {
  return call(__func__, [&] { *at = allocate("cuMemAlloc", bytes, false); });
}

CUresult cuMemAllocHost(void** at, size_t bytes) {
  return call(__func__, [&] { *at = (void*)allocate("cuMemAllocHost", bytes, true); });
}

CUresult cuMemFree(CUdeviceptr at) {
  return call(__func__, [&] { deallocate("cuMemFree", at, false); });
}

CUresult cuMemFreeHost(void* at) {
  return call(__func__, [&] { deallocate("cuMemFreeHost", uintptr_t(at), true); });
}
